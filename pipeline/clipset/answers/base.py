"""What every answer type does."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .reading import UNCLEAR, Statement, is_explained, statement_in


@dataclass(frozen=True, kw_only=True)
class Posed:
    """The part of a question that its answer type needs."""

    answer_type: str = "choice"
    options: Sequence[str] | None = None
    answer: str | None = None
    """None where it is withheld, or not yet known."""
    tags: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Parsed:
    value: str | None
    """The answer in the answer sheet's spelling, `unclear`, or None if the reply gives none."""
    well_formed: bool

    @property
    def abstained(self) -> bool:
        return self.value == UNCLEAR


class Marked(NamedTuple):
    right: bool
    metrics: Mapping[str, float] = {}
    """Further figures, which a score averages by name."""


class AnswerType(ABC):
    def label(self, typed: str, question: Posed) -> str:
        """A true answer in its published form, or a ValueError that says what is wrong."""
        value = self.read(Statement(typed.casefold(), tagged=True, marked=True), question)
        if value is None:
            raise ValueError(f"'{typed}' is no answer of the type {question.answer_type}.")
        return value

    def instruction(self, question: Posed) -> str:
        """What the prompt says of the answer's form."""
        return ""

    @abstractmethod
    def read(self, statement: Statement, question: Posed) -> str | None:
        """The answer that a reply gives, `unclear`, or None if it has no single reading."""

    def mark(self, value: str | None, question: Posed) -> Marked:
        return Marked(value is not None and value == question.answer)

    def chance(self, question: Posed) -> float:
        """What a guess scores."""
        return 0.0

    def agree(self, one: str, other: str) -> bool:
        """Whether two graders' labels count as the same."""
        return one == other

    def parse(self, reply: str, question: Posed, *, explained: bool = False) -> Parsed:
        """A well-formed reply has one readable tag, and with `explained` words outside it."""
        statement, tags = statement_in(reply)
        value = self.read(statement, question)
        reasoned = not explained or is_explained(reply)
        return Parsed(value, well_formed=tags == 1 and value is not None and reasoned)
