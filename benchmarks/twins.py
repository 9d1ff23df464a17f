"""Memory and CPU time of a reversed clip, beside its plain twin, as the clip grows."""

import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.inputs import SHAPES
from benchmarks.measuring import command, table

LENGTHS = (300, 3000)
SHAPE = replace(
    SHAPES[1],
    name="long",
    rate=30,
    frames=max(LENGTHS),
    codec="libx264",
    options={"g": "250", "preset": "ultrafast", "crf": "28"},
)
CUT = """
import sys
from pathlib import Path
from clipset.records.settings import Media
from clipset.media.cut import cut
from clipset.media.footage import Footage
from clipset.media.indexing import index_file
from clipset.records.clip import Span, Treatment
source, frames, edit = sys.argv[1:]
footage, spans = Footage(Path(source)), {Path("clip"): Span(0, int(frames))}
cut(footage, index_file(footage), spans, Media(), None, treatment=Treatment(edit or None))
"""


def run(inputs: Path, scratch: Path) -> None:
    source, rows = SHAPE.file(inputs), []
    for frames in LENGTHS:
        plain, reverse = (
            command(sys.executable, "-c", CUT, source, frames, edit, cwd=scratch)
            for edit in ("", "reverse")
        )
        pictures_megabytes = frames * SHAPE.size[0] * SHAPE.size[1] * 1.5 / 1e6
        rows.append(
            [
                f"{frames:,}",
                f"{pictures_megabytes:,.0f} MB",
                f"{reverse.peak_megabytes:.0f} MB",
                f"{reverse.peak_megabytes / plain.peak_megabytes:.2f}x",
                f"{reverse.cpu_seconds / plain.cpu_seconds:.2f}x",
            ]
        )
    header = ["Frames", "Decoded size", "Peak memory", "Over its twin's", "CPU over its twin's"]
    table("Reversing a 640x480 clip", header, rows)
