"""Deciding that labels and withdrawals hold for the footage that their names mean today."""

from clipset.building import freshness
from clipset.building.planning import read_plan
from clipset.errors import SettingsError
from clipset.labels.sheets.bindings import Bindings
from clipset.labels.sheets.finder import Finder
from clipset.project import Workspace


def accept(workspace: Workspace, videos: list[str]) -> None:
    """For all videos, unless some are named. The next `fetch` binds them anew."""
    with workspace.locked():
        kept = []
        if videos:
            finder = Finder(read_plan(workspace).videos)
            try:
                named = {finder.find(video).key for video in videos}
            except ValueError as error:
                raise SettingsError(f"In {workspace.name}, {error}") from None
            kept = [one for one in Bindings.read(workspace.bindings).lines if one.key not in named]
        workspace.bindings.parent.mkdir(parents=True, exist_ok=True)
        workspace.bindings.touch()
        Bindings(kept).save(workspace.bindings)
        freshness.forget(workspace, "fetch")
