"""Checking new rows of written.csv as a build would, before they are saved."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary

from clipset.answers import type_of
from clipset.authoring.browsing import view_of
from clipset.authoring.forms import Form
from clipset.base import files
from clipset.base.text import fold
from clipset.building.footage import StreamCache
from clipset.building.planner import Planner
from clipset.errors import SheetError
from clipset.evaluate.prompts import NAMES_LETTERS, POSITIONAL
from clipset.questions.annotations.rows import QuestionSheet, read_questions
from clipset.questions.cells import as_items, listed_options
from clipset.questions.resolve import Asked
from clipset.questions.sheets.sheet import QuestionRow
from clipset.questions.written import WrittenFile
from clipset.records import Clip, Edit, Video

NOT_PLANNED = (
    "Its clip is excluded in params.yaml, cannot be read, or is named by an id. Mark another clip."
)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
MUCH_LONGER, FEWEST_LETTERS = 1.5, 8
"""An answer stands out if it differs from every other option by this ratio and this length."""


NumberedRow = tuple[int, dict[str, str]]
_IMPORTED = WeakKeyDictionary[StreamCache, tuple[str | None, QuestionSheet, list[NumberedRow]]]()
"""For each session, the annotation file's state, and the file as it was read then."""


@dataclass(frozen=True)
class Planned:
    """What a build would make of one row."""

    asked: Asked
    clips: list[Clip]
    warnings: list[str]

    def refuse_other_frames(self, form: Form) -> None:
        """Raise unless the row's times select exactly the frames that were marked."""
        pairs = [
            pair
            for marks, clip in zip(form.clips, self.clips, strict=False)
            for pair in zip(marks.span, clip.span, strict=True)
        ]
        if form.pointed_at is not None:
            pairs.append((form.pointed_at, self.clips[-1].start_frame))
        for marked, selected in pairs:
            if marked != selected:
                raise SheetError(
                    f"Frames {marked} and {selected} have the same time in this video, so the file "
                    f"cannot tell them apart. Move the mark from frame {marked} to {selected}."
                )


class DryRun:
    """Only the videos of these rows are opened. Faults of other rows do not count against them."""

    def __init__(
        self,
        stream_cache: StreamCache,
        listed: list[Video],
        file: WrittenFile,
        numbers: Collection[int],
    ) -> None:
        self._stream_cache, self._listed = stream_cache, listed
        numbered = file.numbered().values()
        self._changed = [cells for number, cells in numbered if number in numbers]
        self._planner = planner = self._planner_of(file)
        self._rows = {row.number: row for row in planner.written.taken() if row.number in numbers}
        keys = {part.video for row in self._rows.values() for part in row.parts}
        self._keys = sorted(key for key in keys if key and key in stream_cache.videos)
        self._plan(planner)
        if frames := self._frames_pointed_at():
            planner.views = {
                clip.clip_id: view_of(stream_cache, clip.video_key, clip.start_frame)
                for clip in frames
            }
            planner.written.asked.clear()
            self._plan(planner)

    def planned(self, number: int) -> Planned:
        """The row's question, or a SheetError with the row's faults."""
        sheet, row = self._planner.written, self._rows.get(number)
        _refuse([text for place, text in sheet.problems if place == number])
        if not (row and (asked := sheet.asked.get(row.position))):
            raise SheetError(NOT_PLANNED)
        clips = self._clips_of(asked)
        return Planned(asked, clips, self._warnings(asked, clips[0]))

    def refuse_clashes(self, number: int) -> None:
        """Raise if the row contradicts another, or gives a row that was sound a fault."""
        asked = self.planned(number).asked
        answer = asked.claims.stated_answer
        for other in self._copies_of(asked):
            if answer and other.claims.stated_answer not in ("", answer):
                _refuse(
                    ["this question is already asked here, with another answer. Edit that one."]
                )
        if problems := self._planner.written.problems:
            workspace = self._stream_cache.workspace
            saved = self._planner_of(WrittenFile(workspace.written, workspace.dataset.encoding))
            self._plan(saved)
            _refuse(
                [text for place, text in problems if (place, text) not in saved.written.problems]
            )

    def bind_answers(self) -> None:
        self._planner.bind_answers(self._rows)

    def edits_of(self, source: str) -> set[Edit]:
        """The edits that the dataset's questions make to this source's clips."""
        parts = (part for row in self._planner.question_rows for part in row.parts)
        return {part.edit for part in parts if part.edit and part.video and part.video[0] == source}

    def _planner_of(self, file: WrittenFile) -> Planner:
        """A planner that knows only the questions which bear on the changed rows."""
        workspace, path = self._stream_cache.workspace, self._stream_cache.workspace.questions
        state = files.state(path) if path else None
        if (kept := _IMPORTED.get(self._stream_cache)) is None or kept[0] != state:
            sheet = read_questions(path, workspace.dataset, self._listed)
            listed = (row for row in sheet.rows if isinstance(row, QuestionRow))
            rows = [(place, _cells_of(row)) for place, row in enumerate(listed)]
            kept = _IMPORTED[self._stream_cache] = state, sheet, rows
        _, sheet, rows = kept
        imported = [sheet.rows[place] for place in sorted(_bearing_on(self._changed, rows))]
        written = file.only(_bearing_on(self._changed, file.numbered().values()))
        return Planner(workspace, self._listed, written, sheet.anew(imported))

    def _plan(self, planner: Planner) -> None:
        streams = {key: self._stream_cache.stream(key) for key in self._keys}
        planner.plan(
            [stream.video for stream in streams.values()], lambda video: streams[video.key].copy
        )

    def _clips_of(self, asked: Asked) -> list[Clip]:
        by_id = {clip.clip_id: clip for clip in self._planner.clips}
        return [by_id[clip_id] for clip_id in asked.question.clip_ids]

    def _frames_pointed_at(self) -> list[Clip]:
        found = (self._planner.written.asked.get(row.position) for row in self._rows.values())
        return [self._clips_of(a)[-1] for a in found if a and type_of(a.question).needs_frame]

    def _copies_of(self, asked: Asked) -> list[Asked]:
        question = asked.question
        return [
            other
            for other in self._planner.annotations[question.clip_id].asked.values()
            if other is not asked
            and (other.question.identity, other.question.clip_ids)
            == (question.identity, question.clip_ids)
        ]

    def _warnings(self, asked: Asked, clip: Clip) -> list[str]:
        annotations = self._planner.annotations
        splits = {
            each.question.split or annotations[other.clip_id].split
            for other in self._planner.clips
            if other.video_key == clip.video_key
            for each in annotations[other.clip_id].asked.values()
        }
        warnings = []
        if self._copies_of(asked):
            warnings.append("This question is already asked about this clip.")
        if len(splits) > 1:
            warnings.append(
                f"This video's questions are in the splits {' and '.join(sorted(splits))}, which "
                "the audit refuses. Give them one split."
            )
        return warnings


def _bearing_on(changed: list[dict[str, str]], rows: Iterable[NumberedRow]) -> set[int]:
    """The rows with the same wording or pair, and one for each place and edit of each video."""
    wordings = {
        _wording_of(cells.get(column, ""))
        for cells in changed
        for column in ("question", "first_asked")
    }
    pairs = {fold(cells.get("pair", "")) for cells in changed} - {""}
    found, one_of_each = set(), dict[tuple[object, ...], int]()
    for number, cells in rows:
        first_asked, pair = cells.get("first_asked"), cells.get("pair")
        if (
            _wording_of(cells.get("question", "")) in wordings
            or (first_asked and _wording_of(first_asked) in wordings)
            or (pair and fold(pair) in pairs)
        ):
            found.add(number)
        elif cells.get("review_status") != "rejected":
            place = cells.get("group") or cells.get("split")
            span = place and (
                cells.get("group"),
                cells.get("split"),
                cells.get("start"),
                cells.get("end"),
            )
            one_of_each[cells.get("filename"), cells.get("source"), cells.get("edit"), span] = (
                number
            )
    names = {Path(name).stem for cells in changed for name in as_items(fold(cells["filename"]))}
    return found.union(
        number
        for (filename, _, edit, _), number in one_of_each.items()
        if edit or any(name in fold(str(filename)) for name in names)
    )


@lru_cache(2**17)
def _wording_of(question: str) -> str:
    """The question without any options that it lists, in a form that two spellings share."""
    return fold(listed_options(question).question)


def _cells_of(row: QuestionRow) -> dict[str, str]:
    asked, edits = row.asked, "".join(part.edit or "" for part in row.parts)
    wordings = {"question": asked.question, "first_asked": asked.first_asked or ""}
    name = row.video[1] if row.video else ""
    return row.cells | wordings | {"filename": name, "edit": edits, "pair": asked.pair or ""}


def _refuse(problems: list[str]) -> None:
    if problems:
        raise SheetError(" ".join(text[0].upper() + text[1:] for text in dict.fromkeys(problems)))


def in_fair_order(options: Sequence[str], *seed: object) -> list[str]:
    """The options in an order that does not depend on the order in which they were typed.

    Options that differ only by a number are counted up. One such as "none of the above" comes
    last. If one names others by their letters, none moves.
    """
    if any(map(NAMES_LETTERS.search, options)):
        return list(options)
    last = [option for option in options if POSITIONAL.search(option)]
    free = [option for option in options if option not in last]
    if len({NUMBER.sub("0", option) for option in free}) == 1:
        return sorted(free, key=lambda option: list(map(float, NUMBER.findall(option)))) + last
    return sorted(free, key=lambda option: files.digest(seed, option)) + last


def length_warnings(options: Sequence[str], answer: str) -> list[str]:
    others = [len(option) for option in options if option and option != answer]
    if not (answer and answer in options and others):
        return []
    for word, short, long in (
        ("longer", max(others), len(answer)),
        ("shorter", len(answer), min(others)),
    ):
        if long >= max(short * MUCH_LONGER, short + FEWEST_LETTERS):
            return [
                f"The answer is much {word} than the other options, so it can be guessed. "
                "Give them a similar length."
            ]
    return []
