"""Which part of a stored frame is shown, which way up, and how large."""

import struct
from dataclasses import dataclass
from fractions import Fraction

from av import VideoFrame

from clipset.errors import MediaError
from clipset.records import View
from clipset.records.settings import Crop

Size = tuple[int, int]
Edges = tuple[Fraction, Fraction]
"""Two opposite edges of a box, as fractions of the picture."""


@dataclass(frozen=True)
class Orientation:
    """To stand a frame upright: swap its axes, then flip it."""

    swap: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: VideoFrame) -> "Orientation":
        # frame.rotation cannot tell a mirror from a half turn; the matrix can.
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        a, b, _, c, d = struct.unpack_from("=5i", bytes(matrix))
        if abs(b) > abs(a):
            return cls(swap=True, flip_x=c < 0, flip_y=b < 0)
        return cls(flip_x=a < 0, flip_y=d < 0)

    def turn(self, size: Size) -> Size:
        return (size[1], size[0]) if self.swap else size

    def turn_box(self, across: Edges, down: Edges) -> tuple[float, float, float, float]:
        """Left, top, right and bottom of a box of the stored frame, once that stands upright."""
        across, down = (down, across) if self.swap else (across, down)
        left, right = (1 - across[1], 1 - across[0]) if self.flip_x else across
        top, bottom = (1 - down[1], 1 - down[0]) if self.flip_y else down
        return float(left), float(top), float(right), float(bottom)


@dataclass(frozen=True)
class Geometry:
    orientation: Orientation
    region: tuple[int, int, int, int]
    """Width, height, left and top of what is kept, in the stored frame."""
    full_size: Size
    """That region upright and in square pixels."""
    view: View
    """Where that region lies in the upright picture."""

    @classmethod
    def of(cls, frame: VideoFrame, pixel_aspect: Fraction, crop: Crop | None) -> "Geometry":
        orientation = Orientation.of(frame)
        shown = orientation.turn((round(frame.width * pixel_aspect), frame.height))
        left, right, top, bottom = _stored_margins(crop or Crop(), shown, orientation)
        x, width = _kept(frame.width, left, right)
        y, height = _kept(frame.height, top, bottom)
        if min(width, height) < 2:
            raise MediaError(
                f"nothing is left of its {shown[0]}x{shown[1]} picture. Make `crop` smaller"
                if crop
                else f"its {shown[0]}x{shown[1]} picture is too small. Remove the file"
            )
        full_size = orientation.turn((max(2, round(width * pixel_aspect)), height))
        across = Fraction(x, frame.width), Fraction(x + width, frame.width)
        down = Fraction(y, frame.height), Fraction(y + height, frame.height)
        view = View(source_size=shown, kept=orientation.turn_box(across, down))
        return cls(orientation, (width, height, x, y), full_size, view)


def fit(size: Size, box: Size) -> Size:
    """Shrink `size` into `box`, to the even sides that H.264 needs. Nothing is enlarged."""
    scale = min(Fraction(1), Fraction(box[0], size[0]), Fraction(box[1], size[1]))
    width, height = (
        max(2, min(2 * round(side * scale / 2), side // 2 * 2, most // 2 * 2))
        for side, most in zip(size, box, strict=True)
    )
    return width, height


def _stored_margins(crop: Crop, shown: Size, orientation: Orientation) -> list[Fraction]:
    """The shares to cut from the stored frame's left, right, top and bottom."""

    def share(margin: str, side: int) -> Fraction:
        return Fraction(margin.rstrip(" %")) / (100 if margin.endswith("%") else side)

    across = [share(crop.left, shown[0]), share(crop.right, shown[0])]
    down = [share(crop.top, shown[1]), share(crop.bottom, shown[1])]
    across = across[::-1] if orientation.flip_x else across
    down = down[::-1] if orientation.flip_y else down
    return down + across if orientation.swap else across + down


def _kept(side: int, before: Fraction, after: Fraction) -> tuple[int, int]:
    """Offset and length. Margins round up to whole colour samples, so no trace of them stays."""
    start, cut = (-2 * (-margin * side // 2) for margin in (before, after))
    return start, side - start - cut
