"""What does a constant answer score, and how small a gap between two models can this set show?"""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import NormalDist

from clipset.base.stats import Z95, independent_count
from clipset.base.text import count
from clipset.checks import AuditContext
from clipset.evaluate.scores import blind_scores
from clipset.records import Finding
from clipset.records.sets import by_task
from clipset.release.questions import tested

POWER = 0.8
USEFUL_GAP = 0.10


def smallest_gap(items: float) -> float:
    """The smallest accuracy gap between two models that this many items can show.

    The test is two-sided at 5% with 80% power, for models near 50% whose errors are unrelated.
    """
    return min(1.0, (Z95 + NormalDist().inv_cdf(POWER)) * math.sqrt(0.5 / items))


def check_power(subject: AuditContext) -> Iterator[Finding]:
    dataset, of_task = subject.dataset, by_task(tested(subject.questions))
    floors = {name: blind_scores(asked)["constant"] for name, asked in of_task.items()}
    rows = max(of_task.values(), key=len)
    sizes = list(Counter(question.group for question in rows).values())
    by_clip, by_recording = smallest_gap(len(rows)), smallest_gap(independent_count(sizes))
    floor_words = ", ".join(f"{floor:.0%} on '{name}'" for name, floor in floors.items())
    noun = "clip" if rows[0].task in dataset.tasks else "question"
    unit = "recording" if all(i.group == i.entry.group for i in subject.items) else "group"
    gap = f"{by_clip * 100:.0f} points"
    if round(by_recording * 100) > round(by_clip * 100):
        gap += f", or {by_recording * 100:.0f} if a {unit}'s {noun}s succeed and fail together"
    clips = f"{count(len(rows), noun)} from "
    if source := dataset.question_source:
        unit, clips = source.noun, ""
    floor = f"A constant answer scores {floor_words}."
    figures = {"constant_floor": floors.get(dataset.first_task, floors[rows[0].task])}
    if any(question.split in dataset.withheld for question in tested(subject.questions)):
        # The card quotes the "power" finding, so a withheld figure goes into a separate finding.
        yield Finding(check="constant", level="pass", message=floor, figures=figures)
        floor, figures = "The score of a constant answer is withheld.", {}
    weak = by_recording > USEFUL_GAP
    enough = math.ceil((smallest_gap(100) / USEFUL_GAP) ** 2 * 100)
    yield Finding(
        check="power",
        level="warn" if weak else "pass",
        message=f"{floor} With {clips}{count(len(sizes), unit)}, "
        f"the smallest accuracy gap that shows reliably is about {gap}.",
        fix=f"A gap of {USEFUL_GAP * 100:.0f} points takes about {enough} {unit}s." if weak else "",
        figures=figures | {"smallest_gap": by_recording},
    )
