"""What the models' results say about each question."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import fmean

from clipset.evaluate.marking import Mark, MarkedRun


@dataclass(frozen=True)
class Rating:
    difficulty: float
    """1 minus the pass rate, with each model counting once."""
    unstable: bool | None
    """Whether a model changed its answer between repeats; None if nothing was repeated."""


def rate(runs: list[MarkedRun]) -> dict[str, Rating]:
    marked: dict[str, dict[str, list[list[Mark]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if run.saw_clip:
            for key, marks in run.marks.items():
                marked[key][run.model].append(marks)
    return {key: _rating(list(by_model.values())) for key, by_model in marked.items()}


def _rating(models: list[list[list[Mark]]]) -> Rating:
    runs = [run for model in models for run in model]
    repeated = [run for run in runs if len(run) > 1]
    return Rating(
        difficulty=round(
            1 - fmean(fmean(mark.right for run in model for mark in run) for model in models), 4
        ),
        unstable=any(len({mark.parsed.value for mark in run}) > 1 for run in repeated)
        if repeated
        else None,
    )
