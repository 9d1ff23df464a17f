"""Decoding each prepared clip once, for all the checks that need its pictures."""

import base64
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from clipset.base import files
from clipset.base.tiles import PLAIN_TILES, TileStyle, encoded, tiles_of
from clipset.base.versions import tool_versions
from clipset.base.workers import Pool
from clipset.checks.probes.looks import SIGNATURE_SIDE, ClipLooks, looks_of, save_looks
from clipset.errors import ClipsetError, MediaError
from clipset.project import Workspace
from clipset.records import LedgerEntry, Record, names

MOTION_SIDE = 64
REVISION = 3
BLACK_LEVEL = 20
THUMBNAIL_SIDE = 288
FRAMES_A_TIMEOUT = 2000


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
        picture, glimpses = None, []
        for name, sha256 in self.checksums.items():
            if not (path := Path(self.folder, name)).is_file():
                continue  # The inventory reports it.
            data = path.read_bytes()
            size += len(data)
            is_main = name in (names.FILMSTRIP, names.IMAGE)
            reading = read_back(name, data, grey_side=None if is_main else SIGNATURE_SIDE)
            extras.update(reading.extras)
            glimpses += reading.glimpses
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
            brief = looks_of(tiles)._replace(glimpses=np.array(glimpses, np.uint8))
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
        black_samples=max(black_frames, sum(map(_is_black, looks.signature))),
    )


def thumbnail(picture: Image.Image, side: int, quality: int) -> str:
    small = picture.convert("RGB")
    small.thumbnail((side, side))
    return base64.b64encode(encoded(small, "JPEG", quality=quality, optimize=True)).decode()


def _grey(picture: Image.Image, side: int) -> NDArray[np.uint8]:
    return np.asarray(picture.convert("L").resize((side, side), Image.Resampling.BOX)).ravel()


def _is_black(tile: NDArray[np.uint8]) -> bool:
    return bool(np.count_nonzero(tile >= BLACK_LEVEL) <= 0.02 * tile.size)
