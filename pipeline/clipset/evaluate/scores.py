"""From marked replies to figures. Every share is a fraction, and every n counts questions."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from statistics import fmean
from typing import Any

from pydantic import ConfigDict

from clipset.answers import type_of
from clipset.base.stats import Interval, clustered_difference, clustered_wilson, wilson
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.prompts import Benchmark
from clipset.records import Question, Record, Row

FAILURES_SHOWN = 5


class Slice(Record):
    n: int
    accuracy: float
    wilson: Interval


class Gap(Record):
    """This run's accuracy minus another's, on the clips that both answered."""

    n: int
    accuracy: float
    """The other's."""
    gap: float
    interval: Interval | None


class Failure(Record):
    clip_id: str
    label: str
    answer: str | None
    response: str


class Score(Record):
    """The mean of each further metric that an answer type reports is a field of its own."""

    model_config = ConfigDict(extra="allow")

    setup: str
    n: int
    responses: int
    accuracy: float | None
    wilson: Interval | None
    clustered: Interval | None
    abstained: float
    unparsed: float
    format_compliance: float
    baselines: dict[str, float]
    recall: dict[str, float]
    by_source: dict[str, Slice]
    by_split: dict[str, Slice]
    by_family: dict[str, Slice]
    by_tier: dict[str, Slice]
    selection_f1: float | None = None
    over_selection: float | None = None
    ablations: dict[str, Gap]
    versus: dict[str, Gap]
    failures: list[Failure]
    failed_calls: int
    missing: list[str]
    repeated: list[str]
    unknown: list[str]
    not_comparable: list[str]
    withheld: list[str]


Scores = dict[str, dict[str, Score]]
"""By model, then by task."""


def score(benchmark: Benchmark, rows: list[Row], runs: list[MarkedRun]) -> Scores:
    """A model that was run in several setups appears once for each, as `model [setup]`."""
    source_of = {row["clip_id"]: row.get("source") for row in rows}
    questions: dict[str, dict[str, Question]] = defaultdict(dict)
    for question in benchmark.questions(rows):
        questions[question.task][question.key] = question
    whole = {(run.model, run.task, run.setup) for run in runs if not run.setup.ablation}
    main, ablated = [], defaultdict(list)
    for run in runs:
        key = (run.model, run.task, run.setup.model_copy(update={"ablation": None}))
        if run.setup.ablation and key in whole:
            ablated[key].append(run)
        else:
            main.append(run)
    setups = Counter(model for model, _ in {(run.model, run.setup) for run in main})

    def title(run: MarkedRun) -> str:
        plain = setups[run.model] == 1 and not run.setup.ablation
        return run.model if plain else f"{run.model} [{run.setup.describe()}]"

    scores: Scores = defaultdict(dict)
    for run in sorted(main, key=title):
        scores[title(run)][run.task] = _score(
            questions[run.task],
            source_of,
            run,
            ablations={
                str(one.setup.ablation): one for one in ablated[run.model, run.task, run.setup]
            },
            rivals={title(one): one for one in main if one is not run and one.task == run.task},
        )
    return dict(scores)


def baselines(
    benchmark: Benchmark, rows: list[Row], task: str, among: list[Row] | None = None
) -> dict[str, float]:
    def of_task(rows: list[Row]) -> list[Question]:
        return [question for question in benchmark.questions(rows) if question.task == task]

    return blind_scores(of_task(rows), of_task(among or []))


def blind_scores(
    questions: list[Question], among: list[Question] | None = None
) -> dict[str, float]:
    """What a model gets without looking. Each answer type has its own constant.

    For a sample, the constant is chosen `among` all, or a small sample would flatter it.
    """
    labels_of: dict[str, Counter[str | None]] = defaultdict(Counter)
    for question in among or questions:
        labels_of[question.answer_type][question.answer] += 1
    constants = {name: labels.most_common(1)[0][0] for name, labels in labels_of.items()}
    total = max(1, len(questions))
    return {
        "constant": sum(one.answer == constants[one.answer_type] for one in questions) / total,
        "random": math.fsum(type_of(one).chance(one) for one in questions) / total,
    }


def _score(
    questions: dict[str, Question],
    source_of: Mapping[str, str | None],
    run: MarkedRun,
    ablations: dict[str, MarkedRun],
    rivals: dict[str, MarkedRun],
) -> Score:
    scores = run.scores()
    answered = [questions[key] for key in scores]
    marks = [mark for marks in run.marks.values() for mark in marks]
    values, groups = list(scores.values()), [question.group for question in answered]
    splits = {question.split for question in answered} or {"test"}
    due = [one for one in questions.values() if one.split in splits and one.answer is not None]

    def share(holds: Iterable[bool]) -> float:
        return sum(holds) / max(1, len(marks))

    def sliced(value_of: Callable[[Question], str | None]) -> dict[str, Slice]:
        parts = defaultdict(list)
        for question in answered:
            if (value := value_of(question)) is not None:
                parts[value].append(question.key)
        return {value: _slice(parts[value], run, questions) for value in sorted(parts)}

    def gaps(others: dict[str, MarkedRun]) -> dict[str, Gap]:
        found = {name: _gap(run, others[name], questions) for name in sorted(others)}
        return {name: gap for name, gap in found.items() if gap}

    by_label = sliced(lambda question: question.answer if question.options else None)
    wrong = sorted((key for key in scores if scores[key] < 1), key=scores.__getitem__)
    return Score(
        setup=run.setup.describe(),
        n=len(scores),
        responses=len(marks),
        accuracy=fmean(values) if values else None,
        wilson=wilson(fmean(values), len(values)) if values else None,
        clustered=clustered_wilson(values, groups) if values else None,
        abstained=share(mark.parsed.abstained for mark in marks),
        unparsed=share(mark.parsed.value is None for mark in marks),
        format_compliance=share(mark.parsed.well_formed for mark in marks),
        baselines=blind_scores(answered or due, due) if due else {},
        recall={label: one.accuracy for label, one in by_label.items()},
        by_source=sliced(lambda question: source_of[question.clip_id]),
        by_split=sliced(lambda question: question.split),
        by_family=sliced(lambda question: question.tags.get("family")),
        by_tier=sliced(lambda question: question.tags.get("tier")),
        ablations=gaps(ablations),
        versus=gaps(rivals),
        failures=[_failure(questions[key], run) for key in wrong[:FAILURES_SHOWN]],
        failed_calls=run.failed + sum(other.failed for other in ablations.values()),
        missing=sorted({question.key for question in due} - scores.keys() - run.not_comparable),
        repeated=sorted(run.repeated),
        unknown=sorted(run.unknown),
        not_comparable=sorted(run.not_comparable),
        withheld=sorted(run.withheld),
        **_metrics(run.marks.values()),
    )


def _slice(keys: list[str], run: MarkedRun, questions: dict[str, Question]) -> Slice:
    values = [fmean(mark.right for mark in run.marks[key]) for key in keys]
    return Slice(n=len(keys), accuracy=fmean(values), wilson=wilson(fmean(values), len(keys)))


def _metrics(marked: Iterable[list[Mark]]) -> dict[str, Any]:
    """Each question counts once, however often it was repeated."""
    values = defaultdict(list)
    for marks in marked:
        for name in marks[0].metrics:
            values[name].append(fmean(mark.metrics[name] for mark in marks))
    return {name: fmean(own) for name, own in values.items()}


def _failure(question: Question, run: MarkedRun) -> Failure:
    mark = next(mark for mark in run.marks[question.key] if not mark.right)
    return Failure(
        clip_id=question.clip_id,
        label=str(question.answer),
        answer=mark.parsed.value,
        response=str(mark.prediction.response)[-300:],
    )


def _gap(run: MarkedRun, other: MarkedRun, questions: dict[str, Question]) -> Gap | None:
    own, theirs = run.scores(), other.scores()
    shared = [key for key in own if key in theirs]
    if not shared:
        return None
    differences = [own[key] - theirs[key] for key in shared]
    return Gap(
        n=len(shared),
        accuracy=fmean(theirs[key] for key in shared),
        gap=fmean(differences),
        interval=clustered_difference(differences, [questions[key].group for key in shared]),
    )
