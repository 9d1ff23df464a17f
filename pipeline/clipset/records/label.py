"""The true answer to a question, who gave it, and where it is written."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from clipset.base.record import Record

LabelOrigin = Literal["human", "model", "source", "generated", "assumed", "unstated"]
UNCLEAR, UNSETTLED = "unclear", "unsettled"
PROVISIONAL_ORIGINS = ("assumed", "model")
Rule = Literal["construction", "settlement", "stated", "source", "assume"]


class Label(Record):
    value: str
    origin: LabelOrigin

    @property
    def is_unresolved(self) -> bool:
        """Whether it only says that there is no answer: `unclear` or `unsettled`."""
        return self.value in (UNCLEAR, UNSETTLED)

    def is_answer(self, options: Collection[str] | None) -> bool:
        """Whether it answers a question with these options, of which `unclear` may be one."""
        return not self.is_unresolved or self.value in (options or ())

    def outranks(self, other: "Label") -> bool:
        """Whether this label, as a settlement of grades, takes the place of `other`."""
        if other.origin == "generated":
            return False
        return self.origin == "human" or other.origin in PROVISIONAL_ORIGINS


class Claim(NamedTuple):
    """A label that is offered for a question, with the place where it is written."""

    label: Label
    rule: Rule
    path: Path | None = None
    row: int | None = None
