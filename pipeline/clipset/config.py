"""What a dataset in params.yaml may say. docs/params.md explains each key."""

import codecs
import datetime
import random
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from clipset import limits
from clipset.files import stays_inside
from clipset.records import RESERVED_COLUMNS, UNCLEAR, UNSETTLED, LabelOrigin, Split
from clipset.text import fold

NAME_PATTERN = r"[a-z0-9_][a-z0-9_-]{0,79}"


def _rule(holds: Callable[[str], object], advice: str) -> AfterValidator:
    def check(value: str) -> str:
        if not holds(value):
            raise ValueError(f"'{value}' will not do. {advice}")
        return value

    return AfterValidator(check)


def _matching(pattern: str, advice: str) -> AfterValidator:
    return _rule(re.compile(pattern, re.ASCII).fullmatch, advice)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _is_encoding(name: str) -> bool:
    try:
        return bool(codecs.lookup(name) and "a".encode(name))
    except (LookupError, ValueError):
        return False


def _bare_doi(value: Any) -> Any:
    prefix = r"^(https?://(dx\.)?doi\.org/|doi:\s*)"
    return re.sub(prefix, "", value.strip(), flags=re.I) if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[list[Text], BeforeValidator(_listed)]
Name = Annotated[str, _matching(NAME_PATTERN, "Use lower-case letters, digits, - and _.")]
Column = Annotated[
    str,
    _matching(r"[a-z][a-z0-9_-]*", "Use lower-case letters, digits, - and _, a letter first."),
    _rule(
        lambda name: (
            name not in RESERVED_COLUMNS
            and not name.endswith(("_label_origin", "_difficulty", "_unstable", "_before"))
        ),
        "The manifest or the sheet has a column of that name. Choose another.",
    ),
]
Version = Annotated[
    str, _matching(r"(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}", "Write three numbers, such as 1.10.0.")
]
Repo = Annotated[str, _matching(r"\w[\w.-]*/\w[\w.-]*", "Write it as owner/name.")]
Url = Annotated[str, _matching(r"https?://[^\s<>]+", "Write a full address, from https://.")]
Doi = Annotated[
    str, BeforeValidator(_bare_doi), _matching(r"10\.\d+/[^\s<>]+", "A DOI looks like 10.1234/abc.")
]
Inside = Annotated[str, _rule(stays_inside, "Write a relative path without '..'.")]
Patterns = Annotated[list[Inside], BeforeValidator(_listed), Field(min_length=1)]
Margin = Annotated[
    str,
    BeforeValidator(str),
    _matching(r"\d{1,5}|\d{1,2}(\.\d+)? ?%", "Write pixels, such as 24, or a share, such as 10%."),
]
Rate = Annotated[Fraction, Field(ge=Fraction(1, 1000), le=1000)]
Encoding = Annotated[str, _rule(_is_encoding, "Name an encoding, such as cp1251 or mac-roman.")]


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, defer_build=True
    )


class Task(Settings):
    question: Text
    choices: list[Text]
    """Empty only for puzzles, whose answers are open."""
    rules: str = ""

    @field_validator("choices")
    @classmethod
    def _distinct(cls, choices: list[str]) -> list[str]:
        folded = {fold(choice) for choice in choices}
        if len(folded) < len(choices):
            raise ValueError("two choices differ only in case or spacing. Remove one.")
        if taken := folded & {UNCLEAR, UNSETTLED}:
            raise ValueError(f"'{min(taken)}' marks a clip that has no label. Rename the choice.")
        return choices

    def choice(self, typed: str) -> str | None:
        """The choice that `typed` spells, in whatever case."""
        wanted = fold(typed)
        return next((choice for choice in self.choices if fold(choice) == wanted), None)


PUZZLE_TASK = "puzzle"
PUZZLE_QUESTION = "Answer the question that comes with the picture."


class Window(Settings):
    seconds: Annotated[Decimal, Field(ge=Decimal("0.001"), le=1_000_000)]
    per_video: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS)] = 1


class Crop(Settings):
    """Margins to remove from the upright picture."""

    top: Margin = "0"
    bottom: Margin = "0"
    left: Margin = "0"
    right: Margin = "0"


class Episodes(Settings):
    """`7`, `0-19,25`, a list of those, or `{sample: 100, seed: 0}`."""

    ranges: list[tuple[int, int]] = []
    sample: Annotated[int, Field(ge=1)] | None = None
    seed: int = 0

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if isinstance(value, dict) or value == "all":
            return {} if value == "all" else value
        ranges = []
        for part in ",".join(map(str, value if isinstance(value, list) else [value])).split(","):
            match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
            if not match or int(match[2] or match[1]) < int(match[1]):
                raise ValueError(
                    f"'{part}' names no episodes. Write 7, 0-19, [1, 5] or {{sample: 100}}."
                )
            ranges.append((int(match[1]), int(match[2] or match[1])))
        return {"ranges": ranges}

    def choose(self, available: Sequence[int]) -> list[int]:
        ranges = self.ranges
        chosen = [n for n in available if not ranges or any(a <= n <= b for a, b in ranges)]
        if self.sample is not None:
            # Each episode draws its own lot, so a larger sample holds the smaller one.
            chosen.sort(key=lambda n: random.Random(f"{self.seed}:{n}").random())
        return sorted(chosen[: self.sample])


class Source(Settings):
    license: Text | None = None
    credit: Text | None = None
    copyright: Text | None = None
    url: Url | None = None
    doi: Doi | None = None
    paper_doi: Doi | None = None
    citation: Text | None = None
    window: Window | None = None
    crop: Crop | None = None
    assume: dict[str, Text] = {}


class RemoteSource(Source):
    download: Literal["auto", "whole"] = "auto"


class RemoteFilesSource(RemoteSource):
    files: Patterns = ["**"]
    fps: Rate | None = None


class LocalSource(Source):
    type: Literal["local"]
    path: Text
    files: Patterns = ["**"]
    images: Literal["photos", "frames"] = "photos"
    fps: Rate = Fraction(10)


class CorpusSource(Source):
    type: Literal["corpus"]
    path: Text
    fps: Rate = Fraction(3)


class LerobotSource(RemoteSource):
    type: Literal["lerobot"]
    repo: Repo | None = None
    path: Text | None = None
    revision: Text = "main"
    cameras: Texts = []
    episodes: Episodes = Field(default_factory=Episodes)

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.repo is None) == (self.path is None):
            raise ValueError("give either `repo` (on the Hub) or `path` (a folder).")
        return self


class HubSource(RemoteFilesSource):
    type: Literal["hub"]
    repo: Repo
    revision: Text = "main"


class FigshareSource(RemoteFilesSource):
    type: Literal["figshare"]
    doi: Annotated[
        Doi,
        _matching(
            r"10\.\d+/[\w./-]*?[./]\d+(\.v\d+)?",
            "Write 10.6084/m9.figshare.ID for an article, "
            "10.6084/m9.figshare.c.ID for a collection.",
        ),
    ]
    md5: dict[str, Annotated[str, _matching(r"[0-9a-f]{32}", "Write 32 hex digits.")]] = {}


class ControlsSource(Source):
    type: Literal["controls"]
    count: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS)] = 4
    seed: int = 0
    task: str | None = None


class PuzzlesSource(Source):
    type: Literal["puzzles"]
    counts: dict[Split, Annotated[int, Field(ge=0, le=limits.PUZZLES_A_SPLIT)]] = {
        "train": 200, "validation": 100, "test": 200, "ood": 100,
    }  # fmt: skip
    withhold: Annotated[list[Split], BeforeValidator(_listed)] = []

    @field_validator("counts")
    @classmethod
    def _some(cls, counts: dict[Split, int]) -> dict[Split, int]:
        if not any(counts.values()):
            raise ValueError("this asks for no puzzles. Write, say, {test: 200}.")
        return {split: count for split, count in counts.items() if count}


AnySource = Annotated[
    LocalSource
    | CorpusSource
    | LerobotSource
    | HubSource
    | FigshareSource
    | ControlsSource
    | PuzzlesSource,
    Field(discriminator="type"),
]
Side = Annotated[int, Field(ge=16, le=4096)]


class Media(Settings):
    video: bool = True
    frames: Annotated[int, Field(ge=0, le=256)] = 12
    filmstrip: Annotated[
        str, _matching(r"[1-8]x[1-8]", "Write columns x rows, each up to 8, such as 3x3.")
    ] = "3x3"
    max_side: Side = 854
    tile_side: Annotated[Side, Field(le=1024)] = 426
    crf: Annotated[int, Field(ge=0, le=51)] = 23
    preset: Literal[
        "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower",
        "veryslow",
    ] = "veryfast"  # fmt: skip
    fps: Rate | None = None

    @property
    def grid(self) -> tuple[int, int]:
        columns, rows = self.filmstrip.split("x")
        return int(columns), int(rows)


class Hub(Settings):
    repo: Repo | None = None
    private: bool = True
    auto_push: bool = False

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        if self.auto_push and not self.repo:
            raise ValueError("`auto_push` needs `repo`. Add repo: owner/name.")
        return self


class CustomLicense(Settings):
    text: Inside
    permits: list[Literal["share", "adapt", "commercial"]]
    share_alike: bool = False


class Dataset(Settings):
    version: Version
    title: Text | None = None
    use: Literal["commercial", "non-commercial", "private"] = "commercial"
    tasks: Annotated[dict[Column, Task], Field(min_length=1)]
    creator: Text | None = None
    published: datetime.date | None = None
    sheet: Text | None = None
    columns: dict[str, str] = {}
    """The sheet's heading for each of clipset's columns. An empty one says that it has none."""
    encoding: Encoding | None = None
    label_origin: LabelOrigin = "unstated"
    label_credit: Text | None = None
    context: Annotated[list[Column], BeforeValidator(_listed)] = []
    sources: Annotated[dict[Name, AnySource], Field(min_length=1)]
    licenses: dict[
        Annotated[str, _matching(r"LicenseRef-[\w.-]+", "Name it LicenseRef-Something.")],
        CustomLicense,
    ] = {}
    model_graders: Texts = []
    exclude: Texts = []
    media: Media = Field(default_factory=Media)
    skip_bad: bool = False
    jobs: Annotated[int, Field(ge=1, le=1024)] | None = None
    scheduler: Text | None = None
    timeout: Annotated[float, Field(gt=0, le=1_000_000)] = 120
    hub: Hub = Field(default_factory=Hub)

    @model_validator(mode="before")
    @classmethod
    def _puzzles_bring_their_task(cls, values: Any) -> Any:
        sources = values.get("sources") if isinstance(values, dict) else None
        if isinstance(sources, dict) and any(
            isinstance(one, dict) and one.get("type") == "puzzles" for one in sources.values()
        ):
            return {"tasks": {PUZZLE_TASK: {"question": PUZZLE_QUESTION, "choices": []}}} | values
        return values

    @property
    def puzzles(self) -> tuple[str, PuzzlesSource] | None:
        """In a dataset of puzzles: its only source, and that source's name."""
        name, source = next(iter(self.sources.items()))
        return (name, source) if isinstance(source, PuzzlesSource) else None

    @property
    def first_task(self) -> str:
        return next(iter(self.tasks))
