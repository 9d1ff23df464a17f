"""Making many calls to a model at once, and keeping each outcome as it comes."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from clipset.base.text import count
from clipset.errors import SettingsError
from clipset.evaluate.models.client import Chat, Outcome
from clipset.evaluate.models.media import check_media
from clipset.evaluate.models.messages import Request
from clipset.evaluate.models.server import Server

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
