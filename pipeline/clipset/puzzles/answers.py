"""The answer type of each puzzle family: how a reply is read, and the chance of a guess."""

from clipset.answers import ANSWER_TYPES, AnswerType, Marked, Posed
from clipset.answers.reading import Statement
from clipset.puzzles import FAMILIES


class FamilyAnswer(AnswerType):
    def __init__(self, name: str) -> None:
        self.family = FAMILIES[name]
        self.form = ANSWER_TYPES[self.family.FORM]

    def read(self, statement: Statement, question: Posed) -> str | None:
        return self.form.read(statement, question)

    def mark(self, value: str | None, question: Posed) -> Marked:
        right, metrics = self.form.mark(value, question)
        # A count of shapes is right or wrong, however near.
        return Marked(right, {name: metrics[name] for name in metrics.keys() - {"mra"}})

    def chance(self, question: Posed) -> float:
        """The chance of a right guess, if it is picked in the same way as the answer was."""
        return self.family.chance(int(question.tags["tier"]))


GLYPHS, COUNT, SELECT, CHANGE, NAVIGATE = map(FamilyAnswer, FAMILIES)
