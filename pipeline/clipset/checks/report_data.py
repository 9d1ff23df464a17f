"""The data of report.html: each clip and question, and all that was left out of the release."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from PIL import Image

from clipset.base.tiles import tiles_of
from clipset.checks import AuditContext, ids_of
from clipset.checks.probes.inspection import thumbnail
from clipset.checks.report_questions import question_data
from clipset.project.releases import pushed_versions
from clipset.questions.annotation import Annotation
from clipset.questions.table import read_table
from clipset.records import UNCLEAR, UNSETTLED, Finding, LedgerEntry, Video, names
from clipset.release.reader import Release

MOST_EMBEDDED, EMBEDDED_SIDE = 300, 480
"""Up to this many clips, thumbnails are embedded. With more, the page links to the media."""
WHY = {
    "unlabelled": "it has no label yet",
    UNCLEAR: "the graders could not tell",
    "incomplete": "one of its clips could not be cut",
    "unreviewed": "a model drafted it, and no person has accepted it yet",
    "flagged": "a grader has flagged it, and nobody has reviewed it yet",
    "untyped": "nothing says what kind of answer it takes",
    UNSETTLED: "the graders disagree, or it is still to be graded",
}


def report_data(subject: AuditContext) -> dict[str, Any]:
    history = _history(subject)
    videos = {video.key: video for video in subject.plan.videos} if subject.plan else {}
    pictures = _thumbnails(subject) if len(subject.entries) <= MOST_EMBEDDED else {}
    clips = []
    for entry in subject.entries:
        annotation = subject.annotations.get(entry.clip_id, Annotation())
        clip = {
            "id": entry.clip_id,
            "source": entry.source,
            "name": entry.filename,
            "span": [round(entry.start_sec, 3), round(entry.end_sec, 3)],
            "file": _file(entry, videos.get(entry.video_key)),
            "edit": entry.edit,
            "size": [entry.width, entry.height] if entry.is_photo else None,
            "video": entry.video_frames if names.VIDEO in entry.files else 0,
            "frames": len(names.frames_among(entry.files)),
            "still": _still(entry),
            "picture": pictures.get(entry.clip_id),
            "obstacle": not annotation.is_released() and annotation.obstacle,
            "history": history.get(entry.clip_id, [])
            + [f"The sheet said {task}: {old}" for task, old in annotation.overruled.items()],
        }
        clips.append({key: value for key, value in clip.items() if value})
    left = list(_left_out(subject, set(ids_of(subject.items))))
    return {"clips": clips, "left": left, **question_data(subject)}


def marked_pictures(subject: AuditContext, finding: Finding) -> dict[str, Any]:
    """For a fixed mark, a tile of the two clips that differ most there. Frames may not exist."""
    if not finding.evidence.get("place"):
        return {}
    ranked = sorted(finding.evidence["values"], key=lambda point: point[2])
    media = subject.dataset.media
    entries, marked = {entry.clip_id: entry for entry in subject.entries}, []
    for clip_id, label, _ in (ranked[0], ranked[-1]):
        entry = entries[clip_id]
        is_whole = entry.is_photo or names.IMAGE in entry.files
        with Image.open(subject.workspace.media / clip_id / _still(entry)) as still:
            tiles = [still] if is_whole else tiles_of(still, media.grid, media.tile_style)
            marked.append([clip_id, label, thumbnail(tiles[len(tiles) // 2], EMBEDDED_SIDE, 80)])
    return {"evidence": finding.evidence | {"marked": marked}}


def _history(context: AuditContext) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = defaultdict(list)
    for version in pushed_versions(context.workspace):
        for question in Release(context.workspace.pushed / version).questions:
            lines[question.clip_id].append(
                f"Version {version}, {question.name}: {question.answer or 'withheld'}"
            )
    asked = {q: a.question for clip in context.annotations.values() for q, a in clip.asked.items()}
    for grader in context.grades:
        for about in grader.answers | grader.flags | grader.notes:
            is_known = about in grader.answers and grader.knows_answer(about)
            said = [
                grader.answers.get(about),
                is_known and "(not counted: they wrote or accepted the question)",
                about in grader.flags and f"(flag: {grader.flags[about]})",
                about in grader.notes and f"(note: {grader.notes[about]})",
            ]
            found = asked.get(about)
            name = found.name if found else "the whole clip"
            line = f"{grader.name}, {name}: {' '.join(words for words in said if words)}"
            lines[found.clip_id if found else about].append(line)
    return lines


def _file(entry: LedgerEntry, video: Video | None) -> str:
    """The clip's file and frames. An episode is located within the larger file that holds it."""
    if video and video.episode:
        start, span = video.episode.from_seconds + entry.start_sec, entry.file_span
        return f"{video.path}, from {start:.3f} s (frames {span.start} up to {span.end})"
    return (
        f"{video.path if video else entry.filename}, frames {entry.start_frame} up to "
        f"{entry.end_frame}"
    )


def _left_out(context: AuditContext, released: set[str]) -> Iterator[list[str | None]]:
    """For each thing left out: its description, the reason, and its clip id if it has media."""
    for _, (source, name, _, reason, *_) in read_table(context.workspace.rejected).rows():
        yield [f"{source}/{name}", f"rejected: {reason}", None]
    for entry, (source, name) in context.excluded.items():
        yield [f"{source}/{name}", f"excluded in params.yaml, as {entry}", None]
    for bad in context.question_sheet.left_out.values():
        yield [f"Row {bad.number}: {bad.question}", f"skipped: {bad.problem}", None]
    for row in context.question_sheet.trimmed.values():
        yield [
            f"Row {row.number}: {row.asked.question}",
            "trimmed: its span runs past the end",
            None,
        ]
    for clip in context.entries:
        annotation = context.annotations.get(clip.clip_id, Annotation())
        where = f"{clip.source}/{clip.filename}, {clip.start_sec:.2f} to {clip.end_sec:.2f} s"
        if clip.clip_id not in released and (annotation.for_tasks or annotation.is_dropped):
            yield [where, _why(annotation, clip.clip_id, annotation.obstacle), clip.clip_id]
        for question in () if annotation.is_dropped else annotation.questions:
            if obstacle := annotation.obstacles.get(question.question_id):
                yield [
                    f"{where}: {question.question}",
                    _why(annotation, question.question_id, obstacle),
                    clip.clip_id,
                ]


def _why(annotation: Annotation, key: str, obstacle: str) -> str:
    outdated = "its footage changed after it was labelled" if annotation.outdated else None
    return (
        f"{obstacle}: {annotation.dropped.get(key) or outdated or WHY.get(obstacle, 'by a repair')}"
    )


def _still(entry: LedgerEntry) -> str:
    return names.IMAGE if names.IMAGE in entry.files else names.FILMSTRIP


def _thumbnails(context: AuditContext) -> dict[str, str]:
    def made() -> dict[str, str]:
        found = {}
        for entry in (
            entry for entry in context.entries if context.inspections[entry.clip_id].looks
        ):
            with Image.open(context.workspace.media / entry.clip_id / _still(entry)) as picture:
                picture.draft("RGB", (EMBEDDED_SIDE, EMBEDDED_SIDE // 2))
                found[entry.clip_id] = thumbnail(picture, EMBEDDED_SIDE, quality=60)
        return found

    return dict(
        context.cached(
            "thumbnails",
            {clip: inspection.key for clip, inspection in context.inspections.items()},
            made,
        )
    )
