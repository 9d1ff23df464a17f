"""How often a model that only guesses would pass a test."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce

import numpy as np

from clipset.answers import type_of
from clipset.records import Question
from clipset.results.orders import orders_of

MOST_LUCK = 0.05
"""A question is flagged only if luck would do as well at most this often."""
AIM = 0.01
"""A model is asked until luck would do as well this rarely. That leaves room for more models."""
FEWEST_HITS = 2
PEERS_COMPARED = 100
ROUNDING = 1e-9


@dataclass(frozen=True)
class Series:
    """The forms in which a model must get one question right, one after another."""

    tries: list[Question]
    chance: float
    """How often a guess is right in one try."""

    @property
    def luck(self) -> float:
        return self.chance ** len(self.tries)


def series_of(questions: Sequence[Question]) -> dict[str, Series]:
    """The series of each question, by its id."""
    peers = defaultdict(list)
    for question in questions:
        peers[question.split, question.answer_type].append(question)
    return {
        question.question_id: _series(question, alike)
        for alike in peers.values()
        for question in alike
    }


def _series(question: Question, peers: list[Question]) -> Series:
    orders, chance = orders_of(question), type_of(question).chance(question)
    if len(orders) == 1:
        # Asking the same again is no new evidence.
        return Series(orders, chance if question.options else max(chance, _fit(question, peers)))
    chance = max(chance, 1 / len(orders))
    tries = next((n for n in range(FEWEST_HITS, len(orders)) if chance**n <= AIM), len(orders))
    return Series(orders[:tries], chance)


def _fit(question: Question, peers: list[Question]) -> float:
    """The share of its peers that the question's answer fits too. A count of 2 fits many."""
    kind = type_of(question)
    guess = kind.parse(f"<answer>{kind.target(question)}</answer>", question).value
    others = [peer for peer in peers[:: -(-len(peers) // PEERS_COMPARED)] if peer is not question]
    return (1 + sum(kind.mark(guess, other).right for other in others)) / (1 + len(others))


def lookalikes(questions: Iterable[Question]) -> list[list[Question]]:
    """Groups of questions with the same wording and options, such as those of a task."""
    groups = defaultdict(list)
    for question in questions:
        words = question.question, *sorted(question.options or ())
        groups[question.split, question.task, *words].append(question)
    return list(groups.values())


@lru_cache(maxsize=4096)
def luck_of_passes(lucks: tuple[float, ...]) -> list[float]:
    """Item k is how often k or more independent guessers pass, if each passes with its luck."""
    exactly = reduce(np.convolve, ([1 - luck, luck] for luck in lucks), np.ones(1))
    return [float(exactly[passes:].sum()) for passes in range(len(exactly))]


def passes_needed(lucks: tuple[float, ...], tries: int) -> int | None:
    """How many of these models must pass to flag a question. None if even all are too few."""
    for passes, luck in enumerate(luck_of_passes(lucks)):
        if luck <= MOST_LUCK + ROUNDING and passes * tries >= FEWEST_HITS:
            return passes
    return None
