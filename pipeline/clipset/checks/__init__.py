"""The audit's checks. Each yields findings; only what is wrong or unlawful is a `fail`."""

from clipset.checks import (
    balance,
    blank,
    card,
    duplicates,
    inventory,
    labels,
    leaks,
    license,
    media,
    power,
    puzzles,
    scoring,
    shortcuts,
)
from clipset.checks.subject import Subject
from clipset.records import Finding

INTEGRITY = (license.check, media.check, inventory.check, labels.check, leaks.check, card.check)
SOUNDNESS = (duplicates.check, power.check, scoring.check)
OF_FOOTAGE = (shortcuts.check, blank.check, balance.check)
OF_PUZZLES = (puzzles.check,)
LEVEL_ORDER = ("fail", "warn", "unknown", "pass")


def run_checks(subject: Subject) -> list[Finding]:
    """The gravest first."""
    of_its_kind = OF_PUZZLES if subject.dataset.puzzles else OF_FOOTAGE
    checks = (*INTEGRITY, *of_its_kind, *SOUNDNESS) if subject.items else INTEGRITY
    findings = [finding for check in checks for finding in check(subject)]
    return sorted(findings, key=lambda finding: LEVEL_ORDER.index(finding.level))
