"""Which footage and which wording each label was given for, in bindings.lock and wordings.lock.

Without it, they would pass in silence to whatever file has that name today.

Without it, the labels of "Is it open?" would pass in silence to "Is it closed?".
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from clipset.base import files
from clipset.base.text import fold, some
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.questions.resolve import Annotation
from clipset.questions.sheets.sheet import QuestionRow, Sheet, SheetRow
from clipset.records import Record, Video
from clipset.records.settings import Task
from clipset.release.info import INFO

VideoKey = tuple[str, str]
REPLACED = "replaced"
FIRST_TASK = "answer"
"""A sheet's column `answer` holds the labels of whichever task comes first."""


class Binding(Record):
    """One line of the file."""

    source: str
    video: str
    footage: str | None = None
    names: list[str] = []
    """Each way in which the sheet spells the video's name."""
    labels: list[str] = []
    """A fingerprint of each label that it was given."""
    asked: list[str] = []
    """A fingerprint of the span and the question of each of those labels."""
    excluded: list[str] = []
    """The entries of `exclude` that name the video or one of its clips."""
    contents: list[str] = []
    """Each checksum that its file has had. `accept` finds the keys of earlier drops with them."""
    despite: list[str] = []
    """The entries of `exclude` whose footage the owner has chosen to release in this video."""

    @property
    def key(self) -> VideoKey:
        return self.source, self.video


@dataclass(frozen=True)
class References:
    """What the sheet and `exclude` refer to today."""

    rows: list[tuple[SheetRow, VideoKey]]
    excluded: Mapping[str, VideoKey]
    footage: Mapping[VideoKey, str]
    """The footage id of each video whose content is known."""
    choices: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The choices of each task."""
    contents: Mapping[VideoKey, Collection[str]] = field(default_factory=dict)
    """The checksums that the file of each video has been seen to have."""

    @cached_property
    def labels(self) -> list[tuple[SheetRow, VideoKey, "_Fingerprints"]]:
        return [
            (row, video, label) for row, video in self.rows for label in _labels(row, self.choices)
        ]


class _Fingerprints(NamedTuple):
    label: str
    asked: str
    """The label's span and question, without its value."""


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
            text = "".join(
                line.model_dump_json(exclude_defaults=True) + "\n" for line in self.lines
            )
            files.write(path, text, durable=True)

    def following(self, usage: References, listed: Collection[VideoKey]) -> "Bindings":
        """Move the lines of each video that is gone to the name that it has now.

        That is a new video with the same footage, or with the same name in a renamed source.
        """
        sources, bound = {source for source, _ in listed}, {line.key for line in self.lines}
        new = [video for video in listed if video not in bound]
        by_footage, by_name = defaultdict(list), defaultdict(list)
        for video in new:
            by_footage[usage.footage.get(video)].append(video)
            by_name[video[1]].append(video)
        successors: dict[VideoKey, set[VideoKey]] = defaultdict(set)
        for line in self.lines:
            if line.footage and line.key not in listed:
                successors[line.key].update(by_footage[line.footage])
        for (source, name), found in successors.items():
            if not found and source not in sources:
                found.update(by_name[name])
        return Bindings(
            line.model_copy(update={"source": source, "video": name})
            for line in self.lines
            for source, name in sorted(successors.get(line.key) or [line.key])
        )

    def moved_rows(
        self, usage: References, listed: Collection[VideoKey]
    ) -> Iterator[tuple[int, str]]:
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

    def replaced_rows(self, usage: References) -> list[tuple[SheetRow, VideoKey]]:
        """The rows with a label that was given when their video had other content."""
        replaced = {
            id(row): (row, video)
            for row, video, _, footage in self._bound_labels(usage)
            if footage != usage.footage.get(video, footage)
        }
        return list(replaced.values())

    def escapes(self, usage: References, listed: Collection[VideoKey]) -> Iterator[str]:
        """A message for each way in which excluded footage would be released again."""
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

    def updated(self, usage: References) -> "Bindings":
        """A label stays bound to its first footage for as long as the sheet repeats it."""
        lines: dict[tuple[VideoKey, str | None], dict[str, set[str]]] = defaultdict(
            lambda: defaultdict(set)
        )
        current_last = sorted(self.lines, key=lambda line: bool(line.names or not line.labels))
        known = {line.key: line.footage for line in current_last} | dict(usage.footage)
        for row, video in usage.rows:
            lines[video, known.get(video)]["names"].add(_name(row))
        for _, video, fingerprints, footage in self._bound_labels(usage):
            lines[video, footage]["labels"].add(fingerprints.label)
            lines[video, footage]["asked"].add(fingerprints.asked)
        # Taking a video's rows out for a while does not free its labels.
        named = {video for _, video in usage.rows}
        for line in self.lines:
            if line.key not in named and line.labels and line.footage != known[line.key]:
                lines[line.key, line.footage]["labels"].update(line.labels)
                lines[line.key, line.footage]["asked"].update(line.asked)
                lines[line.key, known[line.key]].setdefault("names", set())
        for entry, video in usage.excluded.items():
            lines[video, known.get(video)]["excluded"].add(entry)
        for video, entries in self.despite().items():
            lines[video, known.get(video)]["despite"].update(entries)
        seen = self.contents()
        for video, contents in usage.contents.items():
            lines[video, known.get(video)]["contents"].update(contents, seen[video])
        return Bindings(
            Binding.model_validate(
                {"source": source, "video": video, "footage": footage}
                | {name: sorted(values) for name, values in lines[(source, video), footage].items()}
            )
            for (source, video), footage in sorted(lines, key=str)
        )

    def with_answers(self, usage: References) -> "Bindings":
        """Bind the labels of these rows to today's footage, on which they were just given."""
        given = Bindings().updated(usage).lines
        return Bindings([*(line for line in self.lines if line not in given), *given])

    def contents(self) -> dict[VideoKey, set[str]]:
        found = defaultdict(set)
        for line in (line for line in self.lines if line.contents):
            found[line.key].update(line.contents)
        return found

    def despite(self) -> defaultdict[VideoKey, set[str]]:
        found = defaultdict(set)
        for line in (line for line in self.lines if line.despite):
            found[line.key].update(line.despite)
        return found

    def _bound_labels(
        self, usage: References
    ) -> Iterator[tuple[SheetRow, VideoKey, _Fingerprints, str | None]]:
        """Each label in use, with the footage that it was given to.

        A label that appears while one for earlier footage disappears may be that same label, with
        a renamed task, a reworded question or a moved span. So it counts as new only if it is
        another answer to the very same question.
        """
        present = {(video, fingerprints.label) for _, video, fingerprints in usage.labels}
        vanished_from = defaultdict(list)
        for (video, label), line in self._of_label.items():
            if (video, label) not in present and line.footage != usage.footage.get(video):
                vanished_from[video].append(line)
        for row, video, fingerprints in usage.labels:
            bound, earlier = self._of_label.get((video, fingerprints.label)), vanished_from[video]
            if not bound and not any(fingerprints.asked in line.asked for line in earlier):
                bound = next(iter(earlier), None)
            yield row, video, fingerprints, bound.footage if bound else usage.footage.get(video)


def footage_id(video: Video, content: str) -> str:
    return files.digest(content, video.episode and video.episode.from_seconds)[:16]


def replaced_footage(dataset: str, videos: list[str]) -> tuple[str, str]:
    """The message about videos whose footage was replaced, and the fix."""
    return (
        f"The footage of {some(videos, 20)} has changed since it was labelled, so those labels are "
        "not used.",
        f"Label it again, or keep them with `clipset accept {dataset} [VIDEO...]`.",
    )


def mark_replaced(rows: Iterable[SheetRow]) -> None:
    """Mark the rows as graded on other footage, so that their labels are not used."""
    for row in rows:
        row.cells["graded_footage"] = REPLACED


def _name(row: SheetRow) -> str:
    return ": ".join(filter(None, (row.cells.get("source"), row.cells["filename"])))


def _labels(row: SheetRow, choices: Mapping[str, Sequence[str]]) -> Iterator[_Fingerprints]:
    """The fingerprints of a row's labels. A merged grade needs none, as it names its footage."""
    if row.cells.get("graded_footage", "") not in ("", REPLACED):
        return
    for task, label in row.labels.items():
        options = row.asked.options if isinstance(row, QuestionRow) else choices.get(task)
        yield _Fingerprints(
            files.digest(row.times, task, label.value)[:8],
            files.digest(row.times, task, sorted(options or ()))[:8],
        )


class Wordings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._tasks = workspace, workspace.dataset.tasks
        if workspace.wordings.exists():
            self._noted = _read(workspace.wordings)
        else:  # The last release knows, if the project is older than this file.
            released = files.read_cached_json(workspace.release / INFO).get("tasks", {})
            self._noted = _by_column({name: task["question"] for name, task in released.items()})

    def outdated(self, sheet: Sheet, annotations: Iterable[Annotation]) -> dict[str, str]:
        """The tasks that have labels which answer another question, each with that question."""
        labelled = {
            asked.question.task
            for annotation in annotations
            for asked in annotation.of_tasks
            if asked.winner and asked.winner.rule in ("stated", "source", "assume")
        }
        columns = {task: task for task in labelled}
        first = self._workspace.dataset.first_task
        if first in labelled and any(row.cells.get(FIRST_TASK) for row in sheet.rows):
            columns[FIRST_TASK] = first
        return {
            name: self._noted[column]
            for column, name in sorted(columns.items())
            if column in self._noted and not _asks(self._tasks[name], self._noted[column])
        }

    def save(self, outdated: Mapping[str, str]) -> None:
        """Note today's wordings, except for the `outdated` tasks."""
        sources = self._workspace.dataset.sources.values()
        if self._tasks and not all(source.is_generated for source in sources):
            wordings = {name: outdated.get(name, t.question) for name, t in self._tasks.items()}
            lines = ({"column": c, "question": q} for c, q in _by_column(wordings).items())
            files.write_jsonl(self._workspace.wordings, lines)


def _by_column(wordings: dict[str, str]) -> dict[str, str]:
    return wordings | dict(zip([FIRST_TASK], wordings.values(), strict=False))


def _asks(task: Task, wording: str) -> bool:
    return fold(wording) in (fold(task.question), fold(task.first_asked or ""))


def _read(path: Path) -> dict[str, str]:
    try:
        return {line["column"]: line["question"] for line in files.read_jsonl(path)}
    except (ClipsetError, KeyError):
        raise ClipsetError(
            f"{path} is damaged. Restore it from git, or empty it to accept today's questions."
        ) from None
