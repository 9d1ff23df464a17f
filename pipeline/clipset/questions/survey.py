"""Proposing a new project's settings from the sheet or annotation file that it starts with."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath

from clipset.answers import ANSWER_TYPES
from clipset.base import files
from clipset.base.text import fold, suggest
from clipset.errors import MediaError, SettingsError, SheetError
from clipset.media.footage import Footage, open_video
from clipset.questions.annotations.asking import YES_OR_NO
from clipset.questions.annotations.rows import answer_forms
from clipset.questions.exports import LABEL_STUDIO, LABEL_STUDIO_RATE, per_frame
from clipset.questions.finder import prefix_between, with_prefix
from clipset.questions.guessing import (
    USUAL,
    likely_tags,
    propose_for_questions,
    propose_for_sheet,
    propose_frame_rate,
    says,
    unit_of,
)
from clipset.questions.reader import read_file
from clipset.questions.sheets.header import meant_columns
from clipset.questions.table import Table, column_name
from clipset.questions.units import timed_headings
from clipset.records import QUESTION_COLUMNS, RESERVED_COLUMNS, UNCLEAR, UNSETTLED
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
FRAME_HEADING = re.compile(r"frame_?(id|idx|index|number|no|num)?")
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
        self.frame_rate: int | None = None
        if not sheet:
            return
        self.table = table = read_file(sheet, {}, encoding, partial(_length_in, videos))
        columns = meant_columns(table, None)
        timed = {"start", "end"} <= set(columns)
        proposed = propose_for_sheet(
            table.texts(), {}, None if "filename" in columns else names_a_file_in(videos)
        )
        self.mapping = {
            ours: theirs for ours, theirs in proposed.items() if ours == "filename" or not timed
        }
        if "filename" not in (*columns, *self.mapping):
            raise SettingsError(f"{sheet}: no column names the videos. Head one with `filename`.")
        times = [theirs for ours, theirs in self.mapping.items() if ours != "filename"]
        self.mapping |= propose_frame_rate(table, times, in_frames="start_frame" in self.mapping)
        if table.made_from == LABEL_STUDIO and "frame_rate" not in self.mapping:
            self.frame_rate = LABEL_STUDIO_RATE
        table.mapping = self.mapping
        self._headings = dict(zip(meant_columns(table, None), table.headings, strict=True))
        self._cells = {name: table.column(h) for name, h in self._headings.items() if name}
        self._rows = sum(1 for _ in table.rows())

    def join_frames(self, tasks: Collection[str]) -> None:
        """If the sheet has a row for each frame, make one row of each run with the same labels."""
        heading = self._headings
        frame = next((heading[name] for name in heading if FRAME_HEADING.fullmatch(name)), None)
        names = self._cells.get("filename", [])
        if not frame or "start" in heading or len(set(names)) == len(names):
            return
        label = self.mapping.get("answer")
        kept = [h for c, h in heading.items() if c in ("filename", "answer", *tasks) or h == label]
        self.table = per_frame(self.table, heading["filename"], frame, kept)
        self.mapping |= {name: name for name in ("start_frame", "end_frame")}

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
            if any(option.startswith(("[", "{")) for option in options):
                raise SettingsError(
                    f"{self._sheet}: the cells under '{self._headings.get(column)}' hold lists or "
                    "JSON, and no labels. Export one label to a row, or name another column with "
                    "--answer."
                )
            if 2 <= len(options) <= MOST_CHOICES:
                name = column if column != "answer" and _can_name_a_task(column) else "label"
                asked = question or f"Which {name.replace('_', ' ')} fits this clip?"
                tasks[name] = {"question": asked, "choices": options}
                if column not in (name, "answer"):
                    self.mapping["answer"] = self._headings[column]
        if not tasks and label and len(found := _choices(self._cells[label])) == 1:
            raise SettingsError(
                f"{self._sheet}: its only label is '{found[0]}', and a task needs two. Give them "
                f"all, as --choices {found[0]},other."
            )
        if not tasks:
            raise SettingsError(
                f"{self._sheet or '--choices'}: no task can be taken from it. It needs a column "
                f"with 2 to {MOST_CHOICES} different labels: name it with --answer, or give them "
                "as --choices a,b,c."
            )
        return tasks

    def _label_column(self, named: str | None) -> str | None:
        if not named or (self._sheet and self.table.made_from == LABEL_STUDIO):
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
            and not says(column, BOOKKEEPING)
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


def _length_in(folder: Path, name: str) -> float | None:
    paths = [file for file in files.walk(folder) if PurePosixPath(file).name == name]
    return length_and_rate(folder / paths[0])[0] if len(paths) == 1 else None


def length_and_rate(path: Path) -> tuple[float | None, float | None]:
    """A video's seconds and frame rate, as far as its header states them."""
    with suppress(MediaError), open_video(Footage(path)) as (container, stream):
        seconds = container.duration and container.duration / 1e6
        return seconds, float(stream.average_rate) if stream.average_rate else None
    return None, None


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
    table = read_file(path, USUAL, encoding)
    if not any(table.rows()):
        raise SheetError(f"--questions: {path} has no questions. Add some, or name another file.")
    is_video = names_a_file_in(videos)
    mapping = propose_for_questions(table, is_video)
    if "question" not in mapping and is_video(heading := mapping.get("filename", "")):
        raise SheetError(
            f"--questions: {path} has no headings: its first row is about the video '{heading}'. "
            "Add a first row that names the columns, such as filename,question,answer."
        )
    timed = timed_headings(table, {ours: as_list(theirs) for ours, theirs in mapping.items()})
    mapping |= propose_frame_rate(table, timed, in_frames="frame" in map(unit_of, timed))
    renamed = {
        ours: theirs
        for ours, theirs in mapping.items()
        if column_name(str(theirs)) != ours or ours not in QUESTION_COLUMNS
    }
    lacking = {ours: blank for ours, blank in TO_FILL_IN.items() if ours not in mapping}
    settings = Questions(
        file=path.name,
        columns=renamed | lacking | dict.fromkeys(_namesakes(table), ""),
        tags=likely_tags(table, mapping),
        prefix=_prefix(_texts(table, mapping.get("filename", "")), videos, is_video),
    )
    # With a mapping that is not complete, the answers cannot be read yet.
    with suppress(SheetError):
        if len(forms := answer_forms(table, settings)) == 1:
            settings = settings.model_copy(update={"answers": forms[0]})
    return settings.model_dump(exclude_defaults=True, exclude={"file"})


def _namesakes(table: Table) -> list[str]:
    """The columns that have one of clipset's names, and are about something else."""
    return [
        name
        for name, pattern in OWN_VALUES.items()
        if (texts := _texts(table, name))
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


def _texts(table: Table, heading: str) -> set[str]:
    named = (texts for h, texts in table.texts().items() if column_name(h) == column_name(heading))
    return set(next(named, ()))
