"""The `crop` that removes a fixed mark, such as a logo, from the edge of the picture."""

import math
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np
from numpy.typing import NDArray

from clipset.checks.probes.guessing import encode
from clipset.checks.probes.looks import GRID, Bytes
from clipset.checks.probes.pictures import fixed_features
from clipset.records import LedgerEntry, Record
from clipset.records.settings import Crop, Dataset

OPPOSITE = {"top": "bottom", "bottom": "top", "left": "right", "right": "left"}
WIDEST_MARGIN, LEAST_KEPT = GRID // 4, 0.6
CORE, FRINGE = 0.75, 0.3
"""How well a cell must tell the label, beside the probe's own cell, to be part of the mark."""
BEYOND_LUCK = 10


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
