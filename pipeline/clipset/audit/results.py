"""What the saved results of models add to a release."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import islice

from clipset.base import files
from clipset.config import Dataset
from clipset.evaluate.difficulty import rate
from clipset.evaluate.figures import Score
from clipset.evaluate.judge.verdicts import VerdictFolder, Verdicts
from clipset.evaluate.marking import MarkedRun, mark
from clipset.evaluate.predictions import public_names, read_predictions
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.scores import blind_scores, score
from clipset.packing.contents import Result
from clipset.packing.rows import set_per_task
from clipset.project import Workspace
from clipset.records import Question, Row
from clipset.release.manifest import tested_rows


def saved_runs(
    workspace: Workspace, rows: list[Row], benchmark: Benchmark | None = None
) -> list[MarkedRun]:
    """Mark the saved replies against the current rows. Replies to removed tasks are ignored."""
    benchmark = benchmark or Benchmark.of(workspace.dataset)
    paths = (
        workspace.scores / name for name in files.walk(workspace.scores) if name.endswith(".jsonl")
    )
    saved = (
        prediction
        for path in paths
        for prediction in read_predictions(path)
        if not prediction.task or prediction.task in benchmark.task_names
    )
    return mark(benchmark, rows, saved)


def project_verdicts(workspace: Workspace) -> VerdictFolder:
    return VerdictFolder(workspace.verdicts, workspace.project.ids.verdict_secret())


def add_difficulty(dataset: Dataset, rows: list[Row], runs: list[MarkedRun]) -> None:
    for task in dataset.tasks:
        ratings = rate(runs, task)
        for row in rows:
            if rating := ratings.get(row["clip_id"]):
                set_per_task(
                    row, dataset, task, difficulty=rating.difficulty, unstable=rating.unstable
                )


def with_difficulty(questions: list[Question], runs: list[MarkedRun]) -> list[Question]:
    ratings = {task: rate(runs, task) for task in {question.task for question in questions}}
    return [
        replace(question, difficulty=rating.difficulty, unstable=rating.unstable)
        if (rating := ratings[question.task].get(question.key))
        else question
        for question in questions
    ]


def card_results(
    dataset: Dataset,
    rows: list[Row],
    runs: list[MarkedRun],
    benchmark: Benchmark | None = None,
    verdicts: Verdicts | None = None,
) -> list[Result]:
    """Results for each task: full runs (best first), partial runs, then blind baselines."""
    benchmark, rows = benchmark or Benchmark.of(dataset), tested_rows(rows)
    clips = {row["clip_id"] for row in rows}
    names = public_names({run.model for run in runs})
    parts = [replace(run.on(clips), model=names[run.model]) for run in runs]
    scores = score(benchmark, rows, [part for part in parts if part.marks], verdicts=verdicts)
    questions, results = benchmark.questions(rows), []
    about = {
        (part.model, part.task): marks[-1].prediction.model_dump(include={"kind", "method"})
        for part in parts
        for marks in islice(part.marks.values(), 1)
    }
    for task in benchmark.task_names:
        asked = [question for question in questions if question.task == task]
        grouped = len({question.group for question in asked}) < len(asked)
        models = [
            _result(task, model, task_score, len(asked), grouped).model_copy(
                update=about.get((model.partition(" [")[0], task))
            )
            for model, tasks in scores.items()
            if (task_score := tasks.get(task)) and task_score.accuracy is not None
        ]
        results += sorted(
            models, key=lambda result: (result.partial, 0 if result.partial else -result.accuracy)
        )
        results += [
            Result(task=task, model=f"{name} answer", setup="blind", n=len(asked), accuracy=share)
            for name, share in (blind_scores(asked) if asked else {}).items()
        ]
    return results


def _result(task: str, model: str, task_score: Score, total: int, grouped: bool) -> Result:
    blind = task_score.ablations.get("text_only")
    return Result(
        task=task,
        model=model,
        setup=task_score.setup,
        n=task_score.n,
        accuracy=task_score.accuracy or 0,
        judged_accuracy=task_score.judged_accuracy,
        judge=task_score.judge,
        wilson=task_score.clustered if grouped else task_score.wilson,
        text_only=blind.accuracy if blind else None,
        text_only_invites_unclear=bool(blind and blind.invites_unclear),
        recall=task_score.recall,
        metrics=task_score.headline_metrics(),
        partial=task_score.n < total,
        cut_off_wrong=task_score.cut_off_wrong,
        drafted=task_score.drafted,
        vetted=task_score.vetted,
    )


def public_results(
    results: list[Result],
    withheld_tasks: Collection[str],
    chances: Mapping[str, float] | None = None,
) -> list[Result]:
    """Where a task is scored on withheld answers, only the totals of models are published.

    The score of a random answer can tell the answers too, so it is taken from `chances`.
    """
    public = []
    for result in results:
        if result.task not in withheld_tasks:
            public.append(result)
        elif result.wilson:
            public.append(result.model_copy(update={"recall": {}}))
        elif result.model == "random answer" and chances and result.task in chances:
            public.append(result.model_copy(update={"accuracy": chances[result.task]}))
    return public
