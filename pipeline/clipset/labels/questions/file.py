"""An annotation file, in any of its formats, as a table in which everything is as it was typed."""

import json
import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from clipset.base.decoding import read_text
from clipset.base.limits import refuse_overlong
from clipset.base.text import encodable, nfc, some
from clipset.errors import SheetError, problem_list
from clipset.labels.sheets.table import Table, read_table, refuse_oversize_file


def read_frame(path: Path, filename_heading: str | None, encoding: str | None) -> pd.DataFrame:
    """Indexed by row number. `attrs` has the delimiter, which says how decimals are written."""
    if not path.is_file():
        raise SheetError(f"{path}: there is no such file. Correct `questions.file`.")
    refuse_oversize_file(path)
    suffix, delimiter = path.suffix.lower(), ","
    if suffix in (".parquet", ".pq"):
        frame = _from_records(path, _parquet(path))
    elif suffix in (".json", ".jsonl", ".ndjson"):
        frame = _from_records(path, _json(path, read_text(path, encoding).content))
    else:
        named = {"filename": filename_heading} if filename_heading else None
        table = read_table(path, named, encoding, any_header=True)
        frame, delimiter = _from_table(table), table.delimiter
    frame.attrs["delimiter"] = delimiter
    return frame


def _from_table(table: Table) -> pd.DataFrame:
    width, rows = len(table.headings), dict(table.rows())
    if spilt := [str(number) for number, cells in rows.items() if any(cells[width:])]:
        raise SheetError(
            f"{table.path}: row {some(spilt)}: it has more cells than the header. "
            f"Put quotes around text or numbers that hold '{table.delimiter}'."
        )
    padded = [[*cells, *[""] * width][:width] for cells in rows.values()]
    return pd.DataFrame(padded, index=list(rows), columns=table.headings, dtype=object)


def _from_records(path: Path, records: dict[int, Any]) -> pd.DataFrame:
    """A record that lists its questions, as a video's does, stands for one row each."""
    refuse_overlong(path, len(records))
    numbers, rows = [], []
    for number, record in records.items():
        if not isinstance(record, dict):
            raise SheetError(f"{path}: row {number}: it is not an object. Give each question one.")
        nested = next((key for key, value in record.items() if _is_records(value)), None)
        shared = {key: value for key, value in record.items() if key != nested}
        for inner in record[nested] if nested else [{}]:
            numbers.append(number)
            rows.append(_as_typed(shared | inner))
    return pd.json_normalize(rows).astype(object).set_axis(numbers).fillna("")


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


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


def _json(path: Path, text: str) -> dict[int, Any]:
    """pandas' own reader would turn the id 1.10 into 1.1."""
    load = partial(json.loads, parse_float=str, parse_int=str, parse_constant=lambda _: None)
    try:
        whole = load(text)
    except (ValueError, RecursionError) as error:
        if path.suffix.lower() == ".json" and "Extra data" not in str(error):
            raise SheetError(f"{path} is not valid JSON: {error}. Mend it.") from None
        return _json_lines(path, text, load)
    if isinstance(whole, dict):
        lists = [value for value in whole.values() if _is_records(value)]
        if len(lists) == 1:
            whole = lists[0] if "question" not in whole else [whole]
        elif all(isinstance(value, dict) for value in whole.values()):
            whole = [{"key": key} | value for key, value in whole.items()]
    return dict(enumerate(whole if isinstance(whole, list) else [whole], 1))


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
