"""The answer type of each question, where its row names none."""

import re
from collections import defaultdict
from collections.abc import Iterator

from clipset.answers.reading import DECORATION
from clipset.base.text import fold
from clipset.questions.annotations.cells import AnswerForm, type_shown_by
from clipset.questions.annotations.entries import Entry

YES_NO = ["yes", "no"]
YES_OR_NO = "yes_no"
"""As an `answer_type` in a file, it is short for a choice between yes and no."""
LETTER_ANSWER = re.compile(r"\(?[A-H](?:[.)](?: .*)?)?", re.DOTALL)
ASKS_FOR_A_NUMBER = re.compile(r"\b(how|count|number)\b", re.IGNORECASE)


def name_types(entries: list[Entry], default: str | None) -> None:
    """Give each entry its `answer_type`. No row changes the type of a row that has an answer.

    An unanswered row takes the type of the answered rows with its wording, or else of all the
    answered rows without options, if they have one type and it is not `text`.
    """
    by_wording, unanswered = defaultdict(set), []
    for entry in entries:
        if stated := entry.answer_type or ("choice" if entry.slots else default):
            entry.answer_type = stated
        elif entry.is_answered:
            entry.answer_type = _type_shown_by(entry)
            by_wording[entry.question].add(entry.answer_type)
        else:
            unanswered.append(entry)
    in_file = set().union(*by_wording.values())
    for entry in unanswered:
        candidates = by_wording.get(entry.question) or (set() if "text" in in_file else in_file)
        entry.is_untyped = len(candidates) != 1
        entry.answer_type = "text" if entry.is_untyped else min(candidates)


def _type_shown_by(entry: Entry) -> str:
    is_yes_no = fold(entry.answer).strip(DECORATION) in YES_NO and not entry.alternatives
    return YES_OR_NO if is_yes_no else type_shown_by(entry.answer)


def without_options(entries: list[Entry]) -> list[Entry]:
    """The answered entries that have neither options nor a stated type."""
    return [e for e in entries if e.is_answered and not e.slots and not e.answer_type]


def lost_their_options(entries: list[Entry], form: AnswerForm) -> Iterator[Entry]:
    """The entries without options whose answer names an option, in the way that others do."""
    bare, choices = without_options(entries), [entry for entry in entries if entry.slots]
    answers = [entry.text("answer") for entry in choices or bare]
    uses_letters = 2 * sum(bool(LETTER_ANSWER.fullmatch(text)) for text in answers) > len(answers)
    indexes: list[str] = []
    if form.startswith("index") and len(choices) > len(bare):
        first, most = int(form[-1]), max(len(entry.slots) for entry in choices)
        indexes = [str(index) for index in range(first, first + most)]
    for entry in bare:
        is_index = entry.answer in indexes and not ASKS_FOR_A_NUMBER.search(entry.question)
        if is_index or (
            (uses_letters or form == "letter") and LETTER_ANSWER.fullmatch(entry.answer)
        ):
            yield entry
