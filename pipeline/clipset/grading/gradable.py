"""The clips and questions that can be graded, and how a sheet of grades names them."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from clipset.base.text import fold, slug
from clipset.config import Dataset
from clipset.grading.remarks import WHOLE_CLIP
from clipset.labels.annotation import Annotation
from clipset.labels.resolve import INCOMPLETE, UNREVIEWED, Asked, no_answer_in
from clipset.labels.sheets.join import TimelineOf, rows_by_clip
from clipset.labels.sheets.sheet import Sheet, SheetRow
from clipset.labels.sheets.times import written
from clipset.records import EDITS, LedgerEntry, Question, Video

OTHER_CLIPS, OTHER_FOOTAGE = "other_clips", "other_footage"
JOINER = " | "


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

    @cached_property
    def entry_of(self) -> dict[str, LedgerEntry]:
        return {entry.clip_id: entry for entry in self.entries}

    def asked(self, clip_id: str) -> dict[str, Asked]:
        """The clip's questions by `step`, tasks first.

        A question that lacks a clip is not graded, and nor is a draft that waits for review.
        """
        every = self.annotations[clip_id].asked
        return {
            step: asked
            for step, asked in every.items()
            if asked.obstacle not in (INCOMPLETE, UNREVIEWED)
        }

    def knows_answer(self, grader: str, clip_id: str, step: str) -> bool:
        """Whether the grader gave or accepted the stated answer, and so cannot grade it blind."""
        asked = self.annotations[clip_id].asked.get(step)
        if not (asked and asked.question.authorship):
            return False
        stated = asked.claims.stated_answer
        # A grader's name is a file's name, so the author "Ana Lopez" grades as ana-lopez.
        spellings = (
            _plain(spelling)
            for name in asked.question.authorship.saw_answer
            for spelling in (name, f"model-{slug(name)}")
        )
        return bool(stated) and not no_answer_in(stated) and _plain(grader) in spellings

    def questions(self, clip_id: str) -> dict[str, Question]:
        return {step: asked.question for step, asked in self.asked(clip_id).items()}

    def own_questions(self, clip_id: str) -> dict[str, Question]:
        return {step: q for step, q in self.questions(clip_id).items() if q.is_own}

    def steps(self, clip_id: str) -> list[str]:
        return list(self.asked(clip_id))

    def first_noted(self, clip_id: str) -> str:
        """What the `note` in the clip's own row is about: its first task, or else the clip."""
        tasks = self.annotations[clip_id].of_tasks
        return tasks[0].question.step if tasks else WHOLE_CLIP

    def clips_of(self, question: Question) -> list[LedgerEntry]:
        return [self.entry_of[clip_id] for clip_id in question.clip_ids]

    def rows_by_clip(self, sheet: Sheet) -> dict[str, list[SheetRow]]:
        """Each clip's rows in a sheet of grades. Twins and stills share a span with other clips."""
        rows_of = rows_by_clip(sheet, self.entries, self.timeline_of)
        return {
            clip_id: [row for row in rows if self._is_about(row, self.entry_of[clip_id])]
            for clip_id, rows in rows_of.items()
        }

    def cells_for(self, entry: LedgerEntry, question: Question | None) -> dict[str, str]:
        """What a grade's row needs beside the clip's file and times. Most rows need nothing."""
        cells = {self._edit_column: " ".join(entry.excerpt.variant)}
        if question:
            cells[OTHER_CLIPS] = self._other_clips(question)
            cells[OTHER_FOOTAGE] = JOINER.join(question.other_footage)
        return {column: text for column, text in cells.items() if text}

    def as_graded(
        self, question: Question, row: SheetRow, accepted: Collection[str]
    ) -> Question | None:
        """The question with the footage that `row` names, if only `accepted` clips have changed."""
        if row.cells.get(OTHER_CLIPS, "") != self._other_clips(question):
            return None
        earlier = replace(question, other_footage=other_footage_in(row))
        then = [row.cells.get("footage"), *earlier.other_footage]
        now = [self.entry_of[question.clip_id].footage, *question.other_footage]
        # What follows the clips' footage is the crop, and no grade holds for another crop.
        may_differ = [clip_id in accepted for clip_id in question.clip_ids] + [False]
        holds = len(then) == len(now) and all(
            old == new or is_free for old, new, is_free in zip(then, now, may_differ, strict=False)
        )
        return earlier if holds else None

    @property
    def _edit_column(self) -> str:
        return "clip_edit" if "edit" in (*self.dataset.tasks, *self.dataset.context) else "edit"

    def _is_about(self, row: SheetRow, entry: LedgerEntry) -> bool:
        if not row.video:
            return True  # It names the clip's id.
        stated = {*EDITS, "still"}.intersection(fold(row.cells.get(self._edit_column, "")).split())
        return stated == set(entry.excerpt.variant)

    def _other_clips(self, question: Question) -> str:
        return JOINER.join(
            " ".join(
                [
                    f"{clip.source}/{clip.filename}",
                    f"{written(clip.start_sec)} to {written(clip.end_sec)}",
                    *clip.excerpt.variant,
                ]
            )
            for clip in self.clips_of(question)[1:]
        )


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, fold(name)))


def other_footage_in(row: SheetRow) -> tuple[str, ...]:
    return tuple(filter(None, row.cells.get(OTHER_FOOTAGE, "").split(JOINER)))
