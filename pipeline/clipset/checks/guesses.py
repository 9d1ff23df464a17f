"""Does a blind habit, or a model without the pictures, answer the questions?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from clipset.answers import type_of
from clipset.base.text import count
from clipset.checks import AuditContext, concerning
from clipset.checks.probes.words import MOST_QUESTIONS, probe_blindly
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.predictions import public_name
from clipset.records import Finding, Question

FALSE_ALARMS = 0.01
"""The significance level of all guesses at one answer type together."""
LEAST_GAIN = 0.05
DOES_WELL, FEWEST_RIGHT = 0.5, 4
"""A place or a moment that is right this often is reported, even if chance is as high."""
FEWEST_TO_PASS = 10
FIXES = {
    "point": "Ask about things in other parts of the picture, and draw tight regions.",
    "box": "Ask about things of other sizes, in other parts of the picture.",
    "moment": "Cut the clips so that the moment falls at different times, or lower the tolerance.",
    "order": "Word the options so that they do not tell their place, and add other orders.",
    "several": "Add false options, and let each option be true in some clips and false in others.",
}
SMALL_GAP = 0.05
FEWEST_SHARED = 10
"""Runs are compared on at least this many questions, or on all if the task has fewer."""


def check_guesses(subject: AuditContext) -> Iterator[Finding]:
    of_type = defaultdict(list)
    for question in sorted(subject.questions, key=attrgetter("key")):
        if type_of(question).blind_guesses([]):
            of_type[question.answer_type].append(question)
    for name in sorted(of_type):
        yield verdict(of_type[name][:MOST_QUESTIONS])


def verdict(questions: Sequence[Question]) -> Finding:
    """The finding for questions of one answer type."""
    kind, name, total = type_of(questions[0]), questions[0].answer_type, len(questions)
    outcomes = probe_blindly(questions)
    best, chance = outcomes[0], sum(map(kind.chance, questions)) / total
    share = len(best.right) / total
    figures = f"{best.guess} answers {len(best.right)} of {total}, and chance is {chance:.0%}"
    beats_luck = best.p <= FALSE_ALARMS / len(outcomes) and share >= chance + LEAST_GAIN
    does_well = not kind.lists_options and share >= DOES_WELL and len(best.right) >= FEWEST_RIGHT
    if beats_luck or does_well:
        return Finding(
            check="guesses",
            level="warn",
            message=f"The `{name}` questions can be guessed without looking: {figures}.",
            fix=FIXES.get(name, "Add questions with other answers."),
            **concerning(best.right),
        )
    if total < FEWEST_TO_PASS:
        return Finding(
            check="guesses",
            level="unknown",
            message=f"With {count(total, f'`{name}` question')}, it cannot be told whether a "
            f"blind guess does well: {figures}.",
            fix=f"The test needs {FEWEST_TO_PASS} questions of the type.",
        )
    return Finding(
        check="guesses",
        level="pass",
        message=f"No blind guess does well on the `{name}` questions. At best, {figures}.",
    )


class _Comparison(NamedTuple):
    """Two runs' accuracies on the questions that both answered."""

    n: int
    full: float
    blind: float
    answered_blind: frozenset[str]
    """The ids of the questions on which the blind run scored."""

    @property
    def gap(self) -> float:
        return round(self.full - self.blind, 9)


def check_blind_runs(subject: AuditContext) -> Iterator[Finding]:
    blind_runs = [run for run in subject.runs if run.setup.is_blind]
    for model, task in sorted({(run.model, run.task) for run in blind_runs}):
        runs = [run for run in subject.runs if (run.model, run.task) == (model, task)]
        # One full run that does clearly better shows that the pictures help.
        compared = [
            max(comparisons, key=lambda comparison: comparison.gap)
            for blind in runs
            if blind.setup.is_blind and (comparisons := list(_compare(subject, blind, runs)))
        ]
        closest = min(compared, key=lambda comparison: comparison.gap, default=None)
        if closest and closest.gap <= SMALL_GAP:
            yield Finding(
                check="blind_run",
                level="warn",
                message=f"On '{task}', {public_name(model)} scores {closest.blind:.0%} blind and "
                f"{closest.full:.0%} with the pictures, on the {count(closest.n, 'question')} "
                "that both runs have.",
                fix="Either the questions need no pictures, or this model cannot use them. "
                "`clipset vet` finds the questions that are answered blind.",
                **concerning(
                    q for q in subject.of_task(task) if q.question_id in closest.answered_blind
                ),
            )


def _compare(
    subject: AuditContext, blind: MarkedRun, runs: list[MarkedRun]
) -> Iterator[_Comparison]:
    """Compare a blind run with each full run that has enough of its questions."""
    unseen = blind.scores()
    splits = {q.split for q in subject.of_task(blind.task) if q.question_id in unseen}
    available = sum(question.split in splits for question in subject.of_task(blind.task))
    for seen in (run.scores() for run in runs if run.saw_clip):
        shared = [key for key in seen if key in unseen]
        if shared and len(shared) >= min(FEWEST_SHARED, available):
            yield _Comparison(
                len(shared),
                fmean(map(seen.__getitem__, shared)),
                fmean(map(unseen.__getitem__, shared)),
                frozenset(key for key in shared if unseen[key]),
            )
