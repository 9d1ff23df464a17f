"""The records that pass from stage to stage."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from clipset import files
from clipset.errors import ClipsetError, MediaError, TransientMediaError

LabelOrigin = Literal["human", "model", "source", "generated", "assumed", "unstated"]
UNCLEAR, UNSETTLED = "unclear", "unsettled"
PROVISIONAL_ORIGINS = ("assumed", "model")
Level = Literal["pass", "warn", "fail", "unknown"]
Download = Literal["local", "whole", "ranges"]
Form = Literal["choice", "number", "numbers", "code"]
"""What an answer looks like."""
Split = Literal["train", "validation", "test", "ood"]
SPLITS: tuple[Split, ...] = get_args(Split)
Row = dict[str, Any]
"""One line of the public manifest."""

MANIFEST_FIELDS = (
    "clip_id", "split", "group", "answer", "video", "frames", "filmstrip", "video_sha256",
    "frames_sha256", "filmstrip_sha256", "duration_sec", "source", "source_license", "source_url",
    "source_doi", "source_revision", "attribution", "changes", "label_origin", "difficulty",
    "unstable", "canary",
)  # fmt: skip
SHEET_COLUMNS = (
    "filename",
    "answer",
    "source",
    "start",
    "end",
    "label_origin",
    "license",
    "credit",
    "graded_footage",
)
SPAN_COLUMNS = ("start_ms", "end_ms", "start_frame", "end_frame", "duration")
"""Other ways to give `start` and `end`. They count only where `columns` names them."""
GRADE_COLUMNS = ("note", "footage", "grader_kind")
PUZZLE_FIELDS = ("image", "image_sha256", "question", "family", "tier", "index", "fingerprint")
RESERVED_COLUMNS = frozenset(MANIFEST_FIELDS + SHEET_COLUMNS + GRADE_COLUMNS + PUZZLE_FIELDS)


class Span(NamedTuple):
    """The frames from `start` up to, but not including, `end`."""

    start: int
    end: int


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def save(self, path: Path) -> None:
        files.write(path, self.model_dump_json(indent=1) + "\n")

    @classmethod
    def cached(cls, path: Path) -> Self | None:
        """The record in `path`, or None if it is absent or damaged and must be made again."""
        try:
            return cls.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    @classmethod
    def save_lines(cls, path: Path, records: Iterable[Self]) -> None:
        files.write(path, "".join(record.model_dump_json() + "\n" for record in records))

    @classmethod
    def read_lines(cls, path: Path) -> list[Self]:
        try:
            with path.open("rb") as lines:
                return [cls.model_validate_json(line) for line in lines]
        except ValidationError:
            raise ClipsetError(f"{path} is damaged. Run `clipset build` to remake it.") from None


class Remote(Record):
    """A file on a server. `checksum` is `algorithm:hex`, as the host declares it."""

    url: str
    size: int
    checksum: str | None
    host: Literal["hub", "figshare"]


class Evidence(Record):
    """The licence that a host declared, word for word, and where."""

    license: str
    url: str | None = None
    revision: str | None = None


class Origin(Record):
    """What a host says about where footage comes from."""

    url: str | None = None
    doi: str | None = None
    revision: str | None = None
    credit: str | None = None
    citation: str | None = None
    declared: Evidence | None = None
    notice: str | None = None
    earlier_changes: str | None = None
    generated: bool = False


class Episode(Record):
    """Where an episode lies in a file that it may share with others."""

    from_seconds: float
    length: int
    fps: float
    file_share: float
    """How much of the file's running time is this episode's."""
    pixels: int | None = None
    """Width times height, as declared."""


class Label(Record):
    value: str
    origin: LabelOrigin

    @property
    def withholds(self) -> bool:
        """Whether it keeps its clip out of the release."""
        return self.value in (UNCLEAR, UNSETTLED)


class Puzzle(Record):
    """What a generated picture asks, and where it belongs."""

    split: str
    index: int
    family: str
    tier: int
    question: str
    fingerprint: str


class Generator(Record):
    """What a release says of how its puzzles were made."""

    revision: str
    commitments: dict[str, str]
    """The SHA-256 of each split's seed."""
    withheld: list[str]
    """The splits that are published without answers."""


class Video(Record):
    """A file, a folder of frames, or one camera of one episode."""

    source: str
    name: str
    recording: str
    path: str
    """Relative to the project, unless params gave an absolute path."""
    stills: tuple[str, ...] = ()
    """For a photo or a folder of frames: the picture files below `path`, in order."""
    still_rate: Fraction = Fraction(1)
    stream_rate: Fraction | None = None
    """From params, for a bare stream that states none."""
    fault: str | None = None
    """Why its source's metadata rules it out."""
    remote: Remote | None = None
    episode: Episode | None = None
    puzzle: Puzzle | None = None
    origin: Origin
    labels: dict[str, Label] = {}
    """Labels that come with the source."""

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.name


class Holding(Record):
    """What the project holds of a video's file, and how far that was verified."""

    content: str
    """`algorithm:hex` of the whole file. It keys the caches, however much was downloaded."""
    download: Download
    fetched_sha256: str
    verified: bool = False


class Clip(Record):
    clip_id: str
    group: str
    source: str
    filename: str
    start_frame: int
    end_frame: int
    start_sec: float
    end_sec: float
    file_offset: int = 0
    """The frame of the file at which the video starts. Only episodes have one."""

    @property
    def video_key(self) -> tuple[str, str]:
        return self.source, self.filename

    @property
    def span(self) -> Span:
        return Span(self.start_frame, self.end_frame)

    @property
    def file_span(self) -> Span:
        return Span(self.start_frame + self.file_offset, self.end_frame + self.file_offset)

    def footage_in(self, content: str) -> str:
        """Names the pictures behind the clip, whatever the key and the media settings."""
        return "f" + files.digest(content, self.file_span)[:15]


class Rejection(Record):
    source: str
    filename: str
    clip_id: str | None = None
    reason: str
    transient: bool = False
    """Whether another try may go better, as after a timeout."""

    @classmethod
    def of(cls, video: tuple[str, str], error: MediaError, clip_id: str | None = None) -> Self:
        return cls(
            source=video[0],
            filename=video[1],
            clip_id=clip_id,
            reason=str(error),
            transient=isinstance(error, TransientMediaError),
        )


class Plan(Record):
    """What `fetch` found. It holds no label from the sheet, so a label edit leaves it alone."""

    videos: list[Video]
    holdings: list[Holding | None]
    """One for each video; None where its file could not be read."""
    clips: list[Clip]
    rejections: list[Rejection]
    bound: bool = False
    """Whether the dataset's bindings were kept when this was planned. Version 0.1 kept none."""

    def held(self) -> dict[tuple[str, str], tuple[Video, Holding]]:
        pairs = zip(self.videos, self.holdings, strict=True)
        return {video.key: (video, holding) for video, holding in pairs if holding}


class Cut(Record):
    """What cutting one span made. Frame numbers count from the start of the span."""

    files: dict[str, str]
    """SHA-256 by file name."""
    frame_samples: list[int]
    tile_samples: list[int]
    video_frames: int
    width: int
    height: int
    corrections: list[str]
    """What was done to the picture, in words for the manifest."""


class Entry(Clip):
    """A line of the private ledger. Frame numbers count from the start of the video."""

    source_revision: str | None
    source_checksum: str
    declared_checksum: str | None
    fetched_sha256: str
    download: Download
    checksum_verified: bool
    sampled_frames: list[int]
    filmstrip_frames: list[int]
    video_frames: int
    width: int
    height: int
    corrections: list[str]
    files: dict[str, str]

    @property
    def footage(self) -> str:
        return self.footage_in(self.source_checksum)


class Terms(Record):
    """On what terms, and with what credit, some of a source's footage is used."""

    source: str
    license: str
    """The strictest of `licenses`."""
    licenses: tuple[str, ...]
    """Every licence whose duties apply."""
    stated: str | None
    declared: Evidence | None
    credit: str | None
    copyright: str | None
    notice: str | None
    url: str | None
    doi: str | None
    revision: str | None
    paper_doi: str | None
    citation: str | None
    generated: bool


@dataclass(frozen=True)
class Item:
    """A prepared clip that has every label, and so goes into the release."""

    entry: Entry
    video: Video
    labels: dict[str, Label]
    context: dict[str, str]
    terms: Terms

    @property
    def clip_id(self) -> str:
        return self.entry.clip_id

    @property
    def split(self) -> str:
        return self.video.puzzle.split if self.video.puzzle else "test"


class Finding(Record):
    check: str
    level: Level
    message: str
    fix: str = ""
    clips: list[str] = []
    figures: dict[str, float] = {}


class Agreement(Record):
    """Between graders, on one task. `kappa` is the value of `statistic`, or None if undefined."""

    graders: list[str]
    n: int
    agreement: float | None = None
    agreement_interval: tuple[float, float] | None = None
    statistic: Literal["cohen_kappa", "krippendorff_alpha"]
    kappa: float | None = None
    interval: tuple[float, float] | None = None
    confusion: dict[str, dict[str, int]] = {}
    disagreements: dict[str, dict[str, str]] = {}

    def beyond_chance(self) -> str:
        name = "Cohen's kappa" if self.statistic == "cohen_kappa" else "Krippendorff's alpha"
        if self.kappa is None or self.interval is None:
            return f"{name} is undefined, as only one class was used"
        low, high = self.interval
        return f"{name} is {self.kappa:.2f} (95% interval {low:.2f} to {high:.2f})"
