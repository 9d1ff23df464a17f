"""Progress and notices. They go to standard error, so that results can be piped."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

LOG_EVERY_SECONDS = 10


def notice(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int, *, in_bytes: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a progress bar. Without a terminal, it logs lines."""
    if total and sys.stderr.isatty():
        from rich import progress as bars
        from rich.console import Console

        amount = bars.DownloadColumn() if in_bytes else bars.MofNCompleteColumn()
        columns = (title, bars.BarColumn(), amount, bars.TimeRemainingColumn())
        with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title, total=total)
            yield lambda step: bar.advance(task, step)
        return

    done, last_line = 0, time.monotonic()

    def advance(step: int) -> None:
        nonlocal done, last_line
        done += step
        if total and time.monotonic() - last_line > LOG_EVERY_SECONDS:
            last_line = time.monotonic()
            notice(f"{title}: {min(done / total, 1):.0%}")

    yield advance
