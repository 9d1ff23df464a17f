"""What is asked of a clip."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from clipset.answers import Posed
from clipset.answers.reading import UNCLEAR
from clipset.base import files
from clipset.base.record import Record
from clipset.records.authorship import Authorship

Form = Literal["choice", "number", "numbers", "code"]
"""What an answer looks like."""
Split = Literal["train", "validation", "test", "ood"]
SPLITS: tuple[Split, ...] = get_args(Split)
Showable = Literal["filmstrip", "frames", "tiles", "video"]
"""The modalities that a dataset can name as its default."""
OWN_TASK = "questions"
"""The task of every question that was written for one clip."""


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
    """Whether it was written for this clip, and not put to every clip by a task."""
    first_asked: str | None = None
    """The wording before it was mended. It keeps the question's id and grades, and is private."""
    occurrence: int = 1
    """2 for the second question on a clip with the same wording and options, and so on."""
    other_clip_ids: Sequence[str] = ()
    """The clips that are shown after the first, in order."""
    other_footage: Sequence[str] = ()
    """What else its grades depend on: the footage of those clips, and the crop of a frame."""
    pair: str | None = None
    frame_times: Sequence[float] = ()
    tile_times: Sequence[float] = ()
    """When the clip's frames and tiles were taken, where the answer type needs to know."""
    label_origin: str | None = None
    authorship: Authorship | None = None
    """Known for the questions that were made with clipset. It is private."""
    difficulty: float | None = None
    unstable: bool | None = None

    @property
    def clip_ids(self) -> list[str]:
        return [self.clip_id, *self.other_clip_ids]

    @property
    def key(self) -> str:
        """What reports call this question: a task's question goes by its clip's id."""
        return self.question_id if self.is_own else self.clip_id

    @property
    def name(self) -> str:
        """What a message calls this question."""
        return f"'{self.question}'" if self.is_own else self.task

    @property
    def identity(self) -> str:
        """What makes this the same question again, apart from its clip and its occurrence."""
        if not self.is_own:
            return self.task
        return json.dumps([self.first_asked or self.question, sorted(self.options or ())])

    def id_on(self, clip_id: str) -> str:
        if self.is_own:
            return question_id(clip_id, self.identity, self.occurrence, *self.other_clip_ids)
        return question_id(clip_id, self.identity)

    @property
    def crop(self) -> str:
        """What the crop keeps of the frame that is pointed at, as text. Empty without a crop."""
        return "".join(self.other_footage[len(self.other_clip_ids) :])

    def under_crop(self, crop: str) -> "Question":
        footage = self.other_footage[: len(self.other_clip_ids)]
        return replace(self, other_footage=(*footage, crop) if crop else footage)

    @property
    def wordings(self) -> list[str]:
        """Each wording under which it may have been graded, the first one first."""
        return [self.first_asked, self.question] if self.first_asked else [self.question]

    def grade_keys(self, footage: str) -> list[str]:
        """The keys that its grades may be stored under. New grades take the first.

        A key outlives the id key. It changes with the pictures, the wording or the options.
        """
        # A grader could always answer `unclear`, so making it a task's choice keeps the grades.
        options = [sorted(name for name in self.options or () if self.is_own or name != UNCLEAR)]
        if options == [["no", "yes"]]:
            options.append([])  # Format 2 took a yes or no among other words for free text.
        rest: list[object] = [] if self.is_own else [self.task]
        rest += [self.occurrence] if self.occurrence > 1 else []
        rest += self.other_footage
        return [
            "k" + files.digest(footage, wording, offered, *rest)[:15]
            for wording in self.wordings
            for offered in options
        ]


def question_id(clip_id: str, *identity: object) -> str:
    """A question's id. It is as opaque as the clip's id, which comes from the key."""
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
