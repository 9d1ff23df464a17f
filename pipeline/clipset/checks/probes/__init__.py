"""Probes: cheap rules that try to guess labels on groups that they were not fitted on.

Luck is measured by shuffling the labels, group by group. A family of rules is judged by its best
member, both on the true labels and on each shuffle, so trying more rules gives no advantage.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDS = 10
PERMUTATIONS = 999
PLAINLY_LUCK = 12
"""Shuffling stops when this many shuffles have scored as well as the true labels."""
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

    def __init__(self, labels: Codes, groups: Codes) -> None:
        self.labels, self.groups, self.classes = labels, groups, int(labels.max()) + 1
        self._sizes = sizes = np.bincount(groups)
        self.folds = (np.random.default_rng(SEED).permutation(len(sizes)) % FOLDS)[groups]
        self._order, self._starts = np.argsort(groups, kind="stable"), np.cumsum(sizes) - sizes
        self._place = np.empty_like(self._order)
        self._place[self._order] = np.arange(len(groups)) - self._starts[groups[self._order]]

    def each(self, features: Mapping[str, Feature]) -> dict[str, Guess]:
        """Guess the labels from each feature alone."""

        def answers(labels: Codes) -> list[Codes]:
            return [self._by_table(feature, labels) for feature in features.values()]

        real_answers = answers(self.labels)
        gains = [float(_gain(guessed, self.labels)) for guessed in real_answers]

        def best_gain(labels: Codes) -> float:
            return max(_gain(guessed, labels) for guessed in answers(labels))

        shuffled = self._shuffled_scores(lambda batch: list(map(best_gain, batch)), max(gains))
        return {
            name: self._guess(guessed, _p_value(shuffled, gain))
            for name, guessed, gain in zip(features, real_answers, gains, strict=True)
        }

    def search(self, columns: Floats) -> Guess:
        """Guess from the single column whose ranks best separate one class from the rest."""
        ranks = standardised(ranked(columns))

        def strengths(batch: Codes, table: Floats) -> Any:
            labels = [1] if self.classes == 2 else range(self.classes)
            members = [batch == label for label in labels]
            return np.max(
                [np.abs(standardised(member.T.astype(np.float32)).T @ table) for member in members],
                axis=0,
            )

        def best_column(rows: Any) -> int:
            """Among the columns that rank about equally well, the one with the widest gap."""
            labels = self.labels[None, rows]
            by_rank = strengths(labels, ranks[rows])[0]
            near = np.flatnonzero(by_rank >= NEARLY_AS_STRONG * by_rank.max())
            return int(near[strengths(labels, standardised(columns[:, near][rows])).argmax()])

        real = strengths(self.labels[None], ranks).max()
        shuffled = self._shuffled_scores(lambda batch: strengths(batch, ranks).max(axis=1), real)
        answers = np.empty_like(self.labels)
        for fold in np.unique(self.folds) if len(self._sizes) > 1 else ():
            # Choose the column without this fold, or the score would be too high.
            column = columns[:, best_column(self.folds != fold)]
            guessed = self._by_table(Feature.with_gaps(column), self.labels)
            answers[self.folds == fold] = guessed[self.folds == fold]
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
        gain = _gain(real_answers, self.labels)
        shuffled = self._shuffled_scores(lambda rows: list(map(_gain, answers(rows), rows)), gain)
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
        rng, found = np.random.default_rng(SEED), np.empty(0)
        while len(found) < PERMUTATIONS and (found >= real_score).sum() < PLAINLY_LUCK:
            batch = np.array([self._shuffled(rng) for _ in range(PERMUTATIONS // 27)])
            found = np.append(found, best_of(batch))
        return found

    def _shuffled(self, rng: np.random.Generator) -> Any:
        """Give each group another group's labels: rotated, and repeated or cut to fit."""
        count = len(self._sizes)
        donors = rng.permutation(count)[self.groups]
        turns = rng.integers(1 << 30, size=count)[self.groups]
        return self.labels[
            self._order[self._starts[donors] + (self._place + turns) % self._sizes[donors]]
        ]

    def _by_table(self, feature: Feature, labels: Codes) -> Codes:
        values = int(feature.codes.max()) + 1
        cells = (self.folds * values + feature.codes) * self.classes + labels
        held_out = np.bincount(cells, minlength=FOLDS * values * self.classes).reshape(
            FOLDS, values, -1
        )
        fitted, codes = held_out.sum(axis=0) - held_out, feature.codes
        if feature.ordered:
            below = fitted.cumsum(axis=1)
            fit = below.max(axis=2) + (below[:, -1:] - below).max(axis=2)
            # Of the cuts that fit best, the middle one leaves the most room on both sides.
            best = (fit == fit.max(axis=1, keepdims=True)).cumsum(axis=1)
            cut = (2 * best >= best[:, -1:]).argmax(axis=1)
            lower = below[np.arange(FOLDS), cut]
            fitted = np.stack([lower, below[:, -1] - lower], axis=1)
            codes = (codes > cut[self.folds]).astype(np.intp)
        # A tie, or a value not met before, goes to the commonest label.
        prior = fitted.sum(axis=1, keepdims=True) / (len(labels) + 1)
        return np.asarray((fitted + prior).argmax(axis=2)[self.folds, codes])


def guess(features: Mapping[str, Feature], labels: Codes, groups: Codes) -> dict[str, Guess]:
    return CrossValidation(labels, groups).each(features)


def standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return np.asarray(centred / np.maximum(centred.std(axis=0), 1e-6), np.float32)


def ranked(columns: Floats) -> Floats:
    """Rank the values within each column. Equal values share a rank."""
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
    return ranks.T


def _gain(answers: Codes, labels: Codes) -> float:
    """The share of the constant answer's errors that these answers remove."""
    constant = int(np.bincount(labels).max())
    return (int((answers == labels).sum()) - constant) / max(1, len(labels) - constant)


def _p_value(shuffled_scores: NDArray[np.float64], real_score: float) -> float:
    return float(1 + (shuffled_scores >= real_score).sum()) / (len(shuffled_scores) + 1)
