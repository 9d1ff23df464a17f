"""The fewest items to drop so that every category has the same mix of labels."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

LARGEST_MIX = 20
"""A mix is a ratio of whole numbers, such as 3 to 2, that add up to no more than this."""
MORE_LOPSIDED = 0.02
"""How much the commonest label's share may grow. A lopsided mix would keep more, and test less."""
MOST_NODES = 2000


def label_mixes(labels: Sequence[str]) -> list[dict[str, int]]:
    """The even mix, and the ratios that are close to the mix of `labels`. The simplest first."""
    counts = Counter(labels)
    shares = np.array(list(counts.values())) / len(labels)
    ratios = {(1,) * len(counts): None}
    for total in range(len(counts), max(LARGEST_MIX, 2 * len(counts)) + 1):
        parts = np.maximum(1, np.round(shares * total)).astype(int)
        if parts.max() / parts.sum() <= shares.max() + MORE_LOPSIDED:
            ratios[tuple((parts // np.gcd.reduce(parts)).tolist())] = None
    return [dict(zip(counts, ratio, strict=True)) for ratio in ratios]


def surplus(
    labels: Sequence[str],
    features: Sequence[Sequence[Hashable]],
    bundles: Sequence[Hashable],
    mixes: Sequence[dict[str, int]],
) -> list[int]:
    """The items to drop, so that all values of all features share one label mix from `mixes`.

    Items of one bundle stay or go together. Of bundles that are alike, the first ones stay.
    """
    members = defaultdict(list)
    for item, bundle in enumerate(bundles):
        members[bundle].append(item)
    categories: dict[Hashable, int] = {}
    names = list(mixes[0])
    alike = defaultdict(list)
    for items in members.values():
        cells = [
            (categories.setdefault((n, values[item]), len(categories)), names.index(labels[item]))
            for item in items
            for n, values in enumerate(features)
        ]
        alike[tuple(sorted(cells))].append(items)
    counts = np.zeros((len(categories), len(names), len(alike)))
    for kind, profile in enumerate(alike):
        for category, label in profile:
            counts[category, label, kind] += 1
    sizes, available = counts.sum(axis=(0, 1)), [len(group) for group in alike.values()]
    kept = max(
        (_most_kept(counts, available, [mix[name] for name in names]) for mix in mixes),
        key=lambda numbers: numbers @ sizes,
    )
    return [
        item
        for group, number in zip(alike.values(), kept, strict=True)
        for items in group[number:]
        for item in items
    ]


def _most_kept(
    counts: NDArray[np.float64], available: list[int], mix: list[int]
) -> NDArray[np.int_]:
    """How many bundles of each kind to keep. `counts` is categories x labels x kinds.

    Each category must hold a whole multiple of `mix`. The multiples are further unknowns.
    """
    categories, _, kinds = counts.shape
    multiples = np.kron(np.eye(categories), np.array(mix)[:, None])
    solution = milp(
        np.concatenate([-counts.sum(axis=(0, 1)), np.zeros(categories)]),
        constraints=LinearConstraint(np.hstack([counts.reshape(-1, kinds), -multiples]), 0, 0),
        integrality=1,
        bounds=Bounds(0, [*available, *[np.inf] * categories]),
        options={"node_limit": MOST_NODES},
    )
    return np.zeros(kinds, int) if solution.x is None else solution.x[:kinds].round().astype(int)
