"""The sheets in which commands record a decision about a question: answers, dropped and vetted."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from clipset.base import files
from clipset.base.text import fold
from clipset.errors import SheetError
from clipset.questions.resolve import DROPPED, Annotation, Settlement, label_value
from clipset.questions.sheets.join import FootageOf
from clipset.questions.table import csv_text, read_table
from clipset.questions.times import written
from clipset.records import Claim, Clip, Label, Question
from clipset.records.finding import FAULTS
from clipset.records.names import REVIEWER

MODEL_JOINER = " | "
YES, NO = ("yes", "y", "true", "1", "x"), ("", "no", "n", "false", "0")
ANSWER_COLUMNS = (
    "source", "filename", "start", "end", "question", "answer", "label_origin", "before", "key",
    "voters", "crop",
)  # fmt: skip
VOTER_JOINER = "; "
DROPPED_COLUMNS = ("source", "filename", "start", "end", "question", "reason", "key")
REJECTED, REWRITTEN = "rejected in review", "replaced by a rewrite"
VETTED = "flagged by vetting as "
"""How the reason starts, in the rows that `vet --drop` writes."""


Cells = dict[str, str]


def _read(path: Path, needed: Sequence[str]) -> list[tuple[int, Cells]]:
    """The number and the cells of each row. A file that is absent or empty has none."""
    if not path.exists() or not path.stat().st_size:
        return []
    table = read_table(path)
    if lacking := [column for column in needed if column not in table.columns]:
        raise SheetError(f"{path} has lost its `{lacking[0]}` column. Restore it from git.")
    return [(n, dict(zip(table.columns, cells, strict=False))) for n, cells in table.rows()]


def _save(path: Path, columns: Sequence[str], rows: Iterable[Cells]) -> None:
    lines = sorted([row.get(column, "") for column in columns] for row in rows)
    files.write(path, csv_text(columns, lines), durable=True)


class Vetted(NamedTuple):
    source: str
    filename: str
    start: str
    end: str
    question: str
    finding: str
    evidence: str
    models: str
    tagged: bool
    """Whether the release tags the question with this finding."""
    kept: bool
    """Whether the owner has looked at the question, and found it sound."""
    key: str
    """The question's key, as in dropped.csv."""
    vetted_as: str
    """A digest of the question, its answer and its clips. The row lapses when that changes."""


def read_vetted(path: Path) -> list[Vetted]:
    return [_row(cells, f"{path}: row {number}") for number, cells in _read(path, Vetted._fields)]


def _row(cells: dict[str, str], where: str) -> Vetted:
    def is_ticked(column: str) -> bool:
        if (typed := fold(cells.get(column, ""))) not in (*YES, *NO):
            raise SheetError(f"{where}: `{column}` is '{typed}'. Write yes, or leave it empty.")
        return typed in YES

    finding = fold(cells.get("finding", "")).replace("-", "_")
    if finding not in FAULTS:
        raise SheetError(f"{where}: `finding` is '{finding}'. Use one of {', '.join(FAULTS)}.")
    row = Vetted._make(cells.get(column, "") for column in Vetted._fields)
    return row._replace(finding=finding, tagged=is_ticked("tagged"), kept=is_ticked("kept"))


def save_vetted(path: Path, rows: Iterable[Vetted]) -> None:
    lines = [["yes" if cell is True else cell or "" for cell in row] for row in rows]
    files.write(path, csv_text(Vetted._fields, lines), durable=True)


def key_of(footage: str, question: Question) -> str:
    """The key under which a question's grades, settlement and drop are stored."""
    return question.grade_keys(footage)[0]


class AnswerSheet:
    """answers.csv: what `agree --write` has settled, with a row for each question."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: dict[str, Cells] = {}
        self._numbers: dict[str, int] = {}
        for number, row in _read(path, ("answer", "key")):
            key = row.get("key") or f"row {number}"
            self.rows[key], self._numbers[key] = row, number

    def get(self, footage: str, question: Question) -> dict[str, str]:
        keys: Iterable[str] = question.grade_keys(footage) if self.rows else ()
        return next((self.rows[key] for key in keys if key in self.rows), {})

    @cached_property
    def crops(self) -> list[str]:
        """The crops under which places have been settled."""
        return sorted({"", *(row.get("crop", "") for row in self.rows.values())})

    def settlement(self, footage: str, question: Question) -> Settlement | None:
        row = self.get(footage, question)
        if not (typed := row.get("answer")):
            return None
        number = self._numbers.get(row["key"])
        try:
            label = Label.model_validate(
                {
                    "value": label_value(typed, question),
                    "origin": row.get("label_origin") or "human",
                }
            )
        except ValueError as error:
            raise SheetError(f"{self.path}: row {number}: {error}") from None
        return Settlement(Claim(label, "settlement", self.path, number), row.get("before", ""))

    def put(
        self,
        place: dict[str, str],
        footage: str,
        question: Question,
        label: Label,
        before: str = "",
        voters: Iterable[str] = (),
    ) -> None:
        """`before` is the answer that the sheet or the questions file states."""
        key = key_of(footage, question)
        cells = {"question": question.question, "answer": label.value, "label_origin": label.origin}
        cells |= {"before": before, "key": key, "voters": VOTER_JOINER.join(sorted(voters))}
        for crop in self.crops:
            self.rows.pop(key_of(footage, question.under_crop(crop)), None)
        self.rows[key] = place | cells | {"crop": question.crop}

    def save(self) -> None:
        _save(self.path, ANSWER_COLUMNS, self.rows.values())


def read_dropped(path: Path) -> dict[str, dict[str, str]]:
    """What dropped.csv takes out of the release, by the key of the clip or the question."""
    return {row.get("key") or f"row {n}": row for n, row in _read(path, ("key", "reason"))}


def save_dropped(path: Path, rows: Iterable[dict[str, str]]) -> None:
    rows = list(rows)
    reviewer = [REVIEWER] if any(row.get(REVIEWER) for row in rows) else []
    _save(path, [*DROPPED_COLUMNS, *reviewer], rows)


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
