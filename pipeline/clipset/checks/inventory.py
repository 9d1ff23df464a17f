"""Is every clip there exactly once, with its files, and nothing besides?"""

from collections import Counter
from collections.abc import Iterator

from clipset.base import files
from clipset.base.text import count, some
from clipset.checks import AuditContext, or_passed
from clipset.questions.table import read_table
from clipset.records import Finding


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
