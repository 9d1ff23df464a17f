"""A dataset's whole videos, each downloaded and indexed when it is first needed."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import NamedTuple

from clipset.base import files
from clipset.base.console import notice
from clipset.base.libraries import decoder_versions
from clipset.base.text import count, megabytes
from clipset.base.workers import Pool
from clipset.building.cutting import PIXELS_A_TIMEOUT, index_of
from clipset.building.planner import Planner
from clipset.building.spans import planned_clip, window_spans
from clipset.errors import MediaError
from clipset.media.footage import Footage
from clipset.media.scan import REVISION, Scan, scan
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.questions.bindings import VideoKey
from clipset.records import REJECTIONS_SHOWN, Clip, LocalCopy, Span, Video
from clipset.sources.listing import list_videos
from clipset.sources.storage.store import Store

FRAMES_A_PART = 3000


@dataclass(frozen=True)
class Stream:
    """One whole video, and the file that it lies in."""

    video: Video
    footage: Footage
    index: Path | Fraction
    copy: LocalCopy
    timeline: Timeline
    offset: int
    pixels: int

    @classmethod
    def of(cls, store: Store, video: Video) -> "Stream":
        """The stream of a video that the store has opened."""
        copy, fetched = store.copy(video), store.fetched
        assert copy
        index = video.still_rate if video.stills else fetched.index_path(copy, video)
        return cls(
            video,
            fetched.footage(video, copy),
            index,
            copy,
            *fetched.locate(video, copy),
            fetched.index(video, copy).pixels,
        )

    @property
    def content(self) -> str:
        return self.copy.content

    @property
    def span_in_file(self) -> Span:
        """The frames of the file that belong to this video."""
        return Span(self.offset, self.offset + len(self.timeline))

    def clip(self, workspace: Workspace, span: Span) -> Clip:
        return planned_clip(workspace.project.ids, self.video, self.timeline, self.offset, span)

    def parts(self) -> list[Span]:
        """The video's frames in parts. Each is scanned and cached alone, to limit memory."""
        start, end = self.span_in_file
        return [Span(at, min(at + FRAMES_A_PART, end)) for at in range(start, end, FRAMES_A_PART)]

    def cache(self, folder: Path, part: Span, *recipe: object) -> Path:
        key = files.digest(self.content, self.span_in_file, part, self.video.stream_rate, *recipe)
        return folder / f"{key[:32]}.npz"


class Library:
    """Many videos that are opened at once, with the planner that has read the sheets for them."""

    def __init__(
        self,
        workspace: Workspace,
        pool: Pool,
        wanted: Callable[[Video], bool] = lambda _: True,
        *,
        whole: bool = True,
        listed: list[Video] | None = None,
    ) -> None:
        """Download and index the videos. No stage has to run first. Hold the dataset's lock.

        Without `whole`, only the index of a remote file is fetched, where the server allows that.
        `listed` are the dataset's videos, if the caller has listed them already.
        """
        self.workspace, self.pool = workspace, pool
        self.planner = planner = Planner(workspace, listed or list_videos(workspace, pool))
        planner.check_sheets()
        videos = [video for video in planner.available if wanted(video)]
        store = Store(workspace, pool, videos, () if whole else {video.key for video in videos})
        absent = {
            v.path: v.remote.size for v in videos if v.remote and not store.fetched.path(v).exists()
        }
        if absent and whole:
            most = megabytes(sum(absent.values()))
            notice(
                f"Searching takes whole videos: up to {most} will be downloaded, from "
                f"{count(len(absent), 'file')}."
            )

        def needed() -> list[Clip]:
            planner.plan(videos, store.copy, store.error)
            self.streams = [Stream.of(store, v) for v in videos if v.key in planner.timelines]
            return [
                self.clip(stream, Span(0, len(stream.timeline))) for stream in self.streams if whole
            ]

        store.get(videos, needed)
        planner.check_sheets()
        for rejection in planner.rejections[:REJECTIONS_SHOWN]:
            notice(f"Passed over {rejection.source}/{rejection.filename}: {rejection.reason}.")

    def clip(self, stream: Stream, span: Span) -> Clip:
        return stream.clip(self.workspace, span)

    def chosen_clips(self) -> list[Clip]:
        """The spans in the sheet and the sources' windows, even if nothing is asked of them."""
        found, clips = self.planner.found_spans(), []
        for stream in self.streams:
            window = self.workspace.dataset.sources[stream.video.source].window
            windows = window_spans(window, stream.video, stream.timeline) if window else []
            clips += [self.clip(stream, span) for span in found[stream.video.key].union(windows)]
        return clips

    def scans(self, streams: list[Stream]) -> Iterator[tuple[Stream, Callable[[], Iterator[Scan]]]]:
        """Each stream that can be read, with a function that yields the scans of its parts."""

        def path(stream: Stream, part: Span) -> Path:
            return stream.cache(self.workspace.scans, part, REVISION, decoder_versions())

        def read(stream: Stream) -> Iterator[Scan]:
            return (Scan.read(path(stream, part)) for part in stream.parts())

        jobs = [
            _Scanning(stream, part, path(stream, part))
            for stream in streams
            for part in stream.parts()
            if not path(stream, part).exists()
        ]
        failed = {}
        for position, outcome in self.pool.run("Looking through the videos", jobs):
            if isinstance(outcome, MediaError):
                failed[jobs[position].stream.video.key] = outcome
        for (source, name), error in failed.items():
            notice(f"Passed over {source}/{name}: {error}.")
        return (
            (stream, partial(read, stream)) for stream in streams if stream.video.key not in failed
        )


@dataclass(frozen=True)
class _Scanning:
    stream: Stream
    part: Span
    path: Path

    @property
    def patience(self) -> float:
        return 1 + self.stream.pixels * (self.part.end - self.part.start) / PIXELS_A_TIMEOUT

    def __call__(self) -> None:
        footage = self.stream.footage
        scan(
            footage, index_of(footage, self.stream.index), self.part, self.stream.span_in_file
        ).save(self.path)


class _Opened(NamedTuple):
    store: Store
    stream: Stream
    state: str

    def is_current(self) -> bool:
        """A build deletes the indexes that it does not use, and a user may replace a file."""
        footage, index = self.stream.footage, self.stream.index
        has_index = not isinstance(index, Path) or index.exists()
        return has_index and footage.path.exists() and footage.state() == self.state


class StreamCache:
    """Videos that are opened one at a time, when they are first asked for.

    Threads may share it. Do not hold the dataset's lock, which it takes to open a video.
    """

    def __init__(self, workspace: Workspace, pool: Pool, videos: Iterable[Video]) -> None:
        self.workspace, self._pool = workspace, pool
        self.videos = {video.key: video for video in videos}
        self._opened: dict[VideoKey, _Opened] = {}
        self._opening = threading.Lock()

    def stream(self, key: VideoKey, spans: Sequence[Span] = ()) -> Stream:
        """The video, ready for decoding the frames of `spans`."""
        opened = self._opened.get(key)
        if (
            opened
            and opened.is_current()
            and not (spans and opened.stream.copy.download == "ranges")
        ):
            return opened.stream
        with self._opening, self.workspace.locked():
            try:
                self._opened[key] = self._open(self.videos[key], spans)
            except MediaError as error:
                raise MediaError(f"{key[1]}: {error}.") from None
            return self._opened[key].stream

    def _open(self, video: Video, spans: Sequence[Span]) -> _Opened:
        workspace, opened = self.workspace, self._opened.get(video.key)
        if opened and opened.is_current():
            store = opened.store
        else:
            store = Store(workspace, self._pool, [video], {video.key})

        def needed() -> list[Clip]:
            if error := store.error(video):
                raise error
            return [Stream.of(store, video).clip(workspace, span) for span in spans]

        store.get([video], needed)
        stream = Stream.of(store, video)
        return _Opened(store, stream, stream.footage.state())
