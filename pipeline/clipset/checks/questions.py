"""Is each question asked once and fully written, and do its right answers get full marks?

These findings depend on answers, so the check must stay out of `SAFE_CHECKS` in the gate.
"""

import math
import re
import string
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations, product

from clipset.answers import type_of
from clipset.answers.times import spans_of
from clipset.base.text import count, fold, some
from clipset.checks import AuditContext, concerning, or_passed
from clipset.evaluate.run import public_name
from clipset.records import Finding, Question
from clipset.records.settings.dataset import MOST_FRAMES

PLACEHOLDER = re.compile(r"(?<![\w\\^}])\{[\w. ]*\}")
r"""Such as {object} or {0}. The braces of a formula, as in \frac{a}{b} or x^{2}, do not match."""
_warning = partial(Finding, check="questions", level="warn")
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


def check_questions(subject: AuditContext) -> Iterator[Finding]:
    findings = [*_repeats(subject), *_unseen_times(subject), *_placeholders(subject)]
    if subject.dataset.has_own_questions:
        passed = "No question is repeated, holds a placeholder, or has a time without a picture."
        yield from or_passed(findings, "questions", passed)
    else:
        yield from findings


def _repeats(context: AuditContext) -> Iterator[Finding]:
    repeated, conflicting, with_other_spans = [], [], []
    for copies in _asked_more_than_once(context.questions):
        if all(_share_an_answer(*pair) for pair in combinations(copies, 2)):
            repeated += copies
        elif copies[0].answer_type == "span":
            # An event can happen twice, so both spans may be true.
            with_other_spans += copies
        else:
            conflicting += copies
    if conflicting:
        yield Finding(
            check="questions",
            level="fail",
            message=f"{len(conflicting):,} questions repeat another on the same clip, and their "
            "answers conflict.",
            fix=f"Correct or remove {_where(context, conflicting)}. If they are about different "
            "moments, give each a `start` and an `end`. If several texts are right, keep one row "
            "and list the others under `alternatives`.",
            **concerning(conflicting),
        )
    if with_other_spans:
        yield _warning(
            message=f"{len(with_other_spans):,} questions repeat another on the same clip, with a "
            "different span. A model that gives both the same reply cannot get both right.",
            fix=f"See {_where(context, with_other_spans)}. To accept either span, keep one row "
            "and list both in its answer, as [[1, 3], [8, 9]].",
            **concerning(with_other_spans),
        )
    if repeated:
        yield _warning(
            message=f"{len(repeated):,} questions repeat another on the same clip, with the same "
            "answer. Each copy counts in a score.",
            fix=f"Keep one copy of each. See {_where(context, repeated)}.",
            **concerning(repeated),
        )


def _asked_more_than_once(questions: list[Question]) -> list[list[Question]]:
    """The groups of questions that differ at most in letter case, spaces and option order."""
    copies = defaultdict(list)
    for question in questions:
        options, wording = frozenset(map(fold, question.options or ())), fold(question.question)
        copies[*question.clip_ids, question.task, wording, options, question.answer_type].append(
            question
        )
    return [group for group in copies.values() if len(group) > 1]


def _share_an_answer(first: Question, second: Question) -> bool:
    accepted = ([str(question.answer), *question.alternatives] for question in (first, second))
    return any(
        fold(ours) == fold(theirs) or type_of(first).agree_on(first, ours, theirs)
        for ours, theirs in product(*accepted)
    )


def _unseen_times(context: AuditContext) -> Iterator[Finding]:
    modality, media = context.dataset.default_modality, context.dataset.media
    timed = [q for q in context.questions if q.answer_type in ("span", "moment")]
    unseen = [q for q in timed if not _is_shown(q, modality)]
    if not unseen or modality in ("video", "text"):
        return
    frames = max(math.ceil((q.clip_seconds or 0) / _longest_span(q)) + 1 for q in unseen)
    shorten = "ask about shorter clips, with `start` and `end`"
    settings = ["`modality: frames`"] if modality != "frames" else []
    if frames > media.frames and not all(_is_shown(q, "frames") for q in unseen):
        settings.append(f"`media: {{frames: {frames}}}`")
    remedy = (
        f"Set {' and '.join(settings)}, or {shorten}."
        if settings and frames <= MOST_FRAMES
        else f"No value of `media.frames` is sure to reach them all, so {shorten}."
    )
    yield _warning(
        message=f"For {count(len(unseen), 'question')}, no picture of the {modality} lies in the "
        "span that is the answer, or near the moment. A model that is shown these can only guess.",
        fix=f"{remedy} See {_where(context, unseen)}.",
        **concerning(unseen),
    )


def _right_times(question: Question) -> list[tuple[float, float]]:
    if question.answer_type == "span":
        return [(float(start), float(end)) for start, end in spans_of(str(question.answer))]
    moment, within = float(str(question.answer)), question.tolerance_sec or 0
    return [(moment - within, moment + within)]


def _is_shown(question: Question, modality: str) -> bool:
    times = question.frame_times if modality == "frames" else question.tile_times
    return any(start <= time <= end for start, end in _right_times(question) for time in times)


def _longest_span(question: Question) -> float:
    """In seconds. Times are published to the millisecond, so a shorter span counts as that long."""
    return max(0.001, *(end - start for start, end in _right_times(question)))


def _placeholders(context: AuditContext) -> Iterator[Finding]:
    unfilled = [question for question in context.questions if _placeholders_in(question)]
    if unfilled:
        names = sorted({name for question in unfilled for name in _placeholders_in(question)})
        yield _warning(
            message=f"A placeholder is left in the wording or the options of "
            f"{count(len(unfilled), 'question')}.",
            fix=f"Replace {some(names)} with the words that are meant, in "
            f"{_where(context, unfilled)}.",
            **concerning(unfilled),
        )


def _placeholders_in(question: Question) -> list[str]:
    return PLACEHOLDER.findall("\n".join([question.question, *(question.options or ())]))


def _where(context: AuditContext, questions: list[Question]) -> str:
    """Where the owner finds these questions: by task, by row, or else by wording."""
    rows, others = set(), set()
    for question in questions:
        stated = context.annotations[question.clip_id].asked[question.question_id].claims.stated
        if question.task in context.dataset.tasks:
            others.add(f"the task '{question.task}'")
        elif stated and stated.row:
            rows.add(stated.row)
        else:
            others.add(repr(question.question))
    return some([*(f"row {number}" for number in sorted(rows)), *sorted(others)], 10)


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
