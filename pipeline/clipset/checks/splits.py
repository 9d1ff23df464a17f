"""Is every group and pair in one split? Does every pair have two halves with different answers?"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import chain
from operator import attrgetter

from clipset.base.text import count, some
from clipset.checks import AuditContext, concerning, or_passed
from clipset.records import Finding, Question


def check_splits(subject: AuditContext) -> Iterator[Finding]:
    present = {question.split for question in subject.questions}
    present |= {item.split for item in subject.items}
    if len(present) > 1 or subject.dataset.withheld:
        yield from or_passed(_crossings(subject, present), "splits", "No group is in two splits.")
    if pairs := _grouped(subject.questions, lambda question: question.pair):
        yield from or_passed(_pair_problems(pairs), "pairs", f"All {len(pairs):,} pairs are whole.")


def _crossings(context: AuditContext, present: set[str]) -> Iterator[Finding]:
    for noun in ("group", "pair"):
        members = _grouped(context.questions, attrgetter(noun))
        if straddling := [
            questions
            for questions in members
            if len({question.split for question in questions}) > 1
        ]:
            yield Finding(
                check="splits",
                level="fail",
                message=f"{count(len(straddling), noun)} in more than one split, so a model can "
                "learn the answers of one split from another.",
                fix=f"Give each {noun} a single `split`. By default, a recording is a group.",
                **concerning(chain.from_iterable(straddling)),
            )
    split_of = {item.clip_id: item.split for item in context.items}
    if divided := [
        question
        for question in context.questions
        if any(split_of[other] != question.split for other in question.other_clip_ids)
    ]:
        yield Finding(
            check="splits",
            level="fail",
            message=f"The clips of {count(len(divided), 'question')} are in different splits.",
            fix="Give all the clips of a question one `split`.",
            **concerning(divided),
        )
    if absent := [split for split in context.dataset.withheld if split not in present]:
        yield Finding(
            check="splits",
            level="fail",
            message=f"`withhold` names {some(absent)}, but no clip is in that split, so its "
            "answers may be published under another name.",
            fix="Correct `withhold`, or the clips' `split`.",
        )


def _pair_problems(pairs: list[list[Question]]) -> Iterator[Finding]:
    kinds = {
        ("with only one half", "They do not count for paired accuracy. Add the other half."): [
            pair for pair in pairs if len(pair) == 1
        ],
        ("with the same answer for both halves", "One guess gets both. Check the pairing."): [
            pair for pair in pairs if len(pair) == 2 and pair[0].answer == pair[1].answer
        ],
    }
    for (what, fix), found in kinds.items():
        if found:
            message, named = f"{count(len(found), 'pair')} {what}.", concerning(chain(*found))
            yield Finding(check="pairs", level="warn", message=message, fix=fix, **named)


def _grouped(
    questions: list[Question], name_of: Callable[[Question], str | None]
) -> list[list[Question]]:
    members = defaultdict(list)
    for question in questions:
        if name := name_of(question):
            members[name].append(question)
    return list(members.values())
