"""What is known to happen in a video. All times are whole milliseconds of that video."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from itertools import accumulate

import numpy as np

from clipset.media.timeline import Timeline
from clipset.records import Span, Video

Interval = tuple[int, int]
"""The start is included, and the end is not."""


class Skip(StrEnum):
    """Why a possible question is not asked. Later ones came nearer to being asked."""

    DOUBTFUL = "the robot's signal is unsteady there"
    OVERLAP = "the events overlap"
    NEAR_TIE = "the events are too close in time (see --gap)"
    NO_ROOM = "no clip of a usable length fits the events and the video (see --seconds)"
    REPEATED = "a label occurs again in the clip"
    CUT = "the clip's edge would cut an event"
    UNSEEN = "an event is too short for the sampled pictures (see --for-video)"
    UNBALANCED = "there are too few with the other answers to balance them"


@dataclass(frozen=True, order=True)
class Event:
    start: int
    end: int
    label: str
    evidence: tuple[Interval, ...] = ()
    """A model must get a picture from each of these to see the event."""
    is_doubtful: bool = False
    """Whether it may not have happened. Nothing is asked that depends on it."""
    origin: str = ""

    def __str__(self) -> str:
        return f"'{self.label}' at {self.start / 1000:.3f} s"


def milliseconds(seconds: Fraction | float) -> int:
    return round(seconds * 1000)


def clash(one: Event, other: Event, gap: int) -> Skip | None:
    """Why two events have no plain order, or cannot be told apart if they have one label."""
    earlier, later = sorted((one, other))
    if later.start < earlier.end:
        return Skip.OVERLAP
    since = earlier.end if earlier.label == later.label else earlier.start
    return Skip.NEAR_TIE if later.start - since < gap else None


class Track:
    """A video with its events, in the order in which they start."""

    def __init__(
        self, video: Video, timeline: Timeline, events: Iterable[Event], instruction: str = ""
    ) -> None:
        self.video, self.timeline, self.instruction = video, timeline, instruction
        self.events = sorted(set(events))
        ticks = timeline.ticks - timeline.ticks[0]
        self.times = np.rint(ticks * float(1000 * timeline.tick)).astype(np.int64)
        """When each frame appears, then when the last one goes."""
        self.duration = self.time(len(timeline))
        self._starts = [event.start for event in self.events]
        self._reaches = list(accumulate((event.end for event in self.events), max))

    def time(self, frame: int) -> int:
        return int(self.times[frame])

    def clip_from(self, start: int, length: int) -> Span:
        """The frames of a clip that begins with the frame on screen at `start`."""
        first = int(self.times[:-1].searchsorted(start, "right")) - 1
        # One less, as both times were rounded.
        end = int(self.times[:-1].searchsorted(self.times[first] + length - 1))
        return Span(first, max(end, first + 1))

    def during(self, start: int, end: int) -> list[Event]:
        near = self.events[bisect_right(self._reaches, start) : bisect_left(self._starts, end)]
        return [event for event in near if event.end > start]

    def flaw(self, event: Event, gap: int) -> Skip | None:
        """Why nothing can be asked about the event, whatever the clip."""
        if event.is_doubtful:
            return Skip.DOUBTFUL
        for other in self.during(event.start - gap, event.end + gap):
            if other.label == event.label and other != event:
                return Skip.DOUBTFUL if other.is_doubtful else clash(event, other, gap)
        return None
