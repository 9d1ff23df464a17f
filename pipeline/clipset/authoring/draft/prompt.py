"""What a drafting model is told."""

import json
from collections.abc import Sequence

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
