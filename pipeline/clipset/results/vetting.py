"""Asking a model a question in one order after another, until its first miss."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from clipset.answers import type_of
from clipset.base.console import notice, progress
from clipset.base.text import count, slug
from clipset.building.prepared import PreparedDataset
from clipset.evaluate.calls import Tally, ask_all, mend_last_line
from clipset.evaluate.examples import Example
from clipset.evaluate.models.client import Outcome
from clipset.evaluate.models.media import check_media
from clipset.evaluate.models.server import Server
from clipset.evaluate.predictions import Prediction, read_predictions
from clipset.evaluate.prompts import as_shown
from clipset.evaluate.runner import asked
from clipset.evaluate.setup import Setup
from clipset.records import Question
from clipset.records.vetting import Fault
from clipset.results.luck import Series

SERVER_FIELDS = ("model", "temperature", "provider", "request_fields", "fps")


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
        for path in sorted(folder.glob("*.jsonl")):
            mend_last_line(path)
            for reply in read_predictions(path) if path.stat().st_size else ():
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
        path = self._folder / f"{slug(server.model)}.jsonl"

        called = {name: getattr(server, name) for name in SERVER_FIELDS}

        def calls() -> Iterator[tuple[Example, tuple[Trial, Prediction]]]:
            while waiting:
                trial = waiting.popleft()
                question = self.attempt(server.model, trial).due
                assert question
                example = self._prepared.example(question, trial.setup)
                fields = asked(example) | {"question_id": question.question_id}
                yield example, (trial, Prediction(**fields, **called))

        with path.open("a", encoding="utf-8") as file, progress("Vetting", len(waiting)) as advance:

            def keep(call: tuple[Trial, Prediction], outcome: Outcome) -> str | None:
                trial, reply = call[0], call[1].model_copy(update=outcome)
                print(reply.line(), end="", file=file, flush=True)
                self._note(reply)
                if not reply.failed and self.attempt(server.model, trial).due:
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
        if not reply.failed:
            key = reply.question_id, reply.ablation, reply.media_digest, reply.prompt_digest
            self._variant[reply.model] = reply.variant
            self._of_model.setdefault(reply.model, {})[reply.variant, *key] = str(reply.response)
