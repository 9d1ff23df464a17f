"""Where evaluation meets a project: saved scores, and labels from a model."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from clipset import files
from clipset.config import PUZZLE_TASK
from clipset.console import notice
from clipset.errors import ClipsetError, SettingsError, WrongKey
from clipset.evaluate.examples import Example, exam_of
from clipset.evaluate.marking import Paper, mark
from clipset.evaluate.options import Setup
from clipset.evaluate.predictions import Prediction, read_predictions
from clipset.evaluate.prompts import Exam, fields_for
from clipset.evaluate.scores import Scores, score
from clipset.labels.grades import Grade
from clipset.project import Project, Workspace
from clipset.records import Row
from clipset.release.info import INFO
from clipset.release.manifest import media_fields, media_of
from clipset.release.reader import Release
from clipset.stages.grading import Grading
from clipset.stages.planning import read_plan

if TYPE_CHECKING:
    from clipset.evaluate.runner import Server, Tally


def owner_of(release: Release) -> Workspace | None:
    """The dataset in the project at hand that the release was made from."""
    try:
        project = Project.find()
        workspace = project.workspace(release.info.name)
        own = not release.is_bare and project.ids.fingerprint() == release.info.key_fingerprint
    except WrongKey as error:
        notice(str(error))
        return None
    except SettingsError:
        return None
    return workspace if own else None


def score_files(
    release: Release, paths: list[Path], *, save: bool = False, question: str | None = None
) -> Scores:
    workspace, exam = owner_of(release), exam_of(release, question)
    if save and not workspace:
        raise SettingsError(
            f"--save works only in the project that built {release.info.name}. "
            "Change to its folder."
        )
    rows = _with_withheld_answers(workspace, release.rows) if workspace else release.rows
    papers = mark(
        exam, rows, (prediction for path in paths for prediction in read_predictions(path))
    )
    if not papers:
        raise ClipsetError(f"There are no replies in {', '.join(map(str, paths))}.")
    if save and workspace:
        _save(workspace, papers)
    return score(exam, rows, papers)


def _with_withheld_answers(workspace: Workspace, rows: list[Row]) -> list[Row]:
    if all(row["answer"] is not None for row in rows):
        return rows
    answers = {
        video.puzzle.fingerprint: video.labels[PUZZLE_TASK].value
        for video in read_plan(workspace).videos
        if video.puzzle
    }
    known = ((row, row["answer"] or answers.get(row["fingerprint"])) for row in rows)
    return [row | {"answer": answer, PUZZLE_TASK: answer} for row, answer in known]


def _save(workspace: Workspace, papers: list[Paper]) -> None:
    """A file for each model, task and setup. New replies replace a clip's earlier ones."""
    with workspace.locked():
        for paper in (paper for paper in papers if paper.marks):
            setup = files.digest(paper.model, paper.setup)[:8]
            path = workspace.scores / f"{slug(paper.model)}-{paper.task}-{setup}.jsonl"
            kept = (
                [one for one in read_predictions(path) if one.clip_id not in paper.marks]
                if path.exists()
                else []
            )
            kept += [one.prediction for marks in paper.marks.values() for one in marks]
            kept.sort(key=lambda one: str(one.clip_id))
            files.write(path, "".join(one.line() for one in kept), durable=True)


def pinned_reference(release: Release, typed: str) -> str:
    """How an environment finds the release: on the Hub if it is there, else in its folder."""
    if "/" in typed and "@" in typed and not Path(typed).is_dir():
        return typed
    if (workspace := owner_of(release)) and workspace.dataset.hub.repo:
        pushed = workspace.pushed / release.info.version / INFO
        if pushed.is_file() and files.checksum(pushed) == files.checksum(release.root / INFO):
            return f"{workspace.dataset.hub.repo}@{release.info.version}"
    return str(release.root.resolve())


def label_by_model(
    grading: Grading, server: "Server", setup: Setup
) -> tuple["Tally", Counter[str]]:
    """Ask about the clips that lack a label, and merge the answers as provisional model labels."""
    from clipset.evaluate.runner import asked, run

    workspace, exam = grading.workspace, Exam.of(grading.workspace.dataset)
    due = [(entry, task) for task in exam.tasks for entry in grading.lacking_labels(task)]
    rows = {entry.clip_id: {"clip_id": entry.clip_id} | media_fields(entry) for entry, _ in due}

    def examples() -> Iterator[Example]:
        for entry, task in due:
            row = rows[entry.clip_id]
            fields = fields_for(row, setup)
            if not all(row[field] for field in fields):
                raise SettingsError(
                    f"{workspace.name} has no {setup.modality}. Choose another --modality."
                )
            stored = {
                path: (workspace.prepared / path).read_bytes() for path, _ in media_of(row, fields)
            }
            example = Example.of(exam, row, stored, task, setup)
            current[entry.clip_id, task] = Prediction(**asked(example), model=server.model)
            yield example

    current: dict[tuple[str | None, str | None], Prediction] = {}
    out = workspace.runs / f"labels-{slug(server.model)}.jsonl"
    tally = run(examples(), len(due), server, out)

    answers: dict[str, dict[str, str]] = defaultdict(dict)
    for reply in read_predictions(out):
        call = current.get((reply.clip_id, reply.task))
        if (
            call
            and not reply.failed
            and (call.media_digest, call.prompt_digest) == (reply.media_digest, reply.prompt_digest)
        ):
            clip_id, task = str(reply.clip_id), str(reply.task)
            if value := exam.parse(str(reply.response), rows[clip_id], task, setup).value:
                answers[clip_id][task] = value
    if not answers:
        return tally, Counter()
    grades = grading.grades(f"model-{slug(server.model)}"[:64], is_model=True)
    grading.save(
        grades,
        [(e, Grade(answers[e.clip_id])) for e in grading.gradable.entries if e.clip_id in answers],
    )
    return tally, grading.write([grades])


def slug(model: str) -> str:
    return re.sub(r"[^\w.-]+", "-", model).strip("-.")[:80] or "model"
