"""Does every file decode, and hold pictures and nothing else?"""

from collections.abc import Iterator

from clipset.base.text import count, some
from clipset.checks import AuditContext, or_passed
from clipset.records import Finding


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
            check=check_media,
            level="fail",
            message=f"{headline} in {count(len(details), 'clip')}: {kinds}.",
            fix="Run `clipset build` to remake the files.",
            clips=sorted(details),
        )
