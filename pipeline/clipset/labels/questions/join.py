"""Putting each question to its clip."""

from collections import Counter, defaultdict
from dataclasses import replace

from clipset.answers import type_of
from clipset.base.text import fold, some
from clipset.labels.annotation import Annotation
from clipset.labels.questions.answers import AnswerSheet
from clipset.labels.resolve import UNLABELLED, UNTYPED, Asked, Claims, no_answer_in
from clipset.labels.sheets.join import (
    FootageOf,
    TimelineOf,
    is_general,
    is_outdated,
    rows_by_clip,
    share_within_videos,
)
from clipset.labels.sheets.sheet import QuestionRow, Sheet
from clipset.labels.sheets.times import ROUNDED_END
from clipset.records import Claim, Clip, Label


def ask(
    sheet: Sheet,
    clips: list[Clip],
    annotations: dict[str, Annotation],
    timeline_of: TimelineOf,
    footage_of: FootageOf,
    graded: AnswerSheet,
) -> None:
    """Add the questions to the clips' annotations. A row without times is about its video."""
    rows_of = rows_by_clip(sheet, clips, timeline_of)
    for clip in clips:
        annotation, timeline = annotations[clip.clip_id], timeline_of(clip.video_key)
        whole = clip.span == (0, len(timeline))
        rows = [row for row in rows_of[clip.clip_id] if whole or not is_general(row)]
        if not rows:
            continue
        footage = footage_of(clip) or ""
        # A typed start or end lies up to a frame from the clip's own.
        slack = float(timeline.duration / len(timeline) + ROUNDED_END)
        times_asked: Counter[str] = Counter()
        for row in rows:
            assert isinstance(row, QuestionRow)
            times_asked[row.asked.identity] += 1
            question = replace(
                row.asked,
                clip_id=clip.clip_id,
                split=row.cells["split"],
                occurrence=times_asked[row.asked.identity],
            )
            question = replace(question, question_id=question.id_on(clip.clip_id))
            try:
                claims = _claims(sheet, row, clip, slack)
            except ValueError as error:
                sheet.problems.append((row.number, str(error)))
                continue
            if is_outdated(row, footage):
                claims, annotation.outdated = Claims(), True
            claims = claims._replace(settlement=graded.settlement(footage, question))
            asked = annotation.asked[question.step] = Asked.resolved(question, claims)
            if row.is_untyped and asked.obstacle == UNLABELLED:
                asked.obstacle = UNTYPED
            _note_place(sheet, row, annotation)
    share_within_videos(sheet, ["group"], clips, annotations)
    _check_pairs(sheet)


def _claims(sheet: Sheet, row: QuestionRow, clip: Clip, slack: float) -> Claims:
    """The row's answer, with its times in the clip's seconds. Row 0 is a source's own question."""
    question = row.asked
    if not (answer := question.answer):
        return Claims()
    if not no_answer_in(answer):
        answer = type_of(question).in_clip(answer, clip.start_sec, clip.end_sec, slack)
    label = Label.model_validate({"value": answer, "origin": question.label_origin})
    if row.number:
        return Claims(stated=Claim(label, "stated", sheet.path, row.number))
    return Claims(source=Claim(label, "source"))


def _note_place(sheet: Sheet, row: QuestionRow, annotation: Annotation) -> None:
    """Give the clip the row's split and group. The audit refuses a clip in two splits."""
    cells, group = annotation.cells, row.cells["group"]
    if row.cells["split"]:
        cells.setdefault("split", row.cells["split"])
    if group and fold(cells.setdefault("group", group)) != fold(group):
        problem = f"its `group` is '{group}', but its clip is also in '{cells['group']}'. Keep one."
        sheet.problems.append((row.number, problem))


def _check_pairs(sheet: Sheet) -> None:
    members = defaultdict(list)
    for row in sheet.rows:
        if isinstance(row, QuestionRow) and row.asked.pair:
            members[fold(row.asked.pair)].append(row.number)
    for name, numbers in members.items():
        if len(numbers) > 2:
            problem = (
                f"the pair '{name}' has {len(numbers)} questions: rows "
                f"{some(map(str, numbers))}. Keep two."
            )
            sheet.problems.append((numbers[0], problem))
