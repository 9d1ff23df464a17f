"""Deciding, from all models' replies, which questions a test flags."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from clipset.base.stats import wilson
from clipset.records import Question
from clipset.results.luck import lookalikes, luck_of_passes, passes_needed
from clipset.results.vetting import Attempt, Replies, Trial


@dataclass(frozen=True)
class Verdict:
    trial: Trial
    models: list[str]
    """The models that have finished the trial."""
    passed: list[str]
    """Those of them that were right in every try."""
    lucks: tuple[float, ...]
    """How often each of `models` would pass by luck."""

    @property
    def needed(self) -> int | None:
        """How many models must pass. None if there are too few orders and models to decide."""
        return passes_needed(self.lucks, len(self.trial.series.tries))

    @property
    def outcome(self) -> Literal["flagged", "undecided", "cleared"]:
        if (needed := self.needed) is None:
            return "undecided" if self.passed == self.models else "cleared"
        return "flagged" if len(self.passed) >= needed else "cleared"

    @property
    def luck(self) -> float:
        """How often guessers would do as well as these models did."""
        return luck_of_passes(self.lucks)[len(self.passed)]

    @property
    def false_alarm(self) -> float:
        """How often guessers would get the question flagged."""
        return 0 if (needed := self.needed) is None else luck_of_passes(self.lucks)[needed]


def verdicts_on(trials: Sequence[Trial], replies: Replies) -> list[Verdict]:
    """A verdict for each trial of one test that some model has finished, the strongest first."""
    trial_of = {trial.question.question_id: trial for trial in trials}
    verdicts = [
        verdict
        for alike in lookalikes(trial.question for trial in trials)
        for verdict in _of_lookalikes([trial_of[q.question_id] for q in alike], replies)
    ]
    return sorted(verdicts, key=lambda verdict: (verdict.luck, verdict.trial.question.question_id))


def _of_lookalikes(trials: list[Trial], replies: Replies) -> Iterator[Verdict]:
    """Moving options does not expose a model that always says "left", but look-alikes do."""
    labels = Counter(trial.question.answer for trial in trials)
    attempts = {model: [replies.attempt(model, t) for t in trials] for model in replies.models}
    habits = {model: _habits(trials, made) for model, made in attempts.items()}
    for place, trial in enumerate(trials):
        label, luck = trial.question.answer, trial.series.luck
        if trial.test == "blind" and len(labels) > 1:
            # They are all one question to a blind model, so its answer has to fit some of them.
            luck = max(luck, labels[label] / len(trials))
        hits = {model: made[place].hits for model, made in attempts.items() if not made[place].due}
        if hits:
            passed = [model for model in hits if hits[model] == len(trial.series.tries)]
            lucks = tuple(max(luck, habits[model].get(label, 0)) for model in hits)
            yield Verdict(trial, list(hits), passed, lucks)


def _habits(trials: list[Trial], attempts: list[Attempt]) -> Mapping[str | None, float]:
    """The answers that a model gives wrongly more often than a guesser, with how often it does."""
    answered: list[tuple[Question, str]] = [
        (trial.question, attempt.first_answer)
        for trial, attempt in zip(trials, attempts, strict=True)
        if attempt.first_answer
    ]
    labels = Counter(question.answer for question, _ in answered)
    wrong = Counter(answer for question, answer in answered if answer != question.answer)
    habits: dict[str | None, float] = {}
    for answer, times in wrong.items():
        occasions = len(answered) - labels[answer]
        if wilson(times / occasions, occasions)[0] > trials[0].series.chance:
            habits[answer] = times / occasions
    return habits
