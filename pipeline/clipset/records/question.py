"""What is asked of a clip."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from clipset.answers import Posed
from clipset.base import files
from clipset.records.record import Record

Form = Literal["choice", "number", "numbers", "code"]
"""What an answer looks like."""
Split = Literal["train", "validation", "test", "ood"]
SPLITS: tuple[Split, ...] = get_args(Split)
OWN_TASK = "questions"
"""The task of every question that is a clip's own, and not put to all clips."""


@dataclass(frozen=True, kw_only=True)
class Question(Posed):
    """One thing asked of one clip: the unit of grading, scoring and difficulty."""

    question_id: str
    clip_id: str
    group: str
    split: str
    task: str
    question: str
    rules: str = ""
    is_own: bool = False
    """Whether it is the clip's own. A clip can have any number of those."""
    pair: str | None = None
    frame_times: Sequence[float] = ()
    tile_times: Sequence[float] = ()
    """When the clip's frames and tiles were taken, where the answer type needs to know."""
    label_origin: str | None = None
    difficulty: float | None = None
    unstable: bool | None = None

    @property
    def key(self) -> str:
        """What results call it within its task."""
        return self.question_id if self.is_own else self.clip_id


def step_of(question: Question) -> str:
    """What grades call it within its clip."""
    return question.question_id if question.is_own else question.task


def question_id(clip_id: str, *identity: object) -> str:
    """As opaque as the clip's id, which comes from the key."""
    return "q" + files.digest(clip_id, *identity)[:16]


class OwnQuestion(Record):
    """What a generated picture asks, and where it belongs."""

    split: str
    index: int
    family: str
    tier: int
    question: str
    fingerprint: str


class Generator(Record):
    """What a release says of how its pictures and questions were made."""

    revision: str
    commitments: dict[str, str]
    """The SHA-256 of each split's seed."""
    withheld: list[str]
    """The splits that are published without answers."""
