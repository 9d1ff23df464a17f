"""Reading LeRobot's meta/ folder, v2.0, v2.1 and v3.0. Paths come from its own templates."""

import json
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clipset.base import files

CAMERA_PREFIX = "observation.images."


@dataclass(frozen=True)
class Camera:
    key: str
    in_table: bool
    """Whether the camera's frames are pictures in the data table, and not a video."""
    is_depth: bool
    pixels: int | None

    @property
    def name(self) -> str:
        return self.key.removeprefix(CAMERA_PREFIX)


@dataclass(frozen=True)
class CameraEpisode:
    """One camera of one episode."""

    episode: int
    camera: Camera
    length: int
    file: str | None
    from_seconds: float = 0
    fault: str | None = None


@dataclass
class Metadata:
    folder: Path
    shards: list[Path]
    damaged_shards: list[Path] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._info = json.loads((self.folder / "meta" / "info.json").read_bytes())
        self.fps = float(self._info["fps"])
        if not 0 < self.fps < math.inf:
            raise ValueError(f"`fps` is {self.fps}")
        self.total_episodes: int | None = self._info.get("total_episodes")
        self.features: dict[str, dict[str, Any]] = self._info["features"]
        self.episodes: dict[int, dict[str, Any]] = {}
        """The metadata row of each episode, by its number. `tracks` fills it."""
        self.cameras = [
            _camera(key, feature)
            for key, feature in self._info["features"].items()
            if feature["dtype"] in ("video", "image")
        ]

    def tracks(self, cameras: list[Camera]) -> list[CameraEpisode]:
        version = self._info["codebase_version"]
        if version not in ("v2.0", "v2.1", "v3.0"):
            raise ValueError(f"format {version} is not v2.0, v2.1 or v3.0")
        tracks = self._v3_tracks(cameras) if version == "v3.0" else self._v2_tracks(cameras)
        return _with_overlaps_named(list(tracks), self.fps)

    def table_of(self, episode: int) -> str:
        """The file that holds the episode's rows."""
        episode_row = self.episodes[episode]
        return str(self._info.get("data_path") or "data").format(
            episode_index=episode,
            episode_chunk=episode // self._info.get("chunks_size", 1),
            chunk_index=episode_row.get("data/chunk_index") or 0,
            file_index=episode_row.get("data/file_index") or 0,
        )

    def _template(self, camera: Camera) -> str | None:
        template: str | None = self._info.get("data_path" if camera.in_table else "video_path")
        return template

    def _v2_tracks(self, cameras: list[Camera]) -> Iterator[CameraEpisode]:
        for row in files.read_jsonl(self.folder / "meta" / "episodes.jsonl"):
            episode = int(row["episode_index"])
            self.episodes[episode] = row
            place = {
                "episode_chunk": episode // self._info["chunks_size"],
                "episode_index": episode,
            }
            for camera in cameras:
                template = self._template(camera)
                file = template and template.format(video_key=camera.key, **place)
                yield CameraEpisode(episode, camera, int(row["length"]), file)

    def _v3_tracks(self, cameras: list[Camera]) -> Iterator[CameraEpisode]:
        import pyarrow.parquet

        # Each camera rolls over to a new file on its own.
        prefixes = {
            camera: "data/" if camera.in_table else f"videos/{camera.key}/" for camera in cameras
        }
        for shard in self.shards:
            try:
                parquet = pyarrow.parquet.ParquetFile(shard)
                names = [n for n in parquet.schema_arrow.names if not n.startswith("stats/")]
                rows = parquet.read(names).to_pylist()
            except (pyarrow.ArrowException, OSError):
                self.damaged_shards.append(shard)
                continue
            for row in rows:
                self.episodes[int(row["episode_index"])] = row
                for camera, prefix in prefixes.items():
                    chunk, number = (row.get(prefix + key) for key in ("chunk_index", "file_index"))
                    start = 0 if camera.in_table else row.get(prefix + "from_timestamp")
                    track = CameraEpisode(
                        int(row["episode_index"]), camera, int(row["length"]), None
                    )
                    template = self._template(camera)
                    if template and all(_is_place(value) for value in (chunk, number, start)):
                        file = template.format(
                            video_key=camera.key, chunk_index=int(chunk), file_index=int(number)
                        )
                        track = replace(track, file=file, from_seconds=float(start))
                    yield track


def shards_in(folder: Path) -> list[Path]:
    return sorted((folder / "meta" / "episodes").rglob("[!.]*.parquet"))


def _is_place(value: Any) -> bool:
    return value is not None and -1e-3 < float(value) < math.inf


def _camera(key: str, feature: dict[str, Any]) -> Camera:
    facts = feature | (feature.get("info") or {}) | (feature.get("video_info") or {})
    sides = sorted(feature.get("shape") or ())[-2:]
    return Camera(
        key,
        in_table=feature["dtype"] == "image",
        is_depth=any(value is True for name, value in facts.items() if "is_depth_map" in name),
        pixels=math.prod(sides) if len(sides) == 2 else None,
    )


def _with_overlaps_named(tracks: list[CameraEpisode], fps: float) -> list[CameraEpisode]:
    """Give a fault to tracks that claim the same frames, as a faulty merge of datasets causes."""
    of_file = defaultdict(list)
    for track in tracks:
        if track.file and not track.camera.in_table:
            of_file[track.file].append(track)
    rivals: dict[CameraEpisode, CameraEpisode] = {}
    for sharing in of_file.values():
        reaching, reach = sharing[0], -math.inf
        for track in sorted(sharing, key=lambda track: track.from_seconds):
            first = track.from_seconds * fps
            if first < reach - 0.5:
                rivals |= {track: reaching, reaching: track}
            if first + track.length > reach:
                reaching, reach = track, first + track.length
    return [
        replace(
            track,
            fault=f"by the metadata, episodes {track.episode} and {rivals[track].episode} overlap "
            f"in {track.file}. Correct the metadata, or leave both out",
        )
        if track in rivals
        else track
        for track in tracks
    ]
