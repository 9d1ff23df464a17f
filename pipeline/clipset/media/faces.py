"""Finding faces with YuNet, and wiping them out."""

import math
from collections.abc import Iterable
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from clipset.errors import ClipsetError
from clipset.media.decode import read_frames
from clipset.media.footage import Footage
from clipset.media.index import Index
from clipset.media.picture import Canvas, Painter
from clipset.records import Region, Span
from clipset.records.settings import Crop

TILE, OVERLAP = 640, 96
CONFIDENCE = 0.55
CARRY_SECONDS, LEAST_CARRY = Fraction(1, 3), 2
PADDING = 0.3
FINEST = 3
"""Small faces are looked for at up to this many times the clip's size, in every such frame."""
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture."""


@cache
def detector(weights: Path) -> Any:
    import cv2

    cv2.setNumThreads(1)
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    try:
        model = cv2.FaceDetectorYN.create(str(weights), "", (TILE, TILE), CONFIDENCE)
        model.detect(np.zeros((TILE, TILE, 3), np.uint8))
    except cv2.error:
        raise ClipsetError(
            f"{weights} cannot be loaded as YuNet's weights, and nothing is published unblurred. "
            "Correct `blur.model`, or leave it out to use the publisher's."
        ) from None
    return model


def find_faces(
    weights: Path, picture: NDArray[np.uint8], sides: Iterable[int], least: float = CONFIDENCE
) -> list[Box]:
    """Find faces in a BGR picture, scaled so that its longer side is each of `sides` in turn."""
    import cv2

    boxes = []
    for side in sides:
        scale = side / max(picture.shape[:2])
        size = [max(1, round(length * scale)) for length in picture.shape[1::-1]]
        scaled = cv2.resize(
            picture, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
        )
        for left, top in product(*map(_tile_starts, size)):
            tile = np.zeros((TILE, TILE, 3), np.uint8)
            part = scaled[top : top + TILE, left : left + TILE]
            tile[: part.shape[0], : part.shape[1]] = part
            _, found = detector(weights).detect(tile)
            for x, y, width, height, *_, confidence in found.tolist() if found is not None else ():
                if confidence >= least:
                    x, y = x + left, y + top
                    boxes.append(
                        (x / size[0], y / size[1], (x + width) / size[0], (y + height) / size[1])
                    )
    return boxes


def _tile_starts(length: int) -> list[int]:
    return [*range(0, length - TILE, TILE - OVERLAP), max(0, length - TILE)]


class Tracks:
    """The faces around some frames of one span. A frame takes its neighbours' boxes too."""

    def __init__(
        self,
        footage: Footage,
        index: Index,
        span: Span,
        wanted: set[int],
        crop: Crop | None,
        side: int,
        weights: Path,
    ) -> None:
        timeline = index.timeline.part(span)
        rate = len(timeline) / (timeline.duration or 1)
        self._carry = carry = max(LEAST_CARRY, round(CARRY_SECONDS * rate))
        near = {
            n
            for number in wanted
            for n in range(max(span.start, number - carry), min(span.end, number + carry + 1))
        }
        self._boxes: dict[int, list[Box]] = {}
        painter = None
        for decoded in read_frames(footage, index, sorted(near)):
            painter = painter or Painter(
                Canvas.for_frame(decoded, crop, max(TILE, FINEST * side)), crop
            )
            picture = painter.paint(decoded).to_ndarray(format="bgr24").astype(np.uint8, copy=False)
            longest = max(painter.canvas.size)
            sides = [TILE]
            if (decoded.number - span.start) % FINEST == 0:
                if longest > 1.1 * TILE:
                    sides.append(longest)
                # The model finds a face that fills the picture only at a small size.
                sides.append(TILE // 3)
            self._boxes[decoded.number] = find_faces(weights, picture, sides)

    def regions(self, number: int, size: tuple[int, int]) -> list[Region]:
        """The regions to blur in a frame: padded, at even coordinates, and merged where they
        touch.
        """
        merged: list[Region] = []
        for near in range(number - self._carry, number + self._carry + 1):
            for box in self._boxes.get(near, ()):
                region = _padded(box, size)
                while touching := [other for other in merged if _touch(region, other)]:
                    merged = [other for other in merged if other not in touching]
                    lefts, tops, rights, bottoms = zip(region, *touching, strict=True)
                    region = (min(lefts), min(tops), max(rights), max(bottoms))
                if region[0] < region[2] and region[1] < region[3]:
                    merged.append(region)
        return sorted(merged)


def wiped(picture: VideoFrame, regions: list[Region]) -> VideoFrame:
    """A copy in which each region keeps four mean colours, and nothing else."""
    import cv2

    width, height = picture.width, picture.height
    data = picture.to_ndarray().astype(np.uint8)
    luma, colour = data[:height], data[height:].reshape(2, height // 2, width // 2)
    for left, top, right, bottom in regions:
        for plane, step in ((luma, 1), (colour[0], 2), (colour[1], 2)):
            part = plane[top // step : bottom // step, left // step : right // step]
            part[:] = cv2.resize(
                cv2.resize(part, (2, 2), interpolation=cv2.INTER_AREA), part.shape[::-1]
            )
    copy = VideoFrame.from_ndarray(data, format="yuv420p")
    copy.colorspace, copy.color_range = picture.colorspace, picture.color_range
    return copy


def _padded(box: Box, size: tuple[int, int]) -> Region:
    (left, top, right, bottom), (width, height) = box, size
    across, down = PADDING * (right - left), PADDING * (bottom - top)
    return (
        max(0, 2 * math.floor((left - across) * width / 2)),
        max(0, 2 * math.floor((top - down) * height / 2)),
        min(width, 2 * math.ceil((right + across) * width / 2)),
        min(height, 2 * math.ceil((bottom + down) * height / 2)),
    )


def _touch(region: Region, other: Region) -> bool:
    return (
        region[0] < other[2]
        and other[0] < region[2]
        and region[1] < other[3]
        and other[1] < region[3]
    )
