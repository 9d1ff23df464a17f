"""Bytes, requests and the whole job's time over a throttled loopback link."""

import shutil
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import ffmpeg

from benchmarks.baselines import Task
from benchmarks.inputs import SHAPES, Shape
from benchmarks.measuring import command, race, table, wall_seconds
from clipset.media.containers import mp4_boxes
from clipset.records import Span
from tests.standins.hub import Hub
from tests.standins.server import Storage
from tests.studio import NAME, Studio

LINK_BYTES_A_SECOND = 100e6 / 8
CASES = (
    # The shape, how often its file is repeated, and where the index goes.
    (SHAPES[0], 15, "front"),
    (SHAPES[2], 9, "end"),
)


def run(inputs: Path, scratch: Path) -> None:
    columns = [_measure(*case, inputs, scratch / case[0].name) for case in CASES]
    header = ["", *(f"{shape.name}, index at the {where}" for shape, _, where in CASES)]
    table(
        "Over a 100 Mbit/s link",
        header,
        ([key, *(one[key] for one in columns)] for key in columns[0]),
    )


def _measure(shape: Shape, repeats: int, where: str, inputs: Path, scratch: Path) -> dict[str, str]:
    studio, path = Studio(scratch / "project"), scratch / "long.mp4"
    flags = {"movflags": "faststart"} if where == "front" else {}
    ffmpeg.input(str(shape.file(inputs)), stream_loop=repeats - 1).output(
        str(path), c="copy", **flags
    ).run(quiet=True)
    spans = [
        Span(*(frame + n % repeats * shape.frames for frame in span))
        for n, span in enumerate(shape.spans, 4)
    ]
    studio.set(sources={"far": {"type": "hub", "repo": "lab/videos", "license": "CC0-1.0"}})
    studio.sheet(
        "filename,start,end,answer",
        *(f"long.mp4,{a / shape.rate:.4f},{b / shape.rate:.4f},yes" for a, b in spans),
    )
    tasks = [
        Task(shape, scratch / "downloaded.mp4", span, scratch / str(span.start)) for span in spans
    ]

    with Storage() as storage, Hub(storage) as hub:
        hub.add("lab/videos", {"long.mp4": path})
        storage.bytes_a_second = LINK_BYTES_A_SECOND

        def script() -> None:
            address = f"{hub.url}/datasets/lab/videos/resolve/main/long.mp4"
            with urllib.request.urlopen(address) as reply, tasks[0].source.open("wb") as file:
                shutil.copyfileobj(reply, file)
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda task: task.one_call(True, int(len(tasks) > 1)), tasks))

        def ours(*stages: str) -> None:
            for stage in stages:
                command(
                    "clipset", stage, NAME, cwd=studio.root, HF_ENDPOINT=hub.url, HF_TOKEN="none"
                )

        entrants = {"cut": lambda: ours("fetch", "prepare"), "rest": lambda: ours("audit", "pack")}
        times = race(entrants, 1, wall_seconds)
        sent, requests = storage.bytes_sent, len(storage.requests)
        times |= race({"script": script}, 1, wall_seconds)

    for task in tasks:
        task.check(video=True)
    for line in studio.ledger():
        Task(
            shape, path, Span(line["start_frame"], line["end_frame"]), studio.medium(line).parent
        ).check(video=True)
    allowed = 1.15 * _interval_bytes(path, shape, spans) + _index_bytes(path) + 1e6
    return {
        "File": f"{path.stat().st_size / 1e6:.0f} MB",
        "Clips": str(len(spans)),
        "Fetched": f"{sent / 1e6:.1f} MB",
        "Share of the target (1.15 x intervals + index + 1 MB)": f"{sent / allowed:.2f}",
        "Requests": str(requests),
        "Download, then ffmpeg": f"{times['script']:.1f} s",
        "`fetch` and `prepare`, faster by": f"{times['script'] / times['cut']:.1f}x",
        "With `audit` and `pack` too": f"{times['script'] / (times['cut'] + times['rest']):.1f}x",
    }


def _interval_bytes(path: Path, shape: Shape, spans: list[Span]) -> int:
    wanted = {frame for span in spans for frame in range(*span)}
    intervals: list[list[tuple[int, int]]] = []
    with av.open(str(path)) as container:
        for packet in filter(lambda packet: packet.size, container.demux(video=0)):
            intervals += [[]] if packet.is_keyframe else []
            intervals[-1].append((round(packet.pts * packet.time_base * shape.rate), packet.size))
    touched = (packets for packets in intervals if any(frame in wanted for frame, _ in packets))
    return sum(size for packets in touched for _, size in packets)


def _index_bytes(path: Path) -> int:
    with path.open("rb") as file:

        def read(offset: int, size: int) -> bytes:
            file.seek(offset)
            return file.read(size)

        return sum(
            box.end - box.start
            for box in mp4_boxes(read, 0, path.stat().st_size)
            if box.kind == b"moov"
        )
