"""An annotation file's rows as questions about videos and spans, with all their problems."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clipset.answers import ANSWER_TYPES
from clipset.answers.choice import LETTERS
from clipset.answers.reading import DECORATION
from clipset.base.text import fold
from clipset.config import Dataset
from clipset.config.dataset import Questions
from clipset.config.fields import as_list
from clipset.errors import SettingsError, SheetError, problem_list
from clipset.labels.questions.cells import (
    FORM_WORDS,
    AnswerForm,
    as_items,
    forms_that_fit,
    option_meant,
    options_within,
    type_shown_by,
    without_letters,
)
from clipset.labels.resolve import label_value, no_answer_in
from clipset.labels.sheets.finder import Finder
from clipset.labels.sheets.sheet import ORIGINS, QuestionRow, RowReader, Sheet
from clipset.labels.sheets.table import plain_column
from clipset.labels.sheets.times import TimeReader
from clipset.records import OWN_TASK, QUESTION_COLUMNS, Label, Question, Video

if TYPE_CHECKING:
    import pandas as pd

YES_NO = ["yes", "no"]
YES_OR_NO = "yes_no"
"""As an `answer_type` in a file, it is short for a choice between yes and no."""
PLACE_COLUMNS = ("filename", "source", "start", "end", "group", "split")
Cells = dict[str, Any]


def read_questions(path: Path | None, dataset: Dataset, videos: list[Video]) -> Sheet:
    """The questions of the file, and the questions that come with a source."""
    sheet, finder = Sheet(path), Finder(videos)
    settings = dataset.questions
    if path and settings:
        from clipset.labels.questions.file import read_frame

        named = as_list(settings.columns.get("filename", ""))[0]
        frame = read_frame(path, named, dataset.encoding)
        records = _records(frame, settings, sheet)
        finder.expect(str(cells["filename"]) for _, cells in records)
        _Reader(dataset, settings, finder, sheet, frame.attrs["delimiter"]).read(records)
    brought = [
        (0, {"source": video.source, "filename": video.name} | cells)
        for video in videos
        for cells in video.questions
    ]
    _Reader(dataset, Questions(file="-", answers="text"), finder, sheet, ",").read(brought)
    return sheet


def answer_forms(frame: "pd.DataFrame", settings: Questions, path: Path) -> list[AnswerForm]:
    """The ways in which a file's answers can name its options. None if it has no options."""
    sheet = Sheet(path)
    records = _records(frame, settings, sheet)
    return _forms([cells for number, cells in records if _tidy(number, cells, sheet, ",")])


def undecided(forms: list[AnswerForm]) -> str:
    ways = " or ".join(f"{FORM_WORDS[form]} (`answers: {form}`)" for form in forms)
    return f"An answer could be {ways}. Say which, under `questions` in params.yaml."


def _forms(records: list[Cells]) -> list[AnswerForm]:
    answered = [
        (cells["answer"], cells["options"])
        for cells in records
        if cells["options"] and _is_answered(cells)
    ]
    return forms_that_fit(answered) if answered else []


def _records(frame: "pd.DataFrame", settings: Questions, sheet: Sheet) -> list[tuple[int, Cells]]:
    """Each row under our names. Its tags are under `tags`, and all else under `private`."""
    from clipset.labels.questions.columns import resolve

    if frame.empty:
        raise SheetError(f"{sheet.path} has no questions. Add some, or remove `questions`.")
    headings, problems = resolve(frame, settings)
    if problems:
        raise SheetError(problem_list(sheet.path, problems))
    used = {heading for listed in headings.values() for heading in listed}
    sheet.private_columns = [
        heading for heading in frame.columns if heading and heading not in used
    ]
    records = []
    for number, *values in frame.itertuples(name=None):
        row = dict(zip(frame.columns, values, strict=True))
        cells: Cells = {"tags": {}, "private": [row[name] for name in sheet.private_columns]}
        for ours, listed in headings.items():
            value = row[listed[0]] if len(listed) == 1 else [row[heading] for heading in listed]
            if not ours.startswith("tag:"):
                cells[plain_column(ours)] = value
            elif value:
                cells["tags"][ours.removeprefix("tag:")] = ", ".join(as_list(value))
        records.append((number, cells))
    return records


@dataclass
class _Reader:
    dataset: Dataset
    settings: Questions
    finder: Finder
    sheet: Sheet
    delimiter: str

    def read(self, records: list[tuple[int, Cells]]) -> None:
        records = [record for record in records if _tidy(*record, self.sheet, self.delimiter)]
        stated = self.settings.answers
        forms = [stated] if stated else _forms([cells for _, cells in records]) or ["text"]
        if len(forms) > 1:
            raise SettingsError(f"{self.sheet.path}: {undecided(forms)}")
        _name_types([cells for _, cells in records], self.settings.answer_type)
        mapping = self.settings.columns
        unit = next((unit for unit in ("ms", "frame") if f"start_{unit}" in mapping), "s")
        times = (cells.get(edge, "") for _, cells in records for edge in ("start", "end"))
        read_time = TimeReader(times, self.delimiter, unit)
        places = RowReader(self.dataset, self.finder, read_time, self.sheet, "duration" in mapping)
        for number, cells in records:
            row = places.row(number, {name: cells.get(name, "") for name in PLACE_COLUMNS})
            try:
                asked = self._asked(cells, forms[0])
            except ValueError as error:
                self.sheet.problems.append((number, str(error)))
                continue
            if row:
                notes = [cell for cell in cells.get("private", ()) if isinstance(cell, str)]
                if asked.answer:
                    row.labels[asked.question] = Label(value=asked.answer, origin="unstated")
                self.sheet.rows.append(
                    QuestionRow(**vars(row), asked=asked, notes=notes, is_untyped=cells["untyped"])
                )

    def _asked(self, cells: Cells, form: AnswerForm) -> Question:
        """The row's question. Its ids are filled in later, once its clip is known."""
        name, options, typed = cells["answer_type"], cells["options"], cells["answer"]
        origin = fold(cells.get("label_origin", "")) or self.dataset.label_origin
        if not cells["question"]:
            raise ValueError("the question is empty. Fill it in, or remove the row.")
        if origin not in ORIGINS:
            raise ValueError(f"'{origin}' is not a label origin. Use {', '.join(ORIGINS)}.")
        if name not in ANSWER_TYPES:
            raise ValueError(
                f"'{name}' is no answer type. Use choice, yes_no, number, span or text, or map "
                "`answer_type` to '' under `columns`."
            )
        if options or name == "choice":
            _check_options(options, name)
        if cells.get("is_yes_no"):
            typed = fold(typed).strip(DECORATION)
        elif typed and options and not no_answer_in(typed):
            typed = option_meant(typed, options, form)
            if typed is None:
                raise ValueError(
                    f"as {FORM_WORDS[form]}, its answer '{cells['answer']}' is none of its "
                    f"{len(options)} options. Correct it, or `answers` in params.yaml."
                )
        if cells["alternatives"] and name != "text":
            raise ValueError("only a `text` question can have several answers. Keep one.")
        pair, suffix = cells.get("pair", ""), self.settings.pair_suffix
        asked = Question(
            question_id="", clip_id="", group="", split="", task=OWN_TASK, is_own=True,
            question=cells["question"], rules=self.settings.rules, answer_type=name,
            options=options or None, lettered=0 < len(options) <= len(LETTERS),
            first_asked=cells.get("first_asked") or None,
            alternatives=cells["alternatives"], tags=cells.get("tags", {}), label_origin=origin,
            pair=(pair.rpartition(suffix)[0] or pair if suffix else pair) or None,
        )  # fmt: skip
        return replace(asked, answer=label_value(typed, asked)) if typed else asked


def _check_options(options: list[str], answer_type: str) -> None:
    if answer_type != "choice":
        raise ValueError(f"a `{answer_type}` question has no options. Remove them.")
    if "" in options:
        raise ValueError(f"its option {options.index('') + 1} is empty. Fill it in.")
    if len(set(options)) < 2:
        raise ValueError("it needs two different options or more: a list, or a column for each.")


def _tidy(number: int, cells: Cells, sheet: Sheet, delimiter: str) -> bool:
    """Leave `options` and `alternatives` as lists of text, and every other column as text."""
    for name in set(QUESTION_COLUMNS) - {"options", "answer", "alternatives"}:
        if isinstance(cells.get(name), list):
            sheet.problems.append((number, f"its `{name}` is a list. Give one value."))
            return False
    # Pasted from a web page, it would look the same and be another question.
    for name in ("question", "first_asked"):
        cells[name] = cells.get(name, "").replace("\N{NO-BREAK SPACE}", " ")
    options = as_items(cells.get("options", ""))
    while options and not options[-1]:
        options.pop()
    cells["options"] = without_letters(options)
    if not options:
        cells["question"], cells["options"] = options_within(cells["question"])
        cells["first_asked"] = options_within(cells["first_asked"])[0]
    others, answer = as_items(cells.get("alternatives", "")), cells.get("answer", "")
    if isinstance(answer, list):
        written = json.dumps(answer).replace('"', "")
        is_span = type_shown_by(written) == "span" and cells.get("answer_type") in (
            None,
            "",
            "span",
        )
        answer, *more = [written] if is_span else as_items(answer) or [""]
        others += more
    elif delimiter == ";" and not options and re.fullmatch(r"-?\d+,\d+", answer):
        answer = answer.replace(",", ".")
    cells |= {
        "answer": answer,
        "alternatives": [text for text in others if text and not no_answer_in(text)],
    }
    return True


def _is_answered(cells: Cells) -> bool:
    return bool(cells["answer"]) and not no_answer_in(cells["answer"])


def _name_types(records: list[Cells], default: str | None) -> None:
    """Give each row its `answer_type`. No row changes the type of a row that has an answer.

    An unanswered row takes the type of the answered rows with its wording, or else of all the
    answered rows without options, if they have one type and it is not `text`.
    """
    by_wording, unanswered = defaultdict(set), []
    for cells in records:
        cells["untyped"] = False
        if stated := fold(cells.get("answer_type", "")) or (
            "choice" if cells["options"] else default
        ):
            _set_type(cells, stated)
        elif _is_answered(cells):
            _set_type(cells, shown := _type_shown_by(cells))
            by_wording[cells["question"]].add(shown)
        else:
            unanswered.append(cells)
    in_file = set().union(*by_wording.values())
    for cells in unanswered:
        candidates = by_wording.get(cells["question"]) or (set() if "text" in in_file else in_file)
        cells["untyped"] = len(candidates) != 1
        _set_type(cells, "text" if cells["untyped"] else min(candidates))


def _type_shown_by(cells: Cells) -> str:
    is_yes_no = fold(cells["answer"]).strip(DECORATION) in YES_NO and not cells["alternatives"]
    return YES_OR_NO if is_yes_no else type_shown_by(cells["answer"])


def _set_type(cells: Cells, name: str) -> None:
    if name == YES_OR_NO:
        cells |= {"answer_type": "choice", "options": YES_NO, "is_yes_no": True}
    else:
        cells["answer_type"] = name
