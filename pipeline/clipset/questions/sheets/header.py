"""A sheet's header: which columns it has, and what is wrong with it."""

import difflib
from collections import Counter

from clipset.base.text import suggest
from clipset.questions.finder import Finder
from clipset.questions.guessing import (
    Cells,
    one_line_mapping,
    propose_for_sheet,
    span_headings,
    unit_of,
)
from clipset.questions.table import Table, column_name, plain_column
from clipset.questions.units import absent_headings, unit_problems
from clipset.records import SHEET_COLUMNS
from clipset.records.settings import Dataset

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
    known = {"", *SHEET_COLUMNS, *dataset.tasks, *dataset.context, *dataset.columns}
    known |= {f"{task}_{kind}" for task in dataset.tasks for kind in ("before", "label_origin")}
    return [name for name in columns if name not in known]


def header_problems(
    table: Table, dataset: Dataset, finder: Finder, grades: bool, setting: str
) -> list[str]:
    """`setting` says where a mapping goes, with {} in the mapping's place."""
    columns = meant_columns(table, dataset)
    named = {ours: [theirs] for ours, theirs in table.mapping.items() if theirs}
    spelt = {column_name(heading): heading for heading in table.headings}
    if problems := list(absent_headings(table, named)):
        return problems
    times = {
        spelt[column_name(h)]: ours
        for ours, (h,) in named.items()
        if plain_column(ours) in ("start", "end")
    }
    if problems := list(unit_problems(table, times)):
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

    spare = {*others, "start", "end"} if problems else others
    pairs = zip(table.headings, columns, strict=True)
    unused = {heading: table.column(heading) for heading, name in pairs if name in spare}
    if not timed and "start" not in table.mapped and (span := span_headings(unused)):
        problems.append(_span_problem(list(span.values())))
    if problems and not grades and (line := _proposal(table, dataset, unused, finder)):
        problems[-1] += f" To read the sheet as it is, {setting.format(line)}"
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
    proposed = propose_for_sheet(unused, lacking, None if "filename" in columns else finder.has)
    news = any(column_name(theirs) not in SHEET_COLUMNS for theirs in proposed.values())
    return one_line_mapping({**table.mapping, **proposed}) if news else None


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
