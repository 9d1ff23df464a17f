"""CPU seconds for one clip, beside ffmpeg and the floor."""

import subprocess
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from benchmarks.baselines import Task
from benchmarks.inputs import SHAPES, Shape
from benchmarks.measuring import race, table
from clipset.media.colour import tone_table
from clipset.media.cut import cut
from clipset.media.decode import read_frames
from clipset.media.footage import Footage
from clipset.media.indexing import index_file
from clipset.records.settings import Media

ROUNDS = 5


def run(inputs: Path, scratch: Path) -> None:
    shapes = [shape for shape in SHAPES if not shape.is_hdr]
    results = [_measure(shape, shape.file(inputs), scratch / shape.name) for shape in shapes]
    for one in results:
        one["one call"] = min(one["one call, 1 thread"], one["one call, threads"])
        one["stills call"] = min(one["stills, 1 thread"], one["stills, threads"])

    def row(title: str, top: str, bottom: str | None = None) -> list[str]:
        cells = (
            f"{one[top] / one[bottom]:.2f}x" if bottom else f"{one[top]:.3f} s" for one in results
        )
        return [title, *cells]

    table(
        "Cutting, in CPU seconds a clip",
        ["", *(shape.name for shape in shapes)],
        [
            [
                "Source, Mbit/s",
                *(
                    f"{s.file(inputs).stat().st_size * 8e-6 * s.rate / s.frames:.1f}"
                    for s in shapes
                ),
            ],
            row("Clip, frames and filmstrip", "clipset"),
            row("Over the floor", "clipset", "floor"),
            row("Over the floor with the JPEGs' encoding added", "clipset", "floor and stills"),
            row("Faster than the best single call", "one call", "clipset"),
            row("Faster than three calls", "three calls", "clipset"),
            row("With `video: false`", "stills only"),
            row("Faster than the best single call", "stills call", "stills only"),
            row("Over decoding the sampled frames alone", "stills only", "samples"),
            row("`media.fps: 5`, faster than the full rate", "clipset", "5 fps"),
            row("Indexing the file, once", "index"),
            row("Starting ffmpeg, in each of its calls", "start"),
        ],
    )


def run_hdr(inputs: Path, scratch: Path) -> None:
    shape = next(shape for shape in SHAPES if shape.is_hdr)
    task = Task(shape, shape.file(inputs), shape.spans[0], scratch / "ffmpeg")
    index, ours = index_file(Footage(task.source)), replace(task, folder=scratch / "clipset")

    def first_cut() -> None:
        tone_table.cache_clear()
        cut(Footage(task.source), index, {ours.folder: ours.span}, Media(), None)

    seconds = race({"ffmpeg": partial(task.one_call, True, 1), "clipset": first_cut}, ROUNDS)
    task.check(video=True), ours.check(video=True)
    cells = [f"{taken:.2f} s" for taken in seconds.values()]
    ratio = f"{seconds['ffmpeg'] / seconds['clipset']:.2f}x"
    table("One clip of HDR video, in CPU seconds", [*seconds, "Faster"], [[*cells, ratio]])


def _measure(shape: Shape, source: Path, scratch: Path) -> dict[str, float]:
    footage = Footage(source)
    index = index_file(footage)

    def ours(task: Task, media: Media) -> None:
        cut(footage, index, {task.folder: task.span}, media, None)

    def decode_samples(task: Task) -> None:
        wanted = {task.span.start + n for n in task.samples(12) + task.samples(9)}
        deque(read_frames(footage, index, sorted(wanted)), maxlen=0)

    # Each way of cutting, and whether its video is checked. None makes nothing to check.
    ways: dict[str, tuple[Callable[[Task], object], bool | None]] = {
        "clipset": (partial(ours, media=Media()), True),
        "floor": (Task.floor, None),
        "floor and stills": (partial(Task.floor, stills=True), None),
        "one call, 1 thread": (partial(Task.one_call, video=True, threads=1), True),
        "one call, threads": (partial(Task.one_call, video=True, threads=0), True),
        "three calls": (Task.three_calls, True),
        "stills only": (partial(ours, media=Media(video=False)), False),
        "samples": (decode_samples, None),
        "stills, 1 thread": (partial(Task.one_call, video=False, threads=1), False),
        "stills, threads": (partial(Task.one_call, video=False, threads=0), False),
        "5 fps": (partial(ours, media=Media(fps=5)), False),
        "index": (lambda _: index_file(footage), None),
        "start": (lambda _: subprocess.run(["ffmpeg", "-version"], capture_output=True), None),
    }
    template = Task(shape, source, shape.spans[0], scratch)
    tasks = {
        name: [
            replace(template, span=span, folder=scratch / f"{n}-{span.start}")
            for span in shape.spans
        ]
        for n, name in enumerate(ways)
    }
    times = race(
        {name: partial(_each, way, tasks[name]) for name, (way, _) in ways.items()}, ROUNDS
    )
    for name, (_, video) in ways.items():
        for task in tasks[name] if video is not None else ():
            task.check(video)
    return {name: seconds / len(shape.spans) for name, seconds in times.items()}


def _each(way: Callable[[Task], object], tasks: list[Task]) -> None:
    for task in tasks:
        way(task)
