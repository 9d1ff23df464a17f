"""Large sets of questions: building them, and saving one more on the writing page."""

import os
import random
import shutil
from functools import partial
from itertools import count
from pathlib import Path

from benchmarks.measuring import command, race, table
from tests.authoring.page import Page
from tests.questions.rows import row, save
from tests.studio import NAME, Studio, clipset

CLIPS, QUESTIONS, ROUNDS = 20, 10_000, 3
COLOURS = ["red", "green", "blue", "grey"]


def _project(root: Path) -> Studio:
    clipset("init", root.name, cwd=root.parent)
    studio = Studio(root)
    for number in range(CLIPS):
        studio.video(f"{number}.mp4", seed=number)
    return studio


def run(inputs: Path, scratch: Path) -> None:
    """CLIPSET_BEFORE may name the `clipset` of another revision, to run beside this one."""
    chance, empty = random.Random(0), _project(scratch / "empty")
    # Each wording is asked of every clip, so that the audit probes the pictures for each.
    rows = [
        {"filename": f"{n % CLIPS}.mp4", "question": f"What colour is thing {n // CLIPS}?"}
        | {"options": COLOURS, "answer": chance.choice(COLOURS[1:] if n == 0 else COLOURS)}
        for n in range(QUESTIONS)
    ]

    def build(program: str, root: Path, is_edit: bool) -> None:
        if not is_edit:
            shutil.rmtree(root, ignore_errors=True)
            shutil.copytree(empty.root, root)
        Studio(root).ask(rows[0] | ({"answer": COLOURS[0]} if is_edit else {}), *rows[1:])
        command(program, "build", NAME, cwd=root)

    programs = {"now": "clipset"} | ({"before": p} if (p := os.getenv("CLIPSET_BEFORE")) else {})
    steps = {"First build": False, "After one answer is edited": True}
    entrants = {
        f"{step} {name}": partial(build, program, scratch / name, is_edit)
        for name, program in programs.items()
        for step, is_edit in steps.items()
    }
    seconds = race(entrants, ROUNDS)
    table(
        f"{QUESTIONS:,} choice questions on {CLIPS} clips, in CPU seconds",
        ["", *programs],
        ([step, *(f"{seconds[f'{step} {name}']:.1f} s" for name in programs)] for step in steps),
    )


def run_writing(inputs: Path, scratch: Path) -> None:
    entrants, numbers = {}, count()
    for size in (100, QUESTIONS):
        studio = _project(scratch / str(size)).set(tasks={})
        clips = [[{"filename": f"{n}.mp4", "start": "0.5", "end": "2.5"}] for n in range(CLIPS)]
        save(studio, *(row(f"Is thing {n} moved?", clips=clips[n % CLIPS]) for n in range(size)))
        page = Page(studio)
        entrants[str(size)] = lambda page=page: page.add(question=f"What is {next(numbers)}?")
    few, many = race(entrants, 9).values()
    table(
        "Saving a question on the writing page, in CPU time",
        [f"{int(size):,} questions" for size in entrants] + ["Ratio"],
        [[f"{1000 * few:.0f} ms", f"{1000 * many:.0f} ms", f"{many / few:.1f}x"]],
    )
