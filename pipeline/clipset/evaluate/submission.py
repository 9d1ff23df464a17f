"""Replies that are sent to a dataset's owner: whether they are complete, and their one total.

A submission is checked against the public release alone, so no message can depend on an answer.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from clipset.base.text import count, some
from clipset.evaluate.marking import Mark, mark, off_scale
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.run import titles
from clipset.records import Finding, Question, Record
from clipset.release.manifest import ManifestRow
from clipset.release.questions import tested

STEPS = (1, 2, 5, 10, 20, 25, 50, 100)
"""The numbers of percentage points to which a total may be rounded."""
CHECK = "replies"
FAULTS = {
    "missing": (
        "Questions with no reply",
        "Answer every question. `clipset eval --split all --task all` asks them all.",
    ),
    "repeated": (
        "Questions with more than one reply",
        "Keep one reply to each. Run without --repeats and --ablate.",
    ),
    "unknown": (
        "Ids that the release lacks",
        "Check that the replies were made on this version, or remove those lines.",
    ),
    "failed": (
        "Questions whose call failed",
        "Run `clipset eval` again, which asks only those.",
    ),
    "not_comparable": (
        "Questions that were answered with other pictures or another prompt",
        "Ask them again on this version.",
    ),
}


class Total(Record):
    """All that may be sent back for a submission."""

    n: int
    accuracy: float
    rounded_to: float


@dataclass(frozen=True)
class Submission:
    """What a file of replies holds. The lists have question ids, or the names of runs."""

    required: int
    replies: list[Prediction]
    """One reply for each required question that has one."""
    runs: list[str]
    missing: list[str]
    repeated: list[str]
    unknown: list[str]
    failed: list[str]
    not_comparable: list[str]
    unreadable: list[str]
    off_scale: list[str]
    """A message for each run whose places or times seem to be in another unit."""

    def ids(self) -> dict[str, list[str]]:
        return {name: getattr(self, name) for name in (*FAULTS, "unreadable")}

    def findings(self) -> list[Finding]:
        found = [
            Finding(check=CHECK, level="fail", message=_listing(name, words, ids), fix=fix)
            for name, (words, fix) in FAULTS.items()
            if (ids := getattr(self, name))
        ]
        if len(self.runs) > 1:
            message = f"The replies are from {len(self.runs)} runs: {some(self.runs)}."
            fix = "Send the replies of one model, in one setup."
            found.append(Finding(check=CHECK, level="fail", message=message, fix=fix))
        found += [Finding(check=CHECK, level="fail", message=text) for text in self.off_scale]
        if not found:
            message = f"There is one reply to each of {count(self.required, 'question')}."
            found.append(Finding(check=CHECK, level="pass", message=message))
        if self.unreadable:
            message = _listing("unreadable", "Replies that give no one answer", self.unreadable)
            fix = "They count as wrong. Put the answer between <answer> and </answer>."
            found.append(Finding(check=CHECK, level="warn", message=message, fix=fix))
        return found


def required_questions(questions: list[Question]) -> list[Question]:
    """The questions whose answers are withheld. If there are none, those of the main scores."""
    return [question for question in questions if question.answer is None] or tested(questions)


def read_submission(
    benchmark: Benchmark, rows: list[ManifestRow], predictions: Iterable[Prediction]
) -> Submission:
    """Sort the replies. Those to the release's other questions are passed over."""
    questions = benchmark.questions(rows)
    required = {question.question_id for question in required_questions(questions)}
    runs, read = mark(benchmark, rows, predictions), defaultdict[str, list[Mark]](list)
    for run in runs:
        for key, marks in (run.marks | run.withheld).items():
            read[key] += marks
    counted = {key: read[key] for key in required & read.keys()}
    sent = [run for run in runs if required & {*run.marks, *run.withheld}]
    failed = {key for run in runs for key in run.failed} & required
    outdated = {key for run in runs for key in run.not_comparable} & required
    return Submission(
        required=len(required),
        replies=[marks[0].prediction for marks in counted.values()],
        runs=sorted(titles(run.run for run in sent).values()),
        missing=sorted(required - counted.keys() - failed - outdated),
        repeated=sorted(key for key, marks in counted.items() if len(marks) > 1),
        unknown=sorted({name for run in runs for name in run.unknown}),
        failed=sorted(failed - counted.keys()),
        not_comparable=sorted(outdated - counted.keys() - failed),
        unreadable=sorted(key for key, marks in counted.items() if marks[0].is_unreadable),
        off_scale=list(off_scale(questions, sent)),
    )


def rounding_step(questions: int) -> int:
    """The percentage points to which a total is rounded: at least 100 over the root of `questions`.

    With a finer step, the luck of random submissions would show, and could be added up.
    """
    return next(step for step in STEPS if step * math.sqrt(questions) >= 100)


def total_of(right: Sequence[bool]) -> Total:
    step = rounding_step(len(right))
    # The nearest step, in whole numbers, so that a half always goes up.
    steps = (200 * sum(right) + step * len(right)) // (2 * step * len(right))
    return Total(n=len(right), accuracy=steps * step / 100, rounded_to=step / 100)


def _listing(name: str, words: str, ids: list[str]) -> str:
    return f"{len(ids):,} {name.replace('_', ' ')}. {words}: {some(ids, 20)}."
