"""Turning marked runs into a results table."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from clipset.base.text import natural_order, suggest
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.judge.verdicts import Verdicts
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.predictions import public_name
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.scores import Breakdown, breakdowns_by
from clipset.evaluate.table.averaging import Averaging
from clipset.evaluate.table.entries import Entry, Vote, model_entry, people_entry, pooled
from clipset.evaluate.table.model import Column, Figure, Kind, ResultsTable, TableRow
from clipset.evaluate.table.ranking import compare, rank_range
from clipset.evaluate.unflagged import without_flagged
from clipset.records import Question
from clipset.release.manifest import ManifestRow

CROSS = ":"
UNTAGGED = "(none)"
GUESS_NAMES: dict[Kind, str] = {"constant": "Best constant answer", "chance": "Chance"}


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
    for field, chosen in (("task", tasks), ("split", splits)):
        known = list(dict.fromkeys(getattr(question, field) for question in questions))
        for name in set(chosen).difference(known):
            raise SettingsError(
                f"--{field}: the release has no {field} '{name}'.{suggest(name, known)} "
                f"It has {', '.join(known)}."
            )
        questions = [q for q in questions if not chosen or getattr(q, field) in chosen]
    marked = {key for run in runs for key in run.marks}
    begun = {(q.task, q.split) for q in questions if q.question_id in marked}
    if not begun:
        raise ClipsetError(
            "The answers are withheld. Send the replies to the owner, to score in the project."
            if any(run.withheld for run in runs)
            else "No reply could be scored. Check that they were made on these questions."
        )
    return [q for q in questions if (q.task, q.split) in begun and q.answer is not None]


def _common(questions: list[Question], runs: list[MarkedRun]) -> list[Question]:
    sighted = [run for run in pooled(runs, questions, ablations=False).values() if run.saw_clip]
    if kept := [q for q in questions if all(q.question_id in run.marks for run in sighted)]:
        return kept
    raise ClipsetError("--common: no question was answered by every model. Leave a run out.")


def _as_judged(entries: list[Entry], verdicts: Verdicts | None) -> list[Entry]:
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

    def row(self, entry: Entry) -> TableRow:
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
