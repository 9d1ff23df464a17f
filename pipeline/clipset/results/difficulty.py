"""What models' results say of each question: how hard it is, and whether its label is suspect."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

from clipset.answers import PUZZLE_FAMILIES, type_of
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.records import Question

DIGITS = 4


@dataclass(frozen=True)
class Rating:
    difficulty: float
    """1 minus the pass rate, with each model counting once."""
    unstable: bool | None
    """Whether a model changed its answer between repeats; None if nothing was repeated."""


def rate(runs: list[MarkedRun]) -> dict[str, Rating]:
    marked: dict[str, dict[str, list[list[Mark]]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        if run.saw_clip:
            for key, marks in run.marks.items():
                marked[key][run.model].append(marks)
    return {key: _rating(list(by_model.values())) for key, by_model in marked.items()}


def _rating(models: list[list[list[Mark]]]) -> Rating:
    runs = [run for model in models for run in model]
    repeated = [run for run in runs if len(run) > 1]
    return Rating(
        difficulty=round(
            1 - fmean(fmean(mark.right for run in model for mark in run) for model in models), 4
        ),
        unstable=any(len({mark.parsed.value for mark in run}) > 1 for run in repeated)
        if repeated
        else None,
    )


@dataclass(frozen=True)
class Ballot:
    """The models' votes on one question. A model has one vote, shared among its replies."""

    question: Question
    label_votes: float
    rival: str | None
    """The wrong answer with the most votes."""
    rival_votes: float
    models: list[str]

    @property
    def margin(self) -> float:
        return round(self.rival_votes - self.label_votes, DIGITS)

    @property
    def is_suspect(self) -> bool:
        """Whether the rival beats the label. One model's mistake is not enough."""
        return self.margin > 0 and self.rival_votes > 1


def ballots(questions: Iterable[Question], runs: Iterable[MarkedRun]) -> list[Ballot]:
    """The votes on each question that two or more models saw, the most doubted label first."""
    marks: dict[str, dict[str, list[Mark]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        for key, given in run.marks.items() if run.saw_clip else ():
            marks[key][run.model] += given
    counted = [
        _count(question, by_model)
        for question in questions
        # A puzzle's answer is checked by a solver, so it is not in doubt.
        if question.answer_type not in PUZZLE_FAMILIES
        if len(by_model := marks.get(question.question_id, {})) > 1
    ]
    return sorted(counted, key=lambda b: (-b.margin, b.label_votes, b.question.question_id))


def _count(question: Question, by_model: dict[str, list[Mark]]) -> Ballot:
    label_votes, votes = 0.0, defaultdict[str, float](float)
    for marks in by_model.values():
        for mark in marks:
            if mark.right:
                label_votes += 1 / len(marks)
            elif mark.parsed.value is not None and not mark.parsed.abstained:
                votes[mark.parsed.value] += 1 / len(marks)
    kind = type_of(question)
    support = {
        rival: sum(votes[other] for other in votes if kind.agree_on(question, rival, other))
        for rival in sorted(votes)
    }
    rival = max(support, key=support.__getitem__, default=None)
    rival_votes = round(max(support.values(), default=0), DIGITS)
    return Ballot(question, round(label_votes, DIGITS), rival, rival_votes, sorted(by_model))
