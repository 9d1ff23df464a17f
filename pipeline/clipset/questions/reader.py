"""An annotation file, in any of its formats and however it is nested, as a table.

Each question becomes one row, which also holds the fields of the objects around it.
"""

import codecs
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np
import pandas as pd

from clipset.base.files import read_text
from clipset.base.limits import refuse_overlong
from clipset.base.text import encodable, nfc, some
from clipset.errors import SheetError, problem_list
from clipset.questions.annotations.columns import USUAL
from clipset.questions.annotations.entries import Record, exchanges_in, marked_options
from clipset.questions.table import Table, column_name, read_table, refuse_oversize_file
from clipset.records.settings.fields import as_list

SECTION = "section"
"""The column for the name of the list that a question is in, if a file has several such names."""
_SECTION = "\0section"
"""Holds that name for a while, under a key that no file has."""
_RIGHT = "\0right"
"""Holds the options that are marked as right, in the same way."""
UNREAD_FORMATS = {
    "XML": (".xml", ".eaf", ".anvil", ".xgtf"),
    "a subtitle file": (".srt", ".vtt", ".ass"),
    "a Praat TextGrid": (".textgrid",),
    "YAML": (".yaml", ".yml"),
    "a Python pickle": (".pkl", ".pickle", ".pt", ".pth"),
    "a file of arrays": (".npy", ".npz", ".h5", ".hdf5", ".mat", ".arrow", ".feather"),
    "an archive": (".zip", ".gz", ".tar", ".tgz", ".bz2", ".xz", ".7z"),
    "a database": (".db", ".sqlite"),
}
UNREAD_OPENINGS = {
    b"<": "XML or a web page",
    b"version https://git-lfs": "a Git LFS pointer in place of the real file",
}
TIMED_SENTENCE = re.compile(r"(.+?)\s+(\S+)\s+(\S+?)\s*##(.*)")
"""NAME START END##text, as Charades-STA has it."""


class Nesting:
    def __init__(self, columns: Mapping[str, str | list[str]]) -> None:
        """`columns` has the headings that params.yaml names. The usual ones stand for the rest."""
        self._headings = {
            column: set(map(column_name, as_list(columns.get(column) or list(USUAL[column]))))
            for column in ("filename", "question", "answer")
        }

    def records_of(self, document: object) -> list[Any]:
        """The document's records, which messages call its rows."""
        if not isinstance(document, dict):
            return document if isinstance(document, list) else [document]
        if document.keys() >= {"columns", "data"}:  # pandas' orient="split"
            return [document["columns"], *document["data"]]
        if self._has(document, "question") or self._has(document, "filename"):
            return [document]
        if all(isinstance(cells, dict) for cells in document.values()) and any(
            column_name(heading) in self._headings["question"] and _is_flat(cells)
            for heading, cells in document.items()
        ):  # pandas' orient="columns"
            index = next(iter(document.values()))
            return [{name: cells.get(row) for name, cells in document.items()} for row in index]
        containers = {key: value for key, value in document.items() if _holds_records(value)}
        parts = {key: value for key, value in containers.items() if self._asks(value)} or containers
        only = next(iter(parts.values())) if len(parts) == 1 else None
        if isinstance(only, list) and all(self._has(item, "filename") for item in only):
            return only
        return [
            {"key": key} | item
            for key, value in parts.items()
            for item in (value if isinstance(value, list) else [value])
        ] or [document]

    def rows_of(self, records: dict[int, Any]) -> list[tuple[int, Record]]:
        """A row for each question, with its record's number. A record may have no questions."""
        records = {number: self._spelt_out(record) for number, record in records.items()}
        knows_question = any(map(self._asks, records.values()))
        rows = [
            (number, row)
            for number, record in records.items()
            for item in (record if isinstance(record, list) else [record])
            for row in self._rows(item, {}, knows_question)
        ]
        if pair_keys := self._pair_keys(list(records.values())):
            rows = [(number, {"pair": f"{pair_keys} {number}"} | row) for number, row in rows]
        sections = {row[_SECTION] for _, row in rows if _SECTION in row}
        rows = [(number, row) for number, row in rows if not _lists_nothing(row, sections)]
        for _, row in rows:
            if (section := row.pop(_SECTION, None)) and len(sections) > 1:
                row.setdefault(SECTION, section)
        _answer_by_marks([row for _, row in rows if _RIGHT in row])
        return rows

    def _spelt_out(self, value: Any) -> Any:
        """`value` with a chat as a list of questions, and with marked options as plain ones."""
        if _is_records(value):
            return [self._spelt_out(item) for item in value]
        if not isinstance(value, dict):
            return value
        lists = {key: items for key, items in value.items() if _is_records(items)}
        if lists and not self._has(value, "question"):
            value = value | {key: exchanges_in(items) or items for key, items in lists.items()}
        elif lists and not self._has(value, "answer"):
            for key, items in lists.items():
                if marked := marked_options(items):
                    rest = {name: cell for name, cell in value.items() if name != key}
                    return rest | {"options": marked[0], _RIGHT: marked[1]}
        return {key: self._spelt_out(inner) for key, inner in value.items()}

    def _rows(self, record: Record, outer: Record, knows_question: bool) -> Iterator[Record]:
        parts = {
            key: value
            for key, value in record.items()
            if self._asks(value)
            or (
                _is_records(value)
                and (not knows_question or self._completes(outer | record, value))
            )
        }
        shared = outer | {
            key: _by_field(value) for key, value in record.items() if key not in parts
        }
        if not parts or (self._has(record, "question") and self._has(record, "answer")):
            yield shared
        for key, value in parts.items():
            if isinstance(value, list):
                for item in value:
                    yield from self._rows(item, shared | {_SECTION: key}, knows_question)
            else:
                names = (f"key{level}" if level > 1 else "key" for level in count(1))
                level = next(name for name in names if name not in shared)
                yield from self._rows(value, shared | {level: key}, knows_question)

    def _pair_keys(self, records: list[Any]) -> str:
        """If every record has one question under each of the same two keys, those keys."""
        found = {
            tuple(
                key
                for key, value in (record.items() if isinstance(record, dict) else ())
                if isinstance(value, dict) and self._has(value, "question")
            )
            for record in records
        }
        keys = found.pop() if len(found) == 1 else ()
        return "/".join(keys) if len(keys) == 2 else ""

    def _asks(self, value: object) -> bool:
        """Whether there is a question anywhere in `value`."""
        if isinstance(value, dict):
            return self._has(value, "question") or any(map(self._asks, value.values()))
        return _is_records(value) and any(map(self._asks, value))

    def _completes(self, record: Record, items: list[Record]) -> bool:
        """Whether each of `items` gives the record's question another video or answer."""
        return self._has(record, "question") and any(
            self._has(items[0], column) and not self._has(record, column)
            for column in ("filename", "answer")
        )

    def _has(self, record: Record, column: str) -> bool:
        """Whether the record itself has a value for `column`, and not objects that hold one."""
        return any(
            column_name(key) in self._headings[column] and value != [] and not _holds_records(value)
            for key, value in record.items()
        )


def _answer_by_marks(rows: list[Record]) -> None:
    """All rows get one type, so that a question's type does not tell how many options are right."""
    is_several = any(len(row[_RIGHT]) > 1 for row in rows)
    for row in rows:
        # With no right option, the answer is one that is refused, and not a blank to grade later.
        row["answer"] = row.pop(_RIGHT) or "no option is marked as right"
        if is_several:
            row.setdefault("answer_type", "several")


def _is_records(value: object) -> TypeGuard[list[Record]]:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _holds_records(value: object) -> bool:
    return isinstance(value, dict) or _is_records(value)


def _is_flat(record: Record) -> bool:
    return not any(map(_holds_records, record.values()))


def _lists_nothing(row: Record, sections: set[str]) -> bool:
    """Whether the row is a record whose lists of questions are all empty."""
    return _SECTION not in row and any(row.get(section) == [] for section in sections)


def _by_field(value: object) -> object:
    """A list of objects becomes a list for each field, so that `choices.text` names the options."""
    if _is_records(value):
        return {field: [item.get(field) for item in value] for field in value[0]}
    # Notes by frame number would make thousands of columns.
    if isinstance(value, dict) and all(map(str.isdigit, value)) and not _is_flat(value):
        return None
    return value


def read_frame(
    path: Path,
    filename_heading: str | None,
    encoding: str | None,
    columns: Mapping[str, str | list[str]] | None = None,
) -> pd.DataFrame:
    """Indexed by row number. `attrs` has the delimiter, which says how decimals are written."""
    if not path.is_file():
        raise SheetError(f"{path}: there is no such file. Correct `questions.file`.")
    refuse_oversize_file(path)
    _refuse_unread_format(path)
    suffix, delimiter, nesting = path.suffix.lower(), ",", Nesting(columns or {})
    if suffix in (".parquet", ".pq"):
        frame = _from_records(path, _parquet(path), nesting)
    elif suffix in (".json", ".jsonl", ".ndjson"):
        text = read_text(path, encoding).content
        frame = _from_records(path, _json(path, text, nesting), nesting)
    elif suffix == ".txt" and (records := _timed_sentences(read_text(path, encoding).content)):
        frame = _from_records(path, records, Nesting({}))
    else:
        named = {"filename": filename_heading} if filename_heading else None
        table = read_table(path, named, encoding, any_header=True)
        frame, delimiter = _from_table(table), table.delimiter
    frame.attrs["delimiter"] = delimiter
    return frame


def _refuse_unread_format(path: Path) -> None:
    with path.open("rb") as file:
        opening = file.read(64).removeprefix(codecs.BOM_UTF8).lstrip()
    names = [name for name, suffixes in UNREAD_FORMATS.items() if path.suffix.lower() in suffixes]
    names += [name for start, name in UNREAD_OPENINGS.items() if opening.startswith(start)]
    if names:
        raise SheetError(
            f"{path} is {names[0]}, which clipset does not read. Export the questions as a table "
            "with one row for each: CSV, xlsx, JSON, JSON Lines or Parquet."
        )


def _timed_sentences(text: str) -> dict[int, Any]:
    """The records of a file of NAME START END##text. Empty if the file has another form."""
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip()}
    matches = {number: TIMED_SENTENCE.fullmatch(line) for number, line in lines.items()}
    if 2 * sum(map(bool, matches.values())) <= len(lines):
        return {}
    return {
        number: {"filename": match[1], "answer": [match[2], match[3]], "question": match[4]}
        if match
        else {"filename": lines[number]}
        for number, match in matches.items()
    }


def _from_table(table: Table) -> pd.DataFrame:
    width, rows = len(table.headings), dict(table.rows())
    if spilt := [str(number) for number, cells in rows.items() if any(cells[width:])]:
        raise SheetError(
            f"{table.path}: row {some(spilt)}: it has more cells than the header. "
            f"Put quotes around text or numbers that hold '{table.delimiter}'."
        )
    padded = [[*cells, *[""] * width][:width] for cells in rows.values()]
    return pd.DataFrame(padded, index=list(rows), columns=table.headings, dtype=object)


def _from_records(path: Path, records: dict[int, Any], nesting: Nesting) -> pd.DataFrame:
    refuse_overlong(path, len(records))
    first = next(iter(records.values()), None)
    if isinstance(first, list) and first and all(isinstance(cell, str) for cell in first):
        records = _under_headings(path, records)
    for number, record in records.items():
        items = record if isinstance(record, list) else [record]
        if not all(isinstance(item, dict) for item in items):
            raise SheetError(f"{path}: row {number}: it is not an object. Give each question one.")
    try:
        rows = [(number, _as_typed(row)) for number, row in nesting.rows_of(records)]
    except RecursionError:
        raise SheetError(f"{path} is nested too deeply. Export it as a table.") from None
    refuse_overlong(path, len(rows))
    frame = pd.json_normalize([row for _, row in rows]).astype(object)
    return frame.set_axis([number for number, _ in rows]).fillna("")


def _under_headings(path: Path, arrays: dict[int, Any]) -> dict[int, Any]:
    """Records from arrays of which the first holds the headings."""
    (_, headings), *rows = arrays.items()
    for number, cells in rows:
        if not isinstance(cells, list) or len(cells) != len(headings):
            raise SheetError(
                f"{path}: row {number}: the first array has {len(headings)} headings, so each row "
                "must be an array of that length. Mend it."
            )
    return {number: dict(zip(headings, cells, strict=True)) for number, cells in rows}


def _as_typed(value: object) -> Any:
    match value:
        case dict():
            return {str(key): _as_typed(inner) for key, inner in value.items()}
        case list() | tuple():
            return [_as_typed(inner) for inner in value]
        case bool():
            return str(value).lower()
        case float() if not math.isnan(value):
            # Stored in 32 bits, 24.3 comes back as 24.299999237.
            single = np.float32(value) if abs(value) < 1e7 else value
            return np.format_float_positional(single if float(single) == value else value, trim="-")
        case None | float() | bytes():
            return ""
    return encodable(nfc(str(value))).strip()


def _parquet(path: Path) -> dict[int, Any]:
    try:
        frame = pd.read_parquet(path, dtype_backend="pyarrow")
    except (ValueError, OSError) as error:
        raise SheetError(f"{path} is not readable Parquet ({error}). Get it again.") from None
    return dict(enumerate(frame.to_dict("records"), 1))


def _json(path: Path, text: str, nesting: Nesting) -> dict[int, Any]:
    """pandas' own reader would turn the id 1.10 into 1.1."""
    load = partial(json.loads, parse_float=str, parse_int=str, parse_constant=lambda _: None)
    try:
        whole = load(text)
    except (ValueError, RecursionError) as error:
        if path.suffix.lower() == ".json" and "Extra data" not in str(error):
            raise SheetError(f"{path} is not valid JSON: {error}. Mend it.") from None
        return _json_lines(path, text, load)
    return dict(enumerate(nesting.records_of(whole), 1))


def _json_lines(path: Path, text: str, load: Callable[[str], object]) -> dict[int, Any]:
    records, problems = {}, []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if line.strip():
                records[number] = load(line)
        except (ValueError, RecursionError):
            problems.append(f"row {number}: it is not valid JSON. Mend or remove the line.")
    if problems:
        raise SheetError(problem_list(path, problems))
    return records
