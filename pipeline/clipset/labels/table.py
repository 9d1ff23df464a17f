"""The one reader and writer of sheets, however a person or a spreadsheet saved them."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from clipset import files, limits
from clipset.errors import SheetError
from clipset.text import fold, nfc

DELIMITERS = ",;\t|"
ROWS_SEARCHED_FOR_HEADER = 50
FILENAME_HEADERS = ("filename", "file_name", "file", "video", "clip_id")
FORMULA_START = re.compile(r"'*[=+\-@\t\r]")


@dataclass
class Table:
    """Every cell of a sheet, and enough about its form to write it back the same way."""

    path: Path
    grid: list[list[str]]
    header_row: int = 0
    delimiter: str = ","
    encoding: str = "utf-8"
    preamble: str = ""
    newline: str = "\n"
    worksheet: str | None = None
    edits: set[tuple[int, int]] = field(default_factory=set)

    @property
    def columns(self) -> list[str]:
        names = [column_name(cell) for cell in self.grid[self.header_row]]
        key = next((name for name in FILENAME_HEADERS if name in names), None)
        return ["filename" if name == key else name for name in names]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold anything, each with the number that a spreadsheet shows."""
        header = self.grid[self.header_row]
        for position in range(self.header_row + 1, len(self.grid)):
            cells = [_typed_text(cell) for cell in self.grid[position]]
            if any(cells) and self.grid[position] != header:
                yield position + 1, cells

    def put(self, number: int, column: str, text: str) -> None:
        """Set a cell, adding the row or the column if there is none."""
        if column not in self.columns:
            used = (n for row in self.grid[self.header_row :] for n, cell in enumerate(row) if cell)
            self._set(self.header_row, max(used, default=-1) + 1, column)
        self._set(number - 1, self.columns.index(column), as_text(text))

    def _set(self, row: int, column: int, text: str) -> None:
        self.grid += [[] for _ in range(row + 1 - len(self.grid))]
        self.grid[row] += [""] * (column + 1 - len(self.grid[row]))
        self.grid[row][column] = text
        self.edits.add((row, column))

    def save(self) -> None:
        path = self.path.resolve()  # A link stays a link.
        if self.worksheet is not None:
            from clipset.labels.workbook import save_cells

            save_cells(path, self.worksheet, {(r, c): self.grid[r][c] for r, c in self.edits})
            return
        width = len(self.grid[self.header_row])
        body = (
            row + [""] * (width - len(row)) if row else row for row in self.grid[self.header_row :]
        )
        rows = [*self.grid[: self.header_row], *body]
        text = self.preamble + _csv(rows, self.delimiter, self.newline)
        try:
            content = text.encode(self.encoding)
        except UnicodeEncodeError:
            content = text.encode("utf-8-sig")
        files.write(path, content, durable=True)


def read_table(path: Path) -> Table:
    if not path.is_file():
        raise SheetError(f"{path}: there is no such sheet. Create it, or correct its path.")
    if path.stat().st_size > limits.SHEET_BYTES:
        raise SheetError(f"{path} is past the limit of {limits.SHEET_BYTES // 10**6} MB. Split it.")
    data = path.read_bytes()
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise SheetError(f"{path} is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    for table in _workbook_readings(path) if data.startswith(b"PK\3\4") else _readings(path, data):
        header = _find_header(table.grid)
        if header is not None:
            table.header_row = header
            return table
    raise SheetError(
        f"{path}: no header row has a `filename` column. Start the sheet with filename,answer."
    )


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no cell is a formula."""
    cells = ([as_text("" if cell is None else str(cell)) for cell in row] for row in rows)
    return _csv([header, *cells], ",", "\n")


def as_text(cell: str) -> str:
    """Spreadsheets take a leading apostrophe to mean text. The reader takes it off again."""
    return "'" + cell if FORMULA_START.match(cell) else cell


def column_name(header: str) -> str:
    return fold(header.strip("\ufeff")).replace(" ", "_")


def refuse_overlong(path: Path, rows: int) -> None:
    if rows > limits.SHEET_ROWS:
        raise SheetError(f"{path} is past the limit of {limits.SHEET_ROWS:,} rows. Split it.")


def _typed_text(cell: str) -> str:
    cell = nfc(cell).strip().strip("\u200b\ufeff\x1a")
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell) else cell


def _csv(rows: Iterable[Sequence[str]], delimiter: str, newline: str) -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline)
    for row in rows:
        # The csv module quotes a lone carriage return only if that is how its lines end.
        writer.writerow([re.sub(r"\r\n?", "\n", cell) for cell in row])
    return text.getvalue()


def _find_header(grid: list[list[str]]) -> int | None:
    """The first row with a filename column and another; failing that, with that one alone."""
    rows = [
        [column_name(cell) for cell in row if cell.strip()]
        for row in grid[:ROWS_SEARCHED_FOR_HEADER]
    ]
    headers = [n for n, names in enumerate(rows) if set(names) & set(FILENAME_HEADERS)]
    return min(headers, key=lambda n: ("filename" not in rows[n], len(rows[n]) < 2), default=None)


def _workbook_readings(path: Path) -> Iterator[Table]:
    from clipset.labels.workbook import read_worksheets

    tables = [Table(path, grid, worksheet=title) for title, grid in read_worksheets(path)]
    titles = [str(table.worksheet) for table in tables if _find_header(table.grid) is not None]
    if len(titles) > 1:
        raise SheetError(
            f"{path}: the worksheets {', '.join(titles)} all have a `filename` column. "
            "Keep the labels on one, and hide or remove the others."
        )
    yield from tables


def _readings(path: Path, data: bytes) -> Iterator[Table]:
    text, encoding = _decode(path, data)
    refuse_overlong(path, max(text.count("\n"), text.count("\r")))
    declared = re.match(r'"?sep=(.)"?[,;\t]*(\r\n|\r|\n)', text, re.IGNORECASE)
    preamble = declared[0] if declared else ""
    text = text.removeprefix(preamble)
    opening = text.splitlines()[:ROWS_SEARCHED_FOR_HEADER]
    for delimiter in declared[1] if declared else DELIMITERS:
        cells = [[cell.strip(' "') for cell in line.split(delimiter)] for line in opening]
        if _find_header(cells) is not None:
            newline = "\r\n" if "\r\n" in text else "\n"
            yield Table(
                path, _parse(path, text, delimiter), 0, delimiter, encoding, preamble, newline
            )


def _parse(path: Path, text: str, delimiter: str) -> list[list[str]]:
    # A space between a closing quote and the delimiter is harmless, but strict mode refuses it.
    text = re.sub(rf'(?<=[^"])" +(?={re.escape(delimiter)}|\r|\n|$)', '"', text)
    lines = io.StringIO(text, newline="")
    grid: list[list[str]] = []
    try:
        grid.extend(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise SheetError(
            f"{path}: row {len(grid) + 1}: "
            f"a quotation mark is left open or out of place ({error}). "
            'Close it, and write a quotation mark inside a quoted cell as "".'
        ) from None
    return grid


def _decode(path: Path, data: bytes) -> tuple[str, str]:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        candidates = ["utf-32"]
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        candidates = ["utf-16"]
    elif b"\0" in data[:2]:
        candidates = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    elif data.startswith(codecs.BOM_UTF8):
        candidates = ["utf-8-sig"]
    else:
        candidates = ["utf-8", "cp1252"]
    for encoding in candidates:
        try:
            return data.decode(encoding), encoding
        except UnicodeDecodeError:
            continue
    raise SheetError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
