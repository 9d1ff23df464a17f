"""Does work still wait for a person: drafts, flags, suspects, skipped rows or the datasheet?"""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from clipset.base.text import count, some
from clipset.checks import AuditContext, concerning, or_passed
from clipset.grading.review import ReviewItem
from clipset.publish.card import DATASHEET
from clipset.questions.annotations.rows import QuestionSheet
from clipset.records import Finding, Question
from clipset.records.finding import FAULT_WORDS, FAULTS
from clipset.results.difficulty import ballots

_of_drafts = partial(Finding, check="drafts", level="warn")
_of_annotations = partial(Finding, check="annotations", level="warn")


def check_drafts(subject: AuditContext) -> Iterator[Finding]:
    if subject.waiting_drafts() or any(map(_is_draft, subject.questions)):
        yield from or_passed(_unreviewed(subject), "drafts", "A person has accepted every draft.")


def _is_draft(question: Question) -> bool:
    return bool(question.authorship and question.authorship.how == "drafted")


def _unreviewed(context: AuditContext) -> Iterator[Finding]:
    review = f"Review them with `clipset write {context.workspace.name} --author YOU`"
    if waiting := context.waiting_drafts():
        yield _of_drafts(
            message=f"{count(len(waiting), 'draft')} will not be released without a review.",
            fix=f"{review}. To release them as model-written and unreviewed, add "
            "`questions: {publish_drafts: true}` to the dataset in params.yaml.",
            **concerning(waiting),
        )
    if published := [q for q in context.questions if q.authorship and q.authorship.awaits_review]:
        yield _of_drafts(
            message=f"The release has {count(len(published), 'draft')} that no person has "
            "reviewed. The card says so.",
            fix=f"{review}, or remove `publish_drafts` from params.yaml.",
            **concerning(published),
        )


def check_flags(subject: AuditContext) -> Iterator[Finding]:
    for kind, verb in (("flag", "flagged"), ("note", "left notes on")):
        items = [item for item in subject.remarked if item.kind == kind]
        if not items:
            continue
        flags = Counter(remark.flag for item in items for remark in item.remarks if remark.flag)
        tally = ", ".join(f"{times} {flag}" for flag, times in flags.most_common())
        detail = f" (flags: {tally}). That is not released without a review" if tally else ""
        name = subject.workspace.name
        yield Finding(
            check="flags",
            level="warn" if kind == "flag" else "pass",  # A note alone reports no fault.
            message=f"Graders have {verb} {_counted(items)}{detail}.",
            fix=f"Read them in the report, or with `clipset agree {name}`. Accept, edit or "
            f"reject each with `clipset write {name} --author YOU`.",
            clips=sorted({item.entry.clip_id for item in items if item.entry}),
            questions=sorted({item.question.question_id for item in items if item.question}),
            unreleased=True,  # Remarks are private, and may be about what is not released.
        )


def _counted(items: list[ReviewItem]) -> str:
    nouns = Counter("question" if item.question else "whole clip" for item in items)
    return " and ".join(count(number, noun) for noun, number in sorted(nouns.items()))


def check_vetting(subject: AuditContext) -> Iterator[Finding]:
    yield from _suspect_labels(subject)
    for fault in FAULTS:
        found = [q for _, q, rows in subject.flagged if any(row.finding == fault for row in rows)]
        if found:
            yield Finding(
                check="vetting",
                level="warn",
                message=f"Vetting has flagged {count(len(found), 'question')} as "
                f"{FAULT_WORDS[fault]}.",
                fix="Keep, edit or reject each with "
                f"`clipset write {subject.workspace.name} --author YOU`.",
                **concerning(found),
                unreleased=True,
            )


def suspects(subject: AuditContext, task: str) -> list[Question]:
    """The questions whose label the saved results vote against, unless the owner has kept it."""
    kept = {q.question_id for _, q, rows in subject.kept for r in rows if r.finding == "suspect"}
    return [
        ballot.question
        for ballot in ballots(subject.of_task(task), subject.runs)
        if ballot.is_suspect and ballot.question.question_id not in kept
    ]


def _suspect_labels(subject: AuditContext) -> Iterator[Finding]:
    name = subject.workspace.name
    vetted = {
        q.question_id for _, q, rows in subject.flagged for r in rows if r.finding == "suspect"
    }
    for task in subject.dataset.task_names:
        if doubted := [q for q in suspects(subject, task) if q.question_id not in vetted]:
            noun = "clip" if task in subject.dataset.tasks else "question"
            yield Finding(
                check="regrade",
                level="warn",
                message=f"On {count(len(doubted), noun)}, more models give one other answer than "
                f"give the label for '{task}'.",
                fix=f"Rank them with `clipset vet {name}`, then grade them blind with "
                f"`clipset grade {name} --suspects --grader YOU`. No label is changed for you.",
                **concerning(doubted),
            )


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


def check_card(subject: AuditContext) -> Iterator[Finding]:
    if unwritten := [title for title in DATASHEET if not subject.about.section(title)]:
        path = subject.workspace.project.relative(subject.workspace.about)
        yield Finding(
            check="card",
            level="warn",
            message=f"Datasheet sections not yet written: {', '.join(unwritten)}.",
            fix=f"Write each under its own '## ' heading in {path}.",
        )
    else:
        yield Finding(check="card", level="pass", message="Every datasheet section is written.")
