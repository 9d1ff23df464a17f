"""Finding a release by what a user calls it."""

import re
from pathlib import Path

from clipset.base import files, hub_api
from clipset.errors import ClipsetError, SettingsError
from clipset.project.beginning import require_questions
from clipset.project.history import History
from clipset.release.info import INFO, MANIFEST
from clipset.release.reader import Release, RemoteRelease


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
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) and (version or not folder.parent.is_dir()):
        if not version:
            raise SettingsError(f"Name a version, as in {name}@1.0.0. {_versions_on_hub(name)}")
        return RemoteRelease(name, version)
    if not re.fullmatch(r"[\w-]+", name):
        raise SettingsError(
            f"{reference} is not a folder with a {MANIFEST}. "
            "Give a dataset's name, a release's folder, or owner/name@VERSION."
        )

    from clipset.project.paths import Project

    workspace = Project.find().workspace(name)
    built = Release(workspace.release) if (workspace.release / INFO).is_file() else None
    if pushed := version and History(workspace).get(version):
        # Only the build has the media, so it stands in while it is exactly what was published.
        is_same = built and built.info == pushed.release.info
        if not is_same or pushed.changed_answers(files.read_cached_json(workspace.withheld)):
            return pushed.release
    if built and version in ("", built.info.version):
        return built
    if not version:
        require_questions(workspace)
    fix = f"Name it as owner/name@{version}" if version else f"Run `clipset build {name}`"
    raise ClipsetError(f"This project has no release {reference}. {fix}.")


def _versions_on_hub(repo: str) -> str:
    try:
        versions = hub_api.versions_of(repo)
    except ClipsetError as error:
        return f"Its versions cannot be listed, and it is no folder with a {MANIFEST}. {error}"
    return f"It has {', '.join(versions)}." if versions else "It has no version yet."
