"""A summary of a clip's pictures: maps for the probes, and its fingerprint."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from clipset.base import files
from clipset.media.fingerprint import SIDE, Fingerprint

GRID = 32
CELL = 8
"""The side of one map cell, in pixels of the picture from which the maps are made."""
MAPS = (
    "red", "green", "blue", "brightest spot", "darkest spot", "fixed edges", "reddest spot",
    "greenest spot", "bluest spot", "change",
)  # fmt: skip
Bytes = NDArray[np.uint8]


class ClipLooks(NamedTuple):
    maps: Bytes
    """MAPS x GRID x GRID."""
    fingerprint: Fingerprint

    @property
    def scene(self) -> Bytes:
        return self.maps[:3]


def looks_of(tiles: list[Image.Image], fingerprint: Sequence[Fingerprint] = ()) -> ClipLooks:
    """Without a video's `fingerprint`, the tiles stand in for it."""
    chosen = [tiles[round(n)] for n in np.linspace(0, len(tiles) - 1, 3)]
    greys = (tile.convert("L").resize((SIDE, SIDE), Image.Resampling.BOX) for tile in tiles)
    small = fingerprint or list(map(np.asarray, greys))
    size = (GRID * CELL,) * 2
    # Planes first, so that each step runs over whole rows.
    first, middle, last = (
        np.array(
            [np.asarray(band.resize(size, Image.Resampling.BOX)) for band in tile.split()], np.int16
        )
        for tile in chosen
    )
    low, high = np.minimum(first, last), np.maximum(first, last)
    steady = np.clip(middle, low, high)
    red, green, blue = steady
    grey = (red + 2 * green + blue) >> 2
    maps = [
        *(_pooled(plane, np.add) // CELL**2 for plane in steady),
        _pooled(grey, np.maximum),
        _pooled(grey, np.minimum),
        _pooled(
            np.minimum(np.minimum(_edges(first[1]), _edges(middle[1])), _edges(last[1])), np.add
        )
        // 16,
        *(
            128 + _pooled(2 * a - b - c, np.maximum) // 4
            for a, b, c in ((red, green, blue), (green, red, blue), (blue, red, green))
        ),
        _pooled(np.maximum(high[1], middle[1]) - np.minimum(low[1], middle[1]), np.add) // CELL**2,
    ]
    return ClipLooks(np.clip(maps, 0, 255).astype(np.uint8), np.array(small, np.uint8))


def save_looks(folder: Path, key: str, looks: ClipLooks) -> None:
    files.write(folder / key[:32], b"".join(part.tobytes() for part in looks))


def read_looks(folder: Path, key: str) -> ClipLooks:
    maps, fingerprint = np.split(np.fromfile(folder / key[:32], np.uint8), [len(MAPS) * GRID**2])
    return ClipLooks(maps.reshape(-1, GRID, GRID), fingerprint.reshape(-1, SIDE, SIDE))


def _edges(plane: NDArray[np.int16]) -> NDArray[np.int16]:
    found = np.zeros_like(plane)
    found[1:] = np.abs(plane[1:] - plane[:-1])
    found[:, 1:] += np.abs(plane[:, 1:] - plane[:, :-1])
    return np.minimum(found, 255)


def _pooled(plane: NDArray[np.int16], how: np.ufunc) -> NDArray[np.int32]:
    rows = how.reduce(plane.reshape(GRID, CELL, -1), axis=1)
    return np.asarray(how.reduce(rows.T.reshape(GRID, CELL, GRID), axis=1).T, np.int32)
