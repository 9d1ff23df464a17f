"""Asking an OpenAI-compatible server many questions at once, in a run that can resume."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from clipset.answers import type_of
from clipset.base.console import progress
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.chat import Chat, Server
from clipset.evaluate.examples import Example
from clipset.evaluate.marking import naming
from clipset.evaluate.predictions import Prediction, read_predictions

FAILURES_BEFORE_GIVING_UP = 8
OUTCOME_FIELDS = {
    "response", "error", "seconds", "input_tokens", "output_tokens", "max_tokens",
    "max_completion_tokens", "refused",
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


def asked(example: Example) -> dict[str, Any]:
    """The fields of a prediction that identify its question, setup, media and prompt."""
    media, prompt = example.benchmark.digests(
        example.row, example.question, example.setup, example.other_rows
    )
    named = naming(example.question)
    return named | example.setup.model_dump() | {"media_digest": media, "prompt_digest": prompt}


def run(
    examples: Iterable[Example], total: int, server: Server, out: Path, repeats: int = 1
) -> Tally:
    """Append a line to `out` for each call. Calls that `out` already answers are skipped."""
    if not server.base_url.startswith(("http://", "https://")):
        raise SettingsError(
            f"--base-url: '{server.base_url}' is not a URL. Write it as http://127.0.0.1:11434/v1."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            FileLock(out.with_name(f".{out.name}.lock"), timeout=0),
            progress("Asking", total * repeats) as advance,
        ):
            tally, done = Tally(), _answered(out)

            def calls() -> Iterator[tuple[Example, Prediction]]:
                for example in examples:
                    fields = asked(example)
                    for repeat in range(repeats):
                        call = Prediction(
                            **fields,
                            model=server.model,
                            repeat=repeat,
                            temperature=server.temperature,
                        )
                        no_temperature = call.model_copy(update={"temperature": None})
                        if _identity(call) in done or _identity(no_temperature) in done:
                            tally.resumed += 1
                            advance(1)
                        else:
                            yield example, call

            with out.open("a", encoding="utf-8") as file:

                def keep(prediction: Prediction) -> None:
                    print(prediction.line(), end="", file=file, flush=True)
                    advance(1)

                asyncio.run(_ask_all(calls(), server, keep, tally))
            return tally
    except Timeout:
        raise ClipsetError(
            f"Another run is writing {out}. Wait for it, or choose another --out."
        ) from None


def _identity(prediction: Prediction) -> str:
    return prediction.model_dump_json(exclude=OUTCOME_FIELDS)


def _answered(out: Path) -> set[str]:
    if not out.exists():
        return set()
    with out.open("rb+") as file:
        data = file.read()
        if not data.endswith(b"\n"):
            # A killed run may leave half a line: drop it. A whole line only needs its newline.
            if data.endswith(b"}"):
                file.write(b"\n")
            elif data[(start := data.rfind(b"\n") + 1) :].startswith(b"{"):
                file.truncate(start)
    return {_identity(prediction) for prediction in read_predictions(out) if not prediction.failed}


async def _ask_all(
    calls: Iterator[tuple[Example, Prediction]],
    server: Server,
    keep: Callable[[Prediction], None],
    tally: Tally,
) -> None:
    chat, failures_in_a_row = Chat(server), 0

    async def work() -> None:
        nonlocal failures_in_a_row
        for example, call in calls:
            prediction = call.model_copy(update=await chat.ask(example))
            keep(prediction)
            tally.tokens += (prediction.input_tokens or 0) + (prediction.output_tokens or 0)
            tally.answered += not prediction.failed
            tally.failed += prediction.failed
            tally.last_error = prediction.error or tally.last_error
            # A reply that was cut off or filtered shows that the server works.
            failures_in_a_row = failures_in_a_row + 1 if prediction.response is None else 0
            tally.stopped |= chat.is_gone or failures_in_a_row >= FAILURES_BEFORE_GIVING_UP
            if tally.stopped:
                return

    async with chat.client:
        await asyncio.gather(*(work() for _ in range(server.concurrency)))


def answers_of(
    server: Server, examples: Iterable[Example], total: int, out: Path
) -> tuple[dict[tuple[str, str], str], Tally]:
    """Ask a model for labels. They are keyed by clip id, and by task or question id."""
    current = {}

    def noted() -> Iterator[Example]:
        for example in examples:
            current[example.clip_id, example.question.step] = example.question, asked(example)
            yield example

    tally, answers = run(noted(), total, server, out), {}
    for reply in read_predictions(out):
        key = (str(reply.clip_id), str(reply.question_id or reply.task))
        if key in current and not reply.failed:
            question, call = current[key]
            fits = all(
                getattr(reply, name) == call[name] for name in ("media_digest", "prompt_digest")
            )
            if value := fits and type_of(question).parse(str(reply.response), question).value:
                answers[key] = value
    return answers, tally
