"""What a span looks like, from its thumbnails, and how that compares with other spans."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from clipset.media.scan import Scan
from clipset.probes.guessing import Floats
from clipset.records import Span

IDLE_CHANGE = 6
"""In levels, of the spots that change most between samples."""
SAME_SPOT = 12
SAME_SCENE = 10
"""In levels, over the half of the picture that differs least."""


class Samples:
    """A video's thumbnails, read a part at a time as its spans are asked for in order."""

    def __init__(self, parts: Iterator[Scan]) -> None:
        self._parts = parts
        _, self._frames, self._thumbnails = next(parts)

    def of(self, span: Span) -> Floats:
        """Samples x spots x colours."""
        while self._frames[-1] < span.end - 1 and (part := next(self._parts, None)):
            first = max(0, int(np.searchsorted(self._frames, span.start)) - 1)
            self._frames = np.concatenate([self._frames[first:], part.sampled])
            self._thumbnails = np.concatenate([self._thumbnails[first:], part.thumbnails])
        start, end = np.searchsorted(self._frames, span)
        chosen = self._thumbnails[min(start, max(0, end - 1)) : max(end, 1)]
        return chosen.reshape(len(chosen), -1, 3).astype(np.float32)


def motion(samples: Floats) -> float:
    """0 for a span that is idle for half its length or more."""
    change = np.abs(np.diff(samples, axis=0)).max(axis=2)
    steps = np.sort(change, axis=1)[:, -4:].mean(axis=1)
    return float(steps.mean()) if len(steps) and np.median(steps) > IDLE_CHANGE else 0.0


class Look(NamedTuple):
    usual: Floats
    lowest: Floats
    highest: Floats
    """Of each spot over time. Whatever passes through leaves its trace in these."""
    colours: Floats

    @classmethod
    def of(cls, samples: Floats) -> "Look":
        bins = (samples // 64).astype(np.intp) @ np.array([16, 4, 1])
        colours = np.bincount(bins.ravel(), minlength=64).astype(np.float32) / bins.size
        return cls(samples.mean(axis=0), samples.min(axis=0), samples.max(axis=0), colours)

    def apart(self, other: "Look") -> float:
        """In levels."""
        spots = np.abs(np.array(self[:3]) - np.array(other[:3])).mean()
        return float(spots + 32 * np.abs(self.colours - other.colours).sum())

    def shares_scene(self, other: "Look") -> bool:
        return bool(np.median(np.abs(self.usual - other.usual).mean(axis=1)) <= SAME_SCENE)


def likeness(samples: Floats, to: Look) -> float:
    return 1 / (1 + Look.of(samples).apart(to))


def contrast(samples: Floats, labelled: list[Look], background: Floats) -> float:
    """How far a span is from the nearest labelled one.

    From a moving camera all spans are far apart, so it counts by how steady the scene is. It
    counts less if much goes on in the span, as then the thing asked about is seldom absent.
    """
    look = Look.of(samples)
    steady = fmean(
        (np.abs(one.usual - background).max(axis=1) < SAME_SPOT).mean() for one in labelled
    )
    activity = float((look.highest - look.lowest).mean())
    return min(map(look.apart, labelled)) * steady**2 / (activity + 2)
