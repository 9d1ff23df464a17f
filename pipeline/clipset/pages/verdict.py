"""The verdict at the top of a saved report. A page on disk cannot tell that it is out of date."""

from contextlib import suppress
from pathlib import Path

from clipset.base import files

OPENING_BYTES = 50_000
VERDICT, STALE = b'<p id="verdict"', b'<p id="verdict" class="stale">'
FORMAT_1_VERDICT = b"<p><strong>"


def mark_stale(report: Path, why: str) -> None:
    """Replace the report's verdict with a notice. A report that already has one is not touched."""
    with suppress(FileNotFoundError), report.open("rb") as page:
        opening = page.read(OPENING_BYTES)
        marker = VERDICT if VERDICT in opening else FORMAT_1_VERDICT
        if STALE in opening or marker not in opening:
            return
        before, _, verdict_onwards = opening.partition(marker)
        _, _, after = verdict_onwards.partition(b"</p>")
        notice = f"This report is out of date. {why} Run clipset build.</p>"
        files.write(report, before + STALE + notice.encode() + after + page.read())
