"""From a source's window or a sheet's times to spans of frames, and from a span to a clip."""

from fractions import Fraction

from clipset.config import Window
from clipset.labels.questions.sheet import QuestionSheet
from clipset.labels.sheets.sheet import QuestionRow, SheetRow
from clipset.labels.sheets.times import span_problem
from clipset.media.timeline import Timeline
from clipset.project.ids import Ids
from clipset.records import Clip, Span, Video


def planned_clip(ids: Ids, video: Video, timeline: Timeline, offset: int, span: Span) -> Clip:
    return Clip(
        clip_id=ids.clip(video.source, video.name, span),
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


def asked_spans(
    sheet: QuestionSheet, rows: list[SheetRow], timeline: Timeline, video: str
) -> set[Span]:
    """The spans of the questions that fit the video, or may be trimmed. The rest are refused."""
    spans = set()
    for row in rows:
        assert isinstance(row, QuestionRow)
        span, problem = row.span_in(timeline), row_span_problem(row, timeline, video)
        is_too_long = span.start < span.end == len(timeline)
        if problem and not is_too_long:
            sheet.refuse_row(row, problem)
        elif not problem or sheet.may_trim(row, problem):
            spans.add(span)
    return spans


def row_span_problem(row: SheetRow, timeline: Timeline, video: str) -> str | None:
    assert row.times
    if not row.in_frames:
        return span_problem((row.cells["start"], row.cells["end"]), row.times, timeline, video)
    if row.times[1] > len(timeline):
        return f"it ends at frame {row.times[1]}, but {video} has {len(timeline)}. Shorten it."
    return None
