"""Looking through a whole video. Only the frames that are asked for are fetched and decoded."""

import math
import tempfile
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np

from clipset.base.tiles import encoded
from clipset.building.cutting import index_of
from clipset.building.footage import StreamCache
from clipset.media.cut import cut
from clipset.media.decode import read_frames
from clipset.media.footage import Footage
from clipset.media.picture import Geometry, upright_pictures
from clipset.media.timeline import Timeline
from clipset.questions.bindings import VideoKey
from clipset.records import Span, View, names
from clipset.records.settings import Crop, Media

THUMBNAIL_SIDE, JPEG_QUALITY = 160, 85
THUMBNAIL_SLACK = 0.01
"""How far before its place a thumbnail may be taken, as a share of the video."""
PIECE_SECONDS, MOST_PIECES = 4, 4
QUICK_VIDEO = Media().model_copy(
    update={"video": True, "frames": 0, "filmstrip": "1x1", "fps": None}
    | {"max_side": 640, "crf": 26, "preset": "ultrafast"}
)


def frame(stream_cache: StreamCache, key: VideoKey, number: int, side: int) -> bytes:
    """One exact frame as a JPEG. It is cropped as its source says, but not blurred."""
    stream = stream_cache.stream(key, [Span(number, number + 1)])
    index, wanted = index_of(stream.footage, stream.index), [stream.offset + number]
    (picture,) = upright_pictures(stream.footage, index, wanted, side, _crop(stream_cache, key))
    return encoded(picture, "JPEG", quality=JPEG_QUALITY)


def thumbnail(stream_cache: StreamCache, key: VideoKey, number: int) -> bytes:
    """A small picture. A keyframe just before `number` is taken, as it is quick to decode."""
    stream = stream_cache.stream(key)
    index = index_of(stream.footage, stream.index)
    is_key = index.table["key"][index.packet_of_frame] if index.by_packet else index.table["key"]
    earliest = max(0, number - int(len(stream.timeline) * THUMBNAIL_SLACK))
    near = np.flatnonzero(is_key[stream.offset + earliest : stream.offset + number + 1])
    return frame(
        stream_cache, key, earliest + int(near[-1]) if len(near) else number, THUMBNAIL_SIDE
    )


def piece_frames(timeline: Timeline) -> int:
    """How many frames make a piece that is converted without a long wait."""
    return math.ceil(len(timeline) * PIECE_SECONDS / max(timeline.duration, Fraction(1)))


def playable(stream_cache: StreamCache, key: VideoKey, span: Span) -> bytes:
    """These frames as an MP4 that any browser plays. They keep their times."""
    stream = stream_cache.stream(key, [span])
    in_file = Span(stream.offset + span.start, stream.offset + span.end)
    return _converted(
        stream.footage, stream.index, stream.content, in_file, _crop(stream_cache, key)
    )


@lru_cache(maxsize=32)
def _converted(
    footage: Footage, index: Path | Fraction, _content: str, span: Span, crop: Crop | None
) -> bytes:
    with tempfile.TemporaryDirectory(prefix="clipset-") as temporary:
        folder = Path(temporary, "piece")
        cut(footage, index_of(footage, index), {folder: span}, QUICK_VIDEO, crop)
        return (folder / names.VIDEO).read_bytes()


def view_of(stream_cache: StreamCache, key: VideoKey, number: int) -> View:
    """Which part of this frame's picture is published."""
    stream = stream_cache.stream(key, [Span(number, number + 1)])
    return _view(
        stream.footage,
        stream.index,
        stream.content,
        stream.offset + number,
        _crop(stream_cache, key),
    )


@lru_cache(maxsize=256)
def _view(
    footage: Footage, index: Path | Fraction, _content: str, number: int, crop: Crop | None
) -> View:
    (decoded,) = read_frames(footage, index_of(footage, index), [number])
    return Geometry.of(decoded.frame, decoded.pixel_aspect, crop).view


def _crop(stream_cache: StreamCache, key: VideoKey) -> Crop | None:
    return stream_cache.workspace.dataset.sources[key[0]].crop
