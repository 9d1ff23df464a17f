"""`clipset score`: marking replies, and keeping them in the project."""

from pathlib import Path

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import slug
from clipset.building.planning import read_plan
from clipset.errors import ClipsetError, SettingsError, WrongKey
from clipset.evaluate.examples import benchmark_of
from clipset.evaluate.marking import MarkedRun, mark
from clipset.evaluate.predictions import read_predictions
from clipset.evaluate.scores import Scores, score
from clipset.project import Project, Workspace
from clipset.records import Row
from clipset.release.reader import Release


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
    workspace, benchmark = owner_of(release), benchmark_of(release, question)
    if save and not workspace:
        raise SettingsError(
            f"--save works only in the project that built {release.info.name}. "
            "Change to its folder."
        )
    rows = _with_withheld_answers(workspace, release.rows) if workspace else release.rows
    runs = mark(
        benchmark, rows, (prediction for path in paths for prediction in read_predictions(path))
    )
    if not runs:
        raise ClipsetError(f"There are no replies in {', '.join(map(str, paths))}.")
    if save and workspace:
        _save(workspace, runs)
    return score(benchmark, rows, runs)


def _with_withheld_answers(workspace: Workspace, rows: list[Row]) -> list[Row]:
    if all(row["answer"] is not None for row in rows):
        return rows
    task = workspace.dataset.first_task
    answers = {
        video.own_question.fingerprint: video.labels[task].value
        for video in read_plan(workspace).videos
        if video.own_question
    }
    known = ((row, row["answer"] or answers.get(row["fingerprint"])) for row in rows)
    return [row | {"answer": answer, task: answer} for row, answer in known]


def _save(workspace: Workspace, runs: list[MarkedRun]) -> None:
    """A file for each model, task and setup. New replies replace a clip's earlier ones."""
    with workspace.locked():
        for run in (run for run in runs if run.marks):
            setup = files.digest(run.model, run.setup)[:8]
            path = workspace.scores / f"{slug(run.model)}-{run.task}-{setup}.jsonl"
            kept = (
                [one for one in read_predictions(path) if one.clip_id not in run.marks]
                if path.exists()
                else []
            )
            kept += [one.prediction for marks in run.marks.values() for one in marks]
            kept.sort(key=lambda one: str(one.clip_id))
            files.write(path, "".join(one.line() for one in kept), durable=True)
