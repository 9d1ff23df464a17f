"""When graders' answers count as the same, and the one label that they then come to."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from clipset.answers import Posed, regions, type_of
from clipset.questions.resolve import Asked, no_answer_in
from clipset.records import UNCLEAR, UNSETTLED, Question

LARGEST_TAP = 0.02
"""A box with shorter sides, as shares of the picture, is a tap that slipped."""
LEAST_INSIDE = 0.9
"""A mark lies inside a region if this share of it does."""


def same_label(question: Question, first: str, second: str) -> bool:
    if not {UNCLEAR, UNSETTLED}.isdisjoint((first, second)):
        return first == second
    return type_of(question).agree_on(question, first, second)


def alike(question: Question, first: str, second: str) -> bool:
    """Whether two graders' answers count as the same."""
    marks = [as_meant(question, first), as_meant(question, second)]
    return same_label(question, *marks) or _confirm_region(question, marks)


def consensus(question: Question, answers: Sequence[str]) -> str:
    """The label for graders' answers that agree. Boxes and moments are averaged.

    Marks inside the question's region confirm it. Other clicks show no region, and stay
    `unsettled`.
    """
    kind, answers = type_of(question), [as_meant(question, answer) for answer in answers]
    if no_answer_in(answers[0]):
        return answers[0]
    if kind.needs_tolerance:
        return kind.label(f"{fmean(map(float, answers)):.3f}", question)
    if not kind.needs_frame:
        return answers[0]
    if _confirm_region(question, answers):
        return str(question.answer)
    drawn = [regions.shapes_of(answer) for answer in answers if not is_click(question, answer)]
    if not drawn:
        return UNSETTLED
    if any(len(shapes) > 1 or len(shapes[0]) > 2 for shapes in drawn):
        return regions.written(drawn[0])
    corners = zip(*(box for (box,) in drawn), strict=True)
    return regions.written(
        [[(fmean(x for x, _ in spots), fmean(y for _, y in spots)) for spots in corners]]
    )


def is_click(question: Posed, answer: str) -> bool:
    is_place = type_of(question).needs_frame and not no_answer_in(answer)
    return is_place and len(regions.shapes_of(answer)[0]) == 1


def as_meant(question: Posed, answer: str) -> str:
    """A grader's answer, with a tap that slipped as the click that it was meant to be."""
    if type_of(question).widget != "point" or no_answer_in(answer):
        return answer
    spots = [spot for shape in regions.shapes_of(answer) for spot in shape]
    left, top, right, bottom = regions.bounds_of(spots)
    is_tap = max(right - left, bottom - top) < LARGEST_TAP
    return regions.written([[regions.centre_of(spots)]]) if is_tap else answer


def with_stated_region(asked: Asked) -> Question:
    """The question, with a region that marks can confirm even while its label is unsettled."""
    question, stated = asked.question, asked.claims.stated_answer
    if question.answer or not type_of(question).needs_frame or not stated or no_answer_in(stated):
        return question
    return replace(question, answer=stated)


def _confirm_region(question: Question, marks: Sequence[str]) -> bool:
    """Whether each mark lies inside the region of a `point` question, or draws it again."""
    if type_of(question).widget != "point" or not question.answer or any(map(no_answer_in, marks)):
        return False
    region = regions.shapes_of(question.answer)

    def is_inside(mark: str) -> bool:
        shapes = regions.shapes_of(mark)
        if is_click(question, mark):
            return regions.contains(region, shapes[0][0])
        outside = regions.area_of([*shapes, *region]) - regions.area_of(region)
        return outside <= (1 - LEAST_INSIDE) * regions.area_of(shapes)

    others = [mark for mark in marks if not is_inside(mark)]
    redrawn = all(same_label(question, mark, question.answer) for mark in others)
    return redrawn and len(others) < len(marks)
