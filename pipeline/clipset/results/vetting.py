"""Vetting's tests: asking a question in several orders, and telling what luck cannot explain."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

from clipset.answers import type_of
from clipset.base.console import notice, progress
from clipset.base.stats import at_least, wilson
from clipset.base.text import count, slug
from clipset.building.prepared import PreparedDataset
from clipset.evaluate.examples import Example
from clipset.evaluate.models.client import Outcome, check_media
from clipset.evaluate.models.server import Server
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.prompts import NAMES_LETTERS, POSITIONAL, as_shown
from clipset.evaluate.runner import Tally, ask_all, asked, earlier_replies
from clipset.evaluate.setup import Setup
from clipset.records import Question
from clipset.records.finding import Fault

MOST_LUCK = 0.05
"""A question is flagged only if luck would do as well at most this often."""
AIM = 0.01
"""A model is asked until luck would do as well this rarely. That leaves room for more models."""
FEWEST_HITS = 2
PEERS_COMPARED = 100
ROUNDING = 1e-9


def orders_of(question: Question) -> list[Question]:
    """The question as published, then turned so that its answer is in a new place each time.

    An option such as "none of the above" keeps its place. If one names letters, none moves.
    """
    options = list(question.options or ())
    if any(map(NAMES_LETTERS.search, options)):
        return [question]
    free = [option for option in options if not POSITIONAL.search(option)]
    by_place = {_place_of_answer(question): question}
    for turn in range(1, len(free)):
        moved = iter(free[turn:] + free[:turn])
        order = [option if POSITIONAL.search(option) else next(moved) for option in options]
        turned = replace(question, options=order)
        by_place.setdefault(_place_of_answer(turned), turned)
    return list(by_place.values())


def _place_of_answer(question: Question) -> object:
    if (kind := type_of(question)).lists_options:
        return kind.target(question)
    return tuple(option == question.answer for option in question.options or ())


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
    return at_least(lucks)


def passes_needed(lucks: tuple[float, ...], tries: int) -> int | None:
    """How many of these models must pass to flag a question. None if even all are too few."""
    for passes, luck in enumerate(luck_of_passes(lucks)):
        if luck <= MOST_LUCK + ROUNDING and passes * tries >= FEWEST_HITS:
            return passes
    return None


@dataclass(frozen=True)
class Trial:
    """One test of one question."""

    test: Fault
    series: Series
    setup: Setup

    @property
    def question(self) -> Question:
        return self.series.tries[0]


@dataclass(frozen=True)
class Attempt:
    """How far one model has got in a trial."""

    hits: int
    first_answer: str | None
    due: Question | None = None
    """What it must be asked next. None once it has missed, or has passed every try."""


class Replies:
    """What every model has replied in vetting. A reply holds while its prompt and media do."""

    def __init__(self, prepared: PreparedDataset, folder: Path) -> None:
        self._prepared, self._folder = prepared, folder
        self._of_model: dict[str, dict[tuple[object, ...], str]] = {}
        self._variant: dict[str, str] = {}
        """A model counts once, with the request settings that it was last asked with."""
        self._servers: dict[tuple[str, str], set[str | None]] = defaultdict(set)
        for path in sorted(folder.glob("*.jsonl")):
            for reply in earlier_replies(path):
                self._note(reply)

    @property
    def models(self) -> list[str]:
        return sorted(self._of_model)

    def attempt(self, model: str, trial: Trial) -> Attempt:
        given, setup, first_answer = self._of_model.get(model, {}), trial.setup, None
        for hits, question in enumerate(trial.series.tries):
            key = (
                question.question_id,
                setup.ablation,
                *self._prepared.benchmark.digests(
                    question, self._prepared.rows_of(question), setup
                ),
            )
            if (reply := given.get((self._variant[model], *key))) is None:
                return Attempt(hits, first_answer, due=question)
            kind, shown = type_of(question), as_shown(question, setup)
            answer = kind.parse(reply, shown).value
            first_answer = first_answer or answer
            if not kind.mark(answer, shown).right:
                return Attempt(hits, first_answer)
        return Attempt(len(trial.series.tries), first_answer)

    def ask(self, server: Server, trials: Sequence[Trial]) -> Tally:
        """Make the calls that are still due. After a failed call, a trial waits for another run."""
        tally, waiting = Tally(), deque[Trial]()
        path = self._folder / f"{slug(server.model)}.jsonl"
        server = server.as_stored(lambda server: (server.model, server.variant) in self._servers)
        server = server.continuing(self._servers[server.model, server.variant], path)
        self._variant[server.model] = server.variant
        for trial in trials:
            attempt = self.attempt(server.model, trial)
            has_missed = not attempt.due and attempt.hits < len(trial.series.tries)
            tally.resumed += attempt.hits + has_missed
            if attempt.due:
                waiting.append(trial)
        check_media(server, self._one_of_each_shape(waiting))
        most = sum(len(trial.series.tries) for trial in waiting)
        notice(f"This run will make at least {len(waiting):,} and at most {count(most, 'call')}.")
        self._folder.mkdir(parents=True, exist_ok=True)

        def calls() -> Iterator[tuple[Example, tuple[Trial, Prediction]]]:
            while waiting:
                trial = waiting.popleft()
                question = self.attempt(server.model, trial).due
                assert question
                example = self._prepared.example(question, trial.setup)
                fields = asked(example) | {"question_id": question.question_id}
                yield example, (trial, Prediction(**fields, **server.recorded))

        with path.open("a", encoding="utf-8") as file, progress("Vetting", len(waiting)) as advance:

            def keep(call: tuple[Trial, Prediction], outcome: Outcome) -> str | None:
                trial, reply = call[0], call[1].model_copy(update=outcome)
                print(reply.line(), end="", file=file, flush=True)
                self._note(reply)
                if not reply.error and self.attempt(server.model, trial).due:
                    waiting.appendleft(trial)
                else:
                    advance(1)
                return reply.error

            # The last calls of a round can make more calls due.
            while waiting and not tally.stopped:
                ask_all(calls(), server, keep, tally)
        return tally

    def _one_of_each_shape(self, trials: Iterable[Trial]) -> list[Example]:
        """An example for each test and each line-up of photos and videos."""
        shapes = {
            (
                trial.test,
                *(row.is_one_picture for row in self._prepared.rows_of(trial.question)),
            ): trial
            for trial in trials
        }
        return [self._prepared.example(trial.question, trial.setup) for trial in shapes.values()]

    def _note(self, reply: Prediction) -> None:
        # A reply that was cut off is no evidence of what a question needs.
        if not reply.as_failed.failed:
            self._servers[reply.model, reply.variant].add(reply.server)
            key = reply.question_id, reply.ablation, reply.media_digest, reply.prompt_digest
            self._variant[reply.model] = reply.variant
            self._of_model.setdefault(reply.model, {})[reply.variant, *key] = str(reply.response)


@dataclass(frozen=True)
class TrialOutcome:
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


def verdicts_on(trials: Sequence[Trial], replies: Replies) -> list[TrialOutcome]:
    """A verdict for each trial of one test that some model has finished, the strongest first."""
    trial_of = {trial.question.question_id: trial for trial in trials}
    verdicts = [
        verdict
        for alike in lookalikes(trial.question for trial in trials)
        for verdict in _of_lookalikes([trial_of[q.question_id] for q in alike], replies)
    ]
    return sorted(verdicts, key=lambda verdict: (verdict.luck, verdict.trial.question.question_id))


def _of_lookalikes(trials: list[Trial], replies: Replies) -> Iterator[TrialOutcome]:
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
            yield TrialOutcome(trial, list(hits), passed, lucks)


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
