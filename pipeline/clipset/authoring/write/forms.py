"""A question as the page holds it: its clips in frames, and its answer in the cut clip's units."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints

from clipset.answers import ANSWER_TYPES, AnswerType, type_of
from clipset.base import files
from clipset.questions.annotations.places import MOST_CLIPS
from clipset.questions.annotations.types import YES_NO, YES_OR_NO
from clipset.questions.bindings import VideoKey
from clipset.records import Clip, Question, Span

LONGEST_TEXT = 5000
Text = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, max_length=LONGEST_TEXT, pattern=r"^[^\x00-\x08\x0b\x0c\x0e-\x1f]*$"
    ),
]
Frame = Annotated[int, Field(ge=0)]


def video_id(key: VideoKey) -> str:
    return "v" + files.digest(key)[:16]


class Marks(BaseModel):
    """One clip. If `start` equals `end`, it is that one frame."""

    video: str
    start: Frame
    end: Frame
    edit: Literal["", "reverse", "mirror"] = ""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end + (self.start == self.end))

    @classmethod
    def of(cls, clip: Clip) -> Self:
        video, (start, end) = video_id(clip.video_key), clip.span
        return cls(video=video, start=start, end=end, edit=clip.edit or "")


class Form(BaseModel):
    clips: list[Marks] = Field(min_length=1, max_length=MOST_CLIPS)
    question: Text = ""
    answer_type: Text = ""
    options: list[Text] = []
    answer: Text = ""
    alternatives: list[Text] = []
    at: Frame | None = None
    """The frame of the last clip's video that a point or a box refers to."""
    tolerance: Text = ""
    pair: Text = ""
    group: Text = ""
    split: Text = ""
    note: Text = ""
    tags: dict[Text, Text] = {}

    @property
    def kind(self) -> AnswerType | None:
        return ANSWER_TYPES.get(self.answer_type)

    @property
    def pointed_at(self) -> int | None:
        """`at`, if the answer is a place. A clip of one frame needs none."""
        if not (self.kind and self.kind.needs_frame):
            return None
        start, end = self.clips[-1].span
        return start if end - start == 1 else self.at

    @classmethod
    def of(cls, question: Question, clips: Sequence[Clip], answer: str) -> "Form":
        """The form of a planned question. `clips` end with the frame, if it points at one."""
        is_place = type_of(question).needs_frame
        is_yes_no = list(question.options or ()) == YES_NO
        # A frame that is cut from the clip before it is that clip's `at`, and no clip of its own.
        has_own_frame = is_place and len(clips) > 1 and _lies_in(clips[-1], clips[-2])
        return cls.model_construct(
            clips=list(map(Marks.of, clips[:-1] if has_own_frame else clips)),
            question=question.question,
            answer_type=YES_OR_NO if is_yes_no else question.answer_type,
            options=[] if is_yes_no else list(question.options or ()),
            answer=answer,
            alternatives=list(question.alternatives),
            at=clips[-1].start_frame if is_place else None,
            tolerance=f"{question.tolerance_sec:g}" if question.tolerance_sec else "",
            tags=dict(question.tags),
        )


def _lies_in(frame: Clip, clip: Clip) -> bool:
    is_alike = (frame.video_key, frame.edit == "mirror") == (clip.video_key, clip.edit == "mirror")
    return is_alike and clip.start_frame <= frame.start_frame <= clip.end_frame
