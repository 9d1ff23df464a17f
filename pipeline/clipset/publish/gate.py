"""The one gate between a project and what others get.

Of a withheld split, only the fields that are listed here are copied. So nothing that is published
changes when a withheld answer does, apart from the total scores of saved models.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from clipset.answers import ANSWER_TYPES, type_of
from clipset.evaluate.prompts import wording
from clipset.evaluate.scores import blind_scores
from clipset.publish.authorship import makings
from clipset.questions.decisions import REJECTED, REWRITTEN, VETTED
from clipset.records import Finding, Question, Row
from clipset.records.sets import by_task
from clipset.records.settings import Dataset
from clipset.records.vetting import TAG
from clipset.release.info import Making
from clipset.release.manifest import MEDIA_FIELDS, ManifestRow
from clipset.release.questions import added_fields, answer_line, line_of, tested

WITHHELD = "withheld"
"""The `label_origin` of a withheld answer. The real origin can tell the answer."""

SAFE_QUESTION_FIELDS = (
    "question_id", "clip_id", "group", "split", "task", "question", "rules", "is_own", "options",
    "lettered", "answer_type", "pair", "frame_times", "tile_times", "tags", "other_clip_ids",
    "tolerance_sec", "clip_seconds", "picture_size",
)  # fmt: skip
SAFE_ROW_FIELDS = frozenset((
    "clip_id", "split", "group", *MEDIA_FIELDS, *(f"{field}_sha256" for field in MEDIA_FIELDS),
    "duration_sec", "source", "source_license", "source_url", "source_doi", "source_revision",
    "attribution", "changes", "canary", "question", "family", "tier", "index", "fingerprint",
))  # fmt: skip
SAFE_CHECKS = (
    "blank", "card", "decode", "duplicates", "faces", "inventory", "license", "metadata", "power",
    "results", "solver",
)  # fmt: skip
"""The checks whose findings never depend on a withheld answer."""


class Published(NamedTuple):
    rows: list[ManifestRow]
    """The lines of manifest.jsonl."""
    questions: list[Row]
    """The lines of questions.jsonl."""
    blind: dict[str, dict[str, float]]
    """The baselines of each answer type."""
    withheld: list[Row]
    """The answers of withheld splits. They stay in the project."""
    authorship: Sequence[Making] = ()
    """How the questions were made. No answer affects it, so it covers withheld splits too."""


def publish(
    dataset: Dataset,
    rows: list[ManifestRow],
    questions: list[Question],
    canary: str,
    vetting: Mapping[str, str] | None = None,
) -> Published:
    """Divide a release's rows and questions into what is public and what is withheld.

    `vetting` has the tag of every question, by its id. A withheld question's tag is withheld too,
    because "answered blind" would tell anyone with that model the answer.
    """

    def tags_of(question: Question) -> Row:
        return {"tags": {**question.tags, TAG: vetting[question.question_id]}} if vetting else {}

    withheld, origin = dataset.withheld, _withheld_origin(dataset)
    public = [_without_answer(q, origin) if q.split in withheld else q for q in questions]
    if vetting:
        public = [q if q.split in withheld else replace(q, **tags_of(q)) for q in public]
    return Published(
        rows=public_rows(rows, dataset),
        questions=_lines(public, canary),
        blind=baselines_by_type(public),
        withheld=[answer_line(q) | tags_of(q) for q in questions if q.split in withheld],
        authorship=makings(questions, dataset.model_graders),
    )


def public_rows(rows: list[ManifestRow], dataset: Dataset) -> list[ManifestRow]:
    """The rows as they are published. A withheld row keeps its fields, most of them empty."""
    withheld, safe = dataset.withheld, SAFE_ROW_FIELDS.union(dataset.context)

    def published(name: str, value: Any) -> Any:
        if name in safe:
            return value
        return _withheld_origin(dataset) if name.endswith("label_origin") else None

    return [
        ManifestRow({name: published(name, value) for name, value in row.items()})
        if row.split in withheld
        else row
        for row in rows
    ]


def _lines(questions: list[Question], canary: str) -> list[Row]:
    tags = list(dict.fromkeys(tag for question in questions for tag in question.tags))
    added = added_fields(questions, tags)
    return [line_of(question, wording(question), tags, canary, added) for question in questions]


def public_findings(findings: Iterable[Finding], withholds_answers: bool) -> list[Finding]:
    """The findings that a card may quote."""
    return [
        Finding(check=finding.check, level=finding.level, message=finding.message)
        for finding in findings
        if not finding.unreleased and (finding.check in SAFE_CHECKS or not withholds_answers)
    ]


def findings_for_git(findings: Iterable[Finding], withholds_answers: bool) -> list[Finding]:
    """The findings that cards/ and a CI log may show. Any other is listed only if it fails."""
    hidden = "It may show withheld answers, so it is not given here. Run `clipset audit`."
    return [
        finding
        if finding.check in SAFE_CHECKS or not withholds_answers
        else Finding(check=finding.check, level="fail", message=hidden)
        for finding in findings
        if finding.check in SAFE_CHECKS or finding.level == "fail" or not withholds_answers
    ]


def public_drops(reasons: Iterable[str], withholds_answers: bool) -> Counter[str]:
    """How many were dropped for each reason. A shortcut's name is a hint at withheld answers."""
    return Counter(
        why if why.startswith((REJECTED, REWRITTEN, VETTED)) or not withholds_answers else ""
        for why in reasons
    )


def baselines_by_type(questions: list[Question]) -> dict[str, dict[str, float]]:
    """The scores that need no model, for the questions that the card lists by answer type."""
    of_type = defaultdict(list)
    for question in tested([q for q in questions if q.is_own] or questions):
        of_type[question.answer_type].append(question)
    return {
        name: blind_scores(of_type[name])
        for name in ANSWER_TYPES
        if name in of_type and _has_known_chance(of_type[name])
    }


def public_chances(questions: list[Question], withheld: Sequence[str]) -> dict[str, float]:
    """What a random answer scores on each task, where that is known without withheld answers."""
    of_task = by_task(
        _without_answer(q, WITHHELD) if q.split in withheld else q for q in tested(questions)
    )
    return {
        task: blind_scores(asked)["random"]
        for task, asked in of_task.items()
        if _has_known_chance(asked)
    }


def _has_known_chance(questions: list[Question]) -> bool:
    """The chance of a point or a box follows from the size of its answer."""
    return not any(q.answer is None and type_of(q).needs_frame for q in questions)


def _without_answer(question: Question, origin: str) -> Question:
    fields: Mapping[str, Any] = {name: getattr(question, name) for name in SAFE_QUESTION_FIELDS}
    return Question(**fields, label_origin=origin)


def _withheld_origin(dataset: Dataset) -> str:
    """Every answer to a puzzle is generated, so saying that gives nothing away."""
    return "generated" if dataset.question_source else WITHHELD
