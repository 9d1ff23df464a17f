"""Events and instructions from what a robot recorded beside its video."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from clipset.authoring.derive.events import Event, Track, milliseconds
from clipset.authoring.derive.gripper import closedness, gripper_events
from clipset.base.console import notice
from clipset.base.text import count, fold
from clipset.errors import SettingsError
from clipset.media.timeline import Timeline
from clipset.records import Video
from clipset.sources.context import SourceContext
from clipset.sources.lerobot import LerobotSource
from clipset.sources.lerobot.columns import Columns
from clipset.sources.lerobot.conditions import SYNTAX, Condition, stretches
from clipset.sources.lerobot.listing import episode_of, open_columns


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
