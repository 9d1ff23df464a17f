"""`clipset merge`: a three-way merge of sheets that never puts a label on another clip or question.

Rows are matched by what they name, never by their place. A row that only one side changed is
taken whole. A row that both changed is combined only if the two edits cannot affect each other.
"""

import json
import os
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from clipset.base import files
from clipset.base.text import as_text, fold
from clipset.errors import ClipsetError, SettingsError, problem_list
from clipset.project import Project
from clipset.questions.sheets.header import meant_columns
from clipset.questions.table import Table, column_name, read_table
from clipset.questions.times import DECIMAL_COMMA, TimeReader
from clipset.records.names import REVIEWER, TAG_PREFIX
from clipset.records.settings import Dataset

NAMING_COLUMNS = ("source", "filename", "start", "end", "question", "key", "edit", "at")
REMARKS = ("note", "notes", "comment", "comments", "license", "credit", "group", "split")
"""Columns that do not change what a label means."""
MARKERS = ("<<<<<<< ours", "=======", ">>>>>>> theirs")
Cells = Mapping[str, str]
"""The filled cells of a row, by column."""
Name = tuple[str, ...]
"""A row's `NAMING_COLUMNS`, spelt in one way."""


class Roles(NamedTuple):
    """The columns whose meaning is known. Any other may be part of the question."""

    labels: Collection[str] = ("answer",)
    remarks: Collection[str] = REMARKS

    @classmethod
    def of(cls, dataset: Dataset | None) -> "Roles":
        if dataset is None:
            return cls()
        tags = map(column_name, dataset.questions.tags if dataset.questions else ())
        return cls(("answer", *dataset.tasks), (*REMARKS, *dataset.context, *tags))


@dataclass
class Merged:
    rows: dict[Name, list[Cells]] = field(default_factory=dict)
    """The rows that replace ours of the same name. An empty list removes them."""
    conflicts: dict[Name, str] = field(default_factory=dict)


def merge_rows(
    base: Iterable[Cells], ours: Iterable[Cells], theirs: Iterable[Cells], roles: Roles
) -> Merged:
    before, here, there = map(_by_name, (base, ours, theirs))
    merged = Merged()
    # A row whose video, span or wording was edited has a new name, so it looks removed and added.
    added_on_one_side = {
        trace
        for name in (here.keys() ^ there.keys()) - before.keys()
        for trace in _traces(name, here.get(name) or there[name])
    }
    for name in dict.fromkeys([*there, *before]):
        old, our_rows, their_rows = (rows.get(name, []) for rows in (before, here, there))
        try:
            if not (our_rows or their_rows) and added_on_one_side & _traces(name, old):
                raise ValueError("both sides changed or removed the row, in different ways")
            if their_rows not in (old, our_rows):
                changed_here = our_rows != old
                merged.rows[name] = (
                    [_combined(old, our_rows, their_rows, roles)] if changed_here else their_rows
                )
        except ValueError as conflict:
            merged.conflicts[name] = f"{_shown((old or their_rows)[0])}: {conflict}"
    return merged


def _traces(name: Name, rows: list[Cells]) -> set[object]:
    """What an edited row still shares with its old self: its video, or all but its video."""
    rest = ((c, text) for row in rows for c, text in row.items() if c not in NAMING_COLUMNS)
    return {name[:2], name[2:] if any(name[2:]) else frozenset(rest)}


def _combined(old: list[Cells], ours: list[Cells], theirs: list[Cells], roles: Roles) -> Cells:
    """One row with both sides' edits, or a ValueError that says why there is none."""
    if not (ours and theirs):
        raise ValueError("one side removed the row, and the other changed it")
    if max(len(old), len(ours), len(theirs)) > 1:
        raise ValueError("both sides changed its rows, and clipset cannot tell them apart")
    before, here, there = old[0] if old else {}, ours[0], theirs[0]
    changed_here, changed_there = set[str](), set[str]()
    for column in dict.fromkeys([*here, *there]):
        was, our_text, their_text = (row.get(column, "") for row in (before, here, there))
        if len({was, our_text, their_text}) == 3:
            if column == REVIEWER and {**here, column: ""} == {**there, column: ""}:
                continue  # Two people gave the same verdict on the same question.
            raise ValueError(f"`{column}` is '{our_text}' here and '{their_text}' there")
        if our_text != their_text:
            (changed_here if their_text == was else changed_there).add(column)
    for our_column in sorted(changed_here):
        for their_column in sorted(changed_there):
            if not _are_independent(our_column, their_column, roles):
                raise ValueError(
                    f"`{our_column}` was changed here and `{their_column}` there, and one may "
                    "depend on the other"
                )
    return {**here, **{column: there.get(column, "") for column in changed_there}}


def _are_independent(first: str, second: str, roles: Roles) -> bool:
    """Whether one is a mere remark, or the two are about different tasks."""
    if any(name in roles.remarks or name.startswith(TAG_PREFIX) for name in (first, second)):
        return True
    tasks = {re.sub(r"_(label_origin|before)$", "", column) for column in (first, second)}
    # `answer` is the first task's label, whatever that task's other columns are called.
    if "answer" in tasks and tasks & set(list(roles.labels)[1:2]):
        return False
    return len(tasks) == 2 and all(task in roles.labels for task in tasks)


def _by_name(rows: Iterable[Cells]) -> dict[Name, list[Cells]]:
    found = defaultdict(list)
    for row in rows:
        found[_name(row)].append(row)
    return found


def _name(row: Cells) -> Name:
    source, filename, start, end, *rest, at = (fold(row.get(name, "")) for name in NAMING_COLUMNS)
    stem = re.sub(r"\.[a-z]\w{1,3}$", "", filename)
    return source, stem, _time(start), _time(end), *rest, _time(at)


def _time(typed: str) -> str:
    with suppress(ValueError):
        return str(TimeReader([typed], ",")(typed))
    return typed


def _shown(row: Cells) -> str:
    return " ".join(filter(None, map(row.get, NAMING_COLUMNS[1:5]))) or "a row"


def merge_into(
    ours: Table, base: Table | None, theirs: Table, dataset: Dataset | None = None
) -> list[str]:
    """Apply their edits to our table, save it, and return the conflicts.

    In a text file, rows that conflict are put between git's markers. A workbook with a conflict
    is not changed.
    """
    columns = _columns(ours, dataset)
    their_columns = _columns(theirs, dataset)
    old_columns = _columns(base, dataset) if base else []
    if lost := set(old_columns).difference(set(columns) & set(their_columns)):
        raise ValueError(f"one side renamed or removed the column `{min(lost)}`")
    our_rows, their_rows = _rows(ours, columns), _rows(theirs, their_columns)
    old_rows = _rows(base, old_columns) if base else {}
    merged = merge_rows(
        old_rows.values(), our_rows.values(), their_rows.values(), Roles.of(dataset)
    )
    if merged.conflicts and ours.worksheet is not None:
        return list(merged.conflicts.values())
    for column, heading in zip(their_columns, theirs.headings, strict=True):
        if column not in columns:
            ours.set_cell(ours.header_row, len(columns), heading)
            columns.append(column)

    numbers = defaultdict(list)
    for number, row in our_rows.items():
        numbers[_name(row)].append(number)
    removed = []
    for name, rows in merged.rows.items():
        removed += numbers[name][len(rows) :]
        for place, row in enumerate(rows):
            number = numbers[name][place] if place < len(numbers[name]) else len(ours.grid) + 1
            for position, column in enumerate(columns):
                if (text := row.get(column, "")) != our_rows.get(number, {}).get(column, ""):
                    if (
                        column == "answer"
                        and _with_points(row, ours.delimiter).get(column, "") != text
                    ):
                        raise ValueError(f"'{text}' would be a number in a file with semicolons")
                    ours.set_cell(number - 1, position, as_text(text))
    here, there = _by_name(our_rows.values()), _by_name(their_rows.values())
    for name in merged.conflicts:
        removed += numbers[name]
        for marker, rows in zip(MARKERS, (here[name], there[name], []), strict=True):
            ours.grid.append([marker])
            ours.grid += [[as_text(row.get(column, "")) for column in columns] for row in rows]
    ours.remove(removed)
    ours.save()
    return list(merged.conflicts.values())


def _columns(table: Table, dataset: Dataset | None) -> list[str]:
    """The header in clipset's names. A heading that is repeated gets a number."""
    seen: Counter[str] = Counter()
    columns = []
    for name in meant_columns(table, dataset):
        seen[name] += 1
        columns.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return columns


def _rows(table: Table, columns: list[str]) -> dict[int, Cells]:
    """Each row by its number."""
    rows: dict[int, Cells] = {}
    for number, cells in table.rows():
        if any(cells[len(columns) :]):
            raise ValueError(f"row {number} has more cells than the header")
        filled = {name: text for name, text in zip(columns, cells, strict=False) if text}
        rows[number] = _with_points(filled, table.delimiter)
    return rows


def _with_points(row: Cells, delimiter: str) -> Cells:
    """The row's numbers as every file reads them. With semicolons, 2,5 is a number."""
    numeric = ["start", "end", "at", "asked_at", "tolerance"]
    numeric += ["answer"] if "question" in row and "options" not in row else []
    return {
        column: text.replace(",", ".")
        if delimiter == ";" and column in numeric and DECIMAL_COMMA.fullmatch(text)
        else text
        for column, text in row.items()
    }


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
