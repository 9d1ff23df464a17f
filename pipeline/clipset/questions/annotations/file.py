"""An annotation file, in any of its formats, as a table in which everything is as it was typed."""

import codecs
import json
import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clipset.base.decoding import read_text
from clipset.base.limits import refuse_overlong
from clipset.base.text import encodable, nfc, some
from clipset.errors import SheetError, problem_list
from clipset.questions.annotations.nesting import Nesting
from clipset.questions.table import Table, read_table, refuse_oversize_file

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
