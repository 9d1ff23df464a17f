"""Leaving the questions that vetting has flagged out of a score."""

from collections.abc import Collection
from dataclasses import replace

from clipset.errors import ClipsetError
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.prompts import Benchmark
from clipset.records.vetting import JOINER, TAG


def without_flagged(
    benchmark: Benchmark, runs: list[MarkedRun], faults: Collection[str]
) -> tuple[Benchmark, list[MarkedRun]]:
    """The benchmark and its runs, as if it had no question that is tagged with one of `faults`."""
    questions = benchmark.listed
    if not any(TAG in question.tags for question in questions):
        raise ClipsetError(
            "--without: no question of this release has the tag `vetting`. Its owner adds it with "
            "`clipset vet NAME --write` and a build. In a withheld split, only the owner has it."
        )
    gone = {
        question.question_id
        for question in questions
        if any(fault in faults for fault in question.tags.get(TAG, "").split(JOINER))
    }
    left = [question for question in questions if question.question_id not in gone]
    if not left:
        raise ClipsetError("--without: every question is flagged, so none is left. Name fewer.")
    return replace(benchmark, listed=left), [
        replace(run, marks={k: marks for k, marks in run.marks.items() if k not in gone})
        for run in runs
    ]
