"""Does the same footage appear twice, and if so, with the same label?"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

import numpy as np

from clipset.base.text import count
from clipset.checks import AuditContext, or_passed
from clipset.probes.lookalikes import lookalike_pairs
from clipset.records import Finding, LabelledClip, Level


def check(subject: AuditContext) -> Iterator[Finding]:
    yield from or_passed(
        _problems(subject), "duplicates", "No clip repeats, overlaps or copies another."
    )


def _problems(subject: AuditContext) -> Iterator[Finding]:
    sources = subject.dataset.sources
    identical = [
        *_alike(subject.items, lambda item: (item.entry.footage, sources[item.entry.source].crop)),
        *_alike(subject.items, _pixels),
    ]
    conflicting = list(filter(_conflict, identical))
    straddling = [group for group in identical if len({item.split for item in group}) > 1]
    repeated = _ids(identical)
    failing = _ids(conflicting + straddling)
    overlapping = _overlapping(subject.items)
    kinds: list[tuple[Level, str, str, set[str]]] = [
        (
            "fail",
            "show identical footage under conflicting labels",
            "Correct the labels, or exclude the copies.",
            _ids(conflicting),
        ),
        ("fail", "show identical footage in two splits", "Exclude the copies.", _ids(straddling)),
        ("warn", "are exact repeats of one another", "Exclude the copies.", repeated - failing),
        ("warn", "overlap in time with another clip", "Use fewer or shorter spans.", overlapping),
        (
            "warn",
            "are near-duplicates, such as re-encoded or rescaled copies",
            "Look at them, and exclude the copies.",
            _near(subject),
        ),
    ]
    for level, what, fix, clips in kinds:
        if clips:
            message = f"{count(len(clips), 'clip')} {what}."
            yield Finding(
                check="duplicates", level=level, message=message, fix=fix, clips=sorted(clips)
            )


def _ids(groups: list[list[LabelledClip]]) -> set[str]:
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


def _overlapping(items: list[LabelledClip]) -> set[str]:
    found = set()
    for group in _alike(items, lambda item: item.entry.source_checksum):
        first, *rest = sorted((item.entry for item in group), key=lambda entry: entry.file_span)
        reaching = first
        for entry in rest:
            if (
                entry.file_span.start < reaching.file_span.end
                and entry.file_span != reaching.file_span
            ):
                found |= {entry.clip_id, reaching.clip_id}
            reaching = max(reaching, entry, key=lambda entry: entry.file_span.end)
    return found


def _near(subject: AuditContext) -> set[str]:
    seen = [(item, looks) for item, looks in subject.seen() if not item.video.own_question]
    pairs = lookalike_pairs(np.stack([looks.tiles() for _, looks in seen])) if seen else []
    found = set()
    for one, other in ((seen[a][0], seen[b][0]) for a, b in pairs):
        # Within one file the spans say more than the pictures can.
        if one.entry.source_checksum != other.entry.source_checksum and _pixels(one) != _pixels(
            other
        ):
            found |= {one.clip_id, other.clip_id}
    return found
