"""From an answer in the source's seconds and pixels to one in the published clip's."""

import math
from dataclasses import replace
from functools import partial

from clipset.answers import Posed, type_of
from clipset.media.timeline import Timeline
from clipset.questions.annotations.sheet import QuestionSheet
from clipset.questions.resolve import no_answer_in
from clipset.questions.sheets.sheet import QuestionRow
from clipset.questions.times import ROUNDED_END
from clipset.records import UNSETTLED, Clip, Question, View

OVERHANG = 0.01
"""How far a rounded coordinate may lie outside the picture, as a fraction of it."""


def in_clips_time(
    question: Question, clip: Clip, timeline: Timeline, sheet: QuestionSheet, row: QuestionRow
) -> str | None:
    """The question's answer in the clip's seconds, or None if the row is refused."""
    kind = type_of(question)
    in_clip = partial(kind.in_clip, str(question.answer), clip.start_sec, clip.end_sec)
    try:
        # A typed start or end lies up to a frame from the clip's own.
        answer = in_clip(float(timeline.duration / len(timeline) + ROUNDED_END))
    except ValueError as error:
        try:
            answer = in_clip(math.inf)
        except ValueError:
            raise error from None
        if kind.needs_tolerance:  # Trimming would move the moment.
            raise
        if not sheet.may_trim(row, str(error)):
            return None
    return (
        kind.backwards(answer, clip.end_sec - clip.start_sec) if clip.edit == "reverse" else answer
    )


def in_published_picture(
    answer: str, question: Question, frame: Clip, view: View | None, in_pixels: bool
) -> str:
    """The answer as fractions of the published frame. Before that is cut, it is only checked."""
    if in_pixels and not view:
        return answer
    width, height = view.source_size if view and in_pixels else (1, 1)
    left, top, right, bottom = view.kept if view else (0, 0, 1, 1)

    def place(x: float, y: float) -> tuple[float, float]:
        if max(x / width, y / height) > 1 + OVERHANG:
            fix = (
                f"Its picture has {width}x{height} pixels. Correct it."
                if in_pixels
                else "For pixels, add `coordinates: pixels` under `questions` in params.yaml."
            )
            raise ValueError(f"its point ({x:g}, {y:g}) lies outside the picture. {fix}")
        across, down = (x / width - left) / (right - left), (y / height - top) / (bottom - top)
        return 1 - across if frame.edit == "mirror" else across, down

    return type_of(question).in_picture(answer, place)


def in_sources_picture(posed: Posed, view: View, *, is_mirrored: bool) -> str:
    """An answer about the published frame, in fractions of the source's upright picture."""
    kind, (left, top, right, bottom) = type_of(posed), view.kept

    def place(x: float, y: float) -> tuple[float, float]:
        return left + (1 - x if is_mirrored else x) * (right - left), top + y * (bottom - top)

    inside = kind.in_picture(kind.label(str(posed.answer), posed), lambda x, y: (x, y))
    return kind.in_picture(inside, place)


def recropped(answer: str, question: Question, frame: Clip, old: View, new: View) -> str:
    """A place that was marked under another crop. It is `unsettled` if it is now cropped away."""
    if no_answer_in(answer):
        return answer
    marked = replace(question, answer=answer)
    try:
        in_source = in_sources_picture(marked, old, is_mirrored=frame.edit == "mirror")
        return in_published_picture(in_source, question, frame, new, in_pixels=False)
    except ValueError:
        return UNSETTLED
