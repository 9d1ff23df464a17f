"""Turning tasks, annotation files and generated questions into each clip's questions."""

from collections.abc import Callable, Mapping
from dataclasses import replace

from clipset.questions.annotations.join import ask
from clipset.questions.annotations.rows import QuestionSheet
from clipset.questions.decisions import AnswerSheet
from clipset.questions.resolve import Annotation, Asked, Claims
from clipset.questions.sheets.join import (
    TERMS_COLUMNS,
    FootageOf,
    TimelineOf,
    is_outdated,
    merge,
    rows_by_clip,
    share_within_videos,
)
from clipset.questions.sheets.sheet import Sheet
from clipset.records import Claim, Clip, Label, Question, Video, View, question_id
from clipset.records.settings import Dataset


def collect(
    dataset: Dataset,
    sheet: Sheet,
    videos: list[Video],
    clips: list[Clip],
    timeline_of: TimelineOf,
    footage_of: FootageOf,
    questions: QuestionSheet | None = None,
    settlements: AnswerSheet | None = None,
    is_for_tasks: Callable[[Clip], bool] = lambda _: True,
    views: Mapping[str, View] | None = None,
    written: QuestionSheet | None = None,
) -> dict[str, Annotation]:
    """Each clip's questions with their labels, by clip id. Problems go to the sheets."""
    video_of = {video.key: video for video in videos}
    rows_of = rows_by_clip(sheet, clips, timeline_of)
    columns = [*dataset.context, *TERMS_COLUMNS, "group", "split"]
    annotations = {}
    for clip in clips:
        video, footage, rows = video_of[clip.video_key], footage_of(clip), rows_of[clip.clip_id]
        current = [replace(row, labels={}) if is_outdated(row, footage) else row for row in rows]
        stated = merge(sheet, current, columns)
        annotation = annotations[clip.clip_id] = Annotation(
            cells=video.cells | _context_by_frames(dataset, video, clip) | stated.cells,
            outdated=any(task not in stated.labels for row in rows for task in row.labels),
            overruled=stated.overruled,
        )
        if video.own_question:
            annotation.cells["split"] = video.own_question.split
        for task in dataset.tasks if is_for_tasks(clip) else ():
            question = _task_question(dataset, task, video, clip)
            claims = Claims(
                stated.claim(task, sheet.path),
                _source_claim(dataset, task, video, clip),
                _assumption(dataset, task, clip.source),
                settlements.settlement(footage or "", question) if settlements else None,
            )
            annotation.asked[question.question_id] = Asked.resolved(question, claims)
    share_within_videos(sheet, (*TERMS_COLUMNS, "group"), clips, annotations)
    photos = {video.key for video in videos if len(video.stills) == 1}
    for asking in (questions, written):
        if asking and settlements:
            ask(asking, clips, annotations, timeline_of, footage_of, settlements, photos, views)
    return annotations


def _task_question(dataset: Dataset, name: str, video: Video, clip: Clip) -> Question:
    """A task is one question on every clip. Each puzzle has a generated wording and type."""
    task, puzzle = dataset.tasks[name], video.own_question
    return Question(
        question_id=question_id(clip.clip_id, name),
        clip_id=clip.clip_id,
        group=clip.group,
        split="",
        task=name,
        question=puzzle.question if puzzle else task.question,
        first_asked=task.first_asked,
        rules=task.rules,
        options=task.choices or None,
        answer_type=puzzle.family if puzzle else "choice",
        tags={"family": puzzle.family, "tier": str(puzzle.tier)} if puzzle else {},
    )


def _source_claim(dataset: Dataset, task: str, video: Video, clip: Clip) -> Claim | None:
    if task in video.holding:
        value = str(dataset.tasks[task].choice(_yes_or_no(video, task, clip)))
        return Claim(Label(value=value, origin="source"), "source")
    return Claim(video.labels[task], "source") if task in video.labels else None


def _assumption(dataset: Dataset, task: str, source: str) -> Claim | None:
    if typed := dataset.sources[source].assume.get(task):
        return Claim(
            Label(value=str(dataset.tasks[task].choice(typed)), origin="assumed"), "assume"
        )
    return None


def _context_by_frames(dataset: Dataset, video: Video, clip: Clip) -> dict[str, str]:
    return {
        name: _yes_or_no(video, name, clip) for name in video.holding if name not in dataset.tasks
    }


def _yes_or_no(video: Video, name: str, clip: Clip) -> str:
    """Whether the source's condition `name` holds in any of the clip's frames."""
    spans = video.holding[name]
    holds = any(start < clip.end_frame and clip.start_frame < end for start, end in spans)
    return "yes" if holds else "no"
