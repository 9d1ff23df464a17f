"""When a gripper closes and opens, from a signal that may be noisy."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clipset.authoring.derive.events import Event, milliseconds
from clipset.media.timeline import Timeline
from clipset.sources.lerobot.conditions import Condition, stretches

CLOSES, OPENS = "the gripper closes", "the gripper opens"
MARGIN = 0.1
"""The signal must pass the threshold by this share of its range in the whole source."""
LEAST_HELD, SLOWEST_CROSSING = 0.3, 1.0
"""In seconds: how long a state must last, and how long the way to the other state may take."""
Signal = NDArray[np.float64]


def closedness(closed: Condition, episodes: Sequence[Sequence[Any]]) -> list[Signal]:
    """Each episode's signal, scaled so that above 1 is surely closed and below -1 surely open.

    All episodes share one scale. With a scale of its own, noise would look like a grasp.
    """
    if closed.test not in ("<", "<=", ">", ">="):
        return [np.where(closed.holds(values), 2.0, -2.0) for values in episodes]
    threshold, sign = float(closed.value), 1 if ">" in closed.test else -1
    signals = [sign * (np.array(values, dtype=float) - threshold) for values in episodes]
    signals = [np.where(np.isfinite(signal), signal, 0) for signal in signals]
    low, high = np.percentile(np.concatenate(signals), [1, 99])
    margin = MARGIN * max(high - low, abs(threshold))
    # A threshold near one end of the range must still leave room for that end's state.
    if low < 0 < high and high - low > abs(threshold) / 2:
        margin = min(margin, -low / 2, high / 2)
    return [signal / (margin or 1) for signal in signals]


def gripper_events(signal: Signal, timeline: Timeline) -> Iterator[Event]:
    """The changes between steady states. Wherever else the state is unsure, both are doubtful."""

    def times(*frames: int) -> tuple[int, int]:
        start, end = (milliseconds(timeline.time(frame)) for frame in frames)
        return start, end

    def doubts(start: int, end: int) -> list[Event]:
        labels = (CLOSES, OPENS) if start < end else ()
        return [Event(*times(start, end), label, is_doubtful=True) for label in labels]

    rate = len(timeline) / float(timeline.duration)
    steady = sorted(
        (start, end, sign)
        for sign in (1, -1)
        for start, end in stretches((sign * signal > 1).tolist())
        if end - start >= max(2, math.ceil(LEAST_HELD * rate))
    )
    yield from doubts(0, steady[0][0] if steady else len(signal))
    yield from doubts(steady[-1][1], len(signal)) if steady else ()
    for (since, left, was), (reached, until, now) in pairwise(steady):
        flickers = (abs(signal[left:reached]) > 1).any()
        if was == now or flickers or reached - left > SLOWEST_CROSSING * rate:
            yield from doubts(left, reached)
            continue
        # The movement begins before the signal nears the threshold, and goes on after it.
        is_moving = now * np.diff(signal) * rate > 2
        start, end = left - 1, reached
        while start > since and is_moving[start - 1]:
            start -= 1
        while end < until - 1 and is_moving[end]:
            end += 1
        evidence = (times(since, start + 1), times(end, until))
        yield Event(*times(start, end), CLOSES if now > 0 else OPENS, evidence, origin="source")
