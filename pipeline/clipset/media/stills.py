"""Sampled frames and filmstrips, as JPEGs that hold pixels and nothing else."""

from typing import Any, NamedTuple

from av import VideoFrame
from PIL import Image

from clipset.base.tiles import PLAIN_TILES, TileStyle, encoded, filmstrip
from clipset.media.geometry import Size
from clipset.media.picture import MATRIX_NAMES, SCALER, Canvas, Chain

JPEG_QUALITY = 88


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
