"""Counts that show an author what the set still needs."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

from clipset.answers.choice import LETTERS
from clipset.questions.written import Written

COUNTED_TYPES = ("choice", "yes_no", "number", "text")
"""The types whose answers repeat. Times and places do not."""


def tally(rows: Collection[Written]) -> dict[str, Any]:
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for name, value in row.tags.items():
            tags[name][value] += 1
        if row.answer and _type_of(row) in COUNTED_TYPES:
            answers[_type_of(row)][row.answer] += 1
    choices = [row for row in rows if _type_of(row) == "choice" and row.answer in row.options]
    places = Counter(row.options.index(row.answer) for row in choices)
    most_options = max((len(row.options) for row in choices), default=0)
    return {
        "total": len(rows),
        "types": Counter(map(_type_of, rows)),
        "tags": tags,
        "answers": answers,
        "letters": {letter: places[place] for place, letter in enumerate(LETTERS[:most_options])},
        "choices": len(choices),
        "longest_is_right": sum(map(_longest_is_right, choices)),
    }


def _type_of(row: Written) -> str:
    return row.answer_type or ("choice" if row.options else "unstated")


def _longest_is_right(row: Written) -> bool:
    return all(len(row.answer) > len(option) for option in row.options if option != row.answer)
