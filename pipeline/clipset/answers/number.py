"""One number, or a set of them."""

from .base import AnswerType, Marked, Posed
from .numerals import numbers_in
from .reading import UNCLEAR, Statement


class Number(AnswerType):
    def read(self, statement: Statement, question: Posed) -> str | None:
        line = statement.line()
        numbers = set(numbers_in(line))
        return UNCLEAR if line == UNCLEAR else min(numbers) if len(numbers) == 1 else None


class Numbers(AnswerType):
    def read(self, statement: Statement, question: Posed) -> str | None:
        line = statement.line()
        return (
            UNCLEAR
            if line == UNCLEAR
            else ",".join(sorted(set(numbers_in(line)), key=float)) or None
        )

    def mark(self, value: str | None, question: Posed) -> Marked:
        chosen = {number for number in (value or "").split(",") if number.isdigit()}
        wanted = set(str(question.answer).split(","))
        f1 = 2 * len(chosen & wanted) / (len(chosen) + len(wanted))
        metrics = {"selection_f1": f1, "over_selection": float(bool(chosen - wanted))}
        return Marked(value == question.answer, metrics)


NUMBER, NUMBERS = Number(), Numbers()
