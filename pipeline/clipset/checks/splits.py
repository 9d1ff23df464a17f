"""Is every group and pair in one split, and does the same footage appear twice?"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from itertools import chain, product
from operator import attrgetter
from pathlib import Path

import numpy as np

from clipset.base import files
from clipset.base.text import count, fold, some
from clipset.building.prepared import PreparedDataset
from clipset.building.recordings import Link, read_copies
from clipset.checks import AuditContext, concerning, ids_of, or_passed
from clipset.checks.probes.inspection import Inspection
from clipset.checks.probes.looks import read_looks
from clipset.media.fingerprint import WHOLE, Fingerprint, FingerprintIndex, Match
from clipset.records import Finding, LabelledClip, LedgerEntry, Level, Question

PAIRS_SHOWN = 200
COLOUR_DIFFERENCE, STILL_DIFFERENCE = 8, 5
CANDIDATES_A_CLIP = 12
Groups = list[list[LabelledClip]]


def check_splits(subject: AuditContext) -> Iterator[Finding]:
    present = {question.split for question in subject.questions}
    present |= {item.split for item in subject.items}
    if len(present) > 1 or subject.dataset.withheld:
        passed = (
            "No group is in two splits. A group holds the clips of one file or episode, and those "
            "that were found to be copies."
        )
        yield from or_passed(_crossings(subject, present), "splits", passed)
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
                fix=f"Give each {noun} a single `split`, or let clipset deal the groups, with "
                "`split: {train: 0.7, test: 0.3}`. One recording is one group, whichever sources, "
                "cameras or copies show it.",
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
    passed = "No clip repeats another exactly."
    if any(not item.video.origin.generated for item in subject.items):
        how = "pictures" if subject.dataset.media.video else "filmstrips"
        passed += f" A search by their {how} found no copy, though it can miss a cropped one."
    yield from or_passed(_duplicates(subject), "duplicates", passed)


def _duplicates(context: AuditContext) -> Iterator[Finding]:
    sources, items = context.dataset.sources, [*context.items, *context.waiting]
    released = set(ids_of(context.items))
    identical = [
        *_alike(items, lambda item: (item.entry.footage, sources[item.entry.source].crop)),
        *_alike(items, _pixels),
    ]
    published = [[item for item in group if item.clip_id in released] for group in identical]
    conflicting = list(filter(_conflict, published))
    by_id = {item.clip_id: item for item in items}
    near = [[by_id[c] for c in pair] for pair in context.copies if by_id.keys() >= set(pair)]
    near = [pair for pair in near if _pixels(pair[0]) != _pixels(pair[1])]
    # Twins may differ in their answers, but not in their split.
    twins = _alike(context.items, lambda item: _source_frames(item, context))
    grouped = [pair for pair in near if pair[0].group == pair[1].group and _ids([pair]) <= released]
    straddling = [
        group for group in published + twins + grouped if len({item.split for item in group}) > 1
    ]
    failing = _ids(conflicting + straddling)
    repeated, near = ([g for g in kind if not _ids([g]) <= failing] for kind in (identical, near))
    remove = "Take the copies out of their source, or out of the sheet."
    kinds: list[tuple[Level, str, str, Groups]] = [
        (
            "fail",
            "show identical footage under conflicting labels",
            "Correct the labels, or take the copies out.",
            conflicting,
        ),
        ("fail", "show the same footage in two splits", "Give them one `split`.", straddling),
        ("warn", "are exact repeats of one another", remove, repeated),
        (
            "warn",
            "are near-duplicates: one is a re-encoded, rescaled or mirrored part of another",
            f"Look at them. {remove}",
            near,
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


def find_copies(prepared: PreparedDataset, inspections: Mapping[str, Inspection]) -> list[Link]:
    """Pairs of clips whose pictures are the same. If they move alike too, they become one group.

    Clips of one file are not compared, nor the halves of a declared pair, nor drawn scenes.
    """
    workspace, videos = prepared.workspace, {video.key: video for video in prepared.plan.videos}
    entries = sorted(prepared.entries, key=lambda entry: entry.clip_id)
    entries = [
        entry
        for entry in entries
        if inspections[entry.clip_id].looks and not videos[entry.video_key].origin.generated
    ]
    seen = [inspections[entry.clip_id] for entry in entries]
    kept = files.read_cached_json(workspace.copies)
    key = files.digest([entry.clip_id for entry in entries], [each.key for each in seen])
    found = kept["found"] if kept.get("key") == key else _search(workspace.looks, entries, seen)

    def pairs_of(clip_id: str) -> set[str]:
        return {fold(q.pair) for q in prepared.annotations[clip_id].questions if q.pair}

    copies = {(a, b): moves for a, b, moves in found if not pairs_of(a) & pairs_of(b)}
    # Still clips may be two moments of one fixed camera.
    certain = [pair for pair, moves in copies.items() if moves]
    is_new = certain != read_copies(workspace)
    if is_new or kept.get("key") != key:
        files.write_json(workspace.copies, {"key": key, "found": found, "pairs": certain})
    if is_new:
        prepared.planner.place()
    return list(copies)


def _search(
    folder: Path, entries: list[LedgerEntry], seen: list[Inspection]
) -> list[tuple[str, str, bool]]:
    def read(clip: int) -> Fingerprint:
        return read_looks(folder, seen[clip].key).fingerprint

    index = FingerprintIndex(read, len(entries), lambda *_: [WHOLE, WHOLE.mirrored])
    colours = np.array([each.looks.colour for each in seen if each.looks])
    found = set()
    for clip, entry in enumerate(entries):

        def wanted(other: int, clip: int = clip) -> bool:
            is_other_file = entries[other].source_checksum != entries[clip].source_checksum
            difference = np.abs(colours[other] - colours[clip]).max()
            return is_other_file and (other not in index.still or difference <= COLOUR_DIFFERENCE)

        for match in index.search(footage := read(clip), wanted, CANDIDATES_A_CLIP):
            if match.clip not in index.still or _is_same_still(read(match.clip), footage, match):
                one, other = sorted((entry.clip_id, entries[match.clip].clip_id))
                found.add((one, other, match.clip not in index.still))
    return sorted(found)


def _is_same_still(own: Fingerprint, footage: Fingerprint, match: Match) -> bool:
    """Whether a clip that hardly moves differs from the footage by no more than compression."""
    start = min(max(0, match.start), max(0, len(footage) - len(own)))
    theirs = footage[start : start + len(own)]
    if len(own) > 1 and abs(len(own) - len(footage)) > 1:
        return False  # Many takes from one fixed camera begin with the same still scene.
    difference = np.abs(WHOLE.of(own[: len(theirs)]) - WHOLE.of(theirs)).max()
    return bool(difference <= STILL_DIFFERENCE and (len(own) > 1 or match.is_certain))
