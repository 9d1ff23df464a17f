"""Probes that guess a clip's label from features that should not matter, such as its colour."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clipset.checks.probes import (
    PLAINLY_LUCK,
    CrossValidation,
    Feature,
    Floats,
    Guess,
    encode,
    ranked,
    standardised,
)
from clipset.checks.probes.inspection import PictureStats
from clipset.checks.probes.looks import GRID, MAPS

MOST_CLIPS = 500
"""The picture probes use a sample of at most this size. A serious shortcut shows in a sample."""
SHARES = {"alone": 0.3, "mark": 0.25, "pattern": 0.1, "scene": 0.15, "pair": 0.1, "all": 0.1}
"""The share of the allowed false alarms that each family of probes gets."""
MOST_CATEGORIES = 6
MARK_BONUS = 0.2
LEVEL_NOISE = 4
NOISE = {
    "file size": (0, 0.1),
    "amount of motion": (0.5, 0),
    "sharpness": (0.08, 0),
    "saturation": (1, 0.15),
}
"""For features that LEVEL_NOISE does not suit: a fixed noise, and a share of the value."""


@dataclass(frozen=True)
class Probe:
    name: str
    answers: dict[int, str]
    """The guess for each item, made by a rule that was fitted without that item's group."""
    right: int
    constant: int
    p: float
    share: float = 1
    values: dict[int, Any] = field(default_factory=dict)
    """The feature's value for each item, if the probe uses a single feature."""
    place: tuple[float, float] | None = None
    """Where the probe looks: x and y in the picture, each from 0 to 1."""
    family: str = "alone"
    """The kind of rule, such as `pair` for one that combines two features."""

    @property
    def gain(self) -> float:
        """The share of the constant answer's errors that this probe removes."""
        return (self.right - self.constant) / max(1, len(self.answers) - self.constant)


def strongest_first(probes: Iterable[Probe]) -> list[Probe]:
    """Sort by gain. A fixed mark gets a bonus, because it also shifts the other features."""

    def strength(probe: Probe) -> float:
        return probe.gain + MARK_BONUS if probe.place and probe.p < 0.01 else probe.gain

    return sorted(probes, key=strength, reverse=True)


class ClipProbes:
    """The probes of some clips. Many questions may share the clips, so no label is worked in."""

    def __init__(
        self,
        groups: Sequence[str],
        categories: Mapping[str, Sequence[Hashable]],
        numbers: Mapping[str, Sequence[float]],
        maps: NDArray[np.uint8] | None = None,
    ) -> None:
        categories = {name: values for name, values in categories.items() if len(set(values)) > 1}
        numbers = {name: values for name, values in numbers.items() if len(set(values)) > 1}
        self._groups = encode(groups)
        self._values = {
            name: list(map(str, values)) for name, values in categories.items()
        } | numbers
        self._features = {name: Feature.categories(values) for name, values in categories.items()}
        self._features |= {name: Feature.numbers(values) for name, values in numbers.items()}
        self._searches: dict[str, tuple[Floats, Floats]] = {}
        self._votes: dict[tuple[str, str], Floats] = {}
        if not self._groups.any():
            return
        folds = CrossValidation(self._groups, self._groups)
        if len(self._features) > 1:
            owners, plain = _columns(categories, numbers)
            self._pairs, mixed = _combined(owners, plain)
            self._searches["pair"] = mixed, ranked(mixed)
            cheap = plain[:, [name != "file size" for name in owners]]
            self._votes["a mix of all the cheap features", "all"] = folds.regression(cheap, 0.5)
        if maps is not None:
            fixed = fixed_features(maps)
            self._searches["mark"] = (cells := fixed.reshape(len(maps), -1)), ranked(cells)
            pattern = np.tanh(fixed[:, -4:-1].sum(axis=1).reshape(len(maps), -1) / 8)
            self._votes["a fixed pattern across the picture", "pattern"] = folds.regression(
                pattern, 1
            )
            nearest = folds.neighbours(scene_distances(maps[:, :3]), 3)
            self._votes["the scene or camera, as other recordings show it", "scene"] = nearest

    def of(self, labels: Sequence[str], luck: int = PLAINLY_LUCK) -> list[Probe]:
        names, constant = list(dict.fromkeys(labels)), max(Counter(labels).values())
        if len(names) < 2 or not self._groups.any():
            return []
        trial, probes = CrossValidation(encode(labels), self._groups, luck), []

        def add(name: str, family: str, found: Guess, values: Any = (), place: Any = None) -> None:
            answers = {n: names[code] for n, code in enumerate(found.answers.tolist())}
            figures = found.right, constant, found.p, SHARES[family]
            probes.append(Probe(name, answers, *figures, dict(enumerate(values)), place, family))

        for name, found in (trial.each(self._features) if self._features else {}).items():
            add(f"{name} alone", "alone", found, self._values[name])
        for family, (columns, ranks) in self._searches.items():
            found = trial.search(columns, ranks)
            name, place = (
                _mark(found.column) if family == "mark" else (self._pairs[found.column], None)
            )
            add(name, family, found, columns[:, found.column].tolist(), place)
        for (name, family), weights in self._votes.items():
            add(name, family, trial.vote(weights))
        return probes


def _mark(column: int) -> tuple[str, tuple[float, float]]:
    """The name and the place of a column of `fixed_features`."""
    kinds = (*MAPS[:-1], *MAPS[:3], "sameness")
    kind, down, across = np.unravel_index(column, (len(kinds), GRID, GRID))
    place = float(across + 0.5) / GRID, float(down + 0.5) / GRID
    return f"something fixed {_in_words(place)} ({kinds[kind]})", place


def fixed_features(maps: NDArray[np.uint8]) -> Floats:
    """For each clip: its still maps, how far each colour stands out, and each cell's sameness."""
    fixed = maps[:, :-1].astype(np.float32)
    standing_out = fixed[:, :3] - _surroundings(fixed[:, :3])
    # A mark of a middling colour is neither high nor low, but it is the same in every clip.
    unusual = np.abs(fixed[:, :5] - np.median(fixed[:, :5], axis=0)).sum(axis=1, keepdims=True)
    return np.concatenate([fixed, standing_out, -unusual], axis=1)


def coarsened(
    numbers: Mapping[str, Sequence[float]], seeds: Sequence[str]
) -> dict[str, list[float]]:
    """Add noise to each feature, about as much as one object changes the whole picture's value.

    If a background repeats, that small change would reveal the label, but it is no shortcut.
    """
    noise = np.array(
        [np.random.default_rng(list(seed.encode())).normal(size=len(numbers)) for seed in seeds]
    )
    noisy = {}
    for (name, values), jitter in zip(numbers.items(), noise.T, strict=True):
        amount, share = NOISE.get(name, (LEVEL_NOISE, 0))
        noisy[name] = (values + (amount + share * np.array(values)) * jitter).tolist()
    return noisy


def picture_numbers(
    stats: Sequence[PictureStats], maps: NDArray[np.uint8]
) -> dict[str, list[float]]:
    """Features that describe most of the picture, so that a single object hardly affects them."""
    cells = {
        name: maps[:, n].reshape(len(maps), -1).astype(np.float32) for n, name in enumerate(MAPS)
    }
    colours = np.array([cells[name] for name in ("red", "green", "blue")])
    within = cells["brightest spot"] - cells["darkest spot"]
    grey = colours.mean(axis=0).reshape(-1, GRID, GRID)
    across = 2 * np.abs(np.gradient(grey, axis=(1, 2))).max(axis=0).reshape(len(maps), -1)
    measures = {
        "amount of motion": cells["change"],
        # Blur flattens a cell's inside more than the step to its neighbours, however busy a scene.
        "sharpness": (within + LEVEL_NOISE) / (across + LEVEL_NOISE),
        "grain": within,
        "saturation": np.ptp(colours, axis=0),
    }
    red, green, blue = np.array([picture.colour for picture in stats]).T
    return {
        "mean colour (brightness)": (red + green + blue).tolist(),
        "mean colour (red to green)": (red - green).tolist(),
        "mean colour (blue to yellow)": (2 * blue - red - green).tolist(),
        "contrast": [picture.contrast for picture in stats],
    } | {
        name: np.percentile(values, {"grain": 20, "sharpness": 70}.get(name, 50), axis=1).tolist()
        for name, values in measures.items()
    }


def scene_distances(scenes: NDArray[np.uint8]) -> Floats:
    """Distances between scenes. Only the most similar half counts, so objects are ignored."""
    side = GRID // 4
    small = (
        scenes.reshape(len(scenes), 3, side, 4, side, 4)
        .mean(axis=(3, 5), dtype=np.float32)
        .reshape(len(scenes), 3, -1)
    )
    rows = (
        np.sort(np.abs(small - scene).sum(axis=1), axis=1)[:, : side**2 // 2] for scene in small
    )
    return np.array([np.round(row.mean(axis=1)) for row in rows], np.float32)


def _columns(
    categories: Mapping[str, Sequence[Hashable]], numbers: Mapping[str, Sequence[float]]
) -> tuple[list[str], Floats]:
    columns = [(name, list(values)) for name, values in numbers.items()]
    for name, values in categories.items():
        common = Counter(values).most_common(MOST_CATEGORIES if len(set(values)) > 2 else 1)
        columns += [(name, [float(member == value) for member in values]) for value, _ in common]
    return [name for name, _ in columns], standardised(
        np.array([values for _, values in columns], np.float32).T
    )


def _combined(owners: list[str], plain: Floats) -> tuple[list[str], Floats]:
    """Each feature's distance from its median, and each pair's sum, difference and product.

    A product finds labels that depend on "either feature, but not both".
    """
    graded = [n for n, column in enumerate(plain.T) if len(set(column)) > 2]
    names = [f"an unusually high or low {owners[n]}" for n in graded]
    columns = list(np.abs(plain - np.median(plain, axis=0)).T[graded])
    for a, b in combinations(range(len(owners)), 2):
        if owners[a] != owners[b]:
            first, second = plain[:, a], plain[:, b]
            columns += [first + second, first - second, first * second, np.sign(first * second)]
            names += [f"{owners[a]} with {owners[b]}"] * 4
    return names, np.array(columns).T


def _surroundings(maps: Floats) -> Any:
    padded = np.pad(maps, [(0, 0), (0, 0), (1, 1), (1, 1)], "reflect")
    return (
        padded[..., :-2, 1:-1]
        + padded[..., 2:, 1:-1]
        + padded[..., 1:-1, :-2]
        + padded[..., 1:-1, 2:]
    ) / 4


def _in_words(place: tuple[float, float]) -> str:
    across, down = place
    side = (
        f"{('top', '', 'bottom')[int(down * 3)]} {('left', '', 'right')[int(across * 3)]}".strip()
    )
    return f"at the {side or 'centre'} of the picture, {across:.0%} across and {down:.0%} down"
