"""dropped.csv: the clips and questions that a repair took out. Delete a row to put one back."""

from collections.abc import Iterable
from pathlib import Path

from clipset.base import files
from clipset.labels.questions.answers import AnswerSheet, key_of
from clipset.labels.sheets.join import Annotation, FootageOf
from clipset.labels.sheets.table import csv_text
from clipset.records import Clip

COLUMNS = ("source", "filename", "start", "end", "question", "reason", "key")
DROPPED = "dropped"


def read_dropped(path: Path) -> dict[str, dict[str, str]]:
    """By the footage of a clip, or by the key of a question."""
    return AnswerSheet(path, needed="reason").rows


def save_dropped(path: Path, rows: Iterable[dict[str, str]]) -> None:
    lines = sorted([row.get(column, "") for column in COLUMNS] for row in rows)
    files.write(path, csv_text(COLUMNS, lines), durable=True)


def apply_drops(
    rows: dict[str, dict[str, str]],
    clips: list[Clip],
    annotations: dict[str, Annotation],
    footage_of: FootageOf,
) -> None:
    for clip in clips if rows else ():
        said, footage = annotations[clip.clip_id], footage_of(clip) or ""
        if row := rows.get(clip_key(footage, clip)):
            said.dropped[clip.clip_id], said.is_dropped = row.get("reason", ""), True
        for question in said.questions:
            if own := rows.get(key_of(footage, question), row):
                said.obstacles[question.question_id] = DROPPED
                said.dropped |= {} if row else {question.question_id: own.get("reason", "")}


def clip_key(footage: str, clip: Clip) -> str:
    """Two files can hold the same footage, and only one be dropped."""
    return "k" + files.digest(footage, clip.video_key)[:15]
