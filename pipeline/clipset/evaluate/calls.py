"""Making many calls to a model at once, and keeping each outcome as it comes."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from clipset.evaluate.chat import Chat, Outcome, Request, Server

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


def ask_all(
    calls: Iterator[tuple[Request, Call]],
    server: Server,
    keep: Callable[[Call, Outcome], str | None],
    tally: Tally,
) -> None:
    """Send each request. `keep` saves its outcome, and returns the error if the call failed."""
    chat, failures_in_a_row = Chat(server), 0

    async def work() -> None:
        nonlocal failures_in_a_row
        for request, call in calls:
            outcome = await chat.ask(request)
            error = keep(call, outcome)
            tally.tokens += (outcome.get("input_tokens") or 0) + (outcome.get("output_tokens") or 0)
            tally.answered += not error
            tally.failed += bool(error)
            tally.last_error = error or tally.last_error
            # A reply that was cut off or filtered shows that the server works.
            failures_in_a_row = 0 if "response" in outcome else failures_in_a_row + 1
            tally.stopped |= chat.is_gone or failures_in_a_row >= FAILURES_BEFORE_GIVING_UP
            if tally.stopped:
                return

    async def work_side_by_side() -> None:
        async with chat.client:
            await asyncio.gather(*(work() for _ in range(server.concurrency)))

    asyncio.run(work_side_by_side())


def mend_last_line(path: Path) -> None:
    """Drop the half line that a killed run may leave. A whole line only needs its newline."""
    with path.open("rb+") as file:
        data = file.read()
        if data.endswith(b"}"):
            file.write(b"\n")
        elif data[(start := data.rfind(b"\n") + 1) :].startswith(b"{"):
            file.truncate(start)
