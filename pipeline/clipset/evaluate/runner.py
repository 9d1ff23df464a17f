"""Asking an OpenAI-compatible server many questions at once, in a run that can resume."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from clipset.answers import type_of
from clipset.base.console import progress
from clipset.errors import ClipsetError
from clipset.evaluate.calls import Tally, ask_all, mend_last_line
from clipset.evaluate.chat import Outcome, Server
from clipset.evaluate.examples import Example
from clipset.evaluate.marking import naming
from clipset.evaluate.predictions import Prediction, read_predictions

__all__ = ["Tally", "answers_of", "asked", "run"]
OUTCOME_FIELDS = {
    "response", "error", "seconds", "input_tokens", "output_tokens", "max_tokens",
    "max_completion_tokens", "refused",
}  # fmt: skip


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
    server.check()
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

                def keep(call: Prediction, outcome: Outcome) -> str | None:
                    prediction = call.model_copy(update=outcome)
                    print(prediction.line(), end="", file=file, flush=True)
                    advance(1)
                    return prediction.error

                ask_all(calls(), server, keep, tally)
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
    mend_last_line(out)
    return {_identity(prediction) for prediction in read_predictions(out) if not prediction.failed}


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
