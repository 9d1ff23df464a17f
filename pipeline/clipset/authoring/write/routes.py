"""`clipset write`: the writing page's server."""

import hashlib
import io
import threading
from collections.abc import Callable
from typing import Literal, TypeVar

import flask
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException

from clipset.authoring import browsing
from clipset.authoring.clips import CutClip
from clipset.authoring.forms import Form, Text
from clipset.authoring.write import Writing, replies
from clipset.authoring.write.editor import FormEdit
from clipset.authoring.write.preview import MISSING, cut_clips, modalities_of, preview
from clipset.base import files
from clipset.base.text import count
from clipset.base.workers import Pool
from clipset.errors import ClipsetError
from clipset.evaluate.models import Medium
from clipset.evaluate.setup import Modality
from clipset.pages.server import guarded_app, serve
from clipset.project import Workspace
from clipset.questions.bindings import VideoKey
from clipset.records import Span

Body = TypeVar("Body", bound=BaseModel)
FRAME_SIDE, SMALLEST_SIDE, LARGEST_SIDE = 960, 16, 4096
PREVIEWED_MEDIA_KEPT = 64 * 2**20
"""How many bytes of the latest previews' pictures stay in memory for the page to fetch."""
BROWSER_CACHE_SECONDS = 300


class _Previewing(FormEdit):
    modality: Modality = "filmstrip"


class _Tagging(BaseModel):
    handles: list[str] = Field(min_length=1)
    name: Text
    value: Text = ""


class _Deleting(BaseModel):
    handle: str


class _Verdict(BaseModel):
    key: str
    verdict: Literal["accept", "reject"]


def create_app(writing: Writing) -> flask.Flask:
    app, token = guarded_app("write.html")
    _explain_errors(app)
    _serve_videos(app, writing)
    _serve_previews(app, writing)
    _serve_questions(app, writing, overview := replies.Overview(writing))

    @app.get("/api/session")
    def session() -> ResponseReturnValue:
        reply = replies.session(writing) | overview.state() | {"token": token}
        return reply, {"Cache-Control": "no-store"}

    return app


def _body(model: type[Body]) -> Body:
    return model.model_validate_json(flask.request.get_data())


def _explain_errors(app: flask.Flask) -> None:
    @app.errorhandler(ClipsetError)
    def refused(error: ClipsetError) -> ResponseReturnValue:
        return {"error": str(error)}, 400

    @app.errorhandler(ValidationError)
    def malformed(error: ValidationError) -> ResponseReturnValue:
        first = error.errors()[0]
        field = next((part for part in reversed(first["loc"]) if isinstance(part, str)), "request")
        is_pattern = first["type"] == "string_pattern_mismatch"
        cause = "It holds an invisible control character" if is_pattern else first["msg"]
        return {"error": f"Correct the {field}. {cause}."}, 400

    @app.errorhandler(OSError)
    def unwritable(error: OSError) -> ResponseReturnValue:
        place = error.filename or "A file"
        return {"error": f"{place}: {error.strerror}. Close it elsewhere, or check the disk."}, 500

    @app.errorhandler(HTTPException)
    def unanswered(error: HTTPException) -> ResponseReturnValue:
        return {"error": error.description}, error.code or 500


def _send(mime: str, data: bytes) -> flask.Response:
    return flask.send_file(io.BytesIO(data), mime, max_age=BROWSER_CACHE_SECONDS)


def _serve_videos(app: flask.Flask, writing: Writing) -> None:
    stream_cache = writing.stream_cache

    def key_of(video: str, last_frame: int = 0) -> VideoKey:
        key = writing.editor.units.keys.get(video)
        if not key or last_frame >= len(stream_cache.stream(key).timeline):
            flask.abort(404, "There is no such video or frame.")
        return key

    @app.get("/api/videos/<video>")
    def times(video: str) -> ResponseReturnValue:
        timeline = stream_cache.stream(key_of(video)).timeline
        return {
            "frames": len(timeline),
            "duration": float(timeline.duration),
            "times": ((timeline.ticks - timeline.ticks[0]) * float(timeline.tick))
            .round(6)
            .tolist(),
            "piece_frames": browsing.piece_frames(timeline),
        }

    @app.get("/media/videos/<video>/frames/<int:number>.jpg")
    def frame(video: str, number: int) -> ResponseReturnValue:
        side = min(
            max(flask.request.args.get("side", FRAME_SIDE, int), SMALLEST_SIDE), LARGEST_SIDE
        )
        return _send(
            "image/jpeg", browsing.frame(stream_cache, key_of(video, number), number, side)
        )

    @app.get("/media/videos/<video>/thumbs/<int:number>.jpg")
    def thumbnail(video: str, number: int) -> ResponseReturnValue:
        return _send("image/jpeg", browsing.thumbnail(stream_cache, key_of(video, number), number))

    @app.get("/media/videos/<video>/play/<int:start>-<int:end>.mp4")
    def piece(video: str, start: int, end: int) -> ResponseReturnValue:
        key = key_of(video, end - 1)
        most = browsing.MOST_PIECES * browsing.piece_frames(stream_cache.stream(key).timeline)
        if len(stream_cache.videos[key].stills) == 1:
            flask.abort(404, "A photo cannot be played.")
        if not 0 < end - start <= most:
            flask.abort(400, f"A piece has from 1 to {most} frames. Ask for a shorter one.")
        return _send("video/mp4", browsing.playable(stream_cache, key, Span(start, end)))


def _serve_previews(app: flask.Flask, writing: Writing) -> None:
    media, keeping = writing.workspace.dataset.media, threading.Lock()
    clips: dict[str, CutClip] = {}
    previewed: dict[str, Medium] = {}

    def served(clip: CutClip) -> replies.Json:
        clips[name := "c" + files.digest(clip.entry.files)[:16]] = clip
        return replies.cut(clip, name, media)

    def part(given: str | Medium) -> replies.Json:
        if isinstance(given, str):
            return {"text": given}
        previewed.pop(name := hashlib.sha256(given[1]).hexdigest(), None)
        previewed[name] = given
        return {"url": f"/media/previewed/{name}", "mime": given[0]}

    @app.post("/api/shown")
    def shown() -> ResponseReturnValue:
        marked = _body(Form)
        answer_type = "text" if marked.at is None else "box"
        form = Form(clips=marked.clips, at=marked.at, question=MISSING, answer_type=answer_type)
        _, cut, _ = cut_clips(writing.editor, writing.pictures, FormEdit(question=form))
        return {
            "clips": list(map(served, cut[: len(form.clips)])),
            "frame": None if form.at is None else served(cut[-1]),
        }

    @app.post("/api/preview")
    def for_model() -> ResponseReturnValue:
        body = _body(_Previewing)
        if body.modality not in modalities_of(media):
            flask.abort(400, f"The dataset has no {body.modality}. Choose another modality.")
        made = preview(writing.editor, writing.pictures, body, body.modality, media)
        with keeping:
            while sum(len(data) for _, data in previewed.values()) > PREVIEWED_MEDIA_KEPT:
                del previewed[next(iter(previewed))]
            parts = list(map(part, made.example.parts))
        return {
            "modality": body.modality,
            "parts": parts,
            "samples": [[{"frame": n, "time": time} for n, time in clip] for clip in made.samples],
            "longest_gap": made.longest_gap,
            "options": made.example.choices,
            "warnings": made.warnings,
            "problem": made.problem,
        }

    @app.get("/media/previewed/<name>")
    def previewed_medium(name: str) -> ResponseReturnValue:
        return _send(*previewed.get(name) or flask.abort(404))

    @app.get("/media/<clip>/<name>")
    def medium(clip: str, name: str) -> ResponseReturnValue:
        if clip not in clips or name not in clips[clip].entry.files:
            flask.abort(404)
        return flask.send_from_directory(clips[clip].folder, name)


def _serve_questions(app: flask.Flask, writing: Writing, overview: replies.Overview) -> None:
    editor, reviewing, changing = writing.editor, writing.reviewing, threading.Lock()

    def new_state() -> replies.Json:
        return overview.state(flask.request.args.get("since"))

    @app.get("/api/state")
    def state() -> ResponseReturnValue:
        return new_state(), {"Cache-Control": "no-store"}

    @app.get("/api/questions/<key>")
    def question(key: str) -> ResponseReturnValue:
        file = editor.history.read()
        item = None if key in file.numbered() else reviewing.item(key)
        form, handle = (reviewing.form(item), item.handle) if item else (editor.form(key), key)
        row = overview.listed(handle, file.row(handle)) if handle else None
        grades = reviewing.grades_of(handle) if handle else 0
        reply = {"question": form.model_dump(), "row": row, "grades": grades}
        return reply, {"Cache-Control": "no-store"}

    @app.post("/api/save")
    def save() -> ResponseReturnValue:
        with changing:
            handle, warnings = reviewing.save(_body(FormEdit))
            return new_state() | {"handle": handle, "warnings": warnings}

    @app.post("/api/tag")
    def tag() -> ResponseReturnValue:
        body = _body(_Tagging)
        with changing:
            handles = editor.tag(body.handles, body.name, body.value)
            return new_state() | {"handles": handles}

    @app.post("/api/delete")
    def delete() -> ResponseReturnValue:
        with changing:
            editor.delete(_body(_Deleting).handle)
            return new_state()

    @app.post("/api/undo")
    def undo() -> ResponseReturnValue:
        with changing:
            editor.history.undo()
            return new_state()

    @app.post("/api/redo")
    def redo() -> ResponseReturnValue:
        with changing:
            editor.history.redo()
            return new_state()

    @app.post("/api/review")
    def review() -> ResponseReturnValue:
        body = _body(_Verdict)
        with changing:
            decide = reviewing.accept if body.verdict == "accept" else reviewing.reject
            decide(reviewing.item(body.key))
            return new_state()


def write(
    workspace: Workspace, pool: Pool, author: str, port: int, announce: Callable[[str], None]
) -> None:
    """Serve the page until interrupted. With the port 0, it is this author's last one."""
    writing = Writing(workspace, pool, author)
    videos = count(len(writing.stream_cache.videos), "video")
    serve(
        create_app(writing),
        f"{workspace.name}: {writing.author} writing",
        port,
        workspace.project.private / "ports.json",
        lambda address: announce(f"Write questions about {videos} at {address}"),
    )
