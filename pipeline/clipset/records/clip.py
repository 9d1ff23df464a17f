"""A span of a video: as planned, as cut, as the ledger has it, and on its way into a release."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self, get_args

from pydantic import AliasChoices, Field

from clipset.base import files
from clipset.base.record import Record
from clipset.errors import MediaError, TransientMediaError
from clipset.records.label import Label
from clipset.records.question import Question
from clipset.records.video import Download, LocalCopy, Terms, Video

# The letter keeps a spreadsheet from reading an id such as 12e45 as a number.
CLIP_ID = re.compile(r"c[0-9a-f]{16}")
FACES_BLURRED = "faces blurred"
Region = tuple[int, int, int, int]
"""Left, top, right and bottom, in a clip's pixels."""


class Span(NamedTuple):
    """The frames from `start` up to, but not including, `end`."""

    start: int
    end: int


Edit = Literal["reverse", "mirror"]
EDITS: tuple[Edit, ...] = get_args(Edit)


class Excerpt(NamedTuple):
    """What is taken from a video to make one clip."""

    span: Span
    edit: Edit | None = None
    is_still: bool = False

    @property
    def variant(self) -> list[str]:
        """The words that tell this excerpt from a plain cut of the same frames."""
        return Treatment(self.edit, self.is_still).words


class Treatment(NamedTuple):
    """How the frames of a span become a clip."""

    edit: Edit | None = None
    is_still: bool = False
    is_steady: bool = False
    """Whether its frames are spaced evenly, to match the reversed clips of its source."""

    @property
    def words(self) -> list[str]:
        """The words that tell this treatment from a plain cut."""
        words = (self.edit, self.is_still and "still", self.is_steady and "steady")
        return [word for word in words if word]


PLAIN = Treatment()


class View(Record):
    """Which part of the source's picture a clip shows, before any mirroring."""

    source_size: tuple[int, int]
    """The width and height of the source's picture, upright and in square pixels."""
    kept: tuple[float, float, float, float] = (0, 0, 1, 1)
    """Left, top, right and bottom of what the crop keeps, as fractions of that picture."""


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
    edit: Edit | None = Field(default=None, exclude_if=lambda edit: not edit)
    """How the clip differs from its twin. It is never published."""
    is_still: bool = Field(default=False, exclude_if=lambda is_still: not is_still)
    """Whether it is one frame of a video, which is stored as a photo is."""

    @property
    def excerpt(self) -> Excerpt:
        return Excerpt(self.span, self.edit, self.is_still)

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
        """An id of the clip's source frames. The key and the media settings do not change it."""
        return "f" + files.digest(content, self.file_span, *self.excerpt.variant)[:15]


class CutMedia(Record):
    """What cutting one span made."""

    files: dict[str, str]
    """SHA-256 by file name."""
    video_frames: int
    width: int
    height: int
    corrections: list[str]
    """What was done to the picture, in words for the manifest."""
    faces: dict[int, list[Region]] = Field(default={}, exclude_if=lambda found: not found)
    """The regions that were blurred, by frame. These frames count from the start of the span, in
    the source's order even if the clip is reversed.
    """
    is_photo: bool = Field(default=False, exclude_if=lambda is_photo: not is_photo)
    """A photo has no video. Its filmstrip, and its only frame, are the photo itself."""
    view: View | None = Field(default=None, exclude_if=lambda view: not view)
    """Only photos and stills have one, as only they are pointed at."""


class Cut(CutMedia):
    """A line of the clip cache. Frame numbers count from the start of the span."""

    frame_samples: list[int]
    tile_samples: list[int]


class LedgerEntry(CutMedia, Clip):
    """A line of the private ledger. Frame numbers count from the start of the video."""

    source_revision: str | None
    source_checksum: str
    declared_checksum: str | None
    fetched_sha256: str
    download: Download
    checksum_verified: bool
    sampled_frames: list[int]
    filmstrip_frames: list[int]
    source_edits: list[Edit] = Field(default=[], exclude_if=lambda edits: not edits)
    """The edits that any clip of this clip's source has."""

    @property
    def clip(self) -> Clip:
        return Clip(**{name: getattr(self, name) for name in Clip.model_fields})

    @property
    def footage(self) -> str:
        return self.footage_in(self.source_checksum)

    @property
    def duration(self) -> float | None:
        return None if self.is_photo else self.end_sec - self.start_sec


class Rejection(Record):
    source: str
    filename: str
    clip_id: str | None = None
    reason: str
    transient: bool = False
    """Whether the cause is temporary, such as a timeout."""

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
    copies: list[LocalCopy | None] = Field(validation_alias=AliasChoices("copies", "holdings"))
    """The local copy of each video, or None if its file could not be read."""
    clips: list[Clip]
    rejections: list[Rejection]
    bound: bool = False
    """Whether the dataset's bindings were kept when this was planned. Version 0.1 kept none."""

    def held(self) -> dict[tuple[str, str], tuple[Video, LocalCopy]]:
        pairs = zip(self.videos, self.copies, strict=True)
        return {video.key: (video, copy) for video, copy in pairs if copy}


REJECTIONS_SHOWN = 10


@dataclass(frozen=True)
class LabelledClip:
    """A prepared clip with a label for every task, or with answered questions of its own."""

    entry: LedgerEntry
    video: Video
    labels: dict[str, Label]
    context: dict[str, str]
    terms: Terms
    group: str = ""
    split: str = "test"
    tags: Mapping[str, str] = field(default_factory=dict)
    asked: Sequence[Question] = ()
    """Every released question about this clip: those of the tasks, then the others."""

    @property
    def clip_id(self) -> str:
        return self.entry.clip_id

    @property
    def questions(self) -> list[Question]:
        """The questions that were written for this clip."""
        return [question for question in self.asked if question.task not in self.labels]
