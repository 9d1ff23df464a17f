"""A sheet's rows as labels for videos and spans. Every problem is collected, none raised alone."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import cast, get_args

from clipset.config import Dataset
from clipset.errors import SheetError, problem_list
from clipset.ids import CLIP_ID
from clipset.labels.finder import Finder, NoSuchVideo
from clipset.labels.table import Table, read_table
from clipset.labels.times import TimeReader
from clipset.records import SHEET_COLUMNS, UNCLEAR, UNSETTLED, Label, LabelOrigin, Video
from clipset.text import fold, suggest

ORIGINS = get_args(LabelOrigin)
SYNONYMS = {
    "label": "answer",
    "licence": "license",
    "credits": "credit",
    **{
        f"{edge}{word}{form.format(unit)}": edge
        for edge in ("start", "end")
        for word in ("", "_time")
        for form in ("", "_{}", "_({})", "({})")
        for unit in ("s", "sec", "secs", "seconds")
    },
}
START_WORDS = {"start", "starttime", "begin", "from", "in", "onset", "t0"}
END_WORDS = {"end", "endtime", "stop", "finish", "to", "out", "offset", "t1", "duration", "length"}


@dataclass(frozen=True)
class SheetRow:
    number: int
    video: tuple[str, str] | None
    """None if the row names a clip id."""
    times: tuple[Fraction, Fraction] | None
    labels: dict[str, Label]
    cells: dict[str, str]


@dataclass
class Sheet:
    path: Path | None = None
    rows: list[SheetRow] = field(default_factory=list)
    problems: list[tuple[int, str]] = field(default_factory=list)
    of_grades: bool = False
    private_columns: list[str] = field(default_factory=list)
    strays: list[int] = field(default_factory=list)
    """In a sheet of grades: the rows whose video has left the dataset."""

    def check(self) -> None:
        if self.problems:
            problems = [f"row {number}: {text}" for number, text in sorted(set(self.problems))]
            raise SheetError(problem_list(self.path, problems))


def read_sheet(path: Path | None, dataset: Dataset, videos: list[Video]) -> Sheet:
    return sheet_of(read_table(path), dataset, videos) if path else Sheet()


def sheet_of(table: Table, dataset: Dataset, videos: list[Video], *, grades: bool = False) -> Sheet:
    """Grades need no context, and outlast the videos that they name."""
    columns = meant_columns(table, dataset)
    sheet = Sheet(table.path, of_grades=grades, private_columns=_unknown(columns, dataset))
    sheet.problems += [
        (table.header_row + 1, text) for text in _header_problems(columns, dataset, grades)
    ]
    sheet.check()

    records = []
    for number, cells in table.rows():
        if any(cells[len(columns) :]):
            problem = (
                "it has more cells than the header. "
                f"Put quotes around text or numbers that hold '{table.delimiter}'."
            )
            sheet.problems.append((number, problem))
        else:
            records.append((number, dict(zip(columns, cells, strict=False))))
    typed_times = (record.get(edge, "") for _, record in records for edge in ("start", "end"))
    reader = _RowReader(dataset, Finder(videos), TimeReader(typed_times, table.delimiter), sheet)
    for number, record in records:
        reader.read(number, record)
    return sheet


def meant_columns(table: Table, dataset: Dataset | None) -> list[str]:
    """The header, with common synonyms read as the columns that clipset knows."""
    columns = table.columns
    own = {*dataset.tasks, *dataset.context} if dataset else set()
    taken = {*columns, *(["answer"] if dataset and dataset.first_task in columns else [])}
    spelt = {name.replace("-", "_"): name for name in own}
    meant = []
    for name in columns:
        synonym = SYNONYMS.get(name)
        usable = synonym and name not in own and synonym not in taken
        meant.append(str(synonym) if usable else spelt.get(name, name))
    return meant


def _unknown(columns: list[str], dataset: Dataset) -> list[str]:
    known = {"", *SHEET_COLUMNS, *dataset.tasks, *dataset.context}
    known |= {f"{task}_{kind}" for task in dataset.tasks for kind in ("before", "label_origin")}
    return [name for name in columns if name not in known]


def _header_problems(columns: list[str], dataset: Dataset, grades: bool) -> list[str]:
    others = _unknown(columns, dataset)
    problems = [
        f"the column '{name}' appears twice. Remove one."
        for name, times in Counter(columns).items()
        if times > 1 and name and name not in others
    ]
    required = [] if grades else list(dataset.context)
    if "start" in columns or "end" in columns:
        required += ["start", "end"]
    elif span := _span_columns(others):
        problems.append(
            f"the columns '{span[0]}' and '{span[1]}' look like a span. Name them `start` and "
            "`end`, in seconds. To use whole videos, add those two columns and leave them empty."
        )
    problems += [
        f"there is no column '{name}'.{suggest(name, others) or ' Add it.'}"
        for name in required
        if name not in columns
    ]
    # A slip in a heading would otherwise drop its labels, times or terms without a word.
    weighty = {"answer", "start", "end", "license", "credit", *dataset.tasks}
    for name in weighty.difference(columns, required):
        if slip := next((other for other in others if _is_slip(other, name)), None):
            problems.append(f"the column '{slip}' looks like a slip for '{name}'. Rename it.")
    return problems


def _span_columns(names: list[str]) -> tuple[str, str] | None:
    def holding(words: set[str]) -> str | None:
        return next((name for name in names if words & set(re.split(r"[\W_]+", name))), None)

    start, end = holding(START_WORDS), holding(END_WORDS)
    return (start, end) if start and end and start != end else None


def _is_slip(typed: str, name: str) -> bool:
    return len(name) > 3 and difflib.SequenceMatcher(None, typed, name).ratio() >= 0.8


@dataclass
class _RowReader:
    dataset: Dataset
    finder: Finder
    read_time: TimeReader
    sheet: Sheet

    def read(self, number: int, cells: dict[str, str]) -> None:
        problems: list[str] = []
        times = self._times(cells, problems)
        labels = self._labels(cells, problems)
        try:
            video = self._video(cells)
            if video is None and times:
                raise ValueError("a clip id already means one span. Clear its start and end.")
            if times or not (cells.get("start") or cells.get("end")):
                self.sheet.rows.append(SheetRow(number, video, times, labels, cells))
        except ValueError as error:
            if self.sheet.of_grades and isinstance(error, NoSuchVideo):
                self.sheet.strays.append(number)
            else:
                problems.append(str(error))
        self.sheet.problems += [(number, problem) for problem in problems]

    def _video(self, cells: dict[str, str]) -> tuple[str, str] | None:
        name, source = cells.get("filename", ""), fold(cells.get("source", ""))
        if not name:
            raise ValueError("the filename is empty. Fill it in, or remove the row.")
        if source and source not in self.dataset.sources:
            known = ", ".join(self.dataset.sources)
            raise NoSuchVideo(f"there is no source '{source}'. params.yaml has {known}.")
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
        if times[1] <= times[0]:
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
            value = fold(typed) if fold(typed) in (UNCLEAR, UNSETTLED) else task.choice(typed)
            if value is None:
                problems.append(
                    f"'{typed}' is not a label of '{name}'. Use {', '.join(task.choices)}."
                )
            elif origin and origin not in ORIGINS:
                problems.append(f"'{origin}' is not a label origin. Use {', '.join(ORIGINS)}.")
            else:
                known_origin = cast(LabelOrigin, origin or self.dataset.label_origin)
                labels[name] = Label(value=value, origin=known_origin)
        return labels
