"""The questions of one clip, and which of the labels that are offered for each is its label."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from clipset.answers import Posed, type_of
from clipset.answers.reading import DECORATION
from clipset.base.text import fold, some
from clipset.records import UNCLEAR, UNSETTLED, Claim, Label, Question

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


@dataclass
class Annotation:
    asked: dict[str, Asked] = field(default_factory=dict)
    """Every question about the clip, answered or not, by its id. The tasks come first."""
    shown_by: list[Asked] = field(default_factory=list)
    """The questions that show this clip after another."""
    cells: dict[str, str] = field(default_factory=dict)
    """The context columns, `license`, `credit`, `group` and `split`, as they are stated."""
    group: str = ""
    split: str = ""
    """The clip's group and split, once all the clips of its recording are known."""
    outdated: bool = False
    """Whether a label is not used, because it was given to other pictures."""
    dropped: dict[str, str] = field(default_factory=dict)
    """Why a repair took out the clip or one of its questions, by that id."""
    is_dropped: bool = False
    overruled: dict[str, str] = field(default_factory=dict)
    """What the sheet said before grades were merged into it, by task."""

    @property
    def of_tasks(self) -> list[Asked]:
        return [asked for asked in self.asked.values() if not asked.question.is_own]

    @property
    def for_tasks(self) -> bool:
        """False for a clip that is cut only for questions that were written for it."""
        return bool(self.of_tasks)

    @property
    def labels(self) -> dict[str, Label]:
        """The label of each task that has one."""
        return {asked.question.task: asked.winner.label for asked in self.of_tasks if asked.winner}

    @property
    def questions(self) -> list[Question]:
        """The questions that were written for this clip, answered or not."""
        return [asked.question for asked in self.asked.values() if asked.question.is_own]

    @property
    def obstacles(self) -> dict[str, str]:
        """Why some of `questions` stay out of the release, by their id."""
        return {
            question_id: asked.obstacle
            for question_id, asked in self.asked.items()
            if asked.obstacle and asked.question.is_own
        }

    @property
    def obstacle(self) -> str:
        """Why the tasks are not asked of this clip in the release."""
        unresolved = (
            a.obstacle for a in self.of_tasks if a.obstacle in (UNCLEAR, UNSETTLED, FLAGGED)
        )
        return DROPPED if self.is_dropped else min(unresolved, default=UNLABELLED)

    def released(self) -> list[Question]:
        """The questions that go into the release. The tasks go together, or not at all."""
        has_every_label = not any(asked.obstacle for asked in self.of_tasks)
        return [
            asked.question
            for asked in self.asked.values()
            if not asked.obstacle and (asked.question.is_own or has_every_label)
        ]

    def is_released(self) -> bool:
        return bool(self.released()) or any(not asked.obstacle for asked in self.shown_by)

    def is_ungraded(self) -> bool:
        is_decided = self.released() or self.dropped or self.obstacle in (UNCLEAR, FLAGGED)
        return bool(self.asked) and not is_decided


def waiting_drafts(annotations: Iterable[Annotation]) -> list[Question]:
    """The drafts that stay out of the release until a person accepts them."""
    all_asked = (asked for annotation in annotations for asked in annotation.asked.values())
    return [asked.question for asked in all_asked if asked.obstacle == UNREVIEWED]


def hold_back_incomplete(annotations: Mapping[str, Annotation], prepared: Collection[str]) -> None:
    """Keep out each question that shows a clip which could not be cut."""
    for annotation in annotations.values():
        for asked in annotation.shown_by:
            if not all(clip_id in prepared for clip_id in asked.question.clip_ids):
                asked.obstacle = INCOMPLETE
