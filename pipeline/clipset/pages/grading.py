"""The grading page's server. It knows clips by id alone, so it has nothing to give away."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import flask
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError

from clipset.config import Task
from clipset.errors import ClipsetError
from clipset.labels.grading.grades import Grade, Grades
from clipset.records import UNCLEAR, LedgerEntry, names

LONGEST_NOTE = 5000
POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; form-action 'none'"


@dataclass(frozen=True)
class Assignment:
    """One grader's work: each clip, in their order, with the tasks to answer."""

    title: str
    tasks: dict[str, Task]
    queue: list[tuple[LedgerEntry, list[str]]]
    media: Path
    grades: Grades
    save: Callable[[LedgerEntry, Grade], None]


class _Submission(BaseModel):
    clip_id: str
    answers: dict[str, str]
    note: str = Field(max_length=LONGEST_NOTE)


def create_app(assignment: Assignment) -> flask.Flask:
    app = flask.Flask(__name__, static_url_path="/static")
    # Another name for this machine would let a foreign page pass for our own.
    app.config.update(TRUSTED_HOSTS=["127.0.0.1", "localhost"], MAX_CONTENT_LENGTH=100_000)
    token, saving = secrets.token_urlsafe(), threading.Lock()
    queued = {entry.clip_id: (entry, tasks) for entry, tasks in assignment.queue}

    @app.before_request
    def refuse_other_sites() -> None:
        request = flask.request
        own_origin = request.host_url.rstrip("/")
        foreign = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if request.headers.get("Origin", own_origin) != own_origin or (
            foreign and request.path != "/"
        ):
            flask.abort(403)

    @app.after_request
    def protect(response: flask.Response) -> flask.Response:
        response.headers.update(
            {"Content-Security-Policy": POLICY, "X-Content-Type-Options": "nosniff"}
        )
        return response

    @app.get("/")
    def page() -> ResponseReturnValue:
        return app.send_static_file("grade.html")

    @app.get("/api/session")
    def session() -> ResponseReturnValue:
        body = {
            "token": token,
            "title": assignment.title,
            "tasks": {name: task.model_dump() for name, task in assignment.tasks.items()},
            "clips": [
                _described(entry, tasks, assignment.grades) for entry, tasks in assignment.queue
            ],
        }
        return body, {"Cache-Control": "no-store"}

    @app.get("/media/<clip_id>/<name>")
    def medium(clip_id: str, name: str) -> ResponseReturnValue:
        if clip_id not in queued or name not in queued[clip_id][0].files:
            flask.abort(404)
        # File times would tell the order in which the clips were cut.
        etag = queued[clip_id][0].files[name]
        return flask.send_from_directory(
            assignment.media / clip_id, name, etag=etag, last_modified=0
        )

    @app.post("/api/grades")
    def grade() -> ResponseReturnValue:
        sent = flask.request.headers.get("X-Page-Token", "")
        if not secrets.compare_digest(sent.encode(), token.encode()):
            return {"error": "This page is from an earlier run. Reload it."}, 403
        try:
            submission = _Submission.model_validate_json(flask.request.get_data())
        except ValidationError:
            return {"error": "That is not a grade."}, 400
        entry, tasks = queued.get(submission.clip_id, (None, []))
        if entry is None or not all(
            task in tasks and answer in (*assignment.tasks[task].choices, UNCLEAR)
            for task, answer in submission.answers.items()
        ):
            return {"error": "There is no such clip, task or choice."}, 400
        try:
            with saving:
                assignment.save(entry, Grade(submission.answers, " ".join(submission.note.split())))
        except (ClipsetError, OSError) as error:
            # The cause may name a source file, so only the terminal gets it.
            app.logger.error("%s", error)
            return {"error": "The grades file cannot be written. The terminal says why."}, 500
        return {}

    return app


def _described(entry: LedgerEntry, tasks: list[str], grades: Grades) -> dict[str, Any]:
    grade = grades.of_clip.get(entry.clip_id, Grade())
    stills = names.frames_among(entry.files) or [
        name for name in entry.files if name != names.VIDEO
    ]
    return {
        "id": entry.clip_id,
        "video": names.VIDEO if names.VIDEO in entry.files else None,
        "stills": stills,
        "tasks": tasks,
        "answers": grade.answers,
        "note": grade.note,
    }
