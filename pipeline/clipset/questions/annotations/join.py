"""Putting each question to its clips, with its answer in the clip's own seconds and pixels."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from clipset.answers import Posed, type_of
from clipset.base import files
from clipset.base.text import fold, some
from clipset.media.timeline import Timeline
from clipset.questions.annotations.rows import QuestionSheet
from clipset.questions.decisions import AnswerSheet
from clipset.questions.resolve import (
    UNLABELLED,
    UNREVIEWED,
    UNTYPED,
    Annotation,
    Asked,
    Claims,
    Settlement,
    no_answer_in,
)
from clipset.questions.sheets.join import FootageOf, TimelineOf, is_outdated, share_within_videos
from clipset.questions.sheets.sheet import QuestionRow
from clipset.questions.times import ROUNDED_END
from clipset.records import UNSETTLED, Claim, Clip, Label, Question, View

OVERHANG = 0.01
"""How far a rounded coordinate may lie outside the picture, as a fraction of it."""
Placed = tuple[QuestionRow, list[Clip]]
"""A row, and the clips that it is about."""


def in_clips_time(
    question: Question, clip: Clip, timeline: Timeline, sheet: QuestionSheet, row: QuestionRow
) -> str | None:
    """The question's answer in the clip's seconds, or None if the row is refused."""
    kind = type_of(question)
    in_clip = partial(kind.in_clip, str(question.answer), clip.start_sec, clip.end_sec)
    try:
        # A typed start or end lies up to a frame from the clip's own.
        answer = in_clip(float(timeline.duration / len(timeline) + ROUNDED_END))
    except ValueError as error:
        try:
            answer = in_clip(math.inf)
        except ValueError:
            raise error from None
        if kind.needs_tolerance:  # Trimming would move the moment.
            raise
        if not sheet.may_trim(row, str(error)):
            return None
    return (
        kind.backwards(answer, clip.end_sec - clip.start_sec) if clip.edit == "reverse" else answer
    )


def in_published_picture(
    answer: str, question: Question, frame: Clip, view: View | None, in_pixels: bool
) -> str:
    """The answer as fractions of the published frame. Before that is cut, it is only checked."""
    if in_pixels and not view:
        return answer
    width, height = view.source_size if view and in_pixels else (1, 1)
    left, top, right, bottom = view.kept if view else (0, 0, 1, 1)

    def place(x: float, y: float) -> tuple[float, float]:
        if max(x / width, y / height) > 1 + OVERHANG:
            fix = (
                f"Its picture has {width}x{height} pixels. Correct it."
                if in_pixels
                else "For pixels, add `coordinates: pixels` under `questions` in params.yaml."
            )
            raise ValueError(f"its point ({x:g}, {y:g}) lies outside the picture. {fix}")
        across, down = (x / width - left) / (right - left), (y / height - top) / (bottom - top)
        return 1 - across if frame.edit == "mirror" else across, down

    return type_of(question).in_picture(answer, place)


def in_sources_picture(posed: Posed, view: View, *, is_mirrored: bool) -> str:
    """An answer about the published frame, in fractions of the source's upright picture."""
    kind, (left, top, right, bottom) = type_of(posed), view.kept

    def place(x: float, y: float) -> tuple[float, float]:
        return left + (1 - x if is_mirrored else x) * (right - left), top + y * (bottom - top)

    inside = kind.in_picture(kind.label(str(posed.answer), posed), lambda x, y: (x, y))
    return kind.in_picture(inside, place)


def recropped(answer: str, question: Question, frame: Clip, old: View, new: View) -> str:
    """A place that was marked under another crop. It is `unsettled` if it is now cropped away."""
    if no_answer_in(answer):
        return answer
    marked = replace(question, answer=answer)
    try:
        in_source = in_sources_picture(marked, old, is_mirrored=frame.edit == "mirror")
        return in_published_picture(in_source, question, frame, new, in_pixels=False)
    except ValueError:
        return UNSETTLED


def ask(
    sheet: QuestionSheet,
    clips: list[Clip],
    annotations: dict[str, Annotation],
    timeline_of: TimelineOf,
    footage_of: FootageOf,
    graded: AnswerSheet,
    photos: Collection[tuple[str, str]] = (),
    views: Mapping[str, View] | None = None,
) -> None:
    """Add each question to the annotation of its first clip. `views` are by clip id."""
    placed = list(_with_clips(sheet, clips, timeline_of, photos))
    if sheet.skips_bad_rows:
        _refuse_conflicts(sheet, placed)
    times_asked = Counter(
        (question.identity, *question.clip_ids)
        for annotation in annotations.values()
        for question in annotation.questions
    )  # Another file may have asked the same.
    for row, (clip, *others) in placed:
        if row.position in sheet.left_out:
            continue
        frame = (others or [clip])[-1]
        view = (views or {}).get(frame.clip_id) if type_of(row.asked).needs_frame else None
        identity = (row.asked.identity, clip.clip_id, *(other.clip_id for other in others))
        times_asked[identity] += 1
        question = _identified(row, [clip, *others], times_asked[identity], footage_of, view)
        try:
            claims = _claims(sheet, row, question, (clip, frame), timeline_of, view)
        except ValueError as error:
            sheet.refuse_row(row, str(error))
            continue
        if claims is None:
            continue
        annotation, footage = annotations[clip.clip_id], footage_of(clip) or ""
        if any(is_outdated(part, footage) for part in row.parts):
            claims, annotation.outdated = Claims(), True
        settlement = graded.settlement(footage, question)
        if view and not settlement:
            stated = row.asked.answer if claims.stated else None
            settlement = _recropped(graded, footage, question, frame, view, stated, sheet.in_pixels)
        claims = claims._replace(settlement=settlement)
        asked = annotation.asked[question.question_id] = Asked.resolved(question, claims)
        sheet.asked[row.position] = asked
        if row.is_untyped and asked.obstacle == UNLABELLED:
            asked.obstacle = UNTYPED
        if question.authorship and question.authorship.awaits_review and not sheet.publishes_drafts:
            asked.obstacle = UNREVIEWED
        for other in others:
            annotations[other.clip_id].shown_by.append(asked)
        for clip_id in question.clip_ids:
            _note_place(sheet, row, annotations[clip_id])
    share_within_videos(sheet, ["group"], clips, annotations)
    _check_pairs(sheet)


def _with_clips(
    sheet: QuestionSheet,
    clips: list[Clip],
    timeline_of: TimelineOf,
    photos: Collection[tuple[str, str]],
) -> Iterator[Placed]:
    """The rows whose clips are all there. A row without times is about its whole video."""
    by_id = {clip.clip_id: clip for clip in clips}
    by_excerpt = {(clip.video_key, clip.excerpt): clip for clip in clips}
    videos = {clip.video_key for clip in clips}
    # This order numbers the occurrences of a question, so ids depend on it.
    for row in sorted(sheet.taken(), key=lambda row: (not row.video, bool(row.times))):
        found: list[Clip] = []
        for part in row.parts:
            if part.video in videos:
                excerpt = row.excerpt_of(part, timeline_of(part.video), part.video in photos)
                clip = by_excerpt.get((part.video, excerpt))
            else:
                clip = None if part.video else by_id.get(part.cells["filename"].lower())
            if not clip:
                break
            if not (part.is_frame and clip is found[-1]):
                found.append(clip)
        else:
            yield row, found


def _identified(
    row: QuestionRow, clips: list[Clip], occurrence: int, footage_of: FootageOf, view: View | None
) -> Question:
    """The row's question, with its ids."""
    clip, *others = clips
    # A grader points at the published picture, so another crop makes that grade wrong.
    crop = [str(view.kept)] if view and view != View(source_size=view.source_size) else []
    question = replace(
        row.asked,
        clip_id=clip.clip_id,
        other_clip_ids=tuple(other.clip_id for other in others),
        other_footage=(*(footage_of(other) or "" for other in others), *crop),
        split=row.cells["split"],
        occurrence=occurrence,
    )
    question_id, options = question.id_on(clip.clip_id), question.options
    if options and type_of(question).lists_options:
        # People list the options in the right order, or the right ones first.
        options = sorted(options, key=lambda option: files.digest(question_id, option))
    return replace(question, question_id=question_id, options=options)


def _claims(
    sheet: QuestionSheet,
    row: QuestionRow,
    question: Question,
    first_and_last: tuple[Clip, Clip],
    timeline_of: TimelineOf,
    view: View | None,
) -> Claims | None:
    """The row's answer, as it is published. None if the row is refused."""
    (clip, frame), kind = first_and_last, type_of(question)
    if not (answer := question.answer):
        return Claims()
    if no_answer_in(answer):
        pass
    elif kind.needs_frame:
        answer = in_published_picture(answer, question, frame, view, sheet.in_pixels)
    elif kind.lists_options:
        answer = kind.label(answer, question)
    elif not (answer := in_clips_time(question, clip, timeline_of(clip.video_key), sheet, row)):
        return None
    label = Label.model_validate({"value": answer, "origin": question.label_origin})
    if row.number:  # Row 0 is a source's own question.
        return Claims(stated=Claim(label, "stated", sheet.path, row.number))
    return Claims(source=Claim(label, "source"))


def _recropped(
    graded: AnswerSheet,
    footage: str,
    question: Question,
    frame: Clip,
    view: View,
    stated: str | None,
    in_pixels: bool,
) -> Settlement | None:
    """A place that was settled under another crop, in today's picture."""

    def stated_in(seen: View) -> str:
        if not stated or no_answer_in(stated):
            return stated or ""
        with suppress(ValueError):
            return in_published_picture(stated, question, frame, seen, in_pixels)
        return UNSETTLED

    for crop in graded.crops:
        if found := graded.settlement(footage, question.under_crop(crop)):
            kept = {"kept": crop.strip("()").split(",")} if crop else {}
            then = View.model_validate({"source_size": view.source_size} | kept)
            value = recropped(found.claim.label.value, question, frame, then, view)
            label = found.claim.label.model_copy(update={"value": value})
            is_unchanged = stated_in(then) == found.stated_then
            return Settlement(
                found.claim._replace(label=label),
                stated_in(view) if is_unchanged else found.stated_then,
            )
    return None


def _refuse_conflicts(sheet: QuestionSheet, placed: list[Placed]) -> None:
    """Refuse the rows that give one question different answers. The audit would fail on them."""
    copies = defaultdict(list)
    for row, clips in placed:
        if row.asked.answer and row.asked.answer_type in ("choice", "number", "text"):
            copies[row.asked.identity, *(clip.clip_id for clip in clips)].append(row)
    for rows in copies.values():
        if len({fold(str(row.asked.answer)) for row in rows}) > 1:
            numbers = some(str(row.number) for row in rows)
            for row in rows:
                sheet.refuse_row(row, f"rows {numbers} give this question different answers.")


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
