"""The questions of an annotation file, with an account of those that are not taken as they are."""

from dataclasses import dataclass, field
from typing import NamedTuple

from clipset.errors import SheetError
from clipset.questions.resolve import Asked
from clipset.questions.sheets.sheet import QuestionRow, Sheet

BAD_ROW, MISSING_VIDEO = "questions with a fault", "questions about missing footage"
"""Why a question is left out, in the words of the card."""
TRIM = "To cut such spans short, add `long_spans: trim` under `questions` in params.yaml."
SKIP = "To leave such rows out, add `bad_rows: skip` under `questions` in params.yaml."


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
    _advice: set[str] = field(default_factory=set)

    def taken(self) -> list[QuestionRow]:
        """The rows that are not left out."""
        rows = (row for row in self.rows if isinstance(row, QuestionRow))
        return [row for row in rows if row.position not in self.left_out]

    def refuse(self, position: int, row: LeftOut) -> None:
        """Leave a bad row out if the owner allows that. Otherwise it stops the build."""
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
        try:
            super().check()
        except SheetError as error:
            advice = sorted(self._advice) if self.can_skip else []
            raise SheetError("\n".join([str(error), *advice])) from None
