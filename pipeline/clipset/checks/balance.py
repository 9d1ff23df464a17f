"""Does every class occur often enough, and how small a gap between models can be told?"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import NormalDist, mode

from clipset.answers import type_of
from clipset.base.stats import Z95, independent_count, wilson
from clipset.base.text import count, some
from clipset.checks import AuditContext, concerning, or_passed
from clipset.evaluate.prompts import can_move
from clipset.evaluate.statistics import blind_scores
from clipset.records import Finding, Question
from clipset.records.question import by_task, question_sets
from clipset.release.questions import tested

LETTER_MARGIN = 0.03
LOPSIDED = 3
"""A class may be at most this many times as common as another."""
POWER = 0.8
USEFUL_GAP = 0.10


def check_balance(subject: AuditContext) -> Iterator[Finding]:
    yield from _positions(subject)
    for name, questions, has_one_wording in question_sets(subject.questions):
        if has_one_wording:
            counts = Counter(str(question.answer) for question in questions)
            tally = some((f"{label} {number}" for label, number in counts.most_common()), most=12)
            problems = _problems(subject, name, questions, counts, tally)
            yield from or_passed(problems, "balance", f"'{name}' is balanced: {tally}.")


def _positions(context: AuditContext) -> Iterator[Finding]:
    """For questions that have their own options, check the balance of the answers' letters."""
    lettered = [q for q in context.questions if q.lettered and not type_of(q).lists_options]
    if not lettered:
        return
    blind = blind_scores(lettered)
    figures = (
        f"The commonest letter scores {blind['constant']:.0%}, and a guess {blind['random']:.0%}."
    )
    if wilson(blind["constant"], len(lettered))[0] > blind["random"] + LETTER_MARGIN:
        commonest = mode(type_of(q).class_of(q) for q in lettered)
        favoured = [q for q in lettered if type_of(q).class_of(q) == commonest]
        fix = _position_fix(favoured)
        yield Finding(
            check="balance",
            level="warn",
            message=figures,
            fix=fix,
            **concerning(favoured),
        )
    else:
        yield Finding(check="balance", level="pass", message=figures)


def _position_fix(favoured: list[Question]) -> str:
    """Shuffling cannot help if one answer, such as "yes", is too common, or cannot be moved."""
    answer, times = Counter(question.answer for question in favoured).most_common(1)[0]
    if 2 * times > len(favoured):
        return f"Add questions whose answer is not '{answer}'."
    if 2 * sum(map(can_move, favoured)) < len(favoured):
        return "These options refer to each other, so they cannot be shuffled. Rewrite them."
    return "Shuffle the options in the file, or evaluate with `shuffle_options`."


def _problems(
    context: AuditContext, name: str, questions: list[Question], counts: Counter[str], tally: str
) -> Iterator[Finding]:
    def warning(message: str, fix: str, about: Iterable[Question] = ()) -> Finding:
        return Finding(check="balance", level="warn", message=message, fix=fix, **concerning(about))

    if absent := [choice for choice in questions[0].options or () if choice not in counts]:
        yield warning(
            f"No clip has the label {some(absent)} for '{name}'.",
            "Add clips, or drop the choice.",
        )
    if max(counts.values()) > LOPSIDED * min(counts.values()):
        rare = {label for label, n in counts.items() if max(counts.values()) > LOPSIDED * n}
        yield warning(
            f"The labels for '{name}' are lopsided: {tally}.",
            "Add clips of the rare labels.",
            (q for q in questions if str(q.answer) in rare),
        )
    labels_of: dict[str, set[str]] = defaultdict(set)
    source_of = {item.clip_id: item.entry.source for item in context.items}
    for question in questions:
        labels_of[source_of[question.clip_id]].add(str(question.answer))
    uniform = {
        source: min(labels) for source, labels in sorted(labels_of.items()) if len(labels) == 1
    }
    if uniform and len(labels_of) > 1:
        listed = some((f"{source} (all {label})" for source, label in uniform.items()), most=12)
        yield warning(
            f"Some sources have only one label for '{name}': {listed}.",
            "Add clips of the other labels from the same sources.",
            (q for q in questions if source_of[q.clip_id] in uniform),
        )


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
    is_part = len(tested(subject.questions)) < len(subject.questions)
    floor = f"{'In the test split, a' if is_part else 'A'} constant answer scores {floor_words}."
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
