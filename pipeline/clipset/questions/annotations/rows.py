"""An annotation file's rows as questions about videos and spans, with all their problems."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from clipset.base.text import count, fold, some
from clipset.errors import SettingsError, SheetError, problem_list
from clipset.questions.annotations.asking import (
    RARE,
    authorship_in,
    label_origin_of,
    lost_their_options,
    name_types,
    question_in,
    untyped_shapes,
    without_options,
)
from clipset.questions.annotations.columns import resolve, unread_questions
from clipset.questions.annotations.entries import CLIP_COLUMNS, Entry, entries_in, tidied
from clipset.questions.cells import FORM_WORDS, AnswerForm, as_items, forms_that_fit, of_each_clip
from clipset.questions.finder import Finder, prefix_between, with_prefix
from clipset.questions.reader import read_file
from clipset.questions.resolve import Asked
from clipset.questions.sheets.sheet import QuestionRow, RowReader, Sheet, SheetRow
from clipset.questions.table import Table
from clipset.questions.times import TimeReader
from clipset.questions.units import timed_headings, unit_problems
from clipset.questions.written import tags_of, written_rows
from clipset.records import EDITS, QUESTION_COLUMNS, Label, Video
from clipset.records.names import TAG_PREFIX
from clipset.records.settings import Dataset
from clipset.records.settings.dataset import Questions

MOST_CLIPS = 26
NOTHING = ("null", "None", "nan")
"""How JSON and Python write an empty place in a list."""
BAD_ROW, MISSING_VIDEO = "questions with a fault", "questions about missing footage"
"""Why a question is left out, in the words of the card."""
TRIM = "To cut such spans short, add `long_spans: trim` under `questions` in params.yaml."
SKIP = "To leave such rows out, add `bad_rows: skip` under `questions` in params.yaml."
MISREAD = (
    "Most rows have this fault, so the file is probably being misread, and no row of it is used. "
    "Under `questions` in params.yaml, check `columns`, `answers`, `answer_type`, `box_format`, "
    "`coordinates` and `frame_rate`."
)
PARTICULARS = re.compile(r"'[^']*'|\S*[\d.]\S*")
"""What differs between two rows' messages about one fault."""


class PlaceReader:
    def __init__(
        self,
        dataset: Dataset,
        finder: Finder,
        entries: Iterable[Entry],
        delimiter: str,
        columns: list[str],
        unit: str,
    ) -> None:
        """`columns` are those of clipset's columns that the file has."""
        self._dataset, self._finder = dataset, finder
        self._prefix = dataset.questions.prefix if dataset.questions else ""
        self._end_is_duration = "duration" in columns
        times = [
            text
            for entry in entries
            for column in ("start", "end", "asked_at", "at")
            for text in self._items(entry, column)
        ]
        self._read_time = TimeReader(times, delimiter, unit)
        self._read_seconds = TimeReader(times, delimiter)

    def read(self, entry: Entry, needs_frame: bool) -> tuple[list[SheetRow], list[str]]:
        """A row for each of the entry's clips, and what is wrong with them."""
        found = Sheet()
        try:
            places = self._places(entry)
            may_be_still = needs_frame or len(places) > 1
            rows = [self._row(entry, place, found, may_be_still) for place in places]
            if found.problems:
                return [], [problem for _, problem in found.problems]
            clips = [row for row in rows if row]
            return [*clips, self._frame(entry, clips[-1])] if needs_frame else clips, []
        except ValueError as error:
            return [], [str(error)]

    def lacks_video(self, entry: Entry) -> bool:
        has = self._finder.has
        names = filter(None, self._items(entry, "filename"))
        return not all(has(with_prefix(name, self._prefix, has)) for name in names)

    def _items(self, entry: Entry, column: str) -> list[str]:
        items = of_each_clip(
            entry.cells.get(column, ""),
            lambda cell: column == "filename" and self._finder.has(cell),
        )
        return ["" if item in NOTHING and column != "filename" else item for item in items]

    def _places(self, entry: Entry) -> list[dict[str, str]]:
        """The cells of each clip. A single value holds for all of them."""
        lists = {column: self._items(entry, column) for column in CLIP_COLUMNS}
        clips = max(map(len, lists.values()))
        if clips > MOST_CLIPS:
            raise ValueError(f"it has {clips} clips, past the limit of {MOST_CLIPS}. Use fewer.")
        for column, items in lists.items():
            if len(items) != clips and (len(items) > 1 or (column == "edit" and any(items))):
                raise ValueError(
                    f"it is about {clips} clips, but its `{column}` lists {len(items)}. "
                    "Give one value for each clip."
                )
        shared = {column: entry.text(column) for column in ("group", "split")}
        return [
            shared | {column: items[place % len(items)] for column, items in lists.items()}
            for place in range(clips)
        ]

    def _row(
        self, entry: Entry, cells: dict[str, str], found: Sheet, may_be_still: bool
    ) -> SheetRow | None:
        cells["filename"] = with_prefix(cells["filename"], self._prefix, self._finder.has)
        if moment := entry.text("asked_at"):
            cells |= {"start": cells["start"] or "0", "end": moment}
        if (edit := fold(cells["edit"])) not in ("", "none", *EDITS):
            raise ValueError(
                f"'{cells['edit']}' is no edit. Use {' or '.join(EDITS)}, or map `edit` to '' "
                "under `columns` if the column is about something else."
            )
        is_duration = self._end_is_duration and not moment
        reader = RowReader(
            self._dataset, self._finder, self._read_time, found, is_duration, may_be_still
        )
        row = reader.row(entry.number, cells)
        if row and edit in EDITS:
            if not row.video:
                raise ValueError("a clip id cannot be edited. Name the video and its span.")
            return replace(row, edit=edit)
        return row

    def _frame(self, entry: Entry, clip: SheetRow) -> SheetRow:
        """The frame that a point or a box refers to. Without `at`, the clip must be one frame."""
        if not clip.video:
            raise ValueError("a clip id does not name a frame. Name the video, and give `at`.")
        if not (typed := entry.text("at")):
            return replace(clip, cells=dict(clip.cells), is_frame=True)
        moment = self._read_seconds(typed)
        if clip.times and not clip.in_frames and not clip.times[0] <= moment <= clip.times[1]:
            raise ValueError(f"its `at`, {typed}, is not between its start and end. Correct it.")
        cells = clip.cells | {"start": typed, "end": typed}
        return replace(clip, times=(moment, moment), cells=cells, in_frames=False, is_frame=True)


class LeftOut(NamedTuple):
    number: int
    question: str
    problem: str
    kind: str = BAD_ROW


@dataclass
class QuestionSheet(Sheet):
    skips_bad_rows: bool = False
    trims_long_spans: bool = False
    publishes_drafts: bool = False
    in_pixels: bool = False
    """Whether the file gives its points and boxes in pixels."""
    left_out: dict[int, LeftOut] = field(default_factory=dict)
    """The bad rows, by their question's position in the file."""
    trimmed: dict[int, QuestionRow] = field(default_factory=dict)
    """The rows with a span that was cut short, by their question's position in the file."""
    doubts: list[tuple[str, str]] = field(default_factory=list)
    """Where the file may have been misread: what was done, and how to change that."""
    asked: dict[int, Asked] = field(default_factory=dict)
    """What each planned row became, by its question's position in the file."""
    can_skip: bool = True
    """Whether `bad_rows` and `long_spans` apply to this file."""
    questions: int = 0
    """How many questions the file has about videos that are there."""
    _faults: dict[int, LeftOut] = field(default_factory=dict)
    _advice: set[str] = field(default_factory=set)

    def taken(self) -> list[QuestionRow]:
        """The rows that are not left out."""
        rows = (row for row in self.rows if isinstance(row, QuestionRow))
        return [row for row in rows if row.position not in self.left_out]

    def anew(self, rows: list[SheetRow]) -> "QuestionSheet":
        """A sheet with these rows and the same settings, on which nothing has been planned."""
        found: dict[str, Any] = {"problems": [], "asked": {}, "trimmed": {}, "left_out": {}}
        return replace(self, rows=rows, _faults={}, _advice=set(), **found)

    def refuse(self, position: int, row: LeftOut) -> None:
        """Leave a bad row out if the owner allows that. Otherwise it stops the build."""
        if row.kind == BAD_ROW and row.number:
            self._faults.setdefault(position, row)
        if self.skips_bad_rows and row.number:
            self.left_out.setdefault(position, row)
        else:
            self.problems.append((row.number, row.problem))
            self._advice.add(SKIP)

    def refuse_row(self, row: QuestionRow, problem: str) -> None:
        self.refuse(row.position, LeftOut(row.number, row.asked.question, problem))

    def may_trim(self, row: QuestionRow, problem: str) -> bool:
        """Whether the owner allows the row's span to be cut short. If not, the row is refused."""
        if self.trims_long_spans:
            self.trimmed[row.position] = row
        else:
            self.refuse_row(row, problem)
            self._advice.add(TRIM)
        return self.trims_long_spans

    def check(self) -> None:
        alike = defaultdict(list)
        for fault in self._faults.values():
            alike[PARTICULARS.sub("", fault.problem)].append((fault.number, fault.problem))
        commonest = max(alike.values(), key=len, default=[])
        if self.can_skip and len(commonest) > max(1, self.questions / 2):
            self.problems += commonest
            is_named = TRIM in self._advice and not self.skips_bad_rows
            self._advice = self._advice - {SKIP} | {TRIM if is_named else MISREAD}
        try:
            super().check()
        except SheetError as error:
            advice = sorted(self._advice) if self.can_skip else []
            raise SheetError("\n".join([str(error), *advice])) from None


def read_questions(path: Path | None, dataset: Dataset, videos: list[Video]) -> QuestionSheet:
    """The questions of the file, and the questions that come with a source."""
    sheet, finder = QuestionSheet(path), Finder(videos)
    settings = dataset.questions
    if path and settings:
        sheet.skips_bad_rows = settings.bad_rows == "skip"
        sheet.trims_long_spans = settings.long_spans == "trim"
        sheet.publishes_drafts = settings.publish_drafts
        sheet.in_pixels = settings.coordinates == "pixels"
        table = read_file(path, settings.columns, dataset.encoding)
        entries, columns = _entries(table, settings, sheet)
        finder.expect(entry.text("filename") for entry in entries)
        _Reader(dataset, settings, finder, sheet, table.delimiter, columns, table.unit).read(
            entries
        )
        _suggest_prefix(sheet, entries, finder, videos, settings.prefix)
    settings = Questions(answers="text")
    brought = [
        tidied(
            Entry(
                0, {"source": video.source, "filename": video.name} | cells, cells.get("tags", {})
            ),
            settings,
        )
        for video in videos
        for cells in video.questions
    ]
    _Reader(dataset, settings, finder, sheet, ",", []).read(brought)
    return sheet


def read_written(table: Table, dataset: Dataset, videos: list[Video]) -> QuestionSheet:
    """The questions of written.csv. Its columns have clipset's names, and it may have no rows."""
    sheet, entries = QuestionSheet(table.path, can_skip=False), []
    settings = (dataset.questions or Questions()).for_written()
    sheet.publishes_drafts = settings.publish_drafts
    for number, cells in written_rows(table):
        tags = tags_of(cells)
        notes = [
            text
            for column, text in cells.items()
            if column not in QUESTION_COLUMNS and not column.startswith(TAG_PREFIX)
        ]
        entries.append(tidied(Entry(number, {**cells}, tags, notes), settings, table.delimiter))
    _Reader(dataset, settings, Finder(videos), sheet, table.delimiter, []).read(entries)
    return sheet


def answer_forms(table: Table, settings: Questions) -> list[AnswerForm]:
    """The ways in which a file's answers can name its options. Empty if it has no options."""
    return _forms(_entries(table, settings, QuestionSheet(table.path))[0])


def undecided(forms: list[AnswerForm]) -> str:
    ways = " or ".join(f"{FORM_WORDS[form]} (`answers: {form}`)" for form in forms)
    return f"An answer could be {ways}. Say which, under `questions` in params.yaml."


def _forms(entries: list[Entry]) -> list[AnswerForm]:
    answered = [
        (answer, entry.slots)
        for entry in entries
        if entry.slots and entry.is_answered and not (entry.answer_is_option or entry.problem)
        for answer in entry.listed or [entry.answer]
    ]
    return forms_that_fit(answered) if answered else []


def _entries(
    table: Table, settings: Questions, sheet: QuestionSheet
) -> tuple[list[Entry], list[str]]:
    """The table's questions, and which of clipset's columns it has."""
    if not any(table.rows()):
        raise SheetError(f"{sheet.path} has no questions. Add some, or remove `questions`.")
    table.mapping = {ours: "".join(theirs) for ours, theirs in settings.columns.items()}
    table.frame_rate = settings.frame_rate
    headings, problems = resolve(table, settings)
    if not problems and settings.answer_type not in ("point", "box"):
        problems = list(unit_problems(table, timed_headings(table, headings)))
    if problems:
        raise SheetError(problem_list(sheet.path, problems))
    used = {heading for listed in headings.values() for heading in listed}
    sheet.private_columns = [
        heading for heading in table.headings if heading and heading not in used
    ]
    if unread := unread_questions(table, sheet.private_columns):
        sheet.doubts.append(
            (
                f"The questions in the column {some(map(repr, unread))} are not asked.",
                "To ask them, give `question` and `answer` a list of headings under `columns`.",
            )
        )
    return list(entries_in(table, headings, sheet.private_columns, settings)), list(headings)


def _suggest_prefix(
    sheet: QuestionSheet, entries: list[Entry], finder: Finder, videos: list[Video], stated: str
) -> None:
    """Raise if a prefix is all that keeps the file's names from the videos' names."""
    names = {entry.text("filename") for entry in entries}
    if stated or any(finder.has(name) for cell in names for name in (cell, *as_items(cell))):
        return
    if prefix := prefix_between(names, (video.name for video in videos)):
        raise SheetError(
            f"{sheet.path}: its names differ from the videos' names by the prefix '{prefix}'. "
            f"Add `prefix: {prefix}` under `questions` in params.yaml."
        )


@dataclass
class _Reader:
    dataset: Dataset
    settings: Questions
    finder: Finder
    sheet: QuestionSheet
    delimiter: str
    columns: list[str]
    unit: str = "s"

    def read(self, entries: list[Entry]) -> None:
        entries = [entry for entry in entries if fold(entry.text("review_status")) != "rejected"]
        stated = self.settings.answers
        forms = [stated] if stated else _forms(entries) or ["text"]
        if len(forms) > 1:
            raise SettingsError(f"{self.sheet.path}: {undecided(forms)}")
        if self.columns:
            self._look_for_lost_options(entries, forms[0])
        name_types(entries, self.settings.answer_type)
        places = PlaceReader(
            self.dataset, self.finder, entries, self.delimiter, self.columns, self.unit
        )
        first = len(self.sheet.rows) + len(self.sheet.left_out)
        for position, entry in enumerate(entries, first):
            self._add(position, entry, forms[0], places)
        if unused := [e for e in entries if e.text("at") and not (e.kind and e.kind.needs_frame)]:
            self.sheet.doubts.append(
                (
                    f"The `at` of row {some(str(entry.number) for entry in unused)} is not used, "
                    "because only a `point` or a `box` refers to a frame.",
                    "To end the clip at that moment, put it under `asked_at`.",
                )
            )

    def _add(self, position: int, entry: Entry, form: AnswerForm, places: PlaceReader) -> None:
        clips, problems = places.read(entry, bool(entry.kind and entry.kind.needs_frame))
        models = self.dataset.model_graders
        try:
            authorship = authorship_in(entry, models)
            origin = label_origin_of(authorship, models) or self.dataset.label_origin
            asked = replace(question_in(entry, form, self.settings, origin), authorship=authorship)
        except ValueError as error:
            problems.append(str(error))
        kind = MISSING_VIDEO if problems and places.lacks_video(entry) else BAD_ROW
        self.sheet.questions += bool(entry.number) and kind == BAD_ROW
        for problem in problems:
            self.sheet.refuse(position, LeftOut(entry.number, entry.question, problem, kind))
        if problems:
            return
        labels = (
            {asked.question: Label(value=asked.answer, origin="unstated")} if asked.answer else {}
        )
        first, *others = (replace(clip, labels=labels) for clip in clips)
        self.sheet.rows.append(
            QuestionRow(
                **vars(first),
                others=others,
                asked=asked,
                position=position,
                notes=entry.notes,
                is_untyped=entry.is_untyped,
            )
        )

    def _look_for_lost_options(self, entries: list[Entry], form: AnswerForm) -> None:
        if padded := [entry for entry in entries if entry.padding]:
            self.sheet.doubts.append(
                (
                    f"'{padded[0].padding[0]}' is taken for padding, and not for an option, in "
                    f"{count(len(padded), 'question')}.",
                    "If it is an option, add `padding: []` under `questions` in params.yaml.",
                )
            )
        if self.settings.answer_type:
            return
        for entry in lost_their_options(entries, form):
            entry.problem = entry.problem or (
                f"its answer '{entry.answer}' names an option, but it has no options. Add them, "
                "or state its `answer_type` if that is the whole answer."
            )
        for entry in without_options(entries):
            if entry.text("at") and entry.answer.startswith("["):
                entry.problem = "it has an `at`. Give it the `answer_type` `point` or `box`."
        bare = [entry for entry in without_options(entries) if not entry.problem]
        if problem := untyped_shapes([entry for entry in entries if not entry.problem]):
            raise SheetError(f"{self.sheet.path}: {problem}")
        if 0 < len(bare) < RARE * sum(bool(entry.slots) for entry in entries):
            rows = some(str(entry.number) for entry in bare)
            self.sheet.doubts.append(
                (
                    f"Other questions have options, but not those of row {rows}.",
                    "Add their options, or state their `answer_type`.",
                )
            )
