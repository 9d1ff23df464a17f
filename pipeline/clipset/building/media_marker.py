"""A tiny picture in the media folder, named after the clips that the folder holds.

`dvc pull` brings a new report at once, but its clips are unpacked later. A page on disk can only
test whether a picture loads, so the report shows no file until its own marker does.
"""

from collections.abc import Iterable
from pathlib import Path

from clipset.base import files
from clipset.records import LedgerEntry


def mark_media(folder: Path, entries: Iterable[LedgerEntry]) -> str:
    """Note that `folder` holds exactly these clips. Returns the marker's file name."""
    contents = [(entry.files, entry.corrections) for entry in entries]
    name = f".holds-{files.digest(contents)[:16]}.svg"
    files.write(folder / name, '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    return name
