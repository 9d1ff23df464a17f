"""bindings.lock: which footage each name, label and withdrawal meant when it was first seen.

Without it, they would pass in silence to whatever file has that name today.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from clipset.base import files
from clipset.base.text import some
from clipset.errors import ClipsetError
from clipset.labels.sheets.sheet import SheetRow
from clipset.records import Record, Video

VideoKey = tuple[str, str]
REPLACED = "replaced"


class Binding(Record):
    """One line of the file."""

    source: str
    video: str
    footage: str | None = None
    names: list[str] = []
    """As the sheet spells it."""
    labels: list[str] = []
    """A fingerprint of each label that it was given."""
    excluded: list[str] = []
    """As `exclude` spells it, or one of its clips."""

    @property
    def key(self) -> VideoKey:
        return self.source, self.video


@dataclass(frozen=True)
class Usage:
    """What the sheet and `exclude` refer to today."""

    rows: list[tuple[SheetRow, VideoKey]]
    excluded: Mapping[str, VideoKey]
    footage: Mapping[VideoKey, str]
    """Of the videos whose content is known."""


class Bindings:
    def __init__(self, lines: Iterable[Binding] = ()) -> None:
        self.lines = list(lines)
        self._of_name = {name: line for line in self.lines for name in line.names}
        self._of_exclusion = {entry: line for line in self.lines for entry in line.excluded}
        self._of_label = {
            (line.key, label): line for line in self.lines for label in line.labels if line.footage
        }

    @classmethod
    def read(cls, path: Path) -> "Bindings":
        try:
            return cls(map(Binding.model_validate, files.read_jsonl(path)) if path.exists() else ())
        except (ClipsetError, ValidationError):
            raise ClipsetError(
                f"{path} is damaged. Restore it from git, or delete it to accept today's footage."
            ) from None

    def save(self, path: Path) -> None:
        if self.lines or path.exists():
            text = "".join(one.model_dump_json(exclude_defaults=True) + "\n" for one in self.lines)
            files.write(path, text, durable=True)

    def moved_rows(self, usage: Usage, listed: Collection[VideoKey]) -> Iterator[tuple[int, str]]:
        """The rows whose name now means other footage, each with its problem."""
        respelt = {video for row, video in usage.rows if _name(row) not in self._of_name}
        for row, video in usage.rows:
            meant = self._of_name.get(_name(row))
            if not meant or meant.key == video or meant.key in respelt:
                continue
            if meant.key in listed:
                yield (
                    row.number,
                    f"'{row.cells['filename']}' meant {meant.video}, and would now mean "
                    f"{video[1]}. Write {meant.video} to keep it, or ./{video[1]} for the other.",
                )
            elif usage.footage.get(video, meant.footage) != meant.footage:
                yield (
                    row.number,
                    f"{meant.video} is gone, and the row would now mean {video[1]}. "
                    "Remove the row, or write that whole name.",
                )

    def replaced_rows(self, usage: Usage) -> list[tuple[SheetRow, VideoKey]]:
        """Those with a label that was given when their video had other content."""
        return [
            (row, video)
            for row, video in usage.rows
            if video in usage.footage
            and any(
                self._footage_of(video, label, usage) != usage.footage[video]
                for label in _labels(row)
            )
        ]

    def escapes(self, usage: Usage, listed: Collection[VideoKey]) -> Iterator[str]:
        """How footage that was excluded would come back."""
        covered = set(usage.excluded.values())
        free = {footage: video for video, footage in usage.footage.items() if video not in covered}
        for entry, video in usage.excluded.items():
            if not (meant := self._of_exclusion.get(entry)):
                continue
            if meant.key in listed and meant.key not in covered:
                yield (
                    f"'{entry}' meant {meant.video}, and would now mean {video[1]}, which would "
                    f"release {meant.video}. Write {meant.video} to keep it out."
                )
            elif meant.footage in free and usage.footage.get(video, meant.footage) != meant.footage:
                name = free[meant.footage][1]
                yield f"the footage that '{entry}' kept out is now in {name}. Exclude that too."

    def updated(self, usage: Usage) -> "Bindings":
        """A label stays bound to its first footage for as long as the sheet repeats it."""
        lines: dict[tuple[VideoKey, str | None], dict[str, set[str]]] = defaultdict(
            lambda: defaultdict(set)
        )
        known = {line.key: line.footage for line in self.lines} | dict(usage.footage)
        for row, video in usage.rows:
            lines[video, known.get(video)]["names"].add(_name(row))
            for label in _labels(row):
                lines[video, self._footage_of(video, label, usage)]["labels"].add(label)
        for entry, video in usage.excluded.items():
            lines[video, known.get(video)]["excluded"].add(entry)
        return Bindings(
            Binding.model_validate(
                {"source": source, "video": video, "footage": footage}
                | {
                    field: sorted(values)
                    for field, values in lines[(source, video), footage].items()
                }
            )
            for (source, video), footage in sorted(lines, key=str)
        )

    def _footage_of(self, video: VideoKey, label: str, usage: Usage) -> str | None:
        line = self._of_label.get((video, label))
        return line.footage if line else usage.footage.get(video)


def footage_id(video: Video, content: str) -> str:
    return files.digest(content, video.episode and video.episode.from_seconds)[:16]


def replaced_footage(dataset: str, videos: list[str]) -> tuple[str, str]:
    """What to say of it, and the fix."""
    return (
        f"The footage of {some(videos, 20)} has changed since it was labelled, so those labels are "
        "not used.",
        f"Label it again, or keep them with `clipset accept {dataset} [VIDEO...]`.",
    )


def mark_replaced(rows: Iterable[SheetRow]) -> None:
    """From here on they count as a grade of other pictures does."""
    for row in rows:
        row.cells["graded_footage"] = REPLACED


def _name(row: SheetRow) -> str:
    return ": ".join(filter(None, (row.cells.get("source"), row.cells["filename"])))


def _labels(row: SheetRow) -> list[str]:
    """None for a merged grade, which names its own footage."""
    if row.cells.get("graded_footage", "") not in ("", REPLACED):
        return []
    return [files.digest(row.times, task, one.value)[:8] for task, one in row.labels.items()]
