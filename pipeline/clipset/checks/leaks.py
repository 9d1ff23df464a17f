"""Is a private name, path or note about to be published? `pack` scans the finished files again."""

from collections.abc import Iterator

from clipset.base.console import notice
from clipset.base.text import some
from clipset.checks import AuditContext, or_passed
from clipset.publish.leaks import LeakFinder, strings_in
from clipset.records import Finding


def check_leaks(subject: AuditContext) -> Iterator[Finding]:
    workspace = subject.workspace
    scanner = LeakFinder(
        workspace.name, subject.dataset, subject.contents, workspace.project.ids.key
    )
    in_about, shared_words = scanner.in_prose(subject.about.text)
    places = {
        "The manifest": scanner.in_texts(strings_in(subject.contents.rows)),
        "The questions": scanner.in_texts(strings_in(subject.contents.questions)),
        "about.md": in_about,
    }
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
