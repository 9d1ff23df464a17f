"""dropped.csv: the clips and questions that a repair took out. Delete a row to put one back."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from clipset.base import files
from clipset.questions.annotation import Annotation
from clipset.questions.answers import AnswerSheet
from clipset.questions.resolve import DROPPED
from clipset.questions.sheets.join import FootageOf
from clipset.questions.table import csv_text
from clipset.questions.times import written
from clipset.records import Clip, Question
from clipset.records.columns import REVIEWER

DROPPED_COLUMNS = ("source", "filename", "start", "end", "question", "reason", "key")
REJECTED, REWRITTEN = "rejected in review", "replaced by a rewrite"
VETTED = "flagged by vetting as "
"""How the reason starts, in the rows that `vet --drop` writes."""


def read_dropped(path: Path) -> dict[str, dict[str, str]]:
    """The rows by their key, which is a clip's or a question's."""
    return AnswerSheet(path, needed="reason").rows


def save_dropped(path: Path, rows: Iterable[dict[str, str]]) -> None:
    rows = list(rows)
    columns = (
        (*DROPPED_COLUMNS, REVIEWER) if any(row.get(REVIEWER) for row in rows) else DROPPED_COLUMNS
    )
    lines = sorted([row.get(column, "") for column in columns] for row in rows)
    files.write(path, csv_text(columns, lines), durable=True)


def apply_drops(
    rows: dict[str, dict[str, str]],
    clips: list[Clip],
    annotations: dict[str, Annotation],
    footage_of: FootageOf,
) -> list[str]:
    """Mark what is dropped, and describe the rows that match no clip or question."""
    videos = {clip.video_key for clip in clips}
    filenames = {name for _, name in videos}
    gone = defaultdict(set)
    for row in rows.values():
        if (video := (row.get("source", ""), row.get("filename", ""))) not in videos:
            gone[row.get("start")].add(video)
    used = set()

    def first_row(keys: Iterable[str]) -> dict[str, str]:
        return next((rows[key] for key in keys if key in rows), {})

    for clip in clips if rows else ():
        annotation, footage = annotations[clip.clip_id], footage_of(clip) or ""
        # A drop follows its footage when the source or the file is renamed.
        earlier_names = [
            video
            for video in gone[written(clip.start_sec)]
            if video[1] == clip.filename or video[1] not in filenames
        ]
        names = (clip.video_key, *sorted(earlier_names))
        if row := first_row(_video_key(footage, video) for video in names):
            annotation.dropped[clip.clip_id], annotation.is_dropped = row.get("reason", ""), True
            used.add(row["key"])
            for asked in annotation.shown_by:
                asked.obstacle = DROPPED
        for asked in annotation.asked.values():
            if drop := first_row(drop_keys(footage, asked.question)) or row:
                used.add(drop["key"])
                asked.obstacle = DROPPED
                if not row:
                    annotation.dropped[asked.question.question_id] = drop.get("reason", "")
    return [
        " ".join(filter(None, map(row.get, ("filename", "start", "question"))))
        for key, row in rows.items()
        if key not in used
    ]


def drop_rewritten(
    clips: list[Clip], annotations: dict[str, Annotation], footage_of: FootageOf
) -> None:
    """Mark the questions that an accepted rewrite replaces."""
    made = (q.question.authorship for each in annotations.values() for q in each.asked.values())
    keys = {how.rewrite_of for how in made if how and how.rewrite_of and how.status == "accepted"}
    rows = {key: {"key": key, "reason": REWRITTEN} for key in keys}
    apply_drops(rows, clips, annotations, footage_of)


def drop_keys(footage: str, question: Question) -> list[str]:
    """The keys that drop a question. New rows take the first, which no crop changes."""
    return [*question.under_crop("").grade_keys(footage), *question.grade_keys(footage)]


def clip_key(footage: str, clip: Clip) -> str:
    """Two files can hold the same footage, and only one be dropped."""
    return _video_key(footage, clip.video_key)


def _video_key(footage: str, video: tuple[str, str]) -> str:
    return "k" + files.digest(footage, video)[:15]
