"""What takes a project's disk space, and freeing what can be made again."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clipset.base import files
from clipset.building.dvc_cache import DvcCache, locked_repo
from clipset.project import Project, Workspace


@dataclass(frozen=True)
class Place:
    path: str
    holds: str
    bytes: int


def measure(project: Project) -> list[Place]:
    """The places that clipset fills. A file counts once, in the first place that has it."""
    seen: set[object] = set()
    places = []
    for path, holds in _places(project):
        size = 0
        for status in map(os.lstat, _files_at(path)):
            if (identity := (status.st_dev, status.st_ino)) not in seen:
                seen.add(identity)
                size += _bytes_stored(status)
        if size:
            places.append(Place(path.relative_to(project.root).as_posix(), holds, size))
    return places


def free(project: Project) -> None:
    """Downloads and clips stay: their source may be gone, or on someone else's machine."""
    with project.lock("dvc.build"):
        for workspace in map(project.workspace, project.datasets):
            with workspace.locked():
                for path in _remade_when_needed(workspace):
                    files.remove(path)
        if project.dvc_cache.is_dir():
            with locked_repo(project, "open its cache") as repo:
                DvcCache(project, repo).free()


def _remade_when_needed(workspace: Workspace) -> tuple[Path, ...]:
    return workspace.inspections, workspace.looks, workspace.probes, workspace.scans


def _places(project: Project) -> Iterator[tuple[Path, str]]:
    """A folder comes after the places inside it, and so counts only what they leave."""
    for workspace in map(project.workspace, project.datasets):
        yield workspace.downloads, "downloaded footage"
        yield workspace.media, "clips, frames and filmstrips"
        yield workspace.release, "the release"
        yield workspace.bundles, "the clips again, if there is a DVC remote"
        yield workspace.prepared, "the rest: the ledger, the report and what the audit saw"
        yield workspace.raw, "the rest: the plan, indexes and searches"
        yield workspace.runs, "models' replies"
    for folder in ("raw", "prepared", "runs"):
        yield project.root / folder, "other files, such as those of removed datasets"
    yield project.private, "the id key and the ledgers of published versions"
    yield project.dvc_cache, "earlier builds, and DVC's copies"


def _files_at(folder: Path) -> Iterator[str]:
    for here, _, names in os.walk(folder):
        yield from (os.path.join(here, name) for name in names)


def _bytes_stored(status: os.stat_result) -> int:
    """A file with holes, such as a partial download, takes less than its length."""
    return min(status.st_size, getattr(status, "st_blocks", status.st_size) * 512)
