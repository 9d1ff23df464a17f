"""Grading away from the project: the folder that a grader gets, and the file that they return."""

import base64
import json
import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel, Field, StringConstraints, ValidationError

from clipset import pages
from clipset.base import files
from clipset.base.console import notice, progress
from clipset.base.text import fold, one_line, some
from clipset.building.prepared import PreparedDataset
from clipset.building.rows import attribution
from clipset.errors import ClipsetError, SettingsError
from clipset.grading.grades import Grade, checked_answer
from clipset.grading.page import LONGEST_NOTE, Assignment
from clipset.grading.session import Grading
from clipset.grading.sheet import Flag, gradable
from clipset.records.licenses import Catalogue

STATIC = Path(pages.__file__).with_name("static")
IMPORTED = re.compile(r'(?<=from ")\./([\w.]+)(?=")')
LARGEST_FILE = 50_000_000
Typed = Annotated[str, StringConstraints(max_length=LONGEST_NOTE)]


class _Said(BaseModel):
    """What a grader says of one question or one clip. An empty flag or note takes one back."""

    seen: str
    answer: Typed = ""
    flag: Flag | Literal[""] | None = None
    note: Typed | None = None


class _Returned(BaseModel):
    grader: str = Field(max_length=100)
    token: str
    saved: AwareDatetime
    said: dict[Annotated[str, Field(max_length=200)], _Said]


class Received(NamedTuple):
    grader: str
    new: int
    same: int
    not_counted: list[str]
    """Each answer or remark that was not taken, with the reason."""


def write_folder(assignment: Assignment, folder: Path) -> None:
    """Write the grading page and its clips, so that they open from disk."""
    prepared, shown = assignment.grading.prepared, sorted(assignment.shown)
    if missing := [clip_id for clip_id in shown if not assignment.is_whole(clip_id)]:
        raise ClipsetError(f"The media of {some(missing)} is missing. Run `clipset build`.")
    session = assignment.described()
    for clip in session["clips"]:
        clip |= {"answers": {}, "notes": {}, "flags": {}}
    grader, workspace = assignment.grades.name, prepared.workspace
    session |= {
        "grader": grader,
        "token": workspace.project.ids.grader_token(workspace.name, grader),
        "details": {clip_id: assignment.details(clip_id) for clip_id in shown},
        "seen": {about: _as_seen(prepared, about)[0] for about in (*shown, *assignment.questions)},
    }
    terms = {item.terms for item in prepared.labelled(assignment.shown.values())}
    with files.new_folder(folder) as new, progress("Copying", len(shown)) as advance:
        for clip_id in shown:
            for name in assignment.shown[clip_id].files:
                content = (workspace.media / clip_id / name).read_bytes()
                files.write(new / "media" / clip_id / name, content)
            advance(1)
        files.write(new / "CREDITS.txt", "\n".join(sorted(set(map(attribution, terms)))) + "\n")
        files.write(new / "index.html", _page(session))
        files.write(new / ".gitignore", "*\n")  # Git would keep these clips after a takedown.
    licenses = Catalogue(prepared.dataset.licenses).applying(terms)
    reasons = [f"is under {each.id}" for each in licenses if not each.clips_shareable]
    if reasons := ["has `use: private`"] * (prepared.dataset.use == "private") + reasons:
        notice(
            f"This footage may not be shared: it {some(reasons)}. Send the folder only to someone "
            "who has the right to see it."
        )


def _page(session: dict[str, object]) -> str:
    """grade.html as one file. A page on disk may load no module, so each is in its import map."""
    modules, due = {}, ["grade.js"]
    while due:
        if (name := due.pop()) not in modules:
            own = "on-disk.js" if name == "server.js" else name
            code = (STATIC / own).read_text(encoding="utf-8")
            due += IMPORTED.findall(code)
            encoded = base64.b64encode(IMPORTED.sub(r"\1", code).encode()).decode()
            modules[name] = f"data:text/javascript;charset=utf-8;base64,{encoded}"
    data = json.dumps(session).replace("<", "\\u003c")
    scripts = (
        f'<script type="application/json" id="session">{data}</script>\n'
        f'<script type="importmap">{json.dumps({"imports": modules})}</script>\n'
        '<script type="module">import "grade.js";</script>'
    )
    page = re.sub(
        r'<link rel="stylesheet" href="/static/(.*)">',
        lambda link: f"<style>{(STATIC / link[1]).read_text(encoding='utf-8')}</style>",
        (STATIC / "grade.html").read_text(encoding="utf-8"),
    )
    return re.sub(r"<script .*</script>", lambda _: scripts, page)


def _as_seen(prepared: PreparedDataset, about: str) -> list[str]:
    """Digests of a clip or a question as a grader sees it: today, then before it was mended."""
    if about in prepared.entry_of:
        return [files.digest(prepared.entry_of[about].footage)[:16]]
    question = prepared.asked[about].question
    shown = [clip.footage for clip in prepared.clips_of(question)], question.crop
    kind = question.answer_type, sorted(question.options or ())
    wordings = dict.fromkeys([question.question, *question.wordings])
    return [files.digest(shown, kind, wording)[:16] for wording in wordings]


def read_back(grading: Grading, path: Path, grader: str | None, *, is_model: bool) -> Received:
    """Take a returned file as its grader's grades."""
    prepared, workspace, sent = grading.prepared, grading.workspace, _returned(path)
    if sent.token != workspace.project.ids.grader_token(workspace.name, sent.grader):
        raise ClipsetError(
            f"{path} is not from a folder that this project made for {workspace.name}, or it was "
            "edited. Check the dataset's name, and ask for the file that the page saved."
        )
    if grader and fold(grader) != fold(sent.grader):
        raise SettingsError(f"{path} holds the grades of {sent.grader}, and not of {grader}.")
    latest = files.read_cached_json(dates := workspace.project.private / "returned.json")
    if sent.token in latest and datetime.fromisoformat(latest[sent.token]) > sent.saved:
        raise ClipsetError(f"A later file by {sent.grader} has been read, so {path} is not used.")
    grades = grading.grades(sent.grader, is_model=is_model)
    known = {*prepared.entry_of, *(asked.question.question_id for asked in gradable(prepared))}
    grade, same, not_counted = Grade(), 0, []
    for about, said in sent.said.items():
        asked = prepared.asked.get(about)
        named = (
            f"{one_line(about)} ({one_line(asked.question.question)})" if asked else one_line(about)
        )
        try:
            if about not in known or said.seen not in _as_seen(prepared, about):
                raise ValueError("it has changed or gone since the folder was made.")
            if asked and said.answer:
                entry = prepared.entry_of[asked.question.clip_id]
                answer = checked_answer(one_line(said.answer), asked.question, entry)
                same += (is_same := grades.answers.get(about) == answer)
                grade.answers |= {} if is_same else {about: answer}
        except ValueError as error:
            not_counted.append(f"{named}: {one_line(str(error))}")
            continue
        if said.flag not in (None, grades.flags.get(about, "")):
            grade.flags[about] = str(said.flag)
        if said.note is not None and one_line(said.note) != grades.notes.get(about, ""):
            grade.notes[about] = one_line(said.note)
    if grade.answers or grade.flags or grade.notes:
        grading.save(grades, grade)
    files.write_json(dates, latest | {sent.token: sent.saved.isoformat()})
    return Received(grades.name, len(grade.answers), same, not_counted)


def _returned(path: Path) -> _Returned:
    if not path.is_file() or path.stat().st_size > LARGEST_FILE:
        raise SettingsError(f"--from: {path} is no file of up to {LARGEST_FILE // 10**6} MB.")
    try:
        return _Returned.model_validate_json(files.read_text(path).content)
    except ValidationError:
        raise ClipsetError(
            f"{path} is not a file that the grading page saved, or it is damaged. Ask the grader "
            "to press 'Save answers', and to send that file as it is."
        ) from None
