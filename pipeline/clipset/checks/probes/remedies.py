"""What would break the pattern that a probe has found: dropping clips, other words, or a crop."""

import math
import shlex
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from itertools import product
from statistics import mode

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, LinearConstraint, milp

from clipset.checks.probes import encode
from clipset.checks.probes.looks import GRID, Bytes
from clipset.checks.probes.pictures import Probe, fixed_features
from clipset.records import LedgerEntry, Question, Record
from clipset.records.settings import Crop, Dataset

LARGEST_MIX = 20
"""A mix is a ratio of whole numbers, such as 3 to 2, that add up to no more than this."""
MORE_LOPSIDED = 0.02
"""How much the commonest label's share may grow. A lopsided mix would keep more, and test less."""
MOST_NODES = 2000
OPPOSITE = {"top": "bottom", "bottom": "top", "left": "right", "right": "left"}
WIDEST_MARGIN, LEAST_KEPT = GRID // 4, 0.6
CORE, FRINGE = 0.75, 0.3
"""How well a cell must tell the label, beside the probe's own cell, to be part of the mark."""
BEYOND_LUCK = 10


class Addition(Record):
    label: str
    count: int
    source: str
    like: str
    """The id of a clip from the scene in which more clips with this label are needed."""
    command: str


def additions(
    probe: Probe,
    questions: list[Question],
    entries: Mapping[str, LedgerEntry],
    find: list[str],
    size: int,
) -> list[Addition]:
    """Clips to add, so that the labels are mixed alike wherever the probe guesses one label.

    `find` is the start of the command that finds clips. `size` counts all questions, of which
    `questions` are a sample.
    """
    shares, found = Counter(str(question.answer) for question in questions), []
    for guessed in sorted(set(probe.answers.values())):
        members = [questions[n] for n, answer in probe.answers.items() if answer == guessed]
        present = Counter(str(question.answer) for question in members)
        source = mode(entries[question.clip_id].source for question in members)
        like = next(entries[q.clip_id] for q in members if entries[q.clip_id].source == source)
        for label in sorted(shares.keys() - {guessed}):
            lacking = present[guessed] * shares[label] / shares[guessed] - present[label]
            if (number := round(lacking * size / len(questions))) > 0:
                words = [*find, "--contrast", guessed, "--source", source, "--count", str(number)]
                words += ["--seconds", f"{like.end_sec - like.start_sec:.3g}"]
                command = shlex.join(words) if find else ""
                found.append(
                    Addition(
                        label=label, count=number, source=source, like=like.clip_id, command=command
                    )
                )
    return found


def rewording(probe: Probe, questions: list[Question]) -> str:
    """What to change in the questions that a probe of the words has answered."""
    answered = [questions[n] for n, pick in probe.answers.items() if pick == questions[n].answer]
    if 2 * sum(bool(question.options) for question in answered) < len(answered):
        return "Reword the questions, or add some with the same wording and other answers."
    if probe.family == "position":
        return "Reorder the options, so that the right one is in each place equally often."
    return "Reword the options, so that the right one does not stand out."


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


class Cropping(Record):
    margins: dict[str, int]
    """What to cut from each side of the clips as they are now, in per cent."""
    sources: dict[str, dict[str, str] | None]
    """Each source's whole new `crop`. None where it takes the size of the original to know."""
    advice: str


def cropping(
    place: tuple[float, float],
    labels: Sequence[str],
    maps: Bytes,
    entries: Sequence[LedgerEntry],
    dataset: Dataset,
) -> Cropping | None:
    """The crop that removes the mark at `place`. None if it would take too much of the picture.

    Every source gets it. Otherwise the picture's shape would tell which clips had the mark.
    """
    mark = _extent(place, labels, maps)
    if any(entry.edit == "mirror" for entry in entries):
        mark = mark | mark[:, ::-1]  # A clip is cropped before it is mirrored.
    if not (margins := _smallest_margins(mark)):
        return None
    of_source = defaultdict(list)
    for entry in entries:
        of_source[entry.source].append(entry)
    sources = {
        name: _widened(dataset.sources[name].crop or Crop(), margins, clips, dataset.media.max_side)
        for name, clips in sorted(of_source.items())
    }
    return Cropping(margins=margins, sources=sources, advice=_advice(margins, sources))


def _extent(place: tuple[float, float], labels: Sequence[str], maps: Bytes) -> NDArray[np.bool_]:
    """The cells of the mark, and one more all round. It may have several parts, as bars have."""
    from scipy import ndimage  # Slow to load, and few audits find a mark.

    features, codes = fixed_features(maps), encode(labels)
    features -= features.mean(axis=0)
    classes = (features[codes == code] for code in np.unique(codes))
    explained = sum(len(members) * members.mean(axis=0) ** 2 for members in classes)
    telling = (explained / ((features**2).sum(axis=0) + 1)).max(axis=0)
    cell = int(place[1] * GRID), int(place[0] * GRID)
    luck = (BEYOND_LUCK + 2 * len(set(labels))) / len(labels)
    core = telling >= max(CORE * telling[cell], 1.5 * luck)
    core[cell] = True
    around = np.ones((3, 3), bool)
    fringe = ndimage.binary_dilation(core | (telling >= max(FRINGE * telling[cell], luck)), around)
    return np.asarray(ndimage.binary_propagation(core, around, fringe))


def _smallest_margins(mark: NDArray[np.bool_]) -> dict[str, int]:
    """The margins that keep the most picture without a cell of the mark. Empty if none do."""
    areas = {
        (top, bottom, left, right): kept.size
        for top, bottom, left, right in product(range(WIDEST_MARGIN + 1), repeat=4)
        if not (kept := mark[top : GRID - bottom, left : GRID - right]).any()
        and kept.size >= LEAST_KEPT * mark.size
    }
    best = max(areas, key=areas.__getitem__, default=(0, 0, 0, 0))
    return {side: math.ceil(100 * n / GRID) for side, n in zip(OPPOSITE, best, strict=True) if n}


def _widened(
    crop: Crop, margins: dict[str, int], clips: Sequence[LedgerEntry], max_side: int
) -> dict[str, str] | None:
    """Add margins, which are shares of the cropped picture, to the crop that a source has."""
    old = crop.model_dump()
    new = {side: margin for side, margin in old.items() if margin != "0"}
    for side, extra in margins.items():
        if side not in new or old[side].endswith("%"):
            kept = 100 - _per_cent(old[side]) - _per_cent(old[OPPOSITE[side]])
            new[side] = f"{math.ceil(_per_cent(old[side]) + extra * kept / 100)}%"
        elif all(max(clip.width, clip.height) < max_side - 1 for clip in clips):
            longest = max(c.width if side in ("left", "right") else c.height for c in clips)
            new[side] = str(int(old[side]) + math.ceil(extra * longest / 100))
        else:  # The clips were shrunk, so their pixels are not those of the source.
            return None
    return new


def _per_cent(margin: str) -> Fraction:
    return Fraction(margin.rstrip(" %")) if margin.endswith("%") else Fraction(0)


def _advice(margins: dict[str, int], sources: dict[str, dict[str, str] | None]) -> str:
    further = " and ".join(f"{share}% at the {side}" for side, share in margins.items())
    steps = defaultdict(list)
    for name, crop in sources.items():
        setting = ", ".join(f"{side}: {margin}" for side, margin in (crop or {}).items())
        step = f"set `crop: {{{setting}}}`" if crop else f"crop a further {further}"
        steps[step].append(f"'{name}'")
    listed = "; ".join(f"{step} for {', '.join(names)}" for step, names in steps.items())
    return (
        f"To remove the mark, {listed} under `sources` in params.yaml. "
        "First check that the answers can still be seen without that margin."
    )
