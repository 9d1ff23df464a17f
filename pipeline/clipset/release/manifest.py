"""Reading the public row of a clip, and which of its columns each config holds."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from clipset.base import files
from clipset.errors import SettingsError
from clipset.records import Question
from clipset.records.question import question_id
from clipset.release.info import TaskInfo

MEDIA_FIELDS = ("video", "frames", "filmstrip", "image")
FOLDERS = {"default": "data"} | {
    name: name for name in ("filmstrip", "questions", "examples", "eval")
}


class ManifestRow(dict[str, Any]):
    """A line of manifest.jsonl. Tasks and context add fields, so it is a dictionary too.

    A field that the line lacks reads as None.
    """

    clip_id: str
    split: str
    group: str
    source: str
    answer: str | None
    video: str | None
    frames: list[str]
    filmstrip: str | None
    image: str | None
    duration_sec: float | None

    if not TYPE_CHECKING:  # A type checker must know only the fields above.

        def __getattr__(self, name: str) -> Any:
            if name not in ManifestRow.__annotations__:
                raise AttributeError(name)
            return self.get(name)

    @property
    def is_photo(self) -> bool:
        """A photo has no duration, and its `filmstrip` is the photo itself."""
        return bool(self.filmstrip) and self.get("duration_sec", 0) is None

    @property
    def is_one_picture(self) -> bool:
        """Whether it is a photo or a generated picture."""
        return self.is_photo or bool(self.image)

    @property
    def picture_sha256(self) -> str:
        """The checksum of the one picture that every clip has. It stands for the clip's looks."""
        return str(self.get("filmstrip_sha256") or self.get("image_sha256"))

    def media(self, fields: Iterable[str] = MEDIA_FIELDS) -> Iterator[tuple[str, str | None]]:
        """Each path in these fields, with its SHA-256."""
        for field in fields:
            paths, sums = self.get(field), self.get(f"{field}_sha256")
            if isinstance(paths, list):
                yield from zip(paths, sums or [None] * len(paths), strict=False)
            elif paths:
                yield paths, sums

    def per_task(self, task: str, name: str) -> Any:
        """The field `TASK_name` if the row has it, and otherwise `name`."""
        return self.get(f"{task}_{name}", self.get(name))


def rows_in(rows: list[ManifestRow], split: str) -> list[ManifestRow]:
    """The rows of one split, or every row if `split` is "all"."""
    chosen = [row for row in rows if split in ("all", row.split)]
    if not chosen:
        splits = ", ".join(sorted({row.split for row in rows})) or "no rows"
        raise SettingsError(f"There is no split '{split}'. The release has {splits}.")
    return chosen


def tested_rows(rows: list[ManifestRow]) -> list[ManifestRow]:
    """The rows that the main scores use: the test split, or all rows if there is none."""
    return [row for row in rows if row.split == "test"] or rows


def task_questions(rows: Iterable[ManifestRow], tasks: Mapping[str, TaskInfo]) -> list[Question]:
    """The question of each task for each clip, except clips with no label for that task.

    Such a clip was released only for the questions written for it, and has no label origin.
    """
    return [
        question_in(row, task, asked)
        for row in rows
        for task, asked in tasks.items()
        if row.get(task) or row.per_task(task, "label_origin") or "label_origin" not in row
    ]


def question_in(row: ManifestRow, task: str, asked: TaskInfo) -> Question:
    """The question that a task asks about one row. A puzzle's row holds its own wording."""
    is_puzzle = bool(row.get("fingerprint"))
    return Question(
        question_id=question_id(row.clip_id, task),
        clip_id=row.clip_id,
        group=row.group or row.clip_id,
        split=row.get("split", "test"),
        task=task,
        question=row.get("question") or asked.question,
        rules=asked.rules,
        options=asked.choices or None,
        answer=row.get(task),
        answer_type=row["family"] if is_puzzle else "choice",
        tags={tag: str(row[tag]) for tag in ("family", "tier") if row.get(tag) is not None},
        **{name: row.per_task(task, name) for name in ("label_origin", "difficulty", "unstable")},
    )


def media_digest(checksums: list[str]) -> str:
    """What a reply records of the media that it was made on."""
    return files.digest(checksums)[:16]


def configs(row: ManifestRow) -> dict[str, list[str]]:
    """The columns of each config of clips, for rows like `row`."""
    if not row.filmstrip:
        return {"default": list(row)}
    heavy = set(MEDIA_FIELDS) - {"filmstrip"}
    return {"default": list(row), "filmstrip": [name for name in row if name not in heavy]}
