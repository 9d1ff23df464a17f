"""`clipset grade`: by a person at the page, or by a model."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from clipset.base.console import notice
from clipset.base.text import count, slug
from clipset.errors import ClipsetError, SettingsError, SheetError
from clipset.evaluate.calls import Tally
from clipset.evaluate.examples import Example
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.setup import Setup
from clipset.evaluate.unreleased import ClipFiles, example_from_files
from clipset.grading.grades import Grade, Grades, checked_answer
from clipset.grading.review import review_items
from clipset.grading.session import Grading
from clipset.grading.vetted import flagged_questions
from clipset.models.server import Server
from clipset.project import Workspace
from clipset.records import OWN_TASK, LedgerEntry

if TYPE_CHECKING:
    pass


def assign(
    grading: Grading,
    grader: str | None,
    *,
    is_model: bool = False,
    adjudicating: list[str] | None = None,
    unlabelled: bool = False,
    limit: int | None = None,
    suspects: bool = False,
) -> tuple[Grades, list[tuple[LedgerEntry, list[str]]]]:
    """Return the grades file to write, and the clips to grade.

    To adjudicate, give the graders' names in `adjudicating`. An empty list means all graders.
    """
    if adjudicating is None:
        grades = grading.grades(str(grader), is_model=is_model)
        if suspects:
            return grades, _without_own(grades, _suspects(grading, limit))
        return grades, _without_own(grades, grading.to_grade(unlabelled=unlabelled, limit=limit))
    is_model = is_model or bool(grader and grading.grades(grader).is_model)
    disputes = grading.disputes(grading.agreement(grading.graders(adjudicating)))
    return grading.adjudicator(is_model=is_model), disputes


def _suspects(grading: Grading, limit: int | None) -> list[tuple[LedgerEntry, list[str]]]:
    """The strongest suspects, in the usual order of clips, so that a place tells no rank."""
    flagged = flagged_questions(grading)
    doubted = [q for _, q, rows in flagged if any(row.finding == "suspect" for row in rows)]
    chosen = {(question.clip_id, question.step) for question in doubted[:limit]}
    if not chosen:
        notice(f"No label is suspect. `clipset vet {grading.workspace.name} RUNS...` finds them.")
    queue = [
        (entry, [step for step in steps if (entry.clip_id, step) in chosen])
        for entry, steps in grading.to_grade()
    ]
    return [(entry, steps) for entry, steps in queue if steps]


def _without_own(
    grades: Grades, queue: list[tuple[LedgerEntry, list[str]]]
) -> list[tuple[LedgerEntry, list[str]]]:
    blind = [
        (entry, [step for step in steps if not grades.knows_answer(entry.clip_id, step)])
        for entry, steps in queue
    ]
    if own := sum(len(steps) for _, steps in queue) - sum(len(steps) for _, steps in blind):
        notice(
            f"{grades.name} is not asked the {count(own, 'question')} that they wrote or accepted, "
            "as they have seen the answer. Ask someone else to grade those."
        )
    return [(entry, steps) for entry, steps in blind if steps]


def label_by_model(
    grading: Grading, server: "Server", setup: Setup
) -> tuple["Tally", Counter[str]]:
    """Ask about the clips that lack a label, and merge the answers as provisional model labels."""
    from clipset.evaluate.runner import answers_of
    from clipset.models.media import check_media

    if setup.is_blind:
        raise SettingsError(
            "A model cannot label clips that it does not see. Choose another --modality."
        )
    workspace, benchmark = grading.workspace, Benchmark.of(grading.workspace.dataset)
    unanswered = grading.unanswered()
    due = [
        (entry, step)
        for entry, step in unanswered
        if grading.gradable.questions(entry.clip_id)[step].answer_type != "point"
    ]
    if points := len(unanswered) - len(due):
        notice(
            f"The model is not asked {count(points, '`point` question')}: it would give a point, "
            f"and the label is a region. Draw it with `clipset grade {workspace.name} "
            "--grader YOU`."
        )

    def examples() -> Iterator[Example]:
        for entry, step in due:
            question = grading.posed(grading.gradable.questions(entry.clip_id)[step])
            clips = [
                ClipFiles(workspace.media / clip.clip_id, clip.duration)
                for clip in grading.gradable.clips_of(question)
            ]
            yield example_from_files(benchmark, question, clips, setup)

    check_media(server, examples())
    out = workspace.runs / f"labels-{server.file_stem}.jsonl"
    replies, tally = answers_of(server, examples(), len(due), out)
    answers: dict[str, dict[str, str]] = defaultdict(dict)
    for entry, step in (pair for pair in due if (pair[0].clip_id, pair[1]) in replies):
        question = grading.gradable.questions(entry.clip_id)[step]
        with suppress(ValueError):
            answers[entry.clip_id][step] = checked_answer(
                replies[entry.clip_id, step], question, entry
            )
    if not answers:
        return tally, Counter()
    grades = grading.grades(f"model-{slug(server.model)}"[:64], is_model=True)
    grading.save(
        grades,
        [(e, Grade(answers[e.clip_id])) for e in grading.gradable.entries if e.clip_id in answers],
    )
    return tally, grading.write([grades])


def begin_round(workspace: Workspace) -> Path:
    """Move all grades and rulings to rounds/N. The sheet keeps the labels merged from them."""
    home = workspace.grades.parent
    rulings = (
        workspace.settled,
        home / f".{workspace.settled.stem}.lock",
        home / OWN_TASK / workspace.settled.name,
    )
    with suppress(SheetError):  # Grades that no longer fit the choices are a reason to begin again.
        if flags := sum(item.kind == "flag" for item in review_items(workspace)):
            raise ClipsetError(
                f"A new round would release {count(flags, 'flagged question')} unreviewed. "
                f"First keep or reject each, with `clipset write {workspace.name} --author YOU`."
            )
    with workspace.locked():
        if not (present := [path for path in (workspace.grades, *rulings) if path.exists()]):
            raise SettingsError(f"{workspace.name} has no grades yet, so there is no round to end.")
        numbers = (int(path.name) for path in home.glob("rounds/*") if path.name.isdigit())
        folder = home / "rounds" / str(max(numbers, default=0) + 1)
        for path in present:
            (target := folder / path.relative_to(home)).parent.mkdir(parents=True, exist_ok=True)
            path.rename(target)
    return folder
