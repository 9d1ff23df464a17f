"""The clips that `fetch` found, and the videos that gave none."""

from typing import Self

from pydantic import AliasChoices, Field

from clipset.base.record import Record
from clipset.errors import MediaError, TransientMediaError
from clipset.records.clip import Clip
from clipset.records.video import LocalCopy, Video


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
