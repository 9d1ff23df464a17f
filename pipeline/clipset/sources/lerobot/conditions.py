"""What params can say about a robot's own columns, such as `action[6] > 0.5`."""

import operator
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Annotated, Any, NamedTuple

from clipset.base.text import fold
from clipset.records.settings.fields import rule

SYNTAX = re.compile(
    r"(?P<column>[\w./-]+)(?:\[(?P<part>[^\]]+)\])?"
    r"(?:\s*(?P<test>[<>]=?|[=!]=| contains )\s*(?P<value>.+?))?(?P<by_clip> in clip)?"
)
TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "!=": operator.ne, "contains": operator.contains,
}  # fmt: skip
Expression = Annotated[
    str,
    rule(
        SYNTAX.fullmatch, "Write a column, or a test such as action[6] > 0.5 or task contains cup."
    ),
]


class Condition(NamedTuple):
    column: str
    part: str | None
    """An index or a name, in a column of vectors."""
    test: str | None
    value: str
    by_clip: bool

    @classmethod
    def of(cls, expression: str) -> "Condition":
        match = SYNTAX.fullmatch(expression)
        assert match
        test, value = match["test"] and match["test"].strip(), (match["value"] or "").strip("'\"")
        return cls(match["column"], match["part"], test, value, bool(match["by_clip"]))

    def holds(self, values: Sequence[Any]) -> list[bool]:
        """Whether each frame meets the condition. Without a test, any true or non-zero value
        does.
        """
        if not self.test:
            return [bool(value) for value in values]
        if isinstance(values[0], str):
            return [TESTS[self.test](fold(value), fold(self.value)) for value in values]
        number = float({"true": 1, "false": 0}.get(fold(self.value), self.value))
        return [value is not None and TESTS[self.test](value, number) for value in values]


def stretches(holds: list[bool]) -> list[tuple[int, int]]:
    """The start and end of each run of frames that meet a condition."""
    edges = [
        n for n, (before, after) in enumerate(pairwise([False, *holds, False])) if before != after
    ]
    return list(zip(edges[::2], edges[1::2], strict=True))
