"""When each frame is shown, in exact arithmetic."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from clipset.records import Span

TOLERANCE = Fraction(1, 2000)
"""A time this near to a frame's time means that frame."""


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
