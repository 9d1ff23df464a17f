"""The one way from marks to a figure, and from two runs to a gap.

Every share is a fraction, and every n counts questions.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from statistics import NormalDist, fmean
from typing import Any

import numpy as np
from pydantic import ConfigDict

from clipset.answers import type_of
from clipset.answers.base import Guess
from clipset.base.stats import Z95, Interval, clustered_error, group_totals, weighted_wilson, wilson
from clipset.base.text import count
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.records import Question, Record

Breakdown = Callable[[Question], str | None]
"""Gives a question's value of some tag."""
ALPHA = 0.05
ROUNDING = 1e-9
STEPS_A_QUESTION = 60
"""A group's total is counted in these steps, which is exact for up to six repeats."""
MOST_STEPS = 2**18
SMALLEST_P = 1e-12
"""Below this, rounding errors are larger than the p-value."""
METRIC_WORDS = {
    "paired_accuracy": "paired accuracy",
    "mra": "mean relative accuracy",
    "mean_iou": "mean IoU",
    "box_iou": "mean IoU of boxes",
    "pairwise_order": "pairwise order",
    "f1": "F1",
}


class Figure(Record):
    """An accuracy, on `n` of the `of` questions that it could have been measured on.

    Its extra fields are the means of the answer types' own metrics.
    """

    model_config = ConfigDict(extra="allow")

    n: int
    of: int
    partial: bool
    accuracy: float
    interval: Interval | None = None
    """The 95% interval, by group. None for chance and the constant answer."""
    wilson: Interval | None = None
    """The 95% interval, if the questions were independent."""
    cut_off_wrong: int = 0
    """The replies that the model or its filter ended without an answer. They count as wrong."""
    missing_replies: int = 0
    """The repeats that the `n` questions lack. They make the figure partial."""

    def headline_metrics(self) -> dict[str, float]:
        figures = self.model_extra or {}
        found = {words: figures[name] for name, words in METRIC_WORDS.items() if name in figures}
        recalls = figures.get("recall_at", {})
        return found | {f"recall at {iou}": recall for iou, recall in recalls.items()}

    def describe(self) -> str:
        """The accuracy, with all that a reader must know of it."""
        partial = [f"{self.n:,} of {self.of:,}"] if self.n < self.of else []
        if self.missing_replies:
            partial.append(f"{count(self.missing_replies, 'repeat')} missing")
        notes = [f"partial: {', '.join(partial)}"] if partial else []
        notes += [f"{self.cut_off_wrong:,} cut off"] if self.cut_off_wrong else []
        return f"{self.accuracy:.1%}" + (f" ({'; '.join(notes)})" if notes else "")


class Gap(Record):
    """One run's accuracy minus another's, on the `n` questions that both answered."""

    n: int
    groups: int = 0
    partial: bool = False
    own_accuracy: float
    accuracy: float
    """The accuracy of the other run."""
    gap: float
    interval: Interval | None = None
    """It leaves out 0 exactly if the runs `differ`. None for a single group."""
    p: float | None = None
    """The p-value after Holm's correction."""
    p_uncorrected: float | None = None
    differ: bool | None = None
    changed: float = 0
    """The share of those questions on which the two runs gave different answers."""
    invites_unclear: bool = False
    """Whether the other run is blind, and had the earlier prompt, which let it abstain."""


class Scope(dict[str, Question]):
    """The questions that a figure is about, by id, and how much each one counts."""

    def __init__(self, questions: Iterable[Question], stratum_of: Breakdown | None = None) -> None:
        """Each value of `stratum_of` counts equally in a mean, however many questions have it."""
        super().__init__((question.question_id, question) for question in questions)
        self._stratum_of = stratum_of

    def divided(self, value_of: Callable[[Question], Any]) -> dict[Any, "Scope"]:
        """The questions that have each value, in the order in which the values first occur."""
        parts = defaultdict(list)
        for question in self.values():
            if (value := value_of(question)) is not None:
                parts[value].append(question)
        return {value: Scope(part, self._stratum_of) for value, part in parts.items()}

    def groups(self, keys: Iterable[str]) -> list[str]:
        return [self[key].group for key in keys]

    def weights(self, keys: Collection[str]) -> list[float]:
        """The weight of each question in a mean of these questions. The weights average 1."""
        strata = [self._stratum_of and self._stratum_of(self[key]) for key in keys]
        sizes = Counter(strata)
        return [len(keys) / len(sizes) / sizes[stratum] for stratum in strata]

    def guesses(self, keys: Collection[str]) -> dict[str, float]:
        """What the best constant answer to each task scores on these questions, and chance."""
        alike = defaultdict(list)
        for key, weight in zip(keys, self.weights(keys), strict=True):
            alike[self[key].task, weight].append(self[key])
        scores = [blind_scores(part, self._of_task[task]) for (task, _), part in alike.items()]
        sizes = [weight * len(part) for (_, weight), part in alike.items()]
        return {
            "constant": fmean([score["constant"] for score in scores], sizes),
            "chance": fmean([score["random"] for score in scores], sizes),
        }

    @cached_property
    def _of_task(self) -> dict[str, list[Question]]:
        parts = self.divided(lambda question: question.task)
        return {task: list(part.values()) for task, part in parts.items()}


def summarise(run: MarkedRun, questions: Scope) -> Figure:
    """The run's accuracy on these questions. The repeats of a question are averaged first."""
    marked = {key: run.marks[key] for key in sorted(questions.keys() & run.marks.keys())}
    if not marked:
        return Figure(n=0, of=len(questions), partial=bool(questions), accuracy=0)
    shares, weights = list(map(_share, marked.values())), questions.weights(marked)
    accuracy, missing = fmean(shares, weights), sum(run.missing_repeats[key] for key in marked)
    return Figure(
        n=len(marked),
        of=len(questions),
        partial=len(marked) < len(questions) or missing > 0,
        accuracy=accuracy,
        interval=weighted_wilson(shares, questions.groups(marked), weights),
        wilson=wilson(accuracy, len(marked)),
        cut_off_wrong=sum(bool(m.prediction.ended) for marks in marked.values() for m in marks),
        missing_replies=missing,
        **_metrics(marked, questions),
    )


def _share(marks: list[Mark]) -> float:
    return fmean(mark.right for mark in marks)


def _metrics(marked: Mapping[str, list[Mark]], questions: Scope) -> dict[str, Any]:
    """The mean of each extra metric. A question counts once, however often it was repeated."""
    values, pairs = defaultdict(list), defaultdict(list)
    for key, marks in marked.items():
        for name in marks[0].metrics:
            values[name].append(fmean(mark.metrics[name] for mark in marks))
        if pair := questions[key].pair:
            pairs[pair].append(marks)
    figures: dict[str, Any] = {}
    for name, means in values.items():
        outer, _, inner = name.rpartition(":")
        (figures.setdefault(outer, {}) if outer else figures)[inner] = fmean(means)
    # Pairs are compared repeat by repeat. A pair with one half unanswered is not counted.
    both = [
        fmean(first.right and second.right for first, second in zip(*halves, strict=False))
        for halves in pairs.values()
        if len(halves) == 2
    ]
    return figures | ({"paired_accuracy": fmean(both), "pairs": len(both)} if both else {})


def compare(pairs: Sequence[tuple[MarkedRun, MarkedRun]], questions: Scope) -> list[Gap | None]:
    """Test each pair of runs, with Holm's correction for all. None where they share no question."""
    gaps = [_gap(ours, other, questions) for ours, other in pairs]
    corrected = iter(holm([gap.p or 1 for gap in gaps if gap]))
    return [gap and _with_verdict(gap, next(corrected)) for gap in gaps]


def _gap(ours: MarkedRun, other: MarkedRun, questions: Scope) -> Gap | None:
    if not (shared := sorted(questions.keys() & ours.marks.keys() & other.marks.keys())):
        return None
    weights, groups = questions.weights(shared), questions.groups(shared)
    own, theirs = ([_share(run.marks[key]) for key in shared] for run in (ours, other))
    gains = [w * (a - b) for w, a, b in zip(weights, own, theirs, strict=True)]
    # Add a win and a loss (Agresti and Min), so that a few equal pairs do not look certain.
    padded = [*gains, 1.0, -1.0]
    centre, reach = fmean(padded), Z95 * (clustered_error(padded, [*groups, " win", " loss"]) or 0)
    p = sign_flip_p(totals := group_totals(gains, groups))
    lacks_repeats = any(run.missing_repeats[key] for run in (ours, other) for key in shared)
    return Gap(
        n=len(shared),
        groups=len(totals),
        partial=len(shared) < len(questions) or lacks_repeats,
        own_accuracy=fmean(own, weights),
        accuracy=fmean(theirs, weights),
        gap=fmean(gains),
        interval=(max(-1, centre - reach), min(1, centre + reach)) if len(totals) > 1 else None,
        p=p,
        p_uncorrected=p,
        changed=fmean(
            fmean(
                our.parsed.value != their.parsed.value
                for our, their in zip(ours.marks[key], other.marks[key], strict=False)
            )
            for key in shared
        ),
        invites_unclear=other.setup.invites_unclear,
    )


def _with_verdict(gap: Gap, p: float) -> Gap:
    """The test decides. Where the interval says otherwise, its end is put where `p` puts it."""
    differ, interval = p <= ALPHA, gap.interval
    if interval and differ == (interval[0] <= 0 <= interval[1]):
        # Miettinen's test-based limit. Its floor keeps the limit finite as p nears 1.
        limit = gap.gap * (1 - Z95 / max(Z95 / 2, -NormalDist().inv_cdf(p / 2)))
        interval = (limit, interval[1]) if gap.gap > 0 else (interval[0], limit)
    return gap.model_copy(update={"p": p, "differ": differ, "interval": interval})


def sign_flip_p(totals: Sequence[float]) -> float:
    """The two-sided p-value of a paired permutation test, given each group's total difference.

    If two models are alike, each group could as well have favoured the other one. Every such
    swap is counted, so the test needs no random numbers, and holds for few or unequal groups.
    With one question to a group, it is McNemar's exact test.
    """
    scale = min(STEPS_A_QUESTION, MOST_STEPS // max(1, np.abs(totals).sum()) or 1)
    steps = np.rint(np.multiply(totals, scale)).astype(int)
    if not steps.any():
        return 1.0
    steps //= np.gcd.reduce(steps)
    wins, losses = steps[steps > 0].sum(), -steps[steps < 0].sum()
    # The wins are a sum of coin tosses, so their distribution is a product of Fourier transforms.
    length = 1 << int(wins + losses).bit_length()
    angles = -2j * np.pi * np.fft.rfftfreq(length)
    spectrum = np.ones_like(angles)
    for size, groups in zip(*np.unique(np.abs(steps), return_counts=True), strict=True):
        spectrum *= ((1 + np.exp(angles * size)) / 2) ** groups
    tail = np.fft.irfft(spectrum, length)[: min(wins, losses) + 1].sum()
    return float(np.clip(2 * tail, SMALLEST_P, 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """The p-values after Holm's correction, in the order given."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for passed, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (len(p_values) - passed) * p_values[place])
        corrected[place] = min(1.0, highest)
    return corrected


def blind_scores(
    questions: list[Question], among: list[Question] | None = None
) -> dict[str, float]:
    """The scores of guessing: at random, and always with the answer type's best constant.

    For a sample, pass all questions as `among`. The constant is then chosen from them,
    because one chosen from a small sample would score too high.
    """

    total = max(1, len(questions))
    random = math.fsum(type_of(question).chance(question) for question in questions) / total
    if any(question.answer is None for question in questions):  # The answers are withheld.
        return {"random": random}
    asked, known = _by_type(questions), _by_type(among or questions)
    right = sum(_right_by_constant(asked[name], known[name]) for name in asked)
    return {"constant": right / total, "random": random}


def _by_type(questions: list[Question]) -> dict[str, list[Question]]:
    found = defaultdict(list)
    for question in questions:
        found[question.answer_type].append(question)
    return found


def _right_by_constant(questions: list[Question], known: list[Question]) -> int:
    """How many questions of one type are answered by the best constant answer to `known`."""
    kind = type_of(questions[0])

    def hits(guess: Guess, tried: list[Question]) -> int:
        return sum(kind.mark(guess(question), question).right for question in tried)

    def label(question: Question) -> str | None:
        return kind.class_of(question) or question.answer

    known = [question for question in known if question.answer is not None] or questions
    if guesses := kind.blind_guesses(known):
        return hits(max(guesses.values(), key=lambda guess: hits(guess, known)), questions)
    constant = Counter(map(label, known)).most_common(1)[0][0]
    return sum(
        label(question) == constant
        or (not question.options and kind.agree_on(question, str(question.answer), str(constant)))
        for question in questions
    )
