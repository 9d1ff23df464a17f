"""An answer type: a direction in degrees, which is right within a tolerance."""

from clipset.answers import Marked, Posed
from clipset.answers.number import Number

TOLERANCE = 15


class Bearing(Number):
    def instruction(self, question: Posed) -> str:
        return "Answer in degrees, clockwise from the top of the picture. "

    def mark(self, value: str | None, question: Posed) -> Marked:
        error = 180 if value in (None, "unclear") else _apart(str(value), str(question.answer))
        return Marked(error <= TOLERANCE, {"mean_error_degrees": error})

    def chance(self, question: Posed) -> float:
        return 2 * TOLERANCE / 360

    def agree(self, one: str, other: str) -> bool:
        return _apart(one, other) <= TOLERANCE


def _apart(one: str, other: str) -> float:
    return abs((float(one) - float(other) + 180) % 360 - 180)


BEARING = Bearing()
