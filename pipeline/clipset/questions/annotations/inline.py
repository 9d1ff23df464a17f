"""Options that are written inside a question's text."""

import re
from typing import NamedTuple

from clipset.answers.choice import LETTERS
from clipset.base.text import fold

MARK = r"(?P<open>[(\[]?)(?P<name>[A-Za-z]|\d\d?)(?P<close>[.:](?=\s)|[)\]][.:]?|(?<=[A-Z])\.)"
AT_LINE_START = re.compile(rf"^[ \t]*(?P<word>[^\W\d]+ )?{MARK}", re.MULTILINE)
WITHIN_A_LINE = re.compile(rf"(?<![^\s?:,;])(?P<word>(?i:option|choice) )?{MARK}")


class Listed(NamedTuple):
    question: str
    """The text without its options."""
    options: list[str]
    right: str | None = None
    """The option that the answer names by its mark, as "Line B" or "Line B: text" does."""


def listed_options(question: str, answer: str = "") -> Listed:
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
            return Listed(stem, options)
        is_spelt_out = fold(answer) in map(fold, options)
        is_unanswered = not answer and is_lettered and (pattern is AT_LINE_START or len(marks) > 2)
        if right or is_spelt_out or is_unanswered:
            return Listed(stem, options, right or (answer if is_spelt_out else None))
    return Listed(question, [])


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
