"""Telling which models differ, and which ranks that leaves open."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np

from clipset.base.stats import group_totals
from clipset.evaluate.table.averaging import Averaging, Shares
from clipset.evaluate.table.model import Pair

ALPHA = 0.05
STEPS_A_QUESTION = 60
"""A group's total is counted in these steps, which is exact for up to six repeats."""
MOST_STEPS = 2**18
SMALLEST_P = 1e-12
"""Below this, rounding errors are larger than the p-value."""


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
