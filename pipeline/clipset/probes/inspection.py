"""Decoding each prepared clip once, for all the checks that need its pictures."""

import base64
import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ImageStat
from PIL.Image import Image, Resampling

from clipset.base import files
from clipset.base.tiles import encoded, tiles_of
from clipset.base.versions import tool_versions
from clipset.base.workers import Pool
from clipset.errors import ClipsetError, MediaError
from clipset.project import Workspace
from clipset.records import LedgerEntry, Record, names

SIGNATURE_TILES, SIGNATURE_SIDE = 9, 16
MOTION_SIDE = 64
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
    signature: str
    thumbnail: str

    def tiles(self) -> NDArray[np.uint8]:
        """Small grey copies of nine tiles."""
        return np.frombuffer(base64.b64decode(self.signature), np.uint8).reshape(
            SIGNATURE_TILES, -1
        )


class Inspection(Record):
    key: str
    size: int = 0
    faults: list[str] = []
    extras: list[str] = []
    looks: PictureStats | None = None


def inspect_clips(
    workspace: Workspace, entries: list[LedgerEntry], pool: Pool
) -> dict[str, Inspection]:
    """Files are decoded again only when their bytes have changed."""
    try:
        known = {one.key: one for one in Inspection.read_lines(workspace.inspections)}
    except (FileNotFoundError, ClipsetError):
        known = {}
    jobs = {}
    for entry in entries:
        folder = workspace.media / entry.clip_id
        present = {
            name: files.checksum(folder / name) for name in entry.files if (folder / name).is_file()
        }
        key = files.digest(present, entry.files, entry.video_frames, tool_versions())
        jobs[entry.clip_id] = _Inspecting(
            key, folder, entry.files, entry.video_frames, workspace.dataset.media.grid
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
    Inspection.save_lines(workspace.inspections, (known[key] for key in used))
    return {clip_id: known.get(job.key) or lost[job.key] for clip_id, job in jobs.items()}


@dataclass(frozen=True)
class _Inspecting:
    key: str
    folder: Path
    checksums: dict[str, str]
    video_frames: int
    grid: tuple[int, int]

    @property
    def patience(self) -> float:
        return 1 + self.video_frames / FRAMES_A_TIMEOUT

    def __call__(self) -> Inspection:
        from clipset.media.inspect import read_back

        faults, extras, size, black_frames = [], set(), 0, 0
        picture, grid = None, self.grid
        for name, sha256 in self.checksums.items():
            if not (self.folder / name).is_file():
                continue  # The inventory reports it.
            data = (self.folder / name).read_bytes()
            size += len(data)
            reading = read_back(name, data)
            extras.update(reading.extras)
            if reading.fault:
                faults.append(f"{name} {reading.fault}")
            elif name == names.VIDEO and reading.frames != self.video_frames:
                faults.append(f"{name} has the wrong number of frames")
            elif hashlib.sha256(data).hexdigest() != sha256:
                faults.append(f"{name} has changed since it was made")
            if reading.image and name in (names.FILMSTRIP, names.IMAGE):
                picture, grid = (
                    reading.image.convert("RGB"),
                    (1, 1) if name == names.IMAGE else grid,
                )
            elif reading.image:
                black_frames += _is_black(_grey(reading.image, SIGNATURE_SIDE, (1, 1))[0])
        looks = _looks(picture, grid, black_frames) if picture else None
        return Inspection(
            key=self.key, size=size, faults=faults, extras=sorted(extras), looks=looks
        )


def _looks(picture: Image, grid: tuple[int, int], black_frames: int) -> PictureStats:
    tiles, detailed = _grey(picture, SIGNATURE_SIDE, grid), _grey(picture, MOTION_SIDE, grid)
    chosen = tiles[np.linspace(0, len(tiles) - 1, SIGNATURE_TILES).round().astype(int)]
    red, green, blue = (round(mean, 2) for mean in ImageStat.Stat(picture).mean)
    return PictureStats(
        colour=(red, green, blue),
        contrast=round(float(detailed.std()), 2),
        motion=float(np.ptp(detailed, axis=0).max()),
        black_samples=max(black_frames, sum(map(_is_black, tiles))),
        signature=base64.b64encode(chosen.tobytes()).decode(),
        thumbnail=thumbnail(picture, THUMBNAIL_SIDE, quality=45),
    )


def thumbnail(picture: Image, side: int, quality: int) -> str:
    small = picture.convert("RGB")
    small.thumbnail((side, side))
    return base64.b64encode(encoded(small, "JPEG", quality=quality, optimize=True)).decode()


def _grey(picture: Image, side: int, grid: tuple[int, int]) -> NDArray[np.uint8]:
    """Each tile, averaged down to `side` x `side`, as one row."""
    tiles = tiles_of(picture.convert("L"), grid)
    return np.stack(
        [np.asarray(tile.resize((side, side), Resampling.BILINEAR)).ravel() for tile in tiles]
    )


def _is_black(tile: NDArray[np.uint8]) -> bool:
    return bool(np.percentile(tile, 98) < BLACK_LEVEL)
