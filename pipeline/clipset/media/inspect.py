"""Reading finished media back: does it decode, and does it hold anything but pictures?"""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field

import av
from av.video.reformatter import VideoReformatter
from PIL import Image

from clipset.media.boxes import mp4_boxes
from clipset.media.footage import open_container

PLAIN_TAGS = {"major_brand", "minor_version", "compatible_brands"}
PLAIN_STREAM_TAGS = {"language": "und", "handler_name": "VideoHandler", "vendor_id": "[0][0][0][0]"}
PLAIN_BOXES = {b"ftyp", b"moov", b"mdat", b"mvhd", b"trak"}
EMPTY_BOX_BYTES = {b"free": 8, b"udta": 61}
PLAIN_PNG_CHUNKS = {b"IHDR", b"PLTE", b"IDAT", b"IEND"}
SEI_UNIT = 6
GLIMPSE_STEP, GLIMPSE_GROWTH = 0.1, 1.25
FIRST_GLIMPSE = 0.002
"""Seconds to the first glimpse. It is above 0, so that rounded times give the same frames."""


@dataclass
class Reading:
    fault: str | None = None
    extras: list[str] = field(default_factory=list)
    """What the file holds besides its pictures."""
    frames: int = 0
    image: Image.Image | None = None
    glimpses: list[Image.Image] = field(default_factory=list)
    """Small grey copies of a video's frames, at times that are the same for every video."""


def read_back(name: str, data: bytes, *, grey_side: int | None = None) -> Reading:
    """Decode a finished file. With `grey_side`, a JPEG is read whole into a small grey picture.

    A video then gives glimpses of that size.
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
        hidden = sei = False
        due, scaler = FIRST_GLIMPSE, VideoReformatter()
        for packet in container.demux(stream):
            hidden |= packet.is_discard
            sei |= SEI_UNIT in _unit_types(bytes(packet)) if packet.size else False
            for frame in packet.decode():
                reading.frames += 1
                while grey_side and due < _end_of(frame):
                    small = scaler.reformat(
                        frame, grey_side, grey_side, "gray", interpolation="AREA", threads=1
                    )
                    reading.glimpses.append(Image.fromarray(small.to_ndarray()))
                    due = max(due + GLIMPSE_STEP, due * GLIMPSE_GROWTH)
                if frame.is_corrupt:
                    reading.fault = "has damaged frames"
        if hidden:
            extras.append("hidden frames")
        if sei:
            extras.append("SEI data")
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
