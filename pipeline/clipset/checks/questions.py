"""Is each question asked once, fully written, and about something that a model is shown?

These findings depend on answers, so the check must stay out of `SAFE_CHECKS` in the gate.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import combinations, product

from clipset.answers import type_of
from clipset.answers.span import spans_of
from clipset.base.text import count, fold, some
from clipset.checks import AuditContext, concerning, or_passed
from clipset.records import Finding, Question
from clipset.records.settings.dataset import MOST_FRAMES

PLACEHOLDER = re.compile(r"(?<![\w\\^}])\{[\w. ]*\}")
r"""Such as {object} or {0}. The braces of a formula, as in \frac{a}{b} or x^{2}, do not match."""

_warning = partial(Finding, check="questions", level="warn")


def check_questions(subject: AuditContext) -> Iterator[Finding]:
    findings = [*_repeats(subject), *_unseen_spans(subject), *_placeholders(subject)]
    if subject.dataset.has_own_questions:
        passed = "No question is repeated, holds a placeholder, or has a span without a picture."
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


def _unseen_spans(context: AuditContext) -> Iterator[Finding]:
    unseen = [q for q in context.questions if q.answer_type == "span" and not _shows_its_span(q)]
    if not unseen:
        return
    seconds_of = {row.clip_id: row.duration_sec or 0 for row in context.rows}
    frames = max(math.ceil(seconds_of[q.clip_id] / _longest_span(q)) + 1 for q in unseen)
    shorten = "ask about shorter clips, with `start` and `end`"
    remedy = (
        f"Set `media: {{frames: {frames}}}`, or {shorten}."
        if context.dataset.media.frames < frames <= MOST_FRAMES
        else f"No value of `media.frames` is sure to reach them all, so {shorten}."
    )
    yield _warning(
        message=f"For {count(len(unseen), 'question')}, no sampled picture lies in the span that "
        "is the answer. A model that is not given the video can only guess.",
        fix=f"{remedy} See {_where(context, unseen)}.",
        **concerning(unseen),
    )


def _shows_its_span(question: Question) -> bool:
    times = question.frame_times or question.tile_times
    spans = spans_of(str(question.answer))
    return any(float(start) <= time <= float(end) for start, end in spans for time in times)


def _longest_span(question: Question) -> float:
    """In seconds. Times are published to the millisecond, so a shorter span counts as that long."""
    return max(0.001, *(float(end - start) for start, end in spans_of(str(question.answer))))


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
