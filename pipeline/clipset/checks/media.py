"""Are the media files all there and whole, and do they show only what they should?"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.checks import AuditContext, ids_of, or_passed
from clipset.checks.probes.inspection import PictureStats
from clipset.project.weights import weights_at_hand
from clipset.publish.faces import face_choice, showing_faces, stills_of
from clipset.publish.leaks import LeakFinder, strings_in
from clipset.questions.table import read_table
from clipset.records import Finding, LabelledClip, LedgerEntry
from clipset.release.manifest import ManifestRow

COMPRESSION_NOISE = 6
STILLS_IN_AN_AUDIT = 3
# A finding depends on whether this machine has the detector, and a card must not.
_of_faces = partial(Finding, check="faces", unreleased=True)


def check_inventory(subject: AuditContext) -> Iterator[Finding]:
    workspace = subject.workspace
    listed = {f"{entry.clip_id}/{name}" for entry in subject.entries for name in entry.files}
    present = set(files.walk(workspace.media))
    times = Counter(entry.clip_id for entry in subject.entries)
    planned = {clip.clip_id for clip in subject.planned}
    rejected = {cell for _, cells in read_table(workspace.rejected).rows() for cell in cells}
    faults = {
        "Files that belong to no clip": present - listed,
        "Files that are missing": listed - present,
        "Clips that are in the ledger twice": {
            clip for clip, number in times.items() if number > 1
        },
        "Clips that were planned, but neither prepared nor rejected": planned
        - times.keys()
        - rejected,
        "Clips that are in the ledger, but not in the plan": times.keys() - planned,
    }
    findings = (
        Finding(
            check="inventory",
            level="fail",
            message=f"{headline}: {some(sorted(names))}.",
            fix="Run `clipset build` to repair the folder.",
            clips=sorted({name.partition("/")[0] for name in names} & {*planned, *times}),
        )
        for headline, names in faults.items()
        if names
    )
    counted = f"{count(len(times), 'clip')} and {count(len(listed), 'file')}"
    passed = f"{counted}: none is extra, missing or repeated."
    yield from or_passed(findings, "inventory", passed)


def check_media(subject: AuditContext) -> Iterator[Finding]:
    clips = count(len(subject.inspections), "clip")
    faults = {clip: found.faults for clip, found in subject.inspections.items() if found.faults}
    extras = {clip: found.extras for clip, found in subject.inspections.items() if found.extras}
    yield from or_passed(
        _failed("decode", "Damaged media", faults), "decode", f"Every file of {clips} decodes."
    )
    yield from or_passed(
        _failed("metadata", "Sound, a tag or other data", extras),
        "metadata",
        "No file holds audio, a tag, a data track or a hidden frame.",
    )


def _failed(check: str, headline: str, details: dict[str, list[str]]) -> Iterator[Finding]:
    if details:
        kinds = some(sorted({detail for listed in details.values() for detail in listed}))
        yield Finding(
            check=check,
            level="fail",
            message=f"{headline} in {count(len(details), 'clip')}: {kinds}.",
            fix="Run `clipset build` to remake the files.",
            clips=sorted(details),
        )


def check_blank(subject: AuditContext) -> Iterator[Finding]:
    findings = [
        *_blank_clips(subject.seen(), False),
        *_blank_clips(subject.seen(subject.waiting), True),
    ]
    yield from or_passed(findings, "blank", "No clip has black, frozen or repeated samples.")


def _blank_clips(
    seen: list[tuple[LabelledClip, PictureStats]], ungraded: bool
) -> Iterator[Finding]:
    moving = [
        (item, looks)
        for item, looks in seen
        if not (item.entry.is_still or len(item.video.stills) == 1)
    ]
    kinds = {
        ("Black samples", "Move the span, or exclude the clip."): ids_of(
            item for item, looks in seen if looks.black_samples
        ),
        ("A frozen picture", "Check that the footage is meant to stand still."): ids_of(
            item
            for item, looks in moving
            if looks.motion <= COMPRESSION_NOISE and len(set(item.entry.filmstrip_frames)) > 1
        ),
        (
            "Repeated samples, as there are too few frames,",
            "Use longer spans, or fewer `media.frames`.",
        ): ids_of(item for item, _ in moving if _repeats(item.entry)),
    }
    return (
        Finding(
            unreleased=ungraded,
            check="blank",
            level="warn",
            message=f"{what} in {count(len(clips), 'ungraded clip' if ungraded else 'clip')}.",
            fix=fix,
            clips=clips,
        )
        for (what, fix), clips in kinds.items()
        if clips
    )


def _repeats(entry: LedgerEntry) -> bool:
    return any(
        len(set(frames)) < len(frames) for frames in (entry.sampled_frames, entry.filmstrip_frames)
    )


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


def check_leaks(subject: AuditContext) -> Iterator[Finding]:
    workspace = subject.workspace
    scanner = LeakFinder(
        workspace.name, subject.dataset, subject.contents, workspace.project.ids.key
    )
    in_about, shared_words = scanner.in_prose(subject.about.text)
    places = {"about.md": in_about}
    for what, lines, key in (
        ("The manifest", subject.contents.rows, "clip_id"),
        ("The questions", subject.contents.questions, "question_id"),
    ):
        if leaks := scanner.in_texts(strings_in(lines)):
            leaking = (line[key] for line in lines if scanner.in_texts(strings_in(line)))
            places[f"{what}, at {', '.join(islice(leaking, 3))},"] = leaks
    findings = [
        Finding(
            check="leaks",
            level="fail",
            message=f"{place} would publish {some(leaks)}.",
            fix="Take it out of that text.",
        )
        for place, leaks in places.items()
        if leaks
    ]
    if shared_words:
        notice(
            f"about.md has words that are also private notes: {some(shared_words, 20)}. "
            "They are too common to count as a leak; check that they reveal nothing."
        )
    yield from or_passed(
        findings,
        "leaks",
        "No file name, path or note is public, unless declared so.",
    )


def check_faces(subject: AuditContext) -> Iterator[Finding]:
    workspace, sources = subject.workspace, subject.dataset.sources
    filmed = {item.clip_id for item, _ in subject.seen() if not item.video.origin.generated}
    rows = [r for r in subject.rows if r.clip_id in filmed and not sources[r.source].blurs_faces]
    if subject.dataset.use == "private" or not rows:
        return
    if not (weights := weights_at_hand(workspace)):
        if unstated := [row for row in rows if not sources[row.source].states_faces]:
            yield _of_faces(
                level="unknown",
                message=f"{count(len(unstated), 'clip')} could not be checked for faces, because "
                "the detector is not on this machine.",
                fix=f"`clipset push` gets it, and looks first. "
                f"Or decide now: {face_choice(unstated)}",
            )
        return

    def prepared(rows: list[ManifestRow]) -> Iterator[tuple[ManifestRow, Mapping[str, bytes]]]:
        for row in rows:
            stills = stills_of(row, STILLS_IN_AN_AUDIT)
            yield row, {path: (workspace.prepared / path).read_bytes() for path in stills}

    if showing := showing_faces(
        workspace, subject.pool, weights, rows, prepared, STILLS_IN_AN_AUDIT
    ):
        yield _of_faces(
            level="warn",
            message=f"Faces can be seen in {count(len(showing), 'clip')}, and are not blurred.",
            fix=face_choice(showing).capitalize(),
            clips=sorted(row.clip_id for row in showing),
        )
    else:
        yield _of_faces(
            level="pass", message="No face was found in the clips that are not blurred."
        )
