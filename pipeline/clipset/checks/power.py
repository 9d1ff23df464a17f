"""What does a constant answer score, and how small a gap between two models can this set show?"""

import math
from collections import Counter
from collections.abc import Iterator
from statistics import NormalDist

from clipset.base.stats import Z95, independent_count
from clipset.base.text import count
from clipset.checks import AuditContext
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.scores import baselines
from clipset.records import Finding
from clipset.release.manifest import tested_rows

POWER = 0.8
USEFUL_GAP = 0.10


def smallest_gap(items: float) -> float:
    """Two-sided at 5% and with 80% power, for models near 50% whose errors are unrelated."""
    return min(1.0, (Z95 + NormalDist().inv_cdf(POWER)) * math.sqrt(0.5 / items))


def check(subject: AuditContext) -> Iterator[Finding]:
    dataset, rows = subject.dataset, tested_rows(subject.rows)
    sizes = list(Counter(row["group"] for row in rows).values())
    by_clip, by_recording = smallest_gap(len(rows)), smallest_gap(independent_count(sizes))
    floors = {
        name: baselines(Benchmark.of(dataset), rows, name)["constant"] for name in dataset.tasks
    }
    floor_words = ", ".join(f"{floor:.0%} on '{name}'" for name, floor in floors.items())
    gap = f"{by_clip * 100:.0f} points"
    if round(by_recording * 100) > round(by_clip * 100):
        gap += f", or {by_recording * 100:.0f} if a recording's clips succeed and fail together"
    unit, clips = "recording", f"{count(len(rows), 'clip')} from "
    if source := dataset.question_source:
        unit, clips = source.noun, ""
    weak = by_recording > USEFUL_GAP
    enough = math.ceil((smallest_gap(100) / USEFUL_GAP) ** 2 * 100)
    yield Finding(
        check="power",
        level="warn" if weak else "pass",
        message=f"A constant answer scores {floor_words}. With {clips}{count(len(sizes), unit)}, "
        f"the smallest accuracy gap that shows reliably is about {gap}.",
        fix=f"A gap of {USEFUL_GAP * 100:.0f} points takes about {enough} {unit}s." if weak else "",
        figures={"constant_floor": floors[dataset.first_task], "smallest_gap": by_recording},
    )
