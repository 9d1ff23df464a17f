"""What a row of the table is made from: a model's runs in one setup, or people's votes."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, NamedTuple

from clipset.answers import type_of
from clipset.base.text import count
from clipset.evaluate.drafters import drafted_by, vetted_by
from clipset.evaluate.judge.scoring import rulings_on
from clipset.evaluate.judge.verdicts import Verdicts
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.scores import paired_gap, titles, with_ablations_apart
from clipset.evaluate.table.model import Kind, Usage
from clipset.records import UNCLEAR, Question


@dataclass
class Entry:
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
) -> Entry:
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
    entry = Entry(name, kind, run.scores(), details)
    return _with_verdicts(entry, run, questions, verdicts) if verdicts else entry


def _with_verdicts(
    entry: Entry, run: MarkedRun, questions: Mapping[str, Question], verdicts: Verdicts
) -> Entry:
    shares, unjudged = {}, 0
    for key, marks in run.marks.items():
        rulings = rulings_on(marks, questions[key], run.setup, verdicts)
        shares[key] = (sum(mark.right for mark in marks) + rulings.count(True)) / len(marks)
        unjudged += rulings.count(None)
    return replace(entry, judged_shares=shares, details=entry.details | {"unjudged": unjudged})


def _mean_used(marks: list[Mark], unit: str) -> float | None:
    amounts = [getattr(mark.prediction, unit) for mark in marks]
    return None if None in amounts else fmean(amounts)


def people_entry(votes: Sequence[Vote], questions: Mapping[str, Question]) -> Entry | None:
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
    return Entry("People", "people", {key: fmean(own) for key, own in marks.items()}, details)
