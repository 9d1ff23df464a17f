"""Reading the public row of a clip."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from clipset.base import files
from clipset.errors import SettingsError
from clipset.records import Question, Row
from clipset.records.question import question_id
from clipset.release.info import TaskInfo

MEDIA_FIELDS = ("video", "frames", "filmstrip", "image")


def rows_in(rows: list[Row], split: str) -> list[Row]:
    """The rows of one split, or every row if `split` is "all"."""
    chosen = [row for row in rows if split in ("all", row["split"])]
    if not chosen:
        splits = ", ".join(sorted({row["split"] for row in rows})) or "no rows"
        raise SettingsError(f"There is no split '{split}'. The release has {splits}.")
    return chosen


def tested_rows(rows: list[Row]) -> list[Row]:
    """The rows that the main scores use: the test split, or all rows if there is none."""
    return [row for row in rows if row["split"] == "test"] or rows


def task_questions(rows: Iterable[Row], tasks: Mapping[str, TaskInfo]) -> list[Question]:
    """The question of each task for each clip, except clips with no label for that task.

    Such a clip was released only for the questions written for it, and has no label origin.
    """
    return [
        question_in(row, task, asked)
        for row in rows
        for task, asked in tasks.items()
        if row.get(task) or per_task(row, task, "label_origin") or "label_origin" not in row
    ]


def question_in(row: Row, task: str, asked: TaskInfo) -> Question:
    """The question that a task asks about one row. A puzzle's row holds its own wording."""
    is_puzzle = bool(row.get("fingerprint"))
    return Question(
        question_id=question_id(row["clip_id"], task),
        clip_id=row["clip_id"],
        group=row.get("group") or row["clip_id"],
        split=row.get("split", "test"),
        task=task,
        question=row.get("question") or asked.question,
        rules=asked.rules,
        options=asked.choices or None,
        answer=row.get(task),
        answer_type=row["family"] if is_puzzle else "choice",
        tags={tag: str(row[tag]) for tag in ("family", "tier") if row.get(tag) is not None},
        **{name: per_task(row, task, name) for name in ("label_origin", "difficulty", "unstable")},
    )


def per_task(row: Row, task: str, name: str) -> Any:
    """A row's field `name` for one task: `TASK_name` if the row has it, otherwise `name`."""
    return row.get(f"{task}_{name}", row.get(name))


def is_photo(row: Row) -> bool:
    """A photo has no duration, and its `filmstrip` is the photo itself."""
    return bool(row.get("filmstrip")) and row.get("duration_sec", 0) is None


def is_one_picture(row: Row) -> bool:
    """Whether the row is a photo or a generated picture."""
    return is_photo(row) or bool(row.get("image"))


def media_digest(checksums: list[str]) -> str:
    """What a reply records of the media that it was made on."""
    return files.digest(checksums)[:16]


def media_of(row: Row, fields: Iterable[str] = MEDIA_FIELDS) -> Iterator[tuple[str, str | None]]:
    """Each media path in a row's `fields`, with its SHA-256."""
    for field in fields:
        paths, sums = row.get(field), row.get(f"{field}_sha256")
        if isinstance(paths, list):
            yield from zip(paths, sums or [None] * len(paths), strict=False)
        elif paths:
            yield paths, sums
