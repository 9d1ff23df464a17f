"""Proposing a new project's `questions` from the annotation file that it starts with."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import pandas as pd

from clipset.answers import ANSWER_TYPES
from clipset.base import files
from clipset.errors import SheetError
from clipset.questions.annotations.columns import likely_tags, propose
from clipset.questions.annotations.file import read_frame
from clipset.questions.annotations.frames import propose_frame_rate
from clipset.questions.annotations.rows import answer_forms
from clipset.questions.annotations.types import YES_OR_NO
from clipset.questions.prefix import prefix_between, with_prefix
from clipset.questions.survey import names_a_file_in
from clipset.questions.table import column_name
from clipset.records.settings.dataset import Questions
from clipset.records.settings.fields import as_list

TO_FILL_IN = {
    "filename": "FILL IN the heading of the videos' names",
    "question": "FILL IN the heading of the questions",
    "answer": "FILL IN the heading of the answers",
}
"""What stands in `columns` for a column that was not found. The build quotes it as it stops."""
OWN_SOURCE = "footage"
"""The name of a new project's only source."""
OWN_VALUES = {
    "source": OWN_SOURCE,
    "split": r".*(train|val|dev|test|ood).*",
    "answer_type": "|".join([*ANSWER_TYPES, YES_OR_NO]),
}
"""Benchmarks use these headings for other things too. One such value shows clipset's meaning."""


def propose_settings(path: Path, videos: Path, encoding: str | None) -> dict[str, object]:
    """The settings that the file itself shows. The build asks for any that it does not."""
    frame = read_frame(path, None, encoding)
    if frame.empty:
        raise SheetError(f"--questions: {path} has no questions. Add some, or name another file.")
    is_video = names_a_file_in(videos)
    mapping = propose(frame, is_video)
    if "question" not in mapping and is_video(heading := mapping.get("filename", "")):
        raise SheetError(
            f"--questions: {path} has no headings: its first row is about the video '{heading}'. "
            "Add a first row that names the columns, such as filename,question,answer."
        )
    mapping |= propose_frame_rate(frame, {ours: as_list(h) for ours, h in mapping.items()})
    renamed = {ours: theirs for ours, theirs in mapping.items() if column_name(str(theirs)) != ours}
    lacking = {ours: blank for ours, blank in TO_FILL_IN.items() if ours not in mapping}
    settings = Questions(
        file=path.name,
        columns=renamed | lacking | dict.fromkeys(_namesakes(frame), ""),
        tags=likely_tags(frame, mapping),
        prefix=_prefix(_texts(frame, mapping.get("filename", "")), videos, is_video),
    )
    # With a mapping that is not complete, the answers cannot be read yet.
    with suppress(SheetError):
        if len(forms := answer_forms(frame, settings, path)) == 1:
            settings = settings.model_copy(update={"answers": forms[0]})
    return settings.model_dump(exclude_defaults=True, exclude={"file"})


def _namesakes(frame: pd.DataFrame) -> list[str]:
    """The columns that have one of clipset's names, and are about something else."""
    return [
        name
        for name, pattern in OWN_VALUES.items()
        if (texts := _texts(frame, name))
        and not any(re.fullmatch(pattern, text, re.IGNORECASE) for text in texts)
    ]


def _prefix(names: set[str], videos: Path, is_video: Callable[[str], bool]) -> str:
    """If no name is a video, the prefix that matches most of the names or most of the videos."""
    if any(map(is_video, names)):
        return ""
    stored = list(files.walk(videos, on_unreadable=lambda _: None))
    prefix = prefix_between(names, stored) or ""
    found = sum(is_video(with_prefix(name, prefix, is_video)) for name in names)
    return prefix if 2 * found >= min(len(names), len(stored)) else ""


def _texts(frame: pd.DataFrame, heading: str) -> set[str]:
    return {
        cell
        for name, column in frame.items()
        if heading and column_name(str(name)) == column_name(heading)
        for cell in column
        if cell and isinstance(cell, str)
    }
