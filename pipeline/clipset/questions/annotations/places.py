"""Which clips a question is about: one or several, each a span, a twin or a single frame."""

from collections.abc import Iterable
from dataclasses import replace

from clipset.base.text import fold
from clipset.questions.annotations.cells import of_each_clip
from clipset.questions.annotations.entries import CLIP_COLUMNS, Entry
from clipset.questions.finder import Finder
from clipset.questions.prefix import with_prefix
from clipset.questions.sheets.sheet import RowReader, Sheet, SheetRow
from clipset.questions.times import TimeReader
from clipset.records import EDITS
from clipset.records.settings import Dataset

MOST_CLIPS = 26
NOTHING = ("null", "None", "nan")
"""How JSON and Python write an empty place in a list."""


class PlaceReader:
    def __init__(
        self,
        dataset: Dataset,
        finder: Finder,
        entries: Iterable[Entry],
        delimiter: str,
        columns: list[str],
    ) -> None:
        """`columns` are those of clipset's columns that the file has."""
        self._dataset, self._finder = dataset, finder
        self._prefix = dataset.questions.prefix if dataset.questions else ""
        self._end_is_duration = "duration" in columns
        unit = next((unit for unit in ("ms", "frame") if f"start_{unit}" in columns), "s")
        times = [
            text
            for entry in entries
            for column in ("start", "end", "asked_at", "at")
            for text in self._items(entry, column)
        ]
        self._read_time = TimeReader(times, delimiter, unit)
        self._read_seconds = TimeReader(times, delimiter)

    def read(self, entry: Entry, needs_frame: bool) -> tuple[list[SheetRow], list[str]]:
        """A row for each of the entry's clips, and what is wrong with them."""
        found = Sheet()
        try:
            places = self._places(entry)
            may_be_still = needs_frame or len(places) > 1
            rows = [self._row(entry, place, found, may_be_still) for place in places]
            if found.problems:
                return [], [problem for _, problem in found.problems]
            clips = [row for row in rows if row]
            return [*clips, self._frame(entry, clips[-1])] if needs_frame else clips, []
        except ValueError as error:
            return [], [str(error)]

    def _items(self, entry: Entry, column: str) -> list[str]:
        items = of_each_clip(
            entry.cells.get(column, ""),
            lambda cell: column == "filename" and self._finder.has(cell),
        )
        return ["" if item in NOTHING and column != "filename" else item for item in items]

    def _places(self, entry: Entry) -> list[dict[str, str]]:
        """The cells of each clip. A single value holds for all of them."""
        lists = {column: self._items(entry, column) for column in CLIP_COLUMNS}
        clips = max(map(len, lists.values()))
        if clips > MOST_CLIPS:
            raise ValueError(f"it has {clips} clips, past the limit of {MOST_CLIPS}. Use fewer.")
        for column, items in lists.items():
            if len(items) != clips and (len(items) > 1 or (column == "edit" and any(items))):
                raise ValueError(
                    f"it is about {clips} clips, but its `{column}` lists {len(items)}. "
                    "Give one value for each clip."
                )
        shared = {column: entry.text(column) for column in ("group", "split")}
        return [
            shared | {column: items[place % len(items)] for column, items in lists.items()}
            for place in range(clips)
        ]

    def _row(
        self, entry: Entry, cells: dict[str, str], found: Sheet, may_be_still: bool
    ) -> SheetRow | None:
        cells["filename"] = with_prefix(cells["filename"], self._prefix, self._finder.has)
        if moment := entry.text("asked_at"):
            cells |= {"start": cells["start"] or "0", "end": moment}
        if (edit := fold(cells["edit"])) not in ("", "none", *EDITS):
            raise ValueError(
                f"'{cells['edit']}' is no edit. Use {' or '.join(EDITS)}, or map `edit` to '' "
                "under `columns` if the column is about something else."
            )
        is_duration = self._end_is_duration and not moment
        reader = RowReader(
            self._dataset, self._finder, self._read_time, found, is_duration, may_be_still
        )
        row = reader.row(entry.number, cells)
        if row and edit in EDITS:
            if not row.video:
                raise ValueError("a clip id cannot be edited. Name the video and its span.")
            return replace(row, edit=edit)
        return row

    def _frame(self, entry: Entry, clip: SheetRow) -> SheetRow:
        """The frame that a point or a box refers to. Without `at`, the clip must be one frame."""
        if not clip.video:
            raise ValueError("a clip id does not name a frame. Name the video, and give `at`.")
        if not (typed := entry.text("at")):
            return replace(clip, cells=dict(clip.cells), is_frame=True)
        moment = self._read_seconds(typed)
        if clip.times and not clip.in_frames and not clip.times[0] <= moment <= clip.times[1]:
            raise ValueError(f"its `at`, {typed}, is not between its start and end. Correct it.")
        cells = clip.cells | {"start": typed, "end": typed}
        return replace(clip, times=(moment, moment), cells=cells, in_frames=False, is_frame=True)
