"""A sheet of answers to clips' own questions: a grader's, or those that grading has settled."""

from pathlib import Path

from clipset.answers import type_of
from clipset.base import files
from clipset.errors import SheetError
from clipset.labels.sheets.table import csv_text, read_table
from clipset.records import UNCLEAR, UNSETTLED, Label, Question

COLUMNS = (
    "source",
    "filename",
    "start",
    "end",
    "question",
    "answer",
    "label_origin",
    "before",
    "key",
)


def key_of(footage: str, question: Question) -> str:
    """Outlives the id key, and changes with the pictures or with what is asked."""
    return "k" + files.digest(footage, question.question, sorted(question.options or ()))[:15]


class AnswerSheet:
    def __init__(self, path: Path, needed: str = "answer") -> None:
        self.path = path
        self.rows: dict[str, dict[str, str]] = {}
        if path.exists():
            table = read_table(path)
            if lacking := {"key", needed}.difference(table.columns):
                raise SheetError(
                    f"{path} has lost its `{min(lacking)}` column. Restore it from git."
                )
            for number, cells in table.rows():
                row = dict(zip(table.columns, cells, strict=False))
                self.rows[row.get("key") or f"row {number}"] = row

    def get(self, footage: str, question: Question) -> dict[str, str]:
        return self.rows.get(key_of(footage, question), {}) if self.rows else {}

    def label(self, footage: str, question: Question) -> Label | None:
        row = self.get(footage, question)
        if not (typed := row.get("answer")):
            return None
        try:
            value = (
                typed if typed in (UNCLEAR, UNSETTLED) else type_of(question).label(typed, question)
            )
            return Label.model_validate(
                {"value": value, "origin": row.get("label_origin") or "human"}
            )
        except ValueError as error:
            raise SheetError(f"{self.path}, the row of {row['key']}: {error}") from None

    def put(
        self,
        place: dict[str, str],
        footage: str,
        question: Question,
        label: Label,
        before: str = "",
    ) -> None:
        key = key_of(footage, question)
        said = {"question": question.question, "answer": label.value, "label_origin": label.origin}
        self.rows[key] = place | said | {"before": before, "key": key}

    def save(self) -> None:
        rows = sorted([row.get(column, "") for column in COLUMNS] for row in self.rows.values())
        files.write(self.path, csv_text(COLUMNS, rows), durable=True)
