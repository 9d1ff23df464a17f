"""Clocks and tables."""

import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

# A child inherits its parent's peak memory, so a small go-between starts the command.
GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_maxrss, usage.ru_utime + usage.ru_stime)
"""


class Cost(NamedTuple):
    seconds: float
    peak_megabytes: float
    cpu_seconds: float


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def race(
    entrants: Mapping[str, Callable[[], object]],
    rounds: int,
    clock: Callable[[], float] = cpu_seconds,
) -> dict[str, float]:
    """The median of interleaved rounds, so that a slow spell hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in entrants}
    for _ in range(rounds):
        for name, work in entrants.items():
            start = clock()
            work()
            times[name].append(clock() - start)
    return {name: statistics.median(taken) for name, taken in times.items()}


def command(*words: object, cwd: Path, **variables: str) -> Cost:
    """Wall time, the peak memory of the largest process, and the CPU time of all."""
    arguments = [sys.executable, "-S", "-c", GO_BETWEEN, *map(str, words)]
    done = subprocess.run(
        arguments, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    seconds, kilobytes, cpu = done.stdout.split()
    return Cost(float(seconds), int(kilobytes) / 1000, float(cpu))


def wall_seconds() -> float:
    return time.perf_counter()


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n## {title}\n")
    for line in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, line)) + " |", flush=True)
