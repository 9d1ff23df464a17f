"""What is asked of a clip, who made the question, and which questions are judged together."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

from clipset.answers import ANSWER_TYPES, Posed
from clipset.answers.reading import UNCLEAR
from clipset.base import files
from clipset.base.record import Record

How = Literal["written", "drafted", "derived"]
ReviewStatus = Literal["", "accepted", "rejected"]
Form = Literal["choice", "number", "numbers", "code"]
"""What an answer looks like."""
Split = Literal["train", "validation", "test", "ood"]
SPLITS: tuple[Split, ...] = get_args(Split)
Showable = Literal["filmstrip", "frames", "tiles", "video"]
"""The modalities that a dataset can name as its default."""
OWN_TASK = "questions"
"""The task of every question that was written for one clip."""
FEWEST_WITH_ONE_WORDING, FEWEST_SHARING_OPTIONS = 6, 10


class Authorship(NamedTuple):
    how: How
    by: str
    """The author's name, the drafting model's name, or `clipset derive`."""
    status: ReviewStatus = ""
    reviewer: str = ""
    rewrite_of: str = ""
    """The key of the question that this one replaces, once it is accepted."""

    @property
    def saw_answer(self) -> list[str]:
        """The names of those who gave the question's answer, or accepted it."""
        names = ["" if self.how == "derived" else self.by, self.reviewer if self.status else ""]
        return list(filter(None, names))

    @property
    def awaits_review(self) -> bool:
        return self.how == "drafted" and not self.status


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


class QuestionSet(NamedTuple):
    """Questions that have the same options, so that their answers are classes."""

    name: str
    questions: list[Question]
    has_one_wording: bool
    """Whether it is one question that is put to most of the clips, as a task is."""


def by_task(questions: Iterable[Question]) -> dict[str, list[Question]]:
    found = defaultdict(list)
    for question in questions:
        found[question.task].append(question)
    return found


def share_options(questions: Sequence[Question]) -> bool:
    offered = {frozenset(question.options or ()) for question in questions}
    return len(offered) == 1 and all(offered) and not any(map(_lists_options, questions))


def _lists_options(question: Question) -> bool:
    kind = ANSWER_TYPES.get(question.answer_type)
    return bool(kind and kind.lists_options)


def question_sets(questions: Iterable[Question], *, with_lists: bool = False) -> list[QuestionSet]:
    """A set that is only a part of its task must have enough questions to be judged alone.

    With `with_lists`, an order or a set of options counts as a class too.
    """
    sets = []
    for task, members in by_task(questions).items():
        by_wording = defaultdict(list)
        by_options: dict[str, list[Question]] = defaultdict(list)
        for question in members:
            if question.options and (with_lists or not _lists_options(question)):
                by_wording[question.question, " or ".join(sorted(question.options))].append(
                    question
                )
        clips = len({question.clip_id for question in members})
        for (wording, options), alike in by_wording.items():
            if len(alike) == len(members):
                sets.append(QuestionSet(task, alike, True))
            elif len(alike) >= max(FEWEST_WITH_ONE_WORDING, clips / 2):
                sets.append(QuestionSet(wording, alike, True))
            else:
                by_options[options] += alike
        sets += [
            QuestionSet(options, alike, False)
            for options, alike in by_options.items()
            if len(alike) >= FEWEST_SHARING_OPTIONS
        ]
    return sets
