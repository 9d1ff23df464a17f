"""A dataset's videos, each downloaded and indexed when it is first needed."""

import threading
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from clipset.base.workers import Pool
from clipset.building.footage import Reel
from clipset.building.spans import planned_clip
from clipset.errors import MediaError
from clipset.project import Workspace
from clipset.questions.bindings import VideoKey
from clipset.records import Span, Video
from clipset.sources.storage.store import Store


class _Opened(NamedTuple):
    store: Store
    reel: Reel
    state: str

    def is_current(self) -> bool:
        """A build deletes the indexes that it does not use, and a user may replace a file."""
        footage, index = self.reel.footage, self.reel.index
        has_index = not isinstance(index, Path) or index.exists()
        return has_index and footage.path.exists() and footage.state() == self.state


class Shelf:
    """Threads may share it. Do not hold the dataset's lock, which it takes to open a video."""

    def __init__(self, workspace: Workspace, pool: Pool, videos: Iterable[Video]) -> None:
        self.workspace, self._pool = workspace, pool
        self.videos = {video.key: video for video in videos}
        self._opened: dict[VideoKey, _Opened] = {}
        self._opening = threading.Lock()

    def reel(self, key: VideoKey, spans: Sequence[Span] = ()) -> Reel:
        """The video, ready for decoding the frames of `spans`."""
        opened = self._opened.get(key)
        if opened and opened.is_current() and not (spans and opened.reel.copy.download == "ranges"):
            return opened.reel
        with self._opening, self.workspace.locked():
            try:
                self._opened[key] = self._open(self.videos[key], spans)
            except MediaError as error:
                raise MediaError(f"{key[1]}: {error}.") from None
            return self._opened[key].reel

    def _open(self, video: Video, spans: Sequence[Span]) -> _Opened:
        workspace, opened = self.workspace, self._opened.get(video.key)
        if opened and opened.is_current():
            store = opened.store
        else:
            store = Store(workspace, self._pool, [video], {video.key})
        while True:
            store.open([video])
            if error := store.error(video):
                raise error
            reel = Reel.of(store, video)
            clips = [
                planned_clip(workspace.project.ids, video, reel.timeline, reel.offset, span)
                for span in spans
            ]
            if store.fetch_clips([video], clips):
                return _Opened(store, reel, reel.footage.state())
