"""Does a field that is published give away the answers that are withheld?"""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from operator import attrgetter
from typing import cast

from clipset.answers import type_of
from clipset.base.text import count, fold
from clipset.checks import AuditContext, concerning, or_passed
from clipset.checks.probes import encode
from clipset.checks.probes.pictures import MOST_CLIPS, ClipProbes, Probe, strongest_first
from clipset.checks.shortcuts import FALSE_ALARMS, SUSPICIOUS_GAIN, is_shortcut
from clipset.records import Finding, Question
from clipset.records.question import question_sets
from clipset.release.manifest import ManifestRow

TELLING_FIELDS = (
    "source", "source_license", "source_url", "source_doi", "source_revision", "attribution",
    "changes",
)  # fmt: skip
FEWEST_OF_A_VALUE = 3


def check_withheld(subject: AuditContext) -> Iterator[Finding]:
    if withheld := subject.dataset.withheld:
        passed = "No published field tells the withheld answers."
        yield from or_passed(_tells(subject, withheld), "withheld", passed)


def _tells(subject: AuditContext, withheld: list[str]) -> Iterator[Finding]:
    row_of = {row.clip_id: row for row in subject.contents.rows}
    # A tell can be learnt from the public splits, or be plain from the withheld one alone.
    samples = [
        (name, sorted(sample, key=attrgetter("question_id"))[:MOST_CLIPS])
        for name, alike in _alike(subject.questions).items()
        if (hidden := [question for question in alike if question.split in withheld])
        for sample in ([alike, hidden] if hidden != alike else [alike])
    ]
    reported = set()
    for name, sample in samples:
        fields = _published_fields(sample, row_of, subject.dataset.context)
        hidden = [question for question in sample if question.split in withheld]
        for probe in _probes(sample, fields, FALSE_ALARMS / len(samples)):
            told = [
                question
                for n, question in enumerate(sample)
                if question.split in withheld and probe.answers[n] == _class_of(question)
            ]
            floor = probe.constant / len(sample)
            is_telling = len(told) >= len(hidden) * (floor + SUSPICIOUS_GAIN * (1 - floor))
            if told and is_telling and name not in reported:
                reported.add(name)
                yield Finding(
                    check="withheld",
                    level="fail",
                    message=f"What is published gives '{name}' away: {probe.name} answers "
                    f"{len(told)} of the {count(len(hidden), 'withheld question')}.",
                    fix="Remove that tag or context column, or add clips that break the pattern. "
                    f"`clipset repair {subject.workspace.name}` may propose some to drop.",
                    **concerning(told),
                )


def _alike(questions: list[Question]) -> dict[str, list[Question]]:
    """The questions that share their options, and the others by answer type."""
    sets = {part.name: part.questions for part in question_sets(questions, with_lists=True)}
    taken = {question.question_id for members in sets.values() for question in members}
    for question in questions:
        if question.question_id not in taken and not type_of(question).needs_frame:
            sets.setdefault(f"{question.answer_type} questions", []).append(question)
    return sets


def _class_of(question: Question) -> str:
    return fold(str(question.answer))


def _published_fields(
    questions: list[Question], row_of: Mapping[str, ManifestRow], context: list[str]
) -> dict[str, list[Hashable]]:
    rows = [row_of[question.clip_id] for question in questions]
    fields = {name: [row[name] for row in rows] for name in (*TELLING_FIELDS, *context)}
    fields["duration_sec"] = [round(row.duration_sec or 0, 1) for row in rows]
    for tag in sorted({tag for question in questions for tag in question.tags}):
        fields[f"the tag {tag}"] = [question.tags.get(tag) for question in questions]
    return fields


def _probes(
    questions: list[Question], fields: dict[str, list[Hashable]], level: float
) -> Iterator[Probe]:
    """The probes that beat luck. A few recordings cannot, so plain patterns count too."""
    labels = list(map(_class_of, questions))
    constant = max(Counter(labels).values())
    distinct: dict[bytes, str] = {}
    for name, values in fields.items():
        distinct.setdefault(encode(values).tobytes(), name)
        pairs = Counter(zip(values, labels, strict=True))
        told = {value: label for (value, label), n in pairs.items() if n >= FEWEST_OF_A_VALUE}
        if len(pairs) == len(set(values)) and len(set(told.values())) > 1:
            answers = {n: told.get(value, "") for n, value in enumerate(values)}
            yield Probe(f"{name} alone", answers, sum(map(bool, answers.values())), constant, 0)
    categories = {name: fields[name] for name in distinct.values()}
    numbers = {"duration": cast(list[float], fields["duration_sec"])}
    probes = ClipProbes([question.group for question in questions], categories, numbers).of(labels)
    yield from strongest_first(probe for probe in probes if is_shortcut(probe, level))
