"""One grader's votes, in a sheet that the page writes and that people and scripts may write too.

A clip has one row for itself and its tasks, and one for each question that was written for it.
Each row holds the answers, flags and notes that are about it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from clipset.answers import Posed, type_of
from clipset.answers.regions import shapes_of
from clipset.base import files
from clipset.base.text import fold
from clipset.config import Dataset
from clipset.grading.gradable import Gradable as Gradable
from clipset.grading.gradable import other_footage_in
from clipset.grading.lock import GradeLock
from clipset.grading.remarks import (
    DISMISSED,
    FLAGS,
    WHOLE_CLIP,
    Remark,
    flag_column,
    note_column,
    notes_in,
)
from clipset.grading.saving import SheetSaver
from clipset.labels.questions.answers import AnswerSheet, key_of
from clipset.labels.resolve import label_value, no_answer_in
from clipset.labels.sheets.header import meant_columns
from clipset.labels.sheets.join import is_general, is_outdated, merge
from clipset.labels.sheets.sheet import Sheet, SheetRow, sheet_of
from clipset.labels.sheets.table import Table, read_table
from clipset.labels.sheets.times import ROUNDED_END, written
from clipset.records import GRADE_COLUMNS, OWN_TASK, Clip, LedgerEntry, Question

MODEL = "model"
QUESTION_KEY = "question_key"


@dataclass
class Grade:
    """What one grader says of one clip."""

    answers: dict[str, str] = field(default_factory=dict)
    """By the `step` of each question."""
    note: str = ""
    """The `note` of the clip's own row. It is also among `notes`."""
    by_model: bool = False
    certainty: float | None = None
    """The student model's confidence."""
    clears_note: bool = False
    """Whether an empty `note` replaces the saved note. Otherwise that note stays."""
    flags: dict[str, str] = field(default_factory=dict)
    """By step, or under `WHOLE_CLIP`. When a grade is recorded, an empty text takes one back."""
    notes: dict[str, str] = field(default_factory=dict)
    """By step, like `flags`."""


class Grades:
    def __init__(
        self,
        path: Path,
        gradable: Gradable,
        *,
        is_model: bool = False,
        shared: bool = False,
        votes: Callable[[str, str], object] = lambda *_: None,
        remarks: Callable[[str, str], object] = lambda *_: None,
    ) -> None:
        """One row by a model makes the whole file a model's, unless several graders share it.

        For rulings, `votes` and `remarks` give what the graders now say of a clip's step.
        """
        self._shared, self._votes, self._remarks = shared, votes, remarks
        self._table: Table
        self.path, self._gradable = path, gradable
        self._format_2_answers = path.parent / OWN_TASK / f"{path.stem}.csv"
        self.is_model = is_model or fold(path.stem) in map(fold, gradable.dataset.model_graders)
        self.moved_keys: dict[tuple[str, str], str] = {}
        """The new key of each question that `carry_over` moved, by file name and old key."""
        self._read()

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def is_grader(self) -> bool:
        """False for someone with only flags, notes, and answers to their own questions."""
        return self.has_answers and bool(self.voted_on() or not self.own_answers())

    def answer(self, clip_id: str, task: str) -> str | None:
        return self.of_clip[clip_id].answers.get(task) if clip_id in self.of_clip else None

    def knows_answer(self, clip_id: str, step: str) -> bool:
        return self._gradable.knows_answer(self.name, clip_id, step)

    def vote(self, clip_id: str, step: str) -> str | None:
        """The grader's answer, unless they wrote the question or accepted it."""
        answer = self.answer(clip_id, step)
        return answer if answer and not self.knows_answer(clip_id, step) else None

    def owes(self, clip_id: str, step: str) -> bool:
        """Whether the grader is expected to answer. A flag on the question or its clip will do."""
        flags = self.of_clip.get(clip_id, Grade()).flags
        return not (self.knows_answer(clip_id, step) or step in flags or WHOLE_CLIP in flags)

    def voted_on(self) -> set[tuple[str, str]]:
        """Each clip and step that has this grader's vote."""
        return self._answered() - self.own_answers()

    def own_answers(self) -> set[tuple[str, str]]:
        """Each clip and step whose answer is no vote, as the grader wrote or accepted it."""
        return {place for place in self._answered() if self.knows_answer(*place)}

    def _answered(self) -> set[tuple[str, str]]:
        return {(clip, step) for clip, grade in self.of_clip.items() for step in grade.answers}

    def remark(self, clip_id: str, step: str) -> Remark | None:
        grade = self.of_clip.get(clip_id, Grade())
        flag, note = grade.flags.get(step, ""), grade.notes.get(step, "")
        flag = flag if flag in FLAGS else ""
        return Remark(self.name, flag, note) if flag or note else None

    def remarks(self) -> Iterator[tuple[str, str, Remark]]:
        """Each remark, after its clip's id and its step."""
        for clip_id, grade in self.of_clip.items():
            for step in sorted(grade.flags | grade.notes):
                if remark := self.remark(clip_id, step):
                    yield clip_id, step, remark

    def dismisses(self, clip_id: str, step: str) -> bool:
        """Whether a reviewer has dismissed the remarks on a step, as they now stand."""
        if self.of_clip.get(clip_id, Grade()).flags.get(step) != DISMISSED:
            return False
        return self._lock.is_current(*self._dismissal(self._gradable.entry_of[clip_id], step))

    def is_by_model(self, clip_id: str, step: str) -> bool:
        return (clip_id, step) in self._by_model

    def refresh(self) -> None:
        """Read the sheet again if someone else has written to it."""
        if self._states() != self._known_states:
            self._read()

    def record(self, graded: list[tuple[LedgerEntry, Grade]]) -> None:
        """Add to the clips' grades. They are on disk when this returns, or not taken at all."""
        self.refresh()
        try:
            for entry, grade in graded:
                self._put(entry, grade)
            self._save()
        except BaseException:
            self._read()
            raise

    def carry_over(self, entries: list[LedgerEntry]) -> dict[str, set[str]]:
        """Let what was given to these clips' earlier footage count for today's.

        Returns the names of that earlier footage, by clip id.
        """
        earlier = {}
        for entry in entries:
            rows = [row for row in self._rows_of[entry.clip_id] if row.cells.get("footage")]
            earlier[entry.clip_id] = {row.cells["footage"] for row in rows} - {entry.footage}
            for_tasks = [row for row in rows if not row.cells.get(QUESTION_KEY)]
            # What was graded again on today's footage stands.
            if for_tasks and all(is_outdated(row, entry.footage, "footage") for row in for_tasks):
                self._table.put(for_tasks[-1].number, "footage", entry.footage)
        accepted = {entry.clip_id for entry in entries}
        for entry in self._gradable.entries:
            for question in self._gradable.own_questions(entry.clip_id).values():
                if not self._keyed_row(entry.footage, question):
                    self._carry_over_question(entry, question, accepted)
        if self._table.edits:
            self._save()
            self._read()
        return earlier

    def _carry_over_question(
        self, entry: LedgerEntry, question: Question, accepted: set[str]
    ) -> None:
        for row in reversed(self._rows_of[entry.clip_id]):
            graded = self._gradable.as_graded(question, row, accepted)
            old_keys = graded.grade_keys(row.cells.get("footage", "")) if graded else []
            if row.cells.get(QUESTION_KEY) in old_keys:
                key = key_of(entry.footage, question)
                cells = {QUESTION_KEY: key, "footage": entry.footage}
                for column, text in (cells | self._gradable.cells_for(entry, question)).items():
                    self._table.put(row.number, column, text)
                self.moved_keys |= {(entry.filename, old): key for old in old_keys}
                return

    def _states(self) -> list[str]:
        return [files.state(self.path), files.state(self._format_2_answers)]

    def _save(self) -> None:
        self._lock.save()
        self._saver.save()
        self._format_2_answers.unlink(missing_ok=True)
        self._known_states = self._states()

    def _read(self) -> None:
        gradable, dataset = self._gradable, self._gradable.dataset
        self._known_states = self._states()
        if self.path.exists():
            self._table = read_table(self.path, encoding=dataset.encoding)
        else:
            header = ["source", "filename", "start", "end", *dataset.tasks, *GRADE_COLUMNS]
            self._table = Table(self.path, [header])
        self._saver: SheetSaver = SheetSaver(self._table)
        self._take_in_format_2_answers()
        sheet = sheet_of(self._table, dataset, gradable.videos, grades=True)
        all_rows = [*sheet.rows, *sheet.stray_rows]
        self.is_model |= not self._shared and any(map(_by_model, all_rows))
        self._by_key = {key: row for row in all_rows if (key := row.cells.get(QUESTION_KEY))}
        self.has_answers = any(row.labels or row.cells.get("answer") for row in all_rows)
        """Whether any row has an answer, even one that no longer counts."""
        self.every_note = set().union(*(notes_in(dataset, row.cells) for row in all_rows))
        """Also the notes in rows that no longer count."""
        self.unknown_flags: dict[int, str] = {}
        """What is typed where a flag belongs, but is no flag, by row."""
        self._rows_of = gradable.rows_by_clip(sheet)
        # A grade follows its footage when the source or the file is renamed.
        renamed = defaultdict(list)
        for row in sheet.stray_rows:
            renamed[row.cells.get("footage")].append(row)

        self.of_clip: dict[str, Grade] = {}
        self._row_of: dict[tuple[str, str | None], int] = {}
        """The row to write to, by clip and step. The step None is for the clip and its tasks."""
        self._by_model: set[tuple[str, str]] = set()
        used: set[int] = set()
        for entry in gradable.entries:
            footage = entry.footage
            # A grade given to other pictures stays in the file, and counts for nothing.
            rows = [
                row
                for row in self._rows_of[entry.clip_id] or renamed[footage]
                if not is_outdated(row, footage, "footage")
            ]
            used.update(self._read_tasks(sheet, entry, [r for r in rows if not r.is_question]))
            used.update(self._read_questions(sheet, entry, [r for r in rows if r.is_question]))
        sheet.check()
        self._drop_lapsed()
        reworded = self._reworded(used)
        self.reworded_clips = {clip_id for clip_id, _ in reworded}
        self.reworded = [wording for _, wording in reworded]
        """The wording of each graded question that its clip no longer has."""
        self.unused_rows = sorted({row.number for row in all_rows} - used)
        """Rows whose clip or question has left the dataset, or whose footage was replaced."""

    def _take_in_format_2_answers(self) -> None:
        """Format 2 kept the answers to questions in a second file. The next save ends that."""
        if not (answers := AnswerSheet(self._format_2_answers).rows):
            return
        columns = self._table.columns
        rows = ((n, dict(zip(columns, cells, strict=False))) for n, cells in self._table.rows())
        numbers = {cells.get(QUESTION_KEY): number for number, cells in rows}
        for key, row in answers.items():
            kept = ("source", "filename", "start", "end", "question", "answer")
            cells = {column: row.get(column, "") for column in kept}
            cells |= {QUESTION_KEY: key, "grader_kind": row.get("label_origin", "")}
            number = numbers.get(key, len(self._table.grid) + 1)
            put_cells(self._table, self._gradable.dataset, number, cells)

    def _read_tasks(self, sheet: Sheet, entry: LedgerEntry, rows: list[SheetRow]) -> list[int]:
        """Returns the numbers of the rows that were used."""
        if not rows:
            return []
        last, steps = rows[-1], self._gradable.steps(entry.clip_id)
        labels = merge(sheet, rows, []).labels
        answers = {task: label.value for task, label in labels.items() if task in steps}
        grade = Grade(answers, by_model=any(map(_by_model, rows)))
        for row in [row for row in rows if not is_general(row)] or rows:
            self._read_remarks(grade, row, self._clip_row_steps(entry.clip_id), entry.clip_id)
        grade.note = grade.notes.get(self._gradable.first_noted(entry.clip_id), "")
        with suppress(ValueError):
            grade.certainty = float(last.cells.get("certainty", ""))
        self.of_clip[entry.clip_id] = grade
        if grade.by_model:
            self._by_model.update((entry.clip_id, task) for task in answers)
        if not is_general(last):
            self._row_of[entry.clip_id, None] = last.number
        return [row.number for row in rows]

    def _clip_row_steps(self, clip_id: str) -> list[str]:
        tasks = self._gradable.annotations[clip_id].of_tasks
        return [WHOLE_CLIP, *(asked.question.step for asked in tasks)]

    def _read_remarks(self, grade: Grade, row: SheetRow, steps: list[str], clip_id: str) -> None:
        dataset = self._gradable.dataset
        for step in steps:
            # In a question's own row, the columns have their plain names.
            named = WHOLE_CLIP if row.is_question else step
            typed = row.cells.get(flag_column(dataset, named), "")
            if fold(typed) in FLAGS or (self._shared and fold(typed) == DISMISSED):
                grade.flags[step] = fold(typed)
            elif typed:
                self.unknown_flags[row.number] = typed
            has_note = step != WHOLE_CLIP or step == self._gradable.first_noted(clip_id)
            if has_note and (note := row.cells.get(note_column(dataset, named))):
                grade.notes[step] = note

    def _read_questions(
        self, sheet: Sheet, entry: LedgerEntry, rows: list[SheetRow]
    ) -> Iterator[int]:
        """Yields the numbers of the rows used. A row without a key is found by its wording."""
        unkeyed = defaultdict(list)
        for row in rows:
            if not row.cells.get(QUESTION_KEY):
                unkeyed[fold(row.cells["question"])].append(row)
        if not (unkeyed or self._by_key):
            return
        for step, question in self._gradable.questions(entry.clip_id).items():
            by_wording = (unkeyed[fold(wording)] for wording in question.wordings)
            typed = next((rows.pop(0) for rows in by_wording if rows), None)
            if not (found := self._keyed_row(entry.footage, question) or typed):
                continue
            yield found.number
            if not is_general(found):
                self._row_of[entry.clip_id, step] = found.number
            if _by_model(found):
                self._by_model.add((entry.clip_id, step))
            grade = self.of_clip.setdefault(entry.clip_id, Grade())
            self._read_remarks(grade, found, [step], entry.clip_id)
            try:
                if answer := found.cells.get("answer"):
                    grade.answers[step] = checked_answer(answer, question, entry)
            except ValueError as error:
                sheet.problems.append((found.number, str(error)))

    def _keyed_row(self, footage: str, question: Question) -> SheetRow | None:
        return next(filter(None, map(self._by_key.get, question.grade_keys(footage))), None)

    def _reworded(self, used: set[int]) -> list[tuple[str, str]]:
        """Only clips with an ungraded question count. On the others, the question was removed."""
        return [
            (entry.clip_id, row.cells["question"])
            for entry in self._gradable.entries
            for row in self._rows_of[entry.clip_id]
            if row.is_question
            and row.cells.get("answer")
            and row.number not in used
            and not is_outdated(row, entry.footage, "footage")
            and any(
                other_footage_in(row) == tuple(question.other_footage)
                for question in self._gradable.questions(entry.clip_id).values()
            )
            and not all(self.answer(entry.clip_id, s) for s in self._gradable.steps(entry.clip_id))
        ]

    def _drop_lapsed(self) -> None:
        self._lock = GradeLock(self.path)
        self.lapsed: set[tuple[str, str]] = set()
        """Each clip and step whose answer was to another question, or ruled on other votes."""
        for entry in self._gradable.entries:
            answers = self.of_clip.get(entry.clip_id, Grade()).answers
            for step in list(answers):
                occasions = self._occasions(entry, step, answers[step])
                if not any(self._lock.is_current(*occasion) for occasion in occasions):
                    del answers[step]
                    self.lapsed.add((entry.clip_id, step))
        for clip_id, grade in self.of_clip.items():
            for step in grade.flags:
                self.dismisses(clip_id, step)  # One that was typed by hand is of today's remarks.
        self._lock.save()

    def _dismissal(self, entry: LedgerEntry, step: str) -> tuple[object, object]:
        question = self._gradable.questions(entry.clip_id).get(step)
        what = key_of(entry.footage, question) if question else entry.footage
        return [what, DISMISSED], self._remarks(entry.clip_id, step)

    def _occasions(self, entry: LedgerEntry, step: str, answer: str) -> list[tuple[object, object]]:
        """Each pair is the answer, and a question and votes for which it counts."""
        question = self._gradable.annotations[entry.clip_id].asked[step].question
        votes = self._votes(entry.clip_id, step)
        if question.is_own:  # Its key holds the wording and the options.
            return [([entry.footage, entry.filename, key_of("", question), answer], [None, votes])]
        given, choices = (
            [entry.footage, entry.filename, step, answer],
            sorted(question.options or ()),
        )
        return [(given, [[wording, choices], votes]) for wording in question.wordings]

    def _put(self, entry: LedgerEntry, grade: Grade) -> None:
        clip_id, questions = entry.clip_id, self._gradable.questions(entry.clip_id)
        saved = self.of_clip.setdefault(clip_id, Grade())
        first, notes = self._gradable.first_noted(clip_id), dict(grade.notes)
        if grade.note or grade.clears_note:
            notes[first] = grade.note
        for step, answer in grade.answers.items():
            self._lock.note(*self._occasions(entry, step, answer)[0])
        for step in (step for step, flag in grade.flags.items() if flag == DISMISSED):
            self._lock.note(*self._dismissal(entry, step))
        saved.flags, saved.notes = _filled(saved.flags | grade.flags), _filled(saved.notes | notes)
        saved.note = saved.notes.get(first, "")

        def remark_cells(
            step: str, named: str, flags: dict[str, str], notes: dict[str, str]
        ) -> dict[str, str]:
            dataset = self._gradable.dataset
            columns = (flag_column(dataset, named), flags), (note_column(dataset, named), notes)
            return {column: texts[step] for column, texts in columns if step in texts}

        clip_row: dict[str, str] = {}
        for step in grade.answers | grade.flags | notes:
            if step and (questions[step].is_own or (clip_id, step) in self._row_of):
                cells = {"question": questions[step].question}
                # A new row may take the place of one that is about the whole video.
                if given := (saved.answers | grade.answers).get(step):
                    cells["answer"] = given
                cells[QUESTION_KEY] = key_of(entry.footage, questions[step])
                cells |= remark_cells(
                    step, WHOLE_CLIP, saved.flags | grade.flags, saved.notes | notes
                )
                by_model = step not in grade.answers and self.is_by_model(clip_id, step)
                self._put_row(entry, step, cells, self.is_model or by_model)
            else:
                clip_row |= {step: grade.answers[step]} if step in grade.answers else {}
                clip_row |= remark_cells(step, step, grade.flags, notes)
        if clip_row and (clip_id, None) not in self._row_of:
            for step in self._clip_row_steps(clip_id):
                clip_row |= remark_cells(step, step, saved.flags, saved.notes)
        if grade.certainty:
            clip_row["certainty"] = str(grade.certainty)
        if clip_row:
            # A row that holds any answer by a model stays a model's.
            others = saved.answers.keys() & self._gradable.dataset.tasks.keys() - clip_row.keys()
            saved.by_model = self.is_model or (saved.by_model and bool(others))
            self._put_row(entry, None, clip_row, saved.by_model)
        saved.answers |= grade.answers
        self.has_answers |= bool(grade.answers)
        mark = self._by_model.update if self.is_model else self._by_model.difference_update
        mark((clip_id, step) for step in grade.answers)

    def _put_row(
        self, entry: LedgerEntry, step: str | None, cells: dict[str, str], by_model: bool
    ) -> None:
        number = self._row_of.setdefault((entry.clip_id, step), len(self._table.grid) + 1)
        about = {"footage": entry.footage, "grader_kind": MODEL if by_model else "human"}
        question = self._gradable.questions(entry.clip_id)[step] if step else None
        about |= self._gradable.cells_for(entry, question)
        put_cells(self._table, self._gradable.dataset, number, place_of(entry) | cells | about)


def checked_answer(typed: str, question: Posed, entry: LedgerEntry) -> str:
    """A grader's answer as a label, or a ValueError that says what is wrong."""
    value, seconds = label_value(typed, question), entry.end_sec - entry.start_sec
    if no_answer_in(value):
        return value
    if type_of(question).needs_frame and max(map(max, chain(*shapes_of(value)))) > 1:
        raise ValueError(f"'{typed}' lies outside the picture. Write fractions of it, from 0 to 1.")
    return type_of(question).in_clip(value, 0, seconds, float(ROUNDED_END))


def _filled(texts: dict[str, str]) -> dict[str, str]:
    return {step: text for step, text in texts.items() if text}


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
        names = [column]
        # The first task may be headed `answer`. With both headings, the two must not differ.
        if column == dataset.first_task and "answer" in headings:
            if column not in headings:
                names = ["answer"]
            elif table.cell(number, headings["answer"]):
                names.append("answer")
        for name in names:
            table.put(number, headings.get(name, name), text)


def grade_files(folder: Path) -> dict[str, Path]:
    names = (name for name in files.walk(folder) if "/" not in name and not name.startswith("~$"))
    paths = (folder / name for name in names if name.lower().endswith((".csv", ".tsv", ".xlsx")))
    return {path.stem: path for path in paths}
