"""What the saved results of models add to a release."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from clipset.base import files
from clipset.building.packing_rows import set_per_task
from clipset.evaluate.figures import Score
from clipset.evaluate.judge.verdicts import VerdictFolder, Verdicts
from clipset.evaluate.marking import MarkedRun, mark
from clipset.evaluate.predictions import public_names, read_predictions
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.scores import blind_scores, score
from clipset.evaluate.table.building import GUESS_NAMES, results_table
from clipset.evaluate.table.entries import Vote, pooled
from clipset.evaluate.table.model import Figure, ResultsTable, TableRow
from clipset.project import Workspace
from clipset.publish.contents import Result, RunDetails, TaskResults
from clipset.publish.gate import public_chances
from clipset.publish.totals import only_totals
from clipset.records import Question
from clipset.records.settings import Dataset
from clipset.release.manifest import ManifestRow, tested_rows
from clipset.release.questions import tested
from clipset.results.difficulty import rate

MOST_TAG_VALUES = 24
BLIND_KEYS = {"constant": "constant", "chance": "random"}
"""What `blind_scores` calls each kind of baseline row."""


def saved_runs(
    workspace: Workspace, rows: list[ManifestRow], benchmark: Benchmark
) -> list[MarkedRun]:
    """Mark the saved replies against the current rows. Replies to removed tasks are ignored."""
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


def with_difficulty(
    dataset: Dataset, questions: list[Question], rows: list[ManifestRow], runs: list[MarkedRun]
) -> list[Question]:
    """The questions with what the runs say of them. A task's figures go into its rows too."""
    ratings, row_of = rate(runs), {row.clip_id: row for row in rows}
    rated = []
    for question in questions:
        if rating := ratings.get(question.question_id):
            question = replace(question, **asdict(rating))
            if question.task in dataset.tasks:
                set_per_task(row_of[question.clip_id], dataset, question.task, **asdict(rating))
        rated.append(question)
    return rated


def task_results(
    benchmark: Benchmark,
    rows: list[ManifestRow],
    runs: list[MarkedRun],
    verdicts: Verdicts | None = None,
    people: Sequence[Vote] = (),
) -> list[TaskResults]:
    """The results of each task on the tested split, with all that a withheld one keeps private."""
    rows = tested_rows(rows)
    clips, questions = {row.clip_id for row in rows}, benchmark.questions(rows)
    names = public_names({run.model for run in runs})
    parts = [replace(run.on(clips), model=names[run.model]) for run in runs]
    parts = [part for part in parts if part.marks]
    return [
        _of_task(benchmark, rows, asked, [p for p in parts if p.task == task], verdicts, people)
        for task in benchmark.task_names
        if (asked := [question for question in questions if question.task == task])
    ]


def _of_task(
    benchmark: Benchmark,
    rows: list[ManifestRow],
    asked: list[Question],
    runs: list[MarkedRun],
    verdicts: Verdicts | None,
    people: Sequence[Vote],
) -> TaskResults:
    task = asked[0].task
    if not runs:
        return TaskResults(task=task, table=_baselines_alone(asked))
    table = results_table(
        benchmark,
        rows,
        runs,
        tasks=[task],
        by=_tags(asked),
        verdicts=verdicts,
        ablations=True,
        people=people,
    )
    named = pooled(runs, asked, ablations=False)
    details = {
        name: _details(named[name], tasks[task])
        for name, tasks in score(benchmark, rows, runs, verdicts=verdicts).items()
    }
    return TaskResults(task=task, table=table, details=details)


def _tags(questions: list[Question]) -> list[str]:
    """The tags that divide the questions into few enough parts for a table."""
    tags = dict.fromkeys(tag for question in questions for tag in question.tags)
    return [tag for tag in tags if 1 < len({q.tags.get(tag) for q in questions}) <= MOST_TAG_VALUES]


def _details(run: MarkedRun, figures: Score) -> RunDetails:
    replies = [mark.prediction for marks in run.marks.values() for mark in marks]
    return RunDetails(
        kind=replies[-1].kind,
        providers=sorted({reply.provider for reply in replies if reply.provider}),
        fps=sorted({reply.fps for reply in replies if reply.fps}),
        recall=figures.recall,
        metrics=figures.headline_metrics(),
        judge=figures.judge,
    )


def _baselines_alone(asked: list[Question]) -> ResultsTable:
    shares, n, groups = blind_scores(asked), len(asked), len({q.group for q in asked})
    whole = Figure(n=n, of=n, partial=False, accuracy=0, interval=None)
    references = [
        TableRow(
            **dict(whole) | {"accuracy": shares[BLIND_KEYS[kind]]},
            model=name,
            kind=kind,
            groups=groups,
        )
        for kind, name in GUESS_NAMES.items()
    ]
    splits = list(dict.fromkeys(question.split for question in asked))
    return ResultsTable(
        rows=[],
        references=references,
        pairs=[],
        n=n,
        groups=groups,
        tasks=[asked[0].task],
        splits=splits,
    )


def public_results(
    results: list[TaskResults],
    questions: list[Question],
    runs: list[MarkedRun],
    withheld: Sequence[str],
) -> list[TaskResults]:
    """Where a task is scored on withheld answers, only the totals of models are published."""
    public, asked = [], tested(questions)
    for found in results:
        if any(split in withheld for split in found.table.splits):
            # The row for chance covers the questions that some model answered.
            of_task = [question for question in asked if question.task == found.task]
            named = [run for run in runs if run.task == found.task and run.marks]
            named = [run for run in named if run.saw_clip or not found.table.rows]
            answered = [q for q in of_task if any(q.question_id in run.marks for run in named)]
            chance = public_chances(answered or of_task, withheld).get(found.task)
            public.append(only_totals(found, chance))
        else:
            public.append(found)
    return public


def flat_results(results: list[TaskResults]) -> list[Result]:
    """For each task: whole runs (best first), partial runs, then the baselines."""
    return [
        _flat(found, row) for found in results for row in found.table.all_rows if not row.full_run
    ]


def _flat(results: TaskResults, row: TableRow) -> Result:
    references, details = results.table.references, results.details.get(row.model, RunDetails())
    # A row on other questions than the baselines' has its own, unless the answers are withheld.
    alike = {r.kind: r.accuracy for r in references if r.kind in BLIND_KEYS and r.n == row.n}
    return Result(
        **row.model_dump(include={"n", "of", "partial", "accuracy", "method"}),
        **details.model_dump(include={"kind", "recall", "metrics"}),
        task=results.task,
        model=f"{BLIND_KEYS[row.kind]} answer" if row.kind in BLIND_KEYS else row.model,
        setup=row.setup or "blind",
        wilson=row.interval,
        guesses=row.guesses or alike,
    )
