"""release.json: what a release is, and the SHA-256 of every other file in it."""

from fractions import Fraction
from operator import not_
from pathlib import Path

from pydantic import ConfigDict, Field, ValidationError

from clipset.base import files
from clipset.base.tiles import TileStyle
from clipset.errors import ClipsetError
from clipset.records import OWN_TASK, Generator, Record
from clipset.records.question import Showable

FORMAT = 2
"""The format of a release, unless a reader of this format would misread its questions."""
NEWEST_FORMAT = 3
INFO = "release.json"
MANIFEST = "manifest.jsonl"
QUESTIONS = "questions.jsonl"
PREVIEW = "preview.jpg"
MARKS = "marks.jsonl"
SCORING = "scoring"
EVAL_YAML = "eval.yaml"


class TaskInfo(Record):
    """A task as a release records it. Unlike the settings, it ignores unknown fields."""

    model_config = ConfigDict(from_attributes=True)

    question: str
    choices: list[str]
    rules: str = ""


class QuestionsInfo(Record):
    """Settings shared by all questions that were written for a single clip."""

    rules: str = ""


class Making(Record):
    """How some of a release's questions were made. It never names a person."""

    how: str
    """`written`, `drafted` or `derived`."""
    questions: int
    model: str = ""
    """The model that made them. Empty if people wrote them, or if they were derived."""
    accepted: bool = False
    """Whether a person accepted what the model made."""
    kind: str = ""
    """What a derived question asks, such as `first`."""
    question_ids: list[str] = []
    """Listed only for a model, so that its results can be marked."""


class Filter(Record):
    """A model whose replies decided which questions were tagged, dropped or rewritten."""

    model: str
    tests: list[str]
    """Any of `suspect`, `blind`, `one_frame` and `shuffled`."""


class MediaInfo(Record):
    model_config = ConfigDict(from_attributes=True)

    video: bool = True
    frames: int = 12
    filmstrip: str = Field(default="3x3", pattern=r"^\d+x\d+$")
    max_side: int = 854
    tile_side: int = 426
    tile_gap: int = Field(default=0, ge=0, exclude_if=not_)
    tile_numbers: bool = Field(default=False, exclude_if=not_)
    crf: int = 23
    preset: str = "veryfast"
    fps: Fraction | None = None

    @property
    def grid(self) -> tuple[int, int]:
        columns, rows = self.filmstrip.split("x")
        return int(columns), int(rows)

    @property
    def tile_style(self) -> TileStyle:
        return TileStyle(self.tile_gap, self.tile_numbers)


class ReleaseInfo(Record):
    format: int = FORMAT
    name: str
    version: str
    title: str
    use: str
    tasks: dict[str, TaskInfo]
    questions: QuestionsInfo | None = None
    authorship: list[Making] = Field(default=[], exclude_if=lambda made: not made)
    filters: list[Filter] = Field(default=[], exclude_if=lambda used: not used)
    tags: list[str] = []
    withheld: list[str] = []
    """The splits that are published without answers."""
    context: list[str]
    media: MediaInfo
    modality: Showable | None = Field(default=None, exclude_if=lambda named: not named)
    """How a model is shown the clips, unless a run chooses otherwise."""
    license: str
    licenses: list[str]
    """Every licence whose duties apply to some row."""
    canary: str
    key_fingerprint: str
    tools: dict[str, str]
    generator: Generator | None = None
    files: dict[str, str] = {}

    @property
    def task_names(self) -> list[str]:
        return [*self.tasks, OWN_TASK] if self.questions else list(self.tasks)

    @classmethod
    def read(cls, path: Path) -> "ReleaseInfo":
        fields = files.read_cached_json(path)
        if isinstance(written := fields.get("format"), int) and written > NEWEST_FORMAT:
            raise ClipsetError(
                f"{path} has format {written}, which is newer than this clipset. Upgrade it."
            )
        try:
            return cls.model_validate(fields)
        except ValidationError:
            raise ClipsetError(
                f"{path} is damaged, or is not clipset's. Get the release again."
            ) from None


def version_key(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


PAGES = ("README.md", "TASK_CARD.md", "ATTRIBUTION.md")
