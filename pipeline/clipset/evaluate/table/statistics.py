"""From the marks of single questions to a table's figures and ranks."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from statistics import fmean

import numpy as np

from clipset.base.stats import group_totals, weighted_wilson
from clipset.evaluate.scores import Breakdown, blind_scores
from clipset.evaluate.table import Figure, Pair
from clipset.records import Question

Shares = Mapping[str, float]
"""The share of right answers to each question, by its `question_id`."""
ALPHA = 0.05
STEPS_A_QUESTION = 60
"""A group's total is counted in these steps, which is exact for up to six repeats."""
MOST_STEPS = 2**18
SMALLEST_P = 1e-12
"""Below this, rounding errors are larger than the p-value."""


@dataclass(frozen=True)
class Averaging:
    """The questions of a table, and how much each one counts."""

    questions: Mapping[str, Question]
    """By `question_id`."""
    stratum_of: Breakdown
    """Each of its values counts equally in a mean, however many questions have it."""

    def groups(self, keys: Iterable[str]) -> list[str]:
        return [self.questions[key].group for key in keys]

    def weights(self, keys: Collection[str]) -> list[float]:
        """The weight of each question in a mean of these questions. The weights average 1."""
        strata = [self.stratum_of(self.questions[key]) for key in keys]
        sizes = Counter(strata)
        return [len(keys) / len(sizes) / sizes[stratum] for stratum in strata]

    def figure(self, shares: Shares, of: int) -> Figure:
        values, weights = list(shares.values()), self.weights(shares)
        return Figure(
            n=len(values),
            of=of,
            partial=len(values) < of,
            accuracy=fmean(values, weights),
            interval=weighted_wilson(values, self.groups(shares), weights),
        )

    def guesses(self, keys: Collection[str]) -> dict[str, float]:
        """What the best constant answer to each task scores on these questions, and chance."""
        alike = defaultdict(list)
        for key, weight in zip(keys, self.weights(keys), strict=True):
            alike[self.questions[key].task, weight].append(self.questions[key])
        scores = [blind_scores(part, self._of_task[task]) for (task, _), part in alike.items()]
        sizes = [weight * len(part) for (_, weight), part in alike.items()]
        return {
            "constant": fmean([score["constant"] for score in scores], sizes),
            "chance": fmean([score["random"] for score in scores], sizes),
        }

    @cached_property
    def _of_task(self) -> dict[str, list[Question]]:
        found = defaultdict(list)
        for question in self.questions.values():
            found[question.task].append(question)
        return found


def compare(models: Mapping[str, Shares], averaging: Averaging) -> list[Pair]:
    """Test each pair of models on the questions that both answered, if there are any."""
    tested = []
    for first, second in combinations(models, 2):
        if shared := [key for key in models[first] if key in models[second]]:
            gaps = [
                weight * (models[first][key] - models[second][key])
                for key, weight in zip(shared, averaging.weights(shared), strict=True)
            ]
            tested.append(
                ((first, second), len(shared), group_totals(gaps, averaging.groups(shared)))
            )
    uncorrected = [sign_flip_p(totals) for _, _, totals in tested]
    return [
        Pair(
            models=names,
            n=n,
            groups=len(totals),
            gap=sum(totals) / n,
            p=p,
            p_uncorrected=alone,
            differ=p <= ALPHA,
        )
        for (names, n, totals), alone, p in zip(tested, uncorrected, holm(uncorrected), strict=True)
    ]


def sign_flip_p(totals: Sequence[float]) -> float:
    """The two-sided p-value of a paired permutation test, given each group's total difference.

    If two models are alike, each group could as well have favoured the other one. Every such
    swap is counted, so the test needs no random numbers, and holds for few or unequal groups.
    With one question to a group, it is McNemar's exact test.
    """
    scale = min(STEPS_A_QUESTION, MOST_STEPS // max(1, np.abs(totals).sum()) or 1)
    steps = np.rint(np.multiply(totals, scale)).astype(int)
    if not steps.any():
        return 1.0
    steps //= np.gcd.reduce(steps)
    wins, losses = steps[steps > 0].sum(), -steps[steps < 0].sum()
    # The wins are a sum of coin tosses, so their distribution is a product of Fourier transforms.
    length = 1 << int(wins + losses).bit_length()
    angles = -2j * np.pi * np.fft.rfftfreq(length)
    spectrum = np.ones_like(angles)
    for size, groups in zip(*np.unique(np.abs(steps), return_counts=True), strict=True):
        spectrum *= ((1 + np.exp(angles * size)) / 2) ** groups
    tail = np.fft.irfft(spectrum, length)[: min(wins, losses) + 1].sum()
    return float(np.clip(2 * tail, SMALLEST_P, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values after Holm's correction, in the order given."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for passed, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - passed) * p_values[place])
        corrected[place] = min(1.0, highest)
    return corrected


def rank_range(model: str, pairs: Sequence[Pair], models: int) -> tuple[int, int]:
    """A model ranks below those that are clearly better, and above those clearly worse."""
    wins = [
        (pair.gap > 0) == (pair.models[0] == model)
        for pair in pairs
        if pair.differ and model in pair.models
    ]
    return 1 + wins.count(False), models - wins.count(True)
