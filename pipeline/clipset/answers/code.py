"""A string of letters and digits, in which case and spacing do not matter."""

import re

from .base import AnswerType, Posed
from .reading import UNCLEAR, Statement


class Code(AnswerType):
    def read(self, statement: Statement, question: Posed) -> str | None:
        line = statement.line()
        if line == UNCLEAR:
            return UNCLEAR
        words = re.findall(r"[^\W_]+", line)
        whole = statement.marked or all(len(word) == 1 for word in words)
        return ("".join(words) if whole else words[-1]).upper() or None


CODE = Code()
