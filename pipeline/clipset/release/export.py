"""The folder form of a release: manifest.jsonl beside the media files."""

import shutil
from pathlib import Path

from clipset import files
from clipset.console import progress
from clipset.release.info import INFO, MANIFEST
from clipset.release.reader import Release


def export(release: Release, target: Path) -> int:
    """Returns the number of rows. The folder appears only when it is complete."""
    with files.new_folder(target) as folder, progress("Exporting", len(release.rows)) as advance:
        pages = {
            name: release.file(name) for name in release.info.files if not name.endswith(".parquet")
        }
        extra = MANIFEST if release.is_bare else INFO
        for name, path in (pages | {extra: release.root / extra}).items():
            shutil.copyfile(path, _made_room(folder, name))
        for _, media in release.with_media(release.rows):
            for name, data in media.items():
                _made_room(folder, name).write_bytes(data)
            advance(1)
    return len(release.rows)


def _made_room(folder: Path, name: str) -> Path:
    path = files.inside(folder, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path
