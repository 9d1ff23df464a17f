"""From a source's window or a sheet's times to spans of frames, and from a span to a clip."""

from fractions import Fraction
from typing import NamedTuple

from clipset.media.timeline import Timeline
from clipset.project.ids import Ids
from clipset.questions.annotations.rows import QuestionSheet
from clipset.questions.sheets.sheet import QuestionRow, SheetRow
from clipset.questions.times import span_problem
from clipset.records import Clip, Excerpt, Span, Video
from clipset.records.settings import Window


class Part(NamedTuple):
    """One of the clips that a question is about."""

    sheet: QuestionSheet
    row: QuestionRow
    clip: SheetRow


def planned_clip(
    ids: Ids,
    video: Video,
    timeline: Timeline,
    offset: int,
    span: Span,
    excerpt: Excerpt | None = None,
) -> Clip:
    """The clip of a span. `excerpt` says whether it is a twin or a still."""
    excerpt = excerpt or Excerpt(span)
    return Clip(
        clip_id=ids.clip(video.source, video.name, span, excerpt.variant),
        edit=excerpt.edit,
        is_still=excerpt.is_still,
        group=ids.group(video.source, video.recording),
        source=video.source,
        filename=video.name,
        start_frame=span.start,
        end_frame=span.end,
        start_sec=float(timeline.time(span.start)),
        end_sec=float(timeline.time(span.end)),
        file_offset=offset,
    )


def window_spans(window: Window, video: Video, timeline: Timeline) -> list[Span]:
    seconds = Fraction(window.seconds)
    if video.moments is None:
        return timeline.windows(seconds, window.per_video)
    return [timeline.around(frame, seconds) for frame in video.moments]


def named_spans(
    rows: list[SheetRow], timeline: Timeline, video: str
) -> tuple[set[Span], list[tuple[int, str]]]:
    """The spans of the rows that fit the video, and the number and problem of each other row."""
    spans, problems = set(), []
    for row in rows:
        if problem := row_span_problem(row, timeline, video):
            problems.append((row.number, problem))
        else:
            spans.add(row.span_in(timeline))
    return spans, problems


def asked_excerpts(parts: list[Part], timeline: Timeline, video: Video) -> set[Excerpt]:
    """What the questions need of a video. Those that do not fit it are trimmed or refused."""
    excerpts = set()
    for sheet, row, part in parts:
        excerpt = row.excerpt_of(part, timeline, is_photo=len(video.stills) == 1)
        start, end = excerpt.span
        problem = row_span_problem(part, timeline, video.name) if part.times else None
        if part.is_frame and end - start > 1:
            sheet.refuse_row(row, "a point or a box refers to one frame. Give its time as `at`.")
        elif problem and (excerpt.is_still or not start < end == len(timeline)):
            sheet.refuse_row(row, problem)
        elif not problem or sheet.may_trim(row, problem):
            excerpts.add(excerpt)
    return excerpts


def row_span_problem(row: SheetRow, timeline: Timeline, video: str) -> str | None:
    assert row.times
    if row.times[0] == row.times[1]:
        last = len(timeline) - 1 if row.in_frames else timeline.duration
        is_there = row.times[0] <= last
        return None if is_there else f"{video} has no frame at {row.cells['start']}. Correct it."
    if not row.in_frames:
        return span_problem((row.cells["start"], row.cells["end"]), row.times, timeline, video)
    if row.times[1] > len(timeline):
        return f"it ends at frame {row.times[1]}, but {video} has {len(timeline)}. Shorten it."
    return None
