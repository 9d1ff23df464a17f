"""Pictures from last to first, with one in memory at a time."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from av import VideoFrame

from clipset.media.picture import LIMITED_RANGE, Canvas

SPOOL_BYTES = 500_000_000
"""The most disk space that one clip takes while it is being reversed."""

Pictures = Iterator[tuple[int, VideoFrame]]
"""Painted pictures, each with its frame number."""


def backwards(
    paint: Callable[[list[int]], Pictures], numbers: list[int], canvas: Canvas, folder: Path
) -> Pictures:
    """Yield what `paint(numbers)` would, in the opposite order.

    Video decodes only forwards. So each stretch, from the last to the first, is painted into a
    file in `folder` and read back. The system's temporary folder may be held in memory.
    """
    width, height = canvas.size
    picture_bytes = width * height * 3 // 2
    stretch = max(1, SPOOL_BYTES // picture_bytes)
    with tempfile.TemporaryFile(dir=folder) as spool:
        for end in range(len(numbers), 0, -stretch):
            offsets = {}
            spool.seek(0)
            for number, picture in paint(numbers[max(0, end - stretch) : end]):
                offsets[number] = spool.tell()
                spool.write(picture.to_ndarray().tobytes())
            for number, offset in reversed(offsets.items()):
                spool.seek(offset)
                planes = np.frombuffer(spool.read(picture_bytes), np.uint8).reshape(-1, width)
                picture = VideoFrame.from_ndarray(planes, format="yuv420p")
                picture.colorspace, picture.color_range = canvas.matrix, LIMITED_RANGE
                yield number, picture
