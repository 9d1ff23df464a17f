"""Does every class occur often enough, and in every source?"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from statistics import mode

from clipset.answers import type_of
from clipset.base.stats import wilson
from clipset.base.text import some
from clipset.checks import AuditContext, concerning, or_passed
from clipset.evaluate.prompts import can_move
from clipset.evaluate.scores import blind_scores
from clipset.records import Finding, Question
from clipset.records.sets import question_sets

LETTER_MARGIN = 0.03
LOPSIDED = 3
"""A class may be at most this many times as common as another."""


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
