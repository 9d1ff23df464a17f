"""Is there a label for every released clip, among the choices, and how far can it be trusted?"""

import json
from collections.abc import Iterator
from functools import partial

from clipset.answers import type_of
from clipset.base.text import count, some
from clipset.checks import AuditContext, concerning, ids_of, or_passed
from clipset.grading.settle import contested
from clipset.questions.bindings import replaced_footage
from clipset.questions.resolve import DROPPED, FLAGGED, UNREVIEWED, UNTYPED, untyped_questions
from clipset.records import PROVISIONAL_ORIGINS, Finding, Question

_warning = partial(Finding, check="labels", level="warn")


def check_labels(subject: AuditContext) -> Iterator[Finding]:
    are_choices = all(q.options and q.task in subject.dataset.tasks for q in subject.questions)
    kind = "labels among the choices" if are_choices else "an answer"
    passed = f"All {count(len(subject.items), 'clip')} have {kind}."
    yield from or_passed(_problems(subject), "labels", passed)


def _graded_for_another_question(context: AuditContext) -> list[Question]:
    lapsed = set().union(*(grader.lapsed for grader in context.grades))
    return [
        question
        for question in (context.questions if lapsed else ())
        if question.question_id in lapsed
        and not any(question.question_id in grader.answers for grader in context.grades)
    ]


def _reworded(context: AuditContext) -> Iterator[Question]:
    """The ungraded questions of each clip that has grades under a wording that is gone."""
    for grader in context.grades:
        for clip_id in dict(grader.reworded):
            questions = context.annotations[clip_id].questions
            yield from (q for q in questions if q.question_id not in grader.answers)


def _outside_choices(context: AuditContext, questions: list[Question]) -> list[Question]:
    """The questions whose label, as asked or in the manifest, is not one of the options."""
    row_of = {row.clip_id: row for row in context.rows}
    return [
        q
        for q in questions
        if q.options
        and any(
            not set(_options_in(label, q)) <= set(q.options)
            for label in (q.answer, row_of[q.clip_id].get(q.task, q.answer))
        )
    ]


def _options_in(label: str | None, question: Question) -> list[str | None]:
    return json.loads(label) if label and type_of(question).lists_options else [label]


def _problems(context: AuditContext) -> Iterator[Finding]:
    dataset = context.workspace.name
    grade = f"`clipset grade {dataset} --grader YOU`, then `clipset agree {dataset} --write`"
    for task, wording in context.reworded.items():
        yield Finding(
            check="labels",
            level="fail",
            message=f"The labels of '{task}' were given to another question: '{wording}'",
            fix=f"If they hold for today's question too, run `clipset accept {dataset}`. "
            "Otherwise remove them, and label the clips again.",
        )
    if context.replaced:
        message, fix = replaced_footage(dataset, context.replaced)
        yield _warning(message=message, fix=fix, clips=context.outdated)
    if context.lapsed_drops:
        yield _warning(
            message=f"Rows of dropped.csv no longer drop anything, because their footage, span or "
            f"wording has changed: {some(context.lapsed_drops)}.",
            fix=f"Delete those rows, and run `clipset repair {dataset}` if a shortcut is back.",
        )
    if context.behind:
        yield _warning(
            message=f"The sheet is behind the grades on {count(len(context.behind), 'clip')}.",
            fix=f"Run `clipset agree {dataset} --write`.",
            clips=context.behind,
        )
    if context.grades and (
        disputed := list(contested(context.questions, context.grades[:-1], context.grades[-1]))
    ):
        yield _warning(
            message=f"The only grader disagrees with the author on "
            f"{count(len(disputed), 'question')}. The author's answer is kept.",
            fix=f"Have a second person run `clipset grade {dataset} --grader NAME`, or correct the "
            f"question with `clipset write {dataset} --author YOU`.",
            **concerning(disputed),
        )
    if reworded := _graded_for_another_question(context):
        yield _warning(
            message=f"The label of {count(len(ids_of(reworded)), 'clip')} was graded before the "
            "question or its choices changed.",
            fix=f"Run {grade}. If you only corrected the wording, give the task's old question "
            "as its `first_asked`.",
            **concerning(reworded),
        )
    all_asked = [asked for clip in context.annotations.values() for asked in clip.asked.values()]
    if lapsed := sorted({wording for grader in context.grades for _, wording in grader.reworded}):
        yield _warning(
            message=f"The grades of {count(len(lapsed), 'question')} do not count, because the "
            f"wording or the options have changed: {some(map(repr, lapsed), 3)}.",
            fix=f"Run {grade}. If you only corrected the wording, put the old wording in a "
            "`first_asked` column.",
            **concerning(_reworded(context)),
        )
    if untyped := [asked.question for asked in all_asked if asked.obstacle == UNTYPED]:
        message, fix = untyped_questions(untyped)
        yield _warning(message=message, fix=fix, **concerning(untyped))
    if overridden := [
        asked.question
        for asked in all_asked
        if asked.winner and asked.winner.rule == "construction" and asked.claims.stated
        if asked.claims.stated_answer != asked.winner.label.value
    ]:
        yield _warning(
            message=f"The sheet is not followed for {count(len(overridden), 'label')} that "
            "clipset drew, and knows by construction.",
            fix="Remove those rows. To leave a drawn clip out, name it under `exclude`.",
            **concerning(overridden),
        )
    videos = {entry.clip_id: entry.filename for entry in context.entries}
    if regraded := [clip for clip in context.outdated if videos.get(clip) not in context.replaced]:
        yield _warning(
            message=f"For {count(len(regraded), 'clip')}, the sheet's label is not used, "
            "as the file or the span has changed since it was graded.",
            fix=f"Run {grade}. To keep the labels, run `clipset accept {dataset} [VIDEO...]`.",
            clips=regraded,
        )
    out = {entry.clip_id for entry in context.entries}.difference(ids_of(context.items))
    waiting = sorted(
        out.difference(
            clip
            for clip, annotation in context.annotations.items()
            # The checks `drafts` and `flags` report the clips that only wait for a review.
            if annotation.dropped
            or annotation.obstacle == FLAGGED
            or all(asked.obstacle in (UNREVIEWED, FLAGGED) for asked in annotation.asked.values())
        )
    )
    if not (context.items or waiting) and (context.waiting_drafts() or context.remarked):
        yield Finding(
            check="labels",
            level="fail",
            message="No draft has been accepted yet, so there is nothing to release."
            if context.waiting_drafts()
            else "Every question is flagged, so there is nothing to release.",
            fix=f"Review them with `clipset write {dataset} --author YOU`.",
        )
    elif waiting or not context.items:
        yield Finding(
            check="labels",
            level="warn" if context.items else "fail",
            message=f"{count(len(waiting), 'clip')} without a settled label will not be released."
            if context.items
            else "No clip has a label for every task, or an answered question, so there is "
            "nothing to release.",
            fix=f"Add them to the sheet, or run {grade}.",
            clips=waiting,
        )
    if unanswered := [
        clip.asked[question_id].question
        for clip in filter(None, (context.annotations.get(e.clip_id) for e in context.entries))
        for question_id, obstacle in clip.obstacles.items()
        if obstacle not in (DROPPED, UNREVIEWED, FLAGGED)
    ]:
        yield _warning(
            message=f"{count(len(unanswered), 'question')} without a settled answer will not be "
            "released.",
            fix=f"Answer them in the file, or run {grade}.",
            **concerning(unanswered),
        )
    for name in context.dataset.task_names:
        asked = context.of_task(name)
        if wrong := _outside_choices(context, asked):
            yield Finding(
                check="labels",
                level="fail",
                message=f"{count(len(wrong), 'label')} for '{name}' are not among its choices.",
                fix="Correct the labels or the choices.",
                **concerning(wrong),
            )
        if provisional := [
            question for question in asked if question.label_origin in PROVISIONAL_ORIGINS
        ]:
            yield _warning(
                message=f"{len(provisional)} of {len(asked)} labels for '{name}' are "
                "provisional: assumed or model-labelled.",
                fix=f"Have two people run {grade}.",
                **concerning(provisional),
            )
