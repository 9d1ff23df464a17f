"""Turning marked runs into a results table."""

from collections.abc import Container, Mapping, Sequence
from itertools import combinations
from statistics import fmean
from typing import NamedTuple

from clipset.answers import Parsed, type_of
from clipset.base.text import count, natural_order, suggest
from clipset.errors import AnswersWithheld, ClipsetError, SettingsError
from clipset.evaluate.figures import RunFigure
from clipset.evaluate.judge import Verdicts, as_judged
from clipset.evaluate.marking import Mark, MarkedRun, without_flagged
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.prompts import Benchmark, breakdowns_by
from clipset.evaluate.run import Run, is_ablation_of, public_name, titles
from clipset.evaluate.scores import describer
from clipset.evaluate.setup import Setup
from clipset.evaluate.statistics import Breakdown, Figure, Scope, compare, summarise
from clipset.evaluate.table import Column, Kind, Pair, ResultsTable, TableRow, Usage
from clipset.records import UNCLEAR, Question
from clipset.release.manifest import ManifestRow

CROSS = ":"
UNTAGGED, PEOPLE = "(none)", "People"
GUESS_NAMES: dict[Kind, str] = {"constant": "Best constant answer", "chance": "Chance"}


class Vote(NamedTuple):
    """A person's answer, given without seeing the label, and with no part in making it."""

    grader: str
    question_id: str
    answer: str


def pooled(runs: list[MarkedRun], asked: Container[str], ablations: bool) -> dict[str, MarkedRun]:
    """Each run on these questions, with its tasks joined, by its public title.

    An ablation of a full run is left out, unless it is blind or `ablations` is set.
    """
    joined: dict[Run, MarkedRun] = {}
    for run in runs:
        if marks := run.on(asked).marks:
            whole = joined.setdefault(run.run, MarkedRun(run.run, ""))
            whole.marks |= marks
            whole.failed += run.failed
            whole.missing_repeats += run.missing_repeats
    return {
        title: joined[run]
        for run, title in sorted(titles(joined, public=True).items(), key=lambda item: item[1])
        if ablations or run.setup.is_blind or not is_ablation_of(run, joined)
    }


def _usage(marks: list[Mark]) -> Usage:
    used = {unit: [getattr(mark.prediction, unit) for mark in marks] for unit in Usage.model_fields}
    return Usage(**{unit: fmean(amounts) for unit, amounts in used.items() if None not in amounts})


def _people(votes: Sequence[Vote], asked: Mapping[str, Question]) -> MarkedRun:
    """People's answers as a run. A question counts once, however many of them answered it."""
    counted = [vote for vote in votes if vote.question_id in asked]
    people = count(len({vote.grader for vote in counted}), "person", "people")
    method = (
        f"{people} gave {count(len(counted), 'answer')} as blind grades. The grading page hides "
        "the label, lets the clip be replayed, and has no time limit. No answer is scored against "
        "a label that its giver wrote or voted on."
    )
    run, given = MarkedRun(Run(PEOPLE, Setup()), ""), Prediction(model=PEOPLE, method=method)
    for _, key, answer in counted:
        question = asked[key]
        right = question.answer == answer or (
            answer != UNCLEAR and type_of(question).mark(answer, question).right
        )
        run.marks.setdefault(key, []).append(Mark(given, Parsed(answer, True), right))
    return run


def results_table(
    benchmark: Benchmark,
    rows: list[ManifestRow],
    runs: list[MarkedRun],
    *,
    tasks: Sequence[str] = (),
    splits: Sequence[str] = (),
    by: Sequence[str] = (),
    mean_over: str | None = None,
    verdicts: Verdicts | None = None,
    judged: bool = False,
    without: Sequence[str] = (),
    common: bool = False,
    ablations: bool = False,
    people: Sequence[Vote] = (),
) -> ResultsTable:
    """The table of these runs. By default, it covers each task and split that they answered.

    An item of `by` is a tag, or two tags to cross, as in `family:tier`. `common` keeps only the
    questions that every model answered.
    """
    if without:
        benchmark, runs = without_flagged(benchmark, runs, without)
    stratum_of = _tag(benchmark, rows, mean_over, "--mean-over") if mean_over else None
    covered = Scope(_covered(benchmark.questions(rows), runs, tasks, splits), stratum_of)
    asked = Scope(_common(covered, runs), stratum_of) if common else covered
    named = pooled(runs, asked, ablations)
    describe = describer(benchmark, list(named.values()), covered, verdicts)
    figures = {title: describe(run, covered) for title, run in named.items()}
    if judged:
        verdicts = _complete(verdicts, figures)
        named = {title: as_judged(run, asked, verdicts) for title, run in named.items()}
    models = {title: run for title, run in named.items() if run.saw_clip}
    answered = sorted({key for run in (models or named).values() for key in run.marks})
    columns = [column for tags in by for column in _columns(benchmark, rows, tags, asked)]

    def row(title: str, kind: Kind, run: MarkedRun, figure: RunFigure) -> TableRow:
        full = next((t for t in named if is_ablation_of(run.run, [named[t].run])), None)
        cells = {column.name: summarise(run, part) for column, part in columns}
        return TableRow(
            **dict(figure) | (dict(summarise(run, covered)) if judged else {}),
            model=title,
            kind=kind,
            groups=len(set(asked.groups(run.marks))),
            cells={name: cell for name, cell in cells.items() if cell.n},
            guesses={} if sorted(run.marks) == answered else asked.guesses(run.marks),
            full_run=full,
            gap=compare([(named[full], run)], asked)[0] if full else None,
            unjudged=figure.judge.unjudged if figure.judge else 0,
            usage=_usage(run.all_marks),
        )

    made = [row(title, _kind(run), run, figures[title]) for title, run in named.items()]
    if (of_people := _people(people, asked)).marks:
        marks = of_people.all_marks
        figure = RunFigure(
            **dict(summarise(of_people, covered)),
            abstained=fmean(mark.parsed.abstained for mark in marks),
            method=marks[0].prediction.method,
        )
        made.append(row(PEOPLE, "people", of_people, figure))
    ranked = sorted((r for r in made if r.kind == "model"), key=lambda r: (r.partial, -r.accuracy))
    rivals = list(combinations((row.model for row in ranked), 2))
    gaps = compare([(models[first], models[second]) for first, second in rivals], asked)
    pairs = [Pair(**dict(gap), models=pair) for pair, gap in zip(rivals, gaps, strict=True) if gap]
    return ResultsTable(
        rows=[
            row.model_copy(update={"rank": rank_range(row.model, pairs, len(ranked))})
            for row in ranked
        ],
        references=[
            *(row for row in made if row.kind != "model"),
            *guess_rows(asked, answered, len(covered), columns),
        ],
        pairs=pairs,
        columns=[column for column, _ in columns],
        n=len(covered),
        groups=len(set(covered.groups(covered))),
        tasks=list(covered.divided(lambda question: question.task)),
        splits=list(covered.divided(lambda question: question.split)),
        mean_over=mean_over,
        judge=public_name(verdicts.judge.name) if verdicts else None,
        judged=judged,
        without=list(without),
        filter_models=list(dict.fromkeys(used.model for used in benchmark.filters)),
    )


def _covered(
    questions: list[Question], runs: list[MarkedRun], tasks: Sequence[str], splits: Sequence[str]
) -> list[Question]:
    """The questions that a complete run would answer."""
    for part, chosen in (("task", tasks), ("split", splits)):
        known = list(dict.fromkeys(getattr(question, part) for question in questions))
        for name in set(chosen).difference(known):
            raise SettingsError(
                f"--{part}: the release has no {part} '{name}'.{suggest(name, known)} "
                f"It has {', '.join(known)}."
            )
        questions = [q for q in questions if not chosen or getattr(q, part) in chosen]
    marked = {key for run in runs for key in run.marks}
    begun = {(q.task, q.split) for q in questions if q.question_id in marked}
    if not begun:
        if any(run.withheld for run in runs):
            raise AnswersWithheld
        raise ClipsetError(
            "No reply could be scored. Check that they were made on these questions."
        )
    return [q for q in questions if (q.task, q.split) in begun and q.answer is not None]


def _common(questions: Scope, runs: list[MarkedRun]) -> list[Question]:
    sighted = [run for run in pooled(runs, questions, ablations=False).values() if run.saw_clip]
    if kept := [q for key, q in questions.items() if all(key in run.marks for run in sighted)]:
        return kept
    raise ClipsetError("--common: no question was answered by every model. Leave a run out.")


def _kind(run: MarkedRun) -> Kind:
    return "model" if run.saw_clip else "blind" if run.setup.is_blind else "ablation"


def _complete(verdicts: Verdicts | None, figures: Mapping[str, RunFigure]) -> Verdicts:
    if not verdicts:
        raise ClipsetError("--judged: no verdicts are saved. Run `clipset judge` on these replies.")
    if waiting := [name for name, f in figures.items() if f.judge and f.judge.unjudged]:
        raise ClipsetError(
            f"--judged: some replies of {', '.join(waiting)} have no verdict, so the ranks would "
            "be unfair. Run `clipset judge` on them."
        )
    return verdicts


def _tag(benchmark: Benchmark, rows: list[ManifestRow], name: str, flag: str) -> Breakdown:
    value_of = breakdowns_by(benchmark, rows, [name], flag)[name]
    return lambda question: UNTAGGED if (value := value_of(question)) is None else str(value)


def _columns(
    benchmark: Benchmark, rows: list[ManifestRow], crossed: str, asked: Scope
) -> list[tuple[Column, Scope]]:
    """A column for each value of a tag, or each pair of values, with its questions."""
    is_one_tag = any(crossed in question.tags for question in asked.values())
    names = [crossed] if is_one_tag else [name.strip() for name in crossed.split(CROSS)]
    tags = [_tag(benchmark, rows, name, "--by") for name in names]
    parts = asked.divided(lambda question: tuple(tag(question) for tag in tags))
    columns = []
    for values in sorted(parts, key=lambda values: list(map(natural_order, values))):
        tagged = dict(zip(names, values, strict=True))
        name = ", ".join(f"{tag}={value}" for tag, value in tagged.items())
        columns.append((Column(name=name, tags=tagged, n=len(parts[values])), parts[values]))
    return columns


def guess_rows(
    asked: Scope, keys: list[str], of: int, columns: Sequence[tuple[Column, Scope]] = ()
) -> list[TableRow]:
    """The rows of the best constant answer and of chance, on the questions `keys`."""

    def figures(keys: list[str], of: int) -> dict[str, Figure]:
        return {
            kind: Figure(n=len(keys), of=of, partial=len(keys) < of, accuracy=share)
            for kind, share in asked.guesses(keys).items()
        }

    whole = figures(keys, of)
    cells = {
        column.name: figures(own, column.n)
        for column, part in columns
        if (own := [key for key in keys if key in part])
    }
    return [
        TableRow(
            **dict(whole[kind]),
            model=name,
            kind=kind,
            groups=len(set(asked.groups(keys))),
            cells={column: of_column[kind] for column, of_column in cells.items()},
        )
        for kind, name in GUESS_NAMES.items()
    ]


def rank_range(model: str, pairs: Sequence[Pair], models: int) -> tuple[int, int]:
    """A model ranks below those that are clearly better, and above those clearly worse."""
    wins = [
        (pair.gap > 0) == (pair.models[0] == model)
        for pair in pairs
        if pair.differ and model in pair.models
    ]
    return 1 + wins.count(False), models - wins.count(True)
