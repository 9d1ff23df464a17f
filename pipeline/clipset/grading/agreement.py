"""When graders' answers count as the same, and how far graders agree."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations
from statistics import fmean
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from clipset.answers import Posed, regions, type_of
from clipset.base.stats import Interval, kappa, wilson
from clipset.questions.resolve import Asked, no_answer_in
from clipset.records import UNCLEAR, UNSETTLED, Agreement, Question
from clipset.records.question import by_task, question_sets, share_options

LARGEST_TAP = 0.02
"""A box with shorter sides, as shares of the picture, is a tap that slipped."""
LEAST_INSIDE = 0.9
"""A mark lies inside a region if this share of it does."""
RESAMPLES = 2000
Answers = Mapping[str, Mapping[str, str]]
"""Answers by grader, and then by the `key` of the question."""
Votes = Mapping[str, Callable[[str], str | None]]
"""For each grader, a function that gives their answer to the question with an id."""
Weights = NDArray[np.float64]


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


def measure_all(questions: Sequence[Question], votes: Votes) -> dict[str, Agreement]:
    """The agreement on each task, and on each set within a task whose questions are alike."""

    def measured(members: Sequence[Question]) -> Agreement:
        answers = {
            grader: {q.key: vote for q in members if (vote := vote_on(q.question_id))}
            for grader, vote_on in votes.items()
        }
        if not share_options(members):
            return measure_own(answers, {question.key: question for question in members})
        found = measure(answers)
        by_type = {"choice": found.agreement} if found.n and members[0].is_own else {}
        return found.model_copy(update={"by_type": by_type})

    figures = {}
    for task, members in by_task(questions).items():
        figures[task] = measured(members)
        for part in question_sets(members):
            if len(part.questions) < len(members) and (found := measured(part.questions)).n:
                figures[f"{task}: {part.name}"] = found
    return figures


def measure(answers: Answers) -> Agreement:
    """Agreement on questions that share their options. `unclear` is an answer like any other."""
    graders = list(answers)
    clips = sorted({clip for given in answers.values() for clip in given})
    votes = {clip: tuple(answers[grader].get(clip) for grader in graders) for clip in clips}
    shared = {clip: cast for clip, cast in votes.items() if sum(v is not None for v in cast) > 1}
    statistic: Literal["cohen_kappa", "krippendorff_alpha"] = (
        "cohen_kappa" if len(graders) == 2 and len(shared) == len(votes) else "krippendorff_alpha"
    )
    if not shared:
        return Agreement(graders=graders, n=0, statistic=statistic)

    # Clips with the same votes are interchangeable, so resampling clips is reweighting patterns.
    patterns = Counter(sorted(shared.values(), key=str))
    labels = sorted({vote for cast in patterns for vote in cast if vote is not None})
    chosen = np.array(
        [[[vote == label for label in labels] for vote in cast] for cast in patterns], float
    )
    weights = np.array([list(patterns.values())], float)
    resampled = np.random.default_rng(0).multinomial(
        len(shared), weights[0] / len(shared), RESAMPLES
    )
    beyond_chance = _cohen if statistic == "cohen_kappa" else _krippendorff
    with np.errstate(invalid="ignore", divide="ignore"):
        kappa = float(beyond_chance(chosen, weights)[0]) if len(labels) > 1 else None
        spread = beyond_chance(chosen, resampled.astype(float))
    raw = float(weights[0] @ _agreeing_share(chosen) / len(shared))

    confusion: dict[str, Counter[str]] = {
        label: Counter(dict.fromkeys(labels, 0)) for label in labels
    }
    for cast, times in patterns.items():
        for first, second in combinations([vote for vote in cast if vote is not None], 2):
            confusion[first][second] += times
    return Agreement(
        graders=graders,
        n=len(shared),
        agreement=raw,
        agreement_interval=wilson(raw, len(shared)),
        statistic=statistic,
        kappa=kappa,
        interval=None if kappa is None else _middle(spread),
        confusion={label: dict(row) for label, row in confusion.items()},
        disagreements={
            clip: {
                grader: vote for grader, vote in zip(graders, cast, strict=True) if vote is not None
            }
            for clip, cast in shared.items()
            if len(set(cast) - {None}) > 1
        },
    )


def measure_own(answers: Answers, questions: Mapping[str, Question]) -> Agreement:
    """Agreement on questions whose answers are no common classes. Each has its own chance."""
    shares, chances = defaultdict(list), []
    disagreements: dict[str, dict[str, str]] = {}
    for name, question in questions.items():
        votes = {grader: given[name] for grader, given in answers.items() if name in given}
        if len(votes) > 1:
            share = fmean(alike(question, *pair) for pair in combinations(votes.values(), 2))
            shares[question.answer_type].append(share)
            chances.append(_chance_of_agreeing(question, votes.values()))
            disagreements |= {name: votes} if share < 1 else {}
    if not chances:
        return Agreement(graders=list(answers), n=0, statistic="brennan_prediger_kappa")
    raw, chance = fmean(chain(*shares.values())), fmean(chances)
    low, high = wilson(raw, len(chances))
    room = 1 - chance
    return Agreement(
        graders=list(answers),
        n=len(chances),
        agreement=raw,
        agreement_interval=(low, high),
        statistic="brennan_prediger_kappa",
        kappa=kappa(raw, chance),
        interval=((low - chance) / room, (high - chance) / room) if room > 0 else None,
        disagreements=disagreements,
        by_type={name: fmean(own) for name, own in sorted(shares.items())},
    )


def _chance_of_agreeing(question: Question, votes: Iterable[str]) -> float:
    """For a place or a moment, it depends on what the graders marked, and not on the label."""
    kind, marked = type_of(question), [vote for vote in votes if not no_answer_in(vote)]
    if not (kind.needs_frame or kind.needs_tolerance):
        return kind.chance(question)
    return fmean([kind.chance(replace(question, answer=vote)) for vote in marked] or [0])


def _agreeing_share(chosen: Weights) -> Weights:
    """For each pattern of votes, the share of pairs of graders who agree."""
    counts = chosen.sum(axis=1)
    voters = counts.sum(axis=1)
    return np.asarray((counts * (counts - 1)).sum(axis=1) / (voters * (voters - 1)))


def _cohen(chosen: Weights, weights: Weights) -> Weights:
    shares = weights / weights.sum(axis=1, keepdims=True)
    by_chance = ((shares @ chosen[:, 0]) * (shares @ chosen[:, 1])).sum(axis=1)
    return np.asarray((shares @ _agreeing_share(chosen) - by_chance) / (1 - by_chance))


def _krippendorff(chosen: Weights, weights: Weights) -> Weights:
    counts = chosen.sum(axis=1)
    totals = weights @ counts
    votes = totals.sum(axis=1)
    observed = weights @ (counts.sum(axis=1) * (1 - _agreeing_share(chosen)))
    expected = (votes**2 - (totals**2).sum(axis=1)) / (votes - 1)
    return np.asarray(1 - observed / expected)


def _middle(values: Weights) -> Interval:
    low, high = np.percentile(values[np.isfinite(values)], [2.5, 97.5])
    return float(low), float(high)
