"""Finding a file's frames: from its packets where those can be trusted, else by decoding."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction

import av
import av.logging
import numpy as np
from av import VideoStream
from numpy.typing import NDArray

from clipset.base import limits
from clipset.errors import MediaError
from clipset.media.containers import is_cut_short
from clipset.media.decode import pixel_crc, read_frames
from clipset.media.footage import Footage, decoder_of, open_video
from clipset.media.index import FRAME, NO_TIME, PACKET, Index
from clipset.media.timeline import Timeline
from clipset.records import Span

INDEXED_CONTAINERS = ("mov", "matroska")
ONE_FRAME_A_PACKET = ("h264", "hevc", "av1", "vp9", "prores", "mjpeg")
DEEPEST_REORDERING = 16
FRAMES_CONFIRMED = 2
BROADCAST_JUMP_SECONDS = 10
FALLBACK_RATE = 25
NO_TIMESTAMPS = 0x80
"""FFmpeg's AVFMT_NOTIMESTAMPS."""
Complained = Callable[[], bool]


def index_file(footage: Footage, *, salvage: bool = False) -> Index:
    """Index a whole file. With `salvage`, a truncated one is indexed as far as it is whole."""
    if not footage.path.stat().st_size:
        raise MediaError("the file is empty. Copy it again, or remove it")
    with open_video(footage, probe=False) as (container, _):
        truncated = is_cut_short(footage.path, container.format.name)
    if truncated and salvage:
        with suppress(MediaError):
            return _whole_part(index_frames(footage, truncated=True))
    if truncated:
        raise MediaError("the file is truncated. Copy it again, or remove it")
    index = index_packets(footage)
    return index if index and decoder_agrees(footage, index, 0) else index_frames(footage)


def _whole_part(index: Index) -> Index:
    """The index of a truncated file up to its first damaged or missing frame."""
    ticks, table = index.timeline.ticks, index.table
    gaps = np.diff(ticks)
    suspect = table["damaged"] | (gaps > 1.5 * np.median(gaps))
    suspect[: -DEEPEST_REORDERING - 1] = False
    suspect[-1] = True
    if not (end := int(suspect.argmax())):
        raise MediaError("no frame is whole")
    timeline = index.timeline.part(Span(0, end))
    return Index(timeline, table[:end], index.pixels, index.interlaced, truncated=True)


def index_packets(footage: Footage) -> Index | None:
    """Index without decoding, or return None if the packets do not tell the frames."""
    with open_video(footage, probe=False) as (container, stream):
        decoder = stream.codec_context
        if (
            container.format.name.split(",")[0] not in INDEXED_CONTAINERS
            or decoder.codec.canonical_name not in ONE_FRAME_A_PACKET
        ):
            return None
        _refuse_overlong(stream.frames)
        last_shown = (NO_TIME, 0)

        def rows() -> Iterator[tuple[int, int, int, bool, bool]]:
            nonlocal last_shown
            for packet in container.demux(stream):
                if packet.size:
                    pts = NO_TIME if packet.pts is None or packet.is_corrupt else packet.pts
                    if not packet.is_discard:
                        last_shown = max(last_shown, (pts, packet.duration or 0))
                    yield pts, packet.pos or 0, packet.size, packet.is_keyframe, packet.is_discard

        try:
            with _complaints(container.format.name) as complained:
                table = np.fromiter(rows(), PACKET)
                if complained():
                    return None
        except av.FFmpegError:
            return None
        tick, pixels = Fraction(stream.time_base or 1), decoder.width * decoder.height

    _refuse_overlong(len(table))
    pts = table["pts"]
    shown = np.sort(pts[~table["hidden"]])
    if (
        not len(shown)
        or pts.min() == NO_TIME
        or len(np.unique(pts)) < len(pts)
        or not table["key"][0]
        or shown[0] < pts[0]  # These depend on frames from before the file began.
    ):
        return None
    ending = last_shown[1] or _usual_gap(shown, tick)
    return Index(Timeline(np.append(shown, shown[-1] + ending), tick), table, pixels)


def decoder_agrees(footage: Footage, index: Index, start: int, end: int | None = None) -> bool:
    """Whether a few frames from `start` come out as the packets promise.

    Interlaced video may store a field a packet, and a careless muxer calls every packet a
    keyframe, or stamps packets in decoding order.
    """
    wanted = list(range(start, min(start + FRAMES_CONFIRMED, end or len(index.timeline))))
    try:
        for number, frame, _ in read_frames(footage, index, wanted):
            claims_key = index.table["key"][index.packet_of_frame[number]]
            if frame.interlaced_frame or (claims_key and not frame.key_frame):
                return False
    except MediaError:
        return False
    return True


def index_frames(footage: Footage, *, truncated: bool = False) -> Index:
    """Decode the file from the start, noting each frame's time, pixels and health."""
    with open_video(footage) as (container, stream):
        name = container.format.name
        _refuse_overlong(stream.frames if name != "avi" else 0)
        listed_packets = len(stream.index_entries) if name == "avi" else 0
        scan = _Scan()
        with _complaints(name) as complained:
            table = np.fromiter(scan.frames(container, stream, complained), FRAME)
        if not len(table):
            raise MediaError(
                f"no frame of its {stream.codec_context.name} video decodes. Replace the file"
            )
        if scan.packets < listed_packets and not truncated:
            raise MediaError("the file is damaged: frames in its index are missing. Replace it")
        tick = Fraction(stream.time_base or Fraction(1, FALLBACK_RATE))
        # A bare stream has no container to time it, and its demuxer just says 25.
        bare = bool(container.format.flags & NO_TIMESTAMPS)
        stated = stream.codec_context.framerate or footage.rate
        rate = stated if bare else stream.average_rate or FALLBACK_RATE
        if not rate:
            raise MediaError(
                "it is a bare stream that states no frame rate. Set `fps` on its source to the "
                "rate at which it was shot"
            )
    table["damaged"][scan.damaged_before] = True

    steady_gap = max(1, round(1 / (rate * tick)))
    longest_gap = int(BROADCAST_JUMP_SECONDS / tick) if name in ("mpegts", "mpeg") else None
    times = mend_times(table["pts"], steady_gap, longest_gap)
    usual = _usual_gap(times, tick) if len(times) > 1 else steady_gap
    # Where a packet is one field, its duration is half of the frame's. In .dav it is one tick.
    ending = usual if scan.interlaced or bare or name == "dhav" else scan.last_duration or usual
    return Index(
        Timeline(np.append(times, times[-1] + ending), tick), table, scan.pixels, scan.interlaced
    )


class _Scan:
    """One straight decode. Damage lasts from the frame before a fault to the next keyframe."""

    def __init__(self) -> None:
        self.packets = self.pixels = self.last_duration = 0
        self.interlaced = False
        self.damaged_before: list[int] = []

    def frames(
        self, container: av.container.InputContainer, stream: VideoStream, complained: Complained
    ) -> Iterator[tuple[int, int, bool, bool]]:
        count, decoder = 0, decoder_of(stream)
        damaged = mending = False
        for packet in _packets_to_the_end(container, stream):
            try:
                frames = decoder.decode(packet)
                fault = bool(packet and packet.is_corrupt)
            except av.FFmpegError:
                frames, fault = [], True
            self.packets += bool(packet and packet.size)
            # A recording that starts between keyframes has faults before its first frame.
            if (fault or complained()) and count:
                damaged, mending = True, False
                self.damaged_before.append(count - 1)
            elif packet and packet.is_keyframe:
                mending = True
            for frame in frames:
                if frame.is_corrupt:
                    damaged, mending = True, False
                elif frame.key_frame and mending:
                    damaged = False
                count += 1
                _refuse_overlong(count)
                self.interlaced |= frame.interlaced_frame
                self.pixels = max(self.pixels, frame.width * frame.height)
                self.last_duration = frame.duration or 0
                pts = NO_TIME if frame.pts is None else frame.pts
                yield pts, pixel_crc(frame), bool(frame.key_frame), damaged


def _packets_to_the_end(
    container: av.container.InputContainer, stream: VideoStream
) -> Iterator["av.Packet[VideoStream] | None"]:
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except av.FFmpegError as error:
        raise MediaError(f"the file is damaged ({error.strerror}). Replace it") from None
    yield None


def mend_times(
    stamps: NDArray[np.int64], steady_gap: int, longest_gap: int | None = None
) -> NDArray[np.int64]:
    """Times that never decrease, for frames in the order in which they are shown."""
    known = stamps != NO_TIME
    if known.all():
        order = np.argsort(stamps, kind="stable")
        shuffle = np.abs(order - np.arange(len(order))).max()
        # AVI stamps frames in decoding order: the times are right, but on the wrong frames.
        if 0 < shuffle <= DEEPEST_REORDERING and len(np.unique(stamps)) == len(stamps):
            stamps = stamps[order]
    anchors = np.flatnonzero(known)
    before, own, after = stamps[anchors[:-2]], stamps[anchors[1:-1]], stamps[anchors[2:]]
    # A program stream can put a time on the wrong frame. Use its neighbours' times.
    strays = anchors[1:-1][(before <= after) & ((own < before) | (own > after))]
    anchors = np.setdiff1d(anchors, strays)

    steps = np.diff(anchors)
    paces = np.diff(stamps[anchors]) / steps
    sound = (paces >= 0) & (paces <= (longest_gap or np.inf))
    moving = paces[sound & (paces > 0)]
    if not len(moving):
        return np.arange(len(stamps), dtype=np.int64) * steady_gap
    usual = int(np.median(moving))
    gaps = np.full(len(stamps), float(usual))
    gaps[anchors[0] + 1 : anchors[-1] + 1] = np.repeat(np.where(sound, paces, usual), steps)
    gaps[0] = 0
    return np.cumsum(gaps).round().astype(np.int64)


def _usual_gap(times: NDArray[np.int64], tick: Fraction) -> int:
    gaps = np.diff(times)
    gaps = gaps[gaps > 0]
    return int(np.median(gaps)) if len(gaps) else max(1, round(1 / (FALLBACK_RATE * tick)))


def _refuse_overlong(frames: int) -> None:
    if frames > limits.VIDEO_FRAMES:
        raise MediaError(f"it is past the limit of {limits.VIDEO_FRAMES:,} frames. Split the file")


@contextmanager
def _complaints(demuxer: str) -> Iterator[Complained]:
    """Yield a test for new errors from the demuxer, which skips damage and only logs it."""
    level, skipping = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as log:

            def complained() -> bool:
                # A browser's recording simply stops, and all the frames before that are sound.
                found = any(name == demuxer and "prematurely" not in text for _, name, text in log)
                log.clear()
                return found

            yield complained
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skipping)
