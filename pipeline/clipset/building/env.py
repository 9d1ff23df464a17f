"""`clipset env`: a task for another harness, pinned to a release."""

from pathlib import Path

from clipset.base import files
from clipset.building.releases import owner_of
from clipset.release.info import INFO
from clipset.release.reader import Release


def pinned_reference(release: Release, typed: str) -> str:
    """How an environment finds the release: on the Hub if it is there, else in its folder."""
    if "/" in typed and "@" in typed and not Path(typed).is_dir():
        return typed
    if (workspace := owner_of(release)) and workspace.dataset.hub.repo:
        pushed = workspace.pushed / release.info.version / INFO
        if pushed.is_file() and files.checksum(pushed) == files.checksum(release.root / INFO):
            return f"{workspace.dataset.hub.repo}@{release.info.version}"
    return str(release.root.resolve())
