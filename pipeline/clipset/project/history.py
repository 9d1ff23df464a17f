"""The history of a dataset: each version that has reached a Hub. It is only ever added to.

A version's folder has its public records, its ledger and its withheld answers. They are kept as an
attempt before the upload, so that whatever reaches the Hub can be traced.
"""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import permutations
from pathlib import Path

from clipset.base import files
from clipset.project.paths import Workspace
from clipset.records import LedgerEntry, Question, Record, Row
from clipset.release.diff import Comparable, content_digest
from clipset.release.info import INFO, MANIFEST, QUESTIONS, version_key
from clipset.release.reader import Release

LEDGER, WITHHELD, PLACES = "ledger.jsonl", "withheld.json", "places"
ATTEMPT = "attempt-"


class Upload(Record):
    """Where and when a version reached a Hub."""

    repo: str
    commit: str
    date: date
    withdrawn: list[str] = []
    """The pictures of earlier versions' clips that the settings then kept out, by checksum."""


@dataclass(frozen=True)
class PushedVersion:
    folder: Path

    @cached_property
    def release(self) -> Release:
        """It has the release's records, and no media."""
        return Release(self.folder)

    @property
    def number(self) -> str:
        return self.release.info.version

    @property
    def tag(self) -> str:
        is_attempt = self.folder.name.startswith(ATTEMPT)
        return f"an untagged commit of {self.number}" if is_attempt else f"v{self.number}"

    @property
    def uploads(self) -> list[Upload]:
        """Empty for an attempt that did not arrive, and for a version that format 3 recorded."""
        paths = sorted((self.folder / PLACES).glob("*.json"))
        return list(filter(None, map(Upload.cached, paths)))

    @property
    def answers(self) -> dict[str, Row] | None:
        """The withheld answers by question. None if another machine has them."""
        path = self.folder / WITHHELD
        return files.read_cached_json(path) if path.is_file() else None

    @cached_property
    def entries(self) -> list[LedgerEntry]:
        """The ledger's lines for the released clips. Empty if another machine has them."""
        path, released = self.folder / LEDGER, {row.clip_id for row in self.release.rows}
        lines = LedgerEntry.read_lines(path) if path.is_file() else []
        return [entry for entry in lines if entry.clip_id in released]

    def changed_answers(self, now: dict[str, Row]) -> list[str]:
        """The questions that both this version and `now` withhold, with other answers."""
        then = self.answers or {}
        return [
            key
            for key in sorted(then.keys() & now.keys())
            if any(then[key].get(name) != now[key].get(name) for name in ("answer", "alternatives"))
        ]

    def add(self, upload: Upload) -> None:
        if not (path := self.folder / PLACES / f"{files.digest(upload.repo)[:16]}.json").exists():
            upload.save(path)


class History:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.folder = workspace, workspace.pushed

    def versions(self) -> list[PushedVersion]:
        """The tagged versions, the oldest first."""
        folders = (info.parent for info in self.folder.glob(f"[0-9]*/{INFO}"))
        return list(
            map(PushedVersion, sorted(folders, key=lambda folder: version_key(folder.name)))
        )

    def attempts(self) -> list[PushedVersion]:
        """The pushes that stopped before their tag was seen."""
        return [
            PushedVersion(info.parent) for info in sorted(self.folder.glob(f"{ATTEMPT}*/{INFO}"))
        ]

    def earlier(self) -> list[PushedVersion]:
        """The versions that come before the one in params."""
        current = version_key(self._workspace.dataset.version)
        return [each for each in self.versions() if version_key(each.folder.name) < current]

    def public_before(self) -> list[PushedVersion]:
        """All that others could read before the version in params, untagged commits too."""
        landed = [attempt for attempt in self.attempts() if attempt.uploads]
        return sorted([*self.earlier(), *landed], key=lambda each: version_key(each.number))

    def get(self, number: str) -> PushedVersion | None:
        return (
            PushedVersion(self.folder / number) if (self.folder / number / INFO).is_file() else None
        )

    def holding(self, release: Release) -> PushedVersion | None:
        """The published version that has this release's number, clips and questions."""
        version = self.get(release.info.version)
        is_same = version and content_digest(version.release) == content_digest(release)
        return version if is_same else None

    def attempt(self) -> PushedVersion:
        """Keep the records of the current build, which is about to be uploaded."""
        workspace = self._workspace
        private = [workspace.ledger, workspace.withheld]
        return self._keep(workspace.release, private)

    def adopt(self, release: Release, upload: Upload) -> None:
        """Record a version that the Hub has, from the attempt that made it if there is one."""
        for name in (MANIFEST, QUESTIONS) if release.info.format > 1 else (MANIFEST,):
            release.file(name)
        made = (each for each in self.attempts() if each.release.info == release.info)
        newest = max(made, key=lambda each: each.folder.stat().st_mtime_ns, default=None)
        self.confirm(newest or self._keep(release.root, []), upload)

    def confirm(self, attempt: PushedVersion, upload: Upload) -> None:
        """Make an attempt a version, now that the Hub has its tag."""
        known = self.get(attempt.number)
        if known and not known.uploads and not self.holding(attempt.release):
            # Format 3 recorded a version before its upload, so that one may never have arrived.
            known.folder.rename(
                self.folder / f"{ATTEMPT}{files.checksum(known.folder / INFO)[:16]}"
            )
        _copy_new_files(attempt.folder, target := self.folder / attempt.number, skip=PLACES)
        PushedVersion(target).add(upload)
        files.remove(attempt.folder)

    def share(self) -> None:
        """Copy the versions and the receipts of purges to and from DVC's folder."""
        for here, there in permutations((self._workspace.history, self.folder)):
            for folder in (*here.glob("[0-9]*/"), *here.glob("purges/")):
                ours, theirs = there / folder.name / INFO, folder / INFO
                if not ours.exists() or ours.read_bytes() == theirs.read_bytes():
                    _copy_new_files(folder, ours.parent)

    def _keep(self, release: Path, private: list[Path]) -> PushedVersion:
        paths = [*private, *(release / name for name in (MANIFEST, QUESTIONS, INFO))]
        paths = list(filter(Path.exists, paths))
        folder = self.folder / f"{ATTEMPT}{files.digest(list(map(files.checksum, paths)))[:16]}"
        for path in paths:
            files.write(folder / path.name, path.read_bytes(), durable=True)
        return PushedVersion(folder)


def _copy_new_files(folder: Path, target: Path, skip: str = "") -> None:
    # The file that makes a folder a version comes last.
    for name in sorted(files.walk(folder), key=lambda name: name == INFO):
        if not ((target / name).exists() or (skip and name.startswith(skip))):
            with files.replacing(target / name) as temporary:
                shutil.copyfile(folder / name, temporary)


Names = frozenset[object]


def _named(release: Comparable) -> Iterator[tuple[Question, Names, Names]]:
    """Each question, with the names of itself and of its clips. A checksum outlives an id."""
    pictures = {row.clip_id: row.picture_sha256 for row in release.rows}
    for question in release.questions:
        shown = tuple(pictures[clip_id] for clip_id in question.clip_ids)
        own = frozenset((question.question_id, (shown, question.identity)))
        yield question, own, frozenset((*question.clip_ids, *shown))


def exposing_tags(earlier: Iterable[PushedVersion], release: Comparable) -> list[str]:
    """The versions that have published an answer which this release withholds."""
    hidden = {name for q, own, _ in _named(release) if q.answer is None for name in own}
    return [
        version.tag
        for version in (earlier if hidden else ())
        if any(q.answer is not None and own & hidden for q, own, _ in _named(version.release))
    ]


def changes_of_secrecy(
    earlier: Iterable[PushedVersion], release: Comparable
) -> tuple[list[str], list[str]]:
    """For each answer that this release would reveal, and each that it would hide, the last tag.

    An answer is also revealed if its clip was last withheld, as its question may be reworded.
    """
    withheld_in: dict[object, str] = {}
    published_in: dict[object, str] = {}
    for version in earlier:
        for question, own, clips in _named(version.release):
            now, before = withheld_in, published_in
            if question.answer is not None:
                now, before = before, now
            for name in own | clips:
                now[name] = version.tag
                before.pop(name, None)
    revealed, hidden = [], []
    for question, own, clips in _named(release):
        if question.answer is None:
            hidden += [published_in[name] for name in own if name in published_in][:1]
        else:
            revealed += [withheld_in[name] for name in own | clips if name in withheld_in][:1]
    return revealed, hidden
