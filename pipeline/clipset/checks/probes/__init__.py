"""Probes: cheap rules that try to guess labels on groups that they were not fitted on.

Luck is measured by shuffling the labels, group by group. A family of rules is judged by its best
member, both on the true labels and on each shuffle, so trying more rules gives no advantage.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDS = 10
PERMUTATIONS = 999
PLAINLY_LUCK, LEAST_LUCK = 12, 3
"""Shuffling stops when this many shuffles have scored as well as the true labels (Besag and
Clifford). A stricter test is decided by fewer.
"""
LARGEST_BATCH = 64
THRESHOLDS = 32
STEPS = np.linspace(0, 1, THRESHOLDS + 1)[1:-1]
NEARLY_AS_STRONG = 0.95
SEED = 0
Codes = NDArray[np.intp]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Feature:
    codes: Codes
    ordered: bool = False
    """Whether to guess from one threshold. If not, each value gets its own guess."""

    @classmethod
    def categories(cls, values: Sequence[Hashable]) -> "Feature":
        return cls(encode(values))

    @classmethod
    def numbers(cls, values: Sequence[float]) -> "Feature":
        cuts = np.unique(np.quantile(values, STEPS))
        return cls(np.searchsorted(cuts, values), ordered=True)

    @classmethod
    def with_gaps(cls, values: Floats) -> "Feature":
        """Cut at quantiles and at even steps, so that a threshold can lie inside a gap."""
        cuts = np.union1d(np.quantile(values, STEPS), values.min() + np.ptp(values) * STEPS)
        return cls(np.searchsorted(cuts, values), ordered=True)


@dataclass(frozen=True)
class Guess:
    right: int
    """The number of right guesses, on recordings that the rule was not fitted to."""
    p: float
    """The chance that some rule of its family does this well on shuffled labels."""
    answers: Codes = field(default_factory=lambda: np.empty(0, np.intp))
    column: int = 0
    """The index of the best column, if the guess comes from `Trial.search`."""


def encode(values: Sequence[Hashable]) -> Codes:
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    return np.array([codes[value] for value in values], dtype=np.intp)


class CrossValidation:
    """Cross-validation of guessing rules. Folds and shuffles keep each group together."""

    def __init__(self, labels: Codes, groups: Codes, luck: int = PLAINLY_LUCK) -> None:
        self._luck, self._rng, self._shuffles = luck, np.random.default_rng(SEED), [labels[None]]
        """The true labels, then the batches of shuffles so far, which all the probes share."""
        self.labels, self.groups, self.classes = labels, groups, int(labels.max()) + 1
        self._sizes = sizes = np.bincount(groups)
        self.folds = (np.random.default_rng(SEED).permutation(len(sizes)) % FOLDS)[groups]
        self._order, self._starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
        self._place = np.empty_like(self._order)
        self._place[self._order] = np.arange(len(groups)) - self._starts[groups[self._order]]

    def each(self, features: Mapping[str, Feature]) -> dict[str, Guess]:
        """Guess the labels from each feature alone."""

        def best_gains(batch: Codes) -> Any:
            each = (_gains(self._by_table(feature, batch), batch) for feature in features.values())
            return np.max(list(each), axis=0)

        real_answers = [self._by_table(each, self.labels[None])[0] for each in features.values()]
        gains = _gains(np.array(real_answers), self.labels[None]).tolist()
        shuffled = self._shuffled_scores(best_gains, max(gains))
        return {
            name: self._guess(guessed, _p_value(shuffled, gain))
            for name, guessed, gain in zip(features, real_answers, gains, strict=True)
        }

    def search(self, columns: Floats, ranks: Floats) -> Guess:
        """Guess from the single column whose ranks best separate one class from the rest."""
        classes = np.arange(self.classes == 2, self.classes)[:, None]

        def members(batch: Codes) -> Floats:
            """Labels x classes x items, standardised over the items."""
            return standardised((batch[:, None] == classes).T.astype(np.float32)).T

        def strengths(weights: Floats, table: Floats) -> Any:
            products = weights.reshape(-1, len(table)) @ table
            return (
                np.abs(products, out=products).reshape(len(weights), len(classes), -1).max(axis=1)
            )

        def best_column(rows: Any) -> int:
            """Among the columns that rank about equally well, the one with the widest gap."""
            fitted = members(self.labels[None, rows])
            weights = np.zeros((1, len(classes), len(ranks)), np.float32)
            weights[..., rows] = fitted
            by_rank = strengths(weights, ranks)[0]
            near = np.flatnonzero(by_rank >= NEARLY_AS_STRONG * by_rank.max())
            if len(near) == 1:
                return int(near[0])
            return int(near[strengths(fitted, standardised(columns[:, near][rows])).argmax()])

        def strongest(batch: Codes) -> Any:
            return strengths(members(batch), ranks).max(axis=1)

        real = strongest(self.labels[None])[0]
        shuffled = self._shuffled_scores(strongest, real)
        answers, folds_of = np.empty_like(self.labels), defaultdict(list)
        for fold in np.unique(self.folds) if len(self._sizes) > 1 else ():
            # Choose the column without this fold, or the score would be too high.
            folds_of[best_column(self.folds != fold)].append(fold)
        for column, folds in folds_of.items():
            guessed = self._by_table(Feature.with_gaps(columns[:, column]), self.labels[None])[0]
            held_out = (self.folds[:, None] == folds).any(axis=1)
            answers[held_out] = guessed[held_out]
        found = self._guess(answers, _p_value(shuffled, real * (1 - 1e-5)))
        return replace(found, column=best_column(slice(None)))

    def vote(self, weights: Floats) -> Guess:
        """Guess each item's label by a weighted vote of the other items' labels."""

        def answers(batch: Codes) -> Codes:
            members = [(batch == label).astype(np.float32) for label in range(self.classes)]
            shares = [member.mean(axis=1, keepdims=True) for member in members]
            votes = [
                (member - share) @ weights.T + share
                for member, share in zip(members, shares, strict=True)
            ]
            return np.asarray(np.argmax(votes, axis=0))

        real_answers = answers(self.labels[None])[0]
        gain = _gains(real_answers[None], self.labels[None])[0]
        shuffled = self._shuffled_scores(lambda batch: _gains(answers(batch), batch), gain)
        return self._guess(real_answers, _p_value(shuffled, gain))

    def regression(self, columns: Floats, penalty: float) -> Floats:
        """Weights for `vote`: ridge regression, fitted without the item's own fold."""
        scaled = standardised(columns)
        kernel = scaled @ scaled.T / columns.shape[1]
        weights = np.zeros((len(columns),) * 2, np.float32)
        for fold in np.unique(self.folds):
            held, fitted = np.flatnonzero(self.folds == fold), np.flatnonzero(self.folds != fold)
            system = kernel[np.ix_(fitted, fitted)] + penalty * np.eye(
                len(fitted), dtype=np.float32
            )
            weights[np.ix_(held, fitted)] = np.linalg.solve(system, kernel[np.ix_(fitted, held)]).T
        return weights

    def neighbours(self, distances: Floats, count: int) -> Floats:
        """Weights for `vote`: the `count` nearest items that belong to other groups."""
        apart = self.groups[:, None] != self.groups
        noise = np.random.default_rng(SEED).random(distances.shape) * 1e-3
        nearest = np.argsort(np.where(apart, distances + noise, np.inf), axis=1)[:, :count]
        weights = np.zeros(distances.shape, np.float32)
        np.put_along_axis(weights, nearest, 1 / count, axis=1)
        return np.asarray(weights * apart)

    def _guess(self, answers: Codes, p: float) -> Guess:
        return Guess(int((answers == self.labels).sum()), p, answers)

    def _shuffled_scores(
        self, best_of: Callable[[Codes], Any], real_score: float
    ) -> NDArray[np.float64]:
        found, number = np.empty(0), 1
        while len(found) < PERMUTATIONS and (found >= real_score).sum() < self._luck:
            if number == len(self._shuffles):
                size = min(
                    max(3 * self._luck, len(found)), LARGEST_BATCH, PERMUTATIONS - len(found)
                )
                self._shuffles.append(self._shuffled(size))
            found, number = np.append(found, best_of(self._shuffles[number])), number + 1
        return found

    def _shuffled(self, count: int) -> Any:
        """Give each group another group's labels: rotated, and repeated or cut to fit."""
        groups = np.tile(np.arange(len(self._sizes)), (count, 1))
        donors = self._rng.permuted(groups, axis=1)[:, self.groups]
        turns = self._rng.integers(1 << 30, size=groups.shape)[:, self.groups]
        return self.labels[
            self._order[self._starts[donors] + (self._place + turns) % self._sizes[donors]]
        ]

    def _by_table(self, feature: Feature, batch: Codes) -> Codes:
        """The guesses for each row of labels. The tables are classes x rows x folds x values."""
        codes, rows = feature.codes, np.arange(len(batch))[:, None]
        shape = self.classes, len(batch), FOLDS, int(codes.max()) + 1
        cells = ((batch * len(batch) + rows) * FOLDS + self.folds) * shape[3] + codes
        held_out = np.bincount(cells.ravel(), minlength=math.prod(shape)).reshape(shape)
        fitted = held_out.sum(axis=2, keepdims=True) - held_out
        if feature.ordered:
            below = fitted.cumsum(axis=3)
            fit = below.max(axis=0) + (below[..., -1:] - below).max(axis=0)
            # Of the cuts that fit best, the middle one leaves the most room on both sides.
            best = (fit == fit.max(axis=2, keepdims=True)).cumsum(axis=2)
            cut = (2 * best >= best[..., -1:]).argmax(axis=2)
            lower = below[:, rows, np.arange(FOLDS), cut]
            fitted = np.stack([lower, below[..., -1] - lower], axis=3)
            codes = (codes > cut[:, self.folds]).astype(np.intp)
        # A tie, or a value not met before, goes to the commonest label.
        prior = fitted.sum(axis=3, keepdims=True) / (batch.shape[1] + 1)
        return np.asarray((fitted + prior).argmax(axis=0)[rows, self.folds, codes])


def standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-6), np.float32)


def ranked(columns: Floats) -> Floats:
    """The standardised ranks of the values in each column. Equal values share a rank."""
    rows = np.ascontiguousarray(columns.T)
    order = np.argsort(rows, axis=1)
    values = np.take_along_axis(rows, order, axis=1)
    places = np.arange(rows.shape[1], dtype=np.float32)
    steps = np.pad(values[:, 1:] != values[:, :-1], [(0, 0), (1, 1)], constant_values=True)
    first = np.maximum.accumulate(np.where(steps[:, :-1], places, 0), axis=1)
    ends = np.where(steps[:, 1:], places, len(places))
    last = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    ranks = np.empty(rows.shape, np.float32)
    np.put_along_axis(ranks, order, first + last, axis=1)
    return standardised(ranks.T)


def _gains(answers: Codes, batch: Codes) -> NDArray[np.float64]:
    """For each row of answers, the share of the constant answer's errors that it removes."""
    constant = (batch == np.arange(batch.max() + 1)[:, None, None]).sum(axis=2).max(axis=0)
    errors = np.maximum(1, batch.shape[1] - constant)
    return np.asarray(((answers == batch).sum(axis=1) - constant) / errors)


def _p_value(shuffled_scores: NDArray[np.float64], real_score: float) -> float:
    return float(1 + (shuffled_scores >= real_score).sum()) / (len(shuffled_scores) + 1)
