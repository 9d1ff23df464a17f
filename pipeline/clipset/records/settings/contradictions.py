"""Settings that are valid alone, but conflict with another setting of the dataset."""

from collections.abc import Iterator

from clipset.base.text import fold, suggest
from clipset.records import OWN_TASK, QUESTION_COLUMNS, SHEET_COLUMNS, SPAN_COLUMNS
from clipset.records.settings.dataset import SHARED_KEYS, Dataset, Questions
from clipset.records.settings.fields import KeyPath, Problem, as_list


def contradictions(dataset: Dataset) -> Iterator[Problem]:
    for name, source in dataset.sources.items():
        yield from source.problems(name, dataset)
    if dataset.modality in ("frames", "video") and not getattr(dataset.media, dataset.modality):
        yield ("modality",), f"`media.{dataset.modality}` is off. Turn it on, or choose another."
    if dataset.question_source:
        return
    tasks = dataset.tasks
    if OWN_TASK in tasks and dataset.has_own_questions:
        yield ("tasks", OWN_TASK), "that is the name of the task of `questions`. Rename this one."
    if dataset.questions:
        yield from _question_contradictions(dataset.questions)
    for name, asked in tasks.items():
        if len(asked.choices) < 2:
            yield ("tasks", name, "choices"), "a task needs two choices or more. Add them."
    for column in dataset.context:
        if column in tasks:
            yield ("context",), f"'{column}' is a task, and would give away its answer. Remove it."
    known = [*SHEET_COLUMNS, *SPAN_COLUMNS, *tasks, *dataset.context]
    yield from _column_contradictions(dataset.columns, known, ("columns",))
    for name, source in dataset.sources.items():
        for task, label in source.assume.items():
            keys = ("sources", name, "assume", task)
            if task not in tasks:
                yield keys, f"there is no such task.{suggest(task, tasks)}"
            elif tasks[task].choice(label) is None:
                yield keys, f"'{label}' is not a choice. Use {', '.join(tasks[task].choices)}."


def _question_contradictions(questions: Questions) -> Iterator[Problem]:
    if not questions.file and (about_file := sorted(questions.model_fields_set - SHARED_KEYS)):
        yield ("questions",), f"`{about_file[0]}` is about an annotation file. Name it as `file`."
    keys, columns = ("questions", "columns"), questions.columns
    questions_in_row = len(as_list(columns.get("question", "")))
    for column, headings in columns.items():
        several = (
            column
            in ("options", "alternatives", "wrong_answers", "filename", "start", "end", "edit")
            or (column, len(headings)) == ("answer", 2)
            or len(headings) == questions_in_row > 1
        )
        if isinstance(headings, list) and not several:
            yield (*keys, column), "this takes one heading. Name only one."
    # One column can name the video and its group, or its pair.
    single = {column: heading for column, heading in columns.items() if isinstance(heading, str)}
    single |= dict.fromkeys(columns.keys() - single.keys() | {"group", "pair"} & columns.keys(), "")
    yield from _column_contradictions(
        single, [*QUESTION_COLUMNS, *SPAN_COLUMNS, "frame_rate"], keys
    )
    for column in ("filename", "answer", "alternatives", "wrong_answers", "edit", "group", "pair"):
        private = set(map(fold, as_list(columns.get(column, column))))
        for tag in (tag for tag in questions.tags if fold(tag) in private):
            yield (
                ("questions", "tags"),
                f"'{tag}' is the `{column}`, which stays hidden. Remove it.",
            )


def _column_contradictions(
    columns: dict[str, str], known: list[str], keys: KeyPath
) -> Iterator[Problem]:
    taken: dict[str, str] = {}
    for column, heading in columns.items():
        if column not in known:
            hint = suggest(column, known) or f" The keys here are {', '.join(known)}."
            yield (*keys, column), f"clipset has no such column; the sheet's goes second.{hint}"
        elif heading and taken.setdefault(fold(heading), column) != column:
            yield (*keys, column), f"'{heading}' is already `{taken[fold(heading)]}`. Keep one."
    starts = [column for column in ("start", "start_ms", "start_frame") if column in columns]
    ends = [column for column in ("end", "end_ms", "end_frame", "duration") if column in columns]
    units = {column.partition("_")[2] for column in (*starts, *ends) if column != "duration"}
    if len(starts) > 1 or len(ends) > 1 or len(units) > 1 or (any(units) and not (starts and ends)):
        yield keys, "a span takes one start and one end, in one unit. Correct them."
