"""What `score` reports. Every share is a fraction, and every n counts questions."""

import re
from collections.abc import Sequence

from pydantic import ConfigDict

from clipset.base.stats import Interval
from clipset.base.text import count, fold
from clipset.evaluate.predictions import public_name
from clipset.records import Record
from clipset.release.info import Filter, Making

METRIC_WORDS = {
    "paired_accuracy": "paired accuracy",
    "mra": "mean relative accuracy",
    "mean_iou": "mean IoU",
    "box_iou": "mean IoU of boxes",
    "pairwise_order": "pairwise order",
    "f1": "F1",
}
DIGEST = re.compile(r" \([0-9a-f]{6}\)$")
"""What `public_names` adds to tell apart two models of one name."""
VARIANT = re.compile(r"(?<=.)@.*")
"""What `with_variants_apart` adds to the name of a model that was run in several ways."""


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
    total: int = 0
    """How many questions the slice has, answered or not."""
    partial: bool = False
    accuracy: float
    wilson: Interval
    clustered: Interval | None = None


class Gap(Record):
    """This run's accuracy minus another's, on the clips that both answered."""

    n: int
    accuracy: float
    """The accuracy of the other run."""
    own_accuracy: float | None = None
    """The accuracy of this run on the same `n` questions."""
    partial: bool = False
    """Whether the two runs share only some of the questions."""
    gap: float
    interval: Interval | None
    changed: float = 0
    """The share of the shared questions on which the two runs gave different answers."""
    invites_unclear: bool = False
    """Whether the other run is blind, and had the earlier prompt, which let it abstain."""


class Failure(Record):
    clip_id: str
    label: str
    answer: str | None
    response: str
    question_id: str | None = None


class JudgeAgreement(Record):
    """How often a judge's verdict is the grade that a person gave without seeing it."""

    n: int
    """The number of replies that were graded."""
    graders: int
    share: float
    wilson: Interval
    kappa: float | None
    """Cohen's kappa. None if the judge and the people gave one and the same grade throughout."""

    def describe(self) -> str:
        low, high = self.wilson
        kappa = "" if self.kappa is None else f"; Cohen's kappa {self.kappa:.2f}"
        return (
            f"agrees with {count(self.graders, 'person', 'people')} on {self.share:.1%} of "
            f"{count(self.n, 'reply', 'replies')} (95% interval {low:.1%} to {high:.1%}{kappa})"
        )


class Judged(Record):
    """What stands behind `judged_accuracy`. Its counts are of replies."""

    name: str
    prompt_digest: str
    verdicts: int
    unjudged: int
    """The replies that need a verdict and have none. They keep the rule's mark."""
    partial: bool
    at_most: float
    """The judged accuracy if every unjudged reply were right."""
    clustered: Interval
    agreement: JudgeAgreement | None = None


class Score(_Figures):
    setup: str
    coordinates: str | None = None
    """The convention in which points and boxes were read."""
    n: int
    total: int = 0
    """How many questions the task has, in the splits that the run touched."""
    partial: bool = False
    """Whether `n` is less than `total`. Every figure then covers only those `n` questions."""
    sample: int | None = None
    """How many questions the run set out to ask, if its replies say that it asked only some."""
    drafted: int = 0
    """How many of the `n` questions this model drafted. It may find those easier."""
    vetted: list[str] = []
    """The tests for which this model was used to filter the questions. That biases its score."""
    without: list[str] = []
    """The findings of vetting whose questions were left out of this score."""
    responses: int
    accuracy: float | None
    judged_accuracy: float | None = None
    """The accuracy with a judge's verdicts. None if no saved verdict fits these replies."""
    judge: Judged | None = None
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
    cut_off_wrong: int = 0
    """How many of the `responses` were cut off, and count as wrong because the user chose so."""
    seeds: list[int] = []
    """The seeds that the replies were run with, where they record one."""
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: float | None = None
    """The tokens and the cost are totals, with ablations and failed calls. None if unrecorded."""
    missing: list[str]
    repeated: list[str]
    unknown: list[str]
    not_comparable: list[str]
    withheld: list[str]

    @property
    def is_unfinished(self) -> bool:
        """Whether some question that the run set out to ask has no mark."""
        return self.partial and self.n < (self.sample or self.total)


Scores = dict[str, dict[str, Score]]
"""Scores by model, then by task."""


def drafted_by(model: str, authorship: Sequence[Making]) -> set[str]:
    """The ids of the questions that a model of this name made."""
    return {
        question_id
        for making in authorship
        if _bare_name(making.model) == _bare_name(model)
        for question_id in making.question_ids
    }


def vetted_by(model: str, filters: Sequence[Filter]) -> list[str]:
    """The tests for which a model of this name was used to filter the questions."""
    own = (used for used in filters if _bare_name(used.model) == _bare_name(model))
    return list(dict.fromkeys(test for used in own for test in used.tests))


def _bare_name(model: str) -> str:
    """The name without its owner, folders or letter case, which differ between servers."""
    return fold(DIGEST.sub("", public_name(VARIANT.sub("", model))).rpartition("/")[2])
