"""Which frames of a span a clip shows, in what order, and when."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from clipset.media.timeline import TOLERANCE, Timeline
from clipset.records import LedgerEntry
from clipset.records.clip import Treatment

FASTEST_STEADY_RATE = 240
"""Frames a second. Without a limit, one very short gap would multiply a clip's frames."""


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
        frames = span.samples(len(span))
        if frames != list(range(len(span))):
            rate = min(1 / span.shortest_gap, Fraction(FASTEST_STEADY_RATE))
            frames = span.samples(max(len(span), math.ceil(span.duration * rate)))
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


def needs_steadying(span: Timeline, rate: Fraction | None) -> bool:
    """Whether the span's plain clip would have other frames or times than its reversed twin."""
    is_thinned = rate is not None and len(span) > max(1, rate * span.duration)
    return is_thinned or not span.is_even
