"""Do right answers get full marks, and nonsense none? Are the saved results still valid?"""

import string
from collections import defaultdict
from collections.abc import Iterator

from clipset.answers import type_of
from clipset.base.text import count, some
from clipset.checks import AuditContext, concerning, or_passed
from clipset.evaluate.predictions import public_name
from clipset.records import Finding, Question

RIGHT_REPLIES = ("<answer>{}</answer>", "Let me look.\nAnswer: {}", "{}")
ABSTENTION = "<answer>unclear</answer>"
GARBAGE = (
    "",
    "zxqv wkjh",
    "<answer></answer>",
    ABSTENTION,
    "{}",
    "<answer>{}</answer>",
)
MOST_FOR_GARBAGE = 0.02


def check_scoring(subject: AuditContext) -> Iterator[Finding]:
    passed = "The answer sheet scores 100%, and garbage or a list of the choices about 0."
    yield from or_passed(_parser_faults(subject), "scoring", passed)
    yield from _saved_results(subject)


def _parser_faults(context: AuditContext) -> Iterator[Finding]:
    for name in context.dataset.task_names:
        rows = context.of_task(name)
        # Questions of one type with one label are scored alike, so one of them stands for all.
        kinds: dict[object, list[Question]] = defaultdict(list)
        for question in rows:
            kinds[question.answer_type, _right_reply(question)].append(question)
        missed, lucky = list[Question](), list[Question]()
        for alike in kinds.values():
            first, kind = alike[0], type_of(alike[0])
            right = [reply.format(_right_reply(first)) for reply in RIGHT_REPLIES]
            listed = ", ".join(first.options) if first.options else " or ".join(string.digits)
            if kind.lists_options:  # A list of all options is an answer, which `guesses` tries.
                listed = " or ".join(first.options or ())
            garbage = [reply.format(listed) for reply in GARBAGE]
            if first.unclear_option:
                garbage.remove(ABSTENTION)
            marks = [
                kind.mark(kind.parse(reply, first).value, first).right for reply in right + garbage
            ]
            if not all(marks[: len(right)]):
                missed += alike
            if any(marks[len(right) :]):
                lucky += alike
        fix = "Reword the choices, so that each is plain text and none is a list of others."
        if missed:
            message = (
                f"The right answer to '{name}' would be marked wrong for "
                f"{count(len(missed), 'clip')}."
            )
            yield Finding(
                check="scoring", level="fail", message=message, fix=fix, **concerning(missed)
            )
        if len(lucky) > MOST_FOR_GARBAGE * len(rows):
            share = len(lucky) / len(rows)
            message = f"A reply without an answer can score {share:.0%} on '{name}'."
            yield Finding(
                check="scoring", level="warn", message=message, fix=fix, **concerning(lucky)
            )


def _right_reply(question: Question) -> str | None:
    return type_of(question).class_of(question) or type_of(question).target(question)


def _saved_results(context: AuditContext) -> Iterator[Finding]:
    by_key = {question.question_id: question for question in context.questions}
    if stale := [run for run in context.runs if run.not_comparable]:
        models = some(sorted({public_name(run.model) for run in stale}))
        yield Finding(
            check="results",
            level="warn",
            message=f"Some results of {models} were made "
            "on other media or another prompt. They are not comparable, and are left out.",
            fix="Run the models again, and `clipset score --save`.",
            **concerning(by_key[key] for run in stale for key in run.not_comparable),
        )
