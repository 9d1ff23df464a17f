"""Answer types. Each is one class, with everything that depends on the kind of answer."""

from clipset.answers.base import AnswerType, Marked, Parsed, Posed
from clipset.base.registry import Registry
from clipset.errors import ClipsetError

__all__ = ["ANSWER_TYPES", "AnswerType", "Marked", "Parsed", "Posed", "type_of"]

PUZZLE_FAMILIES = ("glyphs", "count", "select", "change", "navigate")
ANSWER_TYPES: Registry[AnswerType] = Registry(
    "clipset.answer_types",
    {
        "choice": "clipset.answers.choice:CHOICE",
        "number": "clipset.answers.number:NUMBER",
        "span": "clipset.answers.times:SPAN",
        "text": "clipset.answers.text:TEXT",
        "point": "clipset.answers.place:POINT",
        "box": "clipset.answers.place:BOX",
        "order": "clipset.answers.listed:ORDER",
        "several": "clipset.answers.listed:SEVERAL",
        "moment": "clipset.answers.times:MOMENT",
        "numbers": "clipset.answers.number:NUMBERS",
        "code": "clipset.answers.text:CODE",
        **{family: f"clipset.puzzles.answers:{family.upper()}" for family in PUZZLE_FAMILIES},
    },
)


def type_of(question: Posed) -> AnswerType:
    try:
        return ANSWER_TYPES[question.answer_type]
    except KeyError:
        raise ClipsetError(
            f"There is no answer type '{question.answer_type}' here. "
            "Install the plug-in that provides it, or upgrade clipset."
        ) from None
