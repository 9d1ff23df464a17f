"""The one gate between a project and what others get, and the record that passes through it.

Of a withheld split, only the fields that are listed here are copied. So nothing that is published
changes when a withheld answer does, apart from the total scores of saved models.

A rank, a clustered interval, a recall or a score by tag follows from which questions a model
got right. Even whether a reply abstains can follow from the answer. So none of them is copied.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import ConfigDict, PlainValidator, SkipValidation
from pydantic_core import from_json, to_json

from clipset.answers import ANSWER_TYPES, type_of
from clipset.base import files
from clipset.base.stats import wilson
from clipset.base.text import fold
from clipset.evaluate.prompts import wording
from clipset.evaluate.run import public_name
from clipset.evaluate.statistics import Gap, blind_scores
from clipset.evaluate.table import ResultsTable, TableRow
from clipset.questions.decisions import REJECTED, REWRITTEN, VETTED
from clipset.records import Agreement, Finding, Question, Record, Row, Terms
from clipset.records.finding import TAG
from clipset.records.question import Authorship, How, by_task
from clipset.records.settings import Dataset
from clipset.release.info import Filter, Making
from clipset.release.manifest import MEDIA_FIELDS, ManifestRow
from clipset.release.questions import added_fields, answer_line, line_of, tested

DERIVED_KINDS = ("first", "order", "when", "count", "instruction", "next")
"""The values that `derive` gives to the tag `derived`."""
UNNAMED = "an unnamed model"
Way = tuple[How, str, str, bool]
"""How a question was made, by which model, as which kind, and whether a person accepted it."""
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
SAFE_RESULT_FIELDS = (
    "model", "kind", "n", "of", "partial", "groups", "setup", "method", "full_run", "usage",
    "cut_off_wrong", "missing_replies", "drafted", "vetted", "baseline", "provider", "settings",
    "fps", "pictures",
)  # fmt: skip
SAFE_TABLE_FIELDS = ("n", "groups", "tasks", "splits", "judge", "filter_models")
DIGITS = 9
"""Rounding hides the order in which the marks were added up."""


def makings(questions: Sequence[Question], models: Collection[str]) -> list[Making]:
    """Count the questions by how they were made. `models` are the authors that are not people."""
    made = [(q, q.authorship) for q in questions if q.authorship]
    authors = {fold(authorship.by) for _, authorship in made if authorship.how == "written"}
    reviewers = {fold(authorship.reviewer) for _, authorship in made}
    people = (authors | reviewers).difference(map(fold, models))
    ids: dict[Way, list[str]] = defaultdict(list)
    for question, authorship in made:
        ids[_way(authorship, question.tags.get("derived", ""), people)].append(question.question_id)
    return [
        Making(
            how=how,
            questions=len(of_way),
            model=model,
            accepted=accepted,
            kind=kind,
            question_ids=sorted(of_way) if model else [],
        )
        for (how, model, kind, accepted), of_way in sorted(ids.items(), reverse=True)
    ]


def _way(authorship: Authorship, kind: str, people: Collection[str]) -> Way:
    how, maker = authorship.how, fold(authorship.by)
    if how == "derived":
        return how, "", kind if kind in DERIVED_KINDS else "", False
    if how == "written" and maker in people:
        return how, "", "", False
    model = public_name(authorship.by) if maker not in people else ""
    return how, model or UNNAMED, "", authorship.status == "accepted"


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


class PrivateText(Record):
    names: list[str]
    """File names and paths."""
    notes: list[str]
    """Cells of the sheet's unpublished columns."""
    places: dict[str, str] = {}
    """Where each note stands."""


class TaskResults(Record):
    task: str
    table: ResultsTable
    is_withheld: bool = False


class QuotedFailure(Record):
    """A wrong reply to a question whose answer is public."""

    model: str
    question_id: str
    question: str
    options: list[str]
    answer: str
    reply: str


class PublicRecord(Record):
    """All that goes into a release. The code that writes a release is given nothing else."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    rows: list[Annotated[ManifestRow, PlainValidator(ManifestRow)]]
    questions: SkipValidation[list[Row]] = []
    """The lines of questions.jsonl. Validating would only copy them."""
    authorship: list[Making] = []
    filters: list[Filter] = []
    terms: list[Terms]
    left_out: dict[str, int]
    dropped: dict[str, int] = {}
    """How many clips or questions a repair dropped, by its reason."""
    trimmed: int = 0
    """How many spans ran past the end of their video or clip, and were cut short."""
    agreement: dict[str, Agreement]
    tables: list[TaskResults] = []
    marks: SkipValidation[list[Row]] = []
    """The lines of marks.jsonl."""
    failures: list[QuotedFailure] = []
    blind: dict[str, dict[str, float]] = {}
    """The baselines of each answer type."""
    custom_licenses: dict[str, str] = {}
    """The text of each licence that the dataset defines."""
    findings: list[Finding] = []

    @property
    def model_tables(self) -> list[ResultsTable]:
        """The tables of the tasks for which some model has a result."""
        return [results.table for results in self.tables if results.table.rows]


class Contents(PublicRecord):
    """The public record, with what `pack` must keep out of the release."""

    withheld: list[Row] = []
    """The answers of withheld splits. They stay in the project."""
    private: PrivateText

    def public(self) -> PublicRecord:
        fields = {name: getattr(self, name) for name in PublicRecord.model_fields}
        fields["findings"] = public_findings(self.findings, bool(self.withheld))
        return PublicRecord.model_construct(**fields)

    def save(self, path: Path) -> None:
        """Write one JSON line for the other fields, then one for each question, to save memory."""
        with files.replacing(path) as temporary, temporary.open("wb") as file:
            file.write(to_json(self, exclude={"questions"}) + b"\n")
            file.writelines(to_json(line) + b"\n" for line in self.questions)

    @classmethod
    def cached(cls, path: Path) -> Self | None:
        try:
            with path.open("rb") as lines:
                rest = cls.model_validate_json(lines.readline())
                return rest.model_copy(update={"questions": list(map(from_json, lines))})
        except (FileNotFoundError, ValueError):
            return None


def only_totals(results: TaskResults, chance: float | None) -> TaskResults:
    """`chance` is what a random answer scores, if that is known without the answers."""
    table = results.table
    totals = {row.model: _total(row) for row in table.all_rows if row.interval}
    references = [_with_gap(totals[row.model], totals) for row in table.references if row.interval]
    references += [
        TableRow(**_copied(row, SAFE_RESULT_FIELDS), accuracy=chance)
        for row in table.references
        if row.kind == "chance" and chance is not None
    ]
    rows = [totals[row.model] for row in table.rows]
    return TaskResults(
        task=results.task,
        table=ResultsTable(
            **_copied(table, SAFE_TABLE_FIELDS),
            rows=sorted(rows, key=lambda row: (row.partial, -row.accuracy, row.model)),
            references=references,
            pairs=[],
        ),
        is_withheld=True,
    )


def _copied(record: object, fields: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in fields}


def _total(row: TableRow) -> TableRow:
    accuracy, judged = round(row.accuracy, DIGITS), row.judged_accuracy
    return TableRow(
        **_copied(row, SAFE_RESULT_FIELDS),
        accuracy=accuracy,
        interval=wilson(accuracy, row.groups),
        judged_accuracy=None if judged is None or row.unjudged else round(judged, DIGITS),
    )


def _with_gap(row: TableRow, totals: dict[str, TableRow]) -> TableRow:
    """An ablation's gap, if it is the difference of two totals on the same questions."""
    full = totals.get(row.full_run or "")
    if not full or full.partial or row.partial:
        return row
    gap = full.accuracy - row.accuracy
    paired = Gap(n=row.n, accuracy=row.accuracy, own_accuracy=full.accuracy, gap=gap)
    return row.model_copy(update={"gap": paired})
