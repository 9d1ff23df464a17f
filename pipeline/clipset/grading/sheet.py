"""How a sheet of grades names its questions, and remembers what was asked.

A hidden file beside each sheet of grades holds fingerprints. An answer that is new to this file,
such as one typed by hand, counts as an answer to today's question.
"""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from clipset.base import files
from clipset.base.text import fold, slug
from clipset.building.prepared import PreparedDataset
from clipset.questions.resolve import INCOMPLETE, UNREVIEWED, Asked, no_answer_in
from clipset.questions.sheets.join import rows_by_clip
from clipset.questions.sheets.sheet import Sheet, SheetRow
from clipset.questions.times import written
from clipset.records import EDITS, LedgerEntry, Question
from clipset.records.settings import Dataset

OTHER_CLIPS, OTHER_FOOTAGE = "other_clips", "other_footage"
JOINER = " | "
Flag = Literal["unanswerable", "ambiguous", "broken"]
FLAGS: tuple[Flag, ...] = get_args(Flag)
DISMISSED = "dismissed"
"""A reviewer's `flag` among the rulings: they have read the remarks, and the question stays."""


class Remark(NamedTuple):
    """What a grader says of a question or a clip, beside their answer."""

    grader: str
    flag: str = ""
    note: str = ""

    @property
    def unsigned(self) -> str:
        """What an adjudicator reads, who must not know whose remark it is."""
        return " ".join(filter(None, [self.flag and f"Flagged as {self.flag}.", self.note]))

    def __str__(self) -> str:
        flagged = f" ({self.flag})" if self.flag else ""
        return f"{self.grader}{flagged}: {self.note}" if self.note else self.grader + flagged


def gradable(prepared: PreparedDataset, clip_id: str | None = None) -> list[Asked]:
    """The questions of one clip, or of all, but for drafts and questions that lack a clip."""
    every = prepared.annotations[clip_id].asked if clip_id else prepared.asked
    return [asked for asked in every.values() if asked.obstacle not in (INCOMPLETE, UNREVIEWED)]


def knows_answer(grader: str, asked: Asked) -> bool:
    """Whether the grader gave or accepted the stated answer, and so cannot grade it blind."""
    authorship, stated = asked.question.authorship, asked.claims.stated_answer
    if not (authorship and stated) or no_answer_in(stated):
        return False
    # A grader's name is a file's name, so the author "Ana Lopez" grades as ana-lopez.
    names = (spelt for name in authorship.saw_answer for spelt in (name, f"model-{slug(name)}"))
    return _plain(grader) in map(_plain, names)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, fold(name)))


def flag_column(dataset: Dataset, task: str = "") -> str:
    """The column for a task's flag. A clip's and a question's flag are in their own rows."""
    return _free(dataset, f"{task}_flag" if task else "flag")


def note_column(dataset: Dataset, task: str = "") -> str:
    """The column for a note. As with `answer`, the plain name is the first task's."""
    return "note" if task in ("", dataset.first_task) else _free(dataset, f"{task}_note")


def _free(dataset: Dataset, column: str) -> str:
    return f"grader_{column}" if column in (*dataset.tasks, *dataset.context) else column


def graded_rows(prepared: PreparedDataset, sheet: Sheet) -> dict[str, list[SheetRow]]:
    """Each clip's rows in a sheet of grades. Twins and stills share a span with other clips."""

    def is_about(row: SheetRow, entry: LedgerEntry) -> bool:
        typed = fold(row.cells.get(_edit_column(prepared.dataset), "")).split()
        return not row.video or {*EDITS, "still"} & set(typed) == set(entry.excerpt.variant)

    rows_of = rows_by_clip(sheet, prepared.entries, prepared.planner.timeline_of)
    return {
        clip_id: [row for row in rows if is_about(row, prepared.entry_of[clip_id])]
        for clip_id, rows in rows_of.items()
    }


def further_cells(
    prepared: PreparedDataset, entry: LedgerEntry, question: Question | None
) -> dict[str, str]:
    """What a grade's row needs beside the clip's file and times. Most rows need nothing."""
    cells = {_edit_column(prepared.dataset): " ".join(entry.excerpt.variant)}
    if question:
        cells[OTHER_CLIPS] = _other_clips(prepared, question)
        cells[OTHER_FOOTAGE] = JOINER.join(question.other_footage)
    return {column: text for column, text in cells.items() if text}


def as_graded(
    prepared: PreparedDataset, question: Question, row: SheetRow, accepted: Collection[str]
) -> Question | None:
    """The question with the footage that `row` names, if only `accepted` clips have changed."""
    if row.cells.get(OTHER_CLIPS, "") != _other_clips(prepared, question):
        return None
    earlier = replace(question, other_footage=other_footage_in(row))
    then = [row.cells.get("footage"), *earlier.other_footage]
    now = [prepared.entry_of[question.clip_id].footage, *question.other_footage]
    # What follows the clips' footage is the crop, and no grade holds for another crop.
    may_differ = [clip_id in accepted for clip_id in question.clip_ids] + [False]
    holds = len(then) == len(now) and all(
        old == new or is_free for old, new, is_free in zip(then, now, may_differ, strict=False)
    )
    return earlier if holds else None


def other_footage_in(row: SheetRow) -> tuple[str, ...]:
    return tuple(filter(None, row.cells.get(OTHER_FOOTAGE, "").split(JOINER)))


def _edit_column(dataset: Dataset) -> str:
    return "clip_edit" if "edit" in (*dataset.tasks, *dataset.context) else "edit"


def _other_clips(prepared: PreparedDataset, question: Question) -> str:
    return JOINER.join(
        " ".join(
            [
                f"{clip.source}/{clip.filename}",
                f"{written(clip.start_sec)} to {written(clip.end_sec)}",
                *clip.excerpt.variant,
            ]
        )
        for clip in prepared.clips_of(question)[1:]
    )


class GradeLock:
    def __init__(self, grades: Path) -> None:
        self._path = grades.with_name(f".{grades.stem}.lock")
        self._lines = self._saved_lines()
        self._answers = {line.partition("-")[0] for line in self._lines}
        self._unsaved: set[str] = set()
        self._state_when_saved: str | None = None

    def is_current(self, answer: object, occasion: object) -> bool:
        """Whether `answer` was given on this `occasion`: to this question, with these votes."""
        if files.digest(answer)[:12] not in self._answers:
            self.note(answer, occasion)
        return _line(answer, occasion) in self._lines

    def note(self, answer: object, occasion: object) -> None:
        if (line := _line(answer, occasion)) not in self._lines:
            self._lines.add(line)
            self._unsaved.add(line)

    def save(self) -> None:
        if not self._unsaved:
            return
        if files.state(self._path) == self._state_when_saved:
            files.append(self._path, _text(self._unsaved).encode())
        else:
            self._lines |= self._saved_lines()  # Another server may have added some.
            files.write(self._path, _text(self._lines), durable=True)
        self._unsaved, self._state_when_saved = set(), files.state(self._path)

    def _saved_lines(self) -> set[str]:
        return set(self._path.read_text().split()) if self._path.exists() else set()


def _text(lines: set[str]) -> str:
    return "".join(f"{line}\n" for line in sorted(lines))


def _line(answer: object, occasion: object) -> str:
    return f"{files.digest(answer)[:12]}-{files.digest(occasion)[:8]}"
