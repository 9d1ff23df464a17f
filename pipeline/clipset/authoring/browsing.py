"""Looking through a whole video. Only the frames that are asked for are fetched and decoded."""

import math
import tempfile
from fractions import Fraction
from functools import lru_cache
from pathlib import Path

import numpy as np

from clipset.base.tiles import encoded
from clipset.building.cutting import index_of
from clipset.building.footage import Shelf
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


def frame(shelf: Shelf, key: VideoKey, number: int, side: int) -> bytes:
    """One exact frame as a JPEG. It is cropped as its source says, but not blurred."""
    reel = shelf.reel(key, [Span(number, number + 1)])
    index, wanted = index_of(reel.footage, reel.index), [reel.offset + number]
    (picture,) = upright_pictures(reel.footage, index, wanted, side, _crop(shelf, key))
    return encoded(picture, "JPEG", quality=JPEG_QUALITY)


def thumbnail(shelf: Shelf, key: VideoKey, number: int) -> bytes:
    """A small picture. A keyframe just before `number` is taken, as it is quick to decode."""
    reel = shelf.reel(key)
    index = index_of(reel.footage, reel.index)
    is_key = index.table["key"][index.packet_of_frame] if index.by_packet else index.table["key"]
    earliest = max(0, number - int(len(reel.timeline) * THUMBNAIL_SLACK))
    near = np.flatnonzero(is_key[reel.offset + earliest : reel.offset + number + 1])
    return frame(shelf, key, earliest + int(near[-1]) if len(near) else number, THUMBNAIL_SIDE)


def piece_frames(timeline: Timeline) -> int:
    """How many frames make a piece that is converted without a long wait."""
    return math.ceil(len(timeline) * PIECE_SECONDS / max(timeline.duration, Fraction(1)))


def playable(shelf: Shelf, key: VideoKey, span: Span) -> bytes:
    """These frames as an MP4 that any browser plays. They keep their times."""
    reel = shelf.reel(key, [span])
    in_file = Span(reel.offset + span.start, reel.offset + span.end)
    return _converted(reel.footage, reel.index, reel.content, in_file, _crop(shelf, key))


@lru_cache(maxsize=32)
def _converted(
    footage: Footage, index: Path | Fraction, _content: str, span: Span, crop: Crop | None
) -> bytes:
    with tempfile.TemporaryDirectory(prefix="clipset-") as temporary:
        folder = Path(temporary, "piece")
        cut(footage, index_of(footage, index), {folder: span}, QUICK_VIDEO, crop)
        return (folder / names.VIDEO).read_bytes()


def view_of(shelf: Shelf, key: VideoKey, number: int) -> View:
    """Which part of this frame's picture is published."""
    reel = shelf.reel(key, [Span(number, number + 1)])
    return _view(reel.footage, reel.index, reel.content, reel.offset + number, _crop(shelf, key))


@lru_cache(maxsize=256)
def _view(
    footage: Footage, index: Path | Fraction, _content: str, number: int, crop: Crop | None
) -> View:
    (decoded,) = read_frames(footage, index_of(footage, index), [number])
    return Geometry.of(decoded.frame, decoded.pixel_aspect, crop).view


def _crop(shelf: Shelf, key: VideoKey) -> Crop | None:
    return shelf.workspace.dataset.sources[key[0]].crop
