"""Saving one grade, in a short sheet of grades and in a long one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.measuring import race, table, wall_seconds
from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from tests.studio import Studio

SIZES, QUESTIONS_A_CLIP, ROUNDS = (1000, 10_000), 100, 99
NEW, CHANGED = "A new answer", "A changed answer"


def run(inputs: Path, scratch: Path) -> None:
    entrants = {
        f"{kind} {size}": save
        for size in SIZES
        for kind, save in _ways_to_save(size, scratch / str(size)).items()
    }
    rows = []
    for clock, seconds in (
        ("CPU", race(entrants, ROUNDS)),
        ("wall", race(entrants, ROUNDS, wall_seconds)),
    ):
        for kind in (NEW, CHANGED):
            few, many = (1000 * seconds[f"{kind} {size}"] for size in SIZES)
            ratio = f"{many / few:.1f}x"
            rows.append([f"{kind}, {clock} time", f"{few:.1f} ms", f"{many:.1f} ms", ratio])
    table("Saving one grade", ["", *(f"{size:,} questions" for size in SIZES), "Ratio"], rows)


def _ways_to_save(size: int, root: Path) -> dict[str, Callable[[], None]]:
    """A grader has answered `size` questions, and goes on to more or changes an answer."""
    studio, total = Studio(root), size + 2 * ROUNDS
    clips = total // QUESTIONS_A_CLIP
    for number in range(clips):
        studio.video(f"{number}.mp4", frames=12)
    studio.ask(
        *(
            {"filename": f"{n % clips}.mp4", "question": f"Is thing {n} moved?"}
            | {"options": ["yes", "no"], "answer": "yes"}
            for n in range(total)
        )
    ).until("prepare")
    grading = Grading.open(studio.workspace)
    grades = grading.grades("ana")
    places = [question.question_id for question in grading.to_grade()]
    grading.save(grades, Grade(dict.fromkeys(places[:size], "yes")))

    def save(due, answer: str) -> None:
        grading.save(grades, Grade({next(due): answer}))

    return {
        NEW: partial(save, iter(places[size:]), "yes"),
        CHANGED: partial(save, iter(places[:size]), "no"),
    }
