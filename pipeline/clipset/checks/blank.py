"""Are some samples black, frozen or repeated, so that a model has less to see than it seems?"""

from collections.abc import Iterator

from clipset.base.text import count
from clipset.checks import AuditContext, ids_of, or_passed
from clipset.checks.probes.inspection import PictureStats
from clipset.records import Finding, LabelledClip, LedgerEntry

COMPRESSION_NOISE = 6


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
