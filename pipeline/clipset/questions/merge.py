"""`clipset merge`: the driver that git calls for sheets, and for what a build writes."""

import json
import os
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from clipset.base import files
from clipset.errors import ClipsetError, SettingsError, problem_list
from clipset.project import Project
from clipset.questions.merging import Cells, Roles, merge_into, merge_rows
from clipset.questions.table import Table, read_table
from clipset.records.settings import Dataset


def merge(base: Path, ours: Path, theirs: Path, name: str) -> None:
    """Merge into the file `ours`. Conflicts are marked in that file, and raise an error."""
    if name == "dvc.lock":
        _merge_builds(base, ours, theirs)
    elif not name.startswith("cards/"):  # The next build writes the cards again.
        _merge_sheet(base, ours, theirs, name)


def _merge_builds(base: Path, ours: Path, theirs: Path) -> None:
    """Take their record of each stage that we did not change, so `dvc pull` gets their clips."""

    def outputs(lock: dict[str, Any], stage: str) -> object:
        return lock.get("stages", {}).get(stage, {}).get("outs")

    old, our_lock, their_lock = (yaml.safe_load(p.read_bytes()) or {} for p in (base, ours, theirs))
    for stage, record in their_lock.get("stages", {}).items():
        if outputs(our_lock, stage) == outputs(old, stage):
            our_lock.setdefault("stages", {})[stage] = record
    files.write(ours, yaml.safe_dump(our_lock, sort_keys=False))


def _merge_sheet(base: Path, ours: Path, theirs: Path, name: str) -> None:
    dataset, mapping = _how_to_read(Path(name).resolve())

    def read(path: Path) -> Table:
        return read_table(path, mapping, dataset.encoding if dataset else None, any_header=True)

    try:
        if name.lower().endswith(".json"):
            raise ValueError("both sides changed it, and one question can span many of its lines")
        if name.lower().endswith((".jsonl", ".ndjson")):
            conflicts = _merge_lines(base, ours, theirs, mapping)
        else:
            old = read(base) if base.stat().st_size else None
            conflicts = merge_into(read(ours), old, read(theirs), dataset)
    except (ClipsetError, ValueError) as error:
        conflicts = [str(error) if isinstance(error, ValueError) else "a side cannot be read"]
        if not name.lower().endswith(".xlsx"):
            _mark_differences(ours, theirs)
    if conflicts:
        raise ClipsetError(problem_list(name, [f"{text}. Choose one." for text in conflicts]))


def _merge_lines(base: Path, ours: Path, theirs: Path, mapping: Mapping[str, str]) -> list[str]:
    """Merge JSON Lines, in which each line is taken whole from one side."""
    renamed = {heading: column for column, heading in mapping.items()}

    def read(path: Path) -> list[Cells]:
        lines = path.read_bytes().splitlines()
        return [
            {renamed.get(key) or key: str(value) for key, value in record.items()}
            for record in map(json.loads, filter(bytes.strip, lines))
            if isinstance(record, dict)
        ]

    merged = merge_rows(read(base), read(ours), read(theirs), Roles(labels=(), remarks=()))
    if merged.conflicts:
        _mark_differences(ours, theirs)
        return list(merged.conflicts.values())
    return [] if _merge_file(ours, base, theirs) else ["both sides changed neighbouring lines"]


def _mark_differences(ours: Path, theirs: Path) -> None:
    """Put conflict markers around every line that differs, by merging with an empty ancestor."""
    _merge_file(ours, Path(os.devnull), theirs)


def _merge_file(ours: Path, base: Path, theirs: Path) -> bool:
    """Merge line by line, as git does. Returns whether there was no conflict."""
    labels = ("-L", "ours", "-L", "base", "-L", "theirs")
    command = ["git", "merge-file", *labels, str(ours), str(base), str(theirs)]
    return not subprocess.run(command, check=False).returncode


def _how_to_read(path: Path) -> tuple[Dataset | None, Mapping[str, str]]:
    """The dataset that the file belongs to, and the file's heading for each of our columns."""
    # params.yaml may be in conflict itself.
    with suppress(SettingsError):
        project = Project.find()
        for workspace in map(project.workspace, project.datasets):
            dataset = workspace.dataset
            if path == workspace.sheet:
                return dataset, dataset.columns
            if dataset.questions and path == workspace.questions:
                columns = dataset.questions.columns.items()
                return dataset, {ours: named for ours, named in columns if isinstance(named, str)}
            if path.is_relative_to(workspace.default_sheet.parent):
                return dataset, {}
    return None, {}
