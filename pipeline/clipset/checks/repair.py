"""`clipset repair`: the smallest change that closes a shortcut, and recording it."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from statistics import fmean

from clipset.base.stats import independent_count
from clipset.base.workers import Pool
from clipset.building import sharing
from clipset.building.freshness import expire_report
from clipset.checks import AuditContext
from clipset.checks.audit import gather
from clipset.checks.balance import smallest_gap
from clipset.checks.probes.pictures import Probe, strongest_first
from clipset.checks.probes.remedies import (
    Addition,
    Cropping,
    additions,
    label_mixes,
    rewording,
    surplus,
)
from clipset.checks.shortcuts import (
    FALSE_ALARMS,
    Prober,
    Target,
    commands_for,
    is_shortcut,
    targets_of,
)
from clipset.grading.grades import place_of
from clipset.project import Workspace
from clipset.questions.decisions import clip_key, drop_keys, read_dropped, save_dropped
from clipset.records import Question, Record

STEP = 0.04
CLOSED_GAIN = 0.25
"""A shortcut is closed below this gain. Losing significance is not enough: any small set does."""
FEWEST_LEFT, LEAST_SHARE_LEFT = 12, 0.25
RANDOM_DRAWS = 3


class ProbeChange(Record):
    """A probe's accuracy before and after a repair. The probe is fitted again for each figure."""

    name: str
    constant: float
    before: float
    after: float | None = None
    constant_after: float | None = None
    at_random: float | None = None


class Proposal(Record):
    task: str
    size: int
    reason: str
    drop: list[str]
    """The ids of clips, or of clips' own questions. Empty if dropping cannot help."""
    add: list[Addition]
    probes: list[ProbeChange]
    gap_before: float
    gap_after: float
    """The smallest gap between two models that shows reliably."""
    crop: Cropping | None = None
    """The crop that removes a mark at the edge, so that no clip need be dropped."""
    reword: str = ""
    """What to change in the questions, if their words give the answers away."""


def propose(subject: AuditContext) -> list[Proposal]:
    prober, targets = Prober(subject), targets_of(subject)
    level = FALSE_ALARMS / max(1, len(targets))
    entries = {entry.clip_id: entry for entry in subject.entries}
    partners, gone, proposals = _partners(subject.questions), set[str](), []
    for whole in targets:
        target = _without(whole, gone)
        sample = target.sample()
        if not (found := [probe for probe in prober.probe(sample) if is_shortcut(probe, level)]):
            continue
        found = strongest_first(found)
        drop = _drops(prober, target, level, partners)
        gone |= drop
        changes = [
            ProbeChange(name=probe.name, constant=_constant(probe), before=_accuracy(probe))
            for probe in found
        ]
        proposals.append(
            Proposal(
                task=target.name,
                size=len(target.questions),
                reason=f"{found[0].name} gave '{target.name}' away",
                drop=sorted(drop),
                add=[]
                if target.by_words
                else additions(
                    found[0],
                    sample.questions,
                    entries,
                    commands_for(subject, target),
                    len(target.questions),
                ),
                probes=_refitted(prober, target, drop, found, changes) if drop else changes,
                crop=prober.cropping(sample, found),
                reword=rewording(found[0], sample.questions) if target.by_words else "",
                gap_before=_gap(target),
                gap_after=_gap(_without(target, drop)),
            )
        )
    return proposals


def _drops(
    prober: Prober, target: Target, level: float, partners: Mapping[str, set[str]]
) -> set[str]:
    """Choose the questions to drop. First, balance each category that reveals the label.

    For other shortcuts, drop what the probes get right, a little at a time, and fit them again.
    """
    dropped: set[str] = set()
    suspects: set[str] = set()
    balanced: list[str] = []
    categories = prober.categories(target).keys()
    untried = set(categories)
    fewest = max(FEWEST_LEFT, LEAST_SHARE_LEFT * len(target.questions))
    while len((left := _without(target, dropped)).questions) >= fewest:
        sample = left.sample()
        probes = prober.probe(sample)
        suspects |= {_kind(probe) for probe in probes if is_shortcut(probe, level)}
        remaining = strongest_first(
            probe
            for probe in probes
            if probe.name not in balanced
            and _kind(probe) in suspects
            and (
                is_shortcut(probe, level)
                or probe.gain > (0 if probe.name in categories else CLOSED_GAIN)
            )
        )
        if not remaining:
            return dropped if _is_balanced(left, target) else set()
        if category := next((probe.name for probe in remaining if probe.name in untried), None):
            untried.remove(category)
            extra = _balancing_drops(prober, left, target, [*balanced, category], partners)
            # A category with very many values cannot be balanced, but may yield to the steps below.
            if len(_without(left, extra).questions) >= fewest:
                balanced.append(category)
                dropped |= extra
            continue
        due = max(1, round(STEP * len(sample.questions)))
        if not (easiest := _easiest(sample, remaining, due)):
            break
        for question in easiest:
            dropped |= partners.get(question.key, {question.key})
        if balanced:
            dropped |= _balancing_drops(
                prober, _without(target, dropped), target, balanced, partners
            )
    return set()


def _balancing_drops(
    prober: Prober, left: Target, whole: Target, names: list[str], partners: Mapping[str, set[str]]
) -> set[str]:
    """The keys to drop from `left`, so that all values of these categories have one label mix."""
    if not left.questions:
        return set()
    left = replace(left, questions=sorted(left.questions, key=lambda question: question.key))
    categories = prober.categories(left)
    bundles = [frozenset(partners.get(question.key, {question.key})) for question in left.questions]
    items = surplus(
        [str(question.answer) for question in left.questions],
        [categories[name] for name in names],
        bundles,
        label_mixes([str(question.answer) for question in whole.questions]),
    )
    return {key for item in items for key in bundles[item]}


def _easiest(target: Target, probes: list[Probe], number: int) -> list[Question]:
    """The questions that most probes get right. The commonest answer goes first, for balance."""
    questions = target.questions
    ease = {
        n: sum(probe.gain for probe in probes if probe.answers.get(n) == question.answer)
        for n, question in enumerate(questions)
        if probes[0].answers.get(n) == question.answer
    }
    left = Counter(None if target.by_words else question.answer for question in questions)
    chosen = []
    for _ in range(min(number, len(ease))):
        n = max(ease, key=lambda n: (left[questions[n].answer], ease[n]))
        chosen.append(questions[n])
        if not target.by_words:
            left[questions[n].answer] -= 1
        del ease[n]
    return chosen


def _is_balanced(left: Target, whole: Target) -> bool:
    """Whether each label keeps half its share. Dropping a whole label would ruin the benchmark."""
    if left.by_words:
        return True
    now, before = (
        Counter(question.answer for question in part.questions) for part in (left, whole)
    )
    return all(now[label] / now.total() >= 0.5 * n / before.total() for label, n in before.items())


def _refitted(
    prober: Prober, target: Target, drop: set[str], found: list[Probe], changes: list[ProbeChange]
) -> list[ProbeChange]:
    def by_kind(dropped: Iterable[str]) -> dict[str, Probe]:
        return {
            _kind(probe): probe for probe in prober.probe(_without(target, set(dropped)).sample())
        }

    keys = sorted(question.key for question in target.questions)
    after, number = by_kind(drop), len(drop.intersection(keys))
    controls = [by_kind(random.Random(seed).sample(keys, number)) for seed in range(RANDOM_DRAWS)]
    refitted = []
    for kind, change in zip(map(_kind, found), changes, strict=True):
        # A feature that no longer varies is as good as the constant answer.
        constant = _constant(after.get(kind) or next(iter(after.values())))
        at_random = [_accuracy(control[kind]) for control in controls if kind in control] or [
            change.constant
        ]
        figures = {
            "after": _accuracy(after[kind]) if kind in after else constant,
            "constant_after": constant,
            "at_random": fmean(at_random),
        }
        refitted.append(change.model_copy(update=figures))
    return refitted


def _partners(questions: list[Question]) -> dict[str, set[str]]:
    """For each question or clip in a pair, the keys that must be dropped together with it."""
    halves, linked = defaultdict(list), dict[str, set[str]]()
    for question in (question for question in questions if question.pair):
        halves[question.pair].append(question)
    for pair in halves.values():
        for keys in ({question.key for question in pair}, {question.clip_id for question in pair}):
            joined = keys.union(*(linked.get(key, ()) for key in keys))
            linked |= dict.fromkeys(joined, joined)
    return linked


def _without(target: Target, keys: set[str]) -> Target:
    kept = [
        question
        for question in target.questions
        if keys.isdisjoint((question.key, question.clip_id))
    ]
    return replace(target, questions=kept)


def _kind(probe: Probe) -> str:
    """A name that survives refitting. A search may pick another place or pair each time."""
    return probe.family if probe.family in ("mark", "pair") else probe.name


def _accuracy(probe: Probe) -> float:
    return probe.right / len(probe.answers)


def _constant(probe: Probe) -> float:
    return probe.constant / len(probe.answers)


def _gap(target: Target) -> float:
    return smallest_gap(
        independent_count(list(Counter(question.group for question in target.questions).values()))
    )


def repair(workspace: Workspace, pool: Pool, *, write: bool = False) -> list[Proposal]:
    workspace.require_footage("repair")
    with workspace.locked():
        sharing.require(workspace, "prepare")
        context = gather(workspace, pool)
        proposals = propose(context)
        if write and any(proposal.drop for proposal in proposals):
            rows = read_dropped(workspace.dropped)
            rows |= {row["key"]: row for proposal in proposals for row in _rows(context, proposal)}
            save_dropped(workspace.dropped, rows.values())
            expire_report(workspace, "A repair has dropped clips since.")
    return proposals


def _rows(context: AuditContext, proposal: Proposal) -> Iterator[dict[str, str]]:
    dropped = set(proposal.drop)
    for item in context.items:
        entry = item.entry
        row = place_of(entry) | {"reason": proposal.reason}
        if item.clip_id in dropped:
            yield row | {"key": clip_key(entry.footage, entry)}
        for question in (
            question for question in item.questions if question.question_id in dropped
        ):
            yield row | {
                "question": question.question,
                "key": drop_keys(entry.footage, question)[0],
            }
