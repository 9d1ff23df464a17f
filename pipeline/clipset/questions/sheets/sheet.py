"""A sheet's rows as labels for videos and spans. All problems are reported together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import cast, get_args

from clipset.base.text import fold
from clipset.errors import SheetError, problem_list
from clipset.media.timeline import TOLERANCE, Timeline
from clipset.questions.exports import LABEL_STUDIO, LABEL_STUDIO_RATE
from clipset.questions.finder import Finder, NoSuchVideo
from clipset.questions.reader import read_file
from clipset.questions.resolve import no_answer_in
from clipset.questions.sheets.header import header_problems, meant_columns, private_columns
from clipset.questions.table import Table
from clipset.questions.times import TimeReader
from clipset.questions.units import in_seconds
from clipset.records import (
    CLIP_ID,
    SPLITS,
    Edit,
    Excerpt,
    Label,
    LabelOrigin,
    Question,
    Span,
    Video,
)
from clipset.records.settings import Dataset

ORIGINS = get_args(LabelOrigin)
SPLIT_SYNONYMS = dict.fromkeys(("val", "valid", "dev"), "validation") | {
    "training": "train",
    "testing": "test",
}
DITTO_MARKS = ('"', "''", "\u201d", "\u201c", "\u3003")
FORMULA_ERROR = re.compile(r"#(NAME\?|REF!|VALUE!|N/A|DIV/0!|NUM!|ERROR!)")


@dataclass(frozen=True)
class SheetRow:
    number: int
    video: tuple[str, str] | None
    """None if the row names a clip id."""
    times: tuple[Fraction, Fraction] | None
    labels: dict[str, Label]
    cells: dict[str, str]
    in_frames: bool = False
    """Whether `times` are frame numbers."""

    is_question: bool = False
    """In a sheet of grades: whether `answer` is to the row's `question`, and not to a task."""

    edit: Edit | None = None
    is_frame: bool = False
    """Whether it names the one frame that a point or a box refers to."""

    @property
    def parts(self) -> Sequence["SheetRow"]:
        """A row for each clip that this row is about."""
        return (self,)

    def span_in(self, timeline: Timeline) -> Span:
        """The frames between the row's times. Two equal times mean the frame that is on screen."""
        assert self.times
        if (moment := self.times[0]) == self.times[1]:
            frame = int(moment) if self.in_frames else timeline.on_screen(moment + TOLERANCE)
            return Span(frame, frame + 1)
        if self.in_frames:
            return Span(*(min(int(frame), len(timeline)) for frame in self.times))
        return timeline.span(*self.times)


@dataclass(frozen=True, kw_only=True)
class QuestionRow(SheetRow):
    """A row of a questions file. Its only label is the answer, under the question's text."""

    asked: Question
    position: int = 0
    """The question's place among all questions. One row of a file can hold several."""
    notes: Sequence[str] = ()
    """The cells of the file's private columns."""
    is_untyped: bool = False
    """Whether nothing says what kind of answer the question takes."""
    others: Sequence[SheetRow] = ()
    """The question's further clips."""

    @property
    def parts(self) -> Sequence[SheetRow]:
        return (self, *self.others)

    def excerpt_of(self, part: SheetRow, timeline: Timeline, is_photo: bool) -> Excerpt:
        """The frames and the edit to cut for `part`, which is one of this question's clips.

        In a question with several clips, a clip of one frame is stored as a still picture.
        """
        span = part.span_in(timeline) if part.times else Span(0, len(timeline))
        is_one_picture = is_photo or (bool(self.others) and span.end - span.start == 1)
        edit = None if is_one_picture and part.edit == "reverse" else part.edit
        return Excerpt(span, edit, is_one_picture and not is_photo)


@dataclass
class Sheet:
    path: Path | None = None
    rows: list[SheetRow] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)
    of_grades: bool = False
    private_columns: list[str] = field(default_factory=list)
    stray_rows: list[SheetRow] = field(default_factory=list)
    """In a sheet of grades: the rows whose video has left the dataset."""

    @property
    def strays(self) -> list[int]:
        return [row.number for row in self.stray_rows]

    def parts(self) -> Iterator[SheetRow]:
        """Each row once for each clip that it is about."""
        return (part for row in self.rows for part in row.parts)

    def check(self) -> None:
        if self.problems:
            problems = [f"row {number}: {text}" for number, text in sorted(set(self.problems))]
            raise SheetError(problem_list(self.path, problems))


def read_sheet(path: Path | None, dataset: Dataset, videos: list[Video]) -> Sheet:
    return sheet_of(table_of(path, dataset), dataset, videos) if path else Sheet()


def table_of(path: Path, dataset: Dataset) -> Table:
    table = read_file(path, dataset.columns, dataset.encoding)
    table.mapping, table.frame_rate = dataset.columns, dataset.frame_rate
    if table.made_from == LABEL_STUDIO and not table.states_rate:
        raise SheetError(
            f"{path}: {LABEL_STUDIO} counts frames at the `frameRate` of its labelling "
            f"configuration, or else at {LABEL_STUDIO_RATE}. State it, as `frame_rate: 24`."
        )
    return table


def sheet_of(
    table: Table,
    dataset: Dataset,
    videos: list[Video],
    *,
    grades: bool = False,
    setting: str = "give the dataset this line:\n    columns: {}",
) -> Sheet:
    """Read a table's rows. Grades need no context, and may name videos that are gone."""
    columns = meant_columns(table, dataset)
    sheet = Sheet(table.path, of_grades=grades, private_columns=private_columns(columns, dataset))
    finder = Finder(videos)
    problems = header_problems(table, dataset, finder, grades, setting)
    sheet.problems += [(table.header_row + 1, text) for text in problems]
    sheet.check()

    records = list(table.records(columns))
    in_seconds(
        table, records, ("start", "end"), "frame_rate" if table.mapping.get("frame_rate") else ""
    )
    finder.expect(record.get("filename", "") for _, record in records)
    typed_times = (record.get(edge, "") for _, record in records for edge in ("start", "end"))
    read_time = TimeReader(typed_times, table.delimiter, table.unit)
    if "split" in columns and not any(split_named(row.get("split", "")) for _, row in records):
        # Such a column is about something else, such as the splits of a race.
        sheet.private_columns.append("split")
        records = [
            (n, row | {"split": "", "split (unused)": row.get("split", "")}) for n, row in records
        ]
    reader = RowReader(dataset, finder, read_time, sheet, "duration" in table.mapping)
    for number, record in records:
        sheet.problems += [(number, text) for text in _ditto_marks(table, number, sheet, finder)]
        if row := reader.row(number, record):
            sheet.rows.append(row)
    return sheet


def split_named(typed: str) -> str | None:
    name = SPLIT_SYNONYMS.get(fold(typed), fold(typed))
    return name if name in SPLITS else None


def _ditto_marks(table: Table, number: int, sheet: Sheet, finder: Finder) -> Iterator[str]:
    """Problems with ditto marks. CSV reads two as quotes, and all between them as one cell."""
    mark, row = table.delimiter, [] if table.made_from else table.grid[number - 1]
    edges = (mark, "\r", "\n")
    for position, cell in enumerate(row):
        if len(cell) < 3 and cell.strip() in DITTO_MARKS:
            if table.columns[position : position + 1] not in ([c] for c in sheet.private_columns):
                yield "a cell holds only a ditto mark. Write the value out."
        elif table.worksheet is None and mark in cell.replace(" ", ""):
            later = [line.split(mark) for line in cell.splitlines()[1:]]
            key = table.columns.index("filename") if later else 0
            lone = cell.lstrip(" ").startswith(edges) and cell.rstrip(" ").endswith(edges)
            if (lone and (later or len(row) < len(table.headings))) or any(
                len(parts) > max(key, 1) and finder.has(parts[key].strip()) for parts in later
            ):
                yield (
                    "a quotation mark runs on to a later one, and takes in the cells between. "
                    'If they are ditto marks, write the values out; else write " as "".'
                )


@dataclass
class RowReader:
    dataset: Dataset
    finder: Finder
    read_time: TimeReader
    sheet: Sheet
    end_is_duration: bool = False
    may_be_still: bool = False
    """Whether a start that equals its end names one frame."""

    def row(self, number: int, cells: dict[str, str]) -> SheetRow | None:
        """Read one row. What is wrong with it is added to the sheet's problems."""
        row = None
        problems: list[str] = []
        if typed := cells.get("split"):
            cells["split"] = split_named(typed) or ""
            if not cells["split"]:
                problems.append(f"'{typed}' is no split. Use {', '.join(SPLITS)}.")
        times = self._times(cells, problems)
        is_question = self.sheet.of_grades and bool(
            cells.get("question") and (self.dataset.has_own_questions or cells.get("question_key"))
        )
        labels = {} if is_question else self._labels(cells, problems)
        make_row = partial(
            SheetRow, in_frames=self.read_time.unit == "frame", is_question=is_question
        )
        try:
            video = self._video(cells)
            if video is None and times:
                raise ValueError("a clip id already means one span. Clear its start and end.")
            if times or not (cells.get("start") or cells.get("end")):
                row = make_row(number, video, times, labels, cells)
        except ValueError as error:
            if self.sheet.of_grades and isinstance(error, NoSuchVideo):
                self.sheet.stray_rows.append(make_row(number, None, times, labels, cells))
            else:
                problems.append(str(error))
        self.sheet.problems += [(number, problem) for problem in problems]
        return row

    def _video(self, cells: dict[str, str]) -> tuple[str, str] | None:
        name, source = cells.get("filename", ""), fold(cells.get("source", ""))
        if not name:
            raise ValueError("the filename is empty. Fill it in, or remove the row.")
        if FORMULA_ERROR.fullmatch(name):
            raise ValueError(
                f"'{name}' is a spreadsheet's error: it takes a name that starts with -, + or = "
                "for a formula. Type the name again, after an apostrophe."
            )
        if source and source not in self.dataset.sources:
            known = ", ".join(self.dataset.sources)
            raise NoSuchVideo(
                f"there is no source '{source}'. params.yaml has {known}. If you renamed the "
                "source, write its new name in this file's `source` column."
            )
        try:
            return self.finder.find(name, source).key
        except NoSuchVideo:
            if CLIP_ID.fullmatch(name.lower()):
                return None
            raise

    def _times(
        self, cells: dict[str, str], problems: list[str]
    ) -> tuple[Fraction, Fraction] | None:
        typed = [cells.get("start", ""), cells.get("end", "")]
        if not all(typed):
            if any(typed):
                problems.append("it has only one of start and end. Give both, or neither.")
            return None
        times = []
        for text in typed:
            try:
                times.append(self.read_time(text))
            except ValueError as error:
                problems.append(str(error))
        if len(times) < 2:
            return None
        if self.end_is_duration:
            times[1] += times[0]
        if times[1] < times[0] or (times[1] == times[0] and not self.may_be_still):
            problems.append(
                f"its end, {typed[1]}, is not after its start, {typed[0]}. Correct one."
            )
            return None
        return times[0], times[1]

    def _labels(self, cells: dict[str, str], problems: list[str]) -> dict[str, Label]:
        labels = {}
        for name, task in self.dataset.tasks.items():
            typed = cells.get(name, "")
            if name == self.dataset.first_task and (answer := cells.get("answer")):
                if typed and fold(typed) != fold(answer):
                    problems.append(f"`answer` says '{answer}' but `{name}` '{typed}'. Keep one.")
                typed = answer
            if not typed:
                continue
            origin = fold(cells.get(f"{name}_label_origin") or cells.get("label_origin", ""))
            value = task.choice(typed) or no_answer_in(typed)
            if value is None:
                anew = " If the choices have changed, run `clipset grade NAME --new-round`."
                problems.append(
                    f"'{typed}' is not a label of '{name}'. Use {', '.join(task.choices)}."
                    + (anew if self.sheet.of_grades else "")
                )
            elif origin and origin not in ORIGINS:
                problems.append(f"'{origin}' is not a label origin. Use {', '.join(ORIGINS)}.")
            else:
                known_origin = cast(LabelOrigin, origin or self.dataset.label_origin)
                labels[name] = Label(value=value, origin=known_origin)
        return labels
