"""`clipset agree`: comparing graders, and merging what is settled into the sheet."""

from collections import Counter
from dataclasses import dataclass, field

from clipset.errors import SettingsError
from clipset.grading.session import Gate, Grading
from clipset.project import Workspace
from clipset.records import Agreement, LedgerEntry


@dataclass(frozen=True)
class Comparison:
    measured: dict[str, Agreement]
    below_gate: list[str]
    unruled: int
    """How many disputed clips lack a ruling."""
    models: list[str]
    entries: dict[str, LedgerEntry]
    """The clip of each question, by the question's `key`."""
    merged: Counter[str] | None
    """The number of labels with each outcome, or None if they were not written to the sheet."""
    unfinished: dict[str, tuple[int, int]] = field(default_factory=dict)
    behind: int = 0
    """How many clips have settled grades that are not yet written to the sheet."""
    only_clicked: int = 0
    """How many `point` questions have clicks, but no region."""


def compare_graders(
    workspace: Workspace, graders: list[str], gate: Gate, *, write: bool = False
) -> Comparison:
    grading = Grading.open(workspace)
    chosen = grading.graders(graders)
    if len(chosen) < (1 if write else 2):
        raise SettingsError(
            f"Agreement takes two graders. Run `clipset grade {workspace.name} --grader NAME`. "
            "One grader's labels can still go into the sheet, with --write."
        )
    # Compare people only. Include models if they are named, or if there are under two people.
    people = [grader for grader in chosen if not grader.is_model]
    compared = people if len(people) > 1 and not graders else chosen
    gated = bool(graders) or len(people) != 1
    measured = grading.agreement(compared) if len(compared) > 1 else {}
    return Comparison(
        measured=measured,
        below_gate=[
            task for task, agreement in measured.items() if gated and not gate.admits(agreement)
        ],
        unfinished=grading.unfinished(compared if graders else people),
        behind=0 if write else len(grading.behind(chosen, grading.adjudicator())),
        unruled=grading.unruled(measured),
        models=[grader.name for grader in chosen if grader.is_model],
        entries={
            key: entry
            for entry in grading.gradable.entries
            for key in (entry.clip_id, *grading.gradable.own_questions(entry.clip_id))
        },
        only_clicked=len(grading.only_clicked(grading.adjudicator())),
        merged=grading.write(chosen) if write else None,
    )
