"""Getting as much of each video's file as the clips need, and finding it again."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from pathlib import Path
from typing import Literal

import numpy as np

from clipset.base import download, files
from clipset.base.console import progress
from clipset.base.libraries import decoder_versions
from clipset.base.workers import Pool
from clipset.errors import ClipsetError, MediaError, TransientMediaError
from clipset.media.footage import ALPHA_SUFFIXES, BARE_SUFFIXES, MP4_SUFFIXES, Footage, list_pieces
from clipset.media.index import FRAME, Index
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.records import Clip, LocalCopy, Span, Video
from clipset.sources.storage import jobs, ranges
from clipset.sources.storage.jobs import Confirming, Indexing

TYPICAL_PHOTO_PIXELS = 12_000_000
SMALL_FILE_BYTES = 1_000_000
SMALL_MEMBER_BYTES = 100_000_000
"""Up to this size a zip's member is read whole, because its CRC covers only the whole."""
MOST_OF_A_FILE = 0.85
INDEXED_BYTES_A_TIMEOUT = 10_000_000


class Checksums:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._known = files.read_cached_json(workspace.checksums)

    def of(self, path: Path, algorithm: str = "sha256") -> str:
        key = f"{algorithm}:{self._workspace.project.relative(path)}"
        state = files.state(path)
        if self._known.get(key, [None])[0] != state:
            self._known[key] = [state, files.checksum(path, algorithm)]
        return str(self._known[key][1])

    def save(self) -> None:
        files.write_json(self._workspace.checksums, dict(sorted(self._known.items())))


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
        span = jobs.span_in(timeline, video.episode) if video.episode else None
        return (timeline.part(span), span.start) if span else (timeline, 0)


def stills_index(count: int, rate: Fraction) -> Index:
    return Index(Timeline.steady(count, rate), np.empty(0, FRAME), TYPICAL_PHOTO_PIXELS)


@dataclass(eq=False)
class _File:
    """One file, which several episodes may share."""

    video: Video
    wanted: Literal["whole", "ranges"] = "whole"
    copy: LocalCopy | None = None
    fault: MediaError | None = None
    state: str | None = None
    """The state of a local file when its checksum was taken."""


class Store:
    def __init__(
        self,
        workspace: Workspace,
        pool: Pool,
        videos: list[Video],
        cut: Collection[tuple[str, str]],
    ) -> None:
        """`cut` names the videos of which only parts are wanted."""
        self._workspace, self._pool = workspace, pool
        self.fetched = FetchedFiles(workspace)
        self._checksums = Checksums(workspace)
        self._files = {(video.path, video.stills): _File(video) for video in videos}
        for video in videos:
            shared = video.episode is not None and video.episode.file_share < 1
            if (video.key in cut or shared) and self._ranges_may_serve(video):
                self._file(video).wanted = "ranges"

    def copy(self, video: Video) -> LocalCopy | None:
        file = self._file(video)
        return None if file.fault or video.fault else file.copy

    def error(self, video: Video) -> MediaError | None:
        return MediaError(video.fault) if video.fault else self._file(video).fault

    def open(self, videos: Iterable[Video], *, whole_downloads: bool = True) -> None:
        """Download and index enough of these videos to plan their clips."""
        chosen = list(dict.fromkeys(self._file(video) for video in videos if not video.fault))
        try:
            while pending := [file for file in chosen if not (file.copy or file.fault)]:
                with progress("Reading sources", len(pending)) as advance:
                    download.in_parallel(
                        partial(self._find_copy, file, advance) for file in pending
                    )
                if whole_downloads:
                    self._download_whole([f for f in pending if not (f.copy or f.fault)])
                self._index([file for file in pending if file.copy and not file.video.stills])
                if not whole_downloads:
                    break
        finally:
            self._checksums.save()

    def bytes_to_fetch(self, videos: list[Video], clips: list[Clip]) -> dict[str, int]:
        """Bytes left to download, by source. Episodes without an index are estimated by length."""
        spans = self._spans_by_file(videos, clips)
        seconds: dict[tuple[str, str], float] = defaultdict(float)
        for clip in clips:
            seconds[clip.video_key] += clip.end_sec - clip.start_sec
        shares: dict[_File, float] = defaultdict(float)
        for video in videos:
            if episode := video.episode:
                used = min(1.0, seconds[video.key] * episode.fps / max(1, episode.length))
                shares[self._file(video)] += episode.file_share * used
        sizes: dict[str, int] = defaultdict(int)
        for file in self._files.values():
            if not (remote := file.video.remote) or self.fetched.path(file.video).exists():
                continue
            size = remote.size
            if file.copy:
                size = ranges.size_of(self._requests(file, spans[file]))
            elif file.wanted == "ranges" and file.video.episode:
                held = sum(p.end - p.start for p in list_pieces(self.fetched.pieces(file.video)))
                size = max(0, round(remote.size * shares[file]) - held)
            sizes[file.video.source] += remote.size if size > MOST_OF_A_FILE * remote.size else size
        return sizes

    def get(self, videos: list[Video], plan: Callable[[], list[Clip]]) -> None:
        """Open the videos, and fetch the frames of the clips that `plan` then gives.

        `plan` is called again whenever a file has to be downloaded whole after all.
        """
        self.open(videos)
        while not self._fetch_clips(videos, plan()):
            self.open(videos)

    def _fetch_clips(self, videos: list[Video], clips: list[Clip]) -> bool:
        """Fetch the clips' ranges. False if a file must be downloaded whole and planned again."""
        spans = self._spans_by_file(videos, clips)
        partial_files = [
            file
            for file in self._files.values()
            if file.copy and file.copy.download == "ranges" and spans[file]
        ]
        requests = []
        for file in partial_files:
            assert file.video.remote
            lacking = self._requests(file, spans[file])
            if ranges.size_of(lacking) > MOST_OF_A_FILE * file.video.remote.size:
                self._give_up_ranges(file)
            else:
                requests += [(file, request) for request in lacking]
        total = ranges.size_of(request for _, request in requests)
        with progress("Downloading clips", total, in_bytes=True) as advance:
            download.in_parallel(partial(self._fetch_range, *pair, advance) for pair in requests)
        for file in partial_files:
            if file.copy:
                file.copy = self._pieces_held(file.video)
        self._confirm([file for file in partial_files if file.copy], spans)
        self._checksums.save()
        return all(file.copy for file in partial_files)

    def _file(self, video: Video) -> _File:
        return self._files[video.path, video.stills]

    def _spans_by_file(self, videos: list[Video], clips: list[Clip]) -> dict[_File, list[Span]]:
        by_key = {video.key: video for video in videos}
        spans = defaultdict(list)
        for clip in clips:
            spans[self._file(by_key[clip.video_key])].append(clip.file_span)
        return spans

    def _ranges_may_serve(self, video: Video) -> bool:
        source = self._workspace.dataset.sources[video.source]
        has_crc = video.remote and video.remote.member and video.remote.member.crc is not None
        return bool(
            video.remote
            and video.remote.identity  # Else nothing would name the content.
            and video.remote.size > (SMALL_MEMBER_BYTES if has_crc else SMALL_FILE_BYTES)
            and video.path.lower().endswith(MP4_SUFFIXES)
            and getattr(source, "download", None) == "auto"
        )

    def _find_copy(self, file: _File, advance: Callable[[int], None]) -> None:
        video = file.video
        if not video.remote:
            try:
                file.state = Footage(self.fetched.path(video), stills=video.stills).state()
                file.copy = self.local(video)
            except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
                name = Path(error.filename).name
                file.fault = TransientMediaError(
                    f"{name} cannot be read ({error.strerror}). Restore it, or leave it out"
                )
        elif not (copy := self._whole_held(video)) and file.wanted == "ranges":
            folder = self.fetched.pieces(video)
            for piece in list_pieces(folder):
                if self._checksums.of(piece.path) != piece.sha256:
                    piece.path.unlink()
            if ranges.fetch_index(video.remote, folder):
                file.copy = self._pieces_held(video)
            else:
                file.wanted = "whole"
        else:
            file.copy = copy
        advance(1)

    def local(self, video: Video) -> LocalCopy:
        path = self.fetched.path(video)
        sums = [self._checksums.of(path / still) for still in video.stills or [""]]
        sha256 = sums[0] if len(sums) == 1 else _sha256_of_lines(sums)
        return LocalCopy(content=f"sha256:{sha256}", download="local", fetched_sha256=sha256)

    def _whole_held(self, video: Video) -> LocalCopy | None:
        path, remote = self.fetched.path(video), video.remote
        assert remote
        if not path.is_file():
            return None
        algorithm, _, declared = (remote.checksum or "").partition(":")
        if path.stat().st_size != remote.size or (
            declared and self._checksums.of(path, algorithm) != declared
        ):
            path.unlink()
            return None
        sha256 = self._checksums.of(path)
        return LocalCopy(
            content=remote.identity or f"sha256:{sha256}",
            download="whole",
            fetched_sha256=sha256,
            verified=bool(declared),
        )

    def _pieces_held(self, video: Video) -> LocalCopy:
        assert video.remote and video.remote.identity
        names = [piece.path.name for piece in list_pieces(self.fetched.pieces(video))]
        return LocalCopy(
            content=video.remote.identity, download="ranges", fetched_sha256=_sha256_of_lines(names)
        )

    def _download_whole(self, wanted: list[_File]) -> None:
        def fetch(file: _File) -> None:
            assert file.video.remote
            download.download(file.video.remote, self.fetched.path(file.video), advance)
            files.remove(self.fetched.pieces(file.video))
            file.copy = self._whole_held(file.video)

        total = sum(file.video.remote.size for file in wanted if file.video.remote)
        with progress("Downloading", total, in_bytes=True) as advance:
            download.in_parallel(partial(fetch, file) for file in wanted)

    def _requests(self, file: _File, spans: list[Span]) -> list[ranges.Range]:
        assert file.copy
        needed = ranges.needed(self.fetched.index(file.video, file.copy), spans)
        return ranges.requests_for(needed, self.fetched.pieces(file.video))

    def _fetch_range(self, file: _File, request: ranges.Range, advance: download.Advance) -> None:
        assert file.video.remote
        try:
            download.download_range(
                file.video.remote, *request, self.fetched.pieces(file.video), advance
            )
        except download.RangesIgnored:
            self._give_up_ranges(file)

    def _give_up_ranges(self, file: _File) -> None:
        file.wanted, file.copy = "whole", None

    def _confirmation(self, file: _File) -> Path:
        return self.fetched.pieces(file.video) / "confirmed"

    def _index(self, held: list[_File]) -> None:
        waiting = defaultdict(list)
        for file in held:
            assert file.copy
            path = self.fetched.index_path(file.copy, file.video)
            if not Index.cached(path):
                waiting[path].append(file)
        jobs = []
        for path, (file, *_) in waiting.items():
            assert file.copy
            footage = self.fetched.footage(file.video, file.copy)
            size = footage.whole_size or footage.path.stat().st_size
            jobs.append(Indexing(footage, path, 1 + size / INDEXED_BYTES_A_TIMEOUT, file.state))
        for position, outcome in self._pool.run("Indexing", jobs):
            if isinstance(outcome, MediaError):
                for file in waiting[jobs[position].path]:
                    if jobs[position].footage.whole_size:
                        self._give_up_ranges(file)
                    else:
                        file.fault = outcome

    def _confirm(self, fetched: list[_File], spans: dict[_File, list[Span]]) -> None:
        """Have the decoder confirm, once a file, an index that was read from the header alone."""
        unsure = [file for file in fetched if not self._confirmation(file).exists()]
        jobs = [
            Confirming(
                self.fetched.footage(file.video, file.copy),
                self.fetched.index_path(file.copy, file.video),
                min(spans[file]),
            )
            for file in unsure
            if file.copy
        ]
        for position, agrees in self._pool.run("Checking indexes", jobs):
            if agrees is True:
                self._confirmation(unsure[position]).touch()
            else:
                self._give_up_ranges(unsure[position])


def _sha256_of_lines(lines: list[str]) -> str:
    return hashlib.sha256("".join(f"{line}\n" for line in lines).encode()).hexdigest()
