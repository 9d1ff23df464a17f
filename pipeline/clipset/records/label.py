"""The true answer to a question, who gave it, and how far graders agree on it."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal, NamedTuple

from clipset.answers.reading import UNCLEAR
from clipset.base.record import Record

LabelOrigin = Literal["human", "model", "source", "generated", "assumed", "unstated"]
UNSETTLED = "unsettled"
PROVISIONAL_ORIGINS = ("assumed", "model")
Rule = Literal["construction", "settlement", "stated", "source", "assume"]


class Label(Record):
    value: str
    origin: LabelOrigin

    @property
    def is_unresolved(self) -> bool:
        """Whether it only says that there is no answer: `unclear` or `unsettled`."""
        return self.value in (UNCLEAR, UNSETTLED)

    def is_answer(self, options: Collection[str] | None) -> bool:
        """Whether it answers a question with these options, of which `unclear` may be one."""
        return not self.is_unresolved or self.value in (options or ())

    def outranks(self, other: "Label") -> bool:
        """Whether this label, as a settlement of grades, takes the place of `other`."""
        if other.origin == "generated":
            return False
        return self.origin == "human" or other.origin in PROVISIONAL_ORIGINS


class Claim(NamedTuple):
    """A label that is offered for a question, with the place where it is written."""

    label: Label
    rule: Rule
    path: Path | None = None
    row: int | None = None


class Agreement(Record):
    """The agreement on one task. `kappa` is the value of `statistic`, or None if undefined."""

    graders: list[str]
    n: int
    agreement: float | None = None
    agreement_interval: tuple[float, float] | None = None
    statistic: Literal["cohen_kappa", "krippendorff_alpha", "brennan_prediger_kappa"]
    kappa: float | None = None
    interval: tuple[float, float] | None = None
    confusion: dict[str, dict[str, int]] = {}
    disagreements: dict[str, dict[str, str]] = {}
    by_type: dict[str, float] = {}
    """For questions from a file: the raw agreement on each answer type."""

    def beyond_chance(self) -> str:
        name = {
            "cohen_kappa": "Cohen's kappa",
            "krippendorff_alpha": "Krippendorff's alpha",
            "brennan_prediger_kappa": "Brennan and Prediger's kappa",
        }[self.statistic]
        if self.kappa is None or self.interval is None:
            return f"{name} is undefined, as only one class was used"
        low, high = self.interval
        return f"{name} is {self.kappa:.2f} (95% interval {low:.2f} to {high:.2f})"
