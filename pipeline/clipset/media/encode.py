"""Writing clips, frames and filmstrips that hold pictures and times, and nothing else."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import av
from av import VideoFrame
from av.video.frame import PictureType
from PIL import Image

from clipset.base import files
from clipset.base.tiles import PLAIN_TILES, TileStyle, encoded, filmstrip
from clipset.media.decode import Decoded
from clipset.media.picture import (
    BT709,
    LIMITED_RANGE,
    MATRIX_NAMES,
    SCALER,
    Canvas,
    Chain,
    Painter,
    Size,
)

TICK = Fraction(1, 120_000)
"""Exact for milliseconds and for all the usual rates, 23.976 and 59.94 among them."""
SEI_UNITS = 6
JPEG_QUALITY = 88


class ClipWriter:
    """Takes one picture for each of `times`, and ends the clip at `duration`."""

    def __init__(
        self,
        path: Path,
        canvas: Canvas,
        times: list[Fraction],
        duration: Fraction,
        crf: int,
        preset: str,
    ) -> None:
        stamps = [-1]
        for time in (*times, duration):
            # MP4 cannot show two frames at once, so a repeated time moves on by a tick.
            stamps.append(max(round(time / TICK), stamps[-1] + 1))
        self._stamps = iter(stamps[1:-1])
        self._ends = dict(pairwise(stamps[1:]))

        timescale = str(TICK.denominator)
        self._container = av.open(
            str(path),
            "w",
            format="mp4",
            container_options={
                "fflags": "+bitexact",
                "movflags": "+faststart",
                "video_track_timescale": timescale,
                "movie_timescale": timescale,
            },
        )
        rate = Fraction(len(times) / (stamps[-1] * TICK)).limit_denominator(1001) or Fraction(
            1, 1001
        )
        self._stream = stream = self._container.add_stream("libx264", rate=rate)
        encoder = stream.codec_context
        encoder.width, encoder.height = canvas.size
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = stream.time_base = TICK
        encoder.colorspace, encoder.color_range = canvas.matrix, LIMITED_RANGE
        encoder.color_primaries = encoder.color_trc = BT709
        # x264's bytes depend on its thread count and, unless told, on the processor.
        encoder.thread_count = 1
        tuning = "cpu-independent=1"
        # With uneven gaps, reordered frames leave the track's length wrong in the header.
        gaps = {end - start for start, end in self._ends.items()}
        if max(gaps) > 1.1 * min(gaps) or len(times) < 3:
            tuning += ":bframes=0"
        encoder.options = {"crf": str(crf), "preset": preset, "x264-params": tuning, "a53cc": "0"}
        self._container.start_encoding()
        self._strip = av.BitStreamFilterContext(f"filter_units=remove_types={SEI_UNITS}", stream)

    def add(self, picture: VideoFrame) -> None:
        picture.pts, picture.time_base = next(self._stamps), TICK
        picture.pict_type = PictureType.NONE  # Else x264 copies the source's keyframes.
        self._encode(picture)

    def finish(self) -> None:
        self._encode(None)
        self._container.close()

    def abandon(self) -> None:
        # The file is about to be deleted, and the first error is the one to report.
        with suppress(av.FFmpegError):
            self._container.close()

    def _encode(self, picture: VideoFrame | None) -> None:
        for made in self._stream.encode(picture):
            for packet in self._strip.filter(made):
                assert packet.pts is not None
                packet.duration = self._ends[packet.pts] - packet.pts
                packet.stream = self._stream
                self._container.mux(packet)


def write_drawn(path: Path, pictures: Sequence[Image.Image], rate: int) -> None:
    times = [Fraction(frame, rate) for frame in range(len(pictures))]
    painter = Painter(Canvas(pictures[0].size, BT709), crop=None)
    with files.replacing(path) as temporary:
        duration = Fraction(len(pictures), rate)
        writer = ClipWriter(temporary, painter.canvas, times, duration, 18, "veryfast")
        for number, picture in enumerate(pictures):
            writer.add(painter.paint(Decoded(number, VideoFrame.from_image(picture), Fraction(1))))
        writer.finish()


class Still(NamedTuple):
    """A picture as JPEG stores it: full-range BT.601, colour at half size. It is faster than
    RGB.
    """

    luma: Image.Image
    blue: Image.Image
    red: Image.Image

    @classmethod
    def tiled(cls, tiles: list["Still"], columns: int, style: TileStyle = PLAIN_TILES) -> "Still":
        return cls(*filmstrip([tile.image() for tile in tiles], columns, style).split())

    def image(self) -> Image.Image:
        # Pillow takes colour at full size only. The encoder halves it again, without loss.
        colour = [plane.resize(self.luma.size, Image.Resampling.NEAREST) for plane in self[1:]]
        return Image.merge("YCbCr", [self.luma, *colour])

    def jpeg(self) -> bytes:
        return encoded(self.image(), "JPEG", quality=JPEG_QUALITY)


class StillMaker:
    """Turns the pictures of one canvas into stills of `size`."""

    def __init__(self, canvas: Canvas, size: Size) -> None:
        # The scaler could change the matrix too, but by way of RGB, at 15 times the cost.
        to_jpeg = (
            f"iall=bt709:ispace={MATRIX_NAMES[canvas.matrix]}:irange=tv"
            ":all=bt709:space=smpte170m:range=pc:format=yuv420p:fast=1"
        )
        self._filters = [("scale", f"{size[0]}:{size[1]}:flags={SCALER}"), ("colorspace", to_jpeg)]
        self._chain: Chain | None = None

    def __call__(self, picture: VideoFrame) -> Still:
        if self._chain is None:
            self._chain = Chain(picture, self._filters)
        return Still(*map(_as_image, self._chain(picture).planes))


def _as_image(plane: Any) -> Image.Image:
    return Image.frombuffer("L", (plane.width, plane.height), plane, "raw", "L", plane.line_size, 1)
