"""Drawn pictures as a video file."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path

from av import VideoFrame
from PIL import Image

from clipset.base import files
from clipset.media.clip import ClipWriter
from clipset.media.decode import Decoded
from clipset.media.picture import BT709, Canvas, Painter


def write_drawn(path: Path, pictures: Sequence[Image.Image], rate: int) -> None:
    times = [Fraction(frame, rate) for frame in range(len(pictures))]
    painter = Painter(Canvas(pictures[0].size, BT709), crop=None)
    with files.replacing(path) as temporary:
        duration = Fraction(len(pictures), rate)
        writer = ClipWriter(temporary, painter.canvas, times, duration, 18, "veryfast")
        for number, picture in enumerate(pictures):
            writer.add(painter.paint(Decoded(number, VideoFrame.from_image(picture), Fraction(1))))
        writer.finish()
