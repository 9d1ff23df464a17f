"""One grader's answers, in a sheet that the page writes and that a person may also write."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from clipset.answers import Posed, type_of
from clipset.base import files
from clipset.base.text import fold
from clipset.config import Dataset
from clipset.labels.grading.occasions import Occasions
from clipset.labels.questions.answers import AnswerSheet, key_of
from clipset.labels.sheets.header import meant_columns
from clipset.labels.sheets.join import (
    Annotation,
    TimelineOf,
    is_general,
    is_outdated,
    merge,
    rows_by_clip,
)
from clipset.labels.sheets.sheet import Sheet, SheetRow, sheet_of
from clipset.labels.sheets.table import Table, read_table
from clipset.labels.sheets.times import ROUNDED_END, written
from clipset.records import (
    GRADE_COLUMNS,
    OWN_TASK,
    UNCLEAR,
    Clip,
    Label,
    LabelOrigin,
    LedgerEntry,
    Question,
    Video,
)

MODEL = "model"


@dataclass(frozen=True)
class Gradable:
    """The prepared clips of a dataset, and what it takes to find them in a sheet."""

    dataset: Dataset
    videos: list[Video]
    entries: list[LedgerEntry]
    timeline_of: TimelineOf
    replaced_rows: frozenset[int] = frozenset()
    """The sheet's rows whose video has been replaced since they were written."""
    annotations: Mapping[str, Annotation] = field(default_factory=dict)

    def own_questions(self, clip_id: str) -> dict[str, Question]:
        said = self.annotations.get(clip_id)
        return {one.question_id: one for one in said.questions} if said else {}

    def steps(self, clip_id: str) -> list[str]:
        """What there is to answer about a clip: the tasks, then the ids of its own questions."""
        said = self.annotations.get(clip_id)
        tasks = self.dataset.tasks if said is None or said.for_tasks else ()
        return [*tasks, *self.own_questions(clip_id)]


@dataclass
class Grade:
    answers: dict[str, str] = field(default_factory=dict)
    note: str = ""
    by_model: bool = False
    certainty: float | None = None
    """A student's."""


class Grades:
    def __init__(
        self,
        path: Path,
        gradable: Gradable,
        *,
        is_model: bool = False,
        shared: bool = False,
        votes: Callable[[str, str], object] = lambda *_: None,
    ) -> None:
        """One model's row makes the whole file a model's, unless several graders share it.

        For rulings, `votes` gives what the graders now say of a clip's step.
        """
        self._shared, self._votes = shared, votes
        self._state = ""
        self.path, self._gradable = path, gradable
        self.is_model = is_model or fold(path.stem) in map(fold, gradable.dataset.model_graders)
        self._read()

    @property
    def name(self) -> str:
        return self.path.stem

    def answer(self, clip_id: str, task: str) -> str | None:
        return self.of_clip[clip_id].answers.get(task) if clip_id in self.of_clip else None

    def record(self, graded: list[tuple[LedgerEntry, Grade]]) -> None:
        """Add to the clips' grades. They are on disk when this returns, or not taken at all."""
        if files.state(self.path) != self._state:
            self._read()
        try:
            for entry, grade in graded:
                self._put(entry, grade)
            self._occasions.save()
            self._table.save()
            if self._own.rows:
                self._own.save()
        except BaseException:
            self._read()
            raise
        self._state = files.state(self.path)

    def _read(self) -> None:
        gradable, dataset = self._gradable, self._gradable.dataset
        self._state = files.state(self.path)
        exists = self.path.exists()
        header = ["source", "filename", "start", "end", *dataset.tasks, *GRADE_COLUMNS]
        self._table: Table = (
            read_table(self.path, encoding=dataset.encoding)
            if exists
            else Table(self.path, [header])
        )
        sheet = sheet_of(self._table, dataset, gradable.videos, grades=True) if exists else Sheet()
        self.is_model |= not self._shared and any(map(_by_model, sheet.rows))

        self.of_clip: dict[str, Grade] = {}
        self._row_of: dict[str, int] = {}
        used: set[int] = set()
        rows_of = rows_by_clip(sheet, gradable.entries, gradable.timeline_of)
        for entry in gradable.entries:
            # A grade given to other pictures stays in the file, and counts for nothing.
            rows = [
                row
                for row in rows_of[entry.clip_id]
                if not is_outdated(row, entry.footage, "footage")
            ]
            if rows:
                answers = {
                    task: label.value for task, label in merge(sheet, rows, []).labels.items()
                }
                self.of_clip[entry.clip_id] = Grade(
                    answers, rows[-1].cells.get("note", ""), any(map(_by_model, rows))
                )
                with suppress(ValueError):
                    self.of_clip[entry.clip_id].certainty = float(
                        rows[-1].cells.get("certainty", "")
                    )
                used.update(row.number for row in rows)
                if not is_general(rows[-1]):
                    self._row_of[entry.clip_id] = rows[-1].number
        sheet.check()
        self._read_own_answers()
        self._drop_lapsed()
        self.unused_rows = sorted({*sheet.strays, *(row.number for row in sheet.rows)} - used)
        """Rows whose clip has left the dataset, or whose footage was replaced."""

    def _drop_lapsed(self) -> None:
        self._occasions = Occasions(self.path)
        self.lapsed: set[tuple[str, str]] = set()
        """Each clip and step whose answer was to another question, or ruled on other votes."""
        for entry in self._gradable.entries:
            answers = self.of_clip.get(entry.clip_id, Grade()).answers
            for step in list(answers):
                if not self._occasions.holds(*self._occasion(entry, step, answers[step])):
                    del answers[step]
                    self.lapsed.add((entry.clip_id, step))
        self._occasions.save()

    def _occasion(self, entry: LedgerEntry, step: str, answer: str) -> tuple[object, object]:
        task = self._gradable.dataset.tasks.get(step)
        asked = [task.question, sorted(task.choices)] if task else None
        name = step if task else key_of("", self._gradable.own_questions(entry.clip_id)[step])
        return [entry.footage, entry.filename, name, answer], [
            asked,
            self._votes(entry.clip_id, step),
        ]

    def _read_own_answers(self) -> None:
        self._own = AnswerSheet(self.path.parent / OWN_TASK / f"{self.name}.csv")
        for entry in self._gradable.entries if self._own.rows else ():
            for name, question in self._gradable.own_questions(entry.clip_id).items():
                if label := self._own.label(entry.footage, question):
                    self.of_clip.setdefault(entry.clip_id, Grade()).answers[name] = label.value

    def _put(self, entry: LedgerEntry, grade: Grade) -> None:
        table, dataset = self._table, self._gradable.dataset
        number = self._row_of.setdefault(entry.clip_id, len(table.grid) + 1)
        cells = place_of(entry) | {"note": grade.note, "footage": entry.footage}
        kept = self.of_clip.setdefault(entry.clip_id, Grade())
        # A row that holds any answer by a model stays a model's.
        kept.by_model = self.is_model or (
            kept.by_model and not kept.answers.keys() <= grade.answers.keys()
        )
        cells |= {"grader_kind": MODEL if kept.by_model else "human"}
        cells |= {"certainty": str(grade.certainty)} if grade.certainty else {}
        own = self._gradable.own_questions(entry.clip_id)
        for step, answer in grade.answers.items():
            self._occasions.note(*self._occasion(entry, step, answer))
            if step in own:
                origin: LabelOrigin = "model" if self.is_model else "human"
                self._own.put(
                    place_of(entry), entry.footage, own[step], Label(value=answer, origin=origin)
                )
            else:
                cells[step] = answer
        put_cells(table, dataset, number, cells)
        kept.answers |= grade.answers
        kept.note = grade.note


def checked_answer(typed: str, question: Posed, entry: LedgerEntry) -> str:
    """A grader's answer as a label, or a ValueError that says what is wrong."""
    if typed == UNCLEAR:
        return typed
    kind, seconds = type_of(question), entry.end_sec - entry.start_sec
    return kind.in_clip(kind.label(typed.strip(), question), 0, seconds, float(ROUNDED_END))


def _by_model(row: SheetRow) -> bool:
    return MODEL in (fold(row.cells.get(column, "")) for column in ("grader_kind", "label_origin"))


def place_of(entry: Clip, table: Table | None = None) -> dict[str, str]:
    """Cells that name a clip in a way that outlives the id key, in the table's own unit."""
    start, end = {
        "s": (entry.start_sec, entry.end_sec),
        "ms": (1000 * entry.start_sec, 1000 * entry.end_sec),
        "frame": entry.span,
    }[table.unit if table else "s"]
    end -= start if table and "duration" in table.mapping else 0
    times = {"start": written(start), "end": written(end)}
    return {"source": entry.source, "filename": entry.filename, **times}


def put_cells(table: Table, dataset: Dataset, number: int, cells: dict[str, str]) -> None:
    """Write each cell under whichever heading the sheet uses for it."""
    headings = dict(zip(meant_columns(table, dataset), table.columns, strict=True))
    for column, text in cells.items():
        names = [column, "answer"] if column == dataset.first_task else [column]
        for heading in [headings[name] for name in names if name in headings] or [column]:
            table.put(number, heading, text)


def grade_files(folder: Path) -> dict[str, Path]:
    names = (name for name in files.walk(folder) if "/" not in name and not name.startswith("~$"))
    paths = (folder / name for name in names if name.lower().endswith((".csv", ".tsv", ".xlsx")))
    return {path.stem: path for path in paths}
