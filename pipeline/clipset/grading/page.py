"""`clipset grade`: by a person at the page, or by a model. The page knows clips by id alone."""

import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import flask
from flask.typing import ResponseReturnValue
from pydantic import BaseModel, Field, ValidationError

from clipset.answers import type_of
from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count
from clipset.errors import ClipsetError, SettingsError, SheetError
from clipset.evaluate.models.server import Server
from clipset.evaluate.runner import Tally
from clipset.evaluate.setup import Setup
from clipset.grading.agreement import is_click
from clipset.grading.grades import Grade, Grades, checked_answer
from clipset.grading.review import flagged_questions, review_items
from clipset.grading.session import Grading
from clipset.grading.sheet import FLAGS, Flag
from clipset.media.timeline import player_times
from clipset.pages.server import guarded_app
from clipset.project import Workspace
from clipset.records import OWN_TASK, LedgerEntry, Question, names

LONGEST_NOTE = 5000
WHOLE_CLIP = ""
"""What the page calls a clip, among the ids of that clip's questions."""


class _Submission(BaseModel):
    """A page sends only what it has changed."""

    clip_id: str
    answers: dict[str, str]
    notes: dict[str, Annotated[str, Field(max_length=LONGEST_NOTE)]] = {}
    notes_seen: dict[str, str] = {}
    """What each of `notes` was when the page last saw it."""
    flags: dict[str, Flag | Literal[""]] = {}


class Assignment:
    """One grader's work: the questions to answer, clip by clip, in an order of their own."""

    def __init__(self, grading: Grading, grades: Grades, queue: Iterable[Question]) -> None:
        self.grading, self.grades, self._prepared = grading, grades, grading.prepared
        self.title = f"{grading.workspace.name}: {grades.name}"
        self.is_ruling = grades.path == grading.workspace.settled
        self.questions = {question.question_id: question for question in queue}
        self.of_clip: dict[str, list[str]] = defaultdict(list)
        for question in sorted(self.questions.values(), key=self._place):
            self.of_clip[question.clip_id].append(question.question_id)
        self.shown = {
            clip.clip_id: clip
            for q in self.questions.values()
            for clip in self._prepared.clips_of(q)
        }
        self._remarks = defaultdict(list)
        for sheet in grading.sheets() if self.is_ruling else ():
            for about, remark in sheet.remarks().items():
                self._remarks[about].append(remark.unsigned)

    def _place(self, question: Question) -> tuple[float, str]:
        # Not by id, so that a grader's order outlives the key, as their grades do.
        entry = self._prepared.entry_of[question.clip_id]
        lot = files.digest(self.grades.name, entry.video_key, entry.span, *entry.excerpt.variant)
        return self.grading.certainty.get(entry.clip_id, 1), lot

    def described(self) -> dict[str, Any]:
        """The questions, the clips, and the grades so far, as the page takes them."""
        said = {name: getattr(self.grades, name) for name in ("answers", "notes", "flags")}
        # Once the owner has kept what was flagged, it needs an answer after all.
        said["flags"] = self.grades.open_flags(self.grading.adjudicator())
        said["kept"] = dict.fromkeys(self.grades.flags.keys() - said["flags"].keys(), True)
        clips = [
            _media(self.shown[clip_id])
            | {"tasks": question_ids}
            | {name: self._about(clip_id, texts) for name, texts in said.items()}
            for clip_id, question_ids in self.of_clip.items()
        ]
        tasks = {
            question_id: {
                "question": question.question,
                "choices": list(dict.fromkeys(question.options or ())),
                "rules": question.rules,
                "type": question.answer_type,
                "widget": type_of(question).widget,
                "others": [_media(self.shown[clip_id]) for clip_id in question.other_clip_ids],
            }
            for question_id, question in self.questions.items()
        }
        return {"title": self.title, "flags": FLAGS, "tasks": tasks, "clips": clips}

    def details(self, clip_id: str) -> dict[str, Any]:
        """When the clip's frames are shown. An adjudicator also gets the graders' remarks."""
        entry, prepared = self.shown[clip_id], self._prepared
        timeline = prepared.planner.timeline_of(entry.video_key).part(entry.span)
        remarks = {name: sorted(said) for name, said in self._about(clip_id, self._remarks).items()}
        return {
            "times": player_times(entry, timeline, prepared.dataset.media.fps),
            "remarks": remarks,
        }

    def _about(self, clip_id: str, found: Mapping[str, Any]) -> dict[str, Any]:
        ids = {clip_id: WHOLE_CLIP} | {q: q for q in self._prepared.annotations[clip_id].asked}
        return {name: found[about] for about, name in ids.items() if about in found}

    def is_whole(self, clip_id: str) -> bool:
        folder = self.grading.workspace.media / clip_id
        return all((folder / name).is_file() for name in self.shown[clip_id].files)

    def checked(self, question_id: str, typed: str) -> str:
        """The answer as a label, or a ValueError that says what is wrong with it."""
        question = self.questions[question_id]
        answer = checked_answer(typed, question, self.shown[question.clip_id])
        if self.is_ruling and is_click(question, answer):
            raise ValueError("A ruling needs a region. Drag a box over all that counts.")
        return answer


def create_app(assignment: Assignment) -> flask.Flask:
    app, token = guarded_app("grade.html")
    grading, grades, saving = assignment.grading, assignment.grades, threading.Lock()

    @app.get("/api/session")
    def session() -> ResponseReturnValue:
        with saving:
            try:
                grades.refresh()
            except ClipsetError as error:
                app.logger.error("%s", error)
            return assignment.described() | {"token": token}, {"Cache-Control": "no-store"}

    @app.get("/api/clips/<clip_id>")
    def details(clip_id: str) -> ResponseReturnValue:
        if clip_id not in assignment.shown or not assignment.is_whole(clip_id):
            flask.abort(404)
        return assignment.details(clip_id)

    @app.get("/media/<clip_id>/<name>")
    def medium(clip_id: str, name: str) -> ResponseReturnValue:
        if clip_id not in assignment.shown or name not in assignment.shown[clip_id].files:
            flask.abort(404)
        # File times would tell the order in which the clips were cut.
        folder, etag = grading.workspace.media / clip_id, assignment.shown[clip_id].files[name]
        return flask.send_from_directory(folder, name, etag=etag, last_modified=0)

    @app.post("/api/grades")
    def grade() -> ResponseReturnValue:
        try:
            sent = _Submission.model_validate_json(flask.request.get_data())
        except ValidationError:
            return {"error": "That is not a grade."}, 400
        named = {*sent.answers, *sent.notes, *(sent.flags.keys() - {WHOLE_CLIP})}
        if not (asked := assignment.of_clip.get(sent.clip_id)) or not named.issubset(asked):
            return {"error": "There is no such clip or question."}, 400
        shown = (clip_id for q in sent.answers for clip_id in assignment.questions[q].clip_ids)
        if not all(map(assignment.is_whole, shown)):
            return {"error": "This clip's media is missing. Run `clipset build`."}, 409
        try:
            answers = {q: assignment.checked(q, typed) for q, typed in sent.answers.items()}
        except ValueError as error:
            return {"error": str(error)}, 400
        flags: dict[str, str] = {about or sent.clip_id: flag for about, flag in sent.flags.items()}
        try:
            with saving:
                grades.refresh()
                unseen = _unseen_notes(sent, grades.notes)
                notes = {
                    about: " ".join(f"{unseen.get(about, '')} {text}".split())
                    for about, text in sent.notes.items()
                }
                grading.save(grades, Grade(answers, flags, notes))
        except (ClipsetError, OSError) as error:
            # The cause may name a source file, so only the terminal gets it.
            app.logger.error("%s", error)
            return {"error": "The grades file cannot be written. The terminal says why."}, 500
        return {"unseen_notes": unseen} if unseen else {}

    return app


def _unseen_notes(sent: _Submission, saved: Mapping[str, str]) -> dict[str, str]:
    """The saved notes that the submission would erase unread, as they come from another tab."""
    return {
        about: saved[about]
        for about, text in sent.notes.items()
        if about in saved
        and saved[about].split() != sent.notes_seen.get(about, "").split()
        and saved[about] not in text
    }


def _media(entry: LedgerEntry) -> dict[str, Any]:
    stills = names.frames_among(entry.files) or [
        name for name in entry.files if name != names.VIDEO
    ]
    video = names.VIDEO if names.VIDEO in entry.files else None
    return {"id": entry.clip_id, "video": video, "stills": stills}


def assign(
    grading: Grading,
    grader: str | None,
    *,
    is_model: bool = False,
    adjudicating: list[str] | None = None,
    unlabelled: bool = False,
    limit: int | None = None,
    suspects: bool = False,
) -> Assignment:
    """To adjudicate, give the graders' names in `adjudicating`. An empty list means all graders."""
    if adjudicating is not None:
        is_model = is_model or bool(grader and grading.grades(grader).is_model)
        disputes = grading.disputes(grading.agreement(grading.graders(adjudicating)))
        return Assignment(grading, grading.adjudicator(is_model=is_model), disputes)
    grades = grading.grades(str(grader), is_model=is_model)
    due = (
        _suspects(grading, limit)
        if suspects
        else grading.to_grade(unlabelled=unlabelled, limit=limit)
    )
    blind = [question for question in due if not grades.knows_answer(question.question_id)]
    if own := len(due) - len(blind):
        notice(
            f"{grades.name} is not asked the {count(own, 'question')} that they wrote or accepted, "
            "as they have seen the answer. Ask someone else to grade those."
        )
    return Assignment(grading, grades, blind)


def _suspects(grading: Grading, limit: int | None) -> list[Question]:
    """The strongest suspects, in the usual order, so that a place tells no rank."""
    flagged = flagged_questions(grading.prepared)
    doubted = [q for _, q, rows in flagged if any(row.finding == "suspect" for row in rows)]
    if not (chosen := {question.question_id for question in doubted[:limit]}):
        notice(f"No label is suspect. `clipset vet {grading.workspace.name} RUNS...` finds them.")
    return [question for question in grading.to_grade() if question.question_id in chosen]


def label_by_model(
    grading: Grading, server: "Server", setup: Setup
) -> tuple["Tally", Counter[str]]:
    """Ask about the clips that lack a label, and merge the answers as provisional model labels."""
    from clipset.evaluate.models.client import check_media
    from clipset.evaluate.runner import answers_of

    if setup.is_blind:
        raise SettingsError(
            "A model cannot label clips that it does not see. Choose another --modality."
        )
    workspace, prepared, unanswered = grading.workspace, grading.prepared, grading.unanswered()
    due = [question for question in unanswered if question.answer_type != "point"]
    if points := len(unanswered) - len(due):
        notice(
            f"The model is not asked {count(points, '`point` question')}: it would give a point, "
            f"and the label is a region. Draw it with `clipset grade {workspace.name} "
            "--grader YOU`."
        )

    check_media(server, (prepared.example(question, setup) for question in due))
    examples = (prepared.example(question, setup) for question in due)
    replies, tally = answers_of(server, examples, len(due), workspace.runs / "labels")
    answers = {}
    for question in (question for question in due if question.question_id in replies):
        about, entry = question.question_id, prepared.entry_of[question.clip_id]
        with suppress(ValueError):
            answers[about] = checked_answer(replies[about], question, entry)
    return tally, grading.take_models_labels(server.model, Grade(answers))


def begin_round(workspace: Workspace) -> Path:
    """Move all grades and rulings to rounds/N. The sheet keeps the labels merged from them."""
    home = workspace.grades.parent
    rulings = (
        workspace.settled,
        home / f".{workspace.settled.stem}.lock",
        home / OWN_TASK / workspace.settled.name,
    )
    with suppress(SheetError):  # Grades that no longer fit the choices are a reason to begin again.
        if flags := sum(item.kind == "flag" for item in review_items(workspace)):
            raise ClipsetError(
                f"A new round would release {count(flags, 'flagged question')} unreviewed. "
                f"First keep or reject each, with `clipset write {workspace.name} --author YOU`."
            )
    with workspace.locked():
        if not (present := [path for path in (workspace.grades, *rulings) if path.exists()]):
            raise SettingsError(f"{workspace.name} has no grades yet, so there is no round to end.")
        numbers = (int(path.name) for path in home.glob("rounds/*") if path.name.isdigit())
        folder = home / "rounds" / str(max(numbers, default=0) + 1)
        for path in present:
            (target := folder / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    return folder
