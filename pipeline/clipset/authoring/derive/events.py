"""What is known to happen in a video, and reading it from a sheet. Times are in milliseconds."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction
from itertools import accumulate
from pathlib import Path

import numpy as np

from clipset.base.text import fold
from clipset.building.spans import row_span_problem
from clipset.errors import SheetError
from clipset.media.timeline import Timeline
from clipset.questions.bindings import VideoKey
from clipset.questions.cells import NUMBER
from clipset.questions.sheets.sheet import ORIGINS, SheetRow, sheet_of, table_of
from clipset.records import Span, Video
from clipset.records.settings import Dataset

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


class EventSheet:
    """Rows of filename, start, end and label. Labels that differ only in case are one label."""

    def __init__(
        self, path: Path, columns: Mapping[str, str], dataset: Dataset, videos: list[Video]
    ) -> None:
        mapping = dict(columns)
        rate = mapping.pop("frame_rate") if NUMBER.fullmatch(mapping.get("frame_rate", "")) else 0
        settings = {"tasks": {}, "context": ["label"], "columns": mapping}
        of_events = dataset.model_copy(update=settings | {"frame_rate": Fraction(rate) or None})
        try:
            self._sheet = sheet = sheet_of(
                table_of(path, of_events),
                of_events,
                videos,
                setting="give --columns this, in quotes: {}",
            )
        except SheetError as error:
            raise SheetError(
                f"{error}\nAn events file has filename, start, end and label. For other "
                "headings, add a flag such as --columns '{label: behaviour, start: onset}'."
            ) from None
        self.rows: dict[VideoKey, list[SheetRow]] = defaultdict(list)
        self._spellings: dict[str, str] = {}
        for row in sheet.rows:
            if problem := _problem(row):
                sheet.problems.append((row.number, problem))
            elif row.video:
                self.rows[row.video].append(row)
                label = row.cells["label"]
                self._spellings.setdefault(fold(label), " ".join(label.split()))
        sheet.check()
        if not self.rows:
            raise SheetError(f"{path} has no events. Add rows of filename, start, end and label.")

    def tracks(self, videos: list[tuple[Video, Timeline]]) -> list[Track]:
        for video, timeline in videos:
            for row in self.rows[video.key]:
                # An event between two frames is only too short to be seen.
                ends_inside = _seconds(row, timeline)[1] < timeline.duration
                if not ends_inside and (problem := row_span_problem(row, timeline, video.name)):
                    self._sheet.problems.append((row.number, problem))
        self._sheet.check()
        return [
            Track(video, timeline, (self._event(row, timeline) for row in self.rows[video.key]))
            for video, timeline in videos
        ]

    def _event(self, row: SheetRow, timeline: Timeline) -> Event:
        start, end = map(milliseconds, _seconds(row, timeline))
        label = self._spellings[fold(row.cells["label"])]
        origin = fold(row.cells.get("label_origin", ""))
        return Event(start, max(end, start + 1), label, ((start, end),), origin=origin)


def _problem(row: SheetRow) -> str | None:
    origin = fold(row.cells.get("label_origin", ""))
    if not row.times:
        return "an event needs a video's name, a `start` and an `end`. Fill them in."
    if not row.cells.get("label"):
        return "its label is empty. Fill it in, or remove the row."
    if origin and origin not in ORIGINS:
        return f"'{origin}' is not a label origin. Use {', '.join(ORIGINS)}."
    return None


def _seconds(row: SheetRow, timeline: Timeline) -> tuple[Fraction, Fraction]:
    assert row.times
    start, end = map(timeline.time, row.span_in(timeline)) if row.in_frames else row.times
    return start, min(end, timeline.duration)
