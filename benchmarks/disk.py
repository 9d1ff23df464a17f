"""The disk that a project takes, as a multiple of its prepared media."""

import random
from collections.abc import Iterator
from pathlib import Path

from benchmarks.inputs import SHAPES
from benchmarks.measuring import command, table
from tests.studio import NAME, Studio, clipset

QUESTIONS_A_CLIP, EDITS = 5, 3


def run(inputs: Path, scratch: Path) -> None:
    clipset("init", "project", cwd=scratch)
    studio = Studio(scratch / "project")
    (studio.root / "videos").mkdir()
    (studio.root / "videos/one.mp4").symlink_to(SHAPES[0].file(inputs))
    questions = list(_questions())

    def build() -> list[str]:
        studio.ask(*questions).run("build", NAME)
        total, media = _size(studio.root), _size(studio.prepared / "media")
        return [f"{media / 1e6:.1f} MB", f"{total / 1e6:.1f} MB", f"{total / media:.2f}x"]

    rows = [["After a build", *build()]]
    print(studio.run("space").out)
    for question in questions[:EDITS]:
        question["answer"] = next(o for o in question["options"] if o != question["answer"])
        edited = build()
    rows.append([f"After {EDITS} label edits, each built", *edited])
    command("dvc", "remote", "add", "-d", "team", scratch / "remote", cwd=studio.root)
    rows.append(["After adding a DVC remote", *build()])
    title = f"Disk, for {len(studio.rows())} clips and {len(studio.questions())} questions"
    table(title, ["", "Prepared media", "The project", "Ratio"], rows)


def _questions() -> Iterator[dict]:
    shape, chance, words = SHAPES[0], random.Random(0), [f"word{n}" for n in range(2000)]
    for span in shape.spans * QUESTIONS_A_CLIP:
        options = chance.sample(words, 4)
        yield {
            "filename": "one.mp4",
            "start": round(span.start / shape.rate, 3),
            "end": round(span.end / shape.rate, 3),
            "question": " ".join(chance.sample(words, 8)),
            "options": options,
            "answer": chance.choice(options),
        }


def _size(folder: Path) -> int:
    """Hard-linked files count once, and the footage, which is a symbolic link, not at all."""
    found = (path.lstat() for path in folder.rglob("*") if path.is_file())
    return sum({status.st_ino: status.st_size for status in found}.values())
