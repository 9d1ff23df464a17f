"""From a decoded frame to a picture: cropped, upright, square-pixelled and scaled."""

import struct
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, cast

import av
import av.filter
import numpy as np
from av import VideoFrame
from numpy.typing import NDArray

from clipset.errors import MediaError
from clipset.media.colour import BT2020_PRIMARIES, HLG, PQ, tone_table
from clipset.media.decode import Decoded, read_frames
from clipset.media.footage import Footage
from clipset.media.index import Index
from clipset.records import Region, View
from clipset.records.settings import Crop

Size = tuple[int, int]
Edges = tuple[Fraction, Fraction]
"""Two opposite edges of a box, as fractions of the picture."""
BT709, BT601 = 1, 6
UNTAGGED_OR_BT601 = (2, 5, 6)
LIMITED_RANGE = 1
MATRIX_NAMES = {BT709: "bt709", BT601: "smpte170m"}
LUMA_WEIGHTS = {BT709: (0.2126, 0.7152, 0.0722), BT601: (0.299, 0.587, 0.114)}
# Without `full_chroma_int` a change of matrix darkens the picture, and without the last two its
# pixels depend on the processor.
SCALER = "bicubic+full_chroma_int+accurate_rnd+bitexact"
Filter = tuple[str, str]
# What lies under transparent pixels was never meant to be seen. Premultiplying puts black there.
ON_WHITE: list[Filter] = [
    ("scale", f"flags={SCALER}"),
    ("format", "gbrap"),
    ("negate", ""),
    ("premultiply", "inplace=1"),
    ("negate", ""),
]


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

    def upright(self, pixels: NDArray[Any]) -> NDArray[Any]:
        turned = pixels.swapaxes(0, 1) if self.swap else pixels
        return turned[:: -1 if self.flip_y else 1, :: -1 if self.flip_x else 1]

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


class Chain:
    """FFmpeg filters in a row, set up for frames like `template`."""

    def __init__(self, template: VideoFrame, filters: Iterable[Filter]) -> None:
        self._graph = av.filter.Graph()
        self._graph.threads = 1
        source = (
            f"video_size={template.width}x{template.height}:pix_fmt={template.format.name}"
            f":time_base=1/1000:pixel_aspect=1/1"
            f":colorspace={template.colorspace}:range={template.color_range}"
        )
        steps = [("buffer", source), *filters, ("buffersink", "")]
        try:
            nodes = [self._graph.add(name, arguments or None) for name, arguments in steps]
            self._graph.link_nodes(*nodes).configure()
        except av.FFmpegError as error:
            raise _unconvertible(template, error) from None

    def feed(self, frame: VideoFrame | None) -> Iterator[VideoFrame]:
        self._graph.vpush(frame)
        while True:
            try:
                yield self._graph.vpull()
            except (av.BlockingIOError, av.EOFError):
                return

    def __call__(self, frame: VideoFrame) -> VideoFrame:
        try:
            self._graph.vpush(frame)
            return self._graph.vpull()
        except av.FFmpegError as error:
            raise _unconvertible(frame, error) from None


def _unconvertible(frame: VideoFrame, error: av.FFmpegError) -> MediaError:
    return MediaError(
        f"its {frame.format.name} pictures cannot be converted ({error.strerror}). "
        "Convert the file to H.264"
    )


def frame_kind(frame: VideoFrame) -> tuple[int | str, ...]:
    """The frame's size and colour format. Frames that share these can use one filter chain."""
    colour = (frame.colorspace, frame.color_range, frame.color_trc, frame.color_primaries)
    return frame.width, frame.height, frame.format.name, *colour


@dataclass(frozen=True)
class Canvas:
    """The size and colour matrix of a clip, which its first frame decides."""

    size: Size
    matrix: int

    @classmethod
    def for_frame(cls, decoded: Decoded, crop: Crop | None, max_side: int) -> "Canvas":
        frame = decoded.frame
        geometry = Geometry.of(frame, decoded.pixel_aspect, crop)
        # Keeping the source's matrix saves converting every frame. Like FFmpeg, take
        # untagged video for BT.601.
        keeps_601 = frame.colorspace in UNTAGGED_OR_BT601 and not _needs_tone_map(frame)
        return cls(fit(geometry.full_size, (max_side, max_side)), BT601 if keeps_601 else BT709)


class Painter:
    """Puts frames on a canvas as limited-range yuv420p, even if their size changes midway."""

    def __init__(self, canvas: Canvas, crop: Crop | None) -> None:
        self.canvas = canvas
        self.corrections: list[str] = []
        self.view: View | None = None
        """Which part of the source the latest picture shows."""
        self._crop = crop
        self._kind: object = None
        self._chain: Chain | None = None

    def paint(self, decoded: Decoded) -> VideoFrame:
        frame = decoded.frame
        if (kind := (frame_kind(frame), decoded.pixel_aspect)) != self._kind:
            self._kind = kind
            self._set_up(decoded)
        picture = self._chain(frame) if self._chain else frame
        if _needs_tone_map(frame):
            table = tone_table(
                frame.color_trc, frame.color_primaries, LUMA_WEIGHTS[self.canvas.matrix]
            )
            planes = (
                np.frombuffer(cast(bytes, plane), "<u2").reshape(plane.height, -1)[:, : plane.width]
                for plane in picture.planes
            )
            picture = VideoFrame.from_ndarray(table(*planes), format="yuv420p")
            picture.colorspace, picture.color_range = self.canvas.matrix, LIMITED_RANGE
        return picture

    def _set_up(self, decoded: Decoded) -> None:
        frame = decoded.frame
        geometry = Geometry.of(frame, decoded.pixel_aspect, self._crop)
        orientation, size = geometry.orientation, self._size_on_canvas(geometry.full_size)
        scaled = orientation.turn(size)
        filters: list[Filter] = []
        if cropped := geometry.region[:2] != (frame.width, frame.height):
            filters.append(("crop", "{}:{}:{}:{}".format(*geometry.region)))
        if _has_alpha(frame):
            filters += ON_WHITE
        matrix, pixels = MATRIX_NAMES[self.canvas.matrix], "yuv420p"
        if _needs_tone_map(frame):
            matrix, pixels = "bt2020", "yuv420p10le"
        scale = f"{scaled[0]}:{scaled[1]}:flags={SCALER}:out_color_matrix={matrix}:out_range=tv"
        filters += [("scale", scale), ("format", pixels)]
        filters += _turning(orientation)
        if size != self.canvas.size:
            filters.append(("pad", "{}:{}:-1:-1".format(*self.canvas.size)))
        self._chain, self.view = Chain(frame, filters), geometry.view
        done = {
            "cropped": cropped,
            "turned upright": orientation != Orientation(),
            "resized": scaled != geometry.region[:2],
            "converted to SDR": _needs_tone_map(frame),
        }
        self.corrections = [
            words for words, applies in done.items() if applies or words in self.corrections
        ]

    def _size_on_canvas(self, full_size: Size) -> Size:
        """The picture's size on the canvas. It is smaller if its shape changed, and bars are
        added.
        """
        (width, height), (full_width, full_height) = self.canvas.size, full_size
        scale = min(Fraction(width, full_width), Fraction(height, full_height))
        fitted = (
            max(2, 2 * round(full_width * scale / 2)),
            max(2, 2 * round(full_height * scale / 2)),
        )
        rounding = 2 * max(width, height) / min(width, height) + 2
        alike = width - fitted[0] <= rounding and height - fitted[1] <= rounding
        return self.canvas.size if alike else fitted


class Mirror:
    """Swaps left and right in the painted pictures of one canvas, without loss."""

    def __init__(self) -> None:
        self._chain: Chain | None = None

    def picture(self, picture: VideoFrame) -> VideoFrame:
        self._chain = self._chain or Chain(picture, [("hflip", "")])
        return self._chain(picture)

    @staticmethod
    def regions(regions: list[Region], width: int) -> list[Region]:
        return [(width - right, top, width - left, bottom) for left, top, right, bottom in regions]


def _turning(orientation: Orientation) -> list[Filter]:
    steps = [
        (orientation.swap, ("transpose", "cclock_flip")),
        (orientation.flip_x, ("hflip", "")),
        (orientation.flip_y, ("vflip", "")),
    ]
    return [step for needed, step in steps if needed]


def _has_alpha(frame: VideoFrame) -> bool:
    return frame.format.has_palette or any(part.is_alpha for part in frame.format.components)


def _needs_tone_map(frame: VideoFrame) -> bool:
    hdr = frame.color_trc in (PQ, HLG)
    return hdr or frame.color_primaries == BT2020_PRIMARIES


def deinterlace(frames: Iterable[Decoded]) -> Iterator[Decoded]:
    """One progressive frame for each frame. Only `frames` are seen, never their neighbours."""
    waiting: deque[Decoded] = deque()
    chain: Chain | None = None
    kind = None

    def feed(frame: VideoFrame | None) -> Iterator[Decoded]:
        for progressive in chain.feed(frame) if chain else ():
            yield waiting.popleft()._replace(frame=progressive)

    for decoded in frames:
        if frame_kind(decoded.frame) != kind:
            yield from feed(None)
            kind = frame_kind(decoded.frame)
            chain = Chain(decoded.frame, [("bwdif", "mode=send_frame:deint=interlaced")])
        waiting.append(decoded)
        decoded.frame.pts = decoded.number
        yield from feed(decoded.frame)
    yield from feed(None)


def upright_pictures(
    footage: Footage, index: Index, numbers: list[int], side: int, crop: Crop | None = None
) -> Iterator[Any]:
    """These frames as PIL images, no longer than `side`."""
    painter = None
    for decoded in read_frames(footage, index, numbers):
        painter = painter or Painter(Canvas.for_frame(decoded, crop, side), crop)
        yield painter.paint(decoded).to_image()
