"""Decoding each prepared clip once, for all the checks that need its pictures."""

import base64
import hashlib
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from clipset.base import files
from clipset.base.libraries import tool_versions
from clipset.base.tiles import PLAIN_TILES, TileStyle, encoded, tiles_of
from clipset.base.workers import Pool
from clipset.checks.probes.looks import ClipLooks, looks_of, save_looks
from clipset.errors import ClipsetError, MediaError
from clipset.media.inspect import SIDE, Grey
from clipset.project import Workspace
from clipset.records import LedgerEntry, Record, Row, names
from clipset.release.info import MediaInfo
from clipset.release.reader import MediaBytes

MOTION_SIDE, SIGNATURE_SIDE = 64, 16
REVISION = 4
BLACK_LEVEL = 20
THUMBNAIL_SIDE = 288
FRAMES_A_TIMEOUT = 2000
LARGEST_ERROR = 14
"""Mean difference in grey levels. Re-encoding costs a few; another scene costs tens."""
CLEARLY_NEARER = 0.6
NOISE = 0.5


class PictureStats(Record):
    """Cheap statistics of the filmstrip, on a scale of 0 to 255."""

    colour: tuple[float, float, float]
    contrast: float
    motion: float
    """The most that any spot changes from tile to tile."""
    black_samples: int


class Inspection(Record):
    key: str
    size: int = 0
    faults: list[str] = []
    extras: list[str] = []
    looks: PictureStats | None = None


def inspect_clips(
    workspace: Workspace, entries: list[LedgerEntry], pool: Pool
) -> dict[str, Inspection]:
    """Inspect each clip's files. A result is reused until the files are written again."""
    try:
        known = {
            inspection.key: inspection
            for inspection in Inspection.read_lines(workspace.inspections)
        }
    except (FileNotFoundError, ClipsetError):
        known = {}
    jobs, kept = {}, set(files.walk(workspace.looks))
    for entry in entries:
        folder = f"{workspace.media}/{entry.clip_id}"
        states = [files.state(f"{folder}/{name}") for name in entry.files]
        key = files.digest(states, entry.files, entry.video_frames, tool_versions(), REVISION)
        if key in known and known[key].looks and key[:32] not in kept:
            del known[key]
        jobs[entry.clip_id] = _InspectionJob(
            key,
            folder,
            entry.files,
            entry.video_frames,
            (1, 1) if entry.is_photo else workspace.dataset.media.grid,
            workspace.looks,
            PLAIN_TILES if entry.is_photo else workspace.dataset.media.tile_style,
        )
    due = list({job.key: job for job in jobs.values() if job.key not in known}.values())
    lost = {}
    for position, outcome in pool.run("Reading clips back", due):
        key = due[position].key
        if isinstance(outcome, MediaError):
            lost[key] = Inspection(key=key, faults=[str(outcome)])
        else:
            known[key] = outcome
    used = sorted({job.key for job in jobs.values()}.intersection(known))
    if due or len(used) < len(known):
        Inspection.save_lines(workspace.inspections, (known[key] for key in used))
        files.keep_only(workspace.looks, (key[:32] for key in used))
    return {clip_id: known.get(job.key) or lost[job.key] for clip_id, job in jobs.items()}


@dataclass(frozen=True)
class _InspectionJob:
    key: str
    folder: str
    checksums: dict[str, str]
    video_frames: int
    grid: tuple[int, int]
    looks: Path
    tile_style: TileStyle

    @property
    def patience(self) -> float:
        return 1 + self.video_frames / FRAMES_A_TIMEOUT

    def __call__(self) -> Inspection:
        from clipset.media.inspect import read_back

        faults, extras, size, black_frames = [], set(), 0, 0
        picture, fingerprint = None, []
        for name, sha256 in self.checksums.items():
            if not (path := Path(self.folder, name)).is_file():
                continue  # The inventory reports it.
            data = path.read_bytes()
            size += len(data)
            is_main = name in (names.FILMSTRIP, names.IMAGE)
            reading = read_back(name, data, grey_side=None if is_main else SIGNATURE_SIDE)
            extras.update(reading.extras)
            fingerprint += reading.fingerprint
            if reading.fault:
                faults.append(f"{name} {reading.fault}")
            elif name == names.VIDEO and reading.frames != self.video_frames:
                faults.append(f"{name} has the wrong number of frames")
            elif hashlib.sha256(data).hexdigest() != sha256:
                faults.append(f"{name} has changed since it was made")
            if reading.image and is_main:
                picture = reading.image.convert("RGB")
            elif reading.image:
                black_frames += _is_black(_grey(reading.image, SIGNATURE_SIDE))
        looks = None
        if picture:
            is_drawn = names.IMAGE in self.checksums
            tiles = [picture] if is_drawn else tiles_of(picture, self.grid, self.tile_style)
            brief = looks_of(tiles, fingerprint)
            save_looks(self.looks, self.key, brief)
            looks = stats_of(tiles, brief, black_frames)
        return Inspection(
            key=self.key, size=size, faults=faults, extras=sorted(extras), looks=looks
        )


def stats_of(tiles: list[Image.Image], looks: ClipLooks, black_frames: int) -> PictureStats:
    """Summarise the tiles with medians and quartiles, which a single object hardly affects."""
    red, green, blue = np.median(looks.scene, axis=(1, 2)).tolist()
    low, high = np.percentile(looks.scene.mean(axis=0), [25, 75])
    return PictureStats(
        colour=(red, green, blue),
        contrast=round(float(high - low), 2),
        motion=float(np.ptp([_grey(tile, MOTION_SIDE) for tile in tiles], axis=0).max()),
        black_samples=max(black_frames, sum(_is_black(_grey(t, SIGNATURE_SIDE)) for t in tiles)),
    )


def thumbnail(picture: Image.Image, side: int, quality: int) -> str:
    small = picture.convert("RGB")
    small.thumbnail((side, side))
    return base64.b64encode(encoded(small, "JPEG", quality=quality, optimize=True)).decode()


def _grey(picture: Image.Image, side: int) -> NDArray[np.uint8]:
    return np.asarray(picture.convert("L").resize((side, side), Image.Resampling.BOX)).ravel()


def _is_black(tile: NDArray[np.uint8]) -> bool:
    return bool(np.count_nonzero(tile >= BLACK_LEVEL) <= 0.02 * tile.size)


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
