"""The probes that answer questions without the pictures: from their text, or by habit."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

import numpy as np

from clipset.answers import Posed, type_of
from clipset.answers.base import Guess
from clipset.answers.listed import Order
from clipset.answers.reading import fold
from clipset.base.stats import at_least, clustered_error
from clipset.checks.probes import encode
from clipset.checks.probes.pictures import Probe
from clipset.records import Question

FOLDS = 5
MOST_QUESTIONS = 10_000
FEWEST_TO_FIT = 30
OPEN_CANDIDATES = 8
HASHED_FEATURES = 2**20


def probe_words(questions: Sequence[Question]) -> list[Probe]:
    """Run the text probes. A question without options gets its type's commonest answers."""
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for question in questions:
        answers[question.answer_type][str(question.answer)] += 1
    usual = {
        name: [answer for answer, _ in counts.most_common(OPEN_CANDIDATES)]
        for name, counts in answers.items()
    }
    offered = {
        n: list(question.options or usual[question.answer_type])
        for n, question in enumerate(questions)
    }
    closed = {n: options for n, options in offered.items() if questions[n].options}
    picks = {
        "the longest option": {n: max(options, key=len) for n, options in closed.items()},
        "the shortest option": {n: min(options, key=len) for n, options in closed.items()},
        "the option most like the question": {
            n: _nearest(options, [questions[n].question]) for n, options in closed.items()
        },
        "the option most like the others": {
            n: _nearest(options, options) for n, options in closed.items()
        },
    }
    positions = {
        f"option {place + 1}": {n: own[min(place, len(own) - 1)] for n, own in closed.items()}
        for place in range(max(map(len, closed.values()), default=0))
    }
    picks |= positions
    if len(questions) >= FEWEST_TO_FIT and len({question.group for question in questions}) > 1:
        picks["a blind model of the words"] = _blind_model(questions, offered)
    share = 1 / len(picks)
    return [
        _judged(name, "position" if name in positions else "words", picked, questions, usual, share)
        for name, picked in picks.items()
        if picked
    ]


def _judged(
    name: str,
    family: str,
    picks: dict[int, str],
    questions: Sequence[Question],
    usual: dict[str, list[str]],
    share: float,
) -> Probe:
    """Compare the picks with chance or, for a question without options, the commonest answer."""
    asked = [questions[n] for n in picks]
    right = [pick == question.answer for pick, question in zip(picks.values(), asked, strict=True)]
    floor = [
        type_of(question).chance(question)
        if question.options
        else float(question.answer == usual[question.answer_type][0])
        for question in asked
    ]
    gains = [correct - baseline for correct, baseline in zip(right, floor, strict=True)]
    # Use at least the error of independent guesses. A run of luck can shrink the clustered error.
    independent = math.sqrt(sum(p * (1 - p) for p in floor) + 1) / len(asked)
    clustered = clustered_error(gains, [question.group for question in asked])
    error = max(independent, 1 if clustered is None else clustered)
    p = NormalDist().cdf(-fmean(gains) / error)
    return Probe(name, picks, sum(right), round(sum(floor)), p, share, family=family)


def _words(text: str) -> list[str]:
    return sorted(set(re.findall(r"\w+", text.casefold())))


def _nearest(options: list[str], texts: list[str]) -> str:
    def shared(option: str) -> int:
        return sum(len(set(_words(option)) & set(_words(text))) for text in texts if text != option)

    return max(options, key=shared)


def _blind_model(questions: Sequence[Question], offered: dict[int, list[str]]) -> dict[int, str]:
    """Logistic regression on an option's words, alone and paired with the question's words."""
    from sklearn.feature_extraction import FeatureHasher
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.linear_model import LogisticRegression

    def features(question: Question, option: str) -> list[str]:
        words = _words(option)[:20]
        return [*words, *(f"{a} {b}" for a in _words(question.question)[:30] for b in words)]

    rows = [(n, option) for n, options in offered.items() for option in options]
    hasher = FeatureHasher(HASHED_FEATURES, input_type="string", alternate_sign=False)
    table = hasher.transform(features(questions[n], option) for n, option in rows)
    table = (
        TfidfTransformer().fit_transform(table[:, np.unique(table.indices)]) if table.nnz else table
    )
    truth = np.array([option == questions[n].answer for n, option in rows])
    folds = (encode([question.group for question in questions]) % FOLDS)[[n for n, _ in rows]]
    scores = np.zeros(len(rows))
    for held_out in np.unique(folds):
        if len(set(truth[folds != held_out])) == 2:
            model = LogisticRegression(solver="newton-cg")
            scores[folds == held_out] = model.fit(
                table[folds != held_out], truth[folds != held_out]
            ).decision_function(table[folds == held_out])
    return dict(rows[row] for row in np.argsort(scores, kind="stable"))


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
    luck = at_least([kind.chance(question) for question in questions])
    outcomes = [Outcome(name, hits, luck[len(hits)]) for name, hits in right.items()]
    return sorted(outcomes, key=lambda outcome: -len(outcome.right))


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
