"""Scoring with saved verdicts. No model is called here."""

from collections.abc import Iterable, Iterator, Mapping
from statistics import fmean

from clipset.base.stats import clustered_wilson, wilson
from clipset.evaluate.figures import JudgeAgreement, Judged
from clipset.evaluate.judge.cases import Case
from clipset.evaluate.judge.verdicts import Verdicts
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.predictions import public_name
from clipset.evaluate.setup import Setup
from clipset.records import Question

Questions = Mapping[str, Mapping[str, Question]]
"""Questions by task, and then by `key`."""


def cases_of(runs: Iterable[MarkedRun], questions: Questions, secret: str) -> dict[str, Case]:
    """The cases by key. The same reply to the same question is one case, whoever gave it."""
    return {
        case.key(secret): case
        for run in runs
        for key, marks in run.marks.items()
        for mark in marks
        if (case := Case.of(mark, questions[run.task][key], run.setup))
    }


def judged_figures(
    run: MarkedRun,
    questions: Mapping[str, Question],
    verdicts: Verdicts,
    agreement: JudgeAgreement | None,
) -> dict[str, object]:
    """The fields of a score that come from the judge."""
    least, most, judged, unjudged = [], [], 0, 0
    for key, marks in run.marks.items():
        rulings = rulings_on(marks, questions[key], run.setup, verdicts)
        right, waiting = (
            sum(mark.right for mark in marks) + rulings.count(True),
            rulings.count(None),
        )
        least.append(right / len(marks))
        most.append((right + waiting) / len(marks))
        judged, unjudged = judged + len(rulings) - waiting, unjudged + waiting
    if not least:
        return {}
    return {
        "judged_accuracy": fmean(least) if judged or not unjudged else None,
        "judge": Judged(
            name=public_name(verdicts.judge.name),
            prompt_digest=verdicts.judge.prompt_digest,
            verdicts=judged,
            unjudged=unjudged,
            partial=bool(unjudged),
            at_most=fmean(most),
            clustered=clustered_wilson(least, [questions[key].group for key in run.marks]),
            agreement=agreement,
        ),
    }


def rulings_on(
    marks: list[Mark], question: Question, setup: Setup, verdicts: Verdicts
) -> list[bool | None]:
    """Whether each reply that needs a verdict is right. None where the verdict is missing."""
    return [_ruling(case, verdicts) for mark in marks if (case := Case.of(mark, question, setup))]


def agreement_with_people(cases: Mapping[str, Case], verdicts: Verdicts) -> JudgeAgreement | None:
    """Compare each grade with the verdict on the same reply. None if there is no such grade."""
    compared = list(_compared(cases, verdicts))
    if not compared:
        return None
    keys, graders, by_person, by_judge = zip(*compared, strict=True)
    share = fmean(grade == verdict for grade, verdict in zip(by_person, by_judge, strict=True))
    person, judge = fmean(by_person), fmean(by_judge)
    by_chance = person * judge + (1 - person) * (1 - judge)
    return JudgeAgreement(
        n=len(set(keys)),
        graders=len(set(graders)),
        share=share,
        wilson=wilson(share, len(set(keys))),
        kappa=(share - by_chance) / (1 - by_chance) if by_chance < 1 else None,
    )


def _compared(
    cases: Mapping[str, Case], verdicts: Verdicts
) -> Iterator[tuple[str, str, bool, bool]]:
    for grader, grades in verdicts.grades.items():
        for key in grades.keys() & cases.keys() & verdicts.given.keys():
            yield key, grader, grades[key], cases[key].is_right(verdicts.given[key])


def _ruling(case: Case, verdicts: Verdicts) -> bool | None:
    verdict = verdicts.given.get(case.key(verdicts.secret))
    return None if verdict is None else case.is_right(verdict)
