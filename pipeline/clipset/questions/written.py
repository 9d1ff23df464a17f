"""written.csv: the questions file to which `write`, `draft` and `derive` add their rows."""

import copy
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Self

from clipset.base import files
from clipset.errors import SheetError
from clipset.questions.cells import as_cell, as_items, as_offered, of_each_clip
from clipset.questions.finder import Finder
from clipset.questions.table import Table, column_name, read_table
from clipset.records import QUESTION_FIELDS, Record, Video
from clipset.records.names import TAG_PREFIX

FIRST_COLUMNS = (
    "source", "filename", "start", "end", "question", "answer_type", "options", "answer",
    "made_how", "made_by",
)  # fmt: skip
"""The header of a new file. Other columns are added when a row needs them."""
LISTED = ("options", "alternatives")
Numbered = dict[str, tuple[int, dict[str, str]]]


class Shown(Record):
    """One clip of a question. Its times are the video's seconds, as text."""

    source: str = ""
    filename: str
    start: str = ""
    end: str = ""
    edit: str = ""


class Written(Record):
    """One row. docs/questions.md describes each column."""

    clips: list[Shown]
    question: str
    answer_type: str = ""
    options: list[str] = []
    answer: str = ""
    """In the source's seconds and picture. That of an `order` or `several` is a JSON list."""
    alternatives: list[str] = []
    at: str = ""
    tolerance: str = ""
    pair: str = ""
    group: str = ""
    split: str = ""
    first_asked: str = ""
    label_origin: str = ""
    made_how: str = ""
    made_by: str = ""
    review_status: str = ""
    reviewed_by: str = ""
    rewrite_of: str = ""
    derived_from: str = ""
    note: str = ""
    """A remark on the question by its author or reviewer. It is never published."""
    tags: dict[str, str] = {}

    def cells(self) -> dict[str, str]:
        cells = self.model_dump(exclude={"clips", "tags", *LISTED})
        cells |= {column: as_cell(getattr(self, column)) for column in LISTED}
        for column in Shown.model_fields:
            values = [getattr(clip, column) for clip in self.clips]
            cells[column] = as_cell(values) if any(values) else ""
        return cells | {TAG_PREFIX + name: value for name, value in self.tags.items()}

    @classmethod
    def of(cls, cells: Mapping[str, str], is_video: Callable[[str], bool]) -> Self:
        lists = {name: of_each_clip(cells.get(name, ""), is_video) for name in Shown.model_fields}
        clips = [
            Shown(**{column: items[place % len(items)] for column, items in lists.items()})
            for place in range(max(map(len, lists.values())))
        ]
        plain = cls.model_fields.keys() - {"clips", "tags", *LISTED}
        options = as_offered(as_items(cells.get("options", "")), cells.get("made_how", ""))
        return cls.model_validate(
            {column: cells.get(column, "") for column in plain}
            | {"options": options, "alternatives": as_items(cells.get("alternatives", ""))}
            | {"clips": clips, "tags": tags_of(cells)}
        )


def tags_of(cells: Mapping[str, str]) -> dict[str, str]:
    return {
        column.removeprefix(TAG_PREFIX): text
        for column, text in cells.items()
        if column.startswith(TAG_PREFIX) and text
    }


def written_table(path: Path, encoding: str | None = None) -> Table:
    """The file's cells, or only a header if there is no file yet."""
    return read_table(path, None, encoding) if path.exists() else Table(path, [[*FIRST_COLUMNS]])


def written_rows(table: Table, after: int = 0) -> Iterator[tuple[int, dict[str, str]]]:
    """The number and the cells of each row whose number is above `after`."""
    columns = table.columns
    for column in filter(None, columns):
        if columns.count(column) > 1:
            raise SheetError(f"{table.path}: the column '{column}' appears twice. Remove one.")
        name = column.removeprefix(TAG_PREFIX)
        if name != column and (not name or name in QUESTION_FIELDS):
            raise SheetError(f"{table.path}: a tag cannot be called '{name}'. Rename the tag.")
    return table.records(columns, after)


class WrittenFile:
    """Edits to written.csv. Hold the project's lock from opening it until `save`.

    A row is named by a handle, which is a digest of its cells. So an edit to a row that someone
    else has changed meanwhile is refused, and never lands on another row.
    """

    def __init__(
        self, path: Path, encoding: str | None = None, videos: Iterable[Video] = ()
    ) -> None:
        self.table = written_table(path, encoding)
        # Only such a name could be taken for a list of names.
        self._is_video = Finder(v for v in videos if as_items(v.name) != [v.name]).has
        self._numbered: tuple[list[list[str]], Numbered, Counter[str]] = [], {}, Counter()
        """The rows that were last numbered, their handles, and how often each content occurs."""
        self._written: dict[str, Written] = {}

    def copy(self) -> Self:
        """Another to edit. What has been worked out for unchanged rows serves both."""
        self.numbered()
        other = copy.copy(self)
        other.table = replace(self.table, grid=list(self.table.grid), edits=set())
        return other

    def only(self, numbers: Container[int]) -> Table:
        """A table of these rows, under their own numbers."""
        rows = [row for row in self.numbered().values() if row[0] in numbers]
        return replace(Table.of(self.table.path, rows, "CSV"), delimiter=self.table.delimiter)

    def rows(self, column: str = "", text: str = "") -> dict[str, Written]:
        """Every row, or those that have `text` in `column`."""
        numbered = self.numbered().items()
        return {
            h: self._as_written(h, row[1])
            for h, row in numbered
            if not column or row[1].get(column) == text
        }

    def row(self, handle: str) -> Written:
        self.number_of(handle)
        return self._as_written(handle, self.numbered()[handle][1])

    def _as_written(self, handle: str, cells: Mapping[str, str]) -> Written:
        if handle not in self._written:
            self._written[handle] = Written.of(cells, self._is_video)
        return self._written[handle]

    def number_of(self, handle: str) -> int:
        try:
            return self.numbered()[handle][0]
        except KeyError:
            raise SheetError(
                f"{self.table.path}: that question was changed or removed meanwhile. Open it again."
            ) from None

    def add(self, row: Written) -> int:
        """Add a row at the end, and return its number."""
        grid = self.table.grid
        while not any(grid[-1]):
            grid.pop()
        self._put(number := len(grid) + 1, row.cells())
        return number

    def replace(self, handle: str, row: Written) -> int:
        """Change a row, and return its number. Cells in the user's own columns stay."""
        number = self.number_of(handle)
        old_tags = (column for column in self.table.columns if column.startswith(TAG_PREFIX))
        self._put(number, dict.fromkeys(old_tags, "") | row.cells())
        return number

    def remove(self, handle: str) -> None:
        self.table.remove([self.number_of(handle)])

    def restore(self, number: int, cells: Mapping[str, str]) -> None:
        """Put back a row that `numbered` gave before it was removed."""
        grid = self.table.grid
        grid.insert(number - 1, [])
        self._put(min(number, len(grid)), {name: text for name, text in cells.items() if name})

    def save(self) -> None:
        self.table.save()

    def _put(self, number: int, cells: Mapping[str, str]) -> None:
        present = set(self.table.columns)
        for column, text in cells.items():
            if text or column_name(column) in present:
                self.table.put(number, column_name(column), text)

    def numbered(self) -> Numbered:
        """The number and all the cells of each row, by its handle."""
        (known, found, copies), grid = self._numbered, self.table.grid
        if grid != known:
            # After an addition, which is the usual change, only the new rows are read.
            first = len(known) if grid[: len(known)] == known else 0
            found, copies = (dict(found), copies.copy()) if first else ({}, Counter())
            for number, cells in written_rows(self.table, first):
                content = _digest(tuple(cells.items()))
                copies[content] += 1
                found[f"w{content}{copies[content]}"] = number, cells
            self._numbered = list(grid), found, copies
        return found


@lru_cache(2**17)
def _digest(cells: tuple[tuple[str, str], ...]) -> str:
    return files.digest(sorted(cell for cell in cells if cell[1]))[:12]
