"""Which frames of a span a clip shows, in what order, and when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from clipset.media.timeline import TOLERANCE, Timeline
from clipset.records import LedgerEntry
from clipset.records.clip import Treatment

LARGEST_SHIFT = 0.04
"""How many seconds a frame may move when uneven footage is given a steady rate."""
FASTEST_STEADY_RATE = 240
"""Frames are not repeated to reach a higher rate than this, even if they then move further."""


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
