"""Which of the labels that are offered for a question is its label, and why."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from clipset.answers import Posed, type_of
from clipset.answers.reading import DECORATION
from clipset.base.text import fold, some
from clipset.records import UNCLEAR, UNSETTLED, Claim, Question

UNLABELLED, UNTYPED, DROPPED, INCOMPLETE = "unlabelled", "untyped", "dropped", "incomplete"
UNREVIEWED, FLAGGED = "unreviewed", "flagged"
RULE_WORDS = {
    "construction": "it is known by construction",
    "settlement": "the grades were settled",
    "stated": "it is stated",
    "source": "it is the source's own label",
    "assume": "it is assumed for the whole source, in params.yaml",
}


class Settlement(NamedTuple):
    """What `agree --write` made of the votes on a question."""

    claim: Claim
    stated_then: str
    """The answer that the sheet or the questions file had at that time."""


class Claims(NamedTuple):
    """All that is offered for one question."""

    stated: Claim | None = None
    """From the sheet or the questions file."""
    source: Claim | None = None
    assumed: Claim | None = None
    settlement: Settlement | None = None

    @property
    def stated_answer(self) -> str:
        return self.stated.label.value if self.stated else ""

    @property
    def is_corrected(self) -> bool:
        """Whether the owner has stated another answer since the grades were settled."""
        if not (self.stated and self.settlement):
            return False
        return self.stated_answer != self.settlement.stated_then


def resolve(claims: Claims) -> Claim | None:
    """The first of: construction, a settlement, the stated answer, the source's label, `assume`."""
    for claim in (claims.source, claims.stated):
        if claim and claim.label.origin == "generated":
            return claim if claim is claims.stated else claim._replace(rule="construction")
    given = claims.stated or claims.source or claims.assumed
    if claims.settlement and claims.settlement.stated_then == claims.stated_answer:
        settled = claims.settlement.claim
        if given is None or settled.label.outranks(given.label):
            return settled
    return given


@dataclass(slots=True)
class Asked:
    """A question about a clip, with its label and the reason for that label."""

    question: Question
    """Its `answer` is None if there is no label, or if the label is `unclear` or `unsettled`."""
    claims: Claims
    winner: Claim | None
    obstacle: str | None
    """Why the question stays out of the release, if it does."""

    @classmethod
    def resolved(cls, question: Question, claims: Claims) -> "Asked":
        if (winner := resolve(claims)) is None:
            return cls(replace(question, answer=None), claims, None, UNLABELLED)
        label = winner.label
        if question.answer and fold(label.value) not in map(
            fold, (question.answer, *question.alternatives)
        ):  # They were other words for the answer that has been replaced.
            question = replace(question, alternatives=())
        if not label.is_answer(question.options):
            answer, obstacle = None, label.value
        else:
            answer, obstacle = label.value, None
        return cls(
            replace(question, answer=answer, label_origin=label.origin), claims, winner, obstacle
        )


def no_answer_in(typed: str) -> str | None:
    """`unclear` or `unsettled`, if that is all that `typed` says, in any letter case."""
    word = fold(typed).strip(DECORATION + "?")
    return word if word in (UNCLEAR, UNSETTLED) else None


def label_value(typed: str, question: Posed) -> str:
    """What someone typed, as a label's value. A ValueError says what is wrong with it."""
    is_option = fold(typed) in map(fold, question.options or ())
    if not is_option and (word := no_answer_in(typed)):
        return word
    return type_of(question).label(typed.strip(), question)


def untyped_questions(questions: list[Question]) -> tuple[str, str]:
    """What to say of unanswered questions whose type is unknown, and the fix."""
    wordings = some(dict.fromkeys(f"'{question.question}'" for question in questions), 3)
    return (
        f"What kind of answer do these questions take? They have no answer and no options: "
        f"{wordings}.",
        "Give them options, or an `answer_type`: yes_no, number, span or text. It can be a column "
        "of the file, or a key under `questions` in params.yaml.",
    )
