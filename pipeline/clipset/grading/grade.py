"""`clipset grade`: by a person at the page, or by a model."""

from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from clipset.base.console import notice
from clipset.base.text import count
from clipset.errors import ClipsetError, SettingsError, SheetError
from clipset.evaluate.calls import Tally
from clipset.evaluate.models.server import Server
from clipset.evaluate.setup import Setup
from clipset.grading.grades import Grade, checked_answer
from clipset.grading.page import Assignment
from clipset.grading.review import review_items
from clipset.grading.session import Grading
from clipset.grading.vetted import flagged_questions
from clipset.project import Workspace
from clipset.records import OWN_TASK, Question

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
) -> Assignment:
    """To adjudicate, give the graders' names in `adjudicating`. An empty list means all graders."""
    if adjudicating is not None:
        is_model = is_model or bool(grader and grading.grades(grader).is_model)
        disputes = grading.disputes(grading.agreement(grading.graders(adjudicating)))
        return Assignment(grading, grading.adjudicator(is_model=is_model), disputes)
    grades = grading.grades(str(grader), is_model=is_model)
    due = (
        _suspects(grading, limit)
        if suspects
        else grading.to_grade(unlabelled=unlabelled, limit=limit)
    )
    blind = [question for question in due if not grades.knows_answer(question.question_id)]
    if own := len(due) - len(blind):
        notice(
            f"{grades.name} is not asked the {count(own, 'question')} that they wrote or accepted, "
            "as they have seen the answer. Ask someone else to grade those."
        )
    return Assignment(grading, grades, blind)


def _suspects(grading: Grading, limit: int | None) -> list[Question]:
    """The strongest suspects, in the usual order, so that a place tells no rank."""
    flagged = flagged_questions(grading.prepared)
    doubted = [q for _, q, rows in flagged if any(row.finding == "suspect" for row in rows)]
    if not (chosen := {question.question_id for question in doubted[:limit]}):
        notice(f"No label is suspect. `clipset vet {grading.workspace.name} RUNS...` finds them.")
    return [question for question in grading.to_grade() if question.question_id in chosen]


def label_by_model(
    grading: Grading, server: "Server", setup: Setup
) -> tuple["Tally", Counter[str]]:
    """Ask about the clips that lack a label, and merge the answers as provisional model labels."""
    from clipset.evaluate.models.media import check_media
    from clipset.evaluate.runner import answers_of

    if setup.is_blind:
        raise SettingsError(
            "A model cannot label clips that it does not see. Choose another --modality."
        )
    workspace, prepared, unanswered = grading.workspace, grading.prepared, grading.unanswered()
    due = [question for question in unanswered if question.answer_type != "point"]
    if points := len(unanswered) - len(due):
        notice(
            f"The model is not asked {count(points, '`point` question')}: it would give a point, "
            f"and the label is a region. Draw it with `clipset grade {workspace.name} "
            "--grader YOU`."
        )

    check_media(server, (prepared.example(question, setup) for question in due))
    examples = (prepared.example(question, setup) for question in due)
    out = workspace.runs / f"labels-{server.file_stem}.jsonl"
    replies, tally = answers_of(server, examples, len(due), out)
    answers = {}
    for question in (question for question in due if question.question_id in replies):
        about, entry = question.question_id, prepared.entry_of[question.clip_id]
        with suppress(ValueError):
            answers[about] = checked_answer(replies[about], question, entry)
    return tally, grading.take_models_labels(server.model, Grade(answers))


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
