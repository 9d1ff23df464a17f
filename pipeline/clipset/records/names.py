"""The names that clipset keeps for itself: of a clip's files, and of columns."""

from collections.abc import Iterable
from typing import Any

VIDEO = "video.mp4"
FILMSTRIP = "filmstrip.jpg"
IMAGE = "image.png"
PATTERN = r"(video\.mp4|filmstrip\.jpg|image\.png|frame_\d{3}\.jpg)"
Row = dict[str, Any]
"""A line of a JSON Lines or Parquet file."""
MANIFEST_FIELDS = (
    "clip_id", "split", "group", "answer", "video", "frames", "filmstrip", "video_sha256",
    "frames_sha256", "filmstrip_sha256", "duration_sec", "source", "source_license", "source_url",
    "source_doi", "source_revision", "attribution", "changes", "label_origin", "difficulty",
    "unstable", "canary",
)  # fmt: skip
ORIGIN_FIELDS = ("source_video", "source_start_sec", "source_end_sec")
SHEET_COLUMNS = (
    "filename",
    "answer",
    "source",
    "start",
    "end",
    "label_origin",
    "license",
    "credit",
    "graded_footage",
    "group",
    "split",
)
QUESTION_COLUMNS = (
    "filename", "question", "answer", "source", "start", "end", "options", "answer_type",
    "alternatives", "pair", "group", "split", "label_origin", "first_asked", "wrong_answers",
    "asked_at", "edit", "at", "tolerance", "made_how", "made_by", "review_status", "reviewed_by",
    "rewrite_of",
    "derived_from",
)  # fmt: skip
"""The columns of a questions file."""
QUESTION_KEY = "question_key"
"""The column of a sheet of grades that names a question."""
TAG_PREFIX = "tag:"
"""In written.csv, a column such as tag:skill holds the tag `skill`."""
QUESTION_FIELDS = (
    "question_id", "clip_id", "group", "split", "task", "question", "options", "answer",
    "alternatives", "answer_type", "pair", "prompt", "frame_times", "tile_times", "label_origin",
    "difficulty", "unstable", "canary",
)  # fmt: skip
"""The fields of a line of questions.jsonl. The line also has a field for each tag."""
SPAN_COLUMNS = ("start_ms", "end_ms", "start_frame", "end_frame", "duration")
"""Other ways to give `start` and `end`. They count only where `columns` names them."""
GRADE_COLUMNS = ("note", "footage", "grader_kind")
OWN_QUESTION_FIELDS = (
    "image",
    "image_sha256",
    "question",
    "family",
    "tier",
    "index",
    "fingerprint",
)
RESERVED_COLUMNS = frozenset(MANIFEST_FIELDS + SHEET_COLUMNS + GRADE_COLUMNS + OWN_QUESTION_FIELDS)
REVIEWER = "reviewed_by"
"""The private column that names a reviewer. dropped.csv has it once a review drops something."""


def frame_name(position: int) -> str:
    return f"frame_{position:03d}.jpg"


def frames_among(files: Iterable[str]) -> list[str]:
    return sorted(name for name in files if name.startswith("frame_"))
