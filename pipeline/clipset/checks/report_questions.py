"""The questions of report.html, with what graders, vetting and models said about each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from clipset.answers import type_of
from clipset.checks import AuditContext
from clipset.checks.vetting import suspects
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.table.entries import pooled
from clipset.records import Question, Row
from clipset.records.vetting import FAULT_WORDS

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


def question_data(subject: AuditContext) -> dict[str, Any]:
    """Every question on a prepared clip, released or not, and every saved reply."""
    listed, remarks = list(_with_obstacles(subject)), _remarks(subject)
    runs = pooled(subject.runs, subject.questions, ablations=True)
    rows = [
        question_row(question, obstacle, subject.dataset.withheld)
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
                yield asked.question, asked.obstacle or annotation.obstacle
    yield from ((question, None) for question in released.values())


def question_row(question: Question, obstacle: str | None, withheld: Sequence[str]) -> Row:
    labels = [obstacle] if obstacle else []
    if question.options and question.answer and not (question.is_own or obstacle):
        labels.append(f"{question.task}: {question.answer}")
    labels += [f"{tag}: {value}" for tag, value in question.tags.items()]
    if question.split not in ("", "test"):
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
    return [
        {
            "question": place,
            "run": number,
            "said": said if len(said) <= room else CUT_SHORT + said[-room:],
            "read": mark.parsed.value,
            "right": mark.right,
            "abstained": mark.parsed.abstained,
        }
        for place, number, mark, said in marks
    ]
