"""Can the answer be guessed without watching the clip?"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clipset.answers import type_of
from clipset.base.text import count, some
from clipset.checks import AuditContext, Concerned, concerning
from clipset.checks.probes import LEAST_LUCK, PERMUTATIONS, PLAINLY_LUCK
from clipset.checks.probes.looks import read_looks
from clipset.checks.probes.pictures import (
    MOST_CLIPS,
    ClipProbes,
    Probe,
    coarsened,
    picture_numbers,
    strongest_first,
)
from clipset.checks.probes.remedies import Cropping, additions, cropping
from clipset.checks.probes.words import MOST_QUESTIONS, probe_words
from clipset.records import Finding, LabelledClip, Question
from clipset.records.question import by_task, question_sets

FALSE_ALARMS = 0.04
"""The significance level of all tests together. It is safely below the documented 5%."""
LEAST_GAIN = 0.02
SUSPICIOUS_GAIN = 0.4
"""A probe that removes this share of the constant answer's errors is a possible shortcut."""
DOUBTS = 0.2
"""The looser significance level for a possible shortcut, when there are enough recordings."""
FEWEST_RECORDINGS, FEWEST_OF_A_LABEL = 10, 3
FEWEST_CLIPS_OF_A_SOURCE = 3


@dataclass(frozen=True)
class Target:
    """Questions whose answers are guessed together, from their clips or from their words."""

    name: str
    questions: list[Question]
    by_words: bool = False

    def sample(self) -> "Target":
        """Take the questions with the lowest ids. Ids are random, and stay as the set changes."""
        most = MOST_QUESTIONS if self.by_words else MOST_CLIPS
        order = attrgetter("key") if self.by_words else attrgetter("clip_id", "key")
        return replace(self, questions=sorted(self.questions, key=order)[:most])


def check_shortcuts(subject: AuditContext) -> Iterator[Finding]:
    targets = [target.sample() for target in targets_of(subject)]
    prober = Prober(subject)
    for number, target in enumerate(targets):
        level = FALSE_ALARMS / len(targets)

        def work(target: Target = target, level: float = level) -> dict[str, Any]:
            probes = prober.probe(target, max(LEAST_LUCK, -(-PLAINLY_LUCK // len(targets))))
            finding = verdict(target, probes, level, subject.workspace.name).model_dump()
            if finding["level"] == "warn" and not target.by_words:
                found = strongest_first(probe for probe in probes if is_shortcut(probe, level))
                entries = {entry.clip_id: entry for entry in subject.entries}
                size = len(subject.of_task(target.name) or target.questions)
                added = additions(
                    found[0], target.questions, entries, commands_for(subject, target), size
                )
                finding["evidence"]["add"] = [addition.model_dump() for addition in added]
                if crop := prober.cropping(target, found):
                    finding["evidence"]["crop"] = crop.model_dump()
                    finding["fix"] = f"{crop.advice} Otherwise, {finding['fix']}"
            return finding

        finding = Finding.model_validate(
            subject.cached(f"shortcuts-{number}", [level, prober.inputs(target)], work)
        )
        yield finding if number == 0 else finding.model_copy(update={"figures": {}})


def commands_for(subject: AuditContext, target: Target) -> list[str]:
    """The start of the `clipset find` command for this target. Empty if it is not a task."""
    if target.name not in subject.dataset.tasks:
        return []
    task = [] if target.name == subject.dataset.first_task else ["--task", target.name]
    return ["clipset", "find", subject.workspace.name, *task]


def targets_of(subject: AuditContext) -> list[Target]:
    visible = {item.clip_id for item, _ in subject.seen()}
    questions = [question for question in subject.questions if question.clip_id in visible]
    sets = question_sets(questions, with_lists=True)
    # Where the wording is the same on every clip, the words can give nothing away.
    alike = {q.question_id for part in sets if part.has_one_wording for q in part.questions}
    # Words cannot name a time, and the `guesses` check probes the types that have blind guesses.
    worded = [
        q
        for q in questions
        if not (q.question_id in alike or type_of(q).needs_time or type_of(q).blind_guesses([]))
    ]
    targets = [Target(part.name, part.questions) for part in sets if part.has_one_wording]
    targets += [Target(task, members, by_words=True) for task, members in by_task(worded).items()]
    return targets + [Target(p.name, p.questions) for p in sets if not p.has_one_wording]


class Prober:
    def __init__(self, subject: AuditContext) -> None:
        self._context = subject
        self._seen = {item.clip_id: (item, looks) for item, looks in subject.seen()}
        self._probes_of = lru_cache(1)(self._prepare)

    def inputs(self, target: Target) -> object:
        asked = [
            (q.question_id, q.group, q.question, q.options, q.answer) for q in target.questions
        ]
        if target.by_words:
            return asked
        items = self._clips_of(target)
        keys = [self._context.inspections[item.clip_id].key for item in items]
        crops = {name: str(source.crop) for name, source in self._context.dataset.sources.items()}
        return target.name, asked, keys, self._categories(items), crops

    def probe(self, target: Target, luck: int = PLAINLY_LUCK) -> list[Probe]:
        questions = target.questions
        if target.by_words:
            return probe_words(questions)
        labels = [str(question.answer) for question in questions]
        probes = self._probes_of(tuple((q.clip_id, q.group) for q in questions)).of(labels, luck)
        return with_plain_source(probes, [i.entry.source for i in self._clips_of(target)], labels)

    def _prepare(self, clips: tuple[tuple[str, str], ...]) -> ClipProbes:
        """`clips` has the clip and the group of each question."""
        items, looks = zip(*(self._seen[clip_id] for clip_id, _ in clips), strict=True)
        inspections = [self._context.inspections[item.clip_id] for item in items]
        maps = self._maps(items)
        measured = picture_numbers(looks, maps) | {
            "file size": [inspection.size for inspection in inspections]
        }
        numbers = coarsened(measured, [item.clip_id for item in items])
        numbers["duration"] = [
            round(item.entry.end_sec - item.entry.start_sec, 3) for item in items
        ]
        return ClipProbes([group for _, group in clips], self._categories(items), numbers, maps)

    def categories(self, target: Target) -> dict[str, Sequence[Hashable]]:
        """Each question's value of each category, by the name of the probe that uses it."""
        if target.by_words:
            return {}
        categories = self._categories(self._clips_of(target))
        return {f"{name} alone": values for name, values in categories.items()}

    def cropping(self, target: Target, found: Sequence[Probe]) -> Cropping | None:
        """The crop that removes the mark, if one of these probes has found one at an edge."""
        if not (place := next((probe.place for probe in found if probe.place), None)):
            return None
        labels = [str(question.answer) for question in target.questions]
        maps, context = self._maps(self._clips_of(target)), self._context
        return cropping(place, labels, maps, context.entries, context.dataset)

    def _maps(self, items: Sequence[LabelledClip]) -> NDArray[np.uint8]:
        keys = (self._context.inspections[item.clip_id].key for item in items)
        return np.array([read_looks(self._context.workspace.looks, key).maps for key in keys])

    def _clips_of(self, target: Target) -> list[LabelledClip]:
        return [self._seen[question.clip_id][0] for question in target.questions]

    def _categories(self, items: Sequence[LabelledClip]) -> dict[str, Sequence[Hashable]]:
        entries = [item.entry for item in items]
        seconds = [max(entry.end_sec - entry.start_sec, 1e-6) for entry in entries]
        return {
            "source": [entry.source for entry in entries],
            "licence": [item.terms.license for item in items],
            **{
                f"context '{c}'": [item.context[c] for item in items]
                for c in self._context.dataset.context
            },
            "resolution": [f"{entry.width}x{entry.height}" for entry in entries],
            "frame rate": [
                round((e.end_frame - e.start_frame) / s)
                for e, s in zip(entries, seconds, strict=True)
            ],
            "exact duration": [round(length, 1) for length in seconds],
            "the blurring of faces": [bool(entry.faces) for entry in entries],
        }


def is_shortcut(probe: Probe, level: float) -> bool:
    significant = probe.p <= max(level * probe.share, 1 / (PERMUTATIONS + 1))
    return significant and probe.right - probe.constant >= LEAST_GAIN * len(probe.answers)


def verdict(target: Target, probes: list[Probe], level: float, dataset: str = "NAME") -> Finding:
    questions, name = target.questions, target.name
    ranked = strongest_first(probes)
    constant = max(Counter(question.answer for question in questions).values())
    best = max(
        [
            0.0 if target.by_words else constant / len(questions),
            *(probe.right / len(probe.answers) for probe in probes),
        ]
    )
    finding = partial(Finding, check="shortcuts", figures={"best_shortcut": best})
    floor = "Chance" if target.by_words else "A constant answer"
    if found := [probe for probe in ranked if is_shortcut(probe, level)]:
        best_probe, scores = found[0], some(map(_score_of, found), most=4)
        return finding(
            level="warn",
            message=f"'{name}' can be guessed without watching: {scores}. {floor} gets "
            f"{best_probe.constant}.",
            fix=f"`clipset repair {dataset}` proposes which clips to drop or to add.",
            **_answered(best_probe, questions),
            evidence=_evidence(found, questions),
        )
    groups = {question.group for question in questions}
    few = len(groups) < FEWEST_RECORDINGS
    doubtful = (probe for probe in ranked if few or probe.p <= DOUBTS * probe.share)
    if (first := next(doubtful, None)) and first.gain >= SUSPICIOUS_GAIN:
        return finding(
            level="unknown",
            message=f"'{name}' may have a shortcut: {_score_of(first)}, and {floor.lower()} "
            f"{first.constant}. With so few recordings, that could be luck.",
            fix="Add recordings that break the pattern.",
            **_answered(first, questions),
            evidence=_evidence([first], questions),
        )
    groups_of = Counter(
        label for label, _ in {(question.answer, question.group) for question in questions}
    )
    varied = target.by_words or sum(n >= FEWEST_OF_A_LABEL for n in groups_of.values()) > 1
    if few or not varied or not probes:
        return finding(
            level="unknown",
            message=f"With {count(len(groups), 'recording')} and these labels, it cannot be "
            f"told whether '{name}' can be guessed without watching.",
            fix=f"The test needs {FEWEST_RECORDINGS} recordings, with two labels in "
            f"{FEWEST_OF_A_LABEL} or more each.",
        )
    return finding(
        level="pass",
        message=f"None of {count(len(probes), 'probe')} tells '{name}' better than luck would. The "
        f"best answers {ranked[0].right} of {len(ranked[0].answers)}, {floor.lower()} "
        f"{ranked[0].constant}.",
    )


def judge(
    task: str,
    labels: Sequence[str],
    groups: Sequence[str],
    categories: dict[str, Sequence[Hashable]],
    numbers: dict[str, Sequence[float]],
    level: float = FALSE_ALARMS,
    maps: NDArray[np.uint8] | None = None,
) -> Finding:
    """Probe a table of features, and return the finding."""
    questions = [
        Question(
            question_id="",
            clip_id=str(n),
            group=group,
            split="test",
            task=task,
            question="",
            answer=label,
        )
        for n, (label, group) in enumerate(zip(labels, groups, strict=True))
    ]
    probes = ClipProbes(groups, categories, numbers, maps).of(labels)
    return verdict(
        Target(task, questions), with_plain_source(probes, categories["source"], labels), level
    )


def with_plain_source(
    probes: list[Probe], sources: Sequence[Hashable], labels: Sequence[str]
) -> list[Probe]:
    """Add a "source alone" probe if each source has only one label.

    With one or two recordings in each source, no statistical test can show this obvious shortcut.
    """
    pairs = Counter(zip(sources, labels, strict=True))
    well_shown = {label for (_, label), clips in pairs.items() if clips >= FEWEST_CLIPS_OF_A_SOURCE}
    if len(pairs) > len(set(sources)) or len(well_shown) < 2:
        return probes
    constant, values = max(Counter(labels).values()), dict(enumerate(sources))
    plain = Probe("source alone", dict(enumerate(labels)), len(labels), constant, 0, values=values)
    return [plain, *(probe for probe in probes if probe.name != plain.name)]


def _score_of(probe: Probe) -> str:
    return f"{probe.name} answers {probe.right} of {len(probe.answers)}"


def _answered(probe: Probe, questions: list[Question]) -> Concerned:
    return concerning(
        questions[n] for n, answer in probe.answers.items() if answer == questions[n].answer
    )


def _evidence(probes: list[Probe], questions: list[Question]) -> dict[str, Any]:
    probe = next((candidate for candidate in probes if candidate.values), probes[0])
    values = [
        [
            questions[n].clip_id,
            questions[n].answer,
            round(value, 2) if isinstance(value, float) else value,
        ]
        for n, value in islice((probe.values or probe.answers).items(), MOST_CLIPS)
    ]
    return {
        "feature": probe.name,
        "values": values,
        "place": probe.place,
    }
