"""Checksums of large files, read again only after the file was written."""

from pathlib import Path

from clipset.base import files
from clipset.project import Workspace


class Checksums:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known = files.read_cached_json(workspace.checksums)

    def of(self, path: Path, algorithm: str = "sha256") -> str:
        key = f"{algorithm}:{self._workspace.project.relative(path)}"
        state = files.state(path)
        if self._known.get(key, [None])[0] != state:
            self._known[key] = [state, files.checksum(path, algorithm)]
        return str(self._known[key][1])

    def save(self) -> None:
        files.write_json(self._workspace.checksums, dict(sorted(self._known.items())))
