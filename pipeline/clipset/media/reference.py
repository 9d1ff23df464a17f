"""A video's frames as the system's ffmpeg decodes them, to check clipset's own decoding."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ffmpeg
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from clipset.errors import MediaError
from clipset.media.footage import ALPHA_SUFFIXES, Footage, alpha_decoder, list_pieces, open_video
from clipset.media.index import Index
from clipset.records import Span
from clipset.records.settings import Crop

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
