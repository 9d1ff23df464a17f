"""What the saved results of models add to a release."""

from clipset import files
from clipset.config import Dataset
from clipset.evaluate.difficulty import rate
from clipset.evaluate.marking import Paper, mark
from clipset.evaluate.predictions import public_name, read_predictions
from clipset.evaluate.prompts import Exam
from clipset.evaluate.scores import baselines, score
from clipset.project import Workspace
from clipset.puzzles import FAMILIES
from clipset.records import Row
from clipset.release.contents import Result
from clipset.release.manifest import set_per_task, tested_rows


def saved_papers(workspace: Workspace, rows: list[Row]) -> list[Paper]:
    """The saved replies, marked against today's rows. Any for a removed task are ignored."""
    exam = Exam.of(workspace.dataset)
    paths = (
        workspace.scores / name for name in files.walk(workspace.scores) if name.endswith(".jsonl")
    )
    saved = (
        one
        for path in paths
        for one in read_predictions(path)
        if not one.task or one.task in exam.tasks
    )
    return mark(exam, rows, saved)


def add_difficulty(dataset: Dataset, rows: list[Row], papers: list[Paper]) -> None:
    for task in dataset.tasks:
        ratings = rate(papers, task)
        for row in rows:
            if rating := ratings.get(row["clip_id"]):
                set_per_task(
                    row, dataset, task, difficulty=rating.difficulty, unstable=rating.unstable
                )


def family_baselines(dataset: Dataset, rows: list[Row]) -> dict[str, dict[str, float]]:
    exam, tested = Exam.of(dataset), tested_rows(rows)
    of_family = {name: [row for row in tested if row.get("family") == name] for name in FAMILIES}
    return {
        name: baselines(exam, own, dataset.first_task) for name, own in of_family.items() if own
    }


def card_results(dataset: Dataset, rows: list[Row], papers: list[Paper]) -> list[Result]:
    """The models, best first, then the baselines that look at nothing."""
    exam, tested = Exam.of(dataset), tested_rows(rows)
    replies = (
        one.prediction for paper in papers for marks in paper.marks.values() for one in marks
    )
    scores = score(exam, tested, mark(exam, tested, replies))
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
            for name, share in baselines(exam, tested, task).items()
        ]
    return results
