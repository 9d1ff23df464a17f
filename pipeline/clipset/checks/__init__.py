"""The audit's checks. A `fail` means that a release is wrong or unlawful."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict

from clipset.base import files
from clipset.base.libraries import tool_versions
from clipset.base.registry import Registry
from clipset.base.workers import Pool
from clipset.checks.probes.inspection import Inspection, PictureStats
from clipset.evaluate.marking import MarkedRun
from clipset.grading.grades import Grades
from clipset.grading.review import Flagged, ReviewItem
from clipset.project import Workspace
from clipset.publish.card import About
from clipset.publish.gate import Contents, TaskResults
from clipset.questions.annotations.rows import QuestionSheet
from clipset.questions.resolve import Annotation, waiting_drafts
from clipset.records import Clip, Finding, LabelledClip, LedgerEntry, Plan, Question
from clipset.records.settings import Dataset
from clipset.release.manifest import ManifestRow


@dataclass(frozen=True)
class AuditContext:
    workspace: Workspace
    planned: list[Clip]
    entries: list[LedgerEntry]
    """Every prepared clip."""
    items: list[LabelledClip]
    """The clips that go into the release."""
    rows: list[ManifestRow]
    """The manifest rows of the released clips, with their withheld answers."""
    questions: list[Question]
    """The released questions, with their withheld answers."""
    outdated: list[str]
    """The clips whose label in the sheet was given to other pictures."""
    runs: list[MarkedRun]
    """The saved results of models."""
    contents: Contents
    about: About
    inspections: dict[str, Inspection]
    replaced: list[str] = field(default_factory=list)
    """The videos whose content has changed since the sheet labelled them."""
    waiting: list[LabelledClip] = field(default_factory=list)
    """The clips that are still to be graded."""
    annotations: Mapping[str, Annotation] = field(default_factory=dict)
    plan: Plan | None = None
    grades: Sequence[Grades] = ()
    """The grades of each grader, followed by the adjudicator's rulings."""
    behind: list[str] = field(default_factory=list)
    """The clips whose settled grades have not yet been written to the sheet."""
    excluded: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The video of each entry in `exclude`."""
    reworded: Mapping[str, str] = field(default_factory=dict)
    """The tasks whose labels were given to another question, each with that question."""
    lapsed_drops: Sequence[str] = ()
    """The rows of dropped.csv that match nothing now."""
    results: Sequence[TaskResults] = ()
    """The scores of models and baselines, with the figures that a withheld split keeps private."""
    question_sheet: QuestionSheet = field(default_factory=QuestionSheet)
    """The rows of the annotation file that were left out, trimmed or in doubt."""
    pool: Pool = field(default_factory=Pool)
    remarked: Sequence[ReviewItem] = ()
    """The questions and clips with flags or notes that nobody has reviewed."""
    flagged: Sequence[Flagged] = ()
    """The questions in which vetting has found something that the owner has not dismissed."""
    kept: Sequence[Flagged] = ()
    """The questions whose findings the owner has dismissed."""
    copies: Sequence[tuple[str, str]] = ()
    """Pairs of clips from different recordings whose pictures are the same."""

    @property
    def dataset(self) -> Dataset:
        return self.workspace.dataset

    def cached(self, name: str, inputs: object, work: Callable[[], Any]) -> Any:
        """Return the result of `work`, cached as JSON until `inputs` change."""
        path, key = self.workspace.probes / f"{name}.json", files.digest(inputs, tool_versions())
        if (kept := files.read_cached_json(path)).get("key") != key:
            files.write(path, json.dumps(kept := {"key": key, "result": work()}))
        return kept["result"]

    def of_task(self, task: str) -> list[Question]:
        return [question for question in self.questions if question.task == task]

    def waiting_drafts(self) -> list[Question]:
        return waiting_drafts(self.annotations.values())

    def seen(
        self, items: list[LabelledClip] | None = None
    ) -> list[tuple[LabelledClip, PictureStats]]:
        """The readable clips among `items` (default: the released clips), with their stats."""
        pairs = (
            (item, self.inspections[item.clip_id].looks)
            for item in (self.items if items is None else items)
        )
        return [(item, looks) for item, looks in pairs if looks]


def or_passed(findings: Iterable[Finding], check: str, message: str) -> Iterator[Finding]:
    yield from list(findings) or [Finding(check=check, level="pass", message=message)]


def ids_of(items: Iterable[LabelledClip | Question]) -> list[str]:
    return sorted({item.clip_id for item in items})


class Concerned(TypedDict):
    clips: list[str]
    questions: list[str]


def concerning(questions: Iterable[Question]) -> Concerned:
    """The fields by which a finding names these questions and their clips."""
    listed = list(questions)
    return {"clips": ids_of(listed), "questions": sorted({q.question_id for q in listed})}


Check = Callable[[AuditContext], Iterable[Finding]]
INTEGRITY = {
    "license": "license", "media": "media", "inventory": "media", "labels": "labels",
    "drafts": "reviews", "flags": "reviews", "annotations": "reviews", "leaks": "media",
    "card": "reviews",
}  # fmt: skip
"""The checks that run even when there is nothing to release, each with the file that has it."""
SOUNDNESS = {
    "puzzles": "puzzles", "splits": "splits", "shortcuts": "shortcuts", "guesses": "guesses",
    "blank": "media", "balance": "balance", "duplicates": "splits", "power": "balance",
    "scoring": "questions", "faces": "media", "questions": "questions", "twins": "media",
    "withheld": "withheld", "blind_runs": "guesses", "vetting": "reviews",
}  # fmt: skip
CHECKS: Registry[Check] = Registry(
    "clipset.checks",
    {name: f"clipset.checks.{file}:check_{name}" for name, file in (INTEGRITY | SOUNDNESS).items()},
)
OF_FOOTAGE = ("splits", "shortcuts", "blank", "withheld")
"""The checks that generated puzzles are spared. The check `puzzles` stands in for them."""
BEFORE_GRADING = ("blank", "duplicates")
LEVEL_ORDER = ("fail", "warn", "unknown", "pass")


def run_checks(subject: AuditContext) -> list[Finding]:
    """Run the checks that apply, and return their findings, the most serious first."""
    without_items = (*INTEGRITY, *BEFORE_GRADING) if subject.waiting else INTEGRITY
    due = CHECKS if subject.items else without_items
    spared = OF_FOOTAGE if subject.dataset.question_source else ()
    findings = [finding for name in due if name not in spared for finding in CHECKS[name](subject)]
    return sorted(findings, key=lambda finding: LEVEL_ORDER.index(finding.level))
