"""Events and instructions from what a robot recorded beside its cameras."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clipset.authoring.derive.events import Event, Track, milliseconds
from clipset.base.console import notice
from clipset.base.text import count, fold
from clipset.errors import SettingsError
from clipset.media.timeline import Timeline
from clipset.records import Video
from clipset.sources.context import SourceContext
from clipset.sources.lerobot import SYNTAX, Condition, LerobotSource, stretches
from clipset.sources.lerobot.columns import Columns
from clipset.sources.lerobot.listing import episode_of, open_columns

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


@dataclass(frozen=True)
class Signals:
    """The tests that give events."""

    gripper: str | None = None
    """True while the gripper is closed."""
    named: Mapping[str, str] = field(default_factory=dict)
    """For each label, a test that is true while that happens."""

    @classmethod
    def parse(cls, gripper: str | None, events: Sequence[str]) -> "Signals":
        if gripper is not None and not SYNTAX.fullmatch(gripper := gripper.strip()):
            raise SettingsError(
                f"--gripper: '{gripper}' is no test. Write one that is true while the gripper is "
                "closed, such as 'observation.state[6] > 0.3'."
            )
        named: dict[str, str] = {}
        for typed in events:
            label, _, test = (part.strip() for part in typed.rpartition(": "))
            if not (label and SYNTAX.fullmatch(test)):
                raise SettingsError(
                    f"--event: '{typed}' is not a label and a test. Write it as "
                    "'the arm is raised: observation.state[2] > 0.4'."
                )
            if fold(label) in map(fold, named):
                raise SettingsError(f"--event: '{label}' is given twice. Give each label one test.")
            named[label] = test
        return cls(gripper, named)

    def __bool__(self) -> bool:
        return bool(self.gripper or self.named)


def recorded_tracks(
    context: SourceContext,
    source: LerobotSource,
    videos: list[tuple[Video, Timeline]],
    signals: Signals,
) -> Iterator[Track]:
    """The tracks of one source. Without any signals, they have the episodes' instructions."""

    def wrong(flag: str, problem: str) -> SettingsError:
        return SettingsError(f"{flag}: in the source '{context.name}', {problem}")

    columns = open_columns(context, source, videos[0][0].origin.revision, wrong)
    episodes = sorted({episode_of(video) for video, _ in videos})
    instructions = {} if signals else _instructions(context.name, columns, episodes)
    holding = {
        episode: {label: columns.holds("--event", t, episode) for label, t in signals.named.items()}
        for episode in episodes
    }
    grips = {}
    if signals.gripper:
        closed = Condition.of(signals.gripper)
        columns.holds("--gripper", signals.gripper, episodes[0])  # It explains a wrong test.
        values = [columns.values("--gripper", closed, episode) for episode in episodes]
        try:
            grips = dict(zip(episodes, closedness(closed, values), strict=True))
        except ValueError:
            raise wrong("--gripper", f"'{closed.column}' holds no numbers. Use another.") from None
    for video, timeline in videos:
        episode = episode_of(video)
        events = list(gripper_events(grips[episode], timeline)) if grips else []
        for label, holds in holding[episode].items():
            events += [_held(label, frames, timeline) for frames in stretches(holds)]
        yield Track(video, timeline, events, instructions.get(episode, ""))


def _held(label: str, frames: tuple[int, int], timeline: Timeline) -> Event:
    start, end = (milliseconds(timeline.time(frame)) for frame in frames)
    # What is true in the first frame began before the video, so every clip cuts it.
    return Event(start or -1, end, label, ((start, end),), origin="source")


def _instructions(source: str, columns: Columns, episodes: list[int]) -> dict[int, str]:
    """Each episode's one instruction. A further text that all episodes have is only a remark."""
    spellings: dict[str, str] = {}
    texts = {
        episode: {
            spellings.setdefault(fold(text), " ".join(text.split()))
            for text in columns.tasks(episode)
            if text.strip()
        }
        for episode in episodes
    }
    has_several = any(len(listed) > 1 for listed in texts.values())
    remarks = set.intersection(*texts.values()) if has_several else set()
    own = {episode: listed - remarks for episode, listed in texts.items()}
    if unusable := sum(len(listed) != 1 for listed in own.values()):
        notice(f"Source '{source}': {count(unusable, 'episode')} with no instruction, or several.")
    return {episode: min(listed) for episode, listed in own.items() if len(listed) == 1}
