"""An annotation file's rows as questions about videos and spans, with all their problems."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from clipset.answers import ANSWER_TYPES
from clipset.answers.choice import LETTERS
from clipset.answers.reading import DECORATION
from clipset.base.text import count, fold, some
from clipset.config import Dataset
from clipset.config.dataset import Questions
from clipset.config.fields import as_list
from clipset.errors import SettingsError, SheetError, problem_list
from clipset.labels.questions.cells import FORM_WORDS, AnswerForm, forms_that_fit, option_meant
from clipset.labels.questions.entries import Entry, entries_in, tidied
from clipset.labels.questions.prefix import prefix_between, with_prefix
from clipset.labels.questions.sheet import BAD_ROW, MISSING_VIDEO, LeftOut, QuestionSheet
from clipset.labels.questions.types import (
    YES_NO,
    YES_OR_NO,
    lost_their_options,
    name_types,
    without_options,
)
from clipset.labels.resolve import label_value
from clipset.labels.sheets.finder import Finder
from clipset.labels.sheets.sheet import ORIGINS, QuestionRow, RowReader, Sheet
from clipset.labels.sheets.times import TimeReader
from clipset.records import OWN_TASK, Label, Question, Video

if TYPE_CHECKING:
    import pandas as pd

PLACE_COLUMNS = ("filename", "source", "start", "end", "group", "split")
KEPT_BACK = re.compile(r"n/?a|nan|null|none|hidden|withheld|tbd|-1?|\?+", re.IGNORECASE)
RARE = 0.1
"""A text question is suspect if such questions are fewer than this share of a file's choices."""


def read_questions(path: Path | None, dataset: Dataset, videos: list[Video]) -> QuestionSheet:
    """The questions of the file, and the questions that come with a source."""
    sheet, finder = QuestionSheet(path), Finder(videos)
    settings = dataset.questions
    if path and settings:
        from clipset.labels.questions.file import read_frame

        sheet.skips_bad_rows = settings.bad_rows == "skip"
        sheet.trims_long_spans = settings.long_spans == "trim"
        named = as_list(settings.columns.get("filename", ""))[0]
        frame = read_frame(path, named, dataset.encoding, settings.columns)
        entries, columns = _entries(frame, settings, sheet)
        finder.expect(entry.text("filename") for entry in entries)
        _Reader(dataset, settings, finder, sheet, frame.attrs["delimiter"], columns).read(entries)
        _suggest_prefix(sheet, entries, finder, videos, settings.prefix)
    settings = Questions(file="-", answers="text")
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


def answer_forms(frame: "pd.DataFrame", settings: Questions, path: Path) -> list[AnswerForm]:
    """The ways in which a file's answers can name its options. Empty if it has no options."""
    return _forms(_entries(frame, settings, QuestionSheet(path))[0])


def undecided(forms: list[AnswerForm]) -> str:
    ways = " or ".join(f"{FORM_WORDS[form]} (`answers: {form}`)" for form in forms)
    return f"An answer could be {ways}. Say which, under `questions` in params.yaml."


def _forms(entries: list[Entry]) -> list[AnswerForm]:
    answered = [
        (entry.answer, entry.slots)
        for entry in entries
        if entry.slots and entry.is_answered and not (entry.answer_is_option or entry.problem)
    ]
    return forms_that_fit(answered) if answered else []


def _entries(
    frame: "pd.DataFrame", settings: Questions, sheet: QuestionSheet
) -> tuple[list[Entry], list[str]]:
    """The table's questions, and which of clipset's columns it has."""
    from clipset.labels.questions.columns import resolve, unread_questions

    if frame.empty:
        raise SheetError(f"{sheet.path} has no questions. Add some, or remove `questions`.")
    headings, problems = resolve(frame, settings)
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
    if stated or any(map(finder.has, names)):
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
        stated = self.settings.answers
        forms = [stated] if stated else _forms(entries) or ["text"]
        if len(forms) > 1:
            raise SettingsError(f"{self.sheet.path}: {undecided(forms)}")
        if self.columns:
            self._look_for_lost_options(entries, forms[0])
        name_types(entries, self.settings.answer_type)
        unit = next((unit for unit in ("ms", "frame") if f"start_{unit}" in self.columns), "s")
        times = (entry.text(name) for entry in entries for name in ("start", "end", "asked_at"))
        read_time = TimeReader(times, self.delimiter, unit)
        first = len(self.sheet.rows) + len(self.sheet.left_out)
        for position, entry in enumerate(entries, first):
            self._add(position, entry, forms[0], read_time)

    def _add(self, position: int, entry: Entry, form: AnswerForm, read_time: TimeReader) -> None:
        place = {name: entry.text(name) for name in PLACE_COLUMNS}
        place["filename"] = with_prefix(place["filename"], self.settings.prefix, self.finder.has)
        if moment := entry.text("asked_at"):
            place |= {"start": place["start"] or "0", "end": moment}
        found = Sheet()
        is_duration = "duration" in self.columns and not moment
        row = RowReader(self.dataset, self.finder, read_time, found, is_duration).row(
            entry.number, place
        )
        problems = [problem for _, problem in found.problems]
        try:
            asked = self._asked(entry, form)
        except ValueError as error:
            problems.append(str(error))
        for problem in problems:
            kind = MISSING_VIDEO if problem.startswith("there is no video") else BAD_ROW
            self.sheet.refuse(position, LeftOut(entry.number, entry.question, problem, kind))
        if row and not problems:
            if asked.answer:
                row.labels[asked.question] = Label(value=asked.answer, origin="unstated")
            self.sheet.rows.append(
                QuestionRow(
                    **vars(row),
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
        bare = [entry for entry in without_options(entries) if not entry.problem]
        if 0 < len(bare) < RARE * sum(bool(entry.slots) for entry in entries):
            rows = some(str(entry.number) for entry in bare)
            self.sheet.doubts.append(
                (
                    f"Nearly all questions have options, but not those of row {rows}.",
                    "Add their options, or state their `answer_type`.",
                )
            )

    def _asked(self, entry: Entry, form: AnswerForm) -> Question:
        """The entry's question. Its ids are filled in later, once its clip is known."""
        name, options, typed = entry.answer_type, entry.options, entry.answer
        origin = fold(entry.text("label_origin")) or self.dataset.label_origin
        if entry.problem:
            raise ValueError(entry.problem)
        if not entry.question:
            raise ValueError("the question is empty. Fill it in, or remove the row.")
        if origin not in ORIGINS:
            raise ValueError(f"'{origin}' is not a label origin. Use {', '.join(ORIGINS)}.")
        if name == YES_OR_NO:
            name, options, typed = "choice", YES_NO, fold(typed).strip(DECORATION)
        elif name not in ANSWER_TYPES:
            raise ValueError(
                f"'{name}' is no answer type. Use choice, yes_no, number, span or text, or map "
                "`answer_type` to '' under `columns`."
            )
        elif options or name == "choice":
            _check_options(options, name)
            if entry.is_answered:
                typed = _option_named(entry, "text" if entry.answer_is_option else form)
        if entry.alternatives and name != "text":
            raise ValueError("only a `text` question can have several answers. Keep one.")
        pair, suffix = entry.text("pair"), self.settings.pair_suffix
        asked = Question(
            question_id="", clip_id="", group="", split="", task=OWN_TASK, is_own=True,
            question=entry.question, rules=self.settings.rules, answer_type=name,
            options=options or None, lettered=0 < len(options) <= len(LETTERS),
            first_asked=entry.first_asked or None,
            alternatives=entry.alternatives, tags=entry.tags, label_origin=origin,
            pair=(pair.rpartition(suffix)[0] or pair if suffix else pair) or None,
        )  # fmt: skip
        return replace(asked, answer=label_value(typed, asked)) if typed else asked


def _check_options(options: list[str], answer_type: str) -> None:
    if answer_type != "choice":
        raise ValueError(f"a `{answer_type}` question has no options. Remove them.")
    if len(set(options)) < 2:
        raise ValueError("it needs two different options or more: a list, or a column for each.")


def _option_named(entry: Entry, form: AnswerForm) -> str:
    """The option that the entry's answer names, or a ValueError with the likeliest cause."""
    answer = entry.answer
    if option := option_meant(answer, entry.slots, form):
        return option
    letters = re.findall(r"[A-Z]", answer) if re.fullmatch(r"[A-Z]([,;&/ ]*[A-Z])+", answer) else []
    if option_meant(answer, [*entry.slots, *reversed(entry.padding)], form):
        fix = "It names what was taken for padding. If that is an option, add `padding: []`"
    elif KEPT_BACK.fullmatch(answer):
        fix = f"If it marks an answer that is kept back, add `no_answer: ['{answer}']`"
    elif letters and all(option_meant(letter, entry.slots, "letter") for letter in letters):
        raise ValueError(
            f"its answer '{answer}' names several right options, which a choice does not support."
        )
    else:
        fix = "Correct it, or `answers`"
    raise ValueError(
        f"as {FORM_WORDS[form]}, its answer '{answer}' is none of its {len(entry.options)} "
        f"options. {fix} under `questions` in params.yaml."
    )
