"""What the saved results of models add to a release."""

from collections import defaultdict

from clipset.answers import ANSWER_TYPES
from clipset.base import files
from clipset.config import Dataset
from clipset.evaluate.difficulty import rate
from clipset.evaluate.marking import MarkedRun, mark
from clipset.evaluate.predictions import public_name, read_predictions
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.scores import baselines, blind_scores, score
from clipset.packing.contents import Result
from clipset.packing.rows import set_per_task
from clipset.project import Workspace
from clipset.records import Row
from clipset.release.manifest import tested_rows


def saved_runs(workspace: Workspace, rows: list[Row]) -> list[MarkedRun]:
    """The saved replies, marked against today's rows. Any for a removed task are ignored."""
    benchmark = Benchmark.of(workspace.dataset)
    paths = (
        workspace.scores / name for name in files.walk(workspace.scores) if name.endswith(".jsonl")
    )
    saved = (
        one
        for path in paths
        for one in read_predictions(path)
        if not one.task or one.task in benchmark.tasks
    )
    return mark(benchmark, rows, saved)


def add_difficulty(dataset: Dataset, rows: list[Row], runs: list[MarkedRun]) -> None:
    for task in dataset.tasks:
        ratings = rate(runs, task)
        for row in rows:
            if rating := ratings.get(row["clip_id"]):
                set_per_task(
                    row, dataset, task, difficulty=rating.difficulty, unstable=rating.unstable
                )


def baselines_by_type(dataset: Dataset, rows: list[Row]) -> dict[str, dict[str, float]]:
    of_type = defaultdict(list)
    for question in Benchmark.of(dataset).questions(tested_rows(rows)):
        of_type[question.answer_type].append(question)
    return {name: blind_scores(of_type[name]) for name in ANSWER_TYPES if name in of_type}


def card_results(dataset: Dataset, rows: list[Row], runs: list[MarkedRun]) -> list[Result]:
    """The models, best first, then the baselines that look at nothing."""
    benchmark, tested = Benchmark.of(dataset), tested_rows(rows)
    clips = {row["clip_id"] for row in tested}
    scores = score(benchmark, tested, [part for run in runs if (part := run.on(clips)).marks])
    results = []
    for task in dataset.tasks if tested else ():
        models = [
            Result(
                task=task,
                model=public_name(model),
                setup=one.setup,
                n=one.n,
                accuracy=one.accuracy,
                wilson=one.wilson,
                text_only=one.ablations["text_only"].accuracy
                if "text_only" in one.ablations
                else None,
            )
            for model, tasks in scores.items()
            if (one := tasks.get(task)) and one.accuracy is not None
        ]
        results += sorted(models, key=lambda result: -result.accuracy)
        results += [
            Result(task=task, model=f"{name} answer", setup="blind", n=len(tested), accuracy=share)
            for name, share in baselines(benchmark, tested, task).items()
        ]
    return results
