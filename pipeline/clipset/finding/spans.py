"""The spans that a video has to offer, and choosing among them."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from clipset.base import files
from clipset.finding.library import Reel
from clipset.labels.sheets.bindings import VideoKey
from clipset.media.scan import BLACK, CUT, REPEAT
from clipset.media.timeline import TOLERANCE, Timeline
from clipset.records import Span

FROZEN_SECONDS, SETTLING_FRAMES = Fraction(1), 4
SCENE_PENALTY = 0.9
"""Each span that is taken from a scene lowers the others there by this factor."""


@dataclass
class Candidate:
    reel: Reel
    span: Span
    scene: int
    score: float = 0


def free_stretches(
    timeline: Timeline, flags: NDArray[np.uint8], taken: Iterable[Span]
) -> list[tuple[int, Span]]:
    """Each with the number of its scene. None holds a cut, or black, frozen or taken frames."""
    usable = (flags & BLACK) == 0
    repeats = np.zeros(len(flags), bool)
    for start, end in _runs((flags & REPEAT) > 0):
        # A keyframe redraws a frozen picture a little, and the encoder then takes time to settle.
        repeats[max(0, start - SETTLING_FRAMES) : end] |= end - start > SETTLING_FRAMES
    for start, end in _runs(repeats):
        if timeline.time(end) - timeline.time(start) >= min(FROZEN_SECONDS, timeline.duration / 2):
            usable[start:end] = False
    for start, end in taken:
        usable[start:end] = False
    edges = sorted({0, len(flags), *np.flatnonzero(flags & CUT).tolist()})
    return [
        (scene, Span(first + start, first + end))
        for scene, (first, last) in enumerate(pairwise(edges))
        for start, end in _runs(usable[first:last])
    ]


def spans_in(
    timeline: Timeline, stretch: Span, seconds: Fraction, step: Fraction
) -> Iterator[Span]:
    """With `step` as long as `seconds`, they lie end to end, and as many fit as can."""
    start, last = stretch.start, timeline.time(stretch.end) - seconds + TOLERANCE
    while start < stretch.end and (time := timeline.time(start)) <= last:
        yield Span(start, max(start + 1, timeline.first_from(time + seconds)))
        start = max(start + 1, timeline.first_from(time + step))


def by_rank(candidates: list[Candidate], count: int, penalty: float = 1) -> list[Candidate]:
    """The best that do not overlap."""
    heap = [(-one.score, n, 0) for n, one in enumerate(candidates)]
    heapq.heapify(heap)
    chosen: list[Candidate] = []
    taken: dict[object, list[Span]] = defaultdict(list)
    while heap and len(chosen) < count:
        _, n, seen = heapq.heappop(heap)
        one = candidates[n]
        rivals = taken[one.reel.video.key, one.scene]
        if any(one.span.start < end and start < one.span.end for start, end in rivals):
            continue
        if seen < len(rivals) and penalty < 1:
            heapq.heappush(heap, (-one.score * penalty ** len(rivals), n, len(rivals)))
        else:
            chosen.append(one)
            rivals.append(one.span)
    return chosen


def spread(
    candidates: list[Candidate], count: int, had: Mapping[VideoKey, list[Span]]
) -> list[Candidate]:
    """Each from the video that has given least, in its least used scene, far from the others."""
    of_video = defaultdict(list)
    for candidate in candidates:
        of_video[candidate.reel.video.key].append(candidate)
    taken = {key: list(had.get(key, ())) for key in of_video}
    heap = [(len(taken[key]), files.digest(key), key) for key in of_video]
    heapq.heapify(heap)
    chosen: list[Candidate] = []
    while heap and len(chosen) < count:
        given, lot, key = heapq.heappop(heap)
        own = of_video[key]
        chosen.append(one := own.pop(_farthest(own, taken[key])))
        taken[key].append(one.span)
        if own:
            heapq.heappush(heap, (given + 1, lot, key))
    return chosen


def _farthest(own: list[Candidate], taken: list[Span]) -> int:
    starts, scenes = np.array([(one.span.start, one.scene) for one in own]).T
    others = np.array(sorted(span.start for span in taken) or [starts[len(starts) // 2]])
    if not taken:
        return len(own) // 2
    used = np.bincount(
        scenes[np.abs(starts - others[:, None]).argmin(axis=1)], minlength=scenes.max() + 1
    )
    return int(np.lexsort((-np.abs(starts - others[:, None]).min(axis=0), used[scenes]))[0])


def _runs(holds: NDArray[np.bool_]) -> list[list[int]]:
    return list(np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2).tolist())
