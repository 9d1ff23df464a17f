"""What is wrong in a dataset's settings only in view of another key."""

from collections.abc import Iterator

from clipset.base.text import fold, suggest
from clipset.config.dataset import Dataset
from clipset.config.fields import Problem
from clipset.records import SHEET_COLUMNS, SPAN_COLUMNS


def contradictions(dataset: Dataset) -> Iterator[Problem]:
    for name, source in dataset.sources.items():
        yield from source.problems(name, dataset)
    if dataset.question_source:
        return
    tasks = dataset.tasks
    for name, asked in tasks.items():
        if len(asked.choices) < 2:
            yield ("tasks", name, "choices"), "a task needs two choices or more. Add them."
    for column in dataset.context:
        if column in tasks:
            yield ("context",), f"'{column}' is a task, and would give away its answer. Remove it."
    ours = [*SHEET_COLUMNS, *SPAN_COLUMNS, *tasks, *dataset.context]
    yield from _column_contradictions(dataset.columns, ours)
    for name, source in dataset.sources.items():
        for task, label in source.assume.items():
            keys = ("sources", name, "assume", task)
            if task not in tasks:
                yield keys, f"there is no such task.{suggest(task, tasks)}"
            elif tasks[task].choice(label) is None:
                yield keys, f"'{label}' is not a choice. Use {', '.join(tasks[task].choices)}."


def _column_contradictions(columns: dict[str, str], ours: list[str]) -> Iterator[Problem]:
    taken: dict[str, str] = {}
    for column, heading in columns.items():
        if column not in ours:
            hint = suggest(column, ours) or f" The keys here are {', '.join(ours)}."
            yield ("columns", column), f"clipset has no such column; the sheet's goes second.{hint}"
        elif heading and taken.setdefault(fold(heading), column) != column:
            yield ("columns", column), f"'{heading}' is already `{taken[fold(heading)]}`. Keep one."
    starts = [column for column in ("start", "start_ms", "start_frame") if column in columns]
    ends = [column for column in ("end", "end_ms", "end_frame", "duration") if column in columns]
    units = {column.partition("_")[2] for column in (*starts, *ends) if column != "duration"}
    if len(starts) > 1 or len(ends) > 1 or len(units) > 1 or (any(units) and not (starts and ends)):
        yield ("columns",), "a span takes one start and one end, in one unit. Correct them."
