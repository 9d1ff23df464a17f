"""What the audit hands to `pack`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import ConfigDict, PlainValidator, SkipValidation
from pydantic_core import from_json, to_json

from clipset.base import files
from clipset.evaluate.figures import Judged
from clipset.evaluate.table.model import ResultsTable
from clipset.publish.gate import public_findings
from clipset.records import Agreement, Finding, Record, Row, Terms
from clipset.release.info import Filter, Making
from clipset.release.manifest import ManifestRow


class PrivateText(Record):
    names: list[str]
    """File names and paths."""
    notes: list[str]
    """Cells of the sheet's unpublished columns."""


class Result(Record):
    """One accuracy of a results table, as the plot draws it. Only a model's has an interval."""

    task: str
    model: str
    setup: str = ""
    n: int
    of: int = 0
    """How many questions a whole run has."""
    accuracy: float
    wilson: tuple[float, float] | None = None
    guesses: dict[str, float] = {}
    """What `chance` and the best `constant` answer score on the same `n` questions."""
    recall: dict[str, float] = {}
    metrics: dict[str, float] = {}
    kind: str | None = None
    method: str | None = None
    partial: bool = False


class RunDetails(Record):
    """What the card says of a run, beside its row of the results table."""

    kind: str | None = None
    """`student` or `program`. None for a vision-language model."""
    providers: list[str] = []
    fps: list[float] = []
    recall: dict[str, float] = {}
    metrics: dict[str, float] = {}
    judge: Judged | None = None


class TaskResults(Record):
    task: str
    table: ResultsTable
    details: dict[str, RunDetails] = {}
    """By the name of a row. Ablations and baselines have none."""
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
    results: list[Result]
    """The accuracies of `tables`, as a flat list."""
    tables: list[TaskResults] = []
    failures: list[QuotedFailure] = []
    blind: dict[str, dict[str, float]] = {}
    """The baselines of each answer type."""
    custom_licenses: dict[str, str] = {}
    """The text of each licence that the dataset defines."""
    findings: list[Finding] = []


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
