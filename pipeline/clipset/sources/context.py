"""What every kind of source needs: its name, its folders, and choosing files by pattern."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from clipset.base import files
from clipset.base.console import notice
from clipset.base.network import Remote
from clipset.base.text import count, fold, nfc, some, suggest
from clipset.base.workers import Job, Pool
from clipset.errors import ClipsetError, MediaError, NetworkError, SettingsError, Unreachable
from clipset.media.footage import PHOTO_SUFFIXES, VIDEO_SUFFIXES
from clipset.project import Project, Workspace
from clipset.project.pins import Pin, Pins
from clipset.records import Label, Origin, Record, Video
from clipset.records.settings import Dataset
from clipset.records.settings.fields import Problem


@dataclass(frozen=True)
class SourceContext:
    workspace: Workspace
    name: str
    pool: Pool
    update: bool = False
    """Whether pins are to move to the latest revisions."""

    def download_path(self, name: str) -> Path:
        return files.inside(self.workspace.downloads / self.name, name)

    def folder(self, typed: str) -> Path:
        folder = self.workspace.project.resolve(typed)
        if not folder.is_dir():
            raise self.wrong(
                "path",
                f"{folder} is not a folder. Correct the path, or say where it is on this machine: "
                f"`clipset locate {self.workspace.name} {self.name} FOLDER`.",
            )
        return folder

    def wrong(self, key: str, problem: str) -> SettingsError:
        keys = ("sources", self.name, key)
        return self.workspace.wrong_setting(keys, problem)

    def drawing_seed(self, stated: int) -> str:
        """The seed of a drawn source. If its answers may be withheld, it comes from the id key.

        Otherwise anyone could draw the same scenes, and read the answers from them.
        """
        workspace = self.workspace
        withheld, split = workspace.dataset.withheld, workspace.dataset.sources[self.name].split
        if withheld and (split in withheld or not isinstance(split, str)):
            return workspace.project.ids.seed(workspace.name, self.name, f"seed {stated}").hex()
        return str(stated)

    def file_video(
        self, name: str, path: Path, origin: Origin, remote: Remote | None = None
    ) -> Video:
        """The video for one file. A photo is a video of one frame."""
        return Video(
            source=self.name,
            name=nfc(name),
            recording=nfc(name),
            path=self.workspace.project.relative(path),
            stills=("",) if is_photo(name) else (),
            remote=remote,
            origin=origin,
        )

    def with_values(self, video: Video, values: Mapping[str, str]) -> Video:
        """The video with the labels and context in `values`, which are keyed by task or column."""
        dataset, labels = self.workspace.dataset, {}
        for name, task in dataset.tasks.items():
            if typed := values.get(name):
                spellings = (typed, {"true": "yes", "false": "no"}.get(fold(typed), typed))
                if not (choice := next(filter(None, map(task.choice, spellings)), None)):
                    raise self.wrong(
                        "fields",
                        f"{video.name} has '{typed}' for '{name}', whose choices are "
                        f"{', '.join(task.choices)}. Add the choice, or name another field.",
                    )
                labels[name] = Label(value=choice, origin="source")
        cells = {name: values[name] for name in (*dataset.context, "group") if values.get(name)}
        return video.model_copy(update={"labels": labels, "cells": cells})

    def pinned(
        self,
        asked: Pin,
        make_pin: Callable[[], Pin],
        list_at: Callable[[Pin], list[Video]],
        selecting: set[str],
        chosen_by: object = None,
    ) -> list[Video]:
        """A remote source's videos. Its host is asked once for each pin and selection."""
        pins, path = Pins(self.workspace), self.workspace.listings / f"{self.name}.json"
        source = self.workspace.dataset.sources[self.name]
        try:
            pin = pins.get(self.name, asked)
            if pin is None or self.update:
                pin = pins.set(self.name, asked, make_pin())
            settings = source.model_dump(include={"type", "doi", *selecting})
            selection = [settings, chosen_by] if chosen_by else [settings]
            question = files.digest(pin, *selection)

            def listed() -> _Listing:
                return _Listing(question=question, videos=list_at(pin), revision=LISTING_REVISION)

            listing = _Listing.cached(path)
            if not listing or listing.question != question or self.update:
                listing = listed()
            elif not listing.is_reusable(self.workspace.project):
                with suppress(Unreachable):  # Offline, what was fetched before still builds.
                    listing = listed()
            listing.save(path)
        except NetworkError as error:
            raise type(error)(f"Source '{self.name}': {error}") from None
        return listing.videos

    def generate(self, title: str, jobs: Mapping[Path, Job[None]]) -> None:
        """Make each file that is absent, or is no longer as it was made."""
        record = self.workspace.listings / f"{self.name}.made.json"
        made = files.read_cached_json(record)
        keys = {path: self.workspace.project.relative(path) for path in jobs}
        due = [p for p in jobs if not p.is_file() or made.get(keys[p]) != files.checksum(p)]
        try:
            for position, outcome in self.pool.run(title, [jobs[path] for path in due]):
                if isinstance(outcome, MediaError):
                    raise ClipsetError(f"Source '{self.name}', {due[position].name}: {outcome}.")
                made[keys[due[position]]] = files.checksum(due[position])
        finally:
            files.write_json(record, dict(sorted(made.items())))

    def select(self, names: Iterable[str], patterns: list[str]) -> list[str]:
        """The videos and photos among `names` that match. Each pattern must match some."""
        names = list(names)
        footage = without_thumbnails(names)
        self._count_passed_over(set(names).difference(footage), patterns)
        chosen: set[str] = set()
        by_name = {nfc(name): name for name in footage}
        for pattern in map(nfc, patterns):
            if pattern in by_name:
                chosen.add(by_name[pattern])
                continue
            matching = [name for key, name in by_name.items() if _glob(pattern).fullmatch(key)]
            if not matching:
                hint = suggest(pattern, by_name) or " Check the path and the pattern."
                raise self.wrong("files", f"no video or photo matches '{pattern}'.{hint}")
            chosen.update(matching)
        return sorted(chosen)

    def _count_passed_over(self, names: set[str], patterns: list[str]) -> None:
        kinds = Counter(
            PurePosixPath(name).suffix.lower() or "no ending"
            for name in sorted(names)
            if not any(map(files.is_clutter, name.split("/")))
            and any(path_matches(pattern, name) for pattern in patterns)
        )
        if kinds:
            listed = some((f"{number:,} {kind}" for kind, number in kinds.most_common()), most=12)
            notice(
                f"Source '{self.name}': passed over {count(kinds.total(), 'file')} that "
                f"clipset does not take for footage ({listed})."
            )


def field_problems(name: str, fields: Iterable[str], dataset: Dataset) -> Iterator[Problem]:
    known = [*dataset.tasks, *dataset.context, "group"]
    for field in set(fields).difference(known):
        problem = f"it is no task or `context` column.{suggest(field, known)}"
        yield ("sources", name, "fields", field), problem


def is_photo(name: str) -> bool:
    return name.lower().endswith(PHOTO_SUFFIXES)


def without_thumbnails(names: Iterable[str]) -> list[str]:
    """Videos and photos, but no sidecar: not even the JPEG that a camera puts beside a video."""
    visible = [name for name in names if not any(map(files.is_clutter, name.split("/")))]
    videos = [name for name in visible if name.lower().endswith(VIDEO_SUFFIXES)]
    stems = {name.rpartition(".")[0] for name in videos}.union(videos)
    return videos + [n for n in visible if is_photo(n) and n.rpartition(".")[0] not in stems]


def path_matches(pattern: str, name: str) -> bool:
    return bool(_glob(nfc(pattern)).fullmatch(nfc(name)))


def fixed_folder(pattern: str) -> str:
    """The folder below which all of a pattern's matches lie."""
    fixed = re.split(r"[*?]", pattern)[0]
    return fixed.rpartition("/")[0] if fixed != pattern else str(PurePosixPath(pattern))


@cache
def _glob(pattern: str) -> re.Pattern[str]:
    """As in .gitignore: `*` stays in a folder, `**` does not, and `*.mp4` matches at any depth."""
    wild = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", pattern.rstrip("/"))
    anywhere = "(.*/)?" if "/" not in pattern and len(parts) > 1 else ""
    body = "".join(wild.get(part) or re.escape(part) for part in parts)
    return re.compile(f"{anywhere}{body}(/.*)?", re.IGNORECASE | re.DOTALL)


LISTING_REVISION = 2
"""Raise it when the same source would be listed differently."""


class _Listing(Record):
    question: str
    videos: list[Video]

    revision: int = 1

    def is_reusable(self, project: Project) -> bool:
        """Whether the listing can be used again. Not if checksums were hidden or frames are
        gone.
        """
        return self.revision == LISTING_REVISION and all(
            (video.remote.identity or video.remote.host != "hub")
            if video.remote
            else video.fault
            or all(
                (project.resolve(video.path) / still).is_file() for still in video.stills or [""]
            )
            for video in self.videos
        )
