"""vetted.csv: what `clipset vet` has found, with a row for each question and fault."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from clipset.base import files
from clipset.base.text import fold
from clipset.errors import SheetError
from clipset.questions.table import csv_text, read_table
from clipset.records.vetting import FAULTS

MODEL_JOINER = " | "
YES, NO = ("yes", "y", "true", "1", "x"), ("", "no", "n", "false", "0")


class Vetted(NamedTuple):
    source: str
    filename: str
    start: str
    end: str
    question: str
    finding: str
    evidence: str
    models: str
    tagged: bool
    """Whether the release tags the question with this finding."""
    kept: bool
    """Whether the owner has looked at the question, and found it sound."""
    key: str
    """The question's key, as in dropped.csv."""
    vetted_as: str
    """A digest of the question, its answer and its clips. The row lapses when that changes."""


def read_vetted(path: Path) -> list[Vetted]:
    if not path.exists() or not path.stat().st_size:
        return []
    table = read_table(path)
    if lacking := [column for column in Vetted._fields if column not in table.columns]:
        raise SheetError(
            f"{path} has lost its `{lacking[0]}` column. Restore it from git, or delete the file "
            "and run `clipset vet` again."
        )
    return [
        _row(dict(zip(table.columns, cells, strict=False)), f"{path}: row {number}")
        for number, cells in table.rows()
    ]


def _row(cells: dict[str, str], where: str) -> Vetted:
    def is_ticked(column: str) -> bool:
        if (typed := fold(cells.get(column, ""))) not in (*YES, *NO):
            raise SheetError(f"{where}: `{column}` is '{typed}'. Write yes, or leave it empty.")
        return typed in YES

    finding = fold(cells.get("finding", "")).replace("-", "_")
    if finding not in FAULTS:
        raise SheetError(f"{where}: `finding` is '{finding}'. Use one of {', '.join(FAULTS)}.")
    row = Vetted._make(cells.get(column, "") for column in Vetted._fields)
    return row._replace(finding=finding, tagged=is_ticked("tagged"), kept=is_ticked("kept"))


def save_vetted(path: Path, rows: Iterable[Vetted]) -> None:
    lines = [["yes" if cell is True else cell or "" for cell in row] for row in rows]
    files.write(path, csv_text(Vetted._fields, lines), durable=True)
