"""`clipset agree`: comparing graders, and merging what is settled into the sheet."""

from collections import Counter
from dataclasses import dataclass

from clipset.building.grading import Gate, Grading
from clipset.errors import SettingsError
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
    """By the id of the clip, and of each of its own questions."""
    merged: Counter[str] | None
    """The labels by what became of them, if they were written."""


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
    measured = grading.agreement(chosen) if len(chosen) > 1 else {}
    return Comparison(
        measured=measured,
        below_gate=[task for task, one in measured.items() if not gate.admits(one)],
        unruled=grading.unruled(measured),
        models=[grader.name for grader in chosen if grader.is_model],
        entries={
            key: entry
            for entry in grading.gradable.entries
            for key in (entry.clip_id, *grading.gradable.own_questions(entry.clip_id))
        },
        merged=grading.write(chosen) if write else None,
    )
