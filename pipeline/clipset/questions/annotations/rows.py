"""An annotation file's rows as questions about videos and spans, with all their problems."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from clipset.base.text import count, fold, some
from clipset.errors import SettingsError, SheetError, problem_list
from clipset.questions.annotations.asking import question_in
from clipset.questions.annotations.authorship import authorship_in, label_origin_of
from clipset.questions.annotations.cells import FORM_WORDS, AnswerForm, as_items, forms_that_fit
from clipset.questions.annotations.entries import Entry, entries_in, tidied
from clipset.questions.annotations.places import PlaceReader
from clipset.questions.annotations.sheet import BAD_ROW, MISSING_VIDEO, LeftOut, QuestionSheet
from clipset.questions.annotations.types import lost_their_options, name_types, without_options
from clipset.questions.finder import Finder
from clipset.questions.prefix import prefix_between
from clipset.questions.sheets.sheet import QuestionRow
from clipset.questions.table import Table
from clipset.questions.written import tags_of, written_rows
from clipset.records import QUESTION_COLUMNS, Label, Video
from clipset.records.columns import TAG_PREFIX
from clipset.records.settings import Dataset
from clipset.records.settings.dataset import Questions
from clipset.records.settings.fields import as_list

if TYPE_CHECKING:
    import pandas as pd

RARE = 0.1
"""A text question is suspect if such questions are fewer than this share of a file's choices."""


def read_questions(path: Path | None, dataset: Dataset, videos: list[Video]) -> QuestionSheet:
    """The questions of the file, and the questions that come with a source."""
    sheet, finder = QuestionSheet(path), Finder(videos)
    settings = dataset.questions
    if path and settings:
        from clipset.questions.annotations.file import read_frame

        sheet.skips_bad_rows = settings.bad_rows == "skip"
        sheet.trims_long_spans = settings.long_spans == "trim"
        sheet.publishes_drafts = settings.publish_drafts
        sheet.in_pixels = settings.coordinates == "pixels"
        named = as_list(settings.columns.get("filename", ""))[0]
        frame = read_frame(path, named, dataset.encoding, settings.columns)
        entries, columns = _entries(frame, settings, sheet)
        finder.expect(entry.text("filename") for entry in entries)
        _Reader(dataset, settings, finder, sheet, frame.attrs["delimiter"], columns).read(entries)
        _suggest_prefix(sheet, entries, finder, videos, settings.prefix)
    settings = Questions(answers="text")
    brought = [
        tidied(
            Entry(
                0, {"source": video.source, "filename": video.name} | cells, cells.get("tags", {})
            ),
            settings,
        )
        for video in videos
        for cells in video.questions
    ]
    _Reader(dataset, settings, finder, sheet, ",", []).read(brought)
    return sheet


def read_written(table: Table, dataset: Dataset, videos: list[Video]) -> QuestionSheet:
    """The questions of written.csv. Its columns have clipset's names, and it may have no rows."""
    sheet, entries = QuestionSheet(table.path, can_skip=False), []
    settings = (dataset.questions or Questions()).for_written()
    sheet.publishes_drafts = settings.publish_drafts
    for number, cells in written_rows(table):
        tags = tags_of(cells)
        notes = [
            text
            for column, text in cells.items()
            if column not in QUESTION_COLUMNS and not column.startswith(TAG_PREFIX)
        ]
        entries.append(tidied(Entry(number, {**cells}, tags, notes), settings, table.delimiter))
    _Reader(dataset, settings, Finder(videos), sheet, table.delimiter, []).read(entries)
    return sheet


def answer_forms(frame: "pd.DataFrame", settings: Questions, path: Path) -> list[AnswerForm]:
    """The ways in which a file's answers can name its options. Empty if it has no options."""
    return _forms(_entries(frame, settings, QuestionSheet(path))[0])


def undecided(forms: list[AnswerForm]) -> str:
    ways = " or ".join(f"{FORM_WORDS[form]} (`answers: {form}`)" for form in forms)
    return f"An answer could be {ways}. Say which, under `questions` in params.yaml."


def _forms(entries: list[Entry]) -> list[AnswerForm]:
    answered = [
        (answer, entry.slots)
        for entry in entries
        if entry.slots and entry.is_answered and not (entry.answer_is_option or entry.problem)
        for answer in entry.listed or [entry.answer]
    ]
    return forms_that_fit(answered) if answered else []


def _entries(
    frame: "pd.DataFrame", settings: Questions, sheet: QuestionSheet
) -> tuple[list[Entry], list[str]]:
    """The table's questions, and which of clipset's columns it has."""
    from clipset.questions.annotations.columns import resolve, unread_questions
    from clipset.questions.annotations.frames import in_seconds

    if frame.empty:
        raise SheetError(f"{sheet.path} has no questions. Add some, or remove `questions`.")
    headings, problems = resolve(frame, settings)
    if not problems:
        frame, problems = in_seconds(frame, headings)
    if problems:
        raise SheetError(problem_list(sheet.path, problems))
    used = {heading for listed in headings.values() for heading in listed}
    sheet.private_columns = [
        heading for heading in frame.columns if heading and heading not in used
    ]
    if unread := unread_questions(frame, sheet.private_columns):
        sheet.doubts.append(
            (
                f"The questions in the column {some(map(repr, unread))} are not asked.",
                "To ask them, give `question` and `answer` a list of headings under `columns`.",
            )
        )
    return list(entries_in(frame, headings, sheet.private_columns, settings)), list(headings)


def _suggest_prefix(
    sheet: QuestionSheet, entries: list[Entry], finder: Finder, videos: list[Video], stated: str
) -> None:
    """Raise if a prefix is all that keeps the file's names from the videos' names."""
    names = {entry.text("filename") for entry in entries}
    if stated or any(finder.has(name) for cell in names for name in (cell, *as_items(cell))):
        return
    if prefix := prefix_between(names, (video.name for video in videos)):
        raise SheetError(
            f"{sheet.path}: its names differ from the videos' names by the prefix '{prefix}'. "
            f"Add `prefix: {prefix}` under `questions` in params.yaml."
        )


@dataclass
class _Reader:
    dataset: Dataset
    settings: Questions
    finder: Finder
    sheet: QuestionSheet
    delimiter: str
    columns: list[str]

    def read(self, entries: list[Entry]) -> None:
        entries = [entry for entry in entries if fold(entry.text("review_status")) != "rejected"]
        stated = self.settings.answers
        forms = [stated] if stated else _forms(entries) or ["text"]
        if len(forms) > 1:
            raise SettingsError(f"{self.sheet.path}: {undecided(forms)}")
        if self.columns:
            self._look_for_lost_options(entries, forms[0])
        name_types(entries, self.settings.answer_type)
        places = PlaceReader(self.dataset, self.finder, entries, self.delimiter, self.columns)
        first = len(self.sheet.rows) + len(self.sheet.left_out)
        for position, entry in enumerate(entries, first):
            self._add(position, entry, forms[0], places)
        if unused := [e for e in entries if e.text("at") and not (e.kind and e.kind.needs_frame)]:
            self.sheet.doubts.append(
                (
                    f"The `at` of row {some(str(entry.number) for entry in unused)} is not used, "
                    "because only a `point` or a `box` refers to a frame.",
                    "To end the clip at that moment, put it under `asked_at`.",
                )
            )

    def _add(self, position: int, entry: Entry, form: AnswerForm, places: PlaceReader) -> None:
        clips, problems = places.read(entry, bool(entry.kind and entry.kind.needs_frame))
        models = self.dataset.model_graders
        try:
            authorship = authorship_in(entry, models)
            origin = label_origin_of(authorship, models) or self.dataset.label_origin
            asked = replace(question_in(entry, form, self.settings, origin), authorship=authorship)
        except ValueError as error:
            problems.append(str(error))
        for problem in problems:
            kind = MISSING_VIDEO if problem.startswith("there is no video") else BAD_ROW
            self.sheet.refuse(position, LeftOut(entry.number, entry.question, problem, kind))
        if problems:
            return
        labels = (
            {asked.question: Label(value=asked.answer, origin="unstated")} if asked.answer else {}
        )
        first, *others = (replace(clip, labels=labels) for clip in clips)
        self.sheet.rows.append(
            QuestionRow(
                **vars(first),
                others=others,
                asked=asked,
                position=position,
                notes=entry.notes,
                is_untyped=entry.is_untyped,
            )
        )

    def _look_for_lost_options(self, entries: list[Entry], form: AnswerForm) -> None:
        if padded := [entry for entry in entries if entry.padding]:
            self.sheet.doubts.append(
                (
                    f"'{padded[0].padding[0]}' is taken for padding, and not for an option, in "
                    f"{count(len(padded), 'question')}.",
                    "If it is an option, add `padding: []` under `questions` in params.yaml.",
                )
            )
        if self.settings.answer_type:
            return
        for entry in lost_their_options(entries, form):
            entry.problem = entry.problem or (
                f"its answer '{entry.answer}' names an option, but it has no options. Add them, "
                "or state its `answer_type` if that is the whole answer."
            )
        for entry in without_options(entries):
            if entry.text("at") and entry.answer.startswith("["):
                entry.problem = "it has an `at`. Give it the `answer_type` `point` or `box`."
        bare = [entry for entry in without_options(entries) if not entry.problem]
        if 0 < len(bare) < RARE * sum(bool(entry.slots) for entry in entries):
            rows = some(str(entry.number) for entry in bare)
            self.sheet.doubts.append(
                (
                    f"Nearly all questions have options, but not those of row {rows}.",
                    "Add their options, or state their `answer_type`.",
                )
            )
