"""What every answer type does."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .reading import GIVES_UP, UNCLEAR, Statement, fold, is_explained, statements_in, tags_in


@dataclass(frozen=True, kw_only=True)
class Posed:
    """The part of a question that its answer type needs."""

    answer_type: str = "choice"
    options: Sequence[str] | None = None
    answer: str | None = None
    """The true answer. None if it is withheld, or not yet known."""
    alternatives: Sequence[str] = ()
    """Other answers that count as right."""
    lettered: bool = False
    """Whether the options are shown with letters, by which a reply may name them."""
    tags: Mapping[str, str] = field(default_factory=dict)
    tolerance_sec: float | None = None
    """How far from the true moment a reply may be."""
    clip_seconds: float | None = None
    """The clip's length, for a question whose answer holds times."""
    picture_size: Sequence[int] = ()
    """The width and height of the frame that a point or a box refers to."""
    coordinates: str = "xy1"
    """The convention in which a reply gives a point or a box. It belongs to the run."""

    @property
    def unclear_option(self) -> str | None:
        """The option that spells `unclear`. With one, that is an answer and no abstention."""
        return next((option for option in self.options or () if fold(option) == UNCLEAR), None)


@dataclass(frozen=True)
class Parsed:
    value: str | None
    """The answer in the answer sheet's spelling, `unclear`, or None if the reply gives none."""
    well_formed: bool
    is_option: bool = field(default=False, compare=False, repr=False)
    """Whether `value` is one of the question's options."""
    is_off_scale: bool = field(default=False, compare=False, repr=False)
    """Whether the reply is unreadable because its place or time lies outside the clip."""

    @property
    def abstained(self) -> bool:
        return self.value == UNCLEAR and not self.is_option


class Marked(NamedTuple):
    right: bool
    metrics: Mapping[str, float] = {}
    """Extra figures, which a score averages by name. `a:b` is reported as `b` inside `a`."""


Guess = Callable[[Posed], str]
"""A way to answer a question without its clip. It returns a value, as `read` does."""
MOST_TO_LEARN_FROM, MOST_CANDIDATES = 200, 40


class AnswerType(ABC):
    needs_time = False
    """Whether a prompt must say when each picture was taken."""
    needs_frame = False
    """Whether the answer is a place in one frame. That frame is the question's last clip."""
    needs_tolerance = False
    accepts_near = False
    """Whether a reply near the answer is right, so that comparing text cannot mark it."""
    lists_options = False
    """Whether the answer is a JSON list of the question's options."""
    widget = "text"
    """The control with which a page takes the answer, such as `choice`, `span` or `box`."""

    def label(self, typed: str, question: Posed) -> str:
        """A true answer in its published form, or a ValueError that says what is wrong."""
        value = self.read(Statement.of(typed, tagged=True), question)
        if value is None:
            raise ValueError(f"'{typed}' is not an answer of the type {question.answer_type}.")
        return value

    def instruction(self, question: Posed) -> str:
        """The part of the prompt that tells the model what form its answer must have."""
        return ""

    def target(self, question: Posed) -> str:
        """The true answer, in the form that the prompt asks for."""
        return str(question.answer)

    @abstractmethod
    def read(self, statement: Statement, question: Posed) -> str | None:
        """The answer that a reply gives, `unclear`, or None if it has no single reading."""

    def is_in_scale(self, value: str, question: Posed) -> bool:
        """Whether an answer that was read can lie in the clip. If not, it is in another unit."""
        return True

    def mark(self, value: str | None, question: Posed) -> Marked:
        return Marked(value is not None and value == question.answer)

    def chance(self, question: Posed) -> float:
        """The expected score of a random guess."""
        return 0.0

    def blind_guesses(self, known: Sequence[Posed]) -> dict[str, Guess]:
        """The habits of a model that does not look, by name. Some are learned from `known`.

        A type needs them if its commonest answer is not the best constant answer.
        """
        return {}

    def best_guess(self, candidates: Callable[[Posed], Guess], known: Sequence[Posed]) -> Guess:
        """The guess that is right most often on `known`, of which each suggests one candidate."""
        sample = known[:: -(-len(known) // MOST_TO_LEARN_FROM)]
        return max(
            map(candidates, sample[:: -(-len(sample) // MOST_CANDIDATES)]),
            key=lambda guess: sum(self.mark(guess(other), other).right for other in sample),
        )

    def class_of(self, question: Posed) -> str | None:
        """The class of the question's answer, for recall and balance. None if it has no class."""
        return None

    def in_clip(self, label: str, start: float, end: float, slack: float) -> str:
        """Convert a label from the video's time to that of the clip from `start` to `end`."""
        return label

    def backwards(self, label: str, seconds: float) -> str:
        """Convert a label in a clip's time to the time of that clip played in reverse."""
        return label

    def in_picture(self, label: str, place: Callable[[float, float], tuple[float, float]]) -> str:
        """Convert a label from the source's picture to the published picture.

        `place` turns a point of the source into fractions of the published picture. They lie
        outside 0 to 1 if the point was cropped away. A ValueError says if nothing is left.
        """
        return label

    def agree(self, one: str, other: str) -> bool:
        """Whether two graders' labels count as the same."""
        return one == other

    def agree_on(self, question: Posed, one: str, other: str) -> bool:
        """Whether two labels of this question count as the same, given its tolerance."""
        return self.agree(one, other)

    def gives_up(self, statement: Statement, question: Posed) -> bool:
        """Whether a statement that holds no answer says that the model cannot tell."""
        return bool(GIVES_UP.search(" ".join(statement.sentences())))

    def parse(self, reply: str, question: Posed, *, explained: bool = False) -> Parsed:
        """Read the answer from a whole reply.

        A well-formed reply has one readable tag. With `explained`, it also has words outside it.
        """
        value = None
        for statement in statements_in(reply):
            value = self.read(statement, question)
            if value is None and self.gives_up(statement, question):
                value = UNCLEAR
            if value is not None:
                break
        if value not in (None, UNCLEAR) and not self.is_in_scale(str(value), question):
            return Parsed(None, False, is_off_scale=True)
        reasoned = not explained or is_explained(reply)
        well_formed = value is not None and reasoned and tags_in(reply) == 1
        if value == UNCLEAR and (option := question.unclear_option):
            value = option
        return Parsed(value, well_formed, is_option=value in (question.options or ()))
