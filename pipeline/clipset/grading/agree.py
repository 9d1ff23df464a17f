"""`clipset agree`: comparing graders, and merging what is settled into the sheet."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace

from clipset.base.console import notice
from clipset.base.text import count
from clipset.errors import SettingsError
from clipset.grading.grades import Grades
from clipset.grading.review import ReviewItem, remarked_items
from clipset.grading.session import Gate, Grading
from clipset.grading.settle import Change, behind
from clipset.project import Workspace
from clipset.records import OWN_TASK, Agreement, LedgerEntry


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
    overruled: list[Change] = field(default_factory=list)
    """The answers that were replaced when the labels were written."""
    only_clicked: int = 0
    """How many `point` questions have clicks, but no region."""
    remarked: list[ReviewItem] = field(default_factory=list)
    """The flags and notes that nobody has reviewed, whoever left them."""
    wordings: dict[tuple[str, str], str] = field(default_factory=dict)
    """The text of each question, by its task and its `key`."""

    def disputed_wordings(self, name: str) -> dict[str, str]:
        """The text of each question that the task, or the set, called `name` is in dispute on."""
        task = name.partition(": ")[0]
        return {key: self.wordings[task, key] for key in self.measured[name].disagreements}

    def remarked_by_task(self) -> dict[str, list[ReviewItem]]:
        """An item that is a whole clip is listed under each task that is asked of the clip."""
        tasks_of: dict[str, set[str]] = defaultdict(set)
        for task, key in self.wordings:
            tasks_of[self.entries[key].clip_id].add(task)
        found = defaultdict(list)
        for item in self.remarked:
            tasks = [item.question.task] if item.question else tasks_of[item.key] or [OWN_TASK]
            for task in sorted(tasks):
                found[task].append(item)
        return found


class TooFewGraders(SettingsError):
    """Nothing can be compared, but the flags and notes are still worth showing."""

    def __init__(self, name: str, compared: Comparison) -> None:
        super().__init__(
            f"Agreement takes two graders. Run `clipset grade {name} --grader NAME`. "
            "One grader's labels can still go into the sheet, with --write."
        )
        self.compared = compared


def compare_graders(
    workspace: Workspace, graders: list[str], gate: Gate, *, write: bool = False
) -> Comparison:
    grading = Grading.open(workspace)
    sheets, rulings = grading.sheets(graders), grading.adjudicator()
    prepared, chosen = grading.prepared, [sheet for sheet in sheets if sheet.is_grader]
    _tell_of_uncounted(sheets)
    unmeasured = Comparison(
        measured={},
        below_gate=[],
        unruled=0,
        models=[grader.name for grader in chosen if grader.is_model],
        entries=prepared.entry_of
        | {q.key: prepared.entry_of[q.clip_id] for q in grading.questions},
        merged=None,
        remarked=remarked_items(prepared, grading.sheets() if graders else sheets, rulings),
        wordings={(asked.task, asked.key): asked.question for asked in grading.questions},
    )
    if len(chosen) < (1 if write else 2):
        raise TooFewGraders(workspace.name, unmeasured)
    # Compare people only. Include models if they are named, or if there are under two people.
    people = [grader for grader in chosen if not grader.is_model]
    compared = people if len(people) > 1 and not graders else chosen
    gated = bool(graders) or len(people) != 1
    measured = grading.agreement(compared) if len(compared) > 1 else {}
    settled = grading.changes(chosen, rulings)
    unruled = (q for q in grading.disputes(measured) if q.question_id not in rulings.answers)
    return replace(
        unmeasured,
        measured=measured,
        below_gate=[
            task for task, agreement in measured.items() if gated and not gate.admits(agreement)
        ],
        unfinished=_unfinished(compared if graders else people, rulings),
        behind=0 if write else len(behind(settled)),
        unruled=len({question.clip_id for question in unruled}),
        only_clicked=len(grading.only_clicked(rulings)),
        overruled=[c for c in settled if write and c.alters_answer and c.asked.question.answer],
        merged=grading.write(chosen) if write else None,
    )


def _unfinished(graders: list[Grades], rulings: Grades) -> dict[str, tuple[int, int]]:
    """For each grader who has not finished: the number of their answers, and of all answers."""
    given = [grader.voted_on() for grader in graders]
    return {
        grader.name: (len(own), len(own) + owed)
        for grader, own in zip(graders, given, strict=True)
        if (owed := grader.owed(set().union(*given) - own, rulings))
    }


def _tell_of_uncounted(sheets: list[Grades]) -> None:
    for sheet in sheets:
        if own := sheet.answers.keys() - sheet.voted_on():
            notice(
                f"{sheet.name}: {count(len(own), 'answer')} not counted, as they wrote or "
                "accepted the question. An author's answer is not a second grader's."
            )
        if not sheet.has_answers:
            notice(f"{sheet.name} has given no answers, and is not counted as a grader.")
