"""Does a saved model do about as well without the pictures as with them?"""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from clipset.base.text import count
from clipset.checks import AuditContext, concerning
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.predictions import public_name
from clipset.records import Finding

SMALL_GAP = 0.05
FEWEST_SHARED = 10
"""Runs are compared on at least this many questions, or on all if the task has fewer."""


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
