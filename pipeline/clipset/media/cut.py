"""One decode gives the clip, the frames and the filmstrip of every span, forwards or backwards."""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
from av import VideoFrame
from PIL import Image

from clipset.base import files
from clipset.media import encode
from clipset.media.colour import refuse_measurements
from clipset.media.decode import Decoded, read_frames
from clipset.media.encode import ClipWriter
from clipset.media.faces import Tracks, wiped
from clipset.media.footage import Footage
from clipset.media.index import Index
from clipset.media.picture import LIMITED_RANGE, Canvas, Mirror, Painter, deinterlace, fit
from clipset.media.timeline import Playback, Timeline
from clipset.records import Cut, Region, Span, names
from clipset.records.clip import FACES_BLURRED, PLAIN, Treatment
from clipset.records.settings import Crop, Media

SPOOL_BYTES = 500_000_000
"""The most disk space that one clip takes while it is being reversed."""
Pictures = Iterator[tuple[int, VideoFrame]]
"""Painted pictures, each with its frame number."""


def backwards(
    paint: Callable[[list[int]], Pictures], numbers: list[int], canvas: Canvas, folder: Path
) -> Pictures:
    """Yield what `paint(numbers)` would, in the opposite order.

    Video decodes only forwards. So each stretch, from the last to the first, is painted into a
    file in `folder` and read back. The system's temporary folder may be held in memory.
    """
    width, height = canvas.size
    picture_bytes = width * height * 3 // 2
    stretch = max(1, SPOOL_BYTES // picture_bytes)
    with tempfile.TemporaryFile(dir=folder) as spool:
        for end in range(len(numbers), 0, -stretch):
            offsets = {}
            spool.seek(0)
            for number, picture in paint(numbers[max(0, end - stretch) : end]):
                offsets[number] = spool.tell()
                spool.write(picture.to_ndarray().tobytes())
            for number, offset in reversed(offsets.items()):
                spool.seek(offset)
                planes = np.frombuffer(spool.read(picture_bytes), np.uint8).reshape(-1, width)
                picture = VideoFrame.from_ndarray(planes, format="yuv420p")
                picture.colorspace, picture.color_range = canvas.matrix, LIMITED_RANGE
                yield number, picture


def cut(
    footage: Footage,
    index: Index,
    spans: Mapping[Path, Span],
    media: Media,
    crop: Crop | None,
    face_weights: Path | None = None,
    treatment: Treatment = PLAIN,
) -> dict[Path, Cut]:
    """Fill a folder for each span. No folder appears unless it is complete."""
    is_reversed = treatment.edit == "reverse"
    if (index.interlaced or face_weights or is_reversed) and len(spans) > 1:
        # Deinterlacing and blurring use neighbours, which must not come from outside the span.
        each = (
            cut(footage, index, {folder: spans[folder]}, media, crop, face_weights, treatment)
            for folder in spans
        )
        return {folder: made for result in each for folder, made in result.items()}

    is_photo = treatment.is_still or len(footage.stills) == 1
    media = _for_photo(media) if is_photo else media
    with ExitStack() as stack:
        outputs = {}
        for folder, span in spans.items():
            unfinished = stack.enter_context(files.replacing(folder))
            output = _Output(unfinished, index.timeline, span, media, treatment)
            outputs[folder] = stack.enter_context(closing(output))
            if face_weights:
                output.tracks = Tracks(
                    footage, index, span, output.wanted, crop, media.max_side, face_weights
                )
        if is_reversed:
            _play_backwards(footage, index, output, crop, media.max_side)
        else:
            _play(footage, index, list(outputs.values()), crop, media.max_side)
        return {
            folder: output.result(index.interlaced, is_photo) for folder, output in outputs.items()
        }


def _play(
    footage: Footage, index: Index, outputs: list["_Output"], crop: Crop | None, max_side: int
) -> None:
    wanted = sorted({number for output in outputs for number in output.wanted})
    painters: dict[Canvas, Painter] = {}
    for decoded in _progressive(footage, index, outputs[0].span, wanted):
        pictures: dict[Painter, VideoFrame] = {}
        for output in outputs:
            if decoded.number not in output.wanted:
                continue
            if decoded.number == output.middle:
                _refuse_depth(decoded.frame)
            if output.painter is None:
                canvas = Canvas.for_frame(decoded, crop, max_side)
                output.start(painters.setdefault(canvas, Painter(canvas, crop)))
            assert output.painter
            if output.painter not in pictures:
                pictures[output.painter] = output.painter.paint(decoded)
            output.add(decoded.number, pictures[output.painter])


def _play_backwards(
    footage: Footage, index: Index, output: "_Output", crop: Crop | None, max_side: int
) -> None:
    wanted = sorted(output.wanted)
    # The earliest frame decides the canvas, as it does for the twin that plays forwards.
    (earliest,) = read_frames(footage, index, wanted[:1])
    painter = Painter(Canvas.for_frame(earliest, crop, max_side), crop)
    output.start(painter)

    def paint(numbers: list[int]) -> Pictures:
        for decoded in _progressive(footage, index, output.span, numbers):
            if decoded.number == output.middle:
                _refuse_depth(decoded.frame)
            yield decoded.number, painter.paint(decoded)

    for number, picture in backwards(paint, wanted, painter.canvas, output.folder):
        output.add(number, picture)


def _progressive(
    footage: Footage, index: Index, span: Span, numbers: list[int]
) -> Iterator[Decoded]:
    """These frames, deinterlaced if need be, with the help of their neighbours in `span`."""
    if not index.interlaced:
        return read_frames(footage, index, numbers)
    around = range(max(span.start, numbers[0] - 1), min(span.end, numbers[-1] + 2))
    frames, wanted = deinterlace(read_frames(footage, index, list(around))), set(numbers)
    return (decoded for decoded in frames if decoded.number in wanted)


def _for_photo(media: Media) -> Media:
    """Settings for a photo: no video, at most one frame, and the photo as its own filmstrip."""
    single = {"frames": min(media.frames, 1), "filmstrip": "1x1", "tile_side": media.max_side}
    return media.model_copy(update={"video": False, "tile_gap": 0, "tile_numbers": False, **single})


def _refuse_depth(frame: VideoFrame) -> None:
    bits = frame.format.components[0].bits
    if frame.format.name.startswith("gray") and 8 < bits <= 16:
        values = frame.to_ndarray(format="gray16le").astype("uint16", copy=False)
        refuse_measurements(values >> (16 - bits), bits)


def copy_picture(picture: Path, folder: Path) -> Cut:
    """Copy a generated PNG unchanged. It has no metadata to strip, and JPEG would blur it."""
    with files.replacing(folder) as temporary, Image.open(picture) as image:
        files.write(temporary / names.IMAGE, picture.read_bytes())
        return Cut(
            files={names.IMAGE: files.checksum(temporary / names.IMAGE)},
            frame_samples=[],
            tile_samples=[],
            video_frames=0,
            width=image.width,
            height=image.height,
            corrections=[],
        )


class _Output:
    """The files of one span, written as its frames go by."""

    def __init__(
        self, folder: Path, timeline: Timeline, span: Span, media: Media, treatment: Treatment
    ) -> None:
        folder.mkdir()
        self.folder, self.span, self._media = folder, span, media
        self._timeline = timeline.part(span)
        self._playback = playback = Playback.of(self._timeline, treatment)
        columns, rows = media.grid
        self._video = playback.video(media.fps) if media.video else []
        self._times_shown = Counter(frame for frame, _ in self._video)
        self._frame_samples = playback.samples(media.frames)
        self._tile_samples = playback.samples(columns * rows)
        self.wanted = {
            span.start + frame
            for frame in (*self._times_shown, *self._frame_samples, *self._tile_samples)
        }
        self.middle = span.start + self._tile_samples[len(self._tile_samples) // 2]
        self._last = min(self.wanted) if playback.is_reversed else max(self.wanted)
        self._mirror = Mirror() if treatment.edit == "mirror" else None
        self._tiles: list[encode.Still] = []
        self._writer: ClipWriter | None = None
        self.painter: Painter | None = None
        self.tracks: Tracks | None = None
        self._faces: dict[int, list[Region]] = {}

    def start(self, painter: Painter) -> None:
        self.painter, canvas, media = painter, painter.canvas, self._media
        tile_size = fit(canvas.size, (media.tile_side, media.tile_side))
        self._make_frame = encode.StillMaker(canvas, canvas.size)
        self._make_tile = encode.StillMaker(canvas, tile_size)
        if media.video:
            self._writer = ClipWriter(
                self.folder / names.VIDEO,
                canvas,
                [time for _, time in self._video],
                self._timeline.duration,
                media.crf,
                media.preset,
            )

    def add(self, number: int, picture: VideoFrame) -> None:
        frame = number - self.span.start
        if regions := self.tracks and self.tracks.regions(number, (picture.width, picture.height)):
            picture, self._faces[frame] = wiped(picture, regions), regions
        if self._mirror:
            picture = self._mirror.picture(picture)
            if regions:
                self._faces[frame] = self._mirror.regions(regions, picture.width)
        if frame in self._frame_samples:
            encoded = self._make_frame(picture).jpeg()
            for position, sample in enumerate(self._frame_samples):
                if sample == frame:
                    (self.folder / names.frame_name(position)).write_bytes(encoded)
        if frame in self._tile_samples:
            self._tiles += [self._make_tile(picture)] * self._tile_samples.count(frame)
        if self._writer:
            for _ in range(self._times_shown[frame]):
                self._writer.add(picture)
        if number == self._last:
            self._finish()

    def _finish(self) -> None:
        strip = encode.Still.tiled(self._tiles, self._media.grid[0], self._media.tile_style)
        (self.folder / names.FILMSTRIP).write_bytes(strip.jpeg())
        if self._writer:
            self._writer.finish()
        self._writer, self._tiles = None, []

    def result(self, deinterlaced: bool, is_photo: bool) -> Cut:
        assert self.painter
        corrections = ["deinterlaced"] if deinterlaced else []
        corrections += self.painter.corrections
        if 0 < len(self._video) < len(self._timeline):
            corrections.append("frame rate lowered")
        if self._playback.is_steady and not self._timeline.is_even:
            corrections.append("frame rate made steady")
        if self.tracks:  # Even if no face was found, or this would tell which clips show people.
            corrections.append(FACES_BLURRED)
        return Cut(
            files={path.name: files.checksum(path) for path in sorted(self.folder.iterdir())},
            frame_samples=self._frame_samples,
            tile_samples=self._tile_samples,
            video_frames=len(self._video),
            width=self.painter.canvas.size[0],
            height=self.painter.canvas.size[1],
            corrections=corrections,
            faces=dict(sorted(self._faces.items())),
            is_photo=is_photo,
            view=self.painter.view if is_photo else None,
        )

    def close(self) -> None:
        if self._writer:
            self._writer.abandon()
