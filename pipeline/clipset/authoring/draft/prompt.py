"""What a drafting model is told, and finding a usable question in whatever it replies."""

import json
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from clipset.answers.reading import without_reasoning
from clipset.answers.text import normalised
from clipset.base.text import fold, nfc
from clipset.evaluate.prompts import NAMES_LETTERS, POSITIONAL
from clipset.questions.cells import option_meant, without_letters
from clipset.questions.resolve import no_answer_in
from clipset.records import Question

DEFAULT_BRIEF = (
    "Ask about what happens: an action, a movement, a change, or the order of events. "
    "One frame alone should not be enough to answer."
)
RULES = """\
Write one multiple-choice question about it, to test other vision models.
- Exactly one option is right, and the pictures show which.
- Nobody can guess the answer without looking. The wrong options are plausible, and about as long \
as the right one.
- Give four options, unless the brief needs another number.
- The options will be shuffled. Give them no letters, and let no option refer to the others.
- Do not mention frames, grids or images. Others may be shown the footage in another form."""
REPLY_FORM = """\
Reply with only a JSON object of this form, in which the answer is the text of the right option:
{"question": "...", "options": ["...", "...", "...", "..."], "answer": "..."}"""
EARLIER_SHOWN = 12
WEAKNESSES = {
    "blind": "A model answered it without seeing any picture.",
    "one_frame": "A model answered it from a single frame.",
    "shuffled": "A model answered it with the frames out of order.",
    "suspect": "Several models chose another answer, so it may be ambiguous or wrong.",
}
LONGEST_REPLY, LONGEST_QUESTION, LONGEST_OPTION = 50_000, 500, 200
"""In characters. A reply's reasoning is not counted."""
MOST_OPTIONS = 10
OBJECT_START = re.compile(r'\{\s*"')
OTHER_KEYS = {"choices": "options", "correct_answer": "answer"}
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffd]")
FORMULA = re.compile(r"[=@]|[+-][A-Za-z.]+[(|]")
PLACEHOLDER = re.compile(
    r"<[^<>]*>|[.\u2026]*|string|(?:(?:the|your|right|wrong) )*(?:question|option|answer) ?\w?",
    re.IGNORECASE,
)


def rewriting_brief(old: Question, faults: Sequence[str], brief: str) -> str:
    shown = {"question": old.question, "options": list(old.options or ()), "answer": old.answer}
    return (
        f"Rewrite this question: {json.dumps(shown, ensure_ascii=False)}\n"
        f"{' '.join(WEAKNESSES[fault] for fault in faults)} "
        f"Keep its subject, and change its wording or its options to mend that. {brief}"
    )


def drafting_prompt(introduction: str, brief: str, earlier: Sequence[str], fault: str = "") -> str:
    """The text that follows a clip's pictures.

    `earlier` are questions that must not be repeated, of which only the last are listed. `fault`
    is what was wrong with the last reply about this clip.
    """
    listed = "".join(f"\n- {question}" for question in dict.fromkeys(earlier[-EARLIER_SHOWN:]))
    parts = [
        introduction or "The image is a single picture.",
        RULES,
        f"The brief: {brief}",
        listed and f"These have been asked already. Ask something else:{listed}",
        fault and f"An earlier reply could not be used: {fault}.",
        REPLY_FORM,
    ]
    return "\n\n".join(filter(None, parts))


class Unusable(Exception):
    """Why a reply gives no draft. It quotes no reply, so it can be counted and told to a model."""


class Draft(NamedTuple):
    question: str
    options: list[str]
    answer: str

    @classmethod
    def of(cls, fields: Mapping[str, Any], brief: str) -> "Draft":
        """Check and tidy one of the objects that `objects_in` gives."""
        listed = fields.get("options")
        listed = list(listed.values()) if isinstance(listed, dict) else listed
        if not isinstance(listed, list) or not 2 <= len(listed) <= MOST_OPTIONS:
            raise Unusable(f"it had no list of 2 to {MOST_OPTIONS} options")
        question = _text(fields["question"], LONGEST_QUESTION)
        options = without_letters([_text(option, LONGEST_OPTION) for option in listed])
        _check_wording(question, options, brief)
        stated = _text(fields.get("answer", ""), LONGEST_OPTION)
        # A number is never taken for an index, as nothing says whether it counts from 0 or 1.
        answer = option_meant(stated, options, "text") or option_meant(stated, options, "letter")
        if not answer or no_answer_in(answer):
            raise Unusable("its answer was not one of its options")
        return cls(question, options, answer)

    def shuffled(self, seed: str) -> "Draft":
        """The options in an order that depends neither on the model's order nor on the answer."""
        options = sorted(self.options)
        random.Random(json.dumps([seed, self.question, options])).shuffle(options)
        return self._replace(options=options)


def objects_in(reply: str) -> Iterator[dict[str, Any]]:
    """Each whole JSON object that has a question, also within prose, a fence or a cut-off list.

    A cut-off object is never mended, because its answer or an option could be half there.
    """
    text = without_reasoning(reply)
    if len(text) > LONGEST_REPLY:
        raise Unusable("it was far too long")
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)
    for start in OBJECT_START.finditer(text):
        with suppress(ValueError, RecursionError):
            found = decoder.raw_decode(text, start.start())[0]
            fields = {OTHER_KEYS.get(fold(key), fold(key)): value for key, value in found.items()}
            if "question" in fields:
                yield fields


def _text(value: object, longest: int) -> str:
    if not isinstance(value, str):
        raise Unusable("its question, an option or its answer was not a string")
    text = " ".join(nfc(value).split())
    if len(text) > longest:
        raise Unusable("its question or an option was too long")
    if UNPRINTABLE.search(text) or FORMULA.match(text):
        raise Unusable("it held a spreadsheet formula or unprintable characters")
    return text


def _check_wording(question: str, options: list[str], brief: str) -> None:
    if not (words := normalised(question)) or any(map(PLACEHOLDER.fullmatch, [question, *options])):
        raise Unusable("its question or an option was empty, or only a placeholder")
    # A brief can itself be a question, which a model may then ask.
    is_echo = words == normalised(brief) or words in normalised(f"{RULES} {REPLY_FORM}")
    if is_echo and not question.endswith("?"):
        raise Unusable("it echoed the instructions")
    if len({fold(option).rstrip(".") for option in options}) < len(options):
        raise Unusable("two of its options were the same")
    if any(POSITIONAL.search(option) or NAMES_LETTERS.search(option) for option in options):
        raise Unusable("an option referred to the other options")
