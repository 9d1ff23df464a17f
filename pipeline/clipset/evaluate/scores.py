"""Computing scores from marked replies."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any

from clipset.answers import type_of
from clipset.evaluate.figures import Failure, RunFigure, Score, Scores, Slice, drafted_by, vetted_by
from clipset.evaluate.judge import Verdicts, agreement_with_people, cases_of, judged_figures
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.prompts import Benchmark, as_shown, breakdowns_by
from clipset.evaluate.run import is_ablation_of, titles
from clipset.evaluate.statistics import (
    ROUNDING,
    Breakdown,
    Gap,
    Scope,
    blind_scores,
    compare,
    summarise,
)
from clipset.records import Question
from clipset.release.manifest import ManifestRow

FAILURES_SHOWN = 5
USUAL_BREAKDOWNS: dict[str, Breakdown] = {
    "by_split": lambda question: question.split,
    "by_family": lambda question: question.tags.get("family"),
    "by_tier": lambda question: question.tags.get("tier"),
}


def score(
    benchmark: Benchmark,
    rows: list[ManifestRow],
    runs: list[MarkedRun],
    by: Sequence[str] = (),
    failures: int | None = FAILURES_SHOWN,
    verdicts: Verdicts | None = None,
) -> Scores:
    """Score each run under its title. Results are broken down by the tags in `by`, or by all."""
    chosen = breakdowns_by(benchmark, rows, by)
    usual = {"by_source": breakdowns_by(benchmark, rows, ["source"])["source"]} | USUAL_BREAKDOWNS
    everything = Scope(q for q in benchmark.questions(rows) if q.answer is not None)
    describe, title = describer(benchmark, runs, everything, verdicts), titles(r.run for r in runs)
    names = {question.question_id: question.key for question in benchmark.questions(rows)}
    scores: Scores = defaultdict(dict)
    for task in dict.fromkeys(run.task for run in runs):
        of_task = {run.run: run for run in runs if run.task == task}
        main = {title[key]: run for key, run in of_task.items() if not is_ablation_of(key, of_task)}
        gaps = rivalries(main, expected(everything, task, main.values()))
        for name, run in main.items():
            asked = expected(everything, task, [run])
            ablations = _ablations_of(run, of_task.values())
            figure = describe(run, asked)
            marks, scored = run.all_marks, run.scores()
            wrong = sorted((key for key in scored if scored[key] < 1), key=scored.__getitem__)
            answered = [asked[key] for key in run.marks] or list(asked.values())
            scores[name][task] = Score(
                **dict(figure)
                | {"accuracy": figure.accuracy if marks else None}
                | {"failed_calls": sum(r.failed.total() for r in (run, *ablations.values()))},
                **{field: _slices(run, asked, value_of) for field, value_of in usual.items()},
                **_usage([run, *ablations.values()]),
                by={tag: parts for tag, of in chosen.items() if (parts := _slices(run, asked, of))},
                coordinates=run.setup.coordinates,
                sample=_stated_sample(marks),
                responses=len(marks),
                format_compliance=sum(m.parsed.well_formed for m in marks) / max(1, len(marks)),
                baselines=blind_scores(answered, list(asked.values())) if asked else {},
                ablations={
                    kind: gap
                    for kind, other in sorted(ablations.items())
                    if (gap := compare([(run, other)], asked)[0])
                },
                versus={other: gap for (own, other), gap in sorted(gaps.items()) if own == name},
                failures=[
                    _failure(asked[key], mark)
                    for key in wrong[:failures]
                    for mark in [m for m in run.marks[key] if not m.right][: failures and 1]
                ],
                seeds=sorted({m.prediction.seed for m in marks if m.prediction.seed is not None}),
                unknown=sorted(run.unknown),
                **{
                    field: sorted(names[key] for key in keys if key in names)
                    for field, keys in {
                        "missing": asked.keys() - run.marks.keys() - run.not_comparable,
                        "repeated": run.repeated,
                        "not_comparable": run.not_comparable,
                        "withheld": run.withheld.keys(),
                    }.items()
                },
            )
    return dict(sorted(scores.items()))


def describer(
    benchmark: Benchmark, runs: list[MarkedRun], everything: Scope, verdicts: Verdicts | None
) -> Callable[[MarkedRun, Scope], RunFigure]:
    """A function that gives one of these runs' figure on some questions."""
    cases = cases_of(runs, everything, verdicts.secret) if verdicts else {}
    agreement = agreement_with_people(cases, verdicts) if verdicts else None

    def describe(run: MarkedRun, asked: Scope) -> RunFigure:
        marks = run.all_marks
        pictures = {mark.prediction.pictures for mark in marks if mark.prediction.pictures}
        classes = _slices(run, asked, lambda q: type_of(q).class_of(as_shown(q, run.setup)))
        return RunFigure(
            **dict(summarise(run, asked)),
            **(judged_figures(run, asked, verdicts, agreement) if verdicts and marks else {}),
            setup=run.setup.describe(),
            settings=run.run.settings or None,
            provider=run.run.served_by,
            fps=run.run.fps,
            pictures=(min(pictures), max(pictures)) if pictures else None,
            baseline=marks[-1].prediction.kind if marks else None,
            method=marks[-1].prediction.method if marks else None,
            abstained=sum(mark.parsed.abstained for mark in marks) / max(1, len(marks)),
            unparsed=sum(mark.is_unreadable for mark in marks) / max(1, len(marks)),
            recall={label: part.accuracy for label, part in classes.items()},
            failed_calls=run.failed.total(),
            drafted=len(drafted_by(run.model, benchmark.authorship) & run.marks.keys()),
            vetted=vetted_by(run.model, benchmark.filters),
        )

    return describe


def rivalries(runs: Mapping[str, MarkedRun], asked: Scope) -> dict[tuple[str, str], Gap]:
    """The gap between each two runs, in both directions.

    The runs that saw the clips are ranked, so their tests are corrected together.
    """
    pairs = list(combinations(runs, 2))
    ranked = [pair for pair in pairs if all(runs[name].saw_clip for name in pair)]
    gaps: dict[tuple[str, str], Gap] = {}
    for family in (ranked, *([pair] for pair in pairs if pair not in ranked)):
        for named in (family, [(b, a) for a, b in family]):
            found = compare([(runs[a], runs[b]) for a, b in named], asked)
            gaps |= {pair: gap for pair, gap in zip(named, found, strict=True) if gap}
    return gaps


def expected(everything: Scope, task: str, runs: Iterable[MarkedRun]) -> Scope:
    """The task's questions in the splits that the runs have begun."""
    splits = {everything[key].split for run in runs for key in run.marks} or {"test"}
    return Scope(q for q in everything.values() if q.task == task and q.split in splits)


def _slices(run: MarkedRun, asked: Scope, value_of: Breakdown) -> dict[str, Slice]:
    figures = {value: summarise(run, part) for value, part in asked.divided(value_of).items()}
    return {value: Slice(**dict(figures[value])) for value in sorted(figures) if figures[value].n}


def _ablations_of(full: MarkedRun, runs: Iterable[MarkedRun]) -> dict[str, MarkedRun]:
    """By name. If there are blind runs with both prompts, the earlier gets a name of its own."""
    named: dict[str, MarkedRun] = {}
    own = (run for run in runs if is_ablation_of(run.run, [full.run]))
    for run in sorted(own, key=lambda run: (not run.marks, run.setup.invites_unclear)):
        name = str(run.setup.ablation)
        named[f"{name}_earlier_prompt" if name in named else name] = run
    return named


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


def _stated_sample(marks: list[Mark]) -> int | None:
    """The largest sample that the replies state. None if one is from a run over all questions."""
    samples = [mark.prediction.sample for mark in marks]
    return max(filter(None, samples), default=None) if all(samples) else None


def _usage(runs: list[MarkedRun]) -> dict[str, Any]:
    names = {name for run in runs for name in run.usage}
    return {name: round(sum(run.usage.get(name, 0) for run in runs), 9) for name in names}


def _failure(question: Question, mark: Mark) -> Failure:
    return Failure(
        clip_id=question.clip_id,
        question_id=question.question_id,
        label=str(question.answer),
        answer=mark.parsed.value,
        response=str(mark.prediction.response)[-300:],
    )
