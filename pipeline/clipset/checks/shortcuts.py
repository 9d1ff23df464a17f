"""Can the label be told without watching?"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from clipset.base.text import count, some
from clipset.checks import AuditContext, ids_of
from clipset.probes.guessing import Feature, encode, guess
from clipset.records import Finding

FALSE_ALARMS = 0.025
"""The test's level, shared among the tasks. It leaves room under the promised 5%."""
LEAST_GAIN = 0.02
FEWEST_RECORDINGS, FEWEST_OF_A_LABEL = 10, 3
FEWEST_CLIPS_OF_A_SOURCE = 3
FIX = "Add clips that break the pattern: every label from every source and setting."


def check(subject: AuditContext) -> Iterator[Finding]:
    seen = [(item, looks) for item, looks in subject.seen() if item.labels]
    if not seen or subject.dataset.question_source:
        return
    items, looks = [item for item, _ in seen], [one for _, one in seen]
    entries = [item.entry for item in items]
    seconds = [entry.end_sec - entry.start_sec for entry in entries]
    rates = [
        (e.end_frame - e.start_frame) / max(s, 1e-6) for e, s in zip(entries, seconds, strict=True)
    ]
    red, green, blue = np.array([one.colour for one in looks]).T
    categories: dict[str, Sequence[Hashable]] = {
        "source": [entry.source for entry in entries],
        "licence": [item.terms.license for item in items],
        **{f"context '{c}'": [item.context[c] for item in items] for c in subject.dataset.context},
        "resolution": [(entry.width, entry.height) for entry in entries],
        "frame rate": [round(rate) for rate in rates],
        "exact duration": [round(length, 1) for length in seconds],
    }
    numbers: dict[str, Sequence[float]] = {
        "duration": [round(length, 3) for length in seconds],
        "file size": [subject.inspections[item.clip_id].size for item in items],
        "mean colour (brightness)": (red + green + blue).tolist(),
        "mean colour (red to green)": (red - green).tolist(),
        "mean colour (blue to yellow)": (2 * blue - red - green).tolist(),
        "contrast": [one.contrast for one in looks],
        "amount of motion": [one.motion for one in looks],
    }
    groups = [item.group for item in items]
    tasks = subject.dataset.tasks
    for task in tasks:
        labels = [item.labels[task].value for item in items]
        finding = judge(task, labels, groups, categories, numbers, FALSE_ALARMS / len(tasks))
        yield finding.model_copy(
            update={
                "clips": ids_of(items) if finding.level == "warn" else [],
                "figures": finding.figures if task == subject.dataset.first_task else {},
            }
        )


def judge(
    task: str,
    labels: Sequence[str],
    groups: Sequence[str],
    categories: dict[str, Sequence[Hashable]],
    numbers: dict[str, Sequence[float]],
    level: float = FALSE_ALARMS,
) -> Finding:
    total, constant = len(labels), max(Counter(labels).values())
    features = {n: Feature.categories(v) for n, v in categories.items() if len(set(v)) > 1}
    features |= {n: Feature.numbers(v) for n, v in numbers.items() if len(set(v)) > 1}
    guesses = (
        guess(features, encode(labels), encode(groups)) if features and constant < total else {}
    )
    found = {
        name: one.right
        for name, one in guesses.items()
        if one.p <= level and one.right - constant >= LEAST_GAIN * total
    }
    if _source_decides(categories["source"], labels):
        found = {"source": total} | {
            name: right for name, right in found.items() if name != "source"
        }
    best = max([constant, *found.values(), *(one.right for one in guesses.values())])
    figures = {"best_shortcut": best / total}
    if found:
        ranked = sorted(found, key=lambda name: -found[name])
        said = some((f"{name} alone answers {found[name]} of {total}" for name in ranked), most=4)
        message = (
            f"'{task}' can be guessed without watching: {said}. A constant answer gets {constant}."
        )
        return Finding(check="shortcuts", level="warn", message=message, fix=FIX, figures=figures)

    recordings_of = Counter(label for label, _ in set(zip(labels, groups, strict=True)))
    common_labels = sum(number >= FEWEST_OF_A_LABEL for number in recordings_of.values())
    if len(set(groups)) < FEWEST_RECORDINGS or common_labels < 2:
        return Finding(
            check="shortcuts",
            level="unknown",
            message=f"With {count(len(set(groups)), 'recording')} and these labels, it cannot be "
            f"told whether '{task}' can be guessed without watching.",
            fix=f"It takes {FEWEST_RECORDINGS} recordings, "
            f"with two labels in {FEWEST_OF_A_LABEL} or more each.",
            figures=figures,
        )
    return Finding(
        check="shortcuts",
        level="pass",
        message=f"None of {count(len(features), 'cheap feature')} tells '{task}' better than luck "
        f"would. The best answers {best} of {total}, a constant answer {constant}.",
        figures=figures,
    )


def _source_decides(sources: Sequence[Hashable], labels: Sequence[str]) -> bool:
    """With a recording or two in each source no test has power, yet the shortcut is plain."""
    pairs = Counter(zip(sources, labels, strict=True))
    well_shown = {label for (_, label), clips in pairs.items() if clips >= FEWEST_CLIPS_OF_A_SOURCE}
    return len(pairs) == len(set(sources)) and len(well_shown) > 1
