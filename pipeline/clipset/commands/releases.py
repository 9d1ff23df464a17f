"""Opening a release for a command."""

import re
from pathlib import Path

from clipset.building.freshness import notice_if_stale
from clipset.project import Project
from clipset.project.releases import open_release
from clipset.release.reader import Release


def release_of(reference: str | Path) -> Release:
    """Open a release, and say so if it is a project's own and no longer current."""
    release = open_release(reference)
    if re.fullmatch(r"[\w-]+", str(reference)) and not Path(reference).is_dir():
        notice_if_stale(Project.find().workspace(str(reference)), "pack")
    return release
