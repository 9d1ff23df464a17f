"""What saved results and vetting add to a release."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain, zip_longest
from pathlib import Path

from clipset.base import files
from clipset.base.text import one_line
from clipset.building.prepared import PreparedDataset
from clipset.building.rows import set_per_task
from clipset.errors import SettingsError
from clipset.evaluate.judge import VerdictFolder, Verdicts
from clipset.evaluate.marking import MarkedRun, mark
from clipset.evaluate.predictions import read_predictions
from clipset.evaluate.prompts import Benchmark, as_shown
from clipset.evaluate.run import titles
from clipset.evaluate.statistics import Scope
from clipset.evaluate.table import ResultsTable
from clipset.evaluate.table.building import Vote, guess_rows, results_table
from clipset.grading.review import Flagged
from clipset.project import Workspace
from clipset.publish.gate import QuotedFailure, TaskResults, only_totals, public_chances
from clipset.publish.leaks import LeakFinder
from clipset.questions.decisions import MODEL_JOINER, REJECTED, REWRITTEN, VETTED, Vetted
from clipset.questions.times import written
from clipset.records import Question
from clipset.records.finding import FAULTS, JOINER, TAG, UNFLAGGED
from clipset.records.settings import Dataset
from clipset.release.info import Filter
from clipset.release.manifest import ManifestRow, tested_rows
from clipset.release.questions import tested
from clipset.results.difficulty import rate

MOST_TAG_VALUES = 24
MOST_QUOTED, LONGEST_REPLY = 5, 300


def saved_files(workspace: Workspace) -> list[Path]:
    names = (name for name in files.walk(workspace.scores) if name.endswith(".jsonl"))
    return [workspace.scores / name for name in names]


def saved_runs(
    workspace: Workspace, rows: list[ManifestRow], benchmark: Benchmark
) -> list[MarkedRun]:
    """Mark the saved replies against the current rows. Replies to removed tasks are ignored."""
    saved = (
        prediction
        for path in saved_files(workspace)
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
    of_task = Scope(benchmark.questions(rows)).divided(lambda question: question.task)

    def table(task: str) -> ResultsTable:
        if not (own := [part for run in runs if (part := run.on(of_task[task])).marks]):
            return _baselines_alone(task, of_task[task])
        by = _tags(list(of_task[task].values()))
        return results_table(
            benchmark, rows, own, by=by, verdicts=verdicts, ablations=True, people=people
        )

    return [TaskResults(task=t, table=table(t)) for t in benchmark.task_names if t in of_task]


def _tags(questions: list[Question]) -> list[str]:
    """The tags that divide the questions into few enough parts for a table."""
    tags = dict.fromkeys(tag for question in questions for tag in question.tags)
    return [tag for tag in tags if 1 < len({q.tags.get(tag) for q in questions}) <= MOST_TAG_VALUES]


def _baselines_alone(task: str, asked: Scope) -> ResultsTable:
    return ResultsTable(
        rows=[],
        references=guess_rows(asked, list(asked), len(asked)),
        pairs=[],
        n=len(asked),
        groups=len(set(asked.groups(asked))),
        tasks=[task],
        splits=list(asked.divided(lambda question: question.split)),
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


def quoted_failures(
    runs: list[MarkedRun], questions: list[Question], leaks: LeakFinder
) -> list[QuotedFailure]:
    """A few failures on `questions`, from each model in turn. Pass no withheld question."""
    names = titles((run.run for run in runs), public=True)
    by_key = {question.question_id: question for question in questions}
    seeing = sorted(
        (run for run in runs if run.saw_clip),
        key=lambda run: (names[run.run], run.task),
    )
    turns = zip_longest(*(_failures(run, names[run.run], by_key, leaks) for run in seeing))
    quoted: dict[str, QuotedFailure] = {}
    for failure in filter(None, chain.from_iterable(turns)):
        quoted.setdefault(failure.question_id, failure)
        if len(quoted) == MOST_QUOTED:
            break
    return list(quoted.values())


def _failures(
    run: MarkedRun, model: str, questions: Mapping[str, Question], leaks: LeakFinder
) -> Iterator[QuotedFailure]:
    for key, marks in run.marks.items():
        question = questions.get(key)
        wrong = next((mark.prediction for mark in marks if not mark.right), None)
        if not question or not wrong or wrong.kind or wrong.ended:
            continue
        whole = one_line(str(wrong.response))
        reply = whole if len(whole) <= LONGEST_REPLY else f"… {whole[-LONGEST_REPLY:]}"
        # A model may read a private name off the picture. `pack` scans without backslashes.
        if not reply or leaks.in_texts([whole, reply, reply.replace("\\", "")]):
            continue
        yield QuotedFailure(
            model=model,
            question_id=question.question_id,
            question=question.question,
            options=list(as_shown(question, run.setup).options or ()),
            answer=str(question.answer),
            reply=reply,
        )


def vetting_tags(
    rows: Sequence[Vetted], flagged: Sequence[Flagged], questions: Sequence[Question]
) -> dict[str, str]:
    """Each question's tag, by its id. It is empty until `vet --write` has tagged something."""
    # Lapsed rows count here, or editing a withheld answer could remove a published column.
    if not any(row.tagged for row in rows):
        return {}
    if any(TAG in question.tags for question in questions):
        raise SettingsError(
            f"`vet --write` has taken the tag '{TAG}', which your questions use too. Rename yours."
        )
    tags = dict.fromkeys((question.question_id for question in questions), UNFLAGGED)
    for _, question, findings in flagged:
        if tagged := {row.finding for row in findings if row.tagged}:
            tags[question.question_id] = JOINER.join(name for name in FAULTS if name in tagged)
    return tags


def filter_models(
    rows: Sequence[Vetted], prepared: PreparedDataset, questions: Sequence[Question]
) -> list[Filter]:
    """The models behind findings that were tagged, or whose question left on their advice."""
    if not rows:
        return []
    released, planner = set(map(prepared.key_of, questions)), prepared.planner
    asked = {prepared.key_of(each.question): each.question for each in prepared.asked.values()}
    available = {video.key for video in planner.available}
    withdrawn = {(*clip.video_key, written(clip.start_sec)) for clip in planner.withdrawn}

    def has_left_on_advice(row: Vetted) -> bool:
        if row.key in released:
            return False
        if question := asked.get(row.key):
            why = prepared.annotations[question.clip_id].dropped.get(question.question_id, "")
            return why.startswith((VETTED, REJECTED, REWRITTEN))
        # It was edited or deleted, unless its footage is what has gone.
        video = row.source, row.filename
        return video in available and (*video, row.start) not in withdrawn

    tests = defaultdict(set)
    for row in rows:
        if row.tagged or has_left_on_advice(row):
            for model in filter(None, row.models.split(MODEL_JOINER)):
                tests[model].add(row.finding)
    return [
        Filter(model=model, tests=[name for name in FAULTS if name in tests[model]])
        for model in sorted(tests)
    ]
