"""Is there a label for every released clip, among the choices, and how far can it be trusted?"""

from collections.abc import Iterator

from clipset.base.text import count
from clipset.checks import AuditContext, ids_of, or_passed
from clipset.labels.sheets.bindings import replaced_footage
from clipset.records import PROVISIONAL_ORIGINS, Finding


def check(subject: AuditContext) -> Iterator[Finding]:
    kind = "an answer" if subject.dataset.question_source else "labels among the choices"
    passed = f"All {count(len(subject.items), 'clip')} have {kind}."
    yield from or_passed(_problems(subject), "labels", passed)


def _problems(subject: AuditContext) -> Iterator[Finding]:
    dataset = subject.workspace.name
    grade = f"`clipset grade {dataset} --grader YOU`, then `clipset agree {dataset} --write`"
    if subject.replaced:
        message, fix = replaced_footage(dataset, subject.replaced)
        yield Finding(
            check="labels", level="warn", message=message, fix=fix, clips=subject.outdated
        )
    videos = {entry.clip_id: entry.filename for entry in subject.entries}
    if regraded := [clip for clip in subject.outdated if videos.get(clip) not in subject.replaced]:
        yield Finding(
            check="labels",
            level="warn",
            message=f"For {count(len(regraded), 'clip')}, the sheet's label is not used, "
            "as the file or the span has changed since it was graded.",
            fix=f"Run {grade}. To keep a label, clear its `graded_footage`.",
            clips=regraded,
        )
    waiting = sorted({entry.clip_id for entry in subject.entries}.difference(ids_of(subject.items)))
    if waiting or not subject.items:
        yield Finding(
            check="labels",
            level="warn" if subject.items else "fail",
            message=f"{count(len(waiting), 'clip')} without a settled label will not be released."
            if subject.items
            else "No clip has a label for every task, so there is nothing to release.",
            fix=f"Add them to the sheet, or run {grade}.",
            clips=waiting,
        )
    for name, task in subject.dataset.tasks.items():
        wrong = ids_of(i for i in subject.items if i.labels[name].value not in task.choices)
        if wrong and task.choices:
            yield Finding(
                check="labels",
                level="fail",
                message=f"{count(len(wrong), 'label')} for '{name}' are not among its choices.",
                fix="Correct the labels or the choices.",
                clips=wrong,
            )
        if provisional := ids_of(
            i for i in subject.items if i.labels[name].origin in PROVISIONAL_ORIGINS
        ):
            yield Finding(
                check="labels",
                level="warn",
                message=f"{len(provisional)} of {len(subject.items)} labels for '{name}' are "
                "provisional: assumed or model-labelled.",
                fix=f"Have two people run {grade}.",
                clips=provisional,
            )
