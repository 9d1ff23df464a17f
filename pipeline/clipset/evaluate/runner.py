"""Asking a model many questions at once, in a run that can resume."""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from clipset.answers import type_of
from clipset.base.console import notice, progress
from clipset.base.text import count
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.examples import Example
from clipset.evaluate.marking import naming
from clipset.evaluate.models import Request
from clipset.evaluate.models.client import Chat, Outcome, check_media
from clipset.evaluate.models.server import Server
from clipset.evaluate.predictions import Prediction, read_predictions
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.run import Run
from clipset.evaluate.setup import Setup
from clipset.records import Question
from clipset.release.manifest import ManifestRow

FAILURES_BEFORE_GIVING_UP = 8
Call = TypeVar("Call")


@dataclass
class Tally:
    answered: int = 0
    resumed: int = 0
    failed: int = 0
    tokens: int = 0
    last_error: str = ""
    stopped: bool = False
    """Whether the run was given up before its end."""
    reasoning_tokens: int = 0
    cost: float | None = None
    """None if no call had a known cost."""

    def spend(self, outcome: Outcome) -> None:
        self.tokens += (outcome.get("input_tokens") or 0) + (outcome.get("output_tokens") or 0)
        self.reasoning_tokens += outcome.get("reasoning_tokens") or 0
        if outcome.get("cost") is not None:
            self.cost = (self.cost or 0) + outcome["cost"]

    @property
    def spending(self) -> str:
        reasoning = f" ({self.reasoning_tokens:,} for reasoning)" if self.reasoning_tokens else ""
        cost = "" if self.cost is None else f", at a cost of {self.cost:,.4f}"
        return count(self.tokens, "token") + reasoning + cost


def ask_all(
    calls: Iterator[tuple[Request, Call]],
    server: Server,
    keep: Callable[[Call, Outcome], str | None],
    tally: Tally,
    repeat_of: Callable[[Call], int] = lambda call: 0,
) -> None:
    """Send each request. `keep` saves its outcome, and returns the error if the call failed.

    `repeat_of` tells apart calls with the same request, so that each gets a seed of its own.
    """
    if not (first := next(calls, None)):
        return
    if server.launch:
        server.launch()
    calls = chain([first], calls)
    chat, failures_in_a_row = Chat(server), 0
    refusals: list[SettingsError] = []

    async def work() -> None:
        nonlocal failures_in_a_row
        for request, call in calls:
            try:
                check_media(server, [request])
            except SettingsError as refusal:
                # It is raised at the end, so that the calls under way are kept.
                refusals.append(refusal)
                tally.stopped = True
                return
            outcome = await chat.ask(request, repeat_of(call))
            error = keep(call, outcome)
            tally.spend(outcome)
            tally.answered += not error
            tally.failed += bool(error)
            tally.last_error = error or tally.last_error
            # A reply that was cut off or filtered shows that the server works.
            failures_in_a_row = 0 if "response" in outcome else failures_in_a_row + 1
            tally.stopped |= chat.is_gone or failures_in_a_row >= FAILURES_BEFORE_GIVING_UP
            if tally.stopped:
                return

    async def work_side_by_side() -> None:
        async with aclosing(chat):
            await asyncio.gather(*(work() for _ in range(server.concurrency)))

    asyncio.run(work_side_by_side())
    if refusals:
        raise refusals[0]


def mend_last_line(path: Path) -> None:
    """Drop the half line that a killed run may leave. A whole line only needs its newline."""
    with path.open("rb+") as file:
        data = file.read()
        start = data.rfind(b"\n") + 1
        if data[start:].startswith(b"{"):
            try:
                json.loads(data[start:])
                file.write(b"\n")
            except ValueError:
                file.truncate(start)


def earlier_replies(path: Path) -> list[Prediction]:
    """The replies that earlier commands have added to `path`."""
    if not path.exists():
        return []
    mend_last_line(path)
    return read_predictions(path)


class Resumption:
    """Which of a run's calls a file of replies has answered already."""

    def __init__(self, out: Path, server: Server, cut_off_wrong: bool) -> None:
        own = [
            reply
            for reply in earlier_replies(out)
            if reply.model == server.model and not reply.failed
        ]
        alike = [reply for reply in own if reply.run.provider == server.provider]
        self.server = server.continuing((reply.server for reply in alike), out)
        self._out, self._runs = out, {self._run(reply) for reply in own}
        # Such a model takes its own temperature, whichever is asked for.
        self._has_own_temperature = any("temperature" in reply.refused for reply in own)
        self._done = {
            self._call(reply)
            for reply in own
            if not reply.ended or (cut_off_wrong and not _has_more_room(server, reply))
        }

    def is_due(self, call: Prediction) -> bool:
        if self._has_own_temperature:
            call = call.model_copy(update={"temperature": None})
        run = self._run(call)
        if run.seed is not None and run not in self._runs:
            for other in (o for o in self._runs if replace(o, seed=run.seed) == run):
                raise ClipsetError(
                    f"{self._out} holds this run with --seed {other.seed or 0}, so nothing was "
                    "asked. Give that seed to go on with it, or name another file with --out."
                )
        return self._call(call) not in self._done

    def _run(self, reply: Prediction) -> Run:
        return replace(reply.run, server=reply.server or self.server.identity)

    def _call(self, reply: Prediction) -> object:
        return self._run(reply), reply.repeat, *_about(reply)


def _has_more_room(server: Server, reply: Prediction) -> bool:
    """Whether --max-tokens was raised since the reply was cut off."""
    had, has = reply.max_tokens or reply.max_completion_tokens, server.max_tokens
    # Without the flag, the limit is the server's own, which may be higher or lower.
    return reply.ended == "cut_off" and (has > had if has and had else has != had)


def asked(example: Example) -> dict[str, Any]:
    """The fields of a prediction that identify its question, setup, media and prompt."""
    fields = fields_of(example.benchmark, example.question, example.rows, example.setup)
    is_decoded = example.setup.decodes and example.media
    return fields | ({"pictures": len(example.media)} if is_decoded else {})


def fields_of(
    benchmark: Benchmark, question: Question, rows: Sequence[ManifestRow], setup: Setup
) -> dict[str, Any]:
    """What `asked` gives for an example, without reading its media."""
    media, prompt = benchmark.digests(question, rows, setup)
    return naming(question) | setup.model_dump() | {"media_digest": media, "prompt_digest": prompt}


def run_model(
    examples: Iterable[Example],
    total: int,
    server: Server,
    out: Path,
    repeats: int = 1,
    *,
    cut_off_wrong: bool = False,
    plan: Iterable[dict[str, Any]] | None = None,
    samples: Mapping[str, int] | None = None,
) -> Tally:
    """Append a line to `out` for each call. Calls that `out` already answers are skipped.

    `plan` has the `fields_of` each example. With it, the number of calls is said first.
    `samples` has the number of questions chosen from each task that is asked only in part.
    """
    server.check()
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            FileLock(out.with_name(f".{out.name}.lock"), timeout=0),
            progress("Asking", total * repeats) as advance,
        ):
            tally, earlier = Tally(), Resumption(out, server, cut_off_wrong)

            def due(fields: dict[str, Any]) -> list[Prediction]:
                repeated = (
                    Prediction(
                        **fields,
                        **earlier.server.recorded,
                        repeat=repeat,
                        repeats=repeats if repeats > 1 else None,
                        seed=server.seed,
                        sample=(samples or {}).get(fields["task"]),
                    )
                    for repeat in range(repeats)
                )
                return list(filter(earlier.is_due, repeated))

            def calls() -> Iterator[tuple[Example, Prediction]]:
                for example in examples:
                    open_calls = due(asked(example))
                    tally.resumed += repeats - len(open_calls)
                    advance(repeats - len(open_calls))
                    yield from ((example, call) for call in open_calls)

            if plan is not None:
                _announce(sum(len(due(fields)) for fields in plan), total * repeats, server.model)

            with out.open("a", encoding="utf-8") as file:

                def keep(call: Prediction, outcome: Outcome) -> str | None:
                    prediction = call.model_copy(update=outcome)
                    print(prediction.line(), end="", file=file, flush=True)
                    advance(1)
                    return None if prediction.ended and cut_off_wrong else prediction.error

                ask_all(calls(), server, keep, tally, lambda call: call.repeat or 0)
            return tally
    except Timeout:
        raise ClipsetError(
            f"Another run is writing {out}. Wait for it, or choose another --out."
        ) from None


def _announce(due: int, total: int, model: str) -> None:
    resumed = f"; {total - due:,} of {total:,} are already answered" if due < total else ""
    notice(f"This run will make {count(due, 'call')} to {model}{resumed}.")


def answers_of(
    server: Server, examples: Iterable[Example], total: int, stem: Path
) -> tuple[dict[str, str], Tally]:
    """Ask a model for labels, by the id of their question. The replies' file starts with `stem`."""

    def file_of(server: Server) -> Path:
        return stem.with_name(f"{stem.name}-{server.file_stem}.jsonl")

    server = server.as_stored(lambda server: file_of(server).exists())
    out, current = file_of(server), {}

    def noted() -> Iterator[Example]:
        for example in examples:
            call = Prediction(**asked(example), model=server.model)
            current[_about(call)] = example.question
            yield example

    tally = run_model(noted(), total, server, out)
    answers: dict[str, str] = {}
    for reply in read_predictions(out):
        question = current.get(_about(reply))
        if question and not reply.error and reply.variant == server.variant:
            value = type_of(question).parse(str(reply.response), question).value
            answers |= {question.question_id: value} if value else {}
    return answers, tally


def _about(reply: Prediction) -> tuple[str | None, ...]:
    return reply.clip_id, reply.question_id, reply.task, reply.media_digest, reply.prompt_digest
