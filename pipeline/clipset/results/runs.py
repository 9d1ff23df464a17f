"""`clipset eval` and `clipset score`: marking runs and submissions, and saving the results."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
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
    off_scale,
    read_in,
    without_flagged,
)
from clipset.evaluate.models.client import check_media
from clipset.evaluate.models.server import Server
from clipset.evaluate.predictions import Prediction, read_predictions
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.runner import Tally, earlier_replies, fields_of, run_model
from clipset.evaluate.scores import FAILURES_SHOWN, ranks_in_doubt, score
from clipset.evaluate.setup import Options
from clipset.evaluate.submission import Submission, Total, read_submission, total_of
from clipset.project import Workspace
from clipset.project.history import History
from clipset.records import Row, question_id
from clipset.records.finding import faults_named
from clipset.release.info import INFO
from clipset.release.reader import Release
from clipset.results.summary import project_verdicts, saved_files


def score_files(
    release: Release,
    paths: list[Path],
    *,
    save: bool = False,
    question: str | None = None,
    by: Sequence[str] = (),
    all_failures: bool = False,
    coordinates: str | None = None,
    cut_off_wrong: bool = True,
    without: Sequence[str] = (),
    model: str | None = None,
) -> Scores:
    faults = faults_named(without, "--without")
    workspace = owner_of(release)
    if save and not workspace:
        raise SettingsError(
            f"--save works only in the project that built {release.info.name}. "
            "Change to its folder."
        )
    rows = release.rows
    benchmark, runs = mark_files(
        release, workspace, paths, question, coordinates, cut_off_wrong, model
    )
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
    misread = list(off_scale(benchmark.listed, runs))
    if save and misread:
        raise ClipsetError(f"Nothing was saved. {' '.join(misread)}")
    for warning in (
        *misread,
        *conventions_in_doubt(benchmark.listed, runs),
        *ranks_in_doubt(scores),
    ):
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
    cut_off_wrong: bool = True,
    model: str | None = None,
) -> tuple[Benchmark, list[MarkedRun]]:
    """Mark the replies in `paths`. The owner's workspace supplies the withheld answers."""
    benchmark = benchmark_of(release, question)
    rows = release.rows
    if workspace and any(asked.answer is None for asked in release.questions):
        benchmark = with_withheld_answers(benchmark, workspace, release)
    runs = mark(benchmark, rows, read_replies(benchmark, paths, coordinates, cut_off_wrong, model))
    if not runs:
        raise ClipsetError(f"There are no replies in {', '.join(map(str, paths))}.")
    return benchmark, runs


def read_replies(
    benchmark: Benchmark,
    paths: Sequence[Path],
    coordinates: str | None,
    cut_off_wrong: bool,
    model: str | None = None,
) -> Iterator[Prediction]:
    if coordinates:
        Options.parse(coordinates=coordinates)
    replies = (prediction for path in paths for prediction in read_predictions(path, model))
    if not cut_off_wrong:
        replies = (prediction.as_failed for prediction in replies)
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


def with_withheld_answers(
    benchmark: Benchmark, workspace: Workspace, release: Release
) -> Benchmark:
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
    is_built = (workspace.release / INFO).is_file()
    pushed = None if release.root == workspace.release else History(workspace).holding(release)
    if pushed and release.info.format > 1:
        if pushed.answers is None:
            raise ClipsetError(
                f"This clone lacks the withheld answers of version {pushed.number}. "
                "Run `dvc pull`, or score in the clone that pushed it."
            )
        known = pushed.answers
    elif is_built and not known:
        if Release(workspace.release).info != release.info:
            notice("This release is not in the project's history, so the latest answers are used.")
        known = files.read_cached_json(workspace.withheld)
    listed = [replace(q, **known.get(q.question_id, {})) for q in benchmark.listed]
    return replace(benchmark, listed=listed)


def _save(workspace: Workspace, runs: list[MarkedRun]) -> None:
    """Keep one file for each run and task. New replies replace a question's earlier ones."""
    with workspace.locked():
        saved = {path: read_predictions(path) for path in saved_files(workspace)}
        for run in (run for run in runs if run.marks):
            new = [mark.prediction for mark in run.all_marks]
            name = f"{slug(run.model)}-{run.task}-{files.digest(run.run)[:8]}.jsonl"
            holding = [path for path in saved if any(_is_of(run, old) for old in saved[path])]
            replaced = set(map(name_in, new))
            known = {name_in(old) for path in holding for old in saved[path] if _is_of(run, old)}
            failed = (call for call in run.unanswered if name_in(call) not in known)
            # The server's own words may hold its address.
            new += [call.model_copy(update={"error": "the call failed"}) for call in failed]
            for path in holding or [workspace.scores / name]:
                kept = [
                    old.model_copy(update={"server": run.run.server}) if _is_of(run, old) else old
                    for old in saved.get(path, ())
                    if not (_is_of(run, old) and name_in(old) in replaced)
                ]
                saved[path], new = kept + new, []
                saved[path].sort(key=lambda reply: (str(reply.clip_id), str(reply.question_id)))
                files.write(path, "".join(reply.line() for reply in saved[path]), durable=True)


def _is_of(run: MarkedRun, saved: Prediction) -> bool:
    """Whether a saved reply belongs to this run, also if it was read in another convention."""
    return saved.task == run.task and saved.model == run.model and run.run.continues(saved.run)


def check_replies(
    release: Release,
    paths: Sequence[Path],
    coordinates: str | None = None,
    cut_off_wrong: bool = True,
) -> Submission:
    benchmark = benchmark_of(release)
    replies = read_replies(benchmark, paths, coordinates, cut_off_wrong)
    return read_submission(benchmark, release.rows, replies)


def score_total(
    release: Release,
    paths: Sequence[Path],
    coordinates: str | None = None,
    cut_off_wrong: bool = True,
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
        benchmark = with_withheld_answers(benchmark, workspace, release)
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
    cut_off_wrong: bool = True,
) -> Evaluation:
    selection = Selection(release, options)
    # Each request is checked again as it is sent. Decoding every clip twice would be slow.
    check_media(server, islice(selection.examples(), 1 if selection.setup.decodes else None))
    ablations = selection.ablations() if ablate else []

    def file_of(server: Server) -> Path:
        temperature = "" if server.temperature is None else f"-t{server.temperature:g}"
        return out or Path(
            "runs", slug(release.info.name), f"{server.file_stem}{temperature}.jsonl"
        )

    def has_replies(server: Server) -> bool:
        ours = server.model, server.variant, server.temperature
        return any(
            (r.model, r.variant, r.temperature) == ours for r in earlier_replies(file_of(server))
        )

    server = server.as_stored(has_replies)
    out = file_of(server)
    calls = run_model(
        selection.examples(ablations),
        selection.calls(ablations),
        server,
        out,
        repeats,
        cut_off_wrong=cut_off_wrong,
        samples=selection.samples(),
        plan=(fields_of(selection.benchmark, *call) for call in selection.planned(ablations)),
    )
    replied = calls.answered or calls.resumed
    if not replied:
        return Evaluation(out, calls, {})
    scores = score_files(release, [out], question=options.question, cut_off_wrong=cut_off_wrong)
    return Evaluation(out, calls, scores)
