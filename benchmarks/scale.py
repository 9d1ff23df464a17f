"""More cores, more clips, and a longer clip."""

import random
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path

from benchmarks.inputs import SHAPES
from benchmarks.measuring import Cost, command, table
from tests.standins.hub import Hub
from tests.standins.server import Storage
from tests.studio import NAME, Studio, clipset
from tests.videos import write_video

CLIPS_A_FILE, FRAMES_A_CLIP = 10, 12
ROUNDS = 11
QUESTIONS_A_CLIP = 10

FIRST, EDIT = "First build", "After one label edit"


def run_cores(inputs: Path, scratch: Path) -> None:
    studio = Studio(scratch / "project")
    (studio.root / "videos").mkdir()
    (studio.root / "videos/one.mp4").symlink_to(SHAPES[0].file(inputs))

    def prepare(jobs: int) -> Cost:
        command("clipset", "fetch", NAME, cwd=studio.root)
        shutil.rmtree(studio.prepared / "media", ignore_errors=True)
        return command("clipset", "prepare", NAME, "--jobs", jobs, cwd=studio.root)

    studio.source(window={"seconds": 1, "per_video": 240})
    ratios = sorted(prepare(1).seconds / prepare(2).seconds for _ in range(ROUNDS))
    peaks = [
        studio.source(window={"seconds": seconds}) and prepare(1).peak_megabytes
        for seconds in (4, 240)
    ]
    start = statistics.median(command("clipset", "--help", cwd=scratch).seconds for _ in range(9))
    table(
        "Cores, memory and start-up",
        ["", ""],
        [
            ["Two cores over one, 240 clips from one file", f"{statistics.median(ratios):.2f}x"],
            [f"Its range over {ROUNDS} rounds", f"{ratios[0]:.2f}x to {ratios[-1]:.2f}x"],
            ["Peak memory, a clip 60 times as long", f"{peaks[1] / peaks[0]:.2f}x"],
            ["`clipset --help`", f"{start:.2f} s"],
        ],
    )


def run(inputs: Path, scratch: Path) -> None:
    few, many = (_build(clips, inputs, scratch) for clips in (1000, 10_000))
    rows = (
        [
            step,
            f"{few[step].cpu_seconds:.1f} s",
            f"{cost.cpu_seconds:.1f} s",
            f"{cost.cpu_seconds / few[step].cpu_seconds:.1f}x",
            f"{cost.peak_megabytes:.0f} MB",
        ]
        for step, cost in many.items()
    )
    table(
        "Scale, in CPU seconds", ["", "1,000 clips", "10,000 clips", "Ratio", "Peak memory"], rows
    )
    print(f"\nThe edit costs {many[EDIT].cpu_seconds / many[FIRST].cpu_seconds:.1%} of the build.")


def _build(clips: int, inputs: Path, scratch: Path) -> dict[str, Cost]:
    clipset("init", clips, cwd=scratch)
    studio = Studio(scratch / str(clips))
    (studio.root / "videos").mkdir()
    rows = []
    for number in range(clips // CLIPS_A_FILE):
        path = inputs / "small" / f"{number}.mp4"
        if not path.exists():
            write_video(
                path,
                CLIPS_A_FILE * FRAMES_A_CLIP,
                FRAMES_A_CLIP,
                seed=number,
                options={"preset": "ultrafast"},
            )
        (studio.root / "videos" / path.name).symlink_to(path)
        rows += [
            f"{path.name},{n},{n + 1},{'yes' if hash((number, n)) % 2 else 'no'},take {number}-{n}"
            for n in range(CLIPS_A_FILE)
        ]
    studio.sheet("filename,start,end,answer,note", *rows).set(hub={"repo": "me/set"})
    build = partial(command, "clipset", "build", NAME, cwd=studio.root)
    costs = {FIRST: build(), "With nothing to do": build()}
    with Storage() as storage, Hub(storage) as hub:
        costs["`push`"] = command(
            "clipset", "push", NAME, cwd=studio.root, HF_ENDPOINT=hub.url, HF_TOKEN="none"
        )
    edited = (
        rows[0].replace(",yes,", ",no,") if ",yes," in rows[0] else rows[0].replace(",no,", ",yes,")
    )
    studio.sheet("filename,start,end,answer,note", edited, *rows[1:]).set(version="1.1.0")
    costs[EDIT] = build()
    studio.ask(*_questions(rows), beside_tasks=True)
    return costs | {f"After adding {QUESTIONS_A_CLIP} questions a clip": build()}


def _questions(rows: list[str]) -> Iterator[dict[str, object]]:
    chance, words = random.Random(0), [f"word{number}" for number in range(2000)]
    for row, _ in product(rows, range(QUESTIONS_A_CLIP)):
        question, options = " ".join(chance.sample(words, 8)), chance.sample(words, 4)
        clip = dict(zip(("filename", "start", "end"), row.split(","), strict=False))
        yield clip | {"question": question, "options": options, "answer": chance.choice(options)}
