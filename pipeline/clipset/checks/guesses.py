"""Does a blind habit, or a model without the pictures, answer the questions?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from clipset.answers import type_of
from clipset.base.text import count, some
from clipset.checks import AuditContext, concerning
from clipset.checks.probes.words import MOST_QUESTIONS, probe_blindly
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.run import public_name
from clipset.evaluate.statistics import ROUNDING, Gap, Scope, compare
from clipset.records import Finding, Question

FALSE_ALARMS = 0.01
"""The significance level of all guesses at one answer type together."""
LEAST_GAIN = 0.05
DOES_WELL, FEWEST_RIGHT = 0.5, 4
"""A place or a time that is right this often is reported, even if chance is as high."""
FEWEST_TO_PASS = 10
FIXES = {
    "point": "Ask about things in other parts of the picture, and draw tight regions.",
    "box": "Ask about things of other sizes, in other parts of the picture.",
    "moment": "Cut the clips so that the moment falls at different times, or lower the tolerance.",
    "span": "Cut the clips so that the spans are short, and fall at different times.",
    "order": "Word the options so that they do not tell their place, and add other orders.",
    "several": "Add false options, and let each option be true in some clips and false in others.",
}
SMALL_GAP = 0.05
FEWEST_SHARED = 10
"""Runs are compared on at least this many questions, or on all if the task has fewer."""


def check_guesses(subject: AuditContext) -> Iterator[Finding]:
    of_type = defaultdict(list)
    for question in sorted(subject.questions, key=attrgetter("key")):
        if type_of(question).blind_guesses([]):
            of_type[question.answer_type].append(question)
    for name in sorted(of_type):
        yield verdict(of_type[name][:MOST_QUESTIONS])


def verdict(questions: Sequence[Question]) -> Finding:
    """The finding for questions of one answer type."""
    kind, name, total = type_of(questions[0]), questions[0].answer_type, len(questions)
    outcomes = probe_blindly(questions)
    best, chance = outcomes[0], sum(map(kind.chance, questions)) / total
    share = len(best.right) / total
    figures = f"{best.guess} answers {len(best.right)} of {total}"
    figures += f", and chance is {chance:.0%}" if chance else ""
    # Where chance is unknown, it counts as 0, and a single hit would beat it.
    beats_luck = chance and best.p <= FALSE_ALARMS / len(outcomes) and share >= chance + LEAST_GAIN
    is_enough = len(best.right) >= FEWEST_RIGHT or (not chance and len(best.right) == total > 1)
    does_well = not kind.lists_options and share >= DOES_WELL and is_enough
    if beats_luck or does_well:
        return Finding(
            check="guesses",
            level="warn",
            message=f"The `{name}` questions can be guessed without looking: {figures}.",
            fix=FIXES.get(name, "Add questions with other answers."),
            **concerning(best.right),
        )
    if total < FEWEST_TO_PASS:
        return Finding(
            check="guesses",
            level="unknown",
            message=f"With {count(total, f'`{name}` question')}, it cannot be told whether a "
            f"blind guess does well: {figures}.",
            fix=f"The test needs {FEWEST_TO_PASS} questions of the type.",
        )
    return Finding(
        check="guesses",
        level="pass",
        message=f"No blind guess does well on the `{name}` questions. At best, {figures}.",
    )


def check_blind_runs(subject: AuditContext) -> Iterator[Finding]:
    closest: dict[tuple[str, str], tuple[Gap, MarkedRun]] = {}
    for blind in (run for run in subject.runs if run.setup.is_blind):
        # One full run that does clearly better shows that the pictures help.
        gap = max(_gaps_to_full_runs(subject, blind), key=lambda gap: gap.gap, default=None)
        key = public_name(blind.model), blind.task
        if gap and gap.gap <= (closest[key][0].gap if key in closest else SMALL_GAP + ROUNDING):
            closest[key] = gap, blind
    for (model, task), (gap, blind) in sorted(closest.items(), key=lambda item: item[0]):
        right = {key for key, share in blind.scores().items() if share}
        splits = sorted({q.split for q in subject.of_task(task) if q.question_id in blind.marks})
        yield Finding(
            check="blind_run",
            level="warn",
            message=f"On '{task}', {model} scores {gap.accuracy:.0%} blind and "
            f"{gap.own_accuracy:.0%} with the pictures, on the {count(gap.n, 'question')} "
            f"of {some(splits)} that both runs have.",
            fix="Either the questions need no pictures, or this model cannot use them. "
            "`clipset vet` finds the questions that are answered blind.",
            **concerning(q for q in subject.of_task(task) if q.question_id in right),
        )


def _gaps_to_full_runs(subject: AuditContext, blind: MarkedRun) -> Iterator[Gap]:
    """Compare a blind run with each of the model's full runs that has enough of its questions."""
    splits = {q.split for q in subject.of_task(blind.task) if q.question_id in blind.marks}
    asked = Scope(q for q in subject.of_task(blind.task) if q.split in splits)
    for run in subject.runs:
        if run.saw_clip and (run.model, run.task) == (blind.model, blind.task):
            (gap,) = compare([(run, blind)], asked)
            if gap and gap.n >= min(FEWEST_SHARED, len(asked)):
                yield gap
