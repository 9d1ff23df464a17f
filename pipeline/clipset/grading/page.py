"""The grading page's server. It knows clips by id alone, so it has nothing to give away."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

import flask
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError

from clipset.answers import type_of
from clipset.config import Task
from clipset.errors import ClipsetError
from clipset.grading.consensus import is_click
from clipset.grading.grades import Grade, Grades, checked_answer
from clipset.grading.remarks import FLAGS, WHOLE_CLIP, Flag
from clipset.pages.guards import guarded_app
from clipset.records import LedgerEntry, Question, names

LONGEST_NOTE = 5000


@dataclass(frozen=True)
class Assignment:
    """One grader's work: each clip, in their order, with the tasks to answer."""

    title: str
    tasks: dict[str, Task]
    queue: list[tuple[LedgerEntry, list[str]]]
    media: Path
    grades: Grades
    save: Callable[[LedgerEntry, Grade], None]
    questions: Mapping[str, Question] = field(default_factory=dict)
    """The question of each step in the queue."""
    notes: Mapping[str, list[str]] = field(default_factory=dict)
    """By clip, further notes to show with each of its questions."""
    times: Callable[[LedgerEntry], dict[str, list[float]]] = lambda _: {"frames": [], "stills": []}
    entries: Mapping[str, LedgerEntry] = field(default_factory=dict)
    """By id, the clips that a question may show after its first."""
    is_ruling: bool = False
    remarks: Mapping[str, Mapping[str, list[str]]] = field(default_factory=dict)
    """By clip and step, the graders' flags and notes. Only an adjudicator gets any."""

    def others(self, step: str) -> list[LedgerEntry]:
        return [self.entries[clip_id] for clip_id in self.questions[step].other_clip_ids]

    def posed(self, step: str) -> Question:
        return self.questions[step]

    def described(self, step: str) -> dict[str, Any]:
        question = self.questions[step]
        return {
            "question": question.question,
            "choices": list(dict.fromkeys(question.options or ())),
            "rules": question.rules,
            "type": question.answer_type,
            "widget": type_of(question).widget,
            "others": list(map(_media, self.others(step))),
        }


class _Submission(BaseModel):
    clip_id: str
    answers: dict[str, str]
    note: str | None = Field(default=None, max_length=LONGEST_NOTE)
    """The note in the clip's own row."""
    notes: dict[str, Annotated[str, Field(max_length=LONGEST_NOTE)]] = {}
    notes_seen: dict[str, str] = {}
    """What each of `notes` was when the page last saw it."""
    flags: dict[str, Flag | Literal[""]] = {}
    """By step, or under "" for the whole clip. A page sends only what it has changed."""


def create_app(assignment: Assignment) -> flask.Flask:
    app, token = guarded_app("grade.html")
    saving = threading.Lock()
    queued = {entry.clip_id: (entry, tasks) for entry, tasks in assignment.queue}
    served = {
        clip.clip_id: clip
        for entry, steps in assignment.queue
        for clip in (entry, *(other for step in steps for other in assignment.others(step)))
    }
    shown_notes: dict[str, str] = {}

    @app.get("/api/session")
    def session() -> ResponseReturnValue:
        with saving:
            try:
                assignment.grades.refresh()
            except ClipsetError as error:
                app.logger.error("%s", error)
            shown_notes.update({c: grade.note for c, grade in assignment.grades.of_clip.items()})
        body = {
            "token": token,
            "title": assignment.title,
            "flags": FLAGS,
            "tasks": {s: assignment.described(s) for _, steps in assignment.queue for s in steps},
            "clips": [
                _described(entry, tasks, assignment.grades) for entry, tasks in assignment.queue
            ],
        }
        return body, {"Cache-Control": "no-store"}

    def is_whole(entry: LedgerEntry) -> bool:
        return all((assignment.media / entry.clip_id / name).is_file() for name in entry.files)

    @app.get("/api/clips/<clip_id>")
    def details(clip_id: str) -> ResponseReturnValue:
        if clip_id not in served or not is_whole(served[clip_id]):
            flask.abort(404)
        remarks = {step: sorted(said) for step, said in assignment.remarks.get(clip_id, {}).items()}
        notes = sorted(chain(assignment.notes.get(clip_id, ()), *remarks.values()))
        return {"times": assignment.times(served[clip_id]), "notes": notes, "remarks": remarks}

    @app.get("/media/<clip_id>/<name>")
    def medium(clip_id: str, name: str) -> ResponseReturnValue:
        if clip_id not in served or name not in served[clip_id].files:
            flask.abort(404)
        # File times would tell the order in which the clips were cut.
        etag = served[clip_id].files[name]
        return flask.send_from_directory(
            assignment.media / clip_id, name, etag=etag, last_modified=0
        )

    @app.post("/api/grades")
    def grade() -> ResponseReturnValue:
        try:
            submission = _Submission.model_validate_json(flask.request.get_data())
        except ValidationError:
            return {"error": "That is not a grade."}, 400
        entry, tasks = queued.get(submission.clip_id, (None, []))
        remarked = submission.notes.keys() | (submission.flags.keys() - {WHOLE_CLIP})
        if entry is None or not remarked.union(submission.answers) <= set(tasks):
            return {"error": "There is no such clip or question."}, 400
        shown_clips = (c for step in submission.answers for c in (entry, *assignment.others(step)))
        if not all(map(is_whole, shown_clips)):
            return {"error": "This clip's media is missing. Run `clipset build`."}, 409
        try:
            answers = {
                step: checked_answer(typed, assignment.posed(step), entry)
                for step, typed in submission.answers.items()
            }
        except ValueError as error:
            return {"error": str(error)}, 400
        if assignment.is_ruling and any(is_click(assignment.posed(s), answers[s]) for s in answers):
            return {"error": "A ruling needs a region. Drag a box over all that counts."}, 400
        # A note that the grader has not changed must not undo an edit to the file.
        note = shown = shown_notes.get(entry.clip_id, "")
        if submission.note not in (None, shown):
            note = " ".join(str(submission.note).split())
        graded = Grade(answers) if note == shown else Grade(answers, note, clears_note=True)
        graded.flags = dict(submission.flags)
        try:
            with saving:
                assignment.grades.refresh()
                unseen = _unseen_notes(submission, assignment.grades)
                graded.notes = {
                    step: " ".join(f"{unseen.get(step, '')} {text}".split())
                    for step, text in submission.notes.items()
                }
                assignment.save(entry, graded)
                shown_notes[entry.clip_id] = note
        except (ClipsetError, OSError) as error:
            # The cause may name a source file, so only the terminal gets it.
            app.logger.error("%s", error)
            return {"error": "The grades file cannot be written. The terminal says why."}, 500
        return {"unseen_notes": unseen} if unseen else {}

    return app


def _unseen_notes(submission: _Submission, grades: Grades) -> dict[str, str]:
    """The saved notes that the submission would erase unread, as they come from another tab."""
    saved = grades.of_clip.get(submission.clip_id, Grade()).notes
    return {
        step: saved[step]
        for step, text in submission.notes.items()
        if step in saved
        and saved[step].split() != submission.notes_seen.get(step, "").split()
        and saved[step] not in text
    }


def _media(entry: LedgerEntry) -> dict[str, Any]:
    stills = names.frames_among(entry.files) or [
        name for name in entry.files if name != names.VIDEO
    ]
    video = names.VIDEO if names.VIDEO in entry.files else None
    return {"id": entry.clip_id, "video": video, "stills": stills}


def _described(entry: LedgerEntry, tasks: list[str], grades: Grades) -> dict[str, Any]:
    grade = grades.of_clip.get(entry.clip_id, Grade())
    return _media(entry) | {
        "tasks": tasks,
        "answers": grade.answers,
        "note": grade.note,
        "notes": grade.notes,
        "flags": grade.flags,
    }
