"""One grader's votes, in a sheet that the page writes and that people and scripts may write too.

A clip has one row for itself and its tasks, and one for each question that was written for it.
Each row holds the answers, flags and notes that are about it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from clipset.answers import Posed, type_of
from clipset.answers.regions import shapes_of
from clipset.base import files
from clipset.base.text import fold
from clipset.building.migrations import format_2_answers, take_in_format_2_answers
from clipset.building.prepared import PreparedDataset
from clipset.grading.sheet import (
    DISMISSED,
    FLAGS,
    GradeLock,
    Remark,
    as_graded,
    flag_column,
    further_cells,
    gradable,
    graded_rows,
    knows_answer,
    note_column,
    other_footage_in,
)
from clipset.questions.resolve import label_value, no_answer_in
from clipset.questions.sheets.header import put_cells
from clipset.questions.sheets.join import is_general, is_outdated, merge
from clipset.questions.sheets.sheet import Sheet, SheetRow, sheet_of
from clipset.questions.table import Table, read_table
from clipset.questions.times import ROUNDED_END, written
from clipset.records import GRADE_COLUMNS, Clip, LedgerEntry, Question
from clipset.records.names import QUESTION_KEY

MODEL = "model"


@dataclass
class Grade:
    """What a grader says. Each entry is under the id of its question, or of a whole clip."""

    answers: dict[str, str] = field(default_factory=dict)
    flags: dict[str, str] = field(default_factory=dict)
    """When a grade is recorded, an empty flag or note takes the saved one back."""
    notes: dict[str, str] = field(default_factory=dict)
    certainty: dict[str, float] = field(default_factory=dict)
    """The student model's confidence, by clip id."""


class Grades(Grade):
    """All that is in one sheet of grades, and still counts."""

    def __init__(
        self,
        path: Path,
        prepared: PreparedDataset,
        *,
        is_model: bool = False,
        rules_on: Sequence["Grades"] | None = None,
    ) -> None:
        """A sheet of rulings is shared, and `rules_on` the graders' sheets.

        In any other sheet, one row by a model makes the whole file a model's.
        """
        self.path, self.name, self._prepared = path, path.stem, prepared
        self._dataset, self._rules_on = prepared.dataset, rules_on
        graders = [sheet for sheet in rules_on or () if sheet.is_grader]
        self._voters = [grader for grader in graders if not grader.is_model] or graders
        self.is_model: bool = is_model or fold(path.stem) in map(fold, self._dataset.model_graders)
        self.moved_keys: dict[tuple[str, str], str] = {}
        """The new key of each question that `carry_over` moved, by file name and old key."""
        self._read()

    @property
    def is_grader(self) -> bool:
        """False for someone with only flags, notes, and answers to their own questions."""
        return self.has_answers and bool(self.voted_on() or not self.answers)

    def knows_answer(self, question_id: str) -> bool:
        return knows_answer(self.name, self._prepared.asked[question_id])

    def vote(self, question_id: str) -> str | None:
        """The grader's answer, unless they wrote the question or accepted it."""
        answer = self.answers.get(question_id)
        return answer if answer and not self.knows_answer(question_id) else None

    def voted_on(self) -> set[str]:
        return set(filter(self.vote, self.answers))

    def open_flags(self, rulings: "Grades") -> dict[str, str]:
        """The flags that a reviewer has not dismissed."""
        return {about: flag for about, flag in self.flags.items() if not rulings.dismisses(about)}

    def owed(self, question_ids: Iterable[str], rulings: "Grades") -> int:
        """How many of these the grader must answer. An open flag on one or its clip will do."""
        flagged, asked = self.open_flags(rulings).keys(), self._prepared.asked
        return sum(
            flagged.isdisjoint((about, asked[about].question.clip_id))
            and not self.knows_answer(about)
            for about in question_ids
        )

    def remark(self, about: str) -> Remark | None:
        flag, note = self.flags.get(about, ""), self.notes.get(about, "")
        flag = flag if flag in FLAGS else ""
        return Remark(self.name, flag, note) if flag or note else None

    def remarks(self) -> dict[str, Remark]:
        """If the grader has flagged a whole clip, a note on one of its questions is the reason."""
        found = {about: said for about in self.flags | self.notes if (said := self.remark(about))}
        for about in (about for about in self.notes if about not in self.flags):
            asked = self._prepared.asked.get(about)
            if asked and (whole := found.get(asked.question.clip_id)) and whole.flag:
                note = f"{whole.note} {found.pop(about).note}".strip()
                found[asked.question.clip_id] = whole._replace(note=note)
        return found

    def dismisses(self, about: str) -> bool:
        """Whether a reviewer has dismissed the remarks on a question or clip, as they now stand."""
        return self.flags.get(about) == DISMISSED and self._lock.is_current(*self._dismissal(about))

    def refresh(self) -> None:
        """Read the sheet again if someone else has written to it."""
        if self._states() != self._known_states:
            self._read()

    def record(self, grade: Grade) -> None:
        """Add to the grades. They are on disk when this returns, or not taken at all."""
        self.refresh()
        try:
            self._put(grade)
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
        for asked in gradable(self._prepared):
            if not self._keyed_row(asked.question):
                self._carry_over_question(asked.question, earlier)
        if self._table.edits:
            self._save()
            self._read()
        return earlier

    def _carry_over_question(self, question: Question, accepted: Collection[str]) -> None:
        prepared, entry = self._prepared, self._prepared.entry_of[question.clip_id]
        for row in reversed(self._rows_of[entry.clip_id]):
            graded = as_graded(prepared, question, row, accepted)
            old_keys = graded.grade_keys(row.cells.get("footage", "")) if graded else []
            if row.cells.get(QUESTION_KEY) in old_keys:
                cells = {QUESTION_KEY: (key := prepared.key_of(question)), "footage": entry.footage}
                for column, text in (cells | further_cells(prepared, entry, question)).items():
                    self._table.put(row.number, column, text)
                self.moved_keys |= {(entry.filename, old): key for old in old_keys}
                return

    def _states(self) -> list[str]:
        return [files.state(self.path), files.state(format_2_answers(self.path))]

    def _save(self) -> None:
        self._lock.save()
        self._table.save()
        format_2_answers(self.path).unlink(missing_ok=True)
        self._known_states = self._states()

    def _read(self) -> None:
        prepared, dataset = self._prepared, self._dataset
        super().__init__()
        self._known_states = self._states()
        header = ["source", "filename", "start", "end", *dataset.tasks, *GRADE_COLUMNS]
        self._table: Table = (
            read_table(self.path, encoding=dataset.encoding)
            if self.path.exists()
            else Table(self.path, [header])
        )
        take_in_format_2_answers(self._table, dataset)
        sheet = sheet_of(self._table, dataset, prepared.planner.listed, grades=True)
        all_rows = [*sheet.rows, *sheet.stray_rows]
        self.is_model |= self._rules_on is None and any(map(_by_model, all_rows))
        self._by_key = {key: row for row in all_rows if (key := row.cells.get(QUESTION_KEY))}
        self.has_answers = any(row.labels or row.cells.get("answer") for row in all_rows)
        """Whether any row has an answer, even one that no longer counts."""
        noted_in = {note_column(dataset, task) for task in ("", *dataset.tasks)}
        self.every_note = {row.cells.get(column, "") for row in all_rows for column in noted_in}
        """Also the notes in rows that no longer count."""
        self.unknown_flags: dict[int, str] = {}
        """What is typed where a flag belongs, but is no flag, by row."""
        self.by_model: set[str] = set()
        """The questions that a model answered."""
        self._rows_of = graded_rows(prepared, sheet)
        self._row_of: dict[str, int] = {}
        """The row to write to. A clip's own row holds its tasks too."""
        # A grade follows its footage when the source or the file is renamed.
        renamed = defaultdict(list)
        for row in sheet.stray_rows:
            renamed[row.cells.get("footage")].append(row)
        used: set[int] = set()
        for entry in prepared.entries:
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
        self.reworded = list(self._reworded(used))
        """The clip and the wording of each graded question that its clip no longer has."""
        self.unused_rows = sorted({row.number for row in all_rows} - used)
        """Rows whose clip or question has left the dataset, or whose footage was replaced."""

    def _in_clips_row(self, clip_id: str) -> dict[str, str]:
        """The task of each id that a clip's own row speaks of. The clip itself has none."""
        tasks = self._prepared.annotations[clip_id].of_tasks
        return {clip_id: ""} | {asked.question.question_id: asked.question.task for asked in tasks}

    def _read_tasks(self, sheet: Sheet, entry: LedgerEntry, rows: list[SheetRow]) -> list[int]:
        """Returns the numbers of the rows that were used."""
        if not rows:
            return []
        labels, tasks = merge(sheet, rows, []).labels, self._in_clips_row(entry.clip_id)
        answers = {about: labels[task].value for about, task in tasks.items() if task in labels}
        self.answers |= answers
        self.by_model.update(answers if any(map(_by_model, rows)) else ())
        for row in [row for row in rows if not is_general(row)] or rows:
            for about, task in tasks.items():
                self._read_remark(row, about, task, has_note=bool(task) or len(tasks) == 1)
        with suppress(ValueError):
            self.certainty[entry.clip_id] = float(rows[-1].cells.get("certainty", ""))
        if not is_general(rows[-1]):
            self._row_of[entry.clip_id] = rows[-1].number
        return [row.number for row in rows]

    def _read_remark(
        self, row: SheetRow, about: str, task: str = "", has_note: bool = True
    ) -> None:
        typed = row.cells.get(flag_column(self._dataset, task), "")
        if fold(typed) in FLAGS or (self._rules_on is not None and fold(typed) == DISMISSED):
            self.flags[about] = fold(typed)
        elif typed:
            self.unknown_flags[row.number] = typed
        if has_note and (note := row.cells.get(note_column(self._dataset, task))):
            self.notes[about] = note

    def _read_questions(
        self, sheet: Sheet, entry: LedgerEntry, rows: list[SheetRow]
    ) -> Iterator[int]:
        """Yields the numbers of the rows used. A row without a key is found by its wording."""
        unkeyed = defaultdict(list)
        for row in rows:
            if not row.cells.get(QUESTION_KEY):
                unkeyed[fold(row.cells["question"])].append(row)
        for asked in gradable(self._prepared, entry.clip_id) if unkeyed or self._by_key else ():
            question, about = asked.question, asked.question.question_id
            by_wording = (unkeyed[fold(wording)] for wording in question.wordings)
            typed = next((rows.pop(0) for rows in by_wording if rows), None)
            if not (found := self._keyed_row(question) or typed):
                continue
            yield found.number
            if not is_general(found):
                self._row_of[about] = found.number
            if _by_model(found):
                self.by_model.add(about)
            self._read_remark(found, about)
            try:
                if answer := found.cells.get("answer"):
                    self.answers[about] = checked_answer(answer, question, entry)
            except ValueError as error:
                sheet.problems.append((found.number, str(error)))

    def _keyed_row(self, question: Question) -> SheetRow | None:
        keys = question.grade_keys(self._prepared.entry_of[question.clip_id].footage)
        return next(filter(None, map(self._by_key.get, keys)), None)

    def _reworded(self, used: set[int]) -> Iterator[tuple[str, str]]:
        """Only clips with an ungraded question count. On the others, the question was removed."""
        for clip_id, entry in self._prepared.entry_of.items():
            for row in self._rows_of[clip_id]:
                if row.is_question and row.cells.get("answer") and row.number not in used:
                    questions = [asked.question for asked in gradable(self._prepared, clip_id)]
                    if (
                        not is_outdated(row, entry.footage, "footage")
                        and other_footage_in(row) in (tuple(q.other_footage) for q in questions)
                        and any(q.question_id not in self.answers for q in questions)
                    ):
                        yield clip_id, row.cells["question"]

    def _drop_lapsed(self) -> None:
        self._lock = GradeLock(self.path)
        self.lapsed = {
            about
            for about, answer in self.answers.items()
            if not any(self._lock.is_current(*then) for then in self._occasions(about, answer))
        }
        """The questions whose answer was to another wording, or ruled on other votes."""
        self.answers = {q: answer for q, answer in self.answers.items() if q not in self.lapsed}
        for about in self.flags:
            self.dismisses(about)  # One that was typed by hand is of today's remarks.
        self._lock.save()

    def _dismissal(self, about: str) -> tuple[object, object]:
        prepared, asked = self._prepared, self._prepared.asked.get(about)
        what = prepared.key_of(asked.question) if asked else prepared.entry_of[about].footage
        given = filter(None, (sheet.remark(about) for sheet in self._rules_on or ()))
        return [what, DISMISSED], sorted((fold(grader), flag, note) for grader, flag, note in given)

    def _occasions(self, about: str, answer: str) -> list[tuple[object, object]]:
        """Each pair is the answer, and a question and votes for which it counts."""
        question = self._prepared.asked[about].question
        entry = self._prepared.entry_of[question.clip_id]
        cast = ((fold(voter.name), vote) for voter in self._voters if (vote := voter.vote(about)))
        votes = None if self._rules_on is None else sorted(cast)
        if question.is_own:  # Its key holds the wording and the options.
            key = question.grade_keys("")[0]
            return [([entry.footage, entry.filename, key, answer], [None, votes])]
        given = [entry.footage, entry.filename, question.task, answer]
        choices = sorted(question.options or ())
        return [(given, [[wording, choices], votes]) for wording in question.wordings]

    def _put(self, grade: Grade) -> None:
        for about, answer in grade.answers.items():
            self._lock.note(*self._occasions(about, answer)[0])
        for about in (about for about, flag in grade.flags.items() if flag == DISMISSED):
            self._lock.note(*self._dismissal(about))
        self.answers |= grade.answers
        self.flags, self.notes = self.flags | grade.flags, self.notes | grade.notes
        self.has_answers |= bool(grade.answers)
        (self.by_model.update if self.is_model else self.by_model.difference_update)(grade.answers)
        clips = set()
        for about in grade.answers | grade.flags | grade.notes:
            asked = self._prepared.asked.get(about)
            if asked and (asked.question.is_own or about in self._row_of):
                self._put_question(asked.question)
            elif (clip_id := asked.question.clip_id if asked else about) not in clips:
                clips.add(clip_id)
                self._put_clip(clip_id, grade)
        self.flags, self.notes = _filled(self.flags), _filled(self.notes)

    def _remark_cells(self, about: str, task: str = "") -> dict[str, str]:
        columns = flag_column(self._dataset, task), note_column(self._dataset, task)
        said = zip(columns, (self.flags, self.notes), strict=True)
        return {column: texts[about] for column, texts in said if about in texts}

    def _put_question(self, question: Question) -> None:
        about, cells = question.question_id, {"question": question.question}
        # A new row may take the place of one that is about the whole video.
        cells |= {"answer": self.answers[about]} if about in self.answers else {}
        cells |= {QUESTION_KEY: self._prepared.key_of(question)} | self._remark_cells(about)
        self._put_row(question.clip_id, question, cells, about in self.by_model)

    def _put_clip(self, clip_id: str, grade: Grade) -> None:
        tasks = {
            a: task
            for a, task in self._in_clips_row(clip_id).items()
            if a not in self._row_of or not task
        }
        cells = {task: grade.answers[a] for a, task in tasks.items() if a in grade.answers}
        for about, task in tasks.items():
            cells |= self._remark_cells(about, task)
        if clip_id in grade.certainty:
            cells["certainty"] = str(grade.certainty[clip_id])
        # A row that holds any answer by a model stays a model's.
        self._put_row(clip_id, None, cells, not self.by_model.isdisjoint(tasks))

    def _put_row(
        self, clip_id: str, question: Question | None, cells: dict[str, str], by_model: bool
    ) -> None:
        entry, about = (
            self._prepared.entry_of[clip_id],
            question.question_id if question else clip_id,
        )
        number = self._row_of.setdefault(about, len(self._table.grid) + 1)
        cells["footage"] = entry.footage
        cells["grader_kind"] = MODEL if by_model or self.is_model else "human"
        cells |= further_cells(self._prepared, entry, question)
        put_cells(self._table, self._dataset, number, place_of(entry) | cells)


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
    rate = float(table.frame_rate or 1) if table and table.unit == "s" else 1
    end -= start if table and "duration" in table.mapping else 0
    times = {"start": written(start * rate), "end": written(end * rate)}
    times |= {"frame_rate": written(rate)} if table and table.mapping.get("frame_rate") else {}
    return {"source": entry.source, "filename": entry.filename, **times}


def grade_files(folder: Path) -> dict[str, Path]:
    names = (name for name in files.walk(folder) if "/" not in name and not name.startswith("~$"))
    paths = (folder / name for name in names if name.lower().endswith((".csv", ".tsv", ".xlsx")))
    return {path.stem: path for path in paths}
