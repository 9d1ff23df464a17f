"""Putting each question to its clip."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

from clipset.answers import type_of
from clipset.base.text import fold, some
from clipset.labels.questions.answers import AnswerSheet
from clipset.labels.sheets.join import (
    Annotation,
    FootageOf,
    TimelineOf,
    is_general,
    is_outdated,
    rows_by_clip,
    share_within_videos,
)
from clipset.labels.sheets.sheet import QuestionRow, Sheet
from clipset.labels.sheets.times import ROUNDED_END
from clipset.records import Clip, Question, question_id


def ask(
    sheet: Sheet,
    clips: list[Clip],
    annotations: dict[str, Annotation],
    timeline_of: TimelineOf,
    footage_of: FootageOf,
    graded: AnswerSheet,
) -> None:
    """Add the questions to the clips' annotations. One without times is about the whole video."""
    rows_of = rows_by_clip(sheet, clips, timeline_of)
    for clip in clips:
        said, timeline = annotations[clip.clip_id], timeline_of(clip.video_key)
        whole = clip.span == (0, len(timeline))
        rows = [row for row in rows_of[clip.clip_id] if whole or not is_general(row)]
        if not rows:
            continue
        footage = footage_of(clip) or ""
        # A typed start or end lies up to a frame from the clip's own.
        slack = float(timeline.duration / len(timeline) + ROUNDED_END)
        seen: Counter[str] = Counter()
        for row in rows:
            assert isinstance(row, QuestionRow)
            asked = row.asked
            identity = json.dumps([asked.question, sorted(asked.options or ())])
            seen[identity] += 1
            try:
                answer = asked.answer and type_of(asked).in_clip(
                    asked.answer, clip.start_sec, clip.end_sec, slack
                )
            except ValueError as error:
                sheet.problems.append((row.number, str(error)))
                continue
            if is_outdated(row, footage):
                answer, said.outdated = None, True
            question = replace(
                asked,
                question_id=question_id(clip.clip_id, identity, seen[identity]),
                clip_id=clip.clip_id,
                split=row.cells["split"],
                answer=answer,
            )
            _add(said, question, graded, footage)
            _note_place(sheet, row, said)
    share_within_videos(sheet, ["group"], clips, annotations)
    _check_pairs(sheet)


def _add(said: Annotation, question: Question, graded: AnswerSheet, footage: str) -> None:
    """A graded answer holds until the file's own answer is changed."""
    label = graded.label(footage, question)
    said.file_answers[question.question_id] = question.answer or ""
    if label and graded.get(footage, question).get("before", "") == (question.answer or ""):
        if label.withholds:
            said.obstacles[question.question_id] = label.value
        answer = None if label.withholds else label.value
        question = replace(question, answer=answer, label_origin=label.origin)
    elif question.answer is None:
        said.obstacles[question.question_id] = "unlabelled"
    said.questions.append(question)


def _note_place(sheet: Sheet, row: QuestionRow, said: Annotation) -> None:
    """Two splits for one clip are the audit's to refuse, as for any group."""
    if row.cells["split"]:
        said.cells.setdefault("split", row.cells["split"])
    if (group := row.cells["group"]) and fold(said.cells.setdefault("group", group)) != fold(group):
        problem = (
            f"its `group` is '{group}', but its clip is also in '{said.cells['group']}'. Keep one."
        )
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
