"""`clipset locate`: saying where a source's footage is on this machine."""

from pathlib import Path

from clipset.base.text import suggest
from clipset.building.fetch import fetch
from clipset.errors import SettingsError
from clipset.project import Workspace


def locate(workspace: Workspace, source: str, folder: Path) -> None:
    folders = {
        name: settings.folder
        for name, settings in workspace.dataset.sources.items()
        if settings.folder
    }
    if source not in folders:
        hint = (
            suggest(source, folders) or f" Sources with a folder: {', '.join(folders) or 'none'}."
        )
        raise SettingsError(f"{workspace.name} has no source '{source}' that reads a folder.{hint}")
    if not folder.is_dir():
        raise SettingsError(f"{folder} is not a folder. Correct the path.")
    workspace.project.locate(folders[source], folder)
    if workspace.plan.exists() or workspace.made_from.exists():
        # Fetch checks the files. If they are unchanged, the later stages stay up to date.
        fetch(workspace, workspace.pool())
