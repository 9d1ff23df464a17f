"""When each frame of a video or a clip is shown, in exact arithmetic."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clipset.records import LedgerEntry, Span
from clipset.records.clip import Treatment

TOLERANCE = Fraction(1, 2000)
"""A time this near to a frame's time means that frame."""
LARGEST_SHIFT = 0.04
"""How many seconds a frame may move when uneven footage is given a steady rate."""
FASTEST_STEADY_RATE = 240
"""Frames are not repeated to reach a higher rate than this, even if they then move further."""


@dataclass(frozen=True, eq=False)
class Timeline:
    """The times of a video's frames, in seconds from the first frame."""

    ticks: NDArray[np.int64]
    """When each frame appears, then when the last one goes. They never decrease."""
    tick: Fraction

    @classmethod
    def steady(cls, frames: int, rate: Fraction) -> "Timeline":
        return cls(np.arange(frames + 1, dtype=np.int64), 1 / Fraction(rate))

    def __len__(self) -> int:
        return len(self.ticks) - 1

    @cached_property
    def duration(self) -> Fraction:
        return self.time(len(self))

    @property
    def is_even(self) -> bool:
        """Whether every frame is shown for the same time."""
        return not np.diff(self.ticks, 2).any()

    def time(self, frame: int) -> Fraction:
        return int(self.ticks[frame] - self.ticks[0]) * self.tick

    def part(self, span: Span) -> "Timeline":
        return Timeline(self.ticks[span.start : span.end + 1], self.tick)

    def first_from(self, seconds: Fraction) -> int:
        """The first frame shown at or after `seconds`; past the last one, the frame count."""
        if seconds > self.duration:
            return len(self)
        # (seconds - TOLERANCE) / tick, rounded up. Fractions would be slow for a long sheet.
        (top, bottom), parts = seconds.as_integer_ratio(), TOLERANCE.denominator
        ticks = -(
            (bottom - top * parts) * self.tick.denominator // (bottom * parts * self.tick.numerator)
        )
        return int(self.ticks[:-1].searchsorted(int(self.ticks[0]) + ticks))

    def on_screen(self, seconds: Fraction) -> int:
        target = int(self.ticks[0]) + math.floor(seconds / self.tick)
        return max(0, int(np.searchsorted(self.ticks[:-1], target, side="right")) - 1)

    def nearest(self, seconds: Fraction) -> int:
        before = self.on_screen(seconds)
        return min(before, before + 1, key=lambda frame: abs(self.time(frame) - seconds))

    def span(self, start: Fraction, end: Fraction) -> Span:
        """The frames in [start, end)."""
        return Span(self.first_from(start), self.first_from(end))

    def samples(self, count: int) -> list[int]:
        """The frames on screen at the centres of `count` equal parts."""
        first, length = int(self.ticks[0]), int(self.ticks[-1] - self.ticks[0])
        centres = [first + length * (2 * n + 1) // (2 * count) for n in range(count)]
        return [
            max(0, after - 1) for after in self.ticks[:-1].searchsorted(centres, "right").tolist()
        ]

    def windows(self, seconds: Fraction, count: int) -> list[Span]:
        """Up to `count` different spans of `seconds`, spread evenly.

        Each is centred in its share of the video. If they cannot all fit, they run from the
        start to the end and overlap.
        """
        spare = self.duration - seconds
        if spare <= 0:
            return [Span(0, len(self))]
        if count * seconds <= self.duration:
            share = self.duration / count
            starts = (share * n + (share - seconds) / 2 for n in range(count))
        else:
            starts = (spare * Fraction(n, count - 1) for n in range(count))
        times = sorted({self.time(self.on_screen(start)) for start in starts})
        return sorted({self.span(time, time + seconds) for time in times})

    def around(self, frame: int, seconds: Fraction) -> Span:
        """A span of `seconds` with `frame` at its centre, or as near it as the video allows."""
        wanted = min(self.time(min(frame, len(self))) - seconds / 2, self.duration - seconds)
        start = self.time(self.on_screen(max(Fraction(0), wanted) + TOLERANCE))
        return self.span(start, start + seconds)

    def shown_at(self, rate: Fraction | None) -> dict[int, Fraction]:
        """The frames that a clip of at most `rate` keeps, each with its time in that clip."""
        kept: dict[int, Fraction] = {}
        if rate is not None:
            for step in range(max(1, math.ceil((self.duration - TOLERANCE) * rate))):
                kept.setdefault(self.on_screen(step / rate + TOLERANCE), step / rate)
        if rate is None or len(kept) == len(self):
            return {frame: self.time(frame) for frame in range(len(self))}
        return kept


@dataclass(frozen=True)
class Playback:
    """A span as its clip plays it. Frames count from the start of the span, in the source's order.

    Uneven gaps between frames would show which twin runs backwards. So a steady playback has
    equal gaps, and repeats a frame that the source holds for longer.
    """

    timeline: Timeline
    frames: Sequence[int]
    """The source's frame for each step of `timeline`, before any reversal."""
    is_steady: bool = False
    is_reversed: bool = False

    @classmethod
    def of(cls, span: Timeline, treatment: Treatment) -> "Playback":
        is_reversed = treatment.edit == "reverse"
        is_steady = treatment.is_steady or is_reversed
        if span.is_even or not is_steady:
            return cls(span, range(len(span)), is_steady, is_reversed)
        frames = _on_equal_steps(span)
        steady = Timeline.steady(len(frames), len(frames) / span.duration)
        return cls(steady, frames, is_steady, is_reversed)

    @classmethod
    def of_entry(cls, entry: LedgerEntry, span: Timeline) -> "Playback":
        return cls.of(span, Treatment(entry.edit, entry.is_still, "reverse" in entry.source_edits))

    def samples(self, count: int) -> list[int]:
        """The frames on screen at the centres of `count` equal parts of the clip."""
        frames = self._in_order(self.frames)
        return [frames[step] for step in self.timeline.samples(count)]

    def sample_times(self, count: int) -> list[Fraction]:
        """When each of those frames appears in the clip. Twins have the same times."""
        return [self.timeline.time(step) for step in self.timeline.samples(count)]

    def video(self, rate: Fraction | None) -> list[tuple[int, Fraction]]:
        """Each frame of a video of at most `rate` frames a second, with its time."""
        if not self.is_steady:
            return list(self.timeline.shown_at(rate).items())
        count, duration = len(self.frames), self.timeline.duration
        kept = self.frames
        if rate and (most := max(1, math.floor((duration + TOLERANCE) * rate))) < count:
            kept = [self.frames[step] for step in self.timeline.samples(most)]
        return [(frame, duration * n / len(kept)) for n, frame in enumerate(self._in_order(kept))]

    def _in_order(self, frames: Sequence[int]) -> Sequence[int]:
        return frames[::-1] if self.is_reversed else frames


def player_times(
    entry: LedgerEntry, span: Timeline, rate: Fraction | None
) -> dict[str, list[float]]:
    """The seconds in the clip of its video's frames and its end, and of its stills."""
    playback = Playback.of_entry(entry, span)
    frames = [*(time for _, time in playback.video(rate)), span.duration]
    stills = playback.sample_times(len(entry.sampled_frames))
    return {"frames": list(map(float, frames)), "stills": list(map(float, stills))}


def _on_equal_steps(span: Timeline) -> list[int]:
    """The frame for each of some equal steps. Every frame gets a step, near its own time."""
    times = (span.ticks - span.ticks[0]) * float(span.tick)
    gaps, duration, order = np.diff(times), times[-1], np.arange(len(times))
    most = max(len(span), math.floor(duration * FASTEST_STEADY_RATE))
    steps = min(most, max(len(span), round(duration / np.median(gaps[gaps > 0]))))
    while True:
        # How many repeats come before each frame. If that never falls, no frame is left out.
        repeats = np.round(times * steps / duration).astype(int) - order
        starts = order + np.maximum.accumulate(repeats).clip(max=steps - len(span))
        if steps == most or np.abs(starts * duration / steps - times).max() <= LARGEST_SHIFT:
            frames: list[int] = np.repeat(order[:-1], np.diff(starts)).tolist()
            return frames
        steps = min(most, 2 * steps)


def needs_steadying(span: Timeline, rate: Fraction | None) -> bool:
    """Whether the span's plain clip would have other frames or times than its reversed twin."""
    is_thinned = rate is not None and len(span) > max(Fraction(1), rate * span.duration)
    return is_thinned or not span.is_even
