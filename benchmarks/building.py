"""The whole of `clipset build`, beside a script that makes each clip with one ffmpeg call."""

import os
import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.baselines import Task
from benchmarks.inputs import SHAPES, Shape
from benchmarks.measuring import command, race, table
from clipset.records import Span
from tests.studio import NAME, Studio, clipset

ROUNDS = 3
FILES_AND_CLIPS = {"DROID": (20, 10), "aloha": (4, 2), "drone": (2, 1), "phone": (2, 2)}


def run(
    inputs: Path, scratch: Path, shapes: tuple[Shape, ...] = SHAPES, rounds: int = ROUNDS
) -> None:
    results = [
        _measure(shape, shape.file(inputs), scratch / shape.name, rounds) for shape in shapes
    ]
    table(
        "The whole build, in CPU seconds",
        ["", *(shape.name for shape in shapes)],
        [
            ["Clips", *(one["clips"] for one in results)],
            ["The script", *(f"{one['script']:.1f} s" for one in results)],
            ["First build", *(f"{one['first']:.1f} s" for one in results)],
            ["Faster than the script", *(f"{o['script'] / o['first']:.2f}x" for o in results)],
            ["After one label edit", *(f"{one['edit']:.1f} s" for one in results)],
            ["As a share of the script", *(f"{o['edit'] / o['script']:.0%}" for o in results)],
        ],
    )


def _measure(shape: Shape, source: Path, scratch: Path, rounds: int) -> dict[str, float]:
    files, clips = FILES_AND_CLIPS[shape.name]
    length = shape.spans[0].end - shape.spans[0].start
    step = (shape.frames - length) // (files * clips)
    (scratch / "videos").mkdir(parents=True)
    tasks = []
    for number in range(files * clips):
        copy = scratch / "videos" / f"{number % files}.mp4"
        if not copy.exists():
            # An empty box at the end, so that each copy counts as a recording of its own.
            padding = 8 + number
            copy.write_bytes(source.read_bytes() + padding.to_bytes(4) + b"free" + bytes(number))
        span = Span(number * step, number * step + length)
        tasks.append(Task(shape, copy, span, scratch / "script" / str(number)))
    answers = ["yes", "no"] * (len(tasks) // 2)
    random.Random(0).shuffle(answers)
    root = scratch / "project"

    def build(edited: bool) -> None:
        if not edited:
            shutil.rmtree(root, ignore_errors=True)
            shutil.copytree(scratch / "empty", root)
        said = [{"yes": "no", "no": "yes"}[answers[0]] if edited else answers[0], *answers[1:]]
        rows = (
            f"{t.source.name},{t.span.start / shape.rate:.3f},{t.span.end / shape.rate:.3f},{one}"
            for t, one in zip(tasks, said, strict=True)
        )
        Studio(root).source(path="../videos").sheet("filename,start,end,answer", *rows)
        command("clipset", "build", NAME, cwd=root)

    def script() -> None:
        # On every core, like the build: busy cores slow each other, also in CPU seconds.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(partial(Task.one_call, video=True, threads=1), tasks))

    clipset("init", "empty", cwd=scratch)
    entrants = {"script": script, "first": partial(build, False), "edit": partial(build, True)}
    seconds = race(entrants, rounds)
    tasks[-1].check(video=True)
    if len(Studio(root).rows()) != len(tasks):
        raise SystemExit(f"The release in {root} lacks clips.")
    return seconds | {"clips": len(tasks)}
