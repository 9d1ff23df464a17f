"""Do the rows of two twins look alike, so that neither says which was edited?"""

from collections import defaultdict
from collections.abc import Iterator

from clipset.base.text import count
from clipset.checks import AuditContext, ids_of, or_passed
from clipset.records import Finding, LabelledClip


def check_twins(subject: AuditContext) -> Iterator[Finding]:
    by_footage = defaultdict(list)
    for item in subject.items:
        by_footage[item.entry.video_key, item.entry.span, item.entry.is_still].append(item)
    if twins := [items for items in by_footage.values() if len(items) > 1]:
        yield from or_passed(
            _telling_twins(twins, subject.dataset.withheld),
            "twins",
            "No row says which twin was edited.",
        )


def _telling_twins(twins: list[list[LabelledClip]], withheld: list[str]) -> Iterator[Finding]:
    told_apart = [
        item
        for first, *others in twins
        if any(_stated(other) != _stated(first) for other in others)
        for item in (first, *others)
    ]
    if told_apart:
        yield Finding(
            check="twins",
            level="fail" if any(item.split in withheld for item in told_apart) else "warn",
            message=f"The rows of {count(len(told_apart), 'twin')} show which was edited, because "
            "only one of them has a task's label, or a cell that the sheet gives by clip id.",
            fix="Ask about twins of a span that no task uses, and name clips by video and span.",
            clips=ids_of(told_apart),
        )


def _stated(item: LabelledClip) -> object:
    return bool(item.labels), item.context, item.terms
