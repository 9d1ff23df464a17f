"""Is every group and pair in one split, and does the same footage appear twice?"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, product
from operator import attrgetter

import numpy as np

from clipset.base.text import count, some
from clipset.checks import AuditContext, concerning, ids_of, or_passed
from clipset.checks.probes.looks import lookalike_pairs, prefix_pairs, read_looks
from clipset.records import Finding, LabelledClip, Level, Question

PAIRS_SHOWN = 200
COLOUR_DIFFERENCE = 8
Groups = list[list[LabelledClip]]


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


def check_duplicates(subject: AuditContext) -> Iterator[Finding]:
    yield from or_passed(
        _duplicates(subject), "duplicates", "No clip repeats, overlaps or copies another."
    )


def _duplicates(context: AuditContext) -> Iterator[Finding]:
    sources, items = context.dataset.sources, [*context.items, *context.waiting]
    released = set(ids_of(context.items))
    identical = [
        *_alike(items, lambda item: (item.entry.footage, sources[item.entry.source].crop)),
        *_alike(items, _pixels),
    ]
    published = [[item for item in group if item.clip_id in released] for group in identical]
    conflicting = list(filter(_conflict, published))
    # Twins may differ in their answers, but not in their split.
    twins = _alike(context.items, lambda item: _source_frames(item, context))
    straddling = [group for group in published + twins if len({item.split for item in group}) > 1]
    failing = _ids(conflicting + straddling)
    repeated = [group for group in identical if not _ids([group]) <= failing]
    exclude = "Exclude the copies."
    near, prefixes = _copies(context, items)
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
            _overlapping(items) + _stills_of_other_splits(items),
        ),
        (
            "warn",
            "are near-duplicates, such as re-encoded or rescaled copies",
            "Look at them, and exclude the copies.",
            near,
        ),
        (
            "warn",
            "repeat footage: one is the first part of another",
            "Look at them, and exclude one of each pair.",
            prefixes,
        ),
    ]
    for (level, what, fix, groups), ungraded in product(kinds, (False, True)):
        if matching := [
            group for group in groups if ungraded == (len(_ids([group]) & released) < 2)
        ]:
            pairs = sorted(
                {(group[0].clip_id, other.clip_id) for group in matching for other in group[1:]}
            )
            clips = count(len(_ids(matching)), "clip")
            yield Finding(
                check="duplicates",
                level=level,
                message=f"{clips}, not all graded, {what}." if ungraded else f"{clips} {what}.",
                fix=fix,
                clips=sorted(_ids(matching)),
                evidence={"pairs": pairs[:PAIRS_SHOWN]},
                unreleased=ungraded,
            )


def _ids(groups: Groups) -> set[str]:
    return {item.clip_id for group in groups for item in group}


def _conflict(copies: list[LabelledClip]) -> bool:
    """Whether these copies of a clip give different answers to the same question."""
    answers: dict[object, str | None] = {}
    for item in copies:
        own_answers = {
            (q.question, tuple(q.other_footage), *sorted(q.options or ())): q.answer
            for q in item.questions
        }
        labels = {task: label.value for task, label in item.labels.items()}
        for asked, answer in (*labels.items(), *own_answers.items()):
            if answers.setdefault(asked, answer) != answer:
                return True
    return False


def _source_frames(item: LabelledClip, context: AuditContext) -> Hashable:
    entry = item.entry
    return entry.source_checksum, entry.file_span, context.dataset.sources[entry.source].crop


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
    moving = [item for item in items if not item.entry.is_still]
    for group in _alike(moving, lambda item: item.entry.source_checksum):
        reaching, *rest = sorted(group, key=lambda item: item.entry.file_span)
        for item in rest:
            span, reach = item.entry.file_span, reaching.entry.file_span
            if span.start < reach.end and span != reach:
                found.append([reaching, item])
            reaching = item if span.end > reach.end else reaching
    return found


def _stills_of_other_splits(items: list[LabelledClip]) -> Groups:
    """Pairs of a clip and one of its frames. Within one split that is the usual way to point."""
    return [
        [clip, still]
        for group in _alike(items, lambda item: item.entry.source_checksum)
        for still in group
        if still.entry.is_still
        for clip in group
        if clip.split != still.split and still.entry.file_span.start in range(*clip.entry.file_span)
    ]


def _copies(context: AuditContext, items: list[LabelledClip]) -> tuple[Groups, Groups]:
    """Two lists of pairs: clips that look alike, and clips where one starts the other."""
    seen = [pair for pair in context.seen(items) if not pair[0].video.own_question]
    seen.sort(key=lambda pair: pair[0].clip_id)
    if not seen:
        return [], []
    keys = [context.inspections[item.clip_id].key for item, _ in seen]

    def search() -> list[list[tuple[int, int]]]:
        signatures, glimpses = [], []
        for key in keys:
            looks = read_looks(context.workspace.looks, key)
            # Copy the arrays, because a view would keep the large maps in memory.
            signatures.append(looks.signature.copy())
            glimpses.append(looks.glimpses.copy())
        seconds = [round(item.entry.end_sec - item.entry.start_sec, 3) for item, _ in seen]
        return [lookalike_pairs(np.stack(signatures)), prefix_pairs(glimpses, seconds)]

    alike, started = context.cached("lookalikes", keys, search)
    near = {
        (a, b): [seen[a][0], seen[b][0]]
        for a, b in alike
        if np.abs(np.subtract(seen[a][1].colour, seen[b][1].colour)).max() <= COLOUR_DIFFERENCE
    }
    prefixes = [[seen[a][0], seen[b][0]] for a, b in started if (min(a, b), max(a, b)) not in near]
    return list(filter(_is_reported, near.values())), list(filter(_is_reported, prefixes))


def _is_reported(copies: list[LabelledClip]) -> bool:
    """False for clips of one file or with equal pixels, and for the halves of a declared pair.

    Other tests report the first two kinds, and a declared pair is meant to look alike.
    """
    first, second = copies
    return (
        first.entry.source_checksum != second.entry.source_checksum
        and _pixels(first) != _pixels(second)
        and not {q.pair for q in first.questions if q.pair} & {q.pair for q in second.questions}
    )
