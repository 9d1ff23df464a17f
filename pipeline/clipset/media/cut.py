"""One decode gives the clip, the frames and the filmstrip of every span that it passes."""

from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from av import VideoFrame
from PIL import Image

from clipset.base import files
from clipset.config import Crop, Media
from clipset.media import stills
from clipset.media.clip import ClipWriter
from clipset.media.decode import read_frames
from clipset.media.faces import Tracks, wiped
from clipset.media.footage import Footage
from clipset.media.geometry import fit
from clipset.media.index import Index
from clipset.media.levels import refuse_measurements
from clipset.media.picture import Canvas, Painter, deinterlace
from clipset.media.timeline import Timeline
from clipset.records import Cut, Region, Span, names
from clipset.records.clip import FACES_BLURRED, PLAIN, Treatment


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
    if (index.interlaced or face_weights) and len(spans) > 1:
        # Deinterlacing and blurring use neighbours, which must not come from outside the span.
        each = (
            cut(footage, index, {folder: spans[folder]}, media, crop, face_weights, treatment)
            for folder in spans
        )
        return {folder: made for result in each for folder, made in result.items()}

    is_photo = treatment.is_still or len(footage.stills) == 1
    media = _for_photo(media) if is_photo else media
    with ExitStack() as stack:
        outputs = {
            folder: stack.enter_context(
                closing(
                    _Output(
                        stack.enter_context(files.replacing(folder)), index.timeline, span, media
                    )
                )
            )
            for folder, span in spans.items()
        }
        wanted = sorted({number for output in outputs.values() for number in output.wanted})
        if face_weights:
            ((folder, span),) = spans.items()
            outputs[folder].tracks = Tracks(
                footage, index, span, set(wanted), crop, media.max_side, face_weights
            )
        if index.interlaced:
            (span,) = spans.values()
            frames = deinterlace(read_frames(footage, index, list(range(*span))))
        else:
            frames = read_frames(footage, index, wanted)

        painters: dict[Canvas, Painter] = {}
        for decoded in frames:
            pictures: dict[Painter, VideoFrame] = {}
            for output in outputs.values():
                if decoded.number not in output.wanted:
                    continue
                if decoded.number == output.middle:
                    _refuse_depth(decoded.frame)
                if output.painter is None:
                    canvas = Canvas.for_frame(decoded, crop, media.max_side)
                    output.start(painters.setdefault(canvas, Painter(canvas, crop)))
                assert output.painter
                if output.painter not in pictures:
                    pictures[output.painter] = output.painter.paint(decoded)
                output.add(decoded.number, pictures[output.painter])
        return {
            folder: output.result(index.interlaced, is_photo) for folder, output in outputs.items()
        }


def _for_photo(media: Media) -> Media:
    """Settings for a photo: no video, at most one frame, and the photo as its own filmstrip."""
    single = {"frames": min(media.frames, 1), "filmstrip": "1x1", "tile_side": media.max_side}
    return media.model_copy(update={"video": False, **single})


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

    def __init__(self, folder: Path, timeline: Timeline, span: Span, media: Media) -> None:
        folder.mkdir()
        self._folder, self._span, self._media = folder, span, media
        self._timeline = timeline = timeline.part(span)
        columns, rows = media.grid
        self._shown = timeline.shown_at(media.fps) if media.video else {}
        self._frame_samples = timeline.samples(media.frames)
        self._tile_samples = timeline.samples(columns * rows)
        self.wanted = {
            span.start + frame
            for frame in (*self._shown, *self._frame_samples, *self._tile_samples)
        }
        self.middle = span.start + self._tile_samples[len(self._tile_samples) // 2]
        self._last = max(self.wanted)
        self._tiles: list[stills.Still] = []
        self._writer: ClipWriter | None = None
        self.painter: Painter | None = None
        self.tracks: Tracks | None = None
        self._faces: dict[int, list[Region]] = {}

    def start(self, painter: Painter) -> None:
        self.painter, canvas, media = painter, painter.canvas, self._media
        tile_size = fit(canvas.size, (media.tile_side, media.tile_side))
        self._make_frame = stills.StillMaker(canvas, canvas.size)
        self._make_tile = stills.StillMaker(canvas, tile_size)
        if media.video:
            self._writer = ClipWriter(
                self._folder / names.VIDEO,
                canvas,
                list(self._shown.values()),
                self._timeline.duration,
                media.crf,
                media.preset,
            )

    def add(self, number: int, picture: VideoFrame) -> None:
        frame = number - self._span.start
        if regions := self.tracks and self.tracks.regions(number, (picture.width, picture.height)):
            picture, self._faces[frame] = wiped(picture, regions), regions
        if frame in self._frame_samples:
            encoded = self._make_frame(picture).jpeg()
            for position, sample in enumerate(self._frame_samples):
                if sample == frame:
                    (self._folder / names.frame_name(position)).write_bytes(encoded)
        if frame in self._tile_samples:
            self._tiles += [self._make_tile(picture)] * self._tile_samples.count(frame)
        if self._writer and frame in self._shown:
            self._writer.add(picture)
        if number == self._last:
            self._finish()

    def _finish(self) -> None:
        strip = stills.Still.tiled(self._tiles, columns=self._media.grid[0])
        (self._folder / names.FILMSTRIP).write_bytes(strip.jpeg())
        if self._writer:
            self._writer.finish()
        self._writer, self._tiles = None, []

    def result(self, deinterlaced: bool, is_photo: bool) -> Cut:
        assert self.painter
        corrections = ["deinterlaced"] if deinterlaced else []
        corrections += self.painter.corrections
        if 0 < len(self._shown) < len(self._timeline):
            corrections.append("frame rate lowered")
        if self.tracks:  # Even if no face was found, or this would tell which clips show people.
            corrections.append(FACES_BLURRED)
        return Cut(
            files={path.name: files.checksum(path) for path in sorted(self._folder.iterdir())},
            frame_samples=self._frame_samples,
            tile_samples=self._tile_samples,
            video_frames=len(self._shown),
            width=self.painter.canvas.size[0],
            height=self.painter.canvas.size[1],
            corrections=corrections,
            faces=self._faces,
            is_photo=is_photo,
            view=self.painter.view if is_photo else None,
        )

    def close(self) -> None:
        if self._writer:
            self._writer.abandon()
