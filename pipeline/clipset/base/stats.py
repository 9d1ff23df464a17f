"""Intervals, tails and agreement for proportions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import reduce
from statistics import NormalDist, fmean

Z95 = NormalDist().inv_cdf(0.975)
Interval = tuple[float, float]


def wilson(share: float, n: float) -> Interval:
    """The 95% Wilson score interval."""
    if n <= 0:
        return 0.0, 1.0
    pull = Z95**2 / n
    centre = (share + pull / 2) / (1 + pull)
    reach = Z95 * math.sqrt(share * (1 - share) / n + pull / (4 * n)) / (1 + pull)
    return max(0.0, centre - reach), min(1.0, centre + reach)


def clustered_error(values: Sequence[float], groups: Sequence[str]) -> float | None:
    """The standard error of the mean when values in a group move together; None for one group."""
    mean = sum(values) / len(values)
    totals = group_totals([value - mean for value in values], groups)
    if len(totals) < 2:
        return None
    spread = sum(total**2 for total in totals) * len(totals) / (len(totals) - 1)
    return math.sqrt(spread) / len(values)


def clustered_wilson(values: Sequence[float], groups: Sequence[str]) -> Interval:
    """Wilson's interval, with n reduced because values in a group are related. n never grows."""
    return weighted_wilson(values, groups, [1.0] * len(values))


def weighted_wilson(
    values: Sequence[float], groups: Sequence[str], weights: Sequence[float]
) -> Interval:
    """`clustered_wilson` for a weighted mean. The weights must average 1."""
    share = fmean(values, weights)
    pulls = [weight * (value - share) for value, weight in zip(values, weights, strict=True)]
    error = clustered_error(pulls, groups)
    if error is None or share in (0, 1):
        # The data cannot show how related a group's values are, so count each group as one.
        return wilson(share, independent_count(group_totals(weights, groups)))
    by_spread = share * (1 - share) / max(error**2, 1e-12)
    return wilson(share, min(independent_count(weights), by_spread))


def group_totals(values: Sequence[float], groups: Sequence[str]) -> list[float]:
    totals: dict[str, float] = defaultdict(float)
    for value, group in zip(values, groups, strict=True):
        totals[group] += value
    return list(totals.values())


def independent_count(sizes: Sequence[float]) -> float:
    """The effective sample size of groups of these sizes, if all values in a group are equal."""
    return sum(sizes) ** 2 / sum(size**2 for size in sizes)


def at_least(chances: Iterable[float]) -> list[float]:
    """Item k is the probability that k or more of these independent chances come true."""
    import numpy as np

    exactly = reduce(np.convolve, ([1 - chance, chance] for chance in chances), np.ones(1))
    return [float(tail) for tail in np.cumsum(exactly[::-1])[::-1]]


def kappa(agreement: float, by_chance: float) -> float | None:
    """How much of the way from chance to full agreement is covered. None if chance is 1."""
    return (agreement - by_chance) / (1 - by_chance) if by_chance < 1 else None
