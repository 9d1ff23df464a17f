"""A question as an annotation file gives or implies it, tidied but not yet checked."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from clipset.answers import ANSWER_TYPES, AnswerType
from clipset.base.text import fold
from clipset.questions.cells import (
    SPAN,
    Cell,
    as_items,
    as_offered,
    listed_options,
    options_within,
    type_shown_by,
)
from clipset.questions.resolve import no_answer_in
from clipset.questions.table import ListCell, Table, plain_column
from clipset.questions.times import DECIMAL_COMMA
from clipset.questions.units import Headings, in_seconds, timed_headings
from clipset.records.names import TAG_PREFIX
from clipset.records.settings.dataset import Questions

LIST_COLUMNS = ("options", "alternatives", "wrong_answers")
CLIP_COLUMNS = ("filename", "source", "start", "end", "edit")
"""The columns that hold a list, in a question about several clips."""
FOUR_NUMBERS = re.compile(
    r"(?:[\[(]|^)\s*" + r"[,\s]+".join([r"(-?\d*\.?\d+)"] * 4) + r"\s*(?:[\])]|$)"
)
REFERS_TO_OTHERS = re.compile(r"\bof (the above|these|them)\b", re.IGNORECASE)


@dataclass
class Entry:
    number: int
    """The row of the file. It is 0 for a question that comes with a source."""
    cells: dict[str, Cell]
    """The row's cells under the names of clipset's columns."""
    tags: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """The cells of the private columns."""
    problem: str = ""

    question: str = ""
    first_asked: str = ""
    answer: str = ""
    listed: list[str] = field(default_factory=list)
    """The items of an answer that lists options, as those of `order` and `several` do."""
    alternatives: list[str] = field(default_factory=list)
    slots: list[str] = field(default_factory=list)
    """The options in the places that a letter or an index counts. Padding is an empty text."""
    padding: list[str] = field(default_factory=list)
    answer_is_option: bool = False
    """Whether `answer` is an option's text, whatever form the file's other answers have."""
    answer_type: str = ""
    is_untyped: bool = False
    """Whether nothing says what kind of answer the question takes."""

    def text(self, column: str) -> str:
        cell = self.cells.get(column, "")
        return cell if isinstance(cell, str) else ""

    @property
    def options(self) -> list[str]:
        return [option for option in self.slots if option]

    @property
    def kind(self) -> AnswerType | None:
        return ANSWER_TYPES.get(self.answer_type)

    @property
    def is_answered(self) -> bool:
        return bool(self.answer) and not no_answer_in(self.answer)


def entries_in(
    table: Table, headings: Headings, private: list[str], settings: Questions
) -> Iterator[Entry]:
    """An entry for each question of the table."""
    in_columns = len(headings.get("options", ())) > 1
    rows, timed = list(table.records()), timed_headings(table, headings)
    rate = next(iter(headings.get("frame_rate", ())), "")
    # One column may hold spans and other answers.
    mixed = timed.keys() & headings["answer"] if len(headings.get("answer", ())) == 1 else set()
    if settings.answer_type == "moment":
        timed, mixed = timed | dict.fromkeys(headings.get("answer", ()), "answer"), set()
    in_seconds(table, rows, timed.keys() - mixed, rate)
    for heading in mixed if settings.answer_type not in ("point", "box") else ():
        in_seconds(table, [(n, r) for n, r in rows if SPAN.fullmatch(r[heading])], [heading], rate)
    for number, texts in rows:
        row = {h: cell.items if isinstance(cell, ListCell) else cell for h, cell in texts.items()}
        cells = {
            plain_column(ours): row[listed[0]] if len(listed) == 1 else [row[h] for h in listed]
            for ours, listed in headings.items()
        }
        notes = [cell for heading in private if isinstance(cell := row[heading], str)]
        for own, problem in _each_question(cells, len(headings["question"]) > 1):
            tags = {
                name.removeprefix(TAG_PREFIX): ", ".join(
                    as_items(cell) if isinstance(cell, list) else [cell]
                )
                for name, cell in own.items()
                if name.startswith(TAG_PREFIX) and cell
            }
            own = {name: cell for name, cell in own.items() if not name.startswith(TAG_PREFIX)}
            entry = Entry(number, own, tags, notes, problem)
            yield tidied(entry, settings, table.delimiter, in_columns)


def _each_question(
    cells: dict[str, Cell], in_columns: bool
) -> Iterator[tuple[dict[str, Cell], str]]:
    """The cells of each question in a row, and what is wrong with them.

    A row can have a list of questions. Its other lists of that length then run in parallel.
    """
    questions = cells["question"]
    if not isinstance(questions, list):
        yield cells, ""
        return
    parallel = {
        name: cell
        for name, cell in cells.items()
        if isinstance(cell, list) and len(cell) == len(questions)
        if name not in LIST_COLUMNS or all(isinstance(item, list) for item in cell)
    }
    problem = ""
    if cells.get("answer") and "answer" not in parallel:
        problem = f"it has {len(questions)} questions, but not as many answers. Give each one."
    for place, question in enumerate(questions):
        if question or not in_columns:
            yield cells | {name: cell[place] for name, cell in parallel.items()}, problem


def tidied(
    entry: Entry, settings: Questions, delimiter: str = ",", in_columns: bool = False
) -> Entry:
    """Fill in the entry's fields from its cells. `in_columns`: each option has its own column."""
    for name, cell in entry.cells.items():
        if isinstance(cell, list) and name not in (*LIST_COLUMNS, *CLIP_COLUMNS, "answer"):
            entry.problem = entry.problem or f"its `{name}` is a list. Give one value."
    # Pasted from a web page, a no-break space would look the same and make another question.
    entry.question, entry.first_asked = (
        entry.text(name).replace("\N{NO-BREAK SPACE}", " ") for name in ("question", "first_asked")
    )
    entry.answer_type = fold(entry.text("answer_type"))
    default = ANSWER_TYPES.get(settings.answer_type or "")
    if default and (default.lists_options or (default.needs_frame and entry.text("at"))):
        entry.answer_type = entry.answer_type or str(settings.answer_type)
    _read_answer(entry, settings)
    _read_options(entry, settings, in_columns)
    if settings.box_format == "xywh" and entry.answer_type in ("", "point", "box"):
        entry.answer = FOUR_NUMBERS.sub(_as_corners, entry.answer)
    if entry.kind and entry.kind.lists_options and entry.is_answered:
        _read_listed(entry)
    if delimiter == ";" and not entry.slots and DECIMAL_COMMA.fullmatch(entry.answer):
        entry.answer = entry.answer.replace(",", ".")
    return entry


def _as_corners(box: re.Match[str]) -> str:
    left, top, width, height = map(float, box.groups())
    return json.dumps([left, top, round(left + width, 9), round(top + height, 9)])


def _read_answer(entry: Entry, settings: Questions) -> None:
    answer, others = entry.cells.get("answer", ""), as_items(entry.cells.get("alternatives", ""))
    if isinstance(answer, list):
        written = json.dumps(answer).replace('"', "")
        is_span = type_shown_by(written) == "span" and entry.answer_type in ("", "span")
        is_one_value = is_span or (
            entry.kind and (entry.kind.needs_frame or entry.kind.lists_options)
        )
        answer, *more = [written] if is_one_value and answer else as_items(answer) or [""]
        others += more
    entry.answer = "" if answer in settings.no_answer else answer
    entry.alternatives = [text for text in others if text and not no_answer_in(text)]


def _read_options(entry: Entry, settings: Questions, in_columns: bool) -> None:
    slots = as_items(entry.cells.get("options", ""))
    while slots and not slots[-1]:
        slots.pop()
    slots = as_offered(slots, entry.text("made_how"))
    while len(slots) > 2 and slots[-1] in settings.padding:
        entry.padding.append(slots.pop())
    wrong = as_items(entry.cells.get("wrong_answers", ""))
    if wrong := [text for text in wrong if text and text not in settings.padding]:
        slots = slots or _among(wrong, entry)
    if not slots and entry.answer_type in ("", "choice"):
        entry.question, slots, right = listed_options(entry.question, entry.answer)
        if slots:
            entry.first_asked = listed_options(entry.first_asked, entry.answer).question
        if right:
            entry.answer, entry.answer_is_option = right, True
    elif not slots and entry.kind and entry.kind.lists_options:
        entry.question, slots = options_within(entry.question)
        entry.first_asked = options_within(entry.first_asked)[0]
    if "" in slots and not in_columns:
        entry.problem = entry.problem or f"its option {slots.index('') + 1} is empty. Fill it in."
    entry.slots = slots


def _read_listed(entry: Entry) -> None:
    """Split an answer such as "A, C", "AC" or "2 -> 1". An order needs no `options` of its own."""
    cell, known = entry.cells["answer"], set(map(fold, entry.options))
    entry.listed = as_items(cell)
    if isinstance(cell, str) and entry.listed == [cell] and fold(cell) not in known:
        is_letters = re.fullmatch(r"[A-Z]+", cell)
        entry.listed = list(cell) if is_letters else re.split(r"\s*(?:[,;>\u2192]|->)\s*", cell)
    if not entry.slots and entry.answer_type == "order":
        entry.slots = sorted(entry.listed)
    entry.answer_is_option = set(map(fold, entry.listed)) <= set(map(fold, entry.options))


def _among(wrong: list[str], entry: Entry) -> list[str]:
    """The answer among the wrong ones, in an order that does not depend on which is right."""
    if not entry.is_answered:
        entry.problem = entry.problem or "it has wrong answers, but no right one. Fill it in."
    elif fold(entry.answer) in map(fold, wrong):
        entry.problem = entry.problem or "its answer is also among its wrong answers. Keep one."
    entry.answer_is_option = True
    options = sorted({entry.answer, *wrong})
    random.Random(json.dumps([entry.first_asked or entry.question, options])).shuffle(options)
    return sorted(options, key=lambda option: bool(REFERS_TO_OTHERS.search(option)))
