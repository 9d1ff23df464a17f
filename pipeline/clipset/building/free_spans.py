"""Listing the free spans of a video, and choosing among them."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from clipset.base import files
from clipset.building.footage import Stream
from clipset.media.scan import BLACK, CUT, REPEAT
from clipset.media.timeline import TOLERANCE, Timeline
from clipset.questions.bindings import VideoKey
from clipset.records import Span

FROZEN_SECONDS, SETTLING_FRAMES = Fraction(1), 4
SCENE_PENALTY = 0.9
"""Each span chosen from a scene multiplies the scores of the scene's other spans by this."""


@dataclass
class Candidate:
    stream: Stream
    span: Span
    scene: int
    score: float = 0


def free_stretches(
    timeline: Timeline, flags: NDArray[np.uint8], taken: Iterable[Span]
) -> list[tuple[int, Span]]:
    """The stretches with no cut and no black, frozen or taken frame, with their scene numbers."""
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
    """Yield spans of `seconds` that fit in `stretch`, starting one every `step` seconds."""
    start, last = stretch.start, timeline.time(stretch.end) - seconds + TOLERANCE
    while start < stretch.end and (time := timeline.time(start)) <= last:
        yield Span(start, max(start + 1, timeline.first_from(time + seconds)))
        start = max(start + 1, timeline.first_from(time + step))


def by_rank(candidates: list[Candidate], count: int, penalty: float = 1) -> list[Candidate]:
    """The `count` candidates with the best scores that do not overlap each other."""
    heap = [(-candidate.score, n, 0) for n, candidate in enumerate(candidates)]
    heapq.heapify(heap)
    chosen: list[Candidate] = []
    taken: dict[object, list[Span]] = defaultdict(list)
    while heap and len(chosen) < count:
        _, n, seen = heapq.heappop(heap)
        candidate = candidates[n]
        rivals = taken[candidate.stream.video.key, candidate.scene]
        if any(candidate.span.start < end and start < candidate.span.end for start, end in rivals):
            continue
        if seen < len(rivals) and penalty < 1:
            heapq.heappush(heap, (-candidate.score * penalty ** len(rivals), n, len(rivals)))
        else:
            chosen.append(candidate)
            rivals.append(candidate.span)
    return chosen


def spread(
    candidates: list[Candidate], count: int, had: Mapping[VideoKey, list[Span]]
) -> list[Candidate]:
    """Choose `count` candidates, spread over videos and scenes.

    Each comes from the least used scene of the least used video, far from the spans taken.
    """
    of_video = defaultdict(list)
    for candidate in candidates:
        of_video[candidate.stream.video.key].append(candidate)
    taken = {key: list(had.get(key, ())) for key in of_video}
    heap = [(len(taken[key]), files.digest(key), key) for key in of_video]
    heapq.heapify(heap)
    chosen: list[Candidate] = []
    while heap and len(chosen) < count:
        given, tiebreak, key = heapq.heappop(heap)
        remaining = of_video[key]
        candidate = remaining.pop(_farthest(remaining, taken[key]))
        chosen.append(candidate)
        taken[key].append(candidate.span)
        if remaining:
            heapq.heappush(heap, (given + 1, tiebreak, key))
    return chosen


def _farthest(candidates: list[Candidate], taken: list[Span]) -> int:
    if not taken:
        return len(candidates) // 2
    starts, scenes = np.array([(option.span.start, option.scene) for option in candidates]).T
    others = np.array(sorted(span.start for span in taken))
    used = np.bincount(
        scenes[np.abs(starts - others[:, None]).argmin(axis=1)], minlength=scenes.max() + 1
    )
    return int(np.lexsort((-np.abs(starts - others[:, None]).min(axis=0), used[scenes]))[0])


def _runs(mask: NDArray[np.bool_]) -> list[list[int]]:
    return list(np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2).tolist())
