"""Has a person reviewed each question that a model drafted?"""

from collections.abc import Iterator
from functools import partial

from clipset.base.text import count
from clipset.checks import AuditContext, concerning, or_passed
from clipset.records import Finding, Question

_of_drafts = partial(Finding, check="drafts", level="warn")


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
