"""Checking finished media: reading it back, and decoding its source with the system's ffmpeg."""

import io
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import av
import ffmpeg
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from clipset.errors import MediaError
from clipset.media.containers import mp4_boxes
from clipset.media.fingerprint import Fingerprint, small_pictures
from clipset.media.footage import (
    ALPHA_SUFFIXES,
    Footage,
    alpha_decoder,
    list_pieces,
    open_container,
    open_video,
)
from clipset.media.index import Index
from clipset.records import Span
from clipset.records.settings import Crop

PLAIN_TAGS = {"major_brand", "minor_version", "compatible_brands"}
PLAIN_STREAM_TAGS = {"language": "und", "handler_name": "VideoHandler", "vendor_id": "[0][0][0][0]"}
PLAIN_BOXES = {b"ftyp", b"moov", b"mdat", b"mvhd", b"trak"}
EMPTY_BOX_BYTES = {b"free": 8, b"udta": 61}
PLAIN_PNG_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}
SEI_UNIT = 6
SIDE = 96
Grey = NDArray[np.uint8]
EXIF_TURNS: dict[int, list[tuple[str, ...]]] = {
    2: [("hflip",)],
    3: [("hflip",), ("vflip",)],
    4: [("vflip",)],
    5: [("transpose", "cclock_flip")],
    6: [("transpose", "clock")],
    7: [("transpose", "clock_flip")],
    8: [("transpose", "cclock")],
}


@dataclass
class Reading:
    fault: str | None = None
    extras: list[str] = field(default_factory=list)
    """What the file holds besides its pictures."""
    frames: int = 0
    image: Image.Image | None = None
    fingerprint: list[Fingerprint] = field(default_factory=list)


def read_back(name: str, data: bytes, *, grey_side: int | None = None) -> Reading:
    """Decode a finished file. With `grey_side`, a JPEG is read whole into a small grey picture.

    A video then gives its fingerprint.
    """
    try:
        return _video(data, grey_side) if name.endswith(".mp4") else _still(data, grey_side)
    except (av.FFmpegError, OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return Reading(fault="does not decode")


def _video(data: bytes, grey_side: int | None) -> Reading:
    reading = Reading(extras=list(_extra_boxes(data)))
    with open_container(io.BytesIO(data), format="mp4") as container:
        if not container.streams.video:
            return Reading(fault="has no video stream")
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        extras = reading.extras
        extras += [f"{other.type} track" for other in container.streams if other is not stream]
        extras += [f"tag {key}" for key in container.metadata if key not in PLAIN_TAGS]
        extras += [
            f"tag {k}" for k, text in stream.metadata.items() if PLAIN_STREAM_TAGS.get(k) != text
        ]
        if container.chapters():
            extras.append("chapters")
        found: set[str] = set()

        def frames() -> Iterator[tuple[float, av.VideoFrame]]:
            for packet in container.demux(stream):
                if packet.is_discard:
                    found.add("hidden frames")
                if packet.size and SEI_UNIT in _unit_types(bytes(packet)):
                    found.add("SEI data")
                for frame in packet.decode():
                    reading.frames += 1
                    if frame.is_corrupt:
                        reading.fault = "has damaged frames"
                    yield _end_of(frame) if grey_side else 0, frame

        reading.fingerprint = list(small_pictures(frames()))
        extras += sorted(found)
        hidden = "hidden frames" in found
        if not reading.frames or (reading.frames < stream.frames and not hidden):
            reading.fault = "is cut short"
    return reading


def _end_of(frame: av.VideoFrame) -> float:
    return float(((frame.pts or 0) + frame.duration) * (frame.time_base or 0))


def _extra_boxes(data: bytes) -> Iterator[str]:
    def read(offset: int, size: int) -> bytes:
        return data[offset : offset + size]

    boxes = list(mp4_boxes(read, 0, len(data)))
    if boxes and boxes[-1].end < len(data):
        yield "bytes after its end"
    boxes += [
        c
        for box in boxes
        if box.kind == b"moov"
        for c in mp4_boxes(read, box.body, min(box.end, len(data)))
    ]
    for box in boxes:
        if box.kind not in PLAIN_BOXES and box.end - box.start > EMPTY_BOX_BYTES.get(box.kind, 0):
            yield f"{box.kind.decode('latin-1')} box"


def _unit_types(packet: bytes) -> Iterator[int]:
    at = 0
    while at + 4 < len(packet):
        yield packet[at + 4] & 0x1F
        at += 4 + int.from_bytes(packet[at : at + 4])


def _still(data: bytes, grey_side: int | None) -> Reading:
    image = Image.open(io.BytesIO(data), formats=["JPEG", "PNG"])
    if grey_side:
        image.draft("L", (grey_side, grey_side))
    image.load()
    if image.format == "JPEG":
        markers = [
            marker
            for marker, body in getattr(image, "applist", [])
            if len(body) > 14 or marker != "APP0"
        ]
        extras = [f"{'EXIF or XMP' if marker == 'APP1' else marker} segment" for marker in markers]
        if not data.endswith(b"\xff\xd9"):
            extras.append("bytes after its end")
    else:
        extras = [
            f"{kind.decode('latin-1')} chunk"
            for kind in _png_chunks(data)
            if kind not in PLAIN_PNG_CHUNKS
        ]
    return Reading(extras=extras, frames=1, image=image)


def _png_chunks(data: bytes) -> Iterator[bytes]:
    at = 8
    while at < len(data):
        yield data[at + 4 : at + 8]
        at += 12 + int.from_bytes(data[at : at + 4])


def reference_frames(
    footage: Footage, index: Index, spans: list[Span], crop: Crop | None
) -> Iterator[tuple[Span, dict[int, Grey]]]:
    """Each span's frames, small and grey, with any neighbour on either side."""
    if footage.stills:
        for span in spans:
            paths = {n: footage.path / footage.stills[n] for n in range(*span)}
            yield span, {n: frame for n, path in paths.items() for frame in _photo(path, crop)}
    elif footage.whole_size is None:
        yield from _straight_decode(footage.path, index, spans, crop)
    else:
        # Only the fetched ranges decode, so here ffmpeg has to seek.
        with _with_holes(footage) as path:
            for span in spans:
                time = index.timeline.time
                start = float(time(span.start) + time(max(0, span.start - 1))) / 2
                frames = _decode(path, crop, start=start, count=span.end - span.start)
                yield span, dict(enumerate(frames, span.start))


def _straight_decode(
    path: Path, index: Index, spans: list[Span], crop: Crop | None
) -> Iterator[tuple[Span, dict[int, Grey]]]:
    waiting = sorted(spans, key=lambda span: span.end, reverse=True)
    kept: dict[int, Grey] = {}
    frames = _decode(path, crop, count=waiting[0].end + 1, deinterlace=index.interlaced)
    earliest = min(span.start for span in waiting) - 1
    for number, frame in enumerate(frames):
        if number >= earliest:
            kept[number] = frame
        while waiting and waiting[-1].end <= number:
            yield waiting.pop(), kept
            earliest = min((span.start for span in waiting), default=number) - 1
            kept = {n: frame for n, frame in kept.items() if n >= earliest}
    yield from ((span, kept) for span in waiting)


def _photo(path: Path, crop: Crop | None) -> Iterator[Grey]:
    """Decode a photo and turn it upright. Not every ffmpeg applies the EXIF orientation itself."""
    with Image.open(path) as photo:
        turns = EXIF_TURNS.get(photo.getexif().get(ExifTags.Base.Orientation, 1), [])
    stream = ffmpeg.input(f"file:{path}", noautorotate=None)["V:0"]
    for turn in turns:
        stream = stream.filter(*turn)
    return _grey_frames(stream, crop, count=1)


def _decode(
    path: Path, crop: Crop | None, count: int, start: float = 0, deinterlace: bool = False
) -> Iterator[Grey]:
    seek = {"ss": f"{start:.6f}"} if start else {}
    if path.suffix.lower() in ALPHA_SUFFIXES:
        with open_video(Footage(path)) as (_, video):
            seek |= {"vcodec": name} if (name := alpha_decoder(video)) else {}
    stream = ffmpeg.input(f"file:{path}", **seek)["V:0"]
    if deinterlace:
        stream = stream.filter("bwdif", mode="send_frame")
    return _grey_frames(stream, crop, count)


def _grey_frames(stream: Any, crop: Crop | None, count: int) -> Iterator[Grey]:
    if crop:
        left, right = (_margin(margin, "iw") for margin in (crop.left, crop.right))
        top, bottom = (_margin(margin, "ih") for margin in (crop.top, crop.bottom))
        stream = stream.filter("scale", "iw*sar", "ih")
        stream = stream.filter("crop", f"iw-{left}-{right}", f"ih-{top}-{bottom}", left, top)
    output = (
        stream.filter("scale", SIDE, SIDE, flags="bilinear")
        .filter("format", "rgba")
        .output("pipe:", format="rawvideo", fps_mode="passthrough", vframes=count)
    )
    command = output.global_args("-nostdin", "-v", "quiet").compile()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while len(data := process.stdout.read(4 * SIDE * SIDE)) == 4 * SIDE * SIDE:
            count -= 1
            frame = Image.frombytes("RGBA", (SIDE, SIDE), data)
            on_white = Image.alpha_composite(Image.new("RGBA", frame.size, "white"), frame)
            yield np.asarray(on_white.convert("L")).ravel()
    if process.returncode and count > 1:
        raise MediaError("ffmpeg cannot decode it")


def _margin(margin: str, side: str) -> str:
    pixels = f"{side}*{margin.rstrip(' %')}/100" if margin.endswith("%") else margin
    return f"2*ceil({pixels}/2)"


@contextmanager
def _with_holes(footage: Footage) -> Iterator[Path]:
    with tempfile.NamedTemporaryFile(suffix=".mp4") as file:
        file.truncate(footage.whole_size)
        for piece in list_pieces(footage.path):
            file.seek(piece.start)
            with piece.path.open("rb") as source:
                shutil.copyfileobj(source, file)
        file.flush()
        yield Path(file.name)
