"""The one reader of users' sheets, annotation files and events, whatever their format."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from clipset.base.files import read_text
from clipset.base.limits import refuse_overlong
from clipset.base.text import encodable, nfc
from clipset.errors import SheetError, problem_list
from clipset.questions import exports
from clipset.questions.nesting import Nesting
from clipset.questions.table import ListCell, Table, read_table, refuse_unreadable

TIMED_SENTENCE = re.compile(r"(.+?)\s+(\S+)\s+(\S+?)\s*##(.*)")
"""NAME START END##text, as Charades-STA has it."""
VIA_KEYS = ({"project", "attribute", "file", "metadata"}, {"_via_img_metadata"})


def read_file(
    path: Path,
    columns: Mapping[str, Sequence[str]],
    encoding: str | None,
    length_of: exports.LengthOf = lambda _: None,
) -> Table:
    """`columns` has the file's heading, or headings, for each of clipset's columns."""
    refuse_unreadable(path)
    suffix, nesting = path.suffix.lower(), Nesting(columns)
    if suffix in (".parquet", ".pq"):
        return _from_records(path, _parquet(path), nesting)
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _from_records(path, _json(path, read_text(path, encoding).content, nesting), nesting)
    if suffix == ".txt" and (records := _timed_sentences(read_text(path, encoding).content)):
        return _from_records(path, records, Nesting({}))
    named = {ours: theirs for ours, theirs in columns.items() if isinstance(theirs, str)}
    table = read_table(path, named, encoding, any_header=True)
    if any("timelinelabels" in cell for row in table.grid for cell in row):
        return exports.label_studio(path, dict(table.records())) or table
    return exports.boris(table, length_of) or table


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


def _from_records(path: Path, records: dict[int, Any], nesting: Nesting) -> Table:
    refuse_overlong(path, len(records))
    first = next(iter(records.values()), None)
    if isinstance(first, list) and first and all(isinstance(cell, str) for cell in first):
        records = _under_headings(path, records)
    for number, record in records.items():
        items = record if isinstance(record, list) else [record]
        if not all(isinstance(item, dict) for item in items):
            raise SheetError(f"{path}: row {number}: it is not an object. Give each question one.")
    try:
        if timeline := exports.label_studio(path, records):
            return timeline
        rows = [(number, _flat(_as_typed(row))) for number, row in nesting.rows_of(records)]
    except RecursionError:
        raise SheetError(f"{path} is nested too deeply. Export it as a table.") from None
    refuse_overlong(path, len(rows))
    return Table.of(path, rows, "Parquet" if path.suffix.lower().startswith(".p") else "JSON")


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, str]:
    """A record's cells. An inner object's are under headings such as `info.fps`."""
    cells: dict[str, str] = {}
    for key, value in record.items():
        if isinstance(value, dict):
            cells |= _flat(value, f"{prefix}{key}.")
        else:
            cells[prefix + key] = ListCell.of(value) if isinstance(value, list) else value
    return cells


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
    import pandas as pd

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
    if isinstance(whole, dict) and any(whole.keys() >= keys for keys in VIA_KEYS):
        raise SheetError(
            f"{path} is a VIA project, which clipset does not read. Export its segments as a "
            "table, with a row for each: filename, start, end and label."
        )
    if isinstance(whole, dict) and whole.keys() >= {"observations", "behaviors_conf"}:
        raise SheetError(f"{path} is a BORIS project. Export its events as CSV, and name that.")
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
