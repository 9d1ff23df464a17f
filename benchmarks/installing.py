"""What each dependency adds to a plain install."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.measuring import table

PYPROJECT = Path(__file__).parents[1] / "pyproject.toml"


def run(inputs: Path, scratch: Path) -> None:
    listed = _applying(tomllib.loads(PYPROJECT.read_text())["project"]["dependencies"], "")
    needs = {canonicalize_name(one.name): _packages(one) for one in listed}
    brings = {
        name: own.difference(*(needs[other] for other in needs if other != name)) | {name}
        for name, own in needs.items()
    }
    brings["All"] = set().union(*needs.values())
    sizes = {name: sum(map(_megabytes, packages)) for name, packages in brings.items()}
    table(
        "Each dependency, with the packages that only it needs",
        ["", "Packages", "Size"],
        (
            [name, len(brings[name]), f"{sizes[name]:.0f} MB"]
            for name in sorted(sizes, key=sizes.get, reverse=True)
        ),
    )


def _applying(lines: Iterable[str], extra: str) -> list[Requirement]:
    every = map(Requirement, lines)
    return [one for one in every if not one.marker or one.marker.evaluate({"extra": extra})]


def _packages(requirement: Requirement) -> set[str]:
    """The required package, and all that it needs in turn."""
    seen, due = set(), [requirement]
    while due:
        one = due.pop()
        for extra in ("", *one.extras):
            if (place := (canonicalize_name(one.name), extra)) not in seen:
                seen.add(place)
                due += _applying(distribution(one.name).requires or (), extra)
    return {name for name, _ in seen}


@cache
def _megabytes(package: str) -> float:
    return sum(file.size or 0 for file in distribution(package).files) / 1e6
