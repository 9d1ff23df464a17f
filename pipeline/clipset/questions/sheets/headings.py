"""What the headings of another tool's sheet may mean, and the `columns` line that would say so."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import pairwise

import yaml

from clipset.base.text import fold

Cells = Mapping[str, list[str]]
"""The filled cells under each heading."""

EDGES = {
    "start": r"start\w*|\w+start|begin\w*|onset|first|from|in|inpoint|t0|tmin|t1|anfang|von"
    r"|d[eé]but|in[ií]cio|inizio|начало|开始\w*|開始\w*",
    "end": r"end(e|s|ing|time|frame|ms|sec|idx|index|point|pos)?|(t|time|frame|clip|seg)end|stop\w*"
    r"|finish\w*|offset|last|to|until|out|outpoint|t1|t2|tmax|bis|fin|fim|fine|конец|结束\w*|終了\w*",
    "duration": r"duration\w*|dur|length|len|dauer|dur[eé]e",
}
UNITS = {"frame": r"\w*frames?\w*|f|fr|idx|index", "ms": r"(start|end|stop)?ms|msecs?|milli\w*"}
OTHER_UNITS = r"min|mins|minutes?|h|hours?|us|µs|ns|micro\w*|nano\w*|pct|percent|ticks?|samples?"
TIME_WORDS = (
    r"s|secs?|seconds?|t|ts|time\w*|clip|seg\w*|span|interval|range|window\w*|moment|period"
)
FILE_WORDS = r"files?|filename|\w*path|videos?\w*|vid|clips?|media|movie|url|name"
RANGE = re.compile(r"[\[( ]*[\d:.]+ ?s? *(-|\u2013|to|,|;| ) *[\d:.]+ ?s?([\])].*)?")
NUMERIC = re.compile(r"[\[( ]*[.,]?\d")


def words_of(heading: str) -> list[str]:
    """The words of a heading. `startFrame`, `start_frame` and `Start (frame)` give the same."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)))


def says(heading: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_of(heading))


def unit_of(heading: str) -> str:
    """The unit of time that a heading names: `s`, `ms`, `frame` or `other`."""
    units = UNITS | {"other": OTHER_UNITS}
    return next((unit for unit, pattern in units.items() if says(heading, pattern)), "s")


def span_headings(cells: Cells) -> dict[str, str]:
    """The headings that may hold a span, by role: `start`, `end`, `duration` or `range`."""
    numeric = [heading for heading, texts in cells.items() if any(map(NUMERIC.match, texts))]
    found: dict[str, str] = {}
    for role, pattern in EDGES.items():
        fitting = [
            heading
            for heading in numeric
            if says(heading, pattern) and heading not in found.values()
        ]
        if fitting:
            found[role] = max(
                fitting, key=lambda heading: (is_only_about_time(heading), -len(heading))
            )
    if "start" in found and len(found) > 1:
        return {
            role: heading
            for role, heading in found.items()
            if role != "duration" or "end" not in found
        }
    for heading in numeric:
        if says(heading, f"{TIME_WORDS}|frames?") and all(map(RANGE.fullmatch, cells[heading])):
            return {"range": heading}
    clocks = [
        heading
        for heading in numeric
        if all(re.fullmatch(r"\d+:[\d:.,]+", t) for t in cells[heading])
    ]
    for before, after in pairwise(cells):
        if before in clocks and after in clocks:
            return {"start": before, "end": after}
    return {
        r: heading
        for r, heading in found.items()
        if r != "duration" and is_only_about_time(heading)
    }


def propose(
    cells: Cells, choices: Mapping[str, Collection[str]], is_video: Callable[[str], bool] | None
) -> dict[str, str]:
    """A `columns` mapping for the headings that are not in use.

    `choices` are those of the label columns that the sheet lacks; `is_video` is given if it lacks
    the videos' column.
    """
    mapping = {}
    if is_video and cells:

        def fit(heading: str) -> tuple[int, bool]:
            return sum(map(is_video, cells[heading][:50])), says(heading, FILE_WORDS)

        if any(fit(best := max(cells, key=fit))):
            mapping["filename"] = best
    mapping |= propose_span({h: texts for h, texts in cells.items() if h not in mapping.values()})
    for column, allowed in choices.items():
        folded = set(map(fold, allowed))
        fitting = [
            heading
            for heading, texts in cells.items()
            if texts and heading not in mapping.values() and folded.issuperset(map(fold, texts))
        ]
        if len(fitting) == 1:
            mapping[column] = fitting[0]
    return mapping


def propose_span(cells: Cells) -> dict[str, str]:
    span = span_headings(cells)
    units = {unit_of(heading) for heading in span.values()} - {"s"}
    if "range" in span or "other" in units or len(units) > 1:
        return {}
    ending = "".join(f"_{unit}" for unit in units)
    return {
        role if role == "duration" else role + ending: heading for role, heading in span.items()
    }


def columns_line(mapping: Mapping[str, object]) -> str:
    line = yaml.safe_dump(
        dict(mapping), default_flow_style=True, sort_keys=False, allow_unicode=True, width=10_000
    )
    return f"columns: {line.strip()}"


def cells_by_heading(headings: list[str], rows: Iterable[list[str]]) -> dict[str, list[str]]:
    cells: dict[str, list[str]] = {heading: [] for heading in headings}
    for row in rows:
        for heading, text in zip(headings, row, strict=False):
            if text:
                cells[heading].append(text)
    cells.pop("", None)
    return cells


def is_only_about_time(heading: str) -> bool:
    known = "|".join([*EDGES.values(), *UNITS.values(), OTHER_UNITS, TIME_WORDS])
    weak = {"first", "last", "in", "out", "to", "from", "fine", "offset"}
    words = words_of(heading)
    return all(re.fullmatch(known, word) for word in words) and not weak.issuperset(words)
