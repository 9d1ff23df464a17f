"""How far graders agree."""

from typing import Literal

from clipset.base.record import Record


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
