"""Questions and answers that a record implies, and does not have as fields of their own."""

import re
from typing import Any

from clipset.base.text import fold

Record = dict[str, Any]
TURN_FIELDS = (("from", "value"), ("role", "content"))
ASKERS, ANSWERERS = ("human", "user"), ("gpt", "assistant")
PICTURE_TOKEN = re.compile(r"<(video|image)>\s*")
OPTION_FIELDS = ("choice", "text", "option", "answer", "content")
"""What an option's text is called, where each option is an object."""
MARK_FIELD = re.compile(r"(is_?)?(correct|right|answer)")
MARKS = {"correct": True, "true": True, "1": True} | dict.fromkeys(
    ("wrong", "incorrect", "false", "0"), False
)


def exchanges_in(value: object) -> list[Record]:
    """The questions and answers of a chat. Empty if `value` is not a list of alternating turns."""
    if not (isinstance(value, list) and all(isinstance(turn, dict) for turn in value)):
        return []
    for who, text in TURN_FIELDS:
        turns = [turn for turn in value if turn.get(who) != "system"]
        if len(turns) % 2 == 0 and all(
            turn.get(who) in (ANSWERERS if place % 2 else ASKERS)
            and isinstance(turn.get(text), str)
            for place, turn in enumerate(turns)
        ):
            return [
                {"question": PICTURE_TOKEN.sub("", asked[text]), "answer": answered[text]}
                for asked, answered in zip(turns[::2], turns[1::2], strict=True)
            ]
    return []


def marked_options(value: object) -> tuple[list[Any], list[Any]] | None:
    """All options and the right ones, if `value` lists objects that each say if they are right."""
    if not (isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) for v in value)):
        return None
    for mark in filter(MARK_FIELD.fullmatch, map(str, value[0])):
        marks = [MARKS.get(fold(str(item.get(mark)))) for item in value]
        text = next((name for name in OPTION_FIELDS if name in value[0] and name != mark), None)
        if text and None not in marks:
            options = [item.get(text) for item in value]
            return options, [option for option, right in zip(options, marks, strict=True) if right]
    return None
