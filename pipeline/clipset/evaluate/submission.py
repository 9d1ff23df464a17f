"""Replies that are sent to a dataset's owner: whether they are complete, and their one total.

A submission is checked against the public release alone, so no message can depend on an answer.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from clipset.answers import type_of
from clipset.base.text import count, some
from clipset.evaluate.marking import QuestionFinder, is_comparable, name_in
from clipset.evaluate.predictions import Prediction, with_variants_apart
from clipset.evaluate.prompts import Benchmark, as_shown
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
        "Questions whose call failed or was cut off",
        "Ask them again. --cut-off-wrong counts a cut-off reply as wrong.",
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
    required = {q.question_id: q for q in required_questions(benchmark.questions(rows))}
    finder, row_of = QuestionFinder(benchmark, rows), {row.clip_id: row for row in rows}
    answered: dict[str, list[Prediction]] = defaultdict(list)
    unknown, failed, outdated = set(), set(), set()
    for reply in with_variants_apart(predictions):
        _, question = finder.find(reply)
        if question is None:
            unknown.add(name_in(reply))
        elif question.question_id not in required:
            continue
        elif not is_comparable(reply, benchmark, question, [row_of[c] for c in question.clip_ids]):
            outdated.add(question.question_id)
        elif reply.failed:
            failed.add(question.question_id)
        else:
            answered[question.question_id].append(reply)
    # A run that was resumed keeps its failed and cut-off calls, before the replies that count.
    counted = {
        key: [reply for reply in given if not reply.is_cut_off] or given[-1:]
        for key, given in answered.items()
    }
    runs = {(reply.model, reply.setup) for given in counted.values() for reply in given}
    return Submission(
        required=len(required),
        replies=[given[0] for given in counted.values()],
        runs=sorted(f"{model!r} ({setup.describe()})" for model, setup in runs),
        missing=sorted(required.keys() - counted.keys() - failed - outdated),
        repeated=sorted(key for key, given in counted.items() if len(given) > 1),
        unknown=sorted(unknown),
        failed=sorted(failed - counted.keys()),
        not_comparable=sorted(outdated - counted.keys() - failed),
        unreadable=sorted(
            key for key, given in counted.items() if _is_unreadable(given[0], required[key])
        ),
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


def _is_unreadable(reply: Prediction, question: Question) -> bool:
    if reply.is_cut_off:
        return False
    shown = as_shown(question, reply.setup)
    return type_of(shown).parse(str(reply.response), shown).value is None


def _listing(name: str, words: str, ids: list[str]) -> str:
    return f"{len(ids):,} {name.replace('_', ' ')}. {words}: {some(ids, 20)}."
