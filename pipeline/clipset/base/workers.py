"""Running jobs in other processes, where a crash or a hang costs one job."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from multiprocessing.connection import wait
from typing import Any, Protocol, TypeVar

from clipset.base.console import progress
from clipset.errors import ClipsetError, MediaError, SettingsError, TransientMediaError

Result = TypeVar("Result", covariant=True)


class Job(Protocol[Result]):
    @property
    def patience(self) -> float:
        """How many times the pool's timeout this job may take."""

    def __call__(self) -> Result: ...


class WorkerLost(TransientMediaError):
    """A worker crashed or hung. The job may not be the cause."""


Outcomes = Generator[tuple[int, Any], None, None]


@dataclass(frozen=True)
class Pool:
    jobs: int | None = None
    scheduler: str | None = None
    timeout: float = 120
    _kept: list[Any] = field(default_factory=list, compare=False, repr=False)

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """Keep the workers between runs inside this block, so that they start only once."""
        self._kept.append(None)
        try:
            yield
        finally:
            _stop(self._kept.pop())

    @property
    def size(self) -> int:
        if self.jobs:
            return self.jobs
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(usable) if usable else os.cpu_count() or 1

    def run(
        self, title: str, jobs: Sequence[Job[Result]]
    ) -> Iterator[tuple[int, Result | MediaError]]:
        """Yield each job's position and result as it ends. A lost job gets one more try."""
        lost = []
        with progress(title, len(jobs)) as advance:
            with closing(self._attempt(jobs)) as outcomes:
                for position, outcome in outcomes:
                    if isinstance(outcome, WorkerLost):
                        lost.append(position)
                    else:
                        advance(1)
                        yield position, outcome
            with closing(self._attempt([jobs[position] for position in lost])) as outcomes:
                for retry, outcome in outcomes:
                    advance(1)
                    yield lost[retry], outcome

    def _attempt(self, jobs: Sequence[Job[Any]]) -> Outcomes:
        if jobs:
            yield from self._on_cluster(jobs) if self.scheduler else self._locally(jobs)

    def _locally(self, jobs: Sequence[Job[Any]]) -> Outcomes:
        from pebble import CONSTS, ProcessExpired, ProcessPool

        # Its threads poll, and at their usual pace a pool takes 0.3 s to stop.
        CONSTS.sleep_unit = 0.02
        # A forked worker would inherit the dataset's lock, and hold it after its parent died.
        context: Any = multiprocessing.get_context("spawn")
        size = self.size if self._kept else min(self.size, len(jobs))
        pool = (self._kept and self._kept[0]) or ProcessPool(
            size, initializer=_follow_parent, context=context
        )
        if self._kept:
            self._kept[0] = pool
        try:
            futures: dict[Future[Any], int] = {
                pool.schedule(_outcome, [job], timeout=self.timeout * job.patience): position
                for position, job in enumerate(jobs)
            }
            for future in as_completed(futures):
                try:
                    yield futures[future], future.result()
                except TimeoutError:
                    yield futures[future], _hung(self.timeout * jobs[futures[future]].patience)
                except ProcessExpired as error:
                    yield futures[future], _crashed(f"exit status {error.exitcode}")
        finally:
            if not self._kept:
                _stop(pool)

    def _on_cluster(self, jobs: Sequence[Job[Any]]) -> Outcomes:
        try:
            import distributed
        except ImportError:
            raise SettingsError(
                "`scheduler` needs Dask. Install clipset with its `dask` extra."
            ) from None
        try:
            client = distributed.Client(self.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClipsetError(
                f"Cannot reach the Dask scheduler at {self.scheduler}: {error}. "
                "Check the address, or leave `scheduler` out to work on this machine."
            ) from None
        with client:
            try:
                client.wait_for_workers(1, timeout=self.timeout)
            except TimeoutError:
                raise ClipsetError(
                    f"No worker joined {self.scheduler} in {self.timeout:g} s. "
                    "Start workers, or raise `timeout` in params.yaml."
                ) from None
            limits = [self.timeout * job.patience for job in jobs]
            submitted = client.map(_outcome_or_exit, list(jobs), limits, pure=False)
            futures = {future: position for position, future in enumerate(submitted)}
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    yield futures[future], future.result()
                except distributed.KilledWorker:
                    yield futures[future], _crashed("it took down several Dask workers")


def _stop(pool: Any) -> None:
    if pool:
        pool.stop()
        # Pebble would remove its locks first, and a worker that is still starting would complain.
        for worker in list(pool._pool_manager.worker_manager.workers.values()):
            worker.terminate()
        pool.join()


def _outcome(job: Job[Result]) -> Result | MediaError:
    try:
        return job()
    except MediaError as error:
        return error
    except MemoryError:
        return _crashed("out of memory")


def _outcome_or_exit(job: Job[Result], seconds: float) -> Result | MediaError:
    """Run a job, and exit the worker if it hangs. Dask cannot stop a task, but replaces a
    worker.
    """
    watchdog = threading.Timer(seconds, os._exit, [1])
    watchdog.daemon = True
    watchdog.start()
    try:
        return _outcome(job)
    finally:
        watchdog.cancel()


def _follow_parent() -> None:
    """Make this worker ignore Ctrl-C, and exit when its parent process ends."""

    def exit_after(sentinel: int) -> None:
        wait([sentinel])
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Pebble's handler prints a traceback if the signal comes while the worker is already leaving.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if parent := multiprocessing.parent_process():
        threading.Thread(target=exit_after, args=[parent.sentinel], daemon=True).start()


def _hung(seconds: float) -> WorkerLost:
    return WorkerLost(
        f"the work did not end in {seconds:.0f} s. On a slow machine, "
        "raise `timeout` in params.yaml"
    )


def _crashed(how: str) -> WorkerLost:
    return WorkerLost(f"the worker crashed ({how}). Re-encode the file, or leave it out")
