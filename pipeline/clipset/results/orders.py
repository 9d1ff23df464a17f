"""The orders of options in which a question can be asked again."""

from dataclasses import replace

from clipset.answers import type_of
from clipset.evaluate.prompts import NAMES_LETTERS, POSITIONAL
from clipset.records import Question


def orders_of(question: Question) -> list[Question]:
    """The question as published, then turned so that its answer is in a new place each time.

    An option such as "none of the above" keeps its place. If one names letters, none moves.
    """
    options = list(question.options or ())
    if any(map(NAMES_LETTERS.search, options)):
        return [question]
    free = [option for option in options if not POSITIONAL.search(option)]
    by_place = {_place_of_answer(question): question}
    for turn in range(1, len(free)):
        moved = iter(free[turn:] + free[:turn])
        order = [option if POSITIONAL.search(option) else next(moved) for option in options]
        turned = replace(question, options=order)
        by_place.setdefault(_place_of_answer(turned), turned)
    return list(by_place.values())


def _place_of_answer(question: Question) -> object:
    if (kind := type_of(question)).lists_options:
        return kind.target(question)
    return tuple(option == question.answer for option in question.options or ())
