"""From prepared clips to an answer sheet: grade, compare, adjudicate, merge."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from clipset.answers import type_of
from clipset.base.console import notice
from clipset.base.text import count, fold, nfc, slug, some, suggest
from clipset.building import freshness
from clipset.building.prepared import PreparedDataset
from clipset.errors import SettingsError
from clipset.grading.agreement import as_meant, consensus, is_click, measure_all, with_stated_region
from clipset.grading.grades import Grade, Grades, grade_files
from clipset.grading.settle import Change, changes, write_into_sheet, write_settlements
from clipset.grading.sheet import FLAGS, gradable
from clipset.project import Workspace
from clipset.questions.resolve import UNTYPED, Asked, untyped_questions
from clipset.records import PROVISIONAL_ORIGINS, UNSETTLED, Agreement, Question

GRADER_NAME = re.compile(r"\w[\w.-]{0,63}")


@dataclass(frozen=True)
class Gate:
    """The least agreement between graders that `agree` accepts."""

    agreement: float = 0.95
    kappa: float = 0.8

    def admits(self, measured: Agreement) -> bool:
        """Whether the agreement is high enough. An undefined kappa passes only a gate of 0."""
        # The margin keeps 19 of 20 from missing 0.95 by a rounding error.
        reached = measured.agreement is not None and measured.agreement >= self.agreement - 1e-9
        if measured.kappa is None:
            return reached and self.kappa <= 0
        return reached and measured.kappa >= self.kappa - 1e-9


class Grading:
    """All the grades that were given to a dataset's prepared clips."""

    def __init__(self, prepared: PreparedDataset) -> None:
        self.prepared, self.workspace = prepared, prepared.workspace
        self._told: set[str] = set()

    @classmethod
    def open(cls, workspace: Workspace) -> "Grading":
        workspace.require_footage("grade")
        return cls(PreparedDataset.open(workspace))

    def grades(self, grader: str, *, is_model: bool = False) -> Grades:
        """One grader's grades. Letter case and the form of accents in the name do not matter."""
        known, grader = grade_files(self.workspace.grades), nfc(grader)
        own = [path for name, path in known.items() if fold(name) == fold(grader)]
        if not own and not GRADER_NAME.fullmatch(grader):
            raise SettingsError(
                f"'{grader}' cannot be a grader's name. Use letters, digits, - and _."
            )
        path, *twins = own or [self.workspace.grades / f"{grader}.csv"]
        grades = Grades(path, self.prepared, is_model=is_model)
        for twin in twins:
            self._tell(
                f"{twin.name} and {path.name} are one grader's. Where they differ, "
                f"{path.name} counts."
            )
            other = Grades(twin, self.prepared)
            grades.answers = other.answers | grades.answers
            grades.flags, grades.notes = other.flags | grades.flags, other.notes | grades.notes
            grades.has_answers |= other.has_answers
        if unknown := grades.unknown_flags:
            self._tell(
                f"{path.name}: row {some(map(str, unknown))}: not counted as a flag: "
                f"{some(map(repr, dict.fromkeys(unknown.values())), 3)}. Use {', '.join(FLAGS)}."
            )
        if lapsed := len(grades.lapsed) + len(grades.reworded):
            self._tell(
                f"{path.name}: {count(lapsed, 'answer')} not counted, as the question has changed. "
                "If you only mended its wording, give the old wording as `first_asked`."
            )
        if grades.unused_rows:
            self._tell(
                f"{self.workspace.project.relative(path)}: not counted, as the clip or question is "
                "not in the dataset, or its footage was replaced: "
                f"row {some(map(str, grades.unused_rows))}."
            )
        return grades

    def graders(self, names: list[str] | None = None) -> list[Grades]:
        """The grades of the named graders, or of all. Flags and notes alone make no grader."""
        return [sheet for sheet in self.sheets(names) if sheet.is_grader]

    def sheets(self, names: list[str] | None = None) -> list[Grades]:
        """The named sheets in grades/, or all of them, whether or not they hold an answer."""
        known = grade_files(self.workspace.grades)
        for name in names or []:
            if fold(name) not in map(fold, known):
                folder = self.workspace.project.relative(self.workspace.grades)
                hint = (
                    suggest(name, known)
                    or f" Run `clipset grade {self.workspace.name} --grader {name}`."
                )
                raise SettingsError(f"{folder} has no grades by '{name}'.{hint}")
        return [
            self.grades(name) for name in {fold(name): name for name in names or known}.values()
        ]

    def adjudicator(self, *, is_model: bool = False) -> Grades:
        path, sheets = self.workspace.settled, self.sheets()
        rulings = Grades(path, self.prepared, is_model=is_model, rules_on=sheets)
        if rulings.lapsed:
            self._tell(
                f"{count(len(rulings.lapsed), 'ruling')} not counted, as the question or the "
                "graders' answers have changed."
            )
        return rulings

    def _tell(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            notice(message)

    @cached_property
    def questions(self) -> list[Question]:
        """Every question that can be graded."""
        return [self.prepared.posed(with_stated_region(asked)) for asked in gradable(self.prepared)]

    def agreement(
        self, graders: list[Grades], questions: Sequence[Question] | None = None
    ) -> dict[str, Agreement]:
        """The agreement on each task, over `questions` or else over every question."""
        asked = self.questions if questions is None else questions
        return measure_all(asked, {grader.name: grader.vote for grader in graders})

    def changes(self, graders: list[Grades], rulings: Grades) -> list[Change]:
        """What the votes and rulings would do to the labels."""
        return changes(self.prepared, graders, rulings) if graders or rulings.answers else []

    def write(self, graders: list[Grades]) -> Counter[str]:
        """Put what the grades settle into the sheets, and count the labels by outcome."""
        with self.workspace.locked():
            rulings, everyone = self.adjudicator(), self.graders()

            def voters(question_id: str) -> list[str]:
                # Whoever makes a ruling is shown the votes of all graders.
                heard = everyone if question_id in rulings.answers else graders
                return [grader.name for grader in heard if grader.vote(question_id)]

            settled = self.changes(graders, rulings)
            outcomes = Counter(change.outcome for change in settled)
            outcomes["overruled"] = write_into_sheet(self.prepared, settled)
            write_settlements(self.workspace.graded_answers, settled, voters)
            given = set().union(*(grader.voted_on() for grader in graders))
            outcomes["waiting"] = len(given - {c.asked.question.question_id for c in settled})
            freshness.expire_report_if_stale(self.workspace)
            return outcomes

    def to_grade(self, *, unlabelled: bool = False, limit: int | None = None) -> list[Question]:
        """A `limit` counts clips, and takes the same ones for every grader."""
        self._refuse_untyped()
        due = {}
        for clip_id in self.prepared.entry_of:
            every, tasks = (
                gradable(self.prepared, clip_id),
                self.prepared.annotations[clip_id].of_tasks,
            )
            is_task_open = any(map(_is_open, tasks))  # A clip's tasks are graded together.
            if chosen := [
                a for a in every if not unlabelled or _is_open(a) or (is_task_open and a in tasks)
            ]:
                due[clip_id] = [asked.question for asked in chosen]
        clips = (
            sorted(due, key=lambda clip: self.certainty.get(clip, 1)) if unlabelled else list(due)
        )
        return [question for clip_id in clips[:limit] for question in due[clip_id]]

    def unanswered(self) -> list[Question]:
        self._refuse_untyped()
        return [self.prepared.posed(a.question) for a in gradable(self.prepared) if not a.winner]

    def _refuse_untyped(self) -> None:
        if untyped := [a.question for a in self.prepared.asked.values() if a.obstacle == UNTYPED]:
            raise SettingsError(" ".join(untyped_questions(untyped)))

    @cached_property
    def certainty(self) -> dict[str, float]:
        """The student model's confidence in each clip that it has labelled."""
        return {clip: sure for grader in self.graders() for clip, sure in grader.certainty.items()}

    def disputes(self, measured: dict[str, Agreement]) -> list[Question]:
        """The questions that need a ruling."""
        only_clicked = self.only_clicked()
        return [
            question
            for question in self.questions
            if question.question_id in only_clicked
            or (question.task in measured and question.key in measured[question.task].disagreements)
        ]

    def only_clicked(self, *rulings: Grades) -> set[str]:
        """The `point` questions that graders have clicked on, but that still lack a region."""
        places = [question for question in self.questions if type_of(question).needs_frame]
        graders, found = [*self.graders(), *rulings] if places else [], set()
        for question in places:
            votes = list(filter(None, (grader.vote(question.question_id) for grader in graders)))
            are_clicks = votes and all(is_click(question, as_meant(question, v)) for v in votes)
            if are_clicks and consensus(question, votes) == UNSETTLED:
                found.add(question.question_id)
        return found

    def save(self, grades: Grades, grade: Grade) -> None:
        with self.workspace.project.lock(f"{self.workspace.name}.grades", quietly=True):
            grades.record(grade)
        freshness.expire_report(self.workspace, "Grades have been given since.")

    def take_models_labels(self, model: str, grade: Grade) -> Counter[str]:
        """Save a model's answers as its grades, and merge them as provisional labels."""
        if not grade.answers:
            return Counter()
        self.save(grades := self.grades(f"model-{slug(model)}"[:64], is_model=True), grade)
        return self.write([grades])


def _is_open(asked: Asked) -> bool:
    """Whether the question has no label, or only a provisional one."""
    return asked.winner is None or asked.winner.label.origin in PROVISIONAL_ORIGINS
