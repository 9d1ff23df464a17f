"""Does the parser give the answer sheet full marks, and garbage none? And do saved results hold?"""

import string
from collections.abc import Iterator

from clipset.checks.subject import Subject, or_passed
from clipset.evaluate.difficulty import rate
from clipset.evaluate.options import Setup
from clipset.evaluate.predictions import public_name
from clipset.evaluate.prompts import Exam
from clipset.records import Finding, Row
from clipset.text import count, some

RIGHT_REPLIES = ("<answer>{}</answer>", "Let me look.\nAnswer: {}", "{}")
GARBAGE = (
    "",
    "zxqv wkjh",
    "<answer></answer>",
    "<answer>unclear</answer>",
    "{}",
    "<answer>{}</answer>",
)
MOST_FOR_GARBAGE = 0.02


def check(subject: Subject) -> Iterator[Finding]:
    passed = "The answer sheet scores 100%, and garbage or a list of the choices about 0."
    yield from or_passed(_parser_faults(subject), "scoring", passed)
    yield from _saved_results(subject)


def _parser_faults(subject: Subject) -> Iterator[Finding]:
    exam, rows = Exam.of(subject.dataset), subject.rows
    for name, task in exam.tasks.items():
        # Rows with one family and one label are scored alike, so one of them stands for all.
        kinds: dict[tuple[str | None, str], list[Row]] = {}
        for row in rows:
            kinds.setdefault((row.get("family"), row[name]), []).append(row)
        missed, lucky = [], 0
        for (_, label), alike in kinds.items():
            right = [reply.format(label) for reply in RIGHT_REPLIES]
            garbage = [reply.format(", ".join(task.choices or string.digits)) for reply in GARBAGE]
            marks = [
                exam.parse(reply, alike[0], name, Setup()).value == label
                for reply in right + garbage
            ]
            missed += [] if all(marks[: len(right)]) else [row["clip_id"] for row in alike]
            lucky += any(marks[len(right) :]) * len(alike)
        fix = "Reword the choices, so that each is plain text and none is a list of others."
        if missed:
            message = (
                f"The right answer to '{name}' would be marked wrong for "
                f"{count(len(missed), 'clip')}."
            )
            yield Finding(
                check="scoring", level="fail", message=message, fix=fix, clips=sorted(missed)
            )
        if lucky > MOST_FOR_GARBAGE * len(rows):
            message = f"A reply without an answer can score {lucky / len(rows):.0%} on '{name}'."
            yield Finding(check="scoring", level="warn", message=message, fix=fix)


def _saved_results(subject: Subject) -> Iterator[Finding]:
    if stale := [paper for paper in subject.papers if paper.not_comparable]:
        models = some(sorted({public_name(paper.model) for paper in stale}))
        yield Finding(
            check="results",
            level="warn",
            message=f"Some results of {models} were made "
            "on other media or another prompt. They are not comparable, and are left out.",
            fix="Run the models again, and `clipset score --save`.",
            clips=sorted({clip for paper in stale for clip in paper.not_comparable}),
        )
    # A puzzle's answer is not in doubt, whatever the models say.
    for task in () if subject.dataset.puzzles else subject.dataset.tasks:
        if doubted := sorted(
            clip for clip, rating in rate(subject.papers, task).items() if rating.against_label
        ):
            yield Finding(
                check="regrade",
                level="warn",
                message=f"On {count(len(doubted), 'clip')}, "
                f"all models agree against the label for '{task}'.",
                fix="Grade them again. No label is changed for you.",
                clips=doubted,
            )
