"""The folder that `clipset env` writes. Writing it again updates it, and keeps users' files."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import jinja2

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import some
from clipset.errors import SettingsError
from clipset.records import Record
from clipset.release.diff import content_digest
from clipset.release.info import INFO
from clipset.release.reader import Release

INVENTORY = ".clipset-env.json"


class Inventory(Record):
    """What `env` wrote in a folder."""

    dataset: str
    harness: str
    content: str | None = None
    """The `content_digest` of the release."""
    files: dict[str, str] = {}
    """The SHA-256 of each file, by its path in the folder."""


@contextmanager
def task_folder(target: Path, release: Release, harness: str) -> Iterator[Path]:
    """Yield a folder to fill. Once it is complete, it becomes `target`, or updates it."""
    new = Inventory(dataset=release.info.name, harness=harness, content=content_digest(release))
    old = Inventory.cached(target / INVENTORY) if target.is_dir() else None
    if old and (old.dataset, old.harness) != (new.dataset, new.harness):
        raise SettingsError(
            f"{target} holds the {old.harness} task of {old.dataset}. Choose another folder."
        )
    if not old:
        with files.new_folder(target) as folder:
            yield folder
            _listing(new, folder).save(folder / INVENTORY)
        return
    with tempfile.TemporaryDirectory(prefix=files.UNFINISHED, dir=target) as temporary:
        yield Path(temporary)
        _update(target, old, _listing(new, Path(temporary)), Path(temporary))
    if old.content != new.content:
        notice(
            f"The clips, questions or answers have changed since {target} was last written. "
            "Scores from its earlier runs do not compare with new ones."
        )


def _listing(inventory: Inventory, folder: Path) -> Inventory:
    sums = {name: files.checksum(folder / name) for name in files.walk(folder)}
    return inventory.model_copy(update={"files": sums})


def _update(target: Path, old: Inventory, new: Inventory, written: Path) -> None:
    paths = {name: files.inside(target, name) for name in old.files | new.files}
    present = {name: files.checksum(path) for name, path in paths.items() if path.is_file()}
    # A file that clipset would write the same again keeps the user's edits.
    due = [n for n in paths if n not in present or old.files.get(n) != new.files.get(n)]
    edited = [n for n in due if present.get(n) not in (None, old.files.get(n), new.files.get(n))]
    if edited:
        raise SettingsError(
            f"Updating {target} would lose your edits to {some(edited)}. "
            "Move those files away, or choose a new folder."
        )
    for name in due:
        if name in new.files:
            paths[name].parent.mkdir(parents=True, exist_ok=True)
            shutil.move(written / name, paths[name])
        else:
            paths[name].unlink(missing_ok=True)
    new.save(target / INVENTORY)


def module_name(release: Release) -> str:
    if release.is_bare:
        raise SettingsError(
            f"{release.root} has no {INFO} to pin. Build it as a `corpus` source first."
        )
    # The prefix keeps a dataset called `json` or `3d` from being an impossible module.
    return "clipset_" + re.sub(r"\W+", "_", release.info.name).strip("_")


def render(template: str, values: Mapping[str, object]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("clipset.evaluate"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    templates.filters["python"] = repr
    return templates.get_template(f"{template}.jinja").render(values)
