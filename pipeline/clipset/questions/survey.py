"""Proposing a new project's settings from the sheet or annotation file that it starts with."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pandas as pd

from clipset.answers import ANSWER_TYPES
from clipset.base import files
from clipset.base.text import fold, suggest
from clipset.errors import SettingsError, SheetError
from clipset.questions.annotations.asking import YES_OR_NO
from clipset.questions.annotations.columns import likely_tags, propose
from clipset.questions.annotations.entries import propose_frame_rate
from clipset.questions.annotations.rows import answer_forms
from clipset.questions.finder import prefix_between, with_prefix
from clipset.questions.reader import read_frame
from clipset.questions.sheets import header
from clipset.questions.sheets.header import meant_columns
from clipset.questions.table import column_name, read_table
from clipset.records import RESERVED_COLUMNS, UNCLEAR, UNSETTLED
from clipset.records.settings.dataset import Questions
from clipset.records.settings.fields import as_list

MOST_CHOICES = 50
LABEL_HEADINGS = ("choice", "labels", "class", "category", "behavior", "behaviour")
"""What other tools call the label."""
BOOKKEEPING = (
    r"notes?|comments?|description|ids?|at|date|time\w*|by|name|path|url|e?mail|user\w*|author"
    r"|annotat\w+|coder|grader|label+er|observer|rater|reviewer|worker|participant|patient|subject"
)
PERSONAL = re.compile(r"\S@\S|://|\d{4}-\d\d-\d\d|^([/~]|\w:\\)")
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


class Survey:
    def __init__(self, sheet: Path | None, videos: Path, encoding: str | None) -> None:
        self._sheet = sheet
        self.mapping: dict[str, str] = {}
        self._cells: dict[str, list[str]] = {"answer": []}
        self._headings: dict[str, str] = {}
        self._rows = 0
        if not sheet:
            return
        table = read_table(sheet, encoding=encoding, any_header=True)
        rows = [cells for _, cells in table.rows()]
        columns = meant_columns(table, None)
        by_heading = header.cells_by_heading(table.headings, rows)
        timed = {"start", "end"} <= set(columns)
        proposed = header.propose(
            by_heading, {}, None if "filename" in columns else names_a_file_in(videos)
        )
        self.mapping = {
            ours: theirs for ours, theirs in proposed.items() if ours == "filename" or not timed
        }
        if "filename" not in (*columns, *self.mapping):
            raise SettingsError(f"{sheet}: no column names the videos. Head one with `filename`.")
        table.mapping = self.mapping
        columns = meant_columns(table, None)
        self._cells, self._rows = header.cells_by_heading(columns, rows), len(rows)
        self._headings = dict(zip(columns, table.headings, strict=True))

    def tasks(
        self, question: str | None, choices: str | None, answer: str | None
    ) -> dict[str, dict[str, object]]:
        """A task for the label's column, or else a task for each column of repeating values."""
        label = self._label_column(answer)
        columns = [label] if label else self._candidates()
        if len(columns) > 1 and (question or choices):
            raise SettingsError(
                f"{self._sheet}: which column is the label? It could be {', '.join(columns)}. "
                "Name it with --answer."
            )
        tasks: dict[str, dict[str, object]] = {}
        for column in columns:
            options = _choices(choices.split(",") if choices else self._cells[column])
            if 2 <= len(options) <= MOST_CHOICES:
                name = column if column != "answer" and _can_name_a_task(column) else "label"
                asked = question or f"Which {name.replace('_', ' ')} fits this clip?"
                tasks[name] = {"question": asked, "choices": options}
                if column not in (name, "answer"):
                    self.mapping["answer"] = self._headings[column]
        if not tasks:
            raise SettingsError(
                f"{self._sheet or '--choices'}: no task can be taken from it. It needs a column "
                f"with 2 to {MOST_CHOICES} different labels: name it with --answer, or give them "
                "as --choices a,b,c."
            )
        return tasks

    def _label_column(self, named: str | None) -> str | None:
        if not named:
            return next((name for name in ("answer", *LABEL_HEADINGS) if name in self._cells), None)
        for column, heading in self._headings.items():
            if column_name(heading) == column_name(named):
                return column
        hint = suggest(named, self._headings.values())
        raise SettingsError(f"--answer: {self._sheet} has no column '{named}'.{hint}")

    def _candidates(self) -> list[str]:
        """A task's choices are published, so nothing that may be about a person is offered."""
        named = [
            column
            for column, texts in self._cells.items()
            if _can_name_a_task(column)
            and not header.says(column, BOOKKEEPING)
            and not any(map(PERSONAL.search, texts))
        ]
        sizes = {column: len(_choices(self._cells[column])) for column in named}
        return (
            named
            if len(named) == 1
            else [
                column
                for column in named
                if self._cells[column] and 2 <= sizes[column] < self._rows
            ]
        )


def names_a_file_in(folder: Path) -> Callable[[str], bool]:
    stems = {_stem(name) for name in files.walk(folder, on_unreadable=lambda _: None)}
    return lambda text: _stem(text) in stems or fold(text) in stems


def _can_name_a_task(column: str) -> bool:
    return bool(re.fullmatch(r"[a-z][a-z0-9_-]*", column)) and column not in RESERVED_COLUMNS


def _choices(typed: list[str]) -> list[str]:
    spellings = {fold(text): text.strip() for text in reversed(typed)}
    keys = sorted(spellings.keys() - {"", UNCLEAR, UNSETTLED})
    return ["yes", "no"] if set(keys) <= {"yes", "no"} else [spellings[key] for key in keys]


def _stem(name: str) -> str:
    return PurePosixPath(fold(name).replace("\\", "/")).stem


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
