"""Is a private name, path or note about to be published? `pack` scans the finished files again."""

from collections.abc import Iterator

from clipset.checks.subject import Subject, or_passed
from clipset.records import Finding
from clipset.release.leaks import LeakScanner, strings_in
from clipset.text import some


def check(subject: Subject) -> Iterator[Finding]:
    scanner = LeakScanner(subject.workspace, subject.contents)
    places = {"The manifest": strings_in(subject.contents.rows), "about.md": [subject.about.text]}
    findings = (
        Finding(
            check="leaks",
            level="fail",
            message=f"{place} would publish {some(leaks)}.",
            fix="Take it out of that text.",
        )
        for place, texts in places.items()
        if (leaks := scanner.in_texts(texts))
    )
    yield from or_passed(
        findings,
        "leaks",
        "No file name, path or note is public, unless declared so.",
    )
