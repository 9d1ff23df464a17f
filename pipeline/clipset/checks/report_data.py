"""The data of report.html: each clip and question, with what graders, vetting and models said."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from PIL import Image

from clipset.answers import type_of
from clipset.base.tiles import tiles_of
from clipset.checks import AuditContext, ids_of
from clipset.checks.probes.inspection import thumbnail
from clipset.checks.reviews import suspects
from clipset.evaluate.marking import Mark, MarkedRun, better_convention
from clipset.evaluate.table.building import pooled
from clipset.project.history import History
from clipset.questions.resolve import Annotation
from clipset.questions.table import read_table
from clipset.records import UNCLEAR, UNSETTLED, Finding, LedgerEntry, Question, Row, Video, names
from clipset.records.finding import FAULT_WORDS

ROOM_FOR_REPLIES, SHORTEST_END = 100_000_000, 400
"""In characters. A browser cannot open a page that is several times larger."""
CUT_SHORT = "[The page has room only for the end of this reply. The whole of it is in scores/.] "
REVIEW_KINDS = {
    "flag": "flagged by a grader",
    "note": "has a note",
    **FAULT_WORDS,
    "suspect": "suspect label",
    "kept": "vetted, and kept",
}
Remark = tuple[str, str]
"""One of `REVIEW_KINDS`, and what was said."""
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


def question_data(subject: AuditContext) -> dict[str, Any]:
    """Every question on a prepared clip, released or not, and every saved reply."""
    listed, remarks = list(_with_obstacles(subject)), _remarks(subject)
    runs = pooled(subject.runs, {q.question_id for q in subject.questions}, ablations=True)
    has_splits = any(question.split != "test" for question, _ in listed)
    rows = [
        question_row(question, obstacle, subject.dataset.withheld, has_splits)
        | {"remarks": (*remarks.get(question.question_id, ()), *remarks.get(question.clip_id, ()))}
        for question, obstacle in listed
    ]
    return {
        "questions": columns(rows),
        "replies": columns(_replies([question for question, _ in listed], list(runs.values()))),
        "runs": [
            {"name": name, "setup": run.setup.describe(), "sawClip": run.saw_clip}
            for name, run in runs.items()
        ],
        "reviewKinds": REVIEW_KINDS,
    }


def columns(rows: Sequence[Row]) -> dict[str, dict[str, list[Any]]]:
    """Rows in a compact form: each field's distinct values, and which of them each row has."""
    packed: dict[str, dict[str, list[Any]]] = {}
    for name in rows[0] if rows else ():
        places: dict[object, int] = {}
        codes = [places.setdefault(row[name], len(places)) for row in rows]
        packed[name] = {"values": list(places), "codes": codes}
    return packed


def _with_obstacles(subject: AuditContext) -> Iterator[tuple[Question, str | None]]:
    """Each question, and why it is not in the release."""
    released = {question.question_id: question for question in subject.questions}
    for entry in subject.entries:
        annotation = subject.annotations.get(entry.clip_id)
        for asked in annotation.asked.values() if annotation else ():
            if question := released.pop(asked.question.question_id, None):
                yield question, None
            elif annotation:
                placed = replace(asked.question, split=asked.question.split or annotation.split)
                yield placed, asked.obstacle or annotation.obstacle
    yield from ((question, None) for question in released.values())


def question_row(
    question: Question, obstacle: str | None, withheld: Sequence[str], has_splits: bool
) -> Row:
    labels = [obstacle] if obstacle else []
    if question.options and question.answer and not (question.is_own or obstacle):
        labels.append(f"{question.task}: {question.answer}")
    labels += [f"{tag}: {value}" for tag, value in question.tags.items()]
    if has_splits:
        labels.append(f"split: {question.split}")
    return {
        "id": question.question_id,
        "clipIds": tuple(question.clip_ids),
        "text": question.question,
        "options": tuple(question.options or ()),
        "isOwn": question.is_own,
        "answer": question.answer,
        "tolerance": question.tolerance_sec,
        "needsFrame": bool(question.answer) and not obstacle and type_of(question).needs_frame,
        "labels": tuple(labels),
        "obstacle": obstacle,
        "withheld": question.split in withheld,
        "origin": question.label_origin,
    }


def _remarks(subject: AuditContext) -> dict[str, list[Remark]]:
    """What waits for a review, by the id of its question, or of its clip if it is about all."""
    found: dict[str, list[Remark]] = defaultdict(list)
    for item in subject.remarked:
        about = "" if item.question else " on the whole clip"
        for grader, flag, note in item.remarks:
            if flag:
                found[item.key].append(("flag", f"Flag by {grader}{about}: {flag}"))
            if note:
                found[item.key].append(("note", f"Note by {grader}{about}: {note}"))
    for _, question, rows in (*subject.flagged, *subject.kept):
        for row in rows:
            kind, opening = ("kept", "Vetted and kept") if row.kept else (row.finding, "Vetting")
            said = f"{opening}: {FAULT_WORDS[row.finding]}. {row.evidence}"
            found[question.question_id].append((kind, said))
    for task in subject.dataset.task_names:
        for question in suspects(subject, task):
            if all(kind != "suspect" for kind, _ in found[question.question_id]):
                said = "Suspect: more models give one other answer than give the label."
                found[question.question_id].append(("suspect", said))
    return found


def _replies(questions: list[Question], runs: list[MarkedRun]) -> list[Row]:
    marks = [
        (place, number, mark, mark.prediction.response or "")
        for place, question in enumerate(questions)
        for number, run in enumerate(runs)
        for mark in run.marks.get(question.question_id, ())
    ]
    all_fit = sum(len(said) for *_, said in marks) <= ROOM_FOR_REPLIES
    room = ROOM_FOR_REPLIES if all_fit else max(SHORTEST_END, ROOM_FOR_REPLIES // len(marks))
    places = {q.question_id: q for q in questions if q.picture_size and q.answer}
    conventions = [better_convention(places, run)[0] for run in runs]

    def outcome(place: int, number: int, mark: Mark) -> str:
        is_unread = mark.parsed.value is None
        if mark.right or mark.parsed.abstained:
            return "right" if mark.right else "abstained"
        if is_unread and mark.prediction.ended:
            return "cut off or refused"
        if conventions[number] and questions[place].picture_size:
            return f"another convention, likely {conventions[number]}"
        return "unreadable" if is_unread else "wrong"

    answered = [
        {
            "question": place,
            "run": number,
            "said": said if len(said) <= room else CUT_SHORT + said[-room:],
            "read": mark.parsed.value,
            "right": mark.right,
            "outcome": outcome(place, number, mark),
        }
        for place, number, mark, said in marks
    ]
    failed: Row = {"said": "", "read": None, "right": False, "outcome": "failed call"}
    return answered + [
        {"question": place, "run": number} | failed
        for number, run in enumerate(runs)
        for place, question in enumerate(questions if run.failed else ())
        for _ in range(run.failed[question.question_id])
    ]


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
    for version in History(context.workspace).versions():
        for question in version.release.questions:
            lines[question.clip_id].append(
                f"Version {version.number}, {question.name}: {question.answer or 'withheld'}"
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
