"""Do saved results vote against a label? Has `clipset vet` found what nobody has reviewed?"""

from collections.abc import Iterator

from clipset.base.text import count
from clipset.checks import AuditContext, concerning
from clipset.records import Finding, Question
from clipset.records.vetting import FAULT_WORDS, FAULTS
from clipset.results.suspects import ballots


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
    for task in subject.dataset.task_names:
        if doubted := suspects(subject, task):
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
