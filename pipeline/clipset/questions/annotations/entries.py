"""A question as an annotation file gives or implies it, tidied but not yet checked."""

import json
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import pandas as pd

from clipset.answers import ANSWER_TYPES, AnswerType
from clipset.base.text import fold
from clipset.questions.cells import (
    NUMBER,
    SPAN,
    Cell,
    as_items,
    as_offered,
    listed_options,
    options_within,
    type_shown_by,
)
from clipset.questions.resolve import no_answer_in
from clipset.questions.sheets.header import words_of
from clipset.questions.table import plain_column
from clipset.questions.times import DECIMAL_COMMA
from clipset.records.names import TAG_PREFIX
from clipset.records.settings.dataset import Questions

if TYPE_CHECKING:
    import pandas as pd

LIST_COLUMNS = ("options", "alternatives", "wrong_answers")
CLIP_COLUMNS = ("filename", "source", "start", "end", "edit")
"""The columns that hold a list, in a question about several clips."""
REFERS_TO_OTHERS = re.compile(r"\bof (the above|these|them)\b", re.IGNORECASE)
Record = dict[str, Any]
TURN_FIELDS = (("from", "value"), ("role", "content"))
ASKERS, ANSWERERS = ("human", "user"), ("gpt", "assistant")
PICTURE_TOKEN = re.compile(r"<(video|image)>\s*")
OPTION_FIELDS = ("choice", "text", "option", "answer", "content")
"""What an option's text is called, where each option is an object."""
MARK_FIELD = re.compile(r"(is_?)?(correct|right|answer)")
MARKS = {"correct": True, "true": True, "1": True} | dict.fromkeys(
    ("wrong", "incorrect", "false", "0"), False
)
RATE = r"(avg_)?(fps|frame_?rate)"
FRAME_COUNT = r"(num|n|total)_frames?|frame_count"
TIMED_COLUMNS = ("start", "end", "asked_at", "at")
"""The columns that hold a time. An `answer` holds times if it is a span."""
FAR_PAST_THE_END = 2
"""A time that is this many times its video's length cannot be in seconds."""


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
    frame: "pd.DataFrame", headings: dict[str, list[str]], private: list[str], settings: Questions
) -> Iterator[Entry]:
    """An entry for each question of the table."""
    in_columns = len(headings.get("options", ())) > 1
    for number, *values in frame.itertuples(name=None):
        row = dict(zip(frame.columns, values, strict=True))
        cells = {
            plain_column(ours): row[listed[0]] if len(listed) == 1 else [row[h] for h in listed]
            for ours, listed in headings.items()
        }
        notes = [row[heading] for heading in private if isinstance(row[heading], str)]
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
            yield tidied(entry, settings, frame.attrs["delimiter"], in_columns)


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
    if entry.kind and entry.kind.lists_options and entry.is_answered:
        _read_listed(entry)
    if delimiter == ";" and not entry.slots and DECIMAL_COMMA.fullmatch(entry.answer):
        entry.answer = entry.answer.replace(",", ".")
    return entry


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


def exchanges_in(value: object) -> list[Record]:
    """The questions and answers of a chat. Empty if `value` is not a list of alternating turns."""
    if not (isinstance(value, list) and all(isinstance(turn, dict) for turn in value)):
        return []
    for who, text in TURN_FIELDS:
        turns = [turn for turn in value if turn.get(who) != "system"]
        if len(turns) % 2 == 0 and all(
            turn.get(who) in (ANSWERERS if place % 2 else ASKERS)
            and isinstance(turn.get(text), str)
            for place, turn in enumerate(turns)
        ):
            return [
                {"question": PICTURE_TOKEN.sub("", asked[text]), "answer": answered[text]}
                for asked, answered in zip(turns[::2], turns[1::2], strict=True)
            ]
    return []


def marked_options(value: object) -> tuple[list[Any], list[Any]] | None:
    """All options and the right ones, if `value` lists objects that each say if they are right."""
    if not (isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) for v in value)):
        return None
    for mark in filter(MARK_FIELD.fullmatch, map(str, value[0])):
        marks = [MARKS.get(fold(str(item.get(mark)))) for item in value]
        text = next((name for name in OPTION_FIELDS if name in value[0] and name != mark), None)
        if text and None not in marks:
            options = [item.get(text) for item in value]
            return options, [option for option, right in zip(options, marks, strict=True) if right]
    return None


def timed_headings(frame: pd.DataFrame, headings: dict[str, list[str]]) -> list[str]:
    answer = headings.get("answer", [])
    in_two_columns = len(answer) == 2 and len(headings.get("question", [])) == 1
    spans = [h for h in answer if in_two_columns or any(map(_is_span, frame[h]))]
    return [*spans, *(heading for ours in TIMED_COLUMNS for heading in headings.get(ours, []))]


def propose_frame_rate(frame: pd.DataFrame, headings: dict[str, list[str]]) -> dict[str, str]:
    """The column of frame rates, if the file's own lengths show that its times are not seconds."""
    if not (rate := _heading_like(frame, RATE)):
        return {}
    if frames := _heading_like(frame, FRAME_COUNT):
        seconds = _numbers(frame[frames]) / _numbers(frame[rate])
    elif duration := _heading_like(frame, "duration"):
        seconds = _numbers(frame[duration])
    else:
        return {}
    late = [
        max(map(float, NUMBER.findall(str(cell))), default=0) > FAR_PAST_THE_END * length
        for heading in timed_headings(frame, headings)
        for cell, length in zip(frame[heading], seconds, strict=True)
        if re.search(r"\d", str(cell)) and ":" not in str(cell)
    ]
    return {"frame_rate": rate} if 2 * sum(late) > len(late) else {}


def in_seconds(
    frame: pd.DataFrame, headings: dict[str, list[str]]
) -> tuple[pd.DataFrame, list[str]]:
    """The table with its times divided by each row's `frame_rate`, and the problems with that."""
    if "frame_rate" not in headings:
        return frame, []
    (column,) = headings["frame_rate"]
    rates = _numbers(frame[column])
    if problems := [
        f"row {number}: its '{column}' is no frame rate. Give it a number above 0."
        for number in frame.index[~(rates > 0)].unique()
    ]:
        return frame, problems
    frame = frame.copy()
    for heading in set(timed_headings(frame, headings)):
        is_mixed = headings.get("answer") == [heading]
        cells = [
            _divided(cell, rate) if _is_span(cell) or not is_mixed else cell
            for cell, rate in zip(frame[heading], rates, strict=True)
        ]
        frame[heading] = pd.Series(cells, index=frame.index, dtype=object)
    return frame, []


def _divided(cell: Any, rate: float) -> Any:
    if isinstance(cell, list):
        return [_divided(item, rate) for item in cell]
    if ":" in cell:  # A time such as 1:30 is no frame number.
        return cell
    return re.sub(r"\d+(\.\d*)?", lambda number: f"{float(number[0]) / rate:.6f}", cell)


def _is_span(cell: object) -> bool:
    return bool(SPAN.fullmatch(str(cell)))


def _numbers(column: "pd.Series[Any]") -> "pd.Series[float]":
    return pd.to_numeric(column.astype(str), errors="coerce")


def _heading_like(frame: pd.DataFrame, pattern: str) -> str | None:
    """A heading whose last words fit the pattern, as `info.fps` fits `fps`."""
    fitting = (
        h for h in frame.columns if re.fullmatch(f"(.*_)?({pattern})", "_".join(words_of(h)))
    )
    return next(fitting, None)
