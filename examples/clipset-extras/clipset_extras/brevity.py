"""A check: is any clip too short to show an action?"""

from collections.abc import Iterator

from clipset.checks import AuditContext
from clipset.records import Finding

SHORTEST_SECONDS = 1


def check(audit: AuditContext) -> Iterator[Finding]:
    short = [row["clip_id"] for row in audit.rows if (row["duration_sec"] or 0) < SHORTEST_SECONDS]
    if short:
        message = f"Clips that last under {SHORTEST_SECONDS} s: {len(short)}."
        yield Finding(
            check="brevity", level="warn", message=message, fix="Widen them.", clips=short
        )
    else:
        yield Finding(check="brevity", level="pass", message="No clip is very short.")
