"""Reading someone else's footage from start to end: plain files and LeRobot datasets."""

import io
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import av
from av import VideoFrame

from clipset.base import files
from clipset.errors import ClipsetError, MediaError
from clipset.media.footage import (
    PHOTO_SUFFIXES,
    VIDEO_SUFFIXES,
    Footage,
    open_video,
    read_photo,
)
from clipset.sources.lerobot.metadata import Metadata, shards_in

Frames = Iterator[tuple[float, VideoFrame]]
"""Each frame with the second at which it leaves the screen."""
USUAL_RATE, ROWS_A_BATCH = 25, 64


class FootageFile(NamedTuple):
    """One run of pictures: a video, a photo, or a camera in a LeRobot dataset's table."""

    folder: Path
    file: str
    column: str = ""
    fps: float = 0

    @property
    def path(self) -> Path:
        return self.folder / self.file

    @property
    def is_photo(self) -> bool:
        return self.file.lower().endswith(PHOTO_SUFFIXES)

    def frames(self, start: float = 0) -> Frames:
        """The frames from `start` on, and perhaps some before it."""
        if self.is_photo:
            yield 0.1, read_photo(self.path)
        elif self.column:
            yield from self._rows(start)
        else:
            with open_video(Footage(self.path)) as (container, stream):
                yield from timed_frames(container, stream, start)

    def _rows(self, start: float) -> Frames:
        import pyarrow.parquet

        try:
            batches = pyarrow.parquet.ParquetFile(self.path).iter_batches(
                ROWS_A_BATCH, columns=[self.column], use_threads=False
            )
            cells = (cell for batch in batches for cell in batch[self.column].to_pylist())
            for number, cell in enumerate(cells, 1):
                if number / self.fps > start:
                    yield number / self.fps, read_photo(self.path, io.BytesIO(cell["bytes"]))
        except (pyarrow.ArrowException, OSError, KeyError, TypeError) as error:
            raise MediaError(f"its pictures cannot be read ({error})") from None

    def episode_at(self, seconds: float) -> int | None:
        """The number of the LeRobot episode that plays then, if the file belongs to one."""
        if not (metadata := _dataset_of(self.path.parent)):
            return None
        file, clock = self.path.relative_to(metadata.folder).as_posix(), 0.0
        cameras = [camera for camera in metadata.cameras if self.column in ("", camera.key)]
        try:
            tracks = [track for track in metadata.tracks(cameras) if track.file == file]
        except (ClipsetError, OSError, KeyError, ValueError):
            return None
        for track in sorted(tracks, key=lambda track: (track.from_seconds, track.episode)):
            clock = (clock if self.column else track.from_seconds) + track.length / metadata.fps
            if seconds < clock:
                return track.episode
        return None


def timed_frames(container: Any, stream: Any, start: float = 0) -> Frames:
    """Decode a stream. Damage is passed over, and raised once the rest has been read."""
    step, origin = 1 / float(stream.guessed_rate or USUAL_RATE), None
    held, clock, fault = None, 0.0, None
    try:
        if start > 1 and stream.start_time is not None:
            origin = float(stream.start_time * stream.time_base)
            container.seek(stream.start_time + int((start - 1) / stream.time_base), stream=stream)
        for packet in container.demux(stream):
            try:
                decoded = packet.decode()
            except av.FFmpegError as error:
                decoded, fault = [], error
            for frame in decoded:
                time = (origin or 0) + clock + step if frame.pts is None else frame.time
                if origin is None or time - origin < clock - 1:  # Joined files start again.
                    origin = time - (clock + step if held else 0)
                clock = time - origin
                if held:
                    yield clock, held
                held = frame
    except av.FFmpegError as error:
        fault = error
    if held:
        yield clock + step, held
    if fault or not held:
        raise MediaError(f"it is damaged ({fault.strerror if fault else 'no frame decodes'})")


def tracks_in(folder: Path, others: Counter[str], closed: list[str]) -> Iterator[FootageFile]:
    """The footage below a folder. `others` counts the other files by suffix, and `closed`
    gets the subfolders that may not be read.
    """
    for file in files.walk(folder, on_unreadable=closed.append):
        path = folder / file
        if file.lower().endswith((*VIDEO_SUFFIXES, *PHOTO_SUFFIXES)):
            yield FootageFile(folder, file)
        elif not (metadata := _dataset_of(path.parent)):
            others[path.suffix.lower() or path.name] += 1
        elif path.suffix == ".parquet" and not path.is_relative_to(metadata.folder / "meta"):
            in_table = (camera.key for camera in metadata.cameras if camera.in_table)
            yield from (FootageFile(folder, file, column, metadata.fps) for column in in_table)


@lru_cache(32)
def _dataset_of(folder: Path) -> Metadata | None:
    """The LeRobot dataset in which a folder lies."""
    try:
        return Metadata(folder, shards_in(folder))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return _dataset_of(folder.parent) if folder.parent != folder else None
