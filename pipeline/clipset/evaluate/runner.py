"""Asking a model many questions at once, in a run that can resume."""

import asyncio
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass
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
from clipset.evaluate.predictions import USAGE_FIELDS, Prediction, read_predictions
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.setup import Setup
from clipset.records import Question
from clipset.release.manifest import ManifestRow

FAILURES_BEFORE_GIVING_UP = 8
Call = TypeVar("Call")
OUTCOME_FIELDS = {
    "response", "error", "seconds", "input_tokens", "output_tokens", "max_tokens",
    "max_completion_tokens", "refused", "request_seed", "reasoning_tokens", "cost", "finish",
    "served_by",
}  # fmt: skip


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
        if data.endswith(b"}"):
            file.write(b"\n")
        elif data[(start := data.rfind(b"\n") + 1) :].startswith(b"{"):
            file.truncate(start)


def asked(example: Example) -> dict[str, Any]:
    """The fields of a prediction that identify its question, setup, media and prompt."""
    return fields_of(example.benchmark, example.question, example.rows, example.setup)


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
    seed: int | None = None,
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
            tally, done = Tally(), _answered(out, cut_off_wrong)

            def due(fields: dict[str, Any]) -> list[Prediction]:
                repeated = (
                    Prediction(
                        **fields,
                        model=server.model,
                        repeat=repeat,
                        seed=seed,
                        sample=(samples or {}).get(fields["task"]),
                        temperature=server.temperature,
                        provider=server.provider,
                        request_fields=server.request_fields,
                        fps=server.fps,
                    )
                    for repeat in range(repeats)
                )
                return [call for call in repeated if not _is_among(call, done)]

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
                    prediction = prediction.counting_cut_off() if cut_off_wrong else prediction
                    print(prediction.line(), end="", file=file, flush=True)
                    advance(1)
                    return prediction.error if prediction.failed else None

                ask_all(calls(), server, keep, tally, lambda call: call.repeat or 0)
            return tally
    except Timeout:
        raise ClipsetError(
            f"Another run is writing {out}. Wait for it, or choose another --out."
        ) from None


def _identity(prediction: Prediction) -> str:
    of_variant = ("provider", "request_fields", "fps")
    left_out = {*OUTCOME_FIELDS, *of_variant, "seed", "sample", "cut_off_wrong"}
    return prediction.model_dump_json(exclude=left_out) + prediction.variant


def _is_among(call: Prediction, identities: set[str]) -> bool:
    no_temperature = call.model_copy(update={"temperature": None})
    return _identity(call) in identities or _identity(no_temperature) in identities


def _announce(due: int, total: int, model: str) -> None:
    resumed = f"; {total - due:,} of {total:,} are already answered" if due < total else ""
    notice(f"This run will make {count(due, 'call')} to {model}{resumed}.")


def _answered(out: Path, cut_off_wrong: bool) -> set[str]:
    """The calls to skip. Earlier cut-offs that now count as wrong are noted in `out`."""
    if not out.exists():
        return set()
    mend_last_line(out)
    done, cut_off = set(), {}
    for reply in read_predictions(out):
        if reply.is_cut_off:
            cut_off[_identity(reply)] = reply
        elif not reply.failed:
            done.add(_identity(reply))
    if not cut_off_wrong:
        return done
    with out.open("a", encoding="utf-8") as file:
        for identity, reply in cut_off.items():
            if reply.failed and identity not in done:
                # The earlier line has the tokens and the cost, which must not count twice.
                free = reply.model_copy(update=dict.fromkeys(USAGE_FIELDS))
                file.write(free.counting_cut_off().line())
    return done | cut_off.keys()


def answers_of(
    server: Server, examples: Iterable[Example], total: int, out: Path
) -> tuple[dict[str, str], Tally]:
    """Ask a model for labels. They are keyed by the id of their question."""
    current = {}

    def noted() -> Iterator[Example]:
        for example in examples:
            call = Prediction(**asked(example), model=server.model)
            current[_about(call)] = example.question
            yield example

    tally = run_model(noted(), total, server, out)
    answers: dict[str, str] = {}
    for reply in read_predictions(out):
        question = current.get(_about(reply))
        if question and not reply.failed and reply.variant == server.variant:
            value = type_of(question).parse(str(reply.response), question).value
            answers |= {question.question_id: value} if value else {}
    return answers, tally


def _about(reply: Prediction) -> tuple[str | None, ...]:
    return reply.clip_id, reply.question_id, reply.task, reply.media_digest, reply.prompt_digest
