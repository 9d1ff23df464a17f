"""Finding the bytes, index and timeline of a video that has been fetched."""

from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np

from clipset.base import files
from clipset.base.versions import decoder_versions
from clipset.errors import ClipsetError
from clipset.media.footage import ALPHA_SUFFIXES, BARE_SUFFIXES, Footage
from clipset.media.index import FRAME, Index
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.records import LocalCopy, Video
from clipset.sources.storage import episodes

TYPICAL_PHOTO_PIXELS = 12_000_000


class FetchedFiles:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._read_index = lru_cache(maxsize=8)(Index.cached)

    def path(self, video: Video) -> Path:
        return self._workspace.project.resolve(video.path)

    def pieces(self, video: Video) -> Path:
        assert video.remote
        path = self.path(video)
        return path.with_name(f"{path.name}.{files.digest(video.remote.identity)[:8]}.pieces")

    def footage(self, video: Video, copy: LocalCopy) -> Footage:
        if copy.download == "ranges" and video.remote:
            return Footage(self.pieces(video), whole_size=video.remote.size)
        return Footage(self.path(video), stills=video.stills, rate=video.stream_rate)

    def index_path(self, copy: LocalCopy, video: Video | None = None) -> Path:
        # Pieces are indexed from the header alone, so the whole file's index may differ.
        key = files.digest(copy.content, copy.download == "ranges", decoder_versions())
        if video and (video.stream_rate or video.path.lower().endswith(BARE_SUFFIXES)):
            key = files.digest(key, video.stream_rate)
        if video and video.path.lower().endswith(ALPHA_SUFFIXES):
            key = files.digest(key, "alpha")
        return self._workspace.indexes / f"{key[:32]}.index"

    def index(self, video: Video, copy: LocalCopy) -> Index:
        if video.stills:
            return stills_index(len(video.stills), video.still_rate)
        if index := self._read_index(self.index_path(copy, video)):
            return index
        raise ClipsetError(
            f"The index of {video.name} is missing. Run `clipset fetch {self._workspace.name}`."
        )

    def locate(self, video: Video, copy: LocalCopy) -> tuple[Timeline, int]:
        """The video's own timeline, and the frame of its file at which it starts."""
        timeline = self.index(video, copy).timeline
        span = episodes.span_in(timeline, video.episode) if video.episode else None
        return (timeline.part(span), span.start) if span else (timeline, 0)


def stills_index(count: int, rate: Fraction) -> Index:
    return Index(Timeline.steady(count, rate), np.empty(0, FRAME), TYPICAL_PHOTO_PIXELS)
