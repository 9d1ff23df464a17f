"""A summary of a clip's pictures, and finding copies by it without comparing all pairs.

Clips from one fixed camera share their look but not their movement; copies share both. Random
hyperplanes sort clips into buckets by each, and only neighbours in a bucket are compared.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from clipset.base import files

GRID = 32
SIGNATURE_TILES, SIGNATURE_SIDE = 9, 16
CELL = 8
"""The side of one map cell, in pixels of the picture from which the maps are made."""
MAPS = (
    "red", "green", "blue", "brightest spot", "darkest spot", "fixed edges", "reddest spot",
    "greenest spot", "bluest spot", "change",
)  # fmt: skip
Bytes = NDArray[np.uint8]
TABLES, BITS, NEIGHBOURS = 24, 14, 3
MEAN_DIFFERENCE, PEAK_DIFFERENCE = 4, 24
STILL_MOVEMENT, STILL_PEAK_DIFFERENCE = 3, 5
MOVEMENT_AGREEMENT = 0.85
CHUNK = 1024
FEWEST_GLIMPSES, GLIMPSES_HASHED = 3, 4
Signatures = NDArray[np.uint8]
"""Clips x tiles x grey cells."""
Floats = NDArray[np.float32]


class ClipLooks(NamedTuple):
    signature: Bytes
    """Small grey copies of nine tiles."""
    maps: Bytes
    """MAPS x GRID x GRID."""
    glimpses: Bytes = np.empty((0, SIGNATURE_SIDE**2), np.uint8)
    """Small grey copies of the video's frames, at times that are the same for every clip."""

    @property
    def scene(self) -> Bytes:
        return self.maps[:3]


def looks_of(tiles: list[Image.Image]) -> ClipLooks:
    chosen = [tiles[round(n)] for n in np.linspace(0, len(tiles) - 1, SIGNATURE_TILES)]
    small = [
        tile.convert("L").resize((SIGNATURE_SIDE,) * 2, Image.Resampling.BILINEAR)
        for tile in chosen
    ]
    size = (GRID * CELL,) * 2
    # Planes first, so that each step runs over whole rows.
    first, middle, last = (
        np.array(
            [np.asarray(band.resize(size, Image.Resampling.BOX)) for band in tile.split()], np.int16
        )
        for tile in chosen[:: SIGNATURE_TILES // 2]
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
    return ClipLooks(
        np.array([np.asarray(tile).ravel() for tile in small]),
        np.clip(maps, 0, 255).astype(np.uint8),
    )


def save_looks(folder: Path, key: str, looks: ClipLooks) -> None:
    files.write(folder / key[:32], b"".join(part.tobytes() for part in looks))


def read_looks(folder: Path, key: str) -> ClipLooks:
    cells = SIGNATURE_SIDE**2
    ends = np.cumsum([SIGNATURE_TILES * cells, len(MAPS) * GRID**2])
    signature, maps, glimpses = np.split(np.fromfile(folder / key[:32], np.uint8), ends)
    return ClipLooks(
        signature.reshape(-1, cells), maps.reshape(-1, GRID, GRID), glimpses.reshape(-1, cells)
    )


def _edges(plane: NDArray[np.int16]) -> NDArray[np.int16]:
    found = np.zeros_like(plane)
    found[1:] = np.abs(plane[1:] - plane[:-1])
    found[:, 1:] += np.abs(plane[:, 1:] - plane[:, :-1])
    return np.minimum(found, 255)


def _pooled(plane: NDArray[np.int16], how: np.ufunc) -> NDArray[np.int32]:
    rows = how.reduce(plane.reshape(GRID, CELL, -1), axis=1)
    return np.asarray(how.reduce(rows.T.reshape(GRID, CELL, GRID), axis=1).T, np.int32)


def lookalike_pairs(signatures: Signatures) -> list[tuple[int, int]]:
    pairs = candidate_pairs(signatures)
    chunks = (pairs[at : at + CHUNK] for at in range(0, len(pairs), CHUNK))
    found = (
        chunk[_are_copies(signatures[chunk[:, 0]], signatures[chunk[:, 1]])] for chunk in chunks
    )
    return [(int(first), int(second)) for chunk in found for first, second in chunk]


def prefix_pairs(
    glimpses: Sequence[NDArray[np.uint8]], seconds: Sequence[float]
) -> list[tuple[int, int]]:
    """Pairs of a shorter and a longer clip, where the shorter is the start of the longer.

    All of the shorter clip must agree, and something in it must move: the takes of a fixed
    camera often start alike.
    """
    counts, lengths = np.array([len(frames) for frames in glimpses]), np.array(seconds)
    found = []
    for count in np.unique(counts[counts >= FEWEST_GLIMPSES]):
        members = np.flatnonzero(counts >= count)
        if not np.ptp(lengths[members]):
            continue
        hashed = np.linspace(0, count - 1, GLIMPSES_HASHED).round().astype(int)
        pairs = members[candidate_pairs(np.stack([glimpses[n][hashed] for n in members.tolist()]))]
        pairs = np.take_along_axis(pairs, lengths[pairs].argsort(axis=1), axis=1)
        pairs = pairs[(counts[pairs[:, 0]] == count) & (np.ptp(lengths[pairs], axis=1) > 0)]
        for at in range(0, len(pairs), CHUNK):
            chunk = pairs[at : at + CHUNK]
            shorter, longer = (np.stack([glimpses[n][:count] for n in side]) for side in chunk.T)
            moving = np.abs(_parts(shorter)[1]).max(axis=1) > STILL_MOVEMENT
            found += chunk[moving & _are_copies(shorter, longer)].tolist()
    return sorted(map(tuple, found))


def candidate_pairs(signatures: Signatures) -> NDArray[np.intp]:
    rng = np.random.default_rng(0)
    _, tiles, cells = signatures.shape
    planes = [
        rng.standard_normal((size, TABLES * BITS), np.float32) for size in (cells, tiles * cells)
    ]
    keys = []
    for at in range(0, len(signatures), CHUNK):
        look, movement = _parts(signatures[at : at + CHUNK])
        sides = (
            np.hstack([(look - look.mean(axis=1, keepdims=True)) @ planes[0], movement @ planes[1]])
            > 0
        )
        keys.append(sides.reshape(len(look), 2 * TABLES, BITS) @ (1 << np.arange(BITS)))
    brightness = signatures.mean(axis=(1, 2))
    pairs = [np.empty((0, 2), np.intp)]
    for table in np.vstack(keys).T:
        order = np.lexsort((brightness, table))
        for step in range(1, NEIGHBOURS + 1):
            together = table[order[:-step]] == table[order[step:]]
            pairs.append(np.stack([order[:-step][together], order[step:][together]], axis=1))
    return np.unique(np.sort(np.vstack(pairs), axis=1), axis=0)


def _parts(signatures: Signatures) -> tuple[Floats, Floats]:
    tiles = signatures.astype(np.float32)
    look = tiles.mean(axis=1)
    return look, (tiles - look[:, None]).reshape(len(tiles), -1)


def _are_copies(signatures: Signatures, others: Signatures) -> NDArray[np.bool_]:
    difference = np.abs(signatures.astype(np.int16) - others).reshape(len(signatures), -1)
    peak = difference.max(axis=1)
    (_, movement), (_, other_movement) = _parts(signatures), _parts(others)
    lengths = np.linalg.norm(movement, axis=1) * np.linalg.norm(other_movement, axis=1)
    move_alike = (movement * other_movement).sum(axis=1) > MOVEMENT_AGREEMENT * lengths
    still = (
        np.maximum(np.abs(movement).max(axis=1), np.abs(other_movement).max(axis=1))
        <= STILL_MOVEMENT
    )
    close = (difference.mean(axis=1) <= MEAN_DIFFERENCE) & (peak <= PEAK_DIFFERENCE)
    return np.asarray(np.where(still, peak <= STILL_PEAK_DIFFERENCE, close & move_alike))
