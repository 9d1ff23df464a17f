"""`clipset eval` and `clipset score`: marking runs and submissions, and saving the results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import shows_withheld, slug
from clipset.building.planner import read_plan
from clipset.building.releases import owner_of
from clipset.errors import AnswersWithheld, ClipsetError, SettingsError, problem_list
from clipset.evaluate.examples import Selection, benchmark_of
from clipset.evaluate.figures import Scores
from clipset.evaluate.judge import FOLDER, VerdictFolder, Verdicts
from clipset.evaluate.marking import (
    MarkedRun,
    conventions_in_doubt,
    mark,
    name_in,
    read_in,
    without_flagged,
)
from clipset.evaluate.models.client import check_media
from clipset.evaluate.models.server import Server
from clipset.evaluate.predictions import Prediction, read_predictions
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.runner import Tally, fields_of, run_model
from clipset.evaluate.scores import FAILURES_SHOWN, ranks_in_doubt, score
from clipset.evaluate.setup import DEFAULT_COORDINATES, Options
from clipset.evaluate.submission import Submission, Total, read_submission, total_of
from clipset.project import Workspace
from clipset.records import Question, Row, question_id
from clipset.records.finding import faults_named
from clipset.release.info import INFO
from clipset.release.reader import Release
from clipset.results.summary import project_verdicts


def score_files(
    release: Release,
    paths: list[Path],
    *,
    save: bool = False,
    question: str | None = None,
    by: Sequence[str] = (),
    all_failures: bool = False,
    coordinates: str | None = None,
    cut_off_wrong: bool = False,
    without: Sequence[str] = (),
) -> Scores:
    faults = faults_named(without, "--without")
    workspace = owner_of(release)
    if save and not workspace:
        raise SettingsError(
            f"--save works only in the project that built {release.info.name}. "
            "Change to its folder."
        )
    rows = release.rows
    benchmark, runs = mark_files(release, workspace, paths, question, coordinates, cut_off_wrong)
    verdicts = Verdicts.read(list(verdict_folders(workspace, paths)))
    if workspace and not verdicts and any(f.current.exists() for f in verdict_folders(None, paths)):
        notice(
            "The verdicts beside these replies were made outside this project, so they are not "
            "used. Run `clipset judge` here."
        )
    asked, counted = without_flagged(benchmark, runs, faults) if faults else (benchmark, runs)
    scores = score(asked, rows, counted, by, None if all_failures else FAILURES_SHOWN, verdicts)
    for tasks in scores.values():
        for task, result in tasks.items():
            tasks[task] = result.model_copy(update={"without": faults})
    doubts = conventions_in_doubt(benchmark.questions(rows), runs) if benchmark.has_places else ()
    for warning in (*doubts, *ranks_in_doubt(scores)):
        notice(warning)
    hidden = {q.question_id: q.split for q in release.questions if q.answer is None}
    if splits := sorted({hidden[key] for run in runs for key in run.marks if key in hidden}):
        notice(shows_withheld(splits, "These scores"))
    if save and workspace:
        _save(workspace, runs)
    return scores


def mark_files(
    release: Release,
    workspace: Workspace | None,
    paths: Sequence[Path],
    question: str | None,
    coordinates: str | None,
    cut_off_wrong: bool = False,
) -> tuple[Benchmark, list[MarkedRun]]:
    """Mark the replies in `paths`. The owner's workspace supplies the withheld answers."""
    benchmark = benchmark_of(release, question)
    rows = release.rows
    if workspace and any(asked.answer is None for asked in release.questions):
        benchmark = replace(benchmark, listed=with_withheld_answers(workspace, release))
    runs = mark(benchmark, rows, read_replies(benchmark, paths, coordinates, cut_off_wrong))
    if not runs:
        raise ClipsetError(f"There are no replies in {', '.join(map(str, paths))}.")
    return benchmark, runs


def read_replies(
    benchmark: Benchmark, paths: Sequence[Path], coordinates: str | None, cut_off_wrong: bool
) -> Iterator[Prediction]:
    if coordinates:
        Options.parse(coordinates=coordinates)
    replies = (prediction for path in paths for prediction in read_predictions(path))
    if cut_off_wrong:
        replies = (prediction.counting_cut_off() for prediction in replies)
    if benchmark.has_places:
        replies = (read_in(prediction, coordinates) for prediction in replies)
    return replies


def verdict_folders(
    workspace: Workspace | None, paths: Sequence[Path]
) -> dict[VerdictFolder, list[Path]]:
    """Where the verdicts on each file of replies are kept.

    The owner keeps them in the project, and never beside the replies. That folder may be shared
    with whoever sent them, who must neither learn an answer nor supply a verdict.
    """
    if workspace:
        return {project_verdicts(workspace): list(paths)}
    beside = defaultdict(list)
    for path in paths:
        beside[VerdictFolder(path.absolute().parent / FOLDER)].append(path)
    return dict(beside)


def with_withheld_answers(workspace: Workspace, release: Release) -> list[Question]:
    known: dict[str, Row] = {}
    if release.info.format < 2:
        # Only puzzles were withheld, and the plan has their answers.
        task = workspace.dataset.first_task
        answers = {
            video.own_question.fingerprint: {"answer": video.labels[task].value}
            for video in read_plan(workspace).videos
            if video.own_question
        }
        known = {
            question_id(r.clip_id, task): answers.get(r["fingerprint"], {}) for r in release.rows
        }
    pushed = workspace.pushed / release.info.version
    for folder, kept in (
        (pushed, pushed / workspace.withheld.name),
        (workspace.release, workspace.withheld),
    ):
        if kept.is_file() and (folder / INFO).is_file() and Release(folder).info == release.info:
            known = files.read_cached_json(kept)
    if not known and workspace.withheld.is_file():
        notice("This release is not the project's latest, so the latest answers are used.")
        known = files.read_cached_json(workspace.withheld)
    return [
        replace(question, **known.get(question.question_id, {})) for question in release.questions
    ]


def _save(workspace: Workspace, runs: list[MarkedRun]) -> None:
    """Save one file for each model, task and setup. New replies replace a clip's earlier ones."""
    with workspace.locked():
        for run in (run for run in runs if run.marks):
            # Replies that are read again in another convention replace their earlier reading.
            asked = run.setup.as_asked.coordinates
            unlisted = (
                run.setup.option_seed,
                None if asked == DEFAULT_COORDINATES else asked,
            )
            given: list[object] = [part for part in unlisted if part is not None]
            given += [f"frames {run.setup.max_frames}"] if run.setup.max_frames else []
            # A blind run with the earlier prompt keeps its file, and a new one takes another.
            given += ["must guess"] if run.setup.is_blind and not run.setup.invites_unclear else []
            given += ["eval.yaml"] if run.setup.inspect_prompt else []
            setup = files.digest(run.model, run.setup, *given)[:8]
            path = workspace.scores / f"{slug(run.model)}-{run.task}-{setup}.jsonl"
            earlier = read_predictions(path) if path.exists() else ()
            new = [marked.prediction for marks in run.marks.values() for marked in marks]
            replaced = set(map(name_in, new))
            kept = [reply for reply in earlier if name_in(reply) not in replaced] + new
            kept.sort(key=lambda reply: (str(reply.clip_id), str(reply.question_id)))
            files.write(path, "".join(reply.line() for reply in kept), durable=True)


def check_replies(
    release: Release,
    paths: Sequence[Path],
    coordinates: str | None = None,
    cut_off_wrong: bool = False,
) -> Submission:
    benchmark = benchmark_of(release)
    replies = read_replies(benchmark, paths, coordinates, cut_off_wrong)
    return read_submission(benchmark, release.rows, replies)


def score_total(
    release: Release,
    paths: Sequence[Path],
    coordinates: str | None = None,
    cut_off_wrong: bool = False,
) -> Total:
    """The rounded accuracy of a complete submission. No judge is used, and nothing is saved."""
    submission = check_replies(release, paths, coordinates, cut_off_wrong)
    if faults := [f"{f.message} {f.fix}" for f in submission.findings() if f.level == "fail"]:
        raise ClipsetError(problem_list("The submission", faults))
    if submission.required == 1:
        raise ClipsetError("The total of one question would tell its answer. Withhold more.")
    benchmark = benchmark_of(release)
    if any(question.answer is None for question in release.questions):
        if not (workspace := owner_of(release)):
            raise AnswersWithheld
        benchmark = replace(benchmark, listed=with_withheld_answers(workspace, release))
    runs = mark(benchmark, release.rows, submission.replies)
    right = [marks[0].right for run in runs for marks in run.marks.values()]
    if len(right) < submission.required:
        raise ClipsetError(
            f"This project lacks some answers of version {release.info.version}. "
            "Run `dvc pull`, or score in the clone that pushed it."
        )
    return total_of(right)


@dataclass(frozen=True)
class Evaluation:
    replies: Path
    calls: Tally
    scores: Scores
    """The scores of the replies. Empty if no call succeeded."""


def evaluate_model(
    release: Release,
    server: Server,
    options: Options,
    *,
    repeats: int = 1,
    ablate: bool = False,
    out: Path | None = None,
    cut_off_wrong: bool = False,
) -> Evaluation:
    selection = Selection(release, options)
    check_media(server, selection.examples())
    ablations = selection.ablations() if ablate else []
    name = f"{server.file_stem}-t{server.temperature:g}.jsonl"
    out = out or Path("runs", slug(release.info.name), name)
    calls = run_model(
        selection.examples(ablations),
        selection.calls(ablations),
        server,
        out,
        repeats,
        seed=options.seed,
        cut_off_wrong=cut_off_wrong,
        samples=selection.samples(),
        plan=(fields_of(selection.benchmark, *call) for call in selection.planned(ablations)),
    )
    replied = calls.answered or calls.resumed
    scores = score_files(release, [out], question=options.question) if replied else {}
    return Evaluation(out, calls, scores)
