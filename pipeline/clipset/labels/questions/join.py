"""Putting each question to its clip."""

import math
from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

from clipset.answers import type_of
from clipset.base.text import fold, some
from clipset.labels.annotation import Annotation
from clipset.labels.questions.answers import AnswerSheet
from clipset.labels.questions.sheet import QuestionSheet
from clipset.labels.resolve import UNLABELLED, UNTYPED, Asked, Claims, no_answer_in
from clipset.labels.sheets.join import (
    FootageOf,
    TimelineOf,
    is_general,
    is_outdated,
    rows_by_clip,
    share_within_videos,
)
from clipset.labels.sheets.sheet import QuestionRow
from clipset.labels.sheets.times import ROUNDED_END
from clipset.records import Claim, Clip, Label


def ask(
    sheet: QuestionSheet,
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
            if row.position in sheet.left_out or not (claims := _claims(sheet, row, clip, slack)):
                continue
            times_asked[row.asked.identity] += 1
            question = replace(
                row.asked,
                clip_id=clip.clip_id,
                split=row.cells["split"],
                occurrence=times_asked[row.asked.identity],
            )
            question = replace(question, question_id=question.id_on(clip.clip_id))
            if is_outdated(row, footage):
                claims, annotation.outdated = Claims(), True
            claims = claims._replace(settlement=graded.settlement(footage, question))
            asked = annotation.asked[question.step] = Asked.resolved(question, claims)
            if row.is_untyped and asked.obstacle == UNLABELLED:
                asked.obstacle = UNTYPED
            _note_place(sheet, row, annotation)
    share_within_videos(sheet, ["group"], clips, annotations)
    _check_pairs(sheet)


def _claims(sheet: QuestionSheet, row: QuestionRow, clip: Clip, slack: float) -> Claims | None:
    """The row's answer, with its times in the clip's seconds. None if the row is refused."""
    question = row.asked
    if not (answer := question.answer):
        return Claims()
    if not no_answer_in(answer):
        in_clip = partial(type_of(question).in_clip, answer, clip.start_sec, clip.end_sec)
        try:
            answer = in_clip(slack)
        except ValueError as error:
            try:
                answer = in_clip(math.inf)
            except ValueError:
                sheet.refuse_row(row, str(error))
                return None
            if not sheet.may_trim(row, str(error)):
                return None
    label = Label.model_validate({"value": answer, "origin": question.label_origin})
    if row.number:  # Row 0 is a source's own question.
        return Claims(stated=Claim(label, "stated", sheet.path, row.number))
    return Claims(source=Claim(label, "source"))


def _note_place(sheet: QuestionSheet, row: QuestionRow, annotation: Annotation) -> None:
    """Give the clip the row's split and group. The audit refuses a clip in two splits."""
    cells, group = annotation.cells, row.cells["group"]
    if row.cells["split"]:
        cells.setdefault("split", row.cells["split"])
    if group and fold(cells.setdefault("group", group)) != fold(group):
        problem = f"its `group` is '{group}', but its clip is also in '{cells['group']}'. Keep one."
        sheet.problems.append((row.number, problem))


def _check_pairs(sheet: QuestionSheet) -> None:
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
