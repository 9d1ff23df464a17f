"""What `score` reports. Every share is a fraction, and every n counts questions."""

from collections.abc import Sequence

from pydantic import computed_field

from clipset.answers.reading import READER
from clipset.base.stats import Interval
from clipset.base.text import count, fold
from clipset.evaluate.run import public_name
from clipset.evaluate.statistics import Figure, Gap
from clipset.records import Record
from clipset.release.info import Filter, Making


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
    clustered: Interval | None
    agreement: JudgeAgreement | None = None


class RunFigure(Figure):
    """A run's figure, with what `score`, a table and the card all say of that run."""

    setup: str | None = None
    settings: str | None = None
    provider: str | None = None
    """Who served the model."""
    fps: float | None = None
    pictures: tuple[int, int] | None = None
    """The fewest and the most frames or tiles that a question really showed."""
    baseline: str | None = None
    """`student` or `program`. None for a vision-language model."""
    method: str | None = None
    """How a program or a person arrived at the answers."""
    abstained: float | None = None
    unparsed: float | None = None
    recall: dict[str, float] = {}
    failed_calls: int = 0
    drafted: int = 0
    """How many of the `n` questions this model drafted. It may find those easier."""
    vetted: list[str] = []
    """The tests for which this model was used to filter the questions. That biases its score."""
    judged_accuracy: float | None = None
    """The accuracy with a judge's verdicts. None if no saved verdict fits these replies."""
    judge: Judged | None = None


class Slice(Figure):
    """A figure, with the names that `score` gives its `of` and its `interval`."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def total(self) -> int:
        return self.of

    @computed_field  # type: ignore[prop-decorator]
    @property
    def clustered(self) -> Interval | None:
        return self.interval


class Score(RunFigure, Slice):
    """A run on one task. Its `total` counts the questions of the splits that the run touched."""

    accuracy: float | None  # type: ignore[assignment]
    """None if no reply could be scored."""
    reader: int = READER
    """The revision of the rule that read the replies."""
    coordinates: str | None = None
    """The convention in which points and boxes were read."""
    sample: int | None = None
    """How many questions the run set out to ask, if its replies say that it asked only some."""
    without: list[str] = []
    """The findings of vetting whose questions were left out of this score."""
    responses: int
    format_compliance: float
    baselines: dict[str, float]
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
        """Whether some reply that the run set out to get has no mark."""
        return self.n < min(self.sample or self.of, self.of) or self.missing_replies > 0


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
    return fold(public_name(model).rpartition("/")[2])
