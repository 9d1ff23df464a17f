"""A table of cells: read however a person or a spreadsheet saved it, and written back alike."""

import codecs
import csv
import datetime
import io
import json
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import openpyxl

from clipset.base import files, limits
from clipset.base.console import notice
from clipset.base.files import read_text
from clipset.base.limits import refuse_overlong
from clipset.base.text import FORMULA_START, as_text, fold, nfc, some
from clipset.errors import ClipsetError, SheetError
from clipset.records import SPAN_COLUMNS

DELIMITERS = ",;\t|"
ROWS_SEARCHED_FOR_HEADER = 50
FILENAME_HEADERS = ("filename", "file_name", "file", "video", "clip_id")
UNPACKED_BYTES = 5 * limits.SHEET_BYTES
WIDEST_ROW = 1000
UNREAD_FORMATS = {
    "XML": (".xml", ".eaf", ".anvil", ".xgtf"),
    "a subtitle file": (".srt", ".vtt", ".ass"),
    "a Praat TextGrid": (".textgrid",),
    "a BORIS project": (".boris",),
    "YAML": (".yaml", ".yml"),
    "a Python pickle": (".pkl", ".pickle", ".pt", ".pth"),
    "a file of arrays": (".npy", ".npz", ".h5", ".hdf5", ".mat", ".arrow", ".feather"),
    "an archive": (".zip", ".gz", ".tar", ".tgz", ".bz2", ".xz", ".7z"),
    "a database": (".db", ".sqlite"),
}
UNREAD_OPENINGS = {
    rb"<[?!a-zA-Z]": "XML or a web page",
    rb"WEBVTT|\d+\s+[\d:,]+ -->": "a subtitle file",
    rb"version https://git-lfs": "a Git LFS pointer in place of the real file",
    rb"# Exported using VGG": "a VIA export with JSON in its cells",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel file",
}


class ListCell(str):
    """A cell that is a list in its file. As text, it is that list in JSON."""

    items: list[Any]

    @classmethod
    def of(cls, items: list[Any]) -> "ListCell":
        cell = cls(json.dumps(items, ensure_ascii=False) if items else "")
        cell.items = items
        return cell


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
    mapping: Mapping[str, str] = field(default_factory=dict)
    """The `columns` mapping from params.yaml."""
    frame_rate: Fraction | None = None
    """The rate at which its frame numbers were counted, if params.yaml states one."""
    made_from: str = ""
    """The format of the file, if that is no plain table. It cannot be written back then."""
    numbers: Sequence[int] = ()
    """For such a file, the record from which each row was made."""
    saved: tuple[list[list[str]], list[bytes]] = field(default_factory=lambda: ([], []))
    """The rows as they were last saved, and their lines. An edit replaces a row, to keep these."""

    @classmethod
    def of(
        cls, path: Path, rows: Sequence[tuple[int, Mapping[str, str]]], made_from: str
    ) -> "Table":
        headings = list(dict.fromkeys(heading for _, row in rows for heading in row))
        grid = [headings, *([row.get(heading, "") for heading in headings] for _, row in rows)]
        return cls(path, grid, made_from=made_from, numbers=[number for number, _ in rows])

    @property
    def headings(self) -> list[str]:
        return [_typed_text(cell) for cell in self.grid[self.header_row]]

    @property
    def columns(self) -> list[str]:
        """The header in clipset's names. Any form of a span's ends is `start` and `end`."""
        names = [column_name(cell) for cell in self.grid[self.header_row]]
        ours = {
            column_name(theirs): plain_column(name)
            for name, theirs in self.mapping.items()
            if theirs
        }
        if "filename" not in self.mapping:
            free = (name for name in FILENAME_HEADERS if name in names and name not in ours)
            ours[next(free, "filename")] = "filename"
        return [
            ours.get(name) or (f"{name} (unused)" if name in self.mapped else name)
            for name in names
        ]

    @property
    def mapped(self) -> set[str]:
        return set(map(plain_column, self.mapping))

    @property
    def unit(self) -> str:
        """The unit of `start` and `end`: `s`, `ms` or `frame`."""
        unit = next((unit for unit in ("ms", "frame") if f"start_{unit}" in self.mapping), "s")
        return "s" if unit == "frame" and self.states_rate else unit

    @property
    def states_rate(self) -> bool:
        """Whether its times are frame numbers at a rate of its own, and not the video's."""
        return bool(self.frame_rate or self.mapping.get("frame_rate"))

    def rows(self, after: int = 0) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold anything, each with the number that a spreadsheet shows."""
        if self.made_from:
            yield from zip(self.numbers, self.grid[1:], strict=True)
            return
        header = self.grid[self.header_row]
        for position in range(max(after, self.header_row + 1), len(self.grid)):
            cells = [_typed_text(cell) for cell in self.grid[position]]
            if any(cells) and self.grid[position] != header:
                yield position + 1, cells

    def records(
        self, names: Sequence[str] = (), after: int = 0
    ) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row's number, and its cells under `names` or else under the file's headings."""
        names, spilt = names or self.headings, []
        for number, cells in self.rows(after):
            if any(cells[len(names) :]):
                spilt.append(str(number))
            else:
                yield number, dict(zip(names, chain(cells, repeat("")), strict=False))
        if spilt:
            raise SheetError(
                f"{self.path}: row {some(spilt)}: it has more cells than the header. "
                f"Put quotes around text or numbers that hold '{self.delimiter}'."
            )

    def column(self, heading: str) -> list[str]:
        """The filled cells under a heading."""
        return self._filled.get(heading, [])

    def texts(self) -> dict[str, list[str]]:
        """The filled cells under each heading, but for lists."""
        return {
            heading: [cell for cell in cells if not isinstance(cell, ListCell)]
            for heading, cells in self._filled.items()
        }

    @cached_property
    def _filled(self) -> dict[str, list[str]]:
        rows = [cells for _, cells in self.rows()]
        return {
            heading: [row[place] for row in rows if place < len(row) and row[place]]
            for place, heading in enumerate(self.headings)
            if heading
        }

    def cell(self, number: int, column: str) -> str:
        row = self.grid[number - 1] if number <= len(self.grid) else []
        return dict(zip(self.columns, row, strict=False)).get(column, "")

    def put(self, number: int, column: str, text: str) -> None:
        """Set a cell, adding the row or the column if there is none."""
        if self.made_from:
            raise SheetError(
                f"{self.path} is a {self.made_from} file, to which clipset cannot add. "
                "`clipset init NEW --labels FILE` makes a plain sheet of it. Name that as `sheet`."
            )
        if column not in self.columns:
            if column in self.mapped:
                raise SheetError(
                    f"{self.path} needs a column for `{column}`. Add one, and name it in `columns`."
                )
            used = (n for row in self.grid[self.header_row :] for n, cell in enumerate(row) if cell)
            self.set_cell(self.header_row, max(used, default=-1) + 1, column)
        self.set_cell(number - 1, self.columns.index(column), as_text(text))

    def remove(self, numbers: Iterable[int]) -> None:
        """In a workbook the rows are emptied, so that its formatting stays in place."""
        for number in sorted(numbers, reverse=True):
            if self.worksheet is None:
                del self.grid[number - 1]
            else:
                for column in range(len(self.grid[number - 1])):
                    self.set_cell(number - 1, column, "")

    def set_cell(self, row: int, column: int, text: str) -> None:
        """Set a cell by its position. Both count from 0."""
        self.grid += [[] for _ in range(row + 1 - len(self.grid))]
        self.grid[row] = self.grid[row] + [""] * (column + 1 - len(self.grid[row]))
        self.grid[row][column] = text
        self.edits.add((row, column))

    def line(self, row: int) -> str:
        """A row as it is saved in a text file. Row 0 begins with the preamble."""
        cells = self.grid[row]
        if cells and row > self.header_row:
            cells = cells + [""] * (len(self.grid[self.header_row]) - len(cells))
        return ("" if row else self.preamble) + _csv([cells], self.delimiter, self.newline)

    def save(self) -> None:
        """Read the table again first, if anything else may have written to its file."""
        path = self.path.resolve()  # A link stays a link.
        if self.worksheet is not None:
            save_cells(path, self.worksheet, {(r, c): self.grid[r][c] for r, c in self.edits})
        elif self.encoding in ("utf-8", "utf-8-sig"):
            self._save_lines(path)
        else:
            self._save_in_old_encoding(path)

    def _save_lines(self, path: Path) -> None:
        """New rows are added to the end of the file. Any other change replaces the file whole."""
        (rows, lines), header = self.saved, self.header_row

        def encoded(row: int) -> bytes:
            # Only the first row may begin with a byte order mark.
            return self.line(row).encode("utf-8" if row else self.encoding)

        if rows and self.grid[: len(rows)] == rows:
            files.append(
                path, b"".join(added := list(map(encoded, range(len(rows), len(self.grid)))))
            )
            lines = lines + added
        else:
            # A new column makes every row longer.
            has_same_header = rows[header : header + 1] == [self.grid[header]]
            known = dict(zip(map(id, rows), lines, strict=True)) if has_same_header else {}
            lines = [known.get(id(row)) or encoded(n) for n, row in enumerate(self.grid)]
            files.write(path, b"".join(lines), durable=True)
        self.saved = list(self.grid), lines
        self.edits.clear()

    def _save_in_old_encoding(self, path: Path) -> None:
        text = "".join(map(self.line, range(len(self.grid))))
        try:
            content = text.encode(self.encoding)
        except UnicodeEncodeError:
            content = text.encode("utf-8-sig")
            notice(
                f"{self.path} is now saved as UTF-8, because {self.encoding} cannot hold the text "
                "that was added to it."
            )
        files.write(path, content, durable=True)


def read_table(
    path: Path,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    *,
    any_header: bool = False,
) -> Table:
    """The header is the row that names the videos' column, or with `any_header` the fullest."""
    start = refuse_unreadable(path)[:4]
    named = (mapping or {}).get("filename")
    keys = [column_name(named)] if named else FILENAME_HEADERS
    table = _worksheet(path, keys) if start == b"PK\3\4" else _delimited(path, keys, encoding)
    header = _find_header(table.grid, keys)
    if header is None and not (any_header and any(map(any, table.grid))):
        raise SheetError(
            f"{path}: no header row has a `filename` column. Start the sheet with filename,answer."
        )
    table.header_row = _fullest(table.grid)[1] if header is None else header
    table.mapping = mapping or {}
    return table


def refuse_unreadable(path: Path) -> bytes:
    """Raise if the file is missing, too large or in a format that is not read. Return its start."""
    if not path.is_file():
        raise SheetError(f"{path}: there is no such file. Create it, or correct its path.")
    if path.stat().st_size > limits.SHEET_BYTES:
        raise SheetError(f"{path} is past the limit of {limits.SHEET_BYTES // 10**6} MB. Split it.")
    with path.open("rb") as file:
        opening = file.read(64).removeprefix(codecs.BOM_UTF8).lstrip()
    names = [name for name, suffixes in UNREAD_FORMATS.items() if path.suffix.lower() in suffixes]
    names += [name for pattern, name in UNREAD_OPENINGS.items() if re.match(pattern, opening)]
    if names:
        raise SheetError(
            f"{path} is {names[0]}, which clipset does not read. Export it as a table with one row "
            "for each label or question: CSV, .xlsx, JSON, JSON Lines or Parquet."
        )
    return opening


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no cell is a formula."""
    cells = ([as_text("" if cell is None else str(cell)) for cell in row] for row in rows)
    return _csv([header, *cells], ",", "\n")


def column_name(header: str) -> str:
    return fold(header.strip("\ufeff")).replace(" ", "_")


def plain_column(column: str) -> str:
    if column in SPAN_COLUMNS:
        return "start" if column.startswith("start") else "end"
    return column


def _typed_text(cell: str) -> str:
    cell = nfc(cell).strip().strip("\u200b\ufeff\x1a")
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell) else cell


def _csv(rows: Iterable[Sequence[str]], delimiter: str, newline: str) -> str:
    text = io.StringIO()
    # Between spaces, an empty cell shows only by its quotes.
    quoting: Any = csv.QUOTE_ALL if delimiter == " " else csv.QUOTE_MINIMAL
    writer = csv.writer(text, delimiter=delimiter, lineterminator=newline, quoting=quoting)
    for row in rows:
        # The csv module quotes a lone carriage return only if that is how its lines end.
        writer.writerow([re.sub(r"\r\n?", "\n", cell) for cell in row])
    return text.getvalue()


def _find_header(grid: list[list[str]], keys: Collection[str]) -> int | None:
    """The first row with a filename column and another; failing that, with that one alone."""
    rows = [
        [column_name(cell) for cell in row if cell.strip()]
        for row in grid[:ROWS_SEARCHED_FOR_HEADER]
    ]
    headers = [n for n, names in enumerate(rows) if set(names) & set(keys)]
    return min(headers, key=lambda n: ("filename" not in rows[n], len(rows[n]) < 2), default=None)


def _fullest(grid: list[list[str]]) -> tuple[int, int]:
    """The most cells that an opening row has filled, and the first row that has so many."""
    # The first cell always counts, because pandas gives its index column no heading.
    filled = [
        1 + sum(bool(cell.strip()) for cell in row[1:]) if any(row) else 0
        for row in grid[:ROWS_SEARCHED_FOR_HEADER]
    ]
    return (max(filled), filled.index(max(filled))) if filled else (0, 0)


def _worksheet(path: Path, keys: Collection[str]) -> Table:

    tables = [Table(path, grid, worksheet=title) for title, grid in read_worksheets(path)]
    headed = [table for table in tables if _find_header(table.grid, keys) is not None]
    titles = [str(table.worksheet) for table in headed]
    if len(titles) > 1:
        raise SheetError(
            f"{path}: the worksheets {', '.join(titles)} all have a `filename` column. "
            "Keep the labels on one, and hide or remove the others."
        )
    return max(headed or tables, key=lambda table: len(table.grid), default=Table(path, []))


def _delimited(path: Path, keys: Collection[str], stated_encoding: str | None) -> Table:
    try:
        text, encoding = read_text(path, stated_encoding)
    except ClipsetError as error:
        raise SheetError(str(error)) from None
    refuse_overlong(path, max(text.count("\n"), text.count("\r")))
    declared = re.match(r'"?sep=(.)"?[,;\t]*(\r\n|\r|\n)', text, re.IGNORECASE)
    preamble = declared[0] if declared else ""
    text = text.removeprefix(preamble)
    opening = text.splitlines()[:ROWS_SEARCHED_FOR_HEADER]
    rough = {
        delimiter: [[cell.strip(' "') for cell in line.split(delimiter)] for line in opening]
        for delimiter in (declared[1] if declared else DELIMITERS)
    }
    headed = (mark for mark, grid in rough.items() if _find_header(grid, keys) is not None)
    delimiter = next(headed, None) or max(rough, key=lambda mark: _fullest(rough[mark][:5])[0])
    widths = {len(re.findall(r'"[^"]*"|\S+', line)) for line in opening if line.strip()}
    is_one_column = _fullest(rough[delimiter][:1])[0] == 1 and not declared
    if is_one_column and len(widths) == 1 and _find_header(rough[delimiter], keys) is None:
        delimiter = " " if min(widths) > 1 else delimiter
    newline = "\r\n" if "\r\n" in text else "\n"
    return Table(path, _parse(path, text, delimiter), 0, delimiter, encoding, preamble, newline)


def _parse(path: Path, text: str, delimiter: str) -> list[list[str]]:
    csv.field_size_limit(limits.SHEET_BYTES)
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
