"""`clipset find` on an hour of video, beside PySceneDetect's command line."""

from pathlib import Path

import ffmpeg

from benchmarks.inputs import Shape
from benchmarks.measuring import Cost, command, table
from tests.studio import NAME, Studio

MINUTE = Shape("minute", (640, 360), 30, 1800, "libx264", {"g": "60", "preset": "veryfast"}, ())


def run(inputs: Path, scratch: Path) -> None:
    short, hour = (_project(minutes, inputs, scratch) for minutes in (6, 60))
    theirs = command("scenedetect", "-q", "-i", "videos/long.mp4", "detect-content", cwd=hour)
    first, second, brief = _find(hour), _find(hour), _find(short)
    costs = {
        "PySceneDetect": theirs,
        "First search": first,
        "Second search": second,
        "First search, of six minutes": brief,
    }
    table(
        "Finding clips in an hour of video",
        ["", "Wall time", "CPU time", "Faster than PySceneDetect", "Largest process"],
        (
            [
                name,
                f"{cost.seconds:.1f} s",
                f"{cost.cpu_seconds:.1f} s",
                f"{theirs.cpu_seconds / cost.cpu_seconds:.1f}x",
                f"{cost.peak_megabytes:.0f} MB",
            ]
            for name, cost in costs.items()
        ),
    )


def _project(minutes: int, inputs: Path, scratch: Path) -> Path:
    root = Studio(scratch / str(minutes)).root
    (root / "videos").mkdir()
    looped = ffmpeg.input(str(MINUTE.file(inputs)), stream_loop=minutes - 1)
    looped.output(str(root / "videos/long.mp4"), c="copy").run(quiet=True)
    return root


def _find(root: Path) -> Cost:
    return command("clipset", "find", NAME, "--count", 20, "--seconds", 4, "--motion", cwd=root)
