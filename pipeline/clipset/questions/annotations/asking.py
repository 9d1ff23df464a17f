"""From an entry of an annotation file to a question with a checked answer."""

import json
import math
import re
from dataclasses import replace

from clipset.answers import ANSWER_TYPES
from clipset.answers.choice import LETTERS
from clipset.answers.reading import DECORATION
from clipset.base.text import fold
from clipset.questions.annotations.cells import FORM_WORDS, NUMBER, AnswerForm, option_meant
from clipset.questions.annotations.entries import Entry
from clipset.questions.annotations.types import YES_NO, YES_OR_NO
from clipset.questions.resolve import label_value
from clipset.questions.sheets.sheet import ORIGINS
from clipset.records import OWN_TASK, Question
from clipset.records.settings.dataset import Questions

KEPT_BACK = re.compile(r"n/?a|nan|null|none|hidden|withheld|tbd|-1?|\?+", re.IGNORECASE)
SEVERAL_LETTERS = re.compile(r"[A-Z]([,;&/ ]*[A-Z])+")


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
