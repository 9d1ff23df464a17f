"""Writing a muted H.264 MP4 that holds pictures and times, and nothing else."""

from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
from av import VideoFrame
from av.video.frame import PictureType

from clipset.media.picture import BT709, LIMITED_RANGE, Canvas

TICK = Fraction(1, 120_000)
"""Exact for milliseconds and for all the usual rates, 23.976 and 59.94 among them."""
SEI_UNITS = 6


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
        for encoded in self._stream.encode(picture):
            for packet in self._strip.filter(encoded):
                assert packet.pts is not None
                packet.duration = self._ends[packet.pts] - packet.pts
                packet.stream = self._stream
                self._container.mux(packet)
