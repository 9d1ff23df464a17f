"""The work that goes to the workers: taking the clips' fingerprints, and searching one track."""

import io
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np

from clipset.base import files
from clipset.base.record import Record
from clipset.checks.overlap.folder import FootageFile, Frames, timed_frames
from clipset.errors import MediaError, TransientMediaError
from clipset.media.fingerprint import (
    RATE,
    SIDE,
    Fingerprint,
    FingerprintIndex,
    Match,
    framings,
    small_pictures,
)
from clipset.media.footage import open_container, read_photo

CHUNK, CARRIED = 120 * RATE, 10 * RATE
"""A long video is searched in parts, each of which begins with the end of the one before."""
FOOTAGE_SIDE = 3 * SIDE
"""Enough is then left of a wide picture between the bars of a phone's tall one."""
BYTES_A_TIMEOUT = 2_000_000


class Searched(Record):
    matches: list[Match] = []
    fault: str | None = None
    is_transient: bool = False


def clip_frames(name: str, data: bytes) -> Frames:
    """The frames of a release's video or picture."""
    if not name.endswith(".mp4"):
        yield 1 / RATE, read_photo(Path(name), io.BytesIO(data))
        return
    with open_container(io.BytesIO(data), format="mp4") as container:
        container.streams.video[0].codec_context.thread_count = 1
        yield from timed_frames(container, container.streams.video[0])


@dataclass(frozen=True)
class Fingerprinting:
    name: str
    data: bytes

    @property
    def patience(self) -> float:
        return 1 + len(self.data) / BYTES_A_TIMEOUT

    def __call__(self) -> tuple[Fingerprint, float]:
        """The clip's fingerprint, and its width over its height."""
        frames = clip_frames(self.name, self.data)
        first = next(frames)
        pictures = np.array(list(small_pictures(chain([first], frames))), np.uint8)
        return pictures.reshape(-1, SIDE, SIDE), first[1].width / first[1].height


@dataclass(frozen=True)
class Searching:
    clips: Path
    """The file that holds the clips' fingerprints. Its name changes with the release."""
    track: FootageFile

    @property
    def patience(self) -> float:
        with suppress(OSError):
            return 2 + self.track.path.stat().st_size / BYTES_A_TIMEOUT
        return 1

    def __call__(self) -> Searched:
        index, lengths = _index_of(self.clips)
        found: list[Match] = []
        faults: list[MediaError] = []
        undecided: set[int] = set()
        for start, footage in _chunks(self.track, faults):
            for match in index.search(footage, lambda clip: clip not in undecided):
                found.append(match._replace(start=start + match.start))
                # One sight of its scene is enough to leave a still clip undecided.
                if not match.is_certain and lengths[match.clip] > 1:
                    undecided.add(match.clip)
        best: list[Match] = []
        for match in sorted(found, key=lambda match: (match.is_certain, match.likeness))[::-1]:
            reach = lengths[match.clip] if match.is_certain else np.inf
            if not any(b.clip == match.clip and abs(b.start - match.start) < reach for b in best):
                best.append(match)
        is_transient = any(isinstance(fault, TransientMediaError) for fault in faults)
        return Searched(matches=best, fault=next(map(str, faults), None), is_transient=is_transient)


def _chunks(track: FootageFile, faults: list[MediaError]) -> Iterator[tuple[int, Fingerprint]]:
    def pictures() -> Iterator[Fingerprint]:
        try:
            yield from small_pictures(track.frames(), FOOTAGE_SIDE)
        except MediaError as error:
            faults.append(error)

    stream, start, carried = pictures(), 0, list[Fingerprint]()
    while new := list(islice(stream, CHUNK)):
        yield start, np.array(chunk := carried + new)
        carried = chunk[-CARRIED:]
        start += len(chunk) - len(carried)


def save_fingerprints(path: Path, clips: list[tuple[Fingerprint, float]]) -> None:
    pictures, aspects = zip(*clips, strict=True)
    with files.replacing(path) as temporary:
        lengths = list(map(len, pictures))
        np.savez(temporary, pictures=np.concatenate(pictures), lengths=lengths, aspects=aspects)


@lru_cache(1)
def _index_of(path: Path) -> tuple[FingerprintIndex, list[int]]:
    with np.load(path) as saved:
        lengths, aspects = saved["lengths"].tolist(), saved["aspects"]
        clips = np.split(saved["pictures"], np.cumsum(lengths)[:-1])
    index = FingerprintIndex(
        clips.__getitem__, len(clips), lambda clip, own: framings(own, aspects[clip])
    )
    return index, lengths
