import argparse
import os
import platform
import subprocess
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

import av

from benchmarks import (
    building,
    cutting,
    disk,
    finding,
    grading,
    installing,
    overlap,
    questions,
    report,
    scale,
    shortcuts,
    transfer,
    twins,
)
from benchmarks.inputs import SHAPES

PARTS = {
    "build": building.run,
    "disk": disk.run,
    "cutting": cutting.run,
    "hdr": cutting.run_hdr,
    "questions": questions.run,
    "writing": questions.run_writing,
    "twins": twins.run,
    "transfer": transfer.run,
    "cores": scale.run_cores,
    "scale": scale.run,
    "find": finding.run,
    "overlap": overlap.run,
    "grading": grading.run,
    "install": installing.run,
    "report": report.run,
    "shortcuts": shortcuts.run,
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure clipset beside ffmpeg.")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--inputs", type=Path, help="keep the generated videos here between runs")
    parser.add_argument(
        "--rounds", type=int, default=building.ROUNDS, help="how often `build` repeats each figure"
    )
    parser.add_argument(
        "--shape",
        action="append",
        choices=[shape.name for shape in SHAPES],
        help="run `build` on this shape only; may be repeated",
    )
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    shapes = tuple(shape for shape in SHAPES if not options.shape or shape.name in options.shape)
    parts = PARTS | {"build": partial(building.run, shapes=shapes, rounds=options.rounds)}
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
    os.environ.update(SVT_LOG="1", DVC_NO_ANALYTICS="1", CLIPSET_ID_KEY="benchmark")
    ffmpeg = subprocess.check_output(["ffmpeg", "-version"], text=True).split()[2]
    print(f"{os.cpu_count()} {platform.machine()} cores, PyAV {av.__version__}, ffmpeg {ffmpeg}")
    for part in options.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            parts[part]((options.inputs or Path(scratch)).resolve(), Path(scratch))


if __name__ == "__main__":
    main()
