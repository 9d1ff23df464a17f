"""Reading frames by number. Each is the frame that a straight decode gives, or an error."""

import zlib
from collections.abc import Generator, Iterator
from contextlib import closing
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from av import VideoFrame, VideoStream
from av.container import InputContainer

from clipset.errors import MediaError
from clipset.media.footage import Footage, decoder_of, open_video, read_photo
from clipset.media.index import NO_TIME, FrameRun, Index


class Decoded(NamedTuple):
    number: int
    frame: VideoFrame
    pixel_aspect: Fraction


Frames = Generator[Decoded, None, None]


class _WrongFrame(Exception):
    """The decoder did not give the frame that was due."""


def read_frames(footage: Footage, index: Index, wanted: list[int]) -> Frames:
    """Yield the frames whose numbers are in `wanted`, which is ascending."""
    if footage.stills:
        for number in wanted:
            yield Decoded(number, read_photo(footage.path / footage.stills[number]), Fraction(1))
        return
    if not index.by_packet and (damaged := index.table["damaged"][wanted]).any():
        raise _damaged(index, wanted[int(damaged.argmax())])

    # A keyframe is not always a clean start, so after a miss, begin further back.
    read = _read_by_packet if index.by_packet else _read_by_pixels
    leads = (0, 2) if index.by_packet else (0, 1, 4, len(index.table))
    done = 0
    for lead in leads if footage.whole_size is None else (0,):
        try:
            with closing(read(footage, index, wanted[done:], lead)) as frames:
                for decoded in frames:
                    done += 1
                    yield decoded
                    if done == len(wanted):
                        return
        except (_WrongFrame, av.FFmpegError):
            continue
    raise _damaged(index, wanted[done], partial=footage.whole_size is not None)


def _damaged(index: Index, frame: int, *, partial: bool = False) -> MediaError:
    fix = "Try `download: whole`" if partial else "Replace the file"
    return MediaError(
        f"the video is damaged near {float(index.timeline.time(frame)):.2f} s. "
        f"{fix}, or choose another span"
    )


def _read_by_packet(footage: Footage, index: Index, wanted: list[int], lead: int) -> Frames:
    stamps = index.table["pts"][index.packet_of_frame[wanted]].tolist()
    wanted_stamps = set(stamps)
    due, aspect = 0, None
    with open_video(footage, probe=False) as (container, stream):
        for run in index.runs(wanted, lead):
            for frame in _decode_run(container, stream, index, run, wanted_stamps):
                if frame.is_corrupt:
                    raise _WrongFrame
                if frame.pts in wanted_stamps:
                    if frame.pts != stamps[due]:
                        raise _WrongFrame
                    if aspect is None or frame.key_frame:
                        aspect = _pixel_aspect(stream)
                    yield Decoded(wanted[due], frame, aspect)
                    due += 1


def _decode_run(
    container: InputContainer, stream: VideoStream, index: Index, run: FrameRun, wanted: set[int]
) -> Iterator[VideoFrame]:
    decoder = decoder_of(stream)
    # Only H.264 is safe here: libdav1d keeps its first setting, and in HEVC a
    # "non-reference" frame can serve a higher temporal layer.
    may_skip = decoder.name == "h264"
    stamps = index.table["pts"][run.first : run.last + 1].tolist()
    for stamp, packet in zip(
        stamps, _packets_from(container, stream, index, run.first), strict=False
    ):
        if packet.pts != stamp or packet.is_corrupt:
            raise _WrongFrame
        if stamp < stamps[0]:
            continue  # It depends on frames before this run, and no wanted frame needs it.
        if may_skip:
            decoder.skip_frame = "DEFAULT" if stamp in wanted else "NONREF"
        yield from decoder.decode(packet)
    yield from decoder.decode(None)
    decoder.flush_buffers()


def _packets_from(
    container: InputContainer, stream: VideoStream, index: Index, first: int
) -> Iterator["av.Packet[VideoStream]"]:
    """The packets from number `first` on. A seek can land late, so each landing is checked."""
    table = index.table
    key = int(np.searchsorted(index.keyframes, first))
    target = (int(table["pts"][first]), int(table["pos"][first]))
    for back in (0, 1, 4, key):
        container.seek(int(table["pts"][index.keyframes[max(0, key - back)]]), stream=stream)
        packets = (packet for packet in container.demux(stream) if packet.size)
        for packet in packets:
            if packet.pts == target[0]:
                yield packet
                yield from packets
                return
            if (packet.pos or 0) > target[1]:
                break
    raise _WrongFrame


def _read_by_pixels(footage: Footage, index: Index, wanted: list[int], lead: int) -> Frames:
    """Seek roughly, recognise a keyframe, and count on from there, checking every frame."""
    table = index.table
    keys = index.keyframes[index.keyframes <= wanted[0]]
    start = int(keys[-1 - lead]) if lead < len(keys) - 1 else 0
    landmarks = {(int(table["pts"][key]), int(table["crc"][key])): int(key) for key in keys[-64:]}
    due = 0
    with open_video(footage) as (container, stream):
        number: int | None = 0
        if start and table["pts"][start] != NO_TIME:
            container.seek(int(table["pts"][start]), stream=stream)
            number = None
        for frame in _decode_past_faults(container, stream):
            if number is None:
                if frame.pts is None or frame.pts > table["pts"][wanted[0]]:
                    raise _WrongFrame
                number = landmarks.get((frame.pts, pixel_crc(frame))) if frame.key_frame else None
                if number is None:
                    continue
            if number == wanted[due]:
                if pixel_crc(frame) != table["crc"][number]:
                    raise _WrongFrame
                yield Decoded(number, frame, _pixel_aspect(stream))
                due += 1
            number += 1


def _decode_past_faults(container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
    decoder = decoder_of(stream)
    for packet in container.demux(stream):
        try:
            yield from decoder.decode(packet) if packet.size else ()
        except av.FFmpegError:
            continue  # The index already says which frames this spoils.
    yield from decoder.decode(None)


def pixel_crc(frame: VideoFrame) -> int:
    """A checksum of the picture, without the padding at the end of its rows."""
    crc = 0
    pixel_format = frame.format
    planar = pixel_format.is_planar and len(frame.planes) == len(pixel_format.components)
    for number, plane in enumerate(frame.planes[: None if planar else 1]):
        if planar or len(frame.planes) > 1:
            depth = (pixel_format.components[number].bits + 7) // 8
        else:
            depth = max(1, pixel_format.padded_bits_per_pixel // 8)
        stride = abs(plane.line_size)
        rows = np.frombuffer(memoryview(plane), np.uint8, stride * plane.height).reshape(-1, stride)
        crc = zlib.crc32(np.ascontiguousarray(rows[:, : plane.width * depth]).data, crc)
    return crc


def _pixel_aspect(stream: VideoStream) -> Fraction:
    aspect = stream.sample_aspect_ratio or stream.codec_context.sample_aspect_ratio
    return Fraction(aspect.numerator, aspect.denominator) if aspect else Fraction(1)
