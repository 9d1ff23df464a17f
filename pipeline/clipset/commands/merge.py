"""`clipset merge`: the driver that git calls for a sheet."""

import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from clipset.errors import ClipsetError, SettingsError, SheetError, problem_list
from clipset.labels.sheets.merging import merge_into
from clipset.labels.sheets.table import Table, read_table
from clipset.project import Project


def merge(base: Path, ours: Path, theirs: Path, name: str) -> None:
    """The result replaces `ours`. A real conflict is left to git's markers, and raised."""
    mapping, encoding = _how_to_read(Path(name).resolve())

    def read(path: Path) -> Table:
        return read_table(path, mapping, encoding)

    try:
        conflicts = merge_into(
            read(ours), read(base) if base.stat().st_size else None, read(theirs)
        )
    except SheetError:
        conflicts = ["it cannot be merged row by row"]
    if conflicts:
        labels = ("-L", "ours", "-L", "base", "-L", "theirs")
        if subprocess.run(
            ["git", "merge-file", *labels, ours, base, theirs], check=False
        ).returncode:
            raise ClipsetError(problem_list(name, [f"{one}. Choose one." for one in conflicts]))


def _how_to_read(path: Path) -> tuple[Mapping[str, str], str | None]:
    # params.yaml may be in conflict itself.
    with suppress(SettingsError):
        project = Project.find()
        for workspace in map(project.workspace, project.datasets):
            dataset = workspace.dataset
            if path == workspace.sheet:
                return dataset.columns, dataset.encoding
            if dataset.questions and path == workspace.questions:
                columns = dataset.questions.columns.items()
                return {
                    ours: one for ours, one in columns if isinstance(one, str)
                }, dataset.encoding
    return {}, None
