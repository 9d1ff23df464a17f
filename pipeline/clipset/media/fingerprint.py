"""Recognising footage by its pictures, through re-encoding, scaling, mirroring and small crops.

A fingerprint is ten small grey pictures a second. Two moments from one fixed camera share their
look, and only copies share their movement too. So a search correlates what is left of each picture
once the mean picture is taken away. Short keys find the candidates, and the pictures confirm them.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice, product
from typing import Any, NamedTuple

import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from clipset.media.picture import Orientation

RATE, SIDE = 10, 32
CELLS, KEY_CELLS, KEY_WAVES = 16, 6, 4
"""Pictures are compared in 16x16 cells. A key has 6x6 cells, times four waves in time."""
WINDOWS = (20, 10, 5)
"""How many pictures a key covers: the first of these that the clip is long enough for."""
KEYS_A_CLIP = 8
CONTEXT = 40
"""How many pictures on each side of a window are compared too."""
NOISE, LEAST_MOVEMENT = 1.0, 3.0
"""In grey levels: what compression changes, and how far the busiest cells must stray beyond it."""
CANDIDATE, ROUGH_SCENE, ROUGH_MOVEMENT = 0.68, 0.2, 0.5
"""The correlations that earn a closer look."""
SAME_MOVEMENT, SAME_CHANGE, SAME_SCENE, SAME_PICTURE = 0.92, 0.97, 0.85, 0.995
"""The correlations that make a match. They were chosen on real video, with `make bench`."""
HASH_TABLES = 32

Fingerprint = NDArray[np.uint8]
"""Time x SIDE x SIDE."""
Floats = NDArray[np.float32]


class Framing(NamedTuple):
    """A part of a picture, by its edges from 0 to 1. If `left` is the greater, it is mirrored."""

    left: float = 0
    right: float = 1
    top: float = 0
    bottom: float = 1

    @classmethod
    def inset(cls, across: float, down: float) -> "Framing":
        return cls(across, 1 - across, down, 1 - down)

    @property
    def mirrored(self) -> "Framing":
        return self._replace(left=self.right, right=self.left)

    def of(self, pictures: NDArray[Any], cells: int = CELLS) -> Floats:
        """That part of each picture, as one row of cells."""
        count, height, width = pictures.shape
        columns, rows = _scaling(*self[:2], width, cells), _scaling(*self[2:], height, cells)
        narrow = pictures.astype(np.float32).reshape(-1, width) @ columns.T
        return (rows @ narrow.reshape(count, height, cells)).reshape(count, -1)

    def fitted(self, ours: Floats, theirs: Floats) -> "Framing":
        """Move the edges until that part of our pictures is most like theirs (Lucas-Kanade)."""
        edges, step = np.array(self), 0.01
        for _ in range(3):
            seen = Framing(*edges).of(ours).ravel()
            slopes = [Framing(*moved).of(ours).ravel() - seen for moved in edges + step * np.eye(4)]
            terms = np.array([*slopes, seen, np.ones_like(seen)], float)
            moves = np.linalg.solve(terms @ terms.T + 1e-3 * np.eye(6), terms @ theirs.ravel())[:4]
            edges = edges + step * moves.clip(-5, 5)
            if np.abs(moves).max() < 0.3:
                break
        return Framing(*edges)


WHOLE = Framing()


class Match(NamedTuple):
    clip: int
    start: int
    """The picture of the searched footage at which the clip starts. It may be negative."""
    likeness: float
    is_certain: bool
    """False if only the scene is known to be the same, and not the moment."""


def small_pictures(
    frames: Iterable[tuple[float, VideoFrame]], side: int = SIDE
) -> Iterator[Fingerprint]:
    """The upright picture on screen at each tenth of a second. Each frame comes with its end."""
    scaler, turn, due = VideoReformatter(), None, 0
    for end, frame in frames:
        small = None
        while (due + 0.02) / RATE < end:  # A little late, so that rounded times give one frame.
            if small is None:
                turn = turn or Orientation.of(frame)
                grey = scaler.reformat(frame, side, side, "gray", interpolation="AREA", threads=1)
                small = turn.upright(grey.to_ndarray())
            due += 1
            yield small


def framings(fingerprint: Fingerprint, aspect: float) -> list[Framing]:
    """The parts that a copy is likely to show. `aspect` is the picture's width over its height."""
    square = Framing.inset(max(0, 1 - 1 / aspect) / 2, max(0, 1 - aspect) / 2)
    unbarred = Framing.inset(*(bar / SIDE for bar in _bars(fingerprint)))
    crops = (Framing.inset(*shares) for shares in product((0, 0.05), repeat=2))
    parts = dict.fromkeys([*crops, unbarred, square])
    return [*parts, *(part.mirrored for part in parts)]


def _bars(fingerprint: Fingerprint) -> tuple[int, int]:
    """How many columns at each side, and how many rows, a letterbox's plain bars reach into."""
    some = fingerprint[:: 1 + len(fingerprint) // 20].astype(np.int16)
    away = np.abs(some - some[0, 0, 0]).max(axis=0)
    away = np.maximum(away, away[::-1, ::-1])
    across, down = (int(np.argmax(away.mean(axis=axis) > 10)) for axis in (0, 1))
    most = 0.4 * len(away)
    return across + 1 if 0 < across < most else 0, down + 1 if 0 < down < most else 0


@lru_cache(256)
def _scaling(start: float, end: float, side: int, cells: int) -> Floats:
    """The weights that turn an axis into `cells` overlapping cells, which forgive a small shift."""
    width = (end - start) / cells
    centres = (start + (np.arange(cells) + 0.5) * width).clip(0, 1)
    distances = np.abs(centres[:, None] - (np.arange(side) + 0.5) / side)
    weights = np.maximum(0, 1 - distances / (1.25 * max(abs(width), 1 / side)))
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6), np.float32)


def _above_noise(changes: Floats, noise: float = NOISE) -> Floats:
    return changes - np.clip(changes, -noise, noise)


def _movement(pictures: Floats) -> Floats:
    """How the pictures stray from their mean. A change of exposure is no movement."""
    look = pictures.mean(axis=0)
    changes, contrast = pictures - look, _unit(look - look.mean())
    changes -= changes.mean(axis=1, keepdims=True) + np.outer(changes @ contrast, contrast)
    # Smoothing in time forgives another frame rate.
    return _above_noise((changes[:-2] + changes[1:-1] + changes[2:]) / 3)


def _moves(pictures: Floats) -> bool:
    return bool(np.sort(_movement(pictures).std(axis=0))[-4:].mean() > LEAST_MOVEMENT)


def _scenes(pictures: Floats) -> Floats:
    """The edges of each picture. Brightness alone is alike in too many scenes."""
    grid = pictures.reshape(-1, side := round(pictures.shape[1] ** 0.5), side)
    return _unit(np.hstack([np.diff(grid, axis=axis).reshape(len(grid), -1) for axis in (1, 2)]))


def _keys(
    fingerprint: Fingerprint, framing: Framing, window: int, starts: NDArray[np.intp]
) -> Floats:
    """The key of the window at each start. A window of one picture has only its scene."""
    if window == 1:
        return _scenes(framing.of(fingerprint[starts], 9))
    times = (np.arange(window) + 0.5) / window
    waves = np.cos(np.pi * np.outer(times, np.arange(1, KEY_WAVES + 1))).astype(np.float32) / window
    cells = framing.of(fingerprint, KEY_CELLS)
    windows = sliding_window_view(cells - cells.mean(axis=1, keepdims=True), window, axis=0)[starts]
    return _unit((windows.reshape(-1, window) @ waves).reshape(len(starts), -1))


class _Keys:
    """Keys that cover equally many pictures. Random hyperplanes sort them into buckets, so that a
    search need not look at all of them.
    """

    def __init__(self, keys: list[Floats], owners: list[tuple[int, int, int]]) -> None:
        self.keys, self.owners = np.vstack(keys), np.array(owners)
        """The owner of each key is a clip, one of its framings, and the start of the window."""
        self._bits = max(1, len(owners).bit_length() - 1)
        shape = self.keys.shape[1], HASH_TABLES * self._bits
        self._planes = np.random.default_rng(0).standard_normal(shape, np.float32)
        buckets = np.concatenate([self._buckets(part) for part in keys])
        self._members = (np.argsort(buckets) // HASH_TABLES).astype(np.int32)
        self._starts = np.cumsum([0, *np.bincount(buckets, minlength=HASH_TABLES << self._bits)])

    def _buckets(self, keys: Floats) -> NDArray[np.intp]:
        sides = (keys @ self._planes > 0).reshape(-1, self._bits).astype(np.float32)
        codes = (sides @ 2 ** np.arange(self._bits, dtype=np.float32)).astype(np.intp)
        return np.ravel(codes.reshape(-1, HASH_TABLES) + (np.arange(HASH_TABLES) << self._bits))

    def near(self, keys: Floats) -> Iterator[tuple[int, int, int, int]]:
        """The owners whose key is like one of these, with its place. The most alike come first."""
        buckets = np.unique(self._buckets(keys))
        starts, sizes = self._starts[buckets], self._starts[buckets + 1] - self._starts[buckets]
        places = np.repeat(starts - sizes.cumsum() + sizes, sizes) + np.arange(sizes.sum())
        members = np.flatnonzero(np.bincount(self._members[places]))
        likeness = self.keys[members] @ keys.T
        best = likeness.max(axis=1)
        for row in np.argsort(-best)[: np.count_nonzero(best > CANDIDATE)]:
            clip, framing, start = self.owners[members[row]].tolist()
            yield clip, framing, start, int(likeness[row].argmax())


class FingerprintIndex:
    """Clips to look for. It holds their keys, and reads a fingerprint only to confirm a match."""

    def __init__(
        self,
        read: Callable[[int], Fingerprint],
        count: int,
        framings_of: Callable[[int, Fingerprint], list[Framing]],
    ) -> None:
        self._read, self._framings = read, []
        self.still: set[int] = set()
        """The clips that hardly move."""
        found: dict[int, tuple[list[Floats], list[tuple[int, int, int]]]] = {}
        for clip in range(count):
            fingerprint = read(clip)
            self._framings.append(framings_of(clip, fingerprint))
            window, starts = _moving_windows(fingerprint)
            if window == 1:
                self.still.add(clip)
            keys, owners = found.setdefault(window, ([], []))
            for number, framing in enumerate(self._framings[-1]):
                keys.append(_keys(fingerprint, framing, window, starts))
                owners += [(clip, number, start) for start in starts.tolist()]
        self._keys = {window: _Keys(*parts) for window, parts in found.items()}

    def search(
        self,
        footage: Fingerprint,
        wanted: Callable[[int], bool] = lambda _: True,
        most: int | None = None,
    ) -> Iterator[Match]:
        """The `wanted` clips that this footage shows. A clip may come more than once.

        With `most`, only that many of the likeliest candidates are looked at.
        """
        for across, down in dict.fromkeys([(0, 0), _bars(footage)]):
            inside = footage[:, down : -down or None, across : -across or None]
            pictures = WHOLE.of(inside)
            for window in (window for window in self._keys if window <= len(footage)):
                candidates = (each for each in self._candidates(inside, window) if wanted(each[0]))
                for clip, framing, start, offset in islice(candidates, most):
                    own = self._read(clip)
                    if window == 1:
                        match = _by_picture(clip, own, framing, offset + start, pictures)
                    else:
                        around = range(max(0, start - CONTEXT), start + window + CONTEXT)
                        match = _by_movement(
                            clip, own[: around.stop], around.start, framing, offset, pictures
                        )
                    if match:
                        yield match

    def _candidates(
        self, footage: Fingerprint, window: int
    ) -> Iterator[tuple[int, Framing, int, int]]:
        """A clip, its framing, its window's start and its own start, once for each moment."""
        last, tried = len(footage) - window, set()
        places = np.array([*range(0, last, max(1, window // 10)), last])
        for clip, number, start, place in self._keys[window].near(
            _keys(footage, WHOLE, window, places)
        ):
            offset = int(places[place]) - start
            if (moment := (clip, window > 1 and offset // RATE)) not in tried:
                tried.add(moment)
                yield clip, self._framings[clip][number], start, offset


def _by_movement(
    clip: int, own: Fingerprint, first: int, framing: Framing, offset: int, pictures: Floats
) -> Match | None:
    """Compare all that both have from the clip's picture `first` on."""

    def parts(shift: int) -> tuple[Fingerprint, Floats]:
        start, end = max(first, -shift), min(len(own), len(pictures) - shift)
        return own[start:end], pictures[start + shift : end + shift]

    def movements(shift: int, framing: Framing) -> tuple[Floats, Floats]:
        ours, theirs = parts(shift)
        return _movement(framing.of(ours)), _movement(theirs)

    ours, theirs = (part.mean(axis=0, keepdims=True, dtype=np.float32) for part in parts(offset))
    if _correlation(_scenes(framing.of(ours)), _scenes(theirs)) < ROUGH_SCENE:
        return None
    if _correlation(*movements(offset, framing)) < ROUGH_MOVEMENT:
        return None
    framing = framing.fitted(ours, theirs)
    scene = _correlation(_scenes(framing.of(ours)), _scenes(theirs))
    shifts = range(offset - 1, offset + 2)
    likeness, shift = max((_correlation(*movements(shift, framing)), shift) for shift in shifts)
    # One sudden change, such as a light that goes on, can happen alike at another moment.
    strengths = np.linalg.eigvalsh((own_movement := movements(shift, framing)[0]) @ own_movement.T)
    needed = SAME_CHANGE if strengths[-1] > 0.98 * strengths.sum() else SAME_MOVEMENT
    return Match(clip, shift, likeness * scene, True) if likeness * scene >= needed else None


def _correlation(one: Floats, other: Floats) -> float:
    return float(_unit(one.ravel()) @ _unit(other.ravel()))


def _moving_windows(fingerprint: Fingerprint) -> tuple[int, NDArray[np.intp]]:
    """The length of a clip's windows, and where those start in which something moves."""
    pictures = WHOLE.of(fingerprint)
    if window := next((window for window in WINDOWS if window <= len(pictures)), 0):
        spread = np.linspace(0, len(pictures) - window, -(-len(pictures) // window)).astype(int)
        if starts := [start for start in spread if _moves(pictures[start : start + window])]:
            return window, np.array(starts[:: -(-len(starts) // KEYS_A_CLIP)])
    return 1, np.array([len(pictures) // 2])


def _by_picture(
    clip: int, own: Fingerprint, framing: Framing, place: int, pictures: Floats
) -> Match | None:
    """A photo is certain where the footage shows it exactly, and only in passing."""
    ours, scenes = own.mean(axis=0, keepdims=True, dtype=np.float32), _scenes(pictures)
    likeness = scenes @ _scenes(framing.fitted(ours, pictures[place]).of(ours))[0]
    is_passing = np.count_nonzero(likeness > 1 - 2 * (1 - SAME_PICTURE)) <= RATE // 2
    is_certain = bool(len(own) == 1 and likeness.max() > SAME_PICTURE and is_passing)
    match = Match(clip, int(likeness.argmax()) - len(own) // 2, float(likeness.max()), is_certain)
    return match if match.likeness >= SAME_SCENE else None
