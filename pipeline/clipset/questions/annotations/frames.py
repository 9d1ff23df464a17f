"""Annotation files whose spans and moments are frame numbers, beside each video's rate."""

import re
from typing import Any

import pandas as pd

from clipset.questions.annotations.cells import NUMBER, SPAN
from clipset.questions.sheets.headings import words_of

RATE = r"(avg_)?(fps|frame_?rate)"
FRAME_COUNT = r"(num|n|total)_frames?|frame_count"
TIMED_COLUMNS = ("start", "end", "asked_at", "at")
"""The columns that hold a time. An `answer` holds times if it is a span."""
FAR_PAST_THE_END = 2
"""A time that is this many times its video's length cannot be in seconds."""


def timed_headings(frame: pd.DataFrame, headings: dict[str, list[str]]) -> list[str]:
    answer = headings.get("answer", [])
    in_two_columns = len(answer) == 2 and len(headings.get("question", [])) == 1
    spans = [h for h in answer if in_two_columns or any(map(_is_span, frame[h]))]
    return [*spans, *(heading for ours in TIMED_COLUMNS for heading in headings.get(ours, []))]


def propose_frame_rate(frame: pd.DataFrame, headings: dict[str, list[str]]) -> dict[str, str]:
    """The column of frame rates, if the file's own lengths show that its times are not seconds."""
    if not (rate := _heading_like(frame, RATE)):
        return {}
    if frames := _heading_like(frame, FRAME_COUNT):
        seconds = _numbers(frame[frames]) / _numbers(frame[rate])
    elif duration := _heading_like(frame, "duration"):
        seconds = _numbers(frame[duration])
    else:
        return {}
    late = [
        max(map(float, NUMBER.findall(str(cell))), default=0) > FAR_PAST_THE_END * length
        for heading in timed_headings(frame, headings)
        for cell, length in zip(frame[heading], seconds, strict=True)
        if re.search(r"\d", str(cell)) and ":" not in str(cell)
    ]
    return {"frame_rate": rate} if 2 * sum(late) > len(late) else {}


def in_seconds(
    frame: pd.DataFrame, headings: dict[str, list[str]]
) -> tuple[pd.DataFrame, list[str]]:
    """The table with its times divided by each row's `frame_rate`, and the problems with that."""
    if "frame_rate" not in headings:
        return frame, []
    (column,) = headings["frame_rate"]
    rates = _numbers(frame[column])
    if problems := [
        f"row {number}: its '{column}' is no frame rate. Give it a number above 0."
        for number in frame.index[~(rates > 0)].unique()
    ]:
        return frame, problems
    frame = frame.copy()
    for heading in set(timed_headings(frame, headings)):
        is_mixed = headings.get("answer") == [heading]
        cells = [
            _divided(cell, rate) if _is_span(cell) or not is_mixed else cell
            for cell, rate in zip(frame[heading], rates, strict=True)
        ]
        frame[heading] = pd.Series(cells, index=frame.index, dtype=object)
    return frame, []


def _divided(cell: Any, rate: float) -> Any:
    if isinstance(cell, list):
        return [_divided(item, rate) for item in cell]
    if ":" in cell:  # A time such as 1:30 is no frame number.
        return cell
    return re.sub(r"\d+(\.\d*)?", lambda number: f"{float(number[0]) / rate:.6f}", cell)


def _is_span(cell: object) -> bool:
    return bool(SPAN.fullmatch(str(cell)))


def _numbers(column: "pd.Series[Any]") -> "pd.Series[float]":
    return pd.to_numeric(column.astype(str), errors="coerce")


def _heading_like(frame: pd.DataFrame, pattern: str) -> str | None:
    """A heading whose last words fit the pattern, as `info.fps` fits `fps`."""
    fitting = (
        h for h in frame.columns if re.fullmatch(f"(.*_)?({pattern})", "_".join(words_of(h)))
    )
    return next(fitting, None)
