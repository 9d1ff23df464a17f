"""What `score` reports. Every share is a fraction, and every n counts questions."""

from pydantic import ConfigDict

from clipset.base.stats import Interval
from clipset.records import Record

METRIC_WORDS = {
    "paired_accuracy": "paired accuracy",
    "mra": "mean relative accuracy",
    "mean_iou": "mean IoU",
    "box_iou": "mean IoU of boxes",
    "pairwise_order": "pairwise order",
    "f1": "F1",
}


class _Figures(Record):
    """Figures that may have extra fields: the mean of each metric of an answer type."""

    model_config = ConfigDict(extra="allow")

    def headline_metrics(self) -> dict[str, float]:
        figures = self.model_extra or {}
        found = {words: figures[name] for name, words in METRIC_WORDS.items() if name in figures}
        recalls = figures.get("recall_at", {})
        return found | {f"recall at {iou}": recall for iou, recall in recalls.items()}


class Slice(_Figures):
    n: int
    accuracy: float
    wilson: Interval
    clustered: Interval | None = None


class Gap(Record):
    """This run's accuracy minus another's, on the clips that both answered."""

    n: int
    accuracy: float
    """The accuracy of the other run."""
    gap: float
    interval: Interval | None
    changed: float = 0
    """The share of the shared questions on which the two runs gave different answers."""


class Failure(Record):
    clip_id: str
    label: str
    answer: str | None
    response: str
    question_id: str | None = None


class Score(_Figures):
    setup: str
    coordinates: str | None = None
    """The convention in which points and boxes were read."""
    n: int
    responses: int
    accuracy: float | None
    wilson: Interval | None
    clustered: Interval | None
    abstained: float
    unparsed: float
    format_compliance: float
    baselines: dict[str, float]
    recall: dict[str, float]
    by_source: dict[str, Slice]
    by_split: dict[str, Slice]
    by_family: dict[str, Slice]
    by_tier: dict[str, Slice]
    by: dict[str, dict[str, Slice]] = {}
    selection_f1: float | None = None
    over_selection: float | None = None
    ablations: dict[str, Gap]
    versus: dict[str, Gap]
    failures: list[Failure]
    failed_calls: int
    missing: list[str]
    repeated: list[str]
    unknown: list[str]
    not_comparable: list[str]
    withheld: list[str]


Scores = dict[str, dict[str, Score]]
"""Scores by model, then by task."""
