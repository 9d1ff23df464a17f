"""Events from a sheet of labelled spans."""

from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path

from clipset.authoring.derive.events import Event, Track, milliseconds
from clipset.base.text import fold
from clipset.building.spans import row_span_problem
from clipset.errors import SheetError
from clipset.media.timeline import Timeline
from clipset.questions.bindings import VideoKey
from clipset.questions.sheets.sheet import ORIGINS, SheetRow, sheet_of
from clipset.questions.table import read_table
from clipset.records import Video
from clipset.records.settings import Dataset

AS_A_PARAMETER = "give the dataset this line:\n    columns: "


class EventSheet:
    """Rows of filename, start, end and label. Labels that differ only in case are one label."""

    def __init__(
        self, path: Path, columns: Mapping[str, str], dataset: Dataset, videos: list[Video]
    ) -> None:
        table = read_table(path, columns, dataset.encoding, any_header=True)
        of_events = dataset.model_copy(update={"tasks": {}, "context": ["label"]})
        try:
            self._sheet = sheet = sheet_of(table, of_events, videos)
        except SheetError as error:
            message = str(error).replace(AS_A_PARAMETER, "give --columns this, in quotes: ")
            raise SheetError(
                f"{message}\nAn events file has filename, start, end and label. For other "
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
