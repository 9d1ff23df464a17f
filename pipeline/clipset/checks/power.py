"""What does a constant answer score, and how small a gap between two models can this set show?"""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import NormalDist

from clipset.checks.subject import Subject
from clipset.records import Finding
from clipset.stats import Z95, independent_count
from clipset.text import count

POWER = 0.8
USEFUL_GAP = 0.10


def smallest_gap(items: float) -> float:
    """Two-sided at 5% and with 80% power, for models near 50% whose errors are unrelated."""
    return min(1.0, (Z95 + NormalDist().inv_cdf(POWER)) * math.sqrt(0.5 / items))


def check(subject: Subject) -> Iterator[Finding]:
    items = [item for item in subject.items if item.split == "test"] or subject.items
    sizes = list(Counter(item.entry.group for item in items).values())
    by_clip, by_recording = smallest_gap(len(items)), smallest_gap(independent_count(sizes))
    floors = {
        name: max(Counter(item.labels[name].value for item in items).values()) / len(items)
        for name in subject.dataset.tasks
    }
    floor_words = ", ".join(f"{floor:.0%} on '{name}'" for name, floor in floors.items())
    gap = f"{by_clip * 100:.0f} points"
    if round(by_recording * 100) > round(by_clip * 100):
        gap += (
            f", or {by_recording * 100:.0f} if the clips of a recording succeed and fail together"
        )
    weak = by_recording > USEFUL_GAP
    yield Finding(
        check="power",
        level="warn" if weak else "pass",
        message=f"A constant answer scores {floor_words}. With {count(len(items), 'clip')} from "
        f"{count(len(sizes), 'recording')}, the smallest accuracy gap that shows reliably is about {gap}.",
        fix=f"A gap of {USEFUL_GAP * 100:.0f} points takes about "
        f"{math.ceil((smallest_gap(100) / USEFUL_GAP) ** 2 * 100)} recordings."
        if weak
        else "",
        figures={"constant_floor": next(iter(floors.values())), "smallest_gap": by_recording},
    )
