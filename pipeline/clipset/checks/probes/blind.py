"""Answering a point, a box, a moment, an order or a set without looking at the clip."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from clipset.answers import Posed, type_of
from clipset.answers.base import Guess
from clipset.answers.listed import Order
from clipset.answers.reading import fold
from clipset.checks.probes.guessing import encode
from clipset.records import Question

FOLDS = 5


class Outcome(NamedTuple):
    guess: str
    right: list[Question]
    p: float
    """How likely random answers are to get at least as many right."""


def probe_blindly(questions: Sequence[Question]) -> list[Outcome]:
    """Try each blind guess on questions of one type. The best comes first.

    A guess that is learned from answers never meets the group that it was learned from.
    """
    kind, folds = type_of(questions[0]), encode([question.group for question in questions])
    folds = (folds if folds.any() else np.arange(len(questions))) % FOLDS
    right: dict[str, list[Question]] = defaultdict(list)
    for part in np.unique(folds):
        known = [questions[n] for n in np.flatnonzero(folds != part).tolist()]
        guesses = kind.blind_guesses(known) | _by_words(questions[0], known)
        for name, guess in guesses.items():
            tried = (questions[n] for n in np.flatnonzero(folds == part).tolist())
            right[name] += [q for q in tried if kind.mark(guess(q), q).right]
    luck = _at_least([kind.chance(question) for question in questions])
    outcomes = [Outcome(name, hits, luck[len(hits)]) for name, hits in right.items()]
    return sorted(outcomes, key=lambda outcome: -len(outcome.right))


def _at_least(chances: list[float]) -> list[float]:
    """For each number, the probability that at least so many of these chances come true."""
    exactly = np.ones(1)
    for chance in chances:
        exactly = np.convolve(exactly, [1 - chance, chance])
    return [float(tail) for tail in np.cumsum(exactly[::-1])[::-1]]


def _by_words(example: Question, known: Sequence[Question]) -> dict[str, Guess]:
    """Guesses from the options' own words, which shuffling the options does not hide."""
    if not type_of(example).lists_options:
        return {}
    is_order = isinstance(type_of(example), Order)
    seen: dict[str, list[float]] = defaultdict(list)
    for question in known:
        answer = json.loads(str(question.answer))
        for option in question.options or ():
            value = answer.index(option) / (len(answer) - 1) if is_order else option in answer
            for word in set(fold(option).split()):
                seen[word].append(value - 0.5)
    # One more in the divisor draws a rare word towards saying nothing.
    leaning = {word: sum(values) / (len(values) + 1) for word, values in seen.items()}

    def lean(option: str) -> float:
        return fmean(leaning.get(word, 0) for word in fold(option).split() or [""])

    def ordered(question: Posed, key: Callable[[str], Any]) -> str:
        return json.dumps(sorted(question.options or (), key=key))

    if is_order:
        return {
            "sorting the options by their text": lambda q: ordered(q, fold),
            "sorting the options by their length": lambda q: ordered(q, len),
            "putting each option where its words usually come": lambda q: ordered(q, lean),
        }
    return {
        "ticking the options whose words are usually true": lambda q: json.dumps(
            [option for option in q.options or () if lean(option) > 0]
        )
    }
