"""Are a row's published pictures the source frames that the ledger names?"""

import io
from collections.abc import Iterator, Mapping

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from clipset.base.tiles import tiles_of
from clipset.media.reference import SIDE, Grey
from clipset.records import LedgerEntry, Row
from clipset.release.info import MediaInfo
from clipset.release.reader import MediaBytes

LARGEST_ERROR = 14
"""Mean difference in grey levels. Re-encoding costs a few; another scene costs tens."""
CLEARLY_NEARER = 0.6
NOISE = 0.5


def published(
    row: Row, media: MediaBytes, entry: LedgerEntry, settings: MediaInfo, shown: list[int]
) -> list[tuple[str, int, Grey]]:
    """Each picture of a row, as its medium, its source frame number and its pixels."""
    stills = (Image.open(io.BytesIO(media[path])) for path in row["frames"])
    strip = Image.open(io.BytesIO(media[row["filmstrip"]]))
    tiles = [strip] if entry.is_photo else tiles_of(strip, settings.grid, settings.tile_style)
    series = {
        "frames": (entry.sampled_frames, stills),
        "filmstrip": (entry.filmstrip_frames, iter(tiles)),
        "video": (shown, _video_frames(media[row["video"]])) if row["video"] else ([], iter(())),
    }
    return [
        (medium, number + entry.file_offset, _small(image))
        for medium, (numbers, images) in series.items()
        for number, image in zip(numbers, images, strict=True)
    ]


def mirrored(frames: dict[int, Grey]) -> dict[int, Grey]:
    return {n: frame.reshape(SIDE, SIDE)[:, ::-1].ravel() for n, frame in frames.items()}


def unblurred(entry: LedgerEntry) -> dict[int, NDArray[np.bool_]]:
    """For each source frame with a blurred face, a mask of the pixels that are not blurred."""
    found = {}
    for frame, regions in entry.faces.items():
        spots = np.ones((SIDE, SIDE), bool)
        for region in regions:
            left, top, right, bottom = (
                np.array(region) * SIDE // (2 * [entry.width, entry.height])
            ).tolist()
            spots[max(0, top - 1) : bottom + 2, max(0, left - 1) : right + 2] = False
        found[entry.file_span.start + frame] = spots.ravel()
    return found


def mismatch(
    pictures: list[tuple[str, int, Grey]],
    reference: dict[int, Grey],
    tone_mapped: bool,
    kept: Mapping[int, NDArray[np.bool_]] | None = None,
) -> str | None:
    """Describe the fault if a picture differs from its frame, or a neighbour frame fits better."""
    errors: dict[tuple[str, int], list[float]] = {}
    for medium, number, picture in pictures:
        if number not in reference:
            return "ffmpeg finds fewer frames"
        spots = (kept or {}).get(number, slice(None))
        if not (picture := picture[spots]).size:
            continue
        error = _error(picture, reference[number][spots], tone_mapped)
        if error > LARGEST_ERROR:
            return f"a picture in the {medium} is not the source's frame"
        for shift in (-1, 0, 1):
            neighbour = reference.get(number + shift)
            shifted_error = (
                error if neighbour is None else _error(picture, neighbour[spots], tone_mapped)
            )
            errors.setdefault((medium, shift), []).append(shifted_error)
            if medium != "video" and shifted_error < CLEARLY_NEARER * error - NOISE:
                return f"a picture in the {medium} is off by a frame"
    for (medium, _), shifted in errors.items():
        if np.mean(shifted) < 0.9 * np.mean(errors[medium, 0]) - NOISE / 10:
            return f"the {medium} is off by a frame"
    return None


def _error(picture: Grey, frame: Grey, tone_mapped: bool) -> float:
    if tone_mapped:
        # ffmpeg leaves HDR as it is, so give its pixels the picture's tones, rank for rank.
        matched: NDArray[np.uint8] = np.empty_like(frame)
        matched[np.argsort(frame, kind="stable")] = np.sort(picture)
        frame = matched
    difference = picture.astype(np.float32) - frame
    # Scalers round differently, which shifts every pixel alike.
    return float(np.abs(difference - np.clip(difference.mean(), -3, 3)).mean())


def _small(image: Image.Image) -> Grey:
    grey = image.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    return np.asarray(grey).ravel()


def _video_frames(data: bytes) -> Iterator[Image.Image]:
    with av.open(io.BytesIO(data), "r", format="mp4") as container:
        for frame in container.decode(video=0):
            yield Image.fromarray(frame.to_ndarray(format="rgb24"))
