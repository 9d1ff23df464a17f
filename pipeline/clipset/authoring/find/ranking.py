"""What a span looks like, from its thumbnails, and how that compares with other spans."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

import numpy as np

from clipset.checks.probes.guessing import Floats
from clipset.media.scan import Scan
from clipset.records import Span

IDLE_CHANGE = 6
"""A span is idle if its most changing pixels change by at most this, on a scale of 255."""
SAME_SPOT = 12
SAME_SCENE = 10
"""Two spans show the same scene if their median pixel differs by at most this, of 255."""


class Samples:
    """A video's thumbnails, read a part at a time as its spans are asked for in order."""

    def __init__(self, parts: Iterator[Scan]) -> None:
        self._parts = parts
        _, self._frames, self._thumbnails = next(parts)

    def of(self, span: Span) -> Floats:
        """The thumbnails of a span, as an array of samples x pixels x colours."""
        while self._frames[-1] < span.end - 1 and (part := next(self._parts, None)):
            first = max(0, int(np.searchsorted(self._frames, span.start)) - 1)
            self._frames = np.concatenate([self._frames[first:], part.sampled])
            self._thumbnails = np.concatenate([self._thumbnails[first:], part.thumbnails])
        start, end = np.searchsorted(self._frames, span)
        chosen = self._thumbnails[min(start, max(0, end - 1)) : max(end, 1)]
        return chosen.reshape(len(chosen), -1, 3).astype(np.float32)


def motion(samples: Floats) -> float:
    """How much a span moves. It is 0 if the span is idle for half its length or more."""
    change = np.abs(np.diff(samples, axis=0)).max(axis=2)
    steps = np.sort(change, axis=1)[:, -4:].mean(axis=1)
    return float(steps.mean()) if len(steps) and np.median(steps) > IDLE_CHANGE else 0.0


class Look(NamedTuple):
    """A summary of a span: each pixel's mean, minimum and maximum, and a colour histogram."""

    usual: Floats
    lowest: Floats
    highest: Floats
    colours: Floats

    @classmethod
    def of(cls, samples: Floats) -> "Look":
        bins = (samples // 64).astype(np.intp) @ np.array([16, 4, 1])
        colours = np.bincount(bins.ravel(), minlength=64).astype(np.float32) / bins.size
        return cls(samples.mean(axis=0), samples.min(axis=0), samples.max(axis=0), colours)

    def apart(self, other: "Look") -> float:
        """How different two spans look, in units of pixel value."""
        spots = np.abs(np.array(self[:3]) - np.array(other[:3])).mean()
        return float(spots + 32 * np.abs(self.colours - other.colours).sum())

    def shares_scene(self, other: "Look") -> bool:
        return bool(np.median(np.abs(self.usual - other.usual).mean(axis=1)) <= SAME_SCENE)


def likeness(samples: Floats, to: Look) -> float:
    return 1 / (1 + Look.of(samples).apart(to))


def contrast(samples: Floats, labelled: list[Look], background: Floats) -> float:
    """Score a span by how different it looks from the most similar labelled span.

    The score is lower for an unsteady scene, because all spans of a moving camera differ. It is
    also lower for a busy span, because the thing asked about is then seldom absent.
    """
    look = Look.of(samples)
    steady = fmean(
        (np.abs(other.usual - background).max(axis=1) < SAME_SPOT).mean() for other in labelled
    )
    activity = float((look.highest - look.lowest).mean())
    return min(map(look.apart, labelled)) * steady**2 / (activity + 2)
