"""Cells of an .xlsx file as the text that the person typed."""

import datetime
import re
import warnings
import zipfile
from decimal import Decimal
from pathlib import Path
from typing import Any

import openpyxl

from clipset.base import files, limits
from clipset.errors import SheetError

UNPACKED_BYTES = 5 * limits.SHEET_BYTES
WIDEST_ROW = 1000


def read_worksheets(path: Path) -> list[tuple[str, list[list[str]]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > UNPACKED_BYTES:
                raise SheetError(f"{path} unpacks to over {UNPACKED_BYTES // 10**6} MB. Split it.")
        with (
            path.open("rb") as first,
            path.open("rb") as second,
            warnings.catch_warnings(action="ignore"),
        ):
            values = openpyxl.load_workbook(first, read_only=True, data_only=True)
            formulas = openpyxl.load_workbook(second, read_only=True)
            return [
                (sheet.title, _grid(path, sheet, formulas[sheet.title]))
                for sheet in values.worksheets
                if sheet.sheet_state == "visible"
            ]
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise SheetError(f"{path} is not a readable .xlsx ({error}). Save it as CSV.") from None


def save_cells(path: Path, worksheet: str, cells: dict[tuple[int, int], str]) -> None:
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, rich_text=True)
    if any(cell.data_type == "f" for sheet in book for row in sheet.iter_rows() for cell in row):
        raise SheetError(
            f"{path} has formulas, whose results would be lost on saving. "
            "Paste them as values, or save the sheet as CSV."
        )
    for (row, column), text in cells.items():
        book[worksheet].cell(row + 1, column + 1, text)
    with files.replacing(path) as temporary:
        book.save(temporary)


def _grid(path: Path, values: Any, formulas: Any) -> list[list[str]]:
    values.reset_dimensions()
    formulas.reset_dimensions()
    grid: list[list[str]] = []
    rows = zip(values.iter_rows(), formulas.iter_rows(), strict=True)
    for position, (cells, written) in enumerate(rows):
        # Formatting alone can reach the last row that Excel has.
        if not written or all(cell.value is None for cell in written):
            continue
        limits.refuse_overlong(path, position)
        grid += [[] for _ in range(position - len(grid))]
        for cell, formula in zip(cells, written, strict=True):
            if formula.data_type == "f" and cell.value is None and cell.data_type == "n":
                raise SheetError(
                    f"{path}: row {len(grid) + 1}: a formula has no saved result. "
                    "Open the file in a spreadsheet and save it again."
                )
        grid.append([_text(cell.value, cell.number_format or "") for cell in cells[:WIDEST_ROW]])
    return grid


def _text(value: object, number_format: str) -> str:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case datetime.timedelta():
            minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
            # Excel stores a typed 1:05 as an hour and five minutes, and shows it as typed.
            if "s" not in number_format.lower() and not seconds:
                return f"{minutes // 60:.0f}:{minutes % 60:02.0f}"
            return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
        case int() if re.fullmatch("0+", number_format):
            return str(value).zfill(len(number_format))
        case float():
            return format(Decimal(f"{value:.15g}"), "f")
    return str(value)
