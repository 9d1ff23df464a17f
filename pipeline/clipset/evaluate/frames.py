"""Decoding the frames that a run asks for from a released video."""

import io
import pickle
import tempfile
from collections import OrderedDict
from collections.abc import Collection, Container, Mapping
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from clipset.base import files
from clipset.errors import ClipsetError
from clipset.media.encode import StillMaker
from clipset.media.picture import BT601, BT709, UNTAGGED_OR_BT601, Canvas
from clipset.media.timeline import Timeline

CLIPS_IN_MEMORY = 16


class Frame(NamedTuple):
    time: float
    jpeg: bytes


def decoded_frames(video: bytes, counts: Collection[int]) -> dict[int, list[Frame]]:
    """For each count, the frames at the centres of that many equal parts. None comes twice."""
    with av.open(io.BytesIO(video), "r") as container:
        stream = container.streams.video[0]
        packets = [packet for packet in container.demux(stream) if packet.pts is not None]
        starts = sorted(packet.pts or 0 for packet in packets)
        end = max((packet.pts or 0) + (packet.duration or 0) for packet in packets)
        timeline = Timeline(np.array([*starts, end]), Fraction(stream.time_base or 1))
        every = range(len(timeline))
        chosen = {n: every if n >= len(every) else sorted({*timeline.samples(n)}) for n in counts}
        wanted, made, maker = set[int]().union(*chosen.values()), {}, None
        pictures = (picture for packet in (*packets, None) for picture in stream.decode(packet))
        for number, picture in zip(range(max(wanted) + 1), pictures, strict=False):
            if number in wanted:
                size = picture.width, picture.height
                matrix = BT601 if picture.colorspace in UNTAGGED_OR_BT601 else BT709
                maker = maker or StillMaker(Canvas(size, matrix), size)
                made[number] = Frame(round(float(timeline.time(number)), 3), maker(picture).jpeg())
    return {count: [made[number] for number in numbers] for count, numbers in chosen.items()}


class FrameCache:
    """Decodes each clip once. It holds the last few in memory, and the `reused` ones on disk."""

    def __init__(
        self, counts: Mapping[str, Collection[int]] | None = None, reused: Container[str] = ()
    ) -> None:
        """`counts` are the numbers of frames that will be asked of each clip, if that is known."""
        self._counts, self._reused = counts or {}, reused
        self._recent: OrderedDict[str, dict[int, list[Frame]]] = OrderedDict()
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def frames(self, clip_id: str, video: bytes, count: int) -> list[Frame]:
        known, spooled = self._recent.pop(clip_id, {}), self._path(clip_id)
        if not known and spooled and spooled.exists():
            known = pickle.loads(spooled.read_bytes())
        if count not in known:
            try:
                known |= decoded_frames(video, {count, *self._counts.get(clip_id, ())})
            except (av.FFmpegError, LookupError, ValueError):
                raise ClipsetError(
                    f"The video of {clip_id} cannot be decoded. Run `clipset verify`."
                ) from None
            if spooled:
                files.write(spooled, pickle.dumps(known))
        self._recent[clip_id] = known
        if len(self._recent) > CLIPS_IN_MEMORY:
            self._recent.popitem(last=False)
        return known[count]

    def _path(self, clip_id: str) -> Path | None:
        if clip_id not in self._reused:
            return None
        self._folder = self._folder or tempfile.TemporaryDirectory()
        return Path(self._folder.name, files.digest(clip_id))
