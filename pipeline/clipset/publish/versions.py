"""The card's list of what changed in each version.

It comes from the history. A copy is saved in git, so that a clone without the history writes the
same card. Only public records are compared.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.records import Record
from clipset.release.diff import Comparable, content_digest, diff_of
from clipset.release.info import version_key
from clipset.release.reader import Release


class VersionChange(Record):
    version: str
    since: str
    changes: list[str]
    """Empty if the clips, questions and published answers stayed the same."""
    content: str
    """The `content_digest` of the version, which shows whether a saved copy still holds."""


class Versions(Record):
    versions: list[VersionChange] = []
    """The newest first."""


def list_changes(
    current: Comparable, earlier: Sequence[Path], saved_in: Path
) -> list[VersionChange]:
    """`earlier` has the folders of the versions before `current`, named by their version."""
    saved = {
        change.version: change for change in (Versions.cached(saved_in) or Versions()).versions
    }
    folders = {folder.name: folder for folder in earlier}
    kept: Callable[[str], Comparable] = lru_cache(2)(lambda version: Release(folders[version]))
    version = current.info.version
    listed: list[VersionChange] = []
    while True:
        before = (other for other in folders if version_key(other) < version_key(version))
        since, copy = max(before, key=version_key, default=None), saved.get(version)
        release = (kept(version) if version in folders else None) if listed else current
        if release and since and not (copy and version_key(copy.since) > version_key(since)):
            listed.append(_change(kept(since), release))
        elif copy and (listed or copy.content == content_digest(current)):
            listed.append(copy)
        elif listed or not _follows(version, saved):
            break
        else:
            notice(
                f"The card cannot list what changed in {version}, because the earlier versions "
                "are not on this machine. Run `dvc pull`, and build again."
            )
            break
        version = listed[-1].since
    if listed:
        Versions(versions=listed).save(saved_in)
    return listed


def _follows(version: str, saved: dict[str, VersionChange]) -> bool:
    """Whether some version before this one is known to have been pushed."""
    return any(version_key(change.since) < version_key(version) for change in saved.values())


def _change(old: Comparable, new: Comparable) -> VersionChange:
    diff = diff_of(old, new)
    had, has = ({q.question_id: q.answer is not None for q in r.questions} for r in (old, new))
    # An answer that is withheld on either side must not count as changed, nor as unchanged.
    relabelled = {
        change.question_id or (change.clip_id, change.task)
        for change in diff.relabelled
        if None not in (change.old, change.new) and change.task in new.info.task_names
    }
    numbers = [
        (len(diff.added), "clip", "added"),
        (len(diff.removed), "clip", "removed"),
        (len(diff.reencoded), "clip", "re-encoded"),
        (len(diff.moved), "clip", "moved to another split or group"),
        (len(has.keys() - had.keys()), "question", "added"),
        (len(had.keys() - has.keys()), "question", "removed"),
        (len(relabelled), "question", "relabelled"),
        (sum(had[key] > has[key] for key in had.keys() & has.keys()), "answer", "now withheld"),
        (sum(had[key] < has[key] for key in had.keys() & has.keys()), "answer", "now published"),
    ]
    changes = [f"{count(number, noun)} {verb}" for number, noun, verb in numbers if number]
    if diff.reworded:
        changes.append(f"wording, options or context changed in {some(diff.reworded)}")
    return VersionChange(
        version=new.info.version,
        since=old.info.version,
        changes=changes,
        content=content_digest(new),
    )
