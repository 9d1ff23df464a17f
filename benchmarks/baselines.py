"""The same outputs from ffmpeg's command line, and the least that any design must do."""

import math
from dataclasses import dataclass
from pathlib import Path

import av
import ffmpeg
from av.video.reformatter import VideoReformatter
from PIL import Image

from benchmarks.inputs import Shape
from clipset.base.tiles import tiles_of
from clipset.media.encode import Still, StillMaker
from clipset.media.picture import BT601, Canvas, fit
from clipset.media.timeline import Timeline
from clipset.records import Span
from clipset.records.settings import Media
from tests.videos import number_of, numbers_in

MEDIA = Media()
X264 = {"crf": str(MEDIA.crf), "preset": MEDIA.preset, "x264-params": "cpu-independent=1"}


@dataclass(frozen=True)
class Task:
    shape: Shape
    source: Path
    span: Span
    folder: Path

    @property
    def size(self) -> tuple[int, int]:
        return fit(self.shape.size, (MEDIA.max_side,) * 2)

    def samples(self, count: int) -> list[int]:
        return Timeline.steady(self.span.end - self.span.start, self.shape.rate).samples(count)

    def check(self, video: bool) -> None:
        """Stop the benchmark if the folder does not hold the right frames."""
        numbers = [number % self.shape.frames for number in range(*self.span)]
        tiles = tiles_of(Image.open(self.folder / "filmstrip.jpg"), MEDIA.grid)
        right = (
            list(map(number_of, sorted(self.folder.glob("frame_*"))))
            == [numbers[n] for n in self.samples(12)]
            and list(map(number_of, tiles)) == [numbers[n] for n in self.samples(9)]
            and (not video or numbers_in(self.folder / "video.mp4") == numbers)
        )
        if not right:
            raise SystemExit(f"Wrong frames in {self.folder}")

    def three_calls(self) -> None:
        for output in (self._video, self._frames, self._filmstrip):
            self._run(output(self._input(threads=0), threads=0))

    def one_call(self, video: bool, threads: int) -> None:
        source = self._input(threads)
        if video:
            copies = self._scaled(source, self.size).split()
            outputs = [self._video(copies[2], threads)]
        else:
            copies, outputs = source.split(), []
        self._run(
            ffmpeg.merge_outputs(
                *outputs, self._frames(copies[0], threads), self._filmstrip(copies[1], threads)
            )
        )

    def floor(self, stills: bool = False) -> None:
        """Decode from the keyframe, scale and encode. No file or check; stills only if asked."""
        frames, tiles = (self.samples(12), self.samples(9)) if stills else ((), ())
        canvas, strip = Canvas(self.size, BT601), []
        develop = StillMaker(canvas, self.size)
        shrink = StillMaker(canvas, fit(self.size, (MEDIA.tile_side,) * 2))
        encoder, scaler = av.CodecContext.create("libx264", "w"), VideoReformatter()
        (encoder.width, encoder.height), encoder.pix_fmt = self.size, "yuv420p"
        encoder.framerate, encoder.thread_count, encoder.options = self.shape.rate, 1, X264
        with av.open(str(self.source), options={"codec_whitelist": "none"}) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            encoder.time_base = stream.time_base
            container.seek(int(self.span.start / stream.time_base / self.shape.rate), stream=stream)
            for frame in container.decode(stream):
                number = round(frame.time * self.shape.rate)
                if number >= self.span.start:
                    picture = scaler.reformat(frame, *self.size, interpolation="BICUBIC", threads=1)
                    if number - self.span.start in frames:
                        develop(picture).jpeg()
                    if number - self.span.start in tiles:
                        strip.append(shrink(picture))
                    picture.pict_type = 0
                    encoder.encode(picture)
                if number == self.span.end - 1:
                    break
        encoder.encode(None)
        if strip:
            Still.tiled(strip, columns=3).jpeg()

    def _input(self, threads: int):
        # Floored to microseconds: rounding could start a frame late.
        start = math.floor(self.span.start / self.shape.rate * 1e6) / 1e6
        seconds = (self.span.end - self.span.start - 0.5) / self.shape.rate
        return ffmpeg.input(
            str(self.source), ss=f"{start:.6f}", t=f"{seconds:.6f}", threads=threads
        ).video

    def _scaled(self, stream, size: tuple[int, int]):
        """HDR is tone-mapped after scaling, which costs the least."""
        stream = stream.filter("scale", *size)
        if not self.shape.is_hdr:
            return stream
        light = stream.filter("zscale", t="linear", npl=203).filter("format", "gbrpf32le")
        mapped = light.filter("zscale", p="bt709").filter("tonemap", "hable", desat=0)
        return mapped.filter("zscale", t="bt709", m="bt709", r="tv").filter("format", "yuv420p")

    def _video(self, stream, threads: int):
        path = str(self.folder / "video.mp4")
        return stream.filter("scale", *self.size).output(
            path, vcodec="libx264", map_metadata=-1, threads=threads, **X264
        )

    def _chosen(self, stream, count: int, size: tuple[int, int]):
        return stream.filter("select", "+".join(f"eq(n,{n})" for n in self.samples(count))).filter(
            "scale", *size
        )

    def _frames(self, stream, threads: int):
        path = str(self.folder / "frame_%03d.jpg")
        return self._chosen(stream, 12, self.size).output(
            path, fps_mode="passthrough", threads=threads, **{"q:v": 3}
        )

    def _filmstrip(self, stream, threads: int):
        tiles = self._chosen(stream, 9, fit(self.size, (MEDIA.tile_side,) * 2)).filter(
            "tile", "3x3"
        )
        return tiles.output(
            str(self.folder / "filmstrip.jpg"), vframes=1, threads=threads, **{"q:v": 3}
        )

    def _run(self, outputs) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        outputs.global_args("-nostdin", "-v", "error").overwrite_output().run()
