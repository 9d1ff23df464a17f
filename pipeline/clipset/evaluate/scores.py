"""From marked papers to figures. Every share is a fraction, and every n counts clips."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from statistics import fmean

from clipset.evaluate.marking import Paper
from clipset.evaluate.prompts import Exam, form_of
from clipset.records import Record, Row
from clipset.stats import Interval, clustered_difference, clustered_wilson, wilson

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
    selection_f1: float | None
    over_selection: float | None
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


def score(exam: Exam, rows: list[Row], papers: list[Paper]) -> Scores:
    """A model that was run in several setups appears once for each, as `model [setup]`."""
    by_id = {row["clip_id"]: row for row in rows}
    whole = {(paper.model, paper.task, paper.setup) for paper in papers if not paper.setup.ablation}
    main, ablated = [], defaultdict(list)
    for paper in papers:
        key = (paper.model, paper.task, paper.setup.model_copy(update={"ablation": None}))
        if paper.setup.ablation and key in whole:
            ablated[key].append(paper)
        else:
            main.append(paper)
    setups = Counter(model for model, _ in {(paper.model, paper.setup) for paper in main})

    def title(paper: Paper) -> str:
        plain = setups[paper.model] == 1 and not paper.setup.ablation
        return paper.model if plain else f"{paper.model} [{paper.setup.describe()}]"

    scores: Scores = defaultdict(dict)
    for paper in sorted(main, key=title):
        scores[title(paper)][paper.task] = _score(
            exam,
            by_id,
            paper,
            ablations={
                str(one.setup.ablation): one
                for one in ablated[paper.model, paper.task, paper.setup]
            },
            rivals={title(one): one for one in main if one is not paper and one.task == paper.task},
        )
    return dict(scores)


def baselines(
    exam: Exam, rows: list[Row], task: str, among: list[Row] | None = None
) -> dict[str, float]:
    """What a model gets on `rows` without looking. For puzzles, the constant is each family's own.

    Where `rows` are a sample, the constant is chosen `among` all, or a small one would flatter it.
    """
    labels_of: dict[str | None, Counter[str]] = defaultdict(Counter)
    for row in among or rows:
        labels_of[row.get("family")][row[task]] += 1
    constants = {family: labels.most_common(1)[0][0] for family, labels in labels_of.items()}
    total = max(1, len(rows))
    return {
        "constant": sum(row[task] == constants[row.get("family")] for row in rows) / total,
        "random": math.fsum(exam.chance(row, task) for row in rows) / total,
    }


def _score(
    exam: Exam,
    by_id: dict[str, Row],
    paper: Paper,
    ablations: dict[str, Paper],
    rivals: dict[str, Paper],
) -> Score:
    task, scores = paper.task, paper.scores()
    rows = [by_id[clip] for clip in scores]
    marks = [mark for marks in paper.marks.values() for mark in marks]
    values, groups = list(scores.values()), [row["group"] for row in rows]
    splits = {row["split"] for row in rows} or {"test"}
    due = [row for row in by_id.values() if row["split"] in splits and row.get(task) is not None]

    def share(holds: Iterable[bool]) -> float:
        return sum(holds) / max(1, len(marks))

    def sliced(key: Callable[[Row], object]) -> dict[str, Slice]:
        parts = defaultdict(list)
        for row in rows:
            if key(row) is not None:
                parts[str(key(row))].append(scores[row["clip_id"]])
        return {
            name: Slice(n=len(own), accuracy=fmean(own), wilson=wilson(fmean(own), len(own)))
            for name, own in sorted(parts.items())
        }

    def gaps(others: dict[str, Paper]) -> dict[str, Gap]:
        found = {
            name: _gap(scores, other.scores(), by_id) for name, other in sorted(others.items())
        }
        return {name: gap for name, gap in found.items() if gap}

    selections = [
        _selection(mark.parsed.value, row[task])
        for row in rows
        if form_of(row) == "numbers"
        for mark in paper.marks[row["clip_id"]]
    ]
    wrong = [
        (clip, next(m for m in paper.marks[clip] if not m.right))
        for clip in sorted(scores, key=scores.__getitem__)
        if scores[clip] < 1
    ]
    return Score(
        setup=paper.setup.describe(),
        n=len(scores),
        responses=len(marks),
        accuracy=fmean(values) if values else None,
        wilson=wilson(fmean(values), len(values)) if values else None,
        clustered=clustered_wilson(values, groups) if values else None,
        abstained=share(mark.parsed.abstained for mark in marks),
        unparsed=share(mark.parsed.value is None for mark in marks),
        format_compliance=share(mark.parsed.well_formed for mark in marks),
        baselines=baselines(exam, rows or due, task, due) if due else {},
        recall={
            label: one.accuracy
            for label, one in sliced(
                lambda row: row[task] if exam.tasks[task].choices else None
            ).items()
        },
        by_source=sliced(lambda row: row.get("source")),
        by_split=sliced(lambda row: row["split"]),
        by_family=sliced(lambda row: row.get("family")),
        by_tier=sliced(lambda row: row.get("tier")),
        selection_f1=fmean(f1 for f1, _ in selections) if selections else None,
        over_selection=fmean(over for _, over in selections) if selections else None,
        ablations=gaps(ablations),
        versus=gaps(rivals),
        failures=[
            Failure(
                clip_id=clip,
                label=by_id[clip][task],
                answer=mark.parsed.value,
                response=str(mark.prediction.response)[-300:],
            )
            for clip, mark in wrong[:FAILURES_SHOWN]
        ],
        failed_calls=paper.failed + sum(other.failed for other in ablations.values()),
        missing=sorted({row["clip_id"] for row in due} - scores.keys() - paper.not_comparable),
        repeated=sorted(paper.repeated),
        unknown=sorted(paper.unknown),
        not_comparable=sorted(paper.not_comparable),
        withheld=sorted(paper.withheld),
    )


def _gap(own: dict[str, float], other: dict[str, float], by_id: dict[str, Row]) -> Gap | None:
    shared = [clip for clip in own if clip in other]
    if not shared:
        return None
    differences = [own[clip] - other[clip] for clip in shared]
    return Gap(
        n=len(shared),
        accuracy=fmean(other[clip] for clip in shared),
        gap=fmean(differences),
        interval=clustered_difference(differences, [by_id[clip]["group"] for clip in shared]),
    )


def _selection(answer: str | None, label: str) -> tuple[float, bool]:
    """F1 of the chosen cells, and whether any wrong one was chosen."""
    chosen = {cell for cell in (answer or "").split(",") if cell.isdigit()}
    wanted = set(label.split(","))
    return 2 * len(chosen & wanted) / (len(chosen) + len(wanted)), bool(chosen - wanted)
