"""answers.csv: what `agree --write` has settled, with a row for each question."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from clipset.base import files
from clipset.errors import SheetError
from clipset.questions.resolve import Settlement, label_value
from clipset.questions.table import csv_text, read_table
from clipset.records import Claim, Label, Question

ANSWER_COLUMNS = (
    "source", "filename", "start", "end", "question", "answer", "label_origin", "before", "key",
    "voters", "crop",
)  # fmt: skip
VOTER_JOINER = "; "


def key_of(footage: str, question: Question) -> str:
    """The key under which a question's grades, settlement and drop are stored."""
    return question.grade_keys(footage)[0]


class AnswerSheet:
    """A sheet whose rows are found by their `key`."""

    def __init__(self, path: Path, needed: str = "answer") -> None:
        self.path = path
        self.rows: dict[str, dict[str, str]] = {}
        self._numbers: dict[str, int] = {}
        if path.exists():
            table = read_table(path)
            if lacking := {"key", needed}.difference(columns := table.columns):
                raise SheetError(
                    f"{path} has lost its `{min(lacking)}` column. Restore it from git."
                )
            for number, cells in table.rows():
                row = dict(zip(columns, cells, strict=False))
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
        rows = sorted(
            [row.get(column, "") for column in ANSWER_COLUMNS] for row in self.rows.values()
        )
        files.write(self.path, csv_text(ANSWER_COLUMNS, rows), durable=True)
