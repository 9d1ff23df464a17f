"""A source's video: where it comes from, under which terms, and the project's copy of it."""

from fractions import Fraction
from typing import Literal

from pydantic import AliasChoices, Field

from clipset.base.network import Remote
from clipset.base.record import Record
from clipset.records.label import Label
from clipset.records.names import Row
from clipset.records.question import OwnQuestion

Download = Literal["local", "whole", "ranges"]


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
    """Width times height, as the dataset's metadata declares it."""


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
    """The frame rate from params, for a bare stream that has no frame rate of its own."""
    fault: str | None = None
    """Why the video cannot be used, if the source's metadata already shows that."""
    remote: Remote | None = None
    episode: Episode | None = None
    own_question: OwnQuestion | None = Field(
        default=None, validation_alias=AliasChoices("own_question", "puzzle")
    )
    origin: Origin
    labels: dict[str, Label] = {}
    """Labels that come with the source."""
    questions: tuple[Row, ...] = ()
    """Questions that come with the source, as rows of a questions file."""
    cells: dict[str, str] = {}
    """Context that comes with the source, by column."""
    moments: tuple[int, ...] | None = None
    """The frames on which its windows are centred, if the source chose them."""
    holding: dict[str, tuple[tuple[int, int], ...]] = {}
    """For a task or context column that is yes or no by clip: the frames in which it is yes."""

    @property
    def key(self) -> tuple[str, str]:
        return self.source, self.name


class LocalCopy(Record):
    """What the project holds of a video's file, and how far that was verified."""

    content: str
    """`algorithm:hex` of the whole file. It keys the caches, however much was downloaded."""
    download: Download
    fetched_sha256: str
    verified: bool = False


class Terms(Record):
    """The licence and the credit under which footage from a source is used."""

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
