"""Writing an installable verifiers environment that is pinned to a release's questions."""

import re
from collections.abc import Mapping
from pathlib import Path

import jinja2

from clipset import __version__
from clipset.base import files
from clipset.errors import SettingsError
from clipset.evaluate.options import DEFAULT_COORDINATES, Coordinates
from clipset.evaluate.task_folder import task_folder
from clipset.release.diff import content_digest
from clipset.release.info import INFO
from clipset.release.reader import Release


def write_environment(
    release: Release,
    reference: str,
    target: Path,
    coordinates: Coordinates = DEFAULT_COORDINATES,
    frames: int | None = None,
) -> str:
    """Write the environment and return its id. It will open the release by `reference`."""
    module = module_name(release)
    package = module.replace("_", "-")
    values = {
        "info": release.info,
        "module": module,
        "id": package,
        "reference": reference,
        "coordinates": None if coordinates == DEFAULT_COORDINATES else coordinates,
        "frames": frames,
        "content": content_digest(release),
        "clipset_version": __version__,
    }
    pages = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}.py": "module.py",
    }
    with task_folder(target, release, "verifiers") as folder:
        for name, template in pages.items():
            files.write(folder / name, render(f"verifiers/{template}", values))
    return package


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
