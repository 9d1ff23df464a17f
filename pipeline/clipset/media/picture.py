"""From a decoded frame to a picture: upright, square-pixelled, progressive and SDR."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import av.filter
from av import VideoFrame

from clipset.errors import MediaError
from clipset.media import tonemap
from clipset.media.decode import Decoded, read_frames
from clipset.media.footage import Footage
from clipset.media.geometry import Geometry, Orientation, Size, fit
from clipset.media.index import Index
from clipset.records import Region, View
from clipset.records.settings import Crop

BT709, BT601 = 1, 6
UNTAGGED_OR_BT601 = (2, 5, 6)
LIMITED_RANGE = 1
MATRIX_NAMES = {BT709: "bt709", BT601: "smpte170m"}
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
        self._after_tone_map: Chain | None = None

    def paint(self, decoded: Decoded) -> VideoFrame:
        frame = decoded.frame
        if (kind := (frame_kind(frame), decoded.pixel_aspect)) != self._kind:
            self._kind = kind
            self._set_up(decoded)
        picture = self._chain(frame) if self._chain else frame
        if _needs_tone_map(frame):
            rgb = picture.to_ndarray().astype("uint16", copy=False)
            sdr = tonemap.to_sdr(rgb, frame.color_trc, frame.color_primaries)
            picture = VideoFrame.from_ndarray(sdr, format="rgb24")
            self._after_tone_map = self._after_tone_map or Chain(
                picture, self._to_yuv(self.canvas.size)
            )
            picture = self._after_tone_map(picture)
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
        if _needs_tone_map(frame):
            scale = f"{scaled[0]}:{scaled[1]}:flags={SCALER}"
            filters += [("scale", scale), ("format", "rgb48le")]
        else:
            filters += self._to_yuv(scaled)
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

    def _to_yuv(self, size: Size) -> list[Filter]:
        matrix = MATRIX_NAMES[self.canvas.matrix]
        scale = f"{size[0]}:{size[1]}:flags={SCALER}:out_color_matrix={matrix}:out_range=tv"
        return [("scale", scale), ("format", "yuv420p")]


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
    hdr = frame.color_trc in (tonemap.PQ, tonemap.HLG)
    return hdr or frame.color_primaries == tonemap.BT2020_PRIMARIES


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
