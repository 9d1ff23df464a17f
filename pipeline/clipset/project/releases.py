"""Finding a release by what a user calls it."""

import re
from pathlib import Path

from clipset.errors import ClipsetError, SettingsError
from clipset.project.beginning import require_questions
from clipset.project.paths import Workspace
from clipset.release.info import INFO, MANIFEST, version_key
from clipset.release.reader import Release


def open_release(reference: str | Path) -> Release:
    """Open a release by its folder, REPO@VERSION, or in a project NAME or NAME@VERSION."""
    folder = Path(reference)
    if folder.name == MANIFEST:
        folder = folder.parent
    if (folder / INFO).is_file() or (folder / MANIFEST).is_file():
        return Release(folder)
    name, _, version = str(reference).partition("@")
    version = version.removeprefix("v")
    if version and not re.fullmatch(r"\d+\.\d+\.\d+", version):
        raise SettingsError(
            f"'{reference}' names no version. Write three numbers, as in {name}@1.0.0."
        )
    if version and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name):
        from clipset.release.reader import RemoteRelease

        return RemoteRelease(name, version)
    if not re.fullmatch(r"[\w-]+", name):
        raise SettingsError(
            f"{reference} is not a folder with a {MANIFEST}. "
            "Give a dataset's name, a release's folder, or owner/name@VERSION."
        )

    from clipset.project.paths import Project

    workspace = Project.find().workspace(name)
    for folder in (workspace.release, workspace.pushed / (version or "none")):
        if (folder / INFO).is_file() and version in ("", (release := Release(folder)).info.version):
            return release
    if not version:
        require_questions(workspace)
    fix = f"Name it as owner/name@{version}" if version else f"Run `clipset build {name}`"
    raise ClipsetError(f"This project has no release {reference}. {fix}.")


def earlier_versions(workspace: Workspace) -> list[str]:
    """The pushed versions that come before the one in params."""
    current = version_key(workspace.dataset.version)
    return [version for version in pushed_versions(workspace) if version_key(version) < current]


def pushed_versions(workspace: Workspace) -> list[str]:
    return sorted(
        (path.parent.name for path in workspace.pushed.glob(f"[0-9]*/{INFO}")), key=version_key
    )
