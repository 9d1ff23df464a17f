"""Turning marked runs into a results table."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from clipset.answers import type_of
from clipset.base.text import count, natural_order, suggest
from clipset.errors import AnswersWithheld, ClipsetError, SettingsError
from clipset.evaluate.figures import drafted_by, vetted_by
from clipset.evaluate.judge import Verdicts, rulings_on
from clipset.evaluate.marking import Mark, MarkedRun, without_flagged
from clipset.evaluate.predictions import public_name
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.scores import (
    Breakdown,
    breakdowns_by,
    paired_gap,
    titles,
    with_ablations_apart,
)
from clipset.evaluate.table import Column, Figure, Kind, ResultsTable, TableRow, Usage
from clipset.evaluate.table.statistics import Averaging, compare, rank_range
from clipset.records import UNCLEAR, Question
from clipset.release.manifest import ManifestRow

CROSS = ":"
UNTAGGED = "(none)"
GUESS_NAMES: dict[Kind, str] = {"constant": "Best constant answer", "chance": "Chance"}


@dataclass
class RowMarks:
    name: str
    kind: Kind
    shares: dict[str, float]
    """The share of right answers to each question, by its `question_id`."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further fields of the row."""
    judged_shares: dict[str, float] = field(default_factory=dict)


class Vote(NamedTuple):
    """A person's answer, given without seeing the label, and with no part in making it."""

    grader: str
    question_id: str
    answer: str


def pooled(
    runs: list[MarkedRun], questions: Iterable[Question], ablations: bool
) -> dict[str, MarkedRun]:
    """Join the tasks of each model and setup.
    An ablation of a full run is left out, unless it is blind or `ablations` is set.
    """
    wanted = {question.question_id for question in questions}
    joined: dict[object, MarkedRun] = {}
    for run in runs:
        if marks := {key: given for key, given in run.marks.items() if key in wanted}:
            whole = joined.setdefault((run.model, run.setup), MarkedRun(run.model, "", run.setup))
            whole.marks |= marks
            whole.failed += run.failed
    main, ablated = with_ablations_apart(list(joined.values()))
    shown = [run for own in ablated.values() for run in own if ablations or run.setup.is_blind]
    title = titles(main)
    return {title(run): run for run in sorted([*main, *shown], key=title)}


def model_entry(
    name: str,
    runs: Mapping[str, MarkedRun],
    benchmark: Benchmark,
    questions: dict[str, Question],
    verdicts: Verdicts | None,
) -> RowMarks:
    run = runs[name]
    marks = [mark for marks in run.marks.values() for mark in marks]
    details: dict[str, Any] = {
        "setup": run.setup.describe(),
        "method": marks[-1].prediction.method,
        "abstained": fmean(mark.parsed.abstained for mark in marks),
        "unparsed": fmean(mark.is_unreadable for mark in marks),
        "usage": Usage(**{unit: _mean_used(marks, unit) for unit in Usage.model_fields}),
        "failed_calls": run.failed,
        "cut_off_wrong": sum(mark.prediction.is_cut_off for mark in marks),
        "drafted": len(drafted_by(run.model, benchmark.authorship) & run.marks.keys()),
        "vetted": vetted_by(run.model, benchmark.filters),
    }
    for title, full in runs.items():
        same = (full.model, full.setup) == (run.model, run.setup.without_ablation)
        if same and run.setup.ablation:
            details |= {"full_run": title, "gap": paired_gap(full, run, questions, len(questions))}
    kind: Kind = "model" if run.saw_clip else "blind" if run.setup.is_blind else "ablation"
    entry = RowMarks(name, kind, run.scores(), details)
    return _with_verdicts(entry, run, questions, verdicts) if verdicts else entry


def _with_verdicts(
    entry: RowMarks, run: MarkedRun, questions: Mapping[str, Question], verdicts: Verdicts
) -> RowMarks:
    shares, unjudged = {}, 0
    for key, marks in run.marks.items():
        rulings = rulings_on(marks, questions[key], run.setup, verdicts)
        shares[key] = (sum(mark.right for mark in marks) + rulings.count(True)) / len(marks)
        unjudged += rulings.count(None)
    return replace(entry, judged_shares=shares, details=entry.details | {"unjudged": unjudged})


def _mean_used(marks: list[Mark], unit: str) -> float | None:
    amounts = [getattr(mark.prediction, unit) for mark in marks]
    return None if None in amounts else fmean(amounts)


def people_entry(votes: Sequence[Vote], questions: Mapping[str, Question]) -> RowMarks | None:
    """People's row. A question counts once, however many of them answered it."""
    if not (counted := [vote for vote in votes if vote.question_id in questions]):
        return None
    marks = defaultdict(list)
    for vote in counted:
        question = questions[vote.question_id]
        if vote.answer == UNCLEAR:
            marks[vote.question_id].append(question.answer == UNCLEAR)
        else:
            marks[vote.question_id].append(type_of(question).mark(vote.answer, question).right)
    people = count(len({vote.grader for vote in counted}), "person", "people")
    details = {
        "abstained": fmean(vote.answer == UNCLEAR for vote in counted),
        "method": f"{people} gave {count(len(counted), 'answer')} as blind grades. The grading "
        "page hides the label, lets the clip be replayed, and has no time limit. No answer is "
        "scored against a label that its giver wrote or voted on.",
    }
    return RowMarks("People", "people", {key: fmean(own) for key, own in marks.items()}, details)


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
    covered = _covered(benchmark.questions(rows), runs, tasks, splits)
    asked = _common(covered, runs) if common else covered
    questions = {question.question_id: question for question in asked}
    stratum_of = _tag(benchmark, rows, mean_over, "--mean-over") if mean_over else lambda _: ""
    averaging = Averaging(questions, stratum_of)

    named = pooled(runs, asked, ablations)
    entries = [model_entry(name, named, benchmark, questions, verdicts) for name in named]
    if judged:
        entries = _as_judged(entries, verdicts)
    models = {entry.name: entry.shares for entry in entries if entry.kind == "model"}
    answered = {key for shares in models.values() or [e.shares for e in entries] for key in shares}
    columns = [column for tags in by for column in _columns(benchmark, rows, tags, asked)]
    layout = _Layout(averaging, columns, len(covered), answered)

    made = [layout.row(entry) for entry in [*entries, people_entry(people, questions)] if entry]
    ranked = sorted(
        (row for row in made if row.kind == "model"), key=lambda row: (row.partial, -row.accuracy)
    )
    pairs = compare({row.model: models[row.model] for row in ranked}, averaging)
    return ResultsTable(
        rows=[
            row.model_copy(update={"rank": rank_range(row.model, pairs, len(ranked))})
            for row in ranked
        ],
        references=[*(row for row in made if row.kind != "model"), *layout.guess_rows()],
        pairs=pairs,
        columns=[column for column, _ in columns],
        n=len(covered),
        groups=len({question.group for question in covered}),
        tasks=list(dict.fromkeys(question.task for question in covered)),
        splits=list(dict.fromkeys(question.split for question in covered)),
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


def _common(questions: list[Question], runs: list[MarkedRun]) -> list[Question]:
    sighted = [run for run in pooled(runs, questions, ablations=False).values() if run.saw_clip]
    if kept := [q for q in questions if all(q.question_id in run.marks for run in sighted)]:
        return kept
    raise ClipsetError("--common: no question was answered by every model. Leave a run out.")


def _as_judged(entries: list[RowMarks], verdicts: Verdicts | None) -> list[RowMarks]:
    if not verdicts:
        raise ClipsetError("--judged: no verdicts are saved. Run `clipset judge` on these replies.")
    if waiting := [entry.name for entry in entries if entry.details["unjudged"]]:
        raise ClipsetError(
            f"--judged: some replies of {', '.join(waiting)} have no verdict, so the ranks would "
            "be unfair. Run `clipset judge` on them."
        )
    # A gap is measured with the rule's marks, and would not fit the judged accuracies.
    return [
        replace(entry, shares=entry.judged_shares, details=entry.details | {"gap": None})
        for entry in entries
    ]


def _tag(benchmark: Benchmark, rows: list[ManifestRow], name: str, flag: str) -> Breakdown:
    value_of = breakdowns_by(benchmark, rows, [name], flag)[name]
    return lambda question: UNTAGGED if (value := value_of(question)) is None else str(value)


def _columns(
    benchmark: Benchmark, rows: list[ManifestRow], crossed: str, questions: list[Question]
) -> list[tuple[Column, list[str]]]:
    """A column for each value of a tag, or each pair of values, with the ids of its questions."""
    is_one_tag = any(crossed in question.tags for question in questions)
    names = [crossed] if is_one_tag else [name.strip() for name in crossed.split(CROSS)]
    tags = [_tag(benchmark, rows, name, "--by") for name in names]
    members = defaultdict(list)
    for question in questions:
        members[tuple(str(tag(question)) for tag in tags)].append(question.question_id)
    columns = []
    for values in sorted(members, key=lambda values: list(map(natural_order, values))):
        tagged = dict(zip(names, values, strict=True))
        name = ", ".join(f"{tag}={value}" for tag, value in tagged.items())
        columns.append((Column(name=name, tags=tagged, n=len(members[values])), members[values]))
    return columns


@dataclass(frozen=True)
class _Layout:
    """What all rows of a table share."""

    averaging: Averaging
    columns: list[tuple[Column, list[str]]]
    total: int
    guessed: set[str]
    """The questions that chance and the constant answer are scored on."""

    def row(self, entry: RowMarks) -> TableRow:
        shares, averaging = entry.shares, self.averaging
        judged = [entry.judged_shares[key] for key in shares] if entry.judged_shares else None
        return TableRow(
            **dict(averaging.figure(shares, self.total)),
            model=entry.name,
            kind=entry.kind,
            groups=len(set(averaging.groups(shares))),
            cells={
                column.name: averaging.figure(part, column.n)
                for column, keys in self.columns
                if (part := {key: shares[key] for key in keys if key in shares})
            },
            guesses={} if self.guessed == set(shares) else averaging.guesses(shares),
            judged_accuracy=fmean(judged, averaging.weights(shares)) if judged else None,
            **entry.details,
        )

    def guess_rows(self) -> list[TableRow]:
        whole = self._guess_figures(sorted(self.guessed), self.total)
        cells = {
            column.name: self._guess_figures(part, column.n)
            for column, keys in self.columns
            if (part := [key for key in keys if key in self.guessed])
        }
        return [
            TableRow(
                **dict(whole[kind]),
                model=name,
                kind=kind,
                groups=len(set(self.averaging.groups(self.guessed))),
                cells={column: figures[kind] for column, figures in cells.items()},
            )
            for kind, name in GUESS_NAMES.items()
        ]

    def _guess_figures(self, keys: Collection[str], of: int) -> dict[str, Figure]:
        return {
            kind: Figure(n=len(keys), of=of, partial=len(keys) < of, accuracy=share, interval=None)
            for kind, share in self.averaging.guesses(keys).items()
        }
