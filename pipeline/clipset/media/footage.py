"""Where a video's or a photo's bytes are, and opening them."""

import io
import os
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from av import VideoFrame
from PIL import Image, ImageCms, ImageOps

from clipset.base import files, limits
from clipset.errors import ClipsetError, MediaError, TransientMediaError
from clipset.media.colour import refuse_measurements
from clipset.media.containers import is_unfinished_mp4

if TYPE_CHECKING:
    from av import VideoCodecContext, VideoStream
    from av.container import InputContainer

MP4_SUFFIXES = (".mp4", ".m4v", ".mov")
BARE_SUFFIXES = (".264", ".265", ".avc", ".h264", ".h265", ".hevc")
VIDEO_SUFFIXES = (
    *MP4_SUFFIXES, *BARE_SUFFIXES, ".3g2", ".3gp", ".3gpp", ".asf", ".avi", ".dav", ".divx", ".dv",
    ".f4v", ".flv", ".gif", ".ivf", ".m2t", ".m2ts", ".m2v", ".mkv", ".mod", ".mpeg", ".mpg",
    ".mts", ".mxf", ".nut", ".ogv", ".qt", ".tod", ".ts", ".vob", ".webm", ".wmv", ".y4m",
)  # fmt: skip
ALPHA_SUFFIXES = (".webm", ".mkv")
ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png")
# Playlists and scripts are left out: named like a video, they would open other files and hosts.
DEMUXERS = (
    "asf,avi,dhav,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mov,mpeg,mpegts,mpegvideo,mxf,nut,ogg,"
    "yuv4mpegpipe"
)


@dataclass(frozen=True)
class Footage:
    """A video file, a folder of pieces of one, or a run of still pictures in a folder."""

    path: Path
    whole_size: int | None = None
    """The size of the whole file, if `path` is a folder of its pieces."""
    stills: tuple[str, ...] = ()
    rate: Fraction | None = None
    """The frame rate of a bare stream that does not state one."""

    def state(self) -> str:
        """A value that changes whenever a source file is written. Pieces never change."""
        names = (self.stills or [""]) if self.whole_size is None else []
        return files.digest([files.state(self.path / name) for name in names])

    def refuse_if_changed(self, state: str | None) -> None:
        """Raise if the file changed since `state`. Call this before a result is cached."""
        if state not in (None, self.state()):
            raise ClipsetError(
                f"{self.path} changed while it was being read. "
                "Wait until it is complete, then run `clipset build` again."
            )


class Piece(NamedTuple):
    """Bytes [start, end) of a file, stored as START-END-SHA256."""

    start: int
    end: int
    sha256: str
    path: Path


def list_pieces(folder: Path) -> list[Piece]:
    names = os.listdir(folder) if folder.is_dir() else []
    matches = filter(None, (re.fullmatch(r"(\d+)-(\d+)-([0-9a-f]{64})", name) for name in names))
    return sorted(Piece(int(m[1]), int(m[2]), m[3], folder / m[0]) for m in matches)


class PieceReader(io.RawIOBase):
    """Reads pieces as if they were the whole file, with zeros where nothing was fetched."""

    def __init__(self, folder: Path, size: int) -> None:
        self._pieces = list_pieces(folder)
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        start = self._position
        end = self._size if size < 0 else max(start, min(start + size, self._size))
        parts = []
        first = bisect_right(self._pieces, start, key=lambda piece: piece.end)
        for piece in self._pieces[first:]:
            if piece.start >= end:
                break
            begin = max(piece.start, self._position)
            parts.append(bytes(begin - self._position))
            self._position = min(piece.end, end)
            with piece.path.open("rb") as file:
                file.seek(begin - piece.start)
                parts.append(file.read(self._position - begin))
        parts.append(bytes(end - self._position))
        self._position = end
        return b"".join(parts)


def open_container(file: Any, **options: Any) -> "InputContainer":
    import av

    # Before version 19, PyAV raises at a tag that is not UTF-8 unless told otherwise.
    if int(av.__version__.partition(".")[0]) < 19:
        options["metadata_errors"] = "replace"
    container: InputContainer = av.open(file, "r", **options)
    return container


@contextmanager
def open_video(
    footage: Footage, *, probe: bool = True
) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    """Open the first video stream that is not cover art.

    Without `probe` only the container's own index is trusted: no packet is parsed or decoded
    on opening, so the result does not depend on which pieces were fetched.
    """
    import av

    options = {"format_whitelist": DEMUXERS, "protocol_whitelist": "file"}
    if not probe:
        options |= {"fflags": "+noparse+nofillin-genpts", "codec_whitelist": "none"}
        options |= {"probesize": "32", "analyzeduration": "1"}
    with ExitStack() as stack:
        file: Any = str(footage.path.absolute())
        if footage.whole_size is not None:
            file = stack.enter_context(PieceReader(footage.path, footage.whole_size))
        try:
            container = open_container(file, container_options=options, buffer_size=1 << 18)
        except av.FFmpegError as error:
            raise _unopenable(footage, error) from None
        stack.enter_context(container)
        cover_art = av.stream.Disposition.attached_pic
        stream = next((s for s in container.streams.video if not s.disposition & cover_art), None)
        if stream is None:
            raise MediaError("the file has no video stream. Remove it")
        if not stream.codec_context:
            raise MediaError("there is no decoder for its codec. Convert the file to H.264")
        refuse_oversize(stream.codec_context.width, stream.codec_context.height)
        for other in container.streams:
            if other is not stream:
                other.discard = av.stream.Discard.all
        _configure_decoder(stream.codec_context)
        yield container, stream


def _unopenable(footage: Footage, error: Any) -> MediaError:
    if isinstance(error, OSError | MemoryError):
        return TransientMediaError(f"it cannot be read ({error.strerror}). Check the disk")  # type: ignore[union-attr]
    if footage.whole_size is None and is_unfinished_mp4(footage.path):
        return MediaError(
            "the recording was not finished, or the copy is truncated: the file has no index. "
            "Copy it again, or repair it with a tool such as untrunc"
        )
    return MediaError(f"not a readable video ({error.strerror}). Replace the file, or remove it")


def alpha_decoder(stream: "VideoStream") -> str | None:
    """The decoder that a WebM's alpha layer needs. FFmpeg's own would show what it hides."""
    has_alpha = any(
        tag.lower() == "alpha_mode" and on == "1" for tag, on in stream.metadata.items()
    )
    return ALPHA_DECODERS.get(stream.codec_context.name) if has_alpha else None


def decoder_of(stream: "VideoStream") -> "VideoCodecContext":
    import av

    if name := alpha_decoder(stream):
        _configure_decoder(decoder := cast("VideoCodecContext", av.CodecContext.create(name, "r")))
        return decoder
    return stream.codec_context


def _configure_decoder(decoder: "VideoCodecContext") -> None:
    decoder.thread_count = 1  # Clips run side by side, which costs less than threads within one.
    options = {"max_pixels": str(limits.PICTURE_PIXELS)}
    # H.264 flags the frames that it had to patch, and would explode at harmless open GOPs.
    if decoder.name != "h264":
        options["err_detect"] = "explode"
    decoder.options = dict(options)


def refuse_oversize(width: int, height: int) -> None:
    if width * height > limits.PICTURE_PIXELS:
        raise MediaError(
            f"its {width}x{height} picture is past the limit of "
            f"{limits.PICTURE_PIXELS // 10**6} megapixels. Scale it down first"
        )


def read_photo(path: Path, content: io.BytesIO | None = None) -> VideoFrame:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(content or path, formats=["JPEG", "PNG", "WEBP"]) as photo,
        ):
            refuse_oversize(*photo.size)
            ImageOps.exif_transpose(photo, in_place=True)
            return VideoFrame.from_ndarray(np.asarray(_to_srgb(photo)), format="rgb24")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = str(error).replace(str(path), path.name)
        # Pillow's own complaints carry no error number; the system's do.
        kind = TransientMediaError if getattr(error, "errno", None) else MediaError
        raise kind(f"{path.name} is not a readable picture ({cause}). Replace it") from None


def _to_srgb(photo: Image.Image) -> Image.Image:
    profile = photo.info.get("icc_profile")
    if photo.mode.startswith("I"):
        refuse_measurements(np.asarray(photo), 16)
        # Pillow would clip 16-bit grey at 255, not scale it.
        photo = Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:
        # What lies under transparent pixels was never meant to be seen.
        backdrop = Image.new("RGBA", photo.size, "white")
        photo = Image.alpha_composite(backdrop, photo.convert("RGBA")).convert("RGB")
    if profile and photo.mode in ("RGB", "CMYK"):
        try:
            source, srgb = io.BytesIO(profile), ImageCms.createProfile("sRGB")
            photo = ImageCms.profileToProfile(photo, source, srgb, outputMode="RGB") or photo
        except ImageCms.PyCMSError:
            pass  # Viewers ignore a broken profile too.
    return photo.convert("RGB")
