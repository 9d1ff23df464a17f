"""Does the same footage appear twice, and if so, with the same label?"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import product

import numpy as np

from clipset.base.text import count
from clipset.checks import AuditContext, ids_of, or_passed
from clipset.probes.lookalikes import lookalike_pairs
from clipset.probes.looks import read_looks
from clipset.records import Finding, LabelledClip, Level

PAIRS_SHOWN = 200
COLOUR_DIFFERENCE = 8
Groups = list[list[LabelledClip]]


def check(subject: AuditContext) -> Iterator[Finding]:
    yield from or_passed(
        _problems(subject), "duplicates", "No clip repeats, overlaps or copies another."
    )


def _problems(subject: AuditContext) -> Iterator[Finding]:
    sources, items = subject.dataset.sources, [*subject.items, *subject.waiting]
    released = set(ids_of(subject.items))
    identical = [
        *_alike(items, lambda item: (item.entry.footage, sources[item.entry.source].crop)),
        *_alike(items, _pixels),
    ]
    published = [[item for item in group if item.clip_id in released] for group in identical]
    conflicting = list(filter(_conflict, published))
    straddling = [group for group in published if len({item.split for item in group}) > 1]
    failing = _ids(conflicting + straddling)
    repeated = [group for group in identical if not _ids([group]) <= failing]
    exclude = "Exclude the copies."
    kinds: list[tuple[Level, str, str, Groups]] = [
        (
            "fail",
            "show identical footage under conflicting labels",
            "Correct the labels, or exclude the copies.",
            conflicting,
        ),
        ("fail", "show identical footage in two splits", exclude, straddling),
        ("warn", "are exact repeats of one another", exclude, repeated),
        (
            "warn",
            "overlap in time with another clip",
            "Use fewer or shorter spans.",
            _overlapping(items),
        ),
        (
            "warn",
            "are near-duplicates, such as re-encoded or rescaled copies",
            "Look at them, and exclude the copies.",
            _near(subject, items),
        ),
    ]
    for (level, what, fix, groups), ungraded in product(kinds, (False, True)):
        if own := [group for group in groups if ungraded == (len(_ids([group]) & released) < 2)]:
            pairs = sorted(
                {(group[0].clip_id, other.clip_id) for group in own for other in group[1:]}
            )
            yield Finding(
                check="duplicates",
                level=level,
                message=f"{count(len(_ids(own)), 'clip')}{', not all graded,' * ungraded} {what}.",
                fix=fix,
                clips=sorted(_ids(own)),
                evidence={"pairs": pairs[:PAIRS_SHOWN]},
                unreleased=ungraded,
            )


def _ids(groups: Groups) -> set[str]:
    return {item.clip_id for group in groups for item in group}


def _conflict(copies: list[LabelledClip]) -> bool:
    """Whether one question has two answers."""
    answers: dict[object, str | None] = {}
    for item in copies:
        own = {(q.question, *sorted(q.options or ())): q.answer for q in item.questions}
        for asked, answer in (*((t, one.value) for t, one in item.labels.items()), *own.items()):
            if answers.setdefault(asked, answer) != answer:
                return True
    return False


def _pixels(item: LabelledClip) -> tuple[str, ...]:
    return tuple(item.entry.files.values())


def _alike(
    items: list[LabelledClip], key: Callable[[LabelledClip], Hashable]
) -> list[list[LabelledClip]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return [group for group in groups.values() if len(group) > 1]


def _overlapping(items: list[LabelledClip]) -> Groups:
    found = []
    for group in _alike(items, lambda item: item.entry.source_checksum):
        reaching, *rest = sorted(group, key=lambda item: item.entry.file_span)
        for item in rest:
            span, reach = item.entry.file_span, reaching.entry.file_span
            if span.start < reach.end and span != reach:
                found.append([reaching, item])
            reaching = item if span.end > reach.end else reaching
    return found


def _near(subject: AuditContext, items: list[LabelledClip]) -> Groups:
    seen = [pair for pair in subject.seen(items) if not pair[0].video.own_question]
    seen.sort(key=lambda pair: pair[0].clip_id)
    keys = [subject.inspections[item.clip_id].key for item, _ in seen]

    def search() -> list[tuple[int, int]]:
        return lookalike_pairs(
            np.stack([read_looks(subject.workspace.looks, key).signature for key in keys])
        )

    found = []
    for (one, looks), (other, other_looks) in (
        (seen[a], seen[b]) for a, b in (subject.cached("lookalikes", keys, search) if seen else ())
    ):
        # Within one file the spans say more than the pictures can, and a pair is meant to be alike.
        if (
            one.entry.source_checksum != other.entry.source_checksum
            and _pixels(one) != _pixels(other)
            and np.abs(np.subtract(looks.colour, other_looks.colour)).max() <= COLOUR_DIFFERENCE
            and not {q.pair for q in one.questions if q.pair} & {q.pair for q in other.questions}
        ):
            found.append([one, other])
    return found
