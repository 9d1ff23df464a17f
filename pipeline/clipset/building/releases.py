"""Opening a release for a command, and telling whether it is this project's."""

import re
from contextlib import suppress
from pathlib import Path

from clipset.base.console import notice
from clipset.building import freshness
from clipset.building.freshness import notice_if_stale, was_pulled
from clipset.errors import ClipsetError, SettingsError, WrongKey
from clipset.project import Project, Workspace
from clipset.project.releases import open_release
from clipset.release.reader import Release


def release_of(reference: str | Path) -> Release:
    """Open a release. Warn if it belongs to the current project and is out of date."""
    if workspace := dataset_named(reference):
        take_up_pulled(workspace)
    release = open_release(reference)
    if workspace and workspace.name == reference:
        notice_if_stale(workspace, "pack")
    return release


def dataset_named(reference: str | Path) -> Workspace | None:
    """The project's dataset, unless the reference is a folder or a repository."""
    name = str(reference).partition("@")[0]
    is_dataset_name = re.fullmatch(r"[\w-]+", name) and not Path(reference).is_dir()
    return Project.find().workspace(name) if is_dataset_name else None


def take_up_pulled(workspace: Workspace) -> None:
    """Adopt what `dvc pull` brought. A wrong id key is ignored, because reading needs no key."""
    pulled = was_pulled(workspace, "prepare") or was_pulled(workspace, "pack")
    if pulled or workspace.history.is_dir():
        from clipset.building.sharing import adopt

        with suppress(WrongKey), workspace.locked():
            adopt(workspace)


def release_to_send(reference: str | Path, *, may_be_stale: bool = False) -> Release:
    """Open a release to make a copy for others. A stale build may hold what is private now.

    With `may_be_stale`, it is refused only if it has answers that are now to be withheld.
    """
    release = release_of(reference)
    root = release.root.resolve()
    if root.match("prepared/*/release") and (root.parents[2] / "params.yaml").is_file():
        owner = Project(root.parents[2]).workspace(root.parent.name)
        try:
            if not may_be_stale or set(owner.dataset.withheld).difference(release.info.withheld):
                freshness.require(owner, "pack")
        except ClipsetError as error:
            raise ClipsetError(f"Only a current build may be copied for others. {error}") from None
    return release


def owner_of(release: Release) -> Workspace | None:
    """The dataset of the current project that the release was made from, if there is one."""
    try:
        project = Project.find()
        workspace = project.workspace(release.info.name)
        is_owner = not release.is_bare and project.ids.fingerprint() == release.info.key_fingerprint
    except WrongKey as error:
        notice(str(error))
        return None
    except SettingsError:
        return None
    return workspace if is_owner else None
