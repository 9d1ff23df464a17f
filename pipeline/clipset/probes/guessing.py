"""How well one feature alone predicts labels, and whether that is more than luck."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FOLDS = 10
PERMUTATIONS = 999
THRESHOLDS = 32
SEED = 0

Codes = NDArray[np.intp]


@dataclass(frozen=True)
class Feature:
    codes: Codes
    ordered: bool = False
    """Guess from one threshold, and not from each value apart."""

    @classmethod
    def categories(cls, values: Sequence[Hashable]) -> "Feature":
        return cls(encode(values))

    @classmethod
    def numbers(cls, values: Sequence[float]) -> "Feature":
        cuts = np.unique(np.quantile(values, np.linspace(0, 1, THRESHOLDS + 1)[1:-1]))
        return cls(np.searchsorted(cuts, values), ordered=True)


@dataclass(frozen=True)
class Guess:
    right: int
    """On recordings that the rule was not fitted to."""
    p: float
    """The chance that some feature does this well on shuffled labels."""


def encode(values: Sequence[Hashable]) -> Codes:
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return np.array([codes[value] for value in values], dtype=np.intp)


def guess(features: Mapping[str, Feature], labels: Codes, groups: Codes) -> dict[str, Guess]:
    """Folds keep a recording together, and a shuffle moves a recording's labels together."""
    rng = np.random.default_rng(SEED)
    sizes = np.bincount(groups)
    folds = (rng.permutation(len(sizes)) % FOLDS)[groups]
    classes = int(labels.max()) + 1

    def gains(labels: Codes) -> tuple[list[int], list[float]]:
        """Right answers, and the share of the constant answer's errors that they remove."""
        right = [_cross_validated(feature, labels, folds, classes) for feature in features.values()]
        constant = int(np.bincount(labels).max())
        return right, [(number - constant) / max(1, len(labels) - constant) for number in right]

    order = np.argsort(groups, kind="stable")
    starts = np.cumsum(sizes) - sizes
    place = np.empty_like(order)
    place[order] = np.arange(len(order)) - starts[groups[order]]
    best_by_luck = np.empty(PERMUTATIONS)
    for trial in range(PERMUTATIONS):
        # Each recording takes another's labels, repeated or cut to its own size.
        donors = rng.permutation(len(sizes))[groups]
        best_by_luck[trial] = max(gains(labels[order[starts[donors] + place % sizes[donors]]])[1])
    return {
        name: Guess(right, float(1 + (best_by_luck >= gain).sum()) / (PERMUTATIONS + 1))
        for name, right, gain in zip(features, *gains(labels), strict=True)
    }


def _cross_validated(feature: Feature, labels: Codes, folds: Codes, classes: int) -> int:
    values = int(feature.codes.max()) + 1
    cells = (folds * values + feature.codes) * classes + labels
    held_out = np.bincount(cells, minlength=FOLDS * values * classes).reshape(
        FOLDS, values, classes
    )
    fitted = held_out.sum(axis=0) - held_out
    if feature.ordered:
        fitted, held_out = _split_in_two(fitted, held_out)
    # A tie, or a value not met before, goes to the commonest label.
    prior = fitted.sum(axis=1, keepdims=True) / (len(labels) + 1)
    answers = (fitted + prior).argmax(axis=2)
    return int(np.take_along_axis(held_out, answers[..., None], axis=2).sum())


def _split_in_two(fitted: Codes, held_out: Codes) -> tuple[Codes, Codes]:
    """Pool the counts below and above the threshold that suits each fold's fitted part best."""
    below = fitted.cumsum(axis=1)
    cut = (below.max(axis=2) + (below[:, -1:] - below).max(axis=2)).argmax(axis=1)

    def sides(below: Codes) -> Codes:
        lower = below[np.arange(FOLDS), cut]
        return np.stack([lower, below[:, -1] - lower], axis=1)

    return sides(below), sides(held_out.cumsum(axis=1))
