"""The scripts, styles and templates of the pages, and the verdict at the top of a report."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from clipset.base import files
from clipset.base.text import count
from clipset.records import Finding

OPENING_BYTES = 50_000
VERDICT, STALE = b'<p id="verdict"', b'<p id="verdict" class="stale">'


class Banner(NamedTuple):
    level: str
    text: str


def verdict_of(findings: Sequence[Finding], *, strict: bool = False) -> Banner:
    """Only an audit without a warning passes. A shortcut is quoted, as it undoes every score."""
    warnings = [finding for finding in findings if finding.level == "warn"]
    if any(finding.level == "fail" for finding in findings):
        return Banner("fail", "The audit failed.")
    if strict and warnings:
        return Banner("fail", "--strict stopped this release at its warnings.")
    if not warnings:
        return Banner("pass", "Nothing stops this release, as it stood when this page was made.")
    text = f"Nothing stops this release, but read its {count(len(warnings), 'warning')} first."
    shortcuts = [found.message for found in warnings if found.check in ("shortcuts", "guesses")]
    return Banner("warn", " ".join([text, *shortcuts[:1]]))


def mark_stale(report: Path, why: str) -> None:
    """Replace the report's verdict with a notice. A report that already has one is not touched."""
    with suppress(FileNotFoundError), report.open("rb") as page:
        opening = page.read(OPENING_BYTES)
        if STALE in opening or VERDICT not in opening:
            return
        before, _, verdict_onwards = opening.partition(VERDICT)
        _, _, after = verdict_onwards.partition(b"</p>")
        notice = f"This report is out of date. {why} Run clipset build.</p>"
        files.write(report, before + STALE + notice.encode() + after + page.read())
