"""Computing scores from marked replies."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

from clipset.answers import type_of
from clipset.answers.base import Guess
from clipset.base.stats import clustered_difference, clustered_wilson, wilson
from clipset.base.text import suggest
from clipset.errors import SettingsError
from clipset.evaluate.figures import Failure, Gap, Score, Scores, Slice, drafted_by, vetted_by
from clipset.evaluate.judge import Verdicts, agreement_with_people, cases_of, judged_figures
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.prompts import Benchmark, as_shown
from clipset.evaluate.setup import Setup
from clipset.records import Question
from clipset.release.manifest import ManifestRow

FAILURES_SHOWN = 5
ROUNDING = 1e-9
Breakdown = Callable[[Question], str | None]


def score(
    benchmark: Benchmark,
    rows: list[ManifestRow],
    runs: list[MarkedRun],
    by: Sequence[str] = (),
    failures: int | None = FAILURES_SHOWN,
    verdicts: Verdicts | None = None,
) -> Scores:
    """Score each run. A model run in several setups appears once for each: `model [setup]`.

    Results are broken down by the tags in `by`, or by all tags if it is empty.
    """
    breakdowns = breakdowns_by(benchmark, rows, by)
    source_of = {row.clip_id: row.source for row in rows}
    questions = by_task(benchmark, rows)
    main, ablated = with_ablations_apart(runs)
    title = titles(main)
    scores: Scores = defaultdict(dict)
    for run in sorted(main, key=title):
        scores[title(run)][run.task] = _score(
            questions[run.task],
            source_of,
            run,
            ablations=_by_ablation(ablated[run.model, run.task, run.setup]),
            rivals={
                title(other): other for other in main if other is not run and other.task == run.task
            },
            breakdowns=breakdowns,
            failures=failures,
            drafted=drafted_by(run.model, benchmark.authorship),
            vetted=vetted_by(run.model, benchmark.filters),
        )
    if verdicts:
        agreement = agreement_with_people(cases_of(runs, questions, verdicts.secret), verdicts)
        for run in main:
            judged = judged_figures(run, questions[run.task], verdicts, agreement)
            scores[title(run)][run.task] = scores[title(run)][run.task].model_copy(update=judged)
    return dict(scores)


def with_ablations_apart(
    runs: list[MarkedRun],
) -> tuple[list[MarkedRun], dict[tuple[str, str, Setup], list[MarkedRun]]]:
    """The runs that stand alone, and the ablations by the model, task and setup of a full run."""
    whole = {(run.model, run.task, run.setup) for run in runs if not run.setup.ablation}
    main, ablated = [], defaultdict(list)
    for run in runs:
        key = (run.model, run.task, run.setup.without_ablation)
        if run.setup.ablation and key in whole:
            ablated[key].append(run)
        else:
            main.append(run)
    return main, ablated


def titles(main: list[MarkedRun]) -> Callable[[MarkedRun], str]:
    """A function that names a run: by its model, or as `model [setup]` if that is not enough."""
    setups = Counter(model for model, _ in {(run.model, run.setup) for run in main})

    def title(run: MarkedRun) -> str:
        plain = setups[run.model] == 1 and not run.setup.ablation
        return run.model if plain else f"{run.model} [{run.setup.describe()}]"

    return title


def _by_ablation(runs: list[MarkedRun]) -> dict[str, MarkedRun]:
    """If there are blind runs with both prompts, the earlier one gets a name of its own."""
    named: dict[str, MarkedRun] = {}
    for run in sorted(runs, key=lambda run: (not run.marks, run.setup.invites_unclear)):
        name = str(run.setup.ablation)
        named[f"{name}_earlier_prompt" if name in named else name] = run
    return named


def by_task(benchmark: Benchmark, rows: list[ManifestRow]) -> dict[str, dict[str, Question]]:
    """The questions on these rows, by task and then by id."""
    questions: dict[str, dict[str, Question]] = defaultdict(dict)
    for question in benchmark.questions(rows):
        questions[question.task][question.question_id] = question
    return questions


def ranks_in_doubt(scores: Scores) -> Iterator[str]:
    """A warning for each model that would pass another if its unreadable replies were right."""
    for model, tasks in scores.items():
        for task, ours in tasks.items():
            # A gap is paired by question, so it holds even if the two runs differ in size.
            within_reach = [
                rival
                for rival, gap in ours.versus.items()
                if ours.unparsed and 0 <= -gap.gap <= ours.unparsed + ROUNDING
            ]
            if within_reach:
                yield (
                    f"{ours.unparsed:.1%} of the replies of {model} on {task} are unreadable, and "
                    f"score 0. That could change its rank against {', '.join(within_reach)}. "
                    "Read those replies with `clipset score --failures`."
                )


def breakdowns_by(
    benchmark: Benchmark, rows: list[ManifestRow], by: Sequence[str], flag: str = "--by"
) -> dict[str, Breakdown]:
    """For each tag in `by`, or for every tag, a function that gives a question's value."""
    row_of = {row.clip_id: row for row in rows}
    tags = sorted({tag for question in benchmark.questions(rows) for tag in question.tags})
    known = [*tags, *benchmark.context, "source", "split", "task", "answer_type"]

    def value(name: str, question: Question) -> str | None:
        if name in tags:
            return question.tags.get(name)
        if name == "answer_type" or (name == "task" and name not in benchmark.context):
            return str(getattr(question, name))
        return row_of[question.clip_id].get(name)

    for name in set(by).difference(known):
        raise SettingsError(
            f"{flag}: there is no tag '{name}'.{suggest(name, known)} Use {', '.join(known)}."
        )
    return {name: partial(value, name) for name in by or tags}


def blind_scores(
    questions: list[Question], among: list[Question] | None = None
) -> dict[str, float]:
    """The scores of guessing: at random, and always with the answer type's best constant.

    For a sample, pass all questions as `among`. The constant is then chosen from them,
    because one chosen from a small sample would score too high.
    """

    total = max(1, len(questions))
    random = math.fsum(type_of(question).chance(question) for question in questions) / total
    if any(question.answer is None for question in questions):  # The answers are withheld.
        return {"random": random}
    asked, known = _by_type(questions), _by_type(among or questions)
    right = sum(_right_by_constant(asked[name], known[name]) for name in asked)
    return {"constant": right / total, "random": random}


def _by_type(questions: list[Question]) -> dict[str, list[Question]]:
    found = defaultdict(list)
    for question in questions:
        found[question.answer_type].append(question)
    return found


def _right_by_constant(questions: list[Question], known: list[Question]) -> int:
    """How many questions of one type are answered by the best constant answer to `known`."""
    kind = type_of(questions[0])

    def hits(guess: Guess, tried: list[Question]) -> int:
        return sum(kind.mark(guess(question), question).right for question in tried)

    def label(question: Question) -> str | None:
        return kind.class_of(question) or question.answer

    known = [question for question in known if question.answer is not None] or questions
    if guesses := kind.blind_guesses(known):
        return hits(max(guesses.values(), key=lambda guess: hits(guess, known)), questions)
    constant = Counter(map(label, known)).most_common(1)[0][0]
    return sum(
        label(question) == constant
        or (not question.options and kind.agree_on(question, str(question.answer), str(constant)))
        for question in questions
    )


def _score(
    questions: dict[str, Question],
    source_of: Mapping[str, str | None],
    run: MarkedRun,
    ablations: dict[str, MarkedRun],
    rivals: dict[str, MarkedRun],
    breakdowns: dict[str, Breakdown],
    failures: int | None,
    drafted: set[str],
    vetted: list[str],
) -> Score:
    scores = run.scores()
    answered = [questions[key] for key in scores]
    marks = [mark for marks in run.marks.values() for mark in marks]
    values, groups = list(scores.values()), [question.group for question in answered]
    splits = {question.split for question in answered} or {"test"}
    expected = [
        question
        for question in questions.values()
        if question.split in splits and question.answer is not None
    ]

    def share(flags: Iterable[bool]) -> float:
        return sum(flags) / max(1, len(marks))

    def sliced(value_of: Breakdown) -> dict[str, Slice]:
        parts = defaultdict(list)
        for question in answered:
            if (value := value_of(question)) is not None:
                parts[value].append(question.question_id)
        totals = Counter(map(value_of, expected))
        return {
            value: _slice(parts[value], totals[value], run, questions) for value in sorted(parts)
        }

    def named(ids: Iterable[str]) -> list[str]:
        return sorted(questions[question_id].key for question_id in ids)

    def gaps(others: dict[str, MarkedRun]) -> dict[str, Gap]:
        found = {
            name: paired_gap(run, others[name], questions, len(expected)) for name in sorted(others)
        }
        return {name: gap for name, gap in found.items() if gap}

    by_label = sliced(lambda question: type_of(question).class_of(as_shown(question, run.setup)))
    wrong = sorted((key for key in scores if scores[key] < 1), key=scores.__getitem__)
    return Score(
        setup=run.setup.describe(),
        coordinates=run.setup.coordinates,
        n=len(scores),
        total=len(expected),
        partial=len(scores) < len(expected),
        sample=_stated_sample(marks),
        drafted=sum(question.question_id in drafted for question in answered),
        vetted=vetted,
        responses=len(marks),
        accuracy=fmean(values) if values else None,
        wilson=wilson(fmean(values), len(values)) if values else None,
        clustered=clustered_wilson(values, groups) if values else None,
        abstained=share(mark.parsed.abstained for mark in marks),
        unparsed=share(mark.is_unreadable for mark in marks),
        format_compliance=share(mark.parsed.well_formed for mark in marks),
        baselines=blind_scores(answered or expected, expected) if expected else {},
        recall={label: part.accuracy for label, part in by_label.items()},
        by_source=sliced(lambda question: source_of[question.clip_id]),
        by_split=sliced(lambda question: question.split),
        by_family=sliced(lambda question: question.tags.get("family")),
        by_tier=sliced(lambda question: question.tags.get("tier")),
        by={name: parts for name, value_of in breakdowns.items() if (parts := sliced(value_of))},
        ablations=gaps(ablations),
        versus=gaps(rivals),
        failures=[
            _failure(questions[key], mark)
            for key in wrong[:failures]
            for mark in [mark for mark in run.marks[key] if not mark.right][: failures and 1]
        ],
        failed_calls=run.failed + sum(other.failed for other in ablations.values()),
        cut_off_wrong=sum(mark.prediction.is_cut_off for mark in marks),
        seeds=sorted({mark.prediction.seed for mark in marks if mark.prediction.seed is not None}),
        **_usage([run, *ablations.values()]),
        missing=named(
            {question.question_id for question in expected} - scores.keys() - run.not_comparable
        ),
        repeated=named(run.repeated),
        unknown=sorted(run.unknown),
        not_comparable=named(run.not_comparable),
        withheld=named(run.withheld),
        **_metrics(list(scores), run, questions),
    )


def _stated_sample(marks: list[Mark]) -> int | None:
    """The largest sample that the replies state. None if one is from a run over all questions."""
    samples = [mark.prediction.sample for mark in marks]
    return max(filter(None, samples), default=None) if all(samples) else None


def _usage(runs: list[MarkedRun]) -> dict[str, Any]:
    names = {name for run in runs for name in run.usage}
    return {name: round(sum(run.usage.get(name, 0) for run in runs), 9) for name in names}


def _slice(keys: list[str], total: int, run: MarkedRun, questions: dict[str, Question]) -> Slice:
    values = [fmean(mark.right for mark in run.marks[key]) for key in keys]
    return Slice(
        n=len(keys),
        total=total,
        partial=len(keys) < total,
        accuracy=fmean(values),
        wilson=wilson(fmean(values), len(keys)),
        clustered=clustered_wilson(values, [questions[key].group for key in keys]),
        **_metrics(keys, run, questions),
    )


def _metrics(keys: list[str], run: MarkedRun, questions: dict[str, Question]) -> dict[str, Any]:
    """The mean of each extra metric. A question counts once, however often it was repeated."""
    values, pairs = defaultdict(list), defaultdict(list)
    for key in keys:
        marks = run.marks[key]
        for name in marks[0].metrics:
            values[name].append(fmean(mark.metrics[name] for mark in marks))
        if pair := questions[key].pair:
            pairs[pair].append(marks)
    figures: dict[str, Any] = {}
    for name, means in values.items():
        outer, _, inner = name.rpartition(":")
        (figures.setdefault(outer, {}) if outer else figures)[inner] = fmean(means)
    # Pairs are compared repeat by repeat. A pair with one half unanswered is not counted.
    both = [
        fmean(first.right and second.right for first, second in zip(*halves, strict=False))
        for halves in pairs.values()
        if len(halves) == 2
    ]
    return figures | ({"paired_accuracy": fmean(both), "pairs": len(both)} if both else {})


def _failure(question: Question, mark: Mark) -> Failure:
    return Failure(
        clip_id=question.clip_id,
        question_id=question.question_id,
        label=str(question.answer),
        answer=mark.parsed.value,
        response=str(mark.prediction.response)[-300:],
    )


def paired_gap(
    run: MarkedRun, other: MarkedRun, questions: dict[str, Question], total: int
) -> Gap | None:
    our_scores, other_scores = run.scores(), other.scores()
    shared = [key for key in our_scores if key in other_scores]
    if not shared:
        return None
    differences = [our_scores[key] - other_scores[key] for key in shared]
    return Gap(
        n=len(shared),
        invites_unclear=other.setup.invites_unclear,
        accuracy=fmean(other_scores[key] for key in shared),
        own_accuracy=fmean(our_scores[key] for key in shared),
        partial=len(shared) < total,
        gap=fmean(differences),
        changed=fmean(
            fmean(
                our_mark.parsed.value != other_mark.parsed.value
                for our_mark, other_mark in zip(run.marks[key], other.marks[key], strict=False)
            )
            for key in shared
        ),
        interval=clustered_difference(differences, [questions[key].group for key in shared]),
    )
