"""Options and answers, in the forms that annotation files give them."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple, get_args

from clipset.answers.choice import LETTERS
from clipset.base.text import fold, nfc

Cell = str | list[Any]
"""Text, or a list of cells."""
PREFIX = re.compile(r"\(?([A-Za-z])(?:[.:]\s|\))\s*(.*)|([A-Z])\.(\S.*)", re.DOTALL)
NUMBER = re.compile(r"[-+]?(?:(?:0|[1-9]\d*)(?:\.\d+)?|\.\d+)(?:e[-+]?\d\d?)?", re.I)
SPAN = re.compile(r"[\[(][\s\[(\"']*-?[\d.:]+[\"']?\s*,[\d\s.,:\[\]()\"'e-]+")
SHAPED = re.compile(
    r"[\[(]?(from )?\d[\d.:]* ?(s|sec|seconds)? *(-|\u2013|~|to|, |;| ) *[\d.:]+ ?(s\w*)?[\])]?"
    r"|[\[(][\d\s.,;\[\]()-]+|\[?\s*\{.*\}\s*\]?|<\w+>.*\d.*</\w+>",
    re.DOTALL | re.IGNORECASE,
)
QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
LIST_ITEM = re.compile(rf"{QUOTED}|(?:[^,\s\[\]]|\[[^\[\]]*\])(?:[^,\[\]]|\[[^\[\]]*\])*")
"""An item of a written-out list: text in quotes, or bare text with its own brackets closed."""
AnswerForm = Literal["text", "letter", "index0", "index1"]
FORM_WORDS = {
    "text": "the option's text",
    "letter": "a letter",
    "index0": "an index from 0",
    "index1": "an index from 1",
}
MARK = r"(?P<open>[(\[]?)(?P<name>[A-Za-z]|\d\d?)(?P<close>[.:](?=\s)|[)\]][.:]?|(?<=[A-Z])\.)"
AT_LINE_START = re.compile(rf"^[ \t]*(?P<word>[^\W\d]+ )?{MARK}", re.MULTILINE)
WITHIN_A_LINE = re.compile(rf"(?<![^\s?:,;])(?P<word>(?i:option|choice) )?{MARK}")


def as_items(cell: Cell) -> list[str]:
    """A list, one written out as JSON or Python, or items on lines of their own or between |."""
    if isinstance(cell, list):
        return [item if isinstance(item, str) else json.dumps(item) for item in cell]
    # Not evaluated, so that 007 and None stay as typed. numpy writes no commas.
    if cell[:1] + cell[-1:] == "[]" and not LIST_ITEM.sub("", cell[1:-1]).strip(", \t\r\n"):
        return [_unquoted(item.strip()) for item in LIST_ITEM.findall(cell[1:-1])]
    return [item.strip() for item in re.split("\n" if "\n" in cell else r"\|", cell) if cell]


def as_cell(items: Sequence[str]) -> str:
    """The cell from which `as_items` reads these items: with | between them, or else as JSON."""
    plain = "|".join(items)
    is_safe = plain.isprintable() and as_items(plain) == list(items)
    return plain if is_safe else json.dumps(items, ensure_ascii=False)


def of_each_clip(cell: Cell, is_name: Callable[[str], bool] = lambda _: False) -> list[str]:
    """The values of a cell such as `filename` or `start`. A video's name is never split."""
    return [cell] if isinstance(cell, str) and is_name(cell) else as_items(cell) or [""]


def _unquoted(item: str) -> str:
    with suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
        if item[0] in "'\"":
            return nfc(json.loads(item) if item[0] == '"' else ast.literal_eval(item)).strip()
    return item


def without_letters(options: list[str]) -> list[str]:
    """Remove the options' letters if they run A, B, C. Otherwise they may be initials."""
    prefixed = [PREFIX.fullmatch(option) for option in options]
    letters = "".join((match[1] or match[3]).upper() for match in prefixed if match)
    if len(options) < 2 or letters != LETTERS[: len(options)]:
        return options
    return [(match[2] or match[4] or "").strip() for match in prefixed if match]


def option_meant(answer: str, options: list[str], form: AnswerForm) -> str | None:
    """The option that an answer names. An empty option holds a place, and cannot be named."""
    prefixed = PREFIX.fullmatch(answer)
    if form == "text":
        texts = [answer, *([prefixed[2] or prefixed[4] or ""] if prefixed else [])]
        matches = (
            o for text in texts for o in (text, *options) if o in options and fold(o) == fold(text)
        )
        option = next(matches, None)
        if option is None or fold(option) == fold(answer) or not prefixed:
            return option
        return (
            option
            if option_meant(prefixed[1] or prefixed[3], options, "letter") == option
            else None
        )
    if form == "letter":
        letter = re.sub(r"(?i)^(option|choice)[ _]?", "", answer).strip("().").upper()
        place = LETTERS.find(letter) if len(letter) == 1 else -1
    else:
        index = re.fullmatch(r"(\d{1,4})(?:\.0)?", answer)
        place = int(index[1]) - int(form[-1]) if index else -1
    return options[place] or None if 0 <= place < len(options) else None


def forms_that_fit(answered: list[tuple[str, list[str]]]) -> list[AnswerForm]:
    """The forms that can read the most answers. Forms that give the same result count once."""
    readings: dict[tuple[str | None, ...], AnswerForm] = {}
    for form in get_args(AnswerForm):
        readings.setdefault(tuple(option_meant(*row, form) for row in answered), form)
    fewest = min(read.count(None) for read in readings)
    fitting = [form for read, form in readings.items() if read.count(None) == fewest]
    return fitting if fewest < len(answered) else ["text"]


def type_shown_by(answer: str) -> str:
    """The type of an answer that has no options. An answer such as 007 is text."""
    return "span" if SPAN.fullmatch(answer) else "number" if NUMBER.fullmatch(answer) else "text"


def is_shaped(text: str) -> bool:
    """Whether text looks like a span, a list of numbers or JSON, and not like words."""
    return bool(SHAPED.fullmatch(text))


def as_offered(options: list[str], made_how: str) -> list[str]:
    """A row's options. clipset writes no letters, so in its own rows "A." is part of the text."""
    return options if made_how else without_letters(options)


class InlineOptions(NamedTuple):
    question: str
    """The text without its options."""
    options: list[str]
    right: str | None = None
    """The option that the answer names by its mark, as "Line B" or "Line B: text" does."""


def listed_options(question: str, answer: str = "") -> InlineOptions:
    """Split a question that lists its options as A, B, C or as 1, 2, 3.

    Lettered lines that end a question are always options. Any other list could be a part of the
    question, so it counts only if the answer names one of its items, or if it is plainly lettered
    and there is no answer.
    """
    for pattern in (AT_LINE_START, WITHIN_A_LINE):
        marks = _longest_run(list(pattern.finditer(question)))
        if len(marks) < 2 or not (before := question[: marks[0].start()].strip()):
            continue
        ends = [*(mark.start() for mark in marks[1:]), len(question)]
        options = [
            question[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)
        ]
        after = ""
        if not any("\n" in option for option in options[:-1]):
            options[-1], _, after = options[-1].partition("\n")
        options = [option.strip() for option in options]
        if pattern is WITHIN_A_LINE:
            options = [option.rstrip(",;") for option in options]
        is_lettered = marks[0]["name"].isalpha()
        right = _named(answer, marks, options, by_mark_alone=is_lettered or not after)
        stem = "\n".join(filter(None, map(str.strip, f"{before}\n{after}".splitlines())))
        is_plain = is_lettered and not marks[0]["word"]
        if is_plain and pattern is AT_LINE_START and not after:
            return InlineOptions(stem, options)
        is_spelt_out = fold(answer) in map(fold, options)
        is_unanswered = not answer and is_lettered and (pattern is AT_LINE_START or len(marks) > 2)
        if right or is_spelt_out or is_unanswered:
            return InlineOptions(stem, options, right or (answer if is_spelt_out else None))
    return InlineOptions(question, [])


def options_within(question: str) -> tuple[str, list[str]]:
    """Split a question whose last lines are its lettered options."""
    return listed_options(question)[:2]


def _longest_run(marks: list[re.Match[str]]) -> list[re.Match[str]]:
    """The most marks that have one style and count up from A or 1. The last run wins a tie."""
    runs: list[list[re.Match[str]]] = []
    for mark in marks:
        if _place(mark) == 0:
            runs.append([mark])
        for run in reversed(runs):
            if _place(mark) == len(run) and _style(mark) == _style(run[0]):
                run.append(mark)
                break
    return max(reversed(runs), key=len, default=[])


def _place(mark: re.Match[str]) -> int:
    return int(mark["name"]) - 1 if mark["name"].isdigit() else LETTERS.find(mark["name"].upper())


def _style(mark: re.Match[str]) -> tuple[str, bool]:
    return fold(mark["word"] or ""), mark["name"].isdigit()


def _named(
    answer: str, marks: list[re.Match[str]], options: list[str], *, by_mark_alone: bool
) -> str | None:
    """The option that `answer` names by its mark, with or without its text."""
    for mark, option in zip(marks, options, strict=True):
        word = re.escape(mark["word"] or "")
        named = rf"(?:{word})?[(\[]?{mark['name']}(?:[)\].:]+\s*(.*))?"
        if match := re.fullmatch(named, answer, re.IGNORECASE | re.DOTALL):
            text = fold(match[1] or "").rstrip(".")
            if text == fold(option).rstrip(".") or (by_mark_alone and not text):
                return option
    return None
