"""Was every question of the annotation file taken as it stands?"""

from collections.abc import Iterator
from functools import partial

from clipset.base.text import count, some
from clipset.checks import AuditContext, or_passed
from clipset.questions.annotations.sheet import QuestionSheet
from clipset.records import Finding

_of_annotations = partial(Finding, check="annotations", level="warn")


def check_annotations(subject: AuditContext) -> Iterator[Finding]:
    if subject.question_sheet.path:
        passed = "Every question of the annotation file was read as it stands."
        yield from or_passed(_rows_not_taken(subject.question_sheet), "annotations", passed)


def _rows_not_taken(sheet: QuestionSheet) -> Iterator[Finding]:
    for message, fix in sheet.doubts:
        yield _of_annotations(message=message, fix=fix)
    if sheet.left_out:
        rows = some(map(str, sorted({row.number for row in sheet.left_out.values()})))
        yield _of_annotations(
            message=f"`bad_rows: skip` leaves out {count(len(sheet.left_out), 'question')}, "
            f"in row {rows}.",
            fix="The report lists them under Left out, each with its fault.",
        )
    if sheet.trimmed:
        rows = some(map(str, sorted({row.number for row in sheet.trimmed.values()})))
        yield _of_annotations(
            message=f"`long_spans: trim` cuts short {count(len(sheet.trimmed), 'span')}, "
            f"in row {rows}.",
            fix="The report lists them under Left out. Check that their times are in seconds.",
        )
