"""Does a blind habit, such as always pointing at the centre, answer many questions?"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter

from clipset.answers import type_of
from clipset.base.text import count
from clipset.checks import AuditContext, concerning
from clipset.checks.probes.blind import probe_blindly
from clipset.checks.probes.words import MOST_QUESTIONS
from clipset.records import Finding, Question

FALSE_ALARMS = 0.01
"""The significance level of all guesses at one answer type together."""
LEAST_GAIN = 0.05
DOES_WELL, FEWEST_RIGHT = 0.5, 4
"""A place or a moment that is right this often is reported, even if chance is as high."""
FEWEST_TO_PASS = 10
FIXES = {
    "point": "Ask about things in other parts of the picture, and draw tight regions.",
    "box": "Ask about things of other sizes, in other parts of the picture.",
    "moment": "Cut the clips so that the moment falls at different times, or lower the tolerance.",
    "order": "Word the options so that they do not tell their place, and add other orders.",
    "several": "Add false options, and let each option be true in some clips and false in others.",
}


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
    figures = f"{best.guess} answers {len(best.right)} of {total}, and chance is {chance:.0%}"
    beats_luck = best.p <= FALSE_ALARMS / len(outcomes) and share >= chance + LEAST_GAIN
    does_well = not kind.lists_options and share >= DOES_WELL and len(best.right) >= FEWEST_RIGHT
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
