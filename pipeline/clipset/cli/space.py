"""The command that lists what takes a project's disk space, and frees what can be made again."""

from dataclasses import asdict
from typing import Annotated

import typer

from clipset.base.text import megabytes
from clipset.cli.common import AsJson, print_json, print_table

SMALLEST_SHOWN = 50_000
"""Fewer bytes would be printed as 0.0 MB."""

commands = typer.Typer()


@commands.command()
def space(
    free: Annotated[
        bool,
        typer.Option("--free", help="Delete working files, and builds that nothing refers to."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what takes disk space, and free some."""
    from clipset.building import space
    from clipset.project import Project

    project = Project.find()
    places = space.measure(project)
    before = sum(place.bytes for place in places)
    if free:
        space.free(project)
        places = space.measure(project)
    total = sum(place.bytes for place in places)
    freed = max(0, before - total)
    if as_json:
        print_json({"places": list(map(asdict, places)), "bytes": total, "freed_bytes": freed})
        return
    rows = [(p.path, megabytes(p.bytes), p.holds) for p in places if p.bytes >= SMALLEST_SHOWN]
    print_table(("Path", "Size", "Holds"), [*rows, ("In all", megabytes(total), "")])
    if free:
        print(f"\nFreed {megabytes(freed)}. Committed and published builds are kept.")
    else:
        print("\nTo delete what can be made again: clipset space --free")
