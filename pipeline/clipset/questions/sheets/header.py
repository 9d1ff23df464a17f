"""A sheet's header: which columns it has, what they may mean, and what is wrong with it."""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import pairwise

import yaml

from clipset.base.text import fold, suggest
from clipset.questions.finder import Finder
from clipset.questions.table import Table, column_name
from clipset.records import SHEET_COLUMNS
from clipset.records.settings import Dataset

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
SYNONYMS = {
    "label": "answer",
    "licence": "license",
    "credits": "credit",
    **{
        f"{edge}{word}{form.format(unit)}": edge
        for edge in ("start", "end")
        for word in ("", "_time")
        for form in ("", "_{}", "_({})", "({})")
        for unit in ("s", "sec", "secs", "seconds")
    },
}
UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "frame": "frames", "other": "another unit"}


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


def meant_columns(table: Table, dataset: Dataset | None) -> list[str]:
    """The header, with common synonyms read as the columns that clipset knows."""
    columns = table.columns
    own = {*dataset.tasks, *dataset.context} if dataset else set()
    taken = {*columns, *table.mapped}
    taken |= {"answer"} if dataset and dataset.first_task in columns else set()
    spelt = {name.replace("-", "_"): name for name in own}
    meant = []
    for name in columns:
        synonym = SYNONYMS.get(name)
        usable = synonym and name not in own and synonym not in taken
        meant.append(str(synonym) if usable else spelt.get(name, name))
    return meant


def private_columns(columns: list[str], dataset: Dataset) -> list[str]:
    known = {"", *SHEET_COLUMNS, *dataset.tasks, *dataset.context}
    known |= {f"{task}_{kind}" for task in dataset.tasks for kind in ("before", "label_origin")}
    return [name for name in columns if name not in known]


def header_problems(table: Table, dataset: Dataset, finder: Finder, grades: bool) -> list[str]:
    columns = meant_columns(table, dataset)
    if problems := _mapping_problems(table):
        return problems
    others = private_columns(columns, dataset)
    problems = [
        f"the column '{name}' appears twice. Remove one."
        for name, times in Counter(columns).items()
        if times > 1 and name and name not in others
    ]
    if "filename" not in columns:
        problems.append("no header row has a `filename` column. Say which one names the videos.")
    required = [] if grades else dataset.sheet_context
    timed = "start" in columns or "end" in columns
    if timed:
        required = [*required, "start", "end"]
    problems += [
        f"there is no column '{name}'.{suggest(name, others) or ' Add it.'}"
        for name in required
        if name not in columns
    ]
    # A slip in a heading would otherwise drop its labels, times or terms without a word.
    weighty = {"answer", "start", "end", "license", "credit", *dataset.tasks}
    if grades:
        weighty.discard("credit")  # Grades hold no terms, and may have a column `edit`.
    slips = [name for name in others if not (grades and name.endswith(("flag", "_note")))]
    for name in sorted(weighty.difference(columns, required, table.mapped)):
        if slip := next((other for other in slips if _is_slip(other, name)), None):
            problems.append(f"the column '{slip}' looks like a slip for '{name}'. Rename it.")

    cells = cells_by_heading(table.headings, (row for _, row in table.rows()))
    spare = {*others, "start", "end"} if problems else others
    unused = {h: cells[h] for h, name in zip(table.headings, columns, strict=True) if name in spare}
    if not timed and "start" not in table.mapped and (span := span_headings(unused)):
        problems.append(_span_problem(list(span.values())))
    if problems and not grades and (line := _proposal(table, dataset, unused, finder)):
        problems[-1] += f" To read the sheet as it is, give the dataset this line:\n    {line}"
    return problems


def _mapping_problems(table: Table) -> list[str]:
    present = set(map(column_name, table.headings))
    problems = []
    for ours, theirs in table.mapping.items():
        unit = unit_of(theirs)
        if theirs and column_name(theirs) not in present:
            hint = suggest(theirs, table.headings) or f" It has {', '.join(table.headings)}."
            problems.append(f"`columns` gives '{theirs}' for `{ours}`, but there is none.{hint}")
        elif ours in ("start", "end") and unit != "s":
            fix = "Convert it" if unit == "other" else f"Map it to `{ours}_{unit}`"
            problems.append(f"`{ours}` is in seconds, but '{theirs}' in {UNIT_NAMES[unit]}. {fix}.")
    return problems


def _span_problem(found: list[str]) -> str:
    named = " and ".join(f"'{heading}'" for heading in found)
    subject = f"the columns {named} look" if len(found) > 1 else f"the column {named} looks"
    in_frames = "frame" in map(unit_of, found)
    counting = " Frames count from 0, and the end frame is not included." if in_frames else ""
    return (
        f"{subject} like a span, which takes a `start` and an `end`.{counting} "
        "To use whole videos, map `start` and `end` to '' under `columns`."
    )


def _proposal(table: Table, dataset: Dataset, unused: Cells, finder: Finder) -> str | None:
    columns = meant_columns(table, dataset)
    lacking = {
        "answer" if name == dataset.first_task else name: task.choices
        for name, task in dataset.tasks.items()
        if name not in columns and not (name == dataset.first_task and "answer" in columns)
    }
    proposed = propose(unused, lacking, None if "filename" in columns else finder.has)
    news = any(column_name(theirs) not in SHEET_COLUMNS for theirs in proposed.values())
    return columns_line({**table.mapping, **proposed}) if news else None


def _is_slip(typed: str, name: str) -> bool:
    return len(name) > 3 and difflib.SequenceMatcher(None, typed, name).ratio() >= 0.8


def put_cells(table: Table, dataset: Dataset, number: int, cells: dict[str, str]) -> None:
    """Write each cell under whichever heading the sheet uses for it."""
    headings = dict(zip(meant_columns(table, dataset), table.columns, strict=True))
    for column, text in cells.items():
        names = [column]
        # The first task may be headed `answer`. With both headings, the two must not differ.
        if column == dataset.first_task and "answer" in headings:
            if column not in headings:
                names = ["answer"]
            elif table.cell(number, headings["answer"]):
                names.append("answer")
        for name in names:
            table.put(number, headings.get(name, name), text)
