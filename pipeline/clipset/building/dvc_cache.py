"""Keeping DVC's cache small, and telling what takes a project's disk space."""

import json
import logging
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

from clipset.base import files
from clipset.building.takedown import Takedown
from clipset.errors import ClipsetError
from clipset.project import Project, Workspace
from clipset.project.git import git
from clipset.records import LedgerEntry
from clipset.release.info import INFO, MANIFEST
from clipset.release.reader import Release, downloads_folder

OBJECT_NAME = re.compile(rb"\b[0-9a-f]{32}\b(?:\.dir)?")
LOCK_FILES = ("*dvc.lock", "*.dvc")
CHANGED_BLOB = re.compile(rb"^:\d+ \d+ \w+ (\w+) ", re.MULTILINE)
STAGED_BLOB = re.compile(rb"^\d+ (\w+) ", re.MULTILINE)
LINKED = (".parquet", ".tar", ".html")
"""The large outputs. Files that someone might edit in place are copied, to keep the cache safe."""
WITH_PICTURES = (".parquet", ".jpg")
ID_OR_CHECKSUM = re.compile(rb"[0-9a-f]{64}|c[0-9a-f]{16}")
READ_ONLY = 0o444
SHARED_MARK = "shared-by-clipset-projects"
"""A project leaves this file in a cache outside itself, to tell the project that owns it."""
Build = frozenset[str]
"""The names of the objects that one build put into the cache."""


def named_objects(root: Path) -> set[str] | None:
    """None if git cannot be asked, so that any object may be needed."""
    try:
        if any((folder / ".git").exists() for folder in (root, *root.parents)):
            listed = _git(root, "ls-files", "-z", "-co", "--exclude-standard", "--", *LOCK_FILES)
            paths = [root / os.fsdecode(name) for name in listed.split(b"\0")]
            texts = [_every_version_in_git(root)]
        else:
            paths, texts = [path for name in LOCK_FILES for path in root.rglob(name)], []
        texts += [path.read_bytes() for path in (root / "dvc.lock", *paths) if path.is_file()]
    except OSError:
        return None
    return {name.decode() for text in texts for name in OBJECT_NAME.findall(text)}


def _every_version_in_git(root: Path) -> bytes:
    """The lock files of the index and of all commits. The reflog has the stashes, too."""
    anywhere = [f":(top){pattern}" for pattern in LOCK_FILES]
    commits = _git(root, "rev-list", "--all", "--reflog")
    changes = _git(root, "diff-tree", "--stdin", "-r", "-m", "--root", "--", *anywhere, fed=commits)
    staged = _git(root, "ls-files", "--stage", "--", *anywhere)
    blobs = {*CHANGED_BLOB.findall(changes), *STAGED_BLOB.findall(staged)}
    return _git(root, "cat-file", "--batch", fed=b"".join(blob + b"\n" for blob in blobs))


def _git(root: Path, *arguments: str, fed: bytes = b"") -> bytes:
    if (printed := git(root, *arguments, fed=fed)) is None:
        raise OSError(f"git {arguments[0]} failed")
    return printed


@contextmanager
def locked_repo(project: Project, purpose: str) -> Iterator[Any]:
    """DVC's view of the project, once no other DVC command is using it."""
    os.environ.setdefault("DVC_NO_ANALYTICS", "1")
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.ERROR)
    try:
        with Repo(str(project.root), _wait_for_lock=True) as repo, repo.lock:
            yield repo
    except DvcException as error:
        raise ClipsetError(
            f"DVC cannot {purpose}: {error}. Correct dvc.yaml or dvc.lock."
        ) from None


class DvcCache:
    """Use it inside `locked_repo`. A cache outside the project may be shared, and is left alone."""

    def __init__(self, project: Project, repo: Any) -> None:
        self._project = project
        self._objects = Path(repo.cache.local.path)
        mark = self._objects.parent / SHARED_MARK
        if not self._objects.resolve().is_relative_to(project.dvc_cache):
            files.write(mark, "")
        self._is_private = not mark.exists()
        # Windows can neither replace nor delete a read-only file.
        allowed = os.name == "posix" and "hardlink" in repo.config["cache"].get("type", "hardlink")
        self._may_link = self._is_private and allowed

    def link(self, outputs: Iterable[Any]) -> None:
        """Make each large file of these saved outputs the cache's object, by a hard link.

        DVC's own relinking goes the other way, and puts the cached file in the output's place.
        That would change the output's time, by which we know that it is fresh.
        """
        if not self._may_link:
            return
        for path, name in (file for output in outputs for file in _files_of(output)):
            cached = self._path(name)
            if path.suffix not in LINKED or path.is_symlink():
                continue
            if not (cached.exists() and cached.samefile(path)):
                # Where the file system has no hard links, DVC makes its copy.
                with suppress(OSError), files.replacing(cached) as temporary:
                    temporary.hardlink_to(path)
                    temporary.chmod(READ_ONLY)

    def note_build(self, outputs: Iterable[Any]) -> None:
        """Remember the objects of these committed outputs, and free the builds they replace."""
        build = frozenset(self._with_members(output.hash_info.value for output in outputs))
        earlier = self._noted()
        if build not in earlier:
            self._note(earlier | {build})
            if earlier:
                self._free(earlier | {build})

    def free(self) -> None:
        """Free replaced builds, and also the releases that `dvc repro` cached for this project."""
        packed = self._project.packed.read_text().split() if self._project.packed.exists() else []
        ours = (name for name in self._releases() if self._members(name)[INFO] in packed)
        self._free(self._noted() | {frozenset(self._with_members([name])) for name in ours})

    def free_footage(self, takedown: Takedown) -> list[str]:
        """Delete the objects that show withdrawn footage, even if a commit names them."""
        lock = self._project.root / "dvc.lock"
        current = OBJECT_NAME.findall(lock.read_bytes()) if lock.is_file() else []
        listed = (path.parent.name + path.name for path in self._objects.glob("??/*"))
        names = set(listed) - self._with_members(name.decode() for name in current)
        clip_ids = {
            clip_id for version in takedown.versions for clip_id in takedown.clips_in(version)
        }
        starts = {name: self._start_of(name) for name in names if self._is_private}
        for name in (name for name, start in starts.items() if start.startswith(b'{"clip_id"')):
            with suppress(ValueError, ClipsetError):  # A manifest starts alike.
                clip_ids |= takedown.include(LedgerEntry.read_lines(self._path(name)))
        ids = {clip_id.encode() for clip_id in clip_ids}
        pictures = {picture.encode() for picture in takedown.pictures}
        showing = set()
        for name, start in starts.items():
            members = self._members(name)
            if INFO in members and self._mentions(members.get(MANIFEST, ""), pictures):
                showing |= {md5 for path, md5 in members.items() if path.endswith(WITH_PICTURES)}
            elif (start[257:262] == b"ustar" and self._mentions(name, pictures)) or (
                start.lower().startswith(b"<!doctype html") and self._mentions(name, ids)
            ):
                showing.add(name)
        showing &= names
        listings = {name for name in names if showing & set(self._members(name).values())}
        for name in (*listings, *showing):
            self._path(name).unlink(missing_ok=True)
        return sorted(showing)

    def _start_of(self, name: str) -> bytes:
        with self._path(name).open("rb") as file:
            return file.read(512)

    def _mentions(self, name: str, words: set[bytes]) -> bool:
        """Whether an object holds one of these ids or checksums."""
        if not (words and name and self._path(name).is_file()):
            return False
        with (
            self._path(name).open("rb") as file,
            mmap(file.fileno(), 0, access=ACCESS_READ) as data,
        ):
            return not words.isdisjoint(ID_OR_CHECKSUM.findall(data))

    def _free(self, builds: set[Build]) -> None:
        """Delete the objects that no lock file names and no published version was built with."""
        named = named_objects(self._project.root) if self._is_private else None
        if named is None:
            return
        infos = {files.checksum(info, "md5") for info in self._project.pushed.glob(f"*/*/{INFO}")}
        published = {name for name in self._releases() if self._members(name)[INFO] in infos}
        # A folder that this project did not put here may be another project's.
        needed = self._with_members(named | published | set(self._folders()).difference(*builds))
        needed.update(*(build for build in builds if build & published))
        unneeded = set[str]().union(*builds) - needed
        # DVC takes a folder's listing to mean that its files are there, so listings go first.
        for name in sorted(unneeded, key=lambda name: not name.endswith(".dir")):
            self._path(name).unlink(missing_ok=True)
        left = {build & needed for build in builds}
        self._note({build for build in left if not any(build < other for other in left)})

    def _folders(self) -> list[str]:
        return [path.parent.name + path.name for path in self._objects.glob("*/*.dir")]

    def _releases(self) -> list[str]:
        return [name for name in self._folders() if {INFO, MANIFEST} <= self._members(name).keys()]

    def _noted(self) -> set[Build]:
        noted = files.read_cached_json(self._project.cached_builds)
        return set(map(frozenset, noted.get("builds", [])))

    def _note(self, builds: set[Build]) -> None:
        files.write_json(self._project.cached_builds, {"builds": sorted(map(sorted, builds))})

    def _with_members(self, names: Iterable[str]) -> set[str]:
        return {member for name in names for member in (name, *self._members(name).values())}

    def _members(self, name: str) -> dict[str, str]:
        """The object of each file in a cached folder, by the file's path."""
        if not (name.endswith(".dir") and self._path(name).is_file()):
            return {}
        try:
            return {
                file["relpath"]: file["md5"] for file in json.loads(self._path(name).read_bytes())
            }
        except (ValueError, KeyError):
            raise ClipsetError(
                f"{self._path(name)} in DVC's cache is damaged. Delete it, and run `dvc fetch`."
            ) from None

    def _path(self, name: str) -> Path:
        return self._objects / name[:2] / name[2:]


def _files_of(output: Any) -> list[tuple[Path, str]]:
    """Each file of a saved output, with the name of its object."""
    if output.hash_info.isdir:
        return [(Path(output.fs_path, *parts), found.value) for parts, _, found in output.obj]
    return [(Path(output.fs_path), output.hash_info.value)]


@dataclass(frozen=True)
class DiskUse:
    path: str
    holds: str
    bytes: int


def measure(project: Project) -> list[DiskUse]:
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
            places.append(DiskUse(path.relative_to(project.root).as_posix(), holds, size))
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
        for workspace in map(project.workspace, project.datasets):
            if workspace.ledger.is_file() and workspace.plan.is_file():
                free_footage(workspace, Takedown(workspace))


def free_footage(workspace: Workspace, takedown: Takedown) -> list[str]:
    """Delete withdrawn footage from this machine's caches. Return the objects that DVC had."""
    objects = []
    if workspace.project.dvc_cache.is_dir():
        with locked_repo(workspace.project, "open its cache") as repo:
            objects = DvcCache(workspace.project, repo).free_footage(takedown)
    for info in downloads_folder().glob(f"*/*/*/v*/{INFO}"):
        if (info.parent / MANIFEST).is_file():
            with suppress(ClipsetError):
                release = Release(info.parent)
                gone = {r.clip_id for r in release.rows if r.picture_sha256 in takedown.pictures}
                for name in release.info.files if gone else ():
                    if name.endswith(WITH_PICTURES):
                        files.remove(files.inside(info.parent, name))
    return objects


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


def has_remote(project: Project) -> bool:
    folder = project.root / ".dvc"
    if not folder.is_dir():
        return False
    from dvc.config import Config, ConfigError  # Slow to load.

    try:
        return bool(Config(str(folder), validate=False).get("remote"))
    except ConfigError:
        return True  # DVC reports the damaged file. Until it is mended, the bundles stay.
