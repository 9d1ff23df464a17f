"""When graders' answers count as the same, and the one label that they then come to."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from clipset.answers import Posed, regions, type_of
from clipset.labels.resolve import Asked, no_answer_in
from clipset.records import UNCLEAR, UNSETTLED, Question


def alike(question: Question | None, first: str, second: str) -> bool:
    """Whether two labels for a question count as the same."""
    if question is None or not {UNCLEAR, UNSETTLED}.isdisjoint((first, second)):
        return first == second
    agree = type_of(question).agree_on(question, first, second)
    return agree or _are_clicks_on_answer(question, [first, second])


def consensus(question: Question, answers: Sequence[str]) -> str:
    """The label for answers that agree. Boxes and moments are averaged.

    Clicks show no region. They confirm the region that the question has, or stay `unsettled`.
    """
    kind = type_of(question)
    if no_answer_in(answers[0]):
        return answers[0]
    if kind.needs_tolerance:
        return kind.label(f"{fmean(map(float, answers)):.3f}", question)
    if not kind.needs_frame:
        return answers[0]
    drawn = [regions.shapes_of(answer) for answer in answers if not is_click(question, answer)]
    if not drawn:
        return str(question.answer) if _are_clicks_on_answer(question, answers) else UNSETTLED
    if any(len(shapes) > 1 or len(shapes[0]) > 2 for shapes in drawn):
        return regions.written(drawn[0])
    corners = zip(*(box for (box,) in drawn), strict=True)
    return regions.written(
        [[(fmean(x for x, _ in spots), fmean(y for _, y in spots)) for spots in corners]]
    )


def is_click(question: Posed, answer: str) -> bool:
    is_place = type_of(question).needs_frame and not no_answer_in(answer)
    return is_place and len(regions.shapes_of(answer)[0]) == 1


def with_stated_region(asked: Asked) -> Question:
    """The question, with a region that clicks can confirm even while its label is unsettled."""
    question, stated = asked.question, asked.claims.stated_answer
    if question.answer or not type_of(question).needs_frame or not stated or no_answer_in(stated):
        return question
    return replace(question, answer=stated)


def _are_clicks_on_answer(question: Question, answers: Sequence[str]) -> bool:
    return bool(question.answer) and all(
        is_click(question, answer) and type_of(question).mark(answer, question).right
        for answer in answers
    )
