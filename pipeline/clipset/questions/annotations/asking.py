"""From an entry of an annotation file to a question with a type, an author and a checked answer."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import get_args

from clipset.answers import ANSWER_TYPES
from clipset.answers.choice import LETTERS
from clipset.answers.reading import DECORATION
from clipset.base.text import fold
from clipset.questions.annotations.entries import FOUR_NUMBERS, Entry
from clipset.questions.cells import (
    FORM_WORDS,
    NUMBER,
    AnswerForm,
    is_shaped,
    option_meant,
    type_shown_by,
)
from clipset.questions.resolve import label_value
from clipset.questions.sheets.sheet import ORIGINS
from clipset.records import OWN_TASK, Question
from clipset.records.question import Authorship, How, ReviewStatus
from clipset.records.settings.dataset import Questions

RARE = 0.1
"""Questions of one kind are rare in a file if they are fewer than this share of the others."""
YES_NO = ["yes", "no"]
YES_OR_NO = "yes_no"
"""As an `answer_type` in a file, it is short for a choice between yes and no."""
LETTER_ANSWER = re.compile(r"\(?[A-H](?:[.)](?: .*)?)?", re.DOTALL)
ASKS_FOR_A_NUMBER = re.compile(r"\b(how|count|number)\b", re.IGNORECASE)
KEPT_BACK = re.compile(r"n/?a|nan|null|none|hidden|withheld|tbd|-1?|\?+", re.IGNORECASE)
SEVERAL_LETTERS = re.compile(r"[A-Z]([,;&/ ]*[A-Z])+")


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


def untyped_shapes(entries: list[Entry]) -> str | None:
    """What is wrong, if answers without a stated type seem to be of another than they would get."""
    bare = without_options(entries)
    if four := next((entry for entry in bare if FOUR_NUMBERS.fullmatch(entry.answer)), None):
        return (
            f"row {four.number}: '{four.answer}' could be a box or two spans. Add `answer_type: "
            "box` or `answer_type: span` under `questions` in params.yaml."
        )
    texts = [entry for entry in bare if _type_shown_by(entry) == "text"]
    shaped = [entry for entry in texts if is_shaped(entry.answer)]
    if 2 * len(shaped) <= len(texts) or len(shaped) < RARE * len(entries):
        return None
    return (
        f"row {shaped[0].number}: answers such as '{shaped[0].answer[:60]}' look like spans, boxes "
        "or JSON, but would be asked for as text. Add `answer_type: span`, `box` or `text` under "
        "`questions` in params.yaml."
    )


def question_in(entry: Entry, form: AnswerForm, settings: Questions, origin: str) -> Question:
    """The entry's question, without its ids. A ValueError says what is wrong with it."""
    name, options, typed = entry.answer_type, entry.options, entry.answer
    origin, kind = fold(entry.text("label_origin")) or origin, entry.kind
    if entry.problem:
        raise ValueError(entry.problem)
    if not entry.question:
        raise ValueError("the question is empty. Fill it in, or remove the row.")
    if origin not in ORIGINS:
        raise ValueError(f"'{origin}' is not a label origin. Use {', '.join(ORIGINS)}.")
    if name == YES_OR_NO:
        name, options, typed = "choice", YES_NO, fold(typed).strip(DECORATION)
    elif not kind:
        raise ValueError(
            f"'{name}' is no answer type. Use choice, yes_no, number, span, text, point, box, "
            "order, several or moment, or map `answer_type` to '' under `columns`."
        )
    elif options or name == "choice" or kind.lists_options:
        _check_options(options, name)
        form = "text" if entry.answer_is_option else form
        if entry.listed:
            typed = json.dumps([_option_named(item, entry, form) for item in entry.listed])
        elif entry.is_answered:
            typed = _option_named(entry.answer, entry, form)
    if entry.alternatives and name != "text":
        or_else = ", or give it the `answer_type` `several`" if options else ""
        raise ValueError(f"only a `text` question can have several answers. Keep one{or_else}.")
    pair, suffix = entry.text("pair"), settings.pair_suffix
    asked = Question(
        question_id="", clip_id="", group="", split="", task=OWN_TASK, is_own=True,
        question=entry.question, rules=settings.rules, answer_type=name,
        options=options or None, lettered=0 < len(options) <= len(LETTERS),
        first_asked=entry.first_asked or None,
        alternatives=entry.alternatives, tags=entry.tags, label_origin=origin,
        pair=(pair.rpartition(suffix)[0] or pair if suffix else pair) or None,
        tolerance_sec=_tolerance(entry, settings) if kind and kind.needs_tolerance else None,
    )  # fmt: skip
    return replace(asked, answer=label_value(typed, asked)) if typed else asked


def _check_options(options: list[str], answer_type: str) -> None:
    lists_options = ANSWER_TYPES[answer_type].lists_options
    if answer_type != "choice" and not lists_options:
        raise ValueError(f"a `{answer_type}` question has no options. Remove them.")
    if len(set(options)) < 2:
        raise ValueError("it needs two different options or more: a list, or a column for each.")
    if lists_options and len(set(map(fold, options))) < len(options):
        raise ValueError("two of its options are the same. Reword or remove one.")
    if lists_options and len(options) > len(LETTERS):
        raise ValueError(f"it has more than {len(LETTERS)} options. Remove some.")


def _tolerance(entry: Entry, settings: Questions) -> float:
    typed = entry.text("tolerance").replace(",", ".").removesuffix("s").strip()
    if not typed and settings.tolerance:
        return settings.tolerance
    if not (NUMBER.fullmatch(typed) and 0 < float(typed) < math.inf):
        raise ValueError(
            "a moment needs a tolerance of more than 0 seconds. Give the row a `tolerance`, or add "
            "a line such as `tolerance: 0.5` under `questions` in params.yaml."
        )
    return float(typed)


def _option_named(answer: str, entry: Entry, form: AnswerForm) -> str:
    """The option that `answer` names, or a ValueError with the likeliest cause."""
    if option := option_meant(answer, entry.slots, form):
        return option
    letters = re.findall("[A-Z]", answer) if SEVERAL_LETTERS.fullmatch(answer) else []
    if option_meant(answer, [*entry.slots, *reversed(entry.padding)], form):
        fix = "It names what was taken for padding. If that is an option, add `padding: []`"
    elif KEPT_BACK.fullmatch(answer):
        fix = f"If it marks an answer that is kept back, add `no_answer: ['{answer}']`"
    elif letters and all(option_meant(letter, entry.slots, "letter") for letter in letters):
        raise ValueError(
            f"its answer '{answer}' names several right options, which a choice does not support. "
            "Add `answer_type: several` under `questions` in params.yaml, or give the row that "
            "`answer_type`."
        )
    else:
        fix = "Correct it, or `answers`"
    raise ValueError(
        f"as {FORM_WORDS[form]}, its answer '{answer}' is none of its {len(entry.options)} "
        f"options. {fix} under `questions` in params.yaml."
    )


def authorship_in(entry: Entry, models: Collection[str]) -> Authorship | None:
    """None if the row does not say how it was made. `models` are names that are not people."""
    typed_how, typed_status = fold(entry.text("made_how")), fold(entry.text("review_status"))
    how: How | None = next((how for how in get_args(How) if how == typed_how), None)
    statuses: tuple[ReviewStatus, ...] = get_args(ReviewStatus)
    status = next((word for word in statuses if word == typed_status), None)
    if not typed_how and not typed_status:
        return None
    if status is None:
        raise ValueError(
            f"'{typed_status}' is no `review_status`. Use accepted or rejected, or leave it empty."
        )
    if how is None:
        raise ValueError(f"its `made_how` is '{typed_how}'. Use {', '.join(get_args(How))}.")
    reviewer = entry.text("reviewed_by")
    if status == "accepted" and fold(reviewer) in map(fold, models):
        status = ""  # Only a person can accept a draft.
    return Authorship(how, entry.text("made_by"), status, reviewer, entry.text("rewrite_of"))


def label_origin_of(authorship: Authorship | None, models: Collection[str]) -> str | None:
    """Who gave the answer, if the way in which the question was made tells that."""
    if not authorship or authorship.how == "derived":
        return None
    is_by_model = authorship.how == "written" and fold(authorship.by) in map(fold, models)
    return "model" if is_by_model or authorship.awaits_review else "human"
