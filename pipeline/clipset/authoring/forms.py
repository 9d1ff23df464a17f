"""A question as the page holds it, and as a row whose times and places are the source's."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, StringConstraints

from clipset.answers import ANSWER_TYPES, AnswerType, Posed, type_of
from clipset.authoring.browsing import view_of
from clipset.base import files
from clipset.building.footage import StreamCache
from clipset.errors import SheetError
from clipset.questions.annotations.asking import YES_NO, YES_OR_NO
from clipset.questions.annotations.join import in_sources_picture
from clipset.questions.annotations.rows import MOST_CLIPS
from clipset.questions.bindings import VideoKey
from clipset.questions.resolve import no_answer_in
from clipset.questions.times import ROUNDED_END, written
from clipset.questions.written import Shown, Written
from clipset.records import Clip, Question, Span

LONGEST_TEXT = 5000
Text = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, max_length=LONGEST_TEXT, pattern=r"^[^\x00-\x08\x0b\x0c\x0e-\x1f]*$"
    ),
]
Frame = Annotated[int, Field(ge=0)]
PLAIN_FIELDS = {"question", "answer_type", "tolerance", "pair", "group", "split", "note", "tags"}
"""The fields that a form and a row have in common."""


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


class Units:
    def __init__(self, stream_cache: StreamCache) -> None:
        self._stream_cache = stream_cache
        self.keys = {video_id(key): key for key in stream_cache.videos}

    def row(self, form: Form) -> Written:
        return Written(
            clips=list(map(self._shown, form.clips)),
            at=self._at(form),
            answer=self._answer(form),
            options=list(filter(None, form.options)),
            alternatives=list(filter(None, form.alternatives)),
            **form.model_dump(include=PLAIN_FIELDS),
        )

    def _key(self, marks: Marks) -> VideoKey:
        if marks.video not in self.keys:
            raise SheetError("That video is not in the dataset. Reload the page.")
        return self.keys[marks.video]

    def _seconds(self, marks: Marks) -> tuple[float, float]:
        key, (start, end) = self._key(marks), marks.span
        timeline = self._stream_cache.stream(key).timeline
        if not start < end <= len(timeline):
            raise SheetError(
                f"Frames {start} to {end} are no clip of {key[1]}, which has {len(timeline)} "
                "frames. Mark a start, and then a later end."
            )
        return float(timeline.time(start)), float(timeline.time(end))

    def _shown(self, marks: Marks) -> Shown:
        (source, name), (start, end) = self._key(marks), map(written, self._seconds(marks))
        if len(self._stream_cache.videos[source, name].stills) == 1:
            start = end = ""
        return Shown(source=source, filename=name, start=start, end=end, edit=marks.edit)

    def _at(self, form: Form) -> str:
        last, frame = form.clips[-1], form.pointed_at
        if not (form.kind and form.kind.needs_frame) or last.span.end - last.span.start == 1:
            return ""
        if frame is None or frame not in range(*last.span):
            raise SheetError("A point or a box refers to one frame. Choose one in the last clip.")
        return written(float(self._stream_cache.stream(self._key(last)).timeline.time(frame)))

    def _answer(self, form: Form) -> str:
        kind, first, last = form.kind, form.clips[0], form.clips[-1]
        if not (kind and form.answer) or no_answer_in(form.answer):
            return form.answer
        posed = Posed(answer_type=form.answer_type, answer=form.answer)
        try:
            if (frame := form.pointed_at) is not None:
                view = view_of(self._stream_cache, self._key(last), frame)
                return in_sources_picture(posed, view, is_mirrored=last.edit == "mirror")
            if kind.needs_time:
                start, end = self._seconds(first)
                return in_videos_time(posed, start, end, is_reversed=first.edit == "reverse")
        except ValueError as error:
            if kind.needs_time:
                what = "one time" if kind.needs_tolerance else "a start and a later end"
                start, end = self._seconds(first)
                raise SheetError(
                    f"This answer cannot be used: give {what} within the clip, from 0 to "
                    f"{end - start:.2f} s."
                ) from None
            raise SheetError(f"This answer cannot be used: {error}") from None
        return form.answer


def in_videos_time(posed: Posed, start: float, end: float, *, is_reversed: bool) -> str:
    """An answer about the clip from `start` to `end`, in the seconds of the whole video."""
    kind, seconds = type_of(posed), end - start
    label = kind.in_clip(kind.label(str(posed.answer), posed), 0, seconds, float(ROUNDED_END))
    label = kind.backwards(label, seconds) if is_reversed else label
    # Seen from the clip, the video begins at -start.
    return kind.in_clip(label, -start, seconds, float(ROUNDED_END))
