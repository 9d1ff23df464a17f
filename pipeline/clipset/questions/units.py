"""The unit of a file's times: refusing one that is in doubt, and counting frames as seconds."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from clipset.base.text import some, suggest
from clipset.errors import SheetError, problem_list
from clipset.questions.cells import SPAN
from clipset.questions.guessing import UNIT_NAMES, propose_frame_rate, says, unit_of
from clipset.questions.table import ListCell, Table, column_name, plain_column

Headings = Mapping[str, Sequence[str]]
"""The headings in the file, by the name of clipset's column."""
TIMED_COLUMNS = ("start", "end", "asked_at", "at")
"""The columns that hold a time. An `answer` holds times if it is a span."""


def absent_headings(table: Table, headings: Headings) -> Iterator[str]:
    present = list(map(column_name, table.headings))
    for ours, listed in headings.items():
        for heading in listed:
            if present.count(column_name(heading)) > 1:
                yield f"the column '{heading}' appears twice. Remove one."
            elif column_name(heading) not in present:
                hint = suggest(heading, table.headings) or f" It has {some(table.headings, 20)}."
                yield f"there is no column '{heading}', which is named for `{ours}`.{hint}"


def timed_headings(table: Table, headings: Headings) -> dict[str, str]:
    """The column that each heading with times in it stands for."""
    answer = headings.get("answer", [])
    in_two_columns = len(answer) == 2 and len(headings.get("question", [])) == 1
    timed = {
        h: "answer" for h in answer if in_two_columns or any(map(SPAN.fullmatch, table.column(h)))
    }
    return timed | {
        heading: ours
        for ours, listed in headings.items()
        if plain_column(ours) in TIMED_COLUMNS
        for heading in listed
    }


def unit_problems(table: Table, timed: Mapping[str, str]) -> Iterator[str]:
    """Where a heading, or an unused column, says that the times are not as they are read."""
    if table.states_rate or "frame_rate" in table.mapping or not timed:
        return
    in_frames = table.unit == "frame" or "frame" in map(unit_of, timed)
    if rate := propose_frame_rate(table, timed, in_frames=in_frames).get("frame_rate"):
        yield (
            f"'{rate}' may be the `frame_rate` at which its frame numbers were counted. Under "
            f"`columns`, add `frame_rate: {rate}`, or `frame_rate: ''` if it is not."
        )
        return
    for heading, ours in timed.items():
        unit = "s" if says(heading, "s|secs?|seconds?") else unit_of(heading)
        if unit != "s" and ours in (*TIMED_COLUMNS, "answer"):
            fix = "Convert it"
            if unit != "other" and ours in ("start", "end"):
                fix = f"Map it to `{ours}_{unit}`"
            elif unit == "frame":
                fix = "Frame numbers need their rate: add `frame_rate: 30` or so beside `columns`"
            yield f"`{ours}` is in seconds, but '{heading}' in {UNIT_NAMES[unit]}. {fix}."
            return


def in_seconds(
    table: Table, rows: list[tuple[int, dict[str, str]]], timed: Collection[str], rate_name: str
) -> None:
    """Divide the frame numbers in the `timed` cells by the file's rate, or by their row's."""
    problems = {}
    for number, row in rows if table.states_rate and table.unit == "s" else ():
        typed = row.get(rate_name, "").replace(",", ".")
        rate = (
            float(typed) if re.fullmatch(r"\d+\.?\d*", typed) else 0 if typed else table.frame_rate
        )
        for name in (name for name in timed if row.get(name)):
            if not rate:
                problems[number] = (
                    f"row {number}: its '{rate_name}' is no frame rate. Give it a number above 0."
                )
            else:
                row[name] = _divided(row[name], float(rate))
    if problems:
        raise SheetError(problem_list(table.path, list(problems.values())))


def _divided(cell: Any, rate: float) -> Any:
    if isinstance(cell, ListCell | list):
        items = [_divided(item, rate) for item in getattr(cell, "items", cell)]
        return ListCell.of(items) if isinstance(cell, ListCell) else items
    if not isinstance(cell, str) or ":" in cell:  # A time such as 1:30 is no frame number.
        return cell
    return re.sub(r"\d+(\.\d*)?", lambda number: f"{float(number[0]) / rate:.6f}", cell)
