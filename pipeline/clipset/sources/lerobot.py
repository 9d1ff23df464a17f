"""LeRobot datasets, v2.0, v2.1 and v3.0. Paths come from the metadata's own templates."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from clipset import download, files
from clipset.config import LerobotSource
from clipset.console import notice
from clipset.errors import ClipsetError
from clipset.records import Episode, Origin, Remote, Video
from clipset.sources.hub import Repository, card_license
from clipset.sources.place import Place
from clipset.text import some, suggest

CAMERA_PREFIX = "observation.images."
VIDEO_COLUMNS = ("chunk_index", "file_index", "from_timestamp")
CONVERSION = "converted to the LeRobot format"


@dataclass(frozen=True)
class _Stretch:
    """One camera of one episode."""

    episode: int
    camera: str
    file: str
    from_seconds: float
    length: int


def list_folder(place: Place, source: LerobotSource) -> list[Video]:
    folder = place.folder(str(source.path))
    card = folder / "README.md"
    text = card.read_text(encoding="utf-8-sig", errors="replace") if card.is_file() else ""
    shards = sorted((folder / "meta" / "episodes").rglob("[!.]*.parquet"))

    def find(names: list[str]) -> dict[str, Remote | None]:
        return {name: None for name in names if files.inside(folder, name).is_file()}

    return _list(place, source, folder, shards, find, Origin(declared=card_license(text)))


def list_repository(repository: Repository, source: LerobotSource) -> list[Video]:
    place = repository.place
    metadata = repository.find(["meta/info.json", "meta/episodes.jsonl"])
    shards = {n: r for n, r in repository.below("meta/episodes").items() if n.endswith(".parquet")}
    download.in_parallel(
        partial(download.ensure, remote, place.download_path(name))
        for name, remote in (metadata | shards).items()
    )
    return _list(
        place,
        source,
        place.download_path("meta").parent,
        [place.download_path(name) for name in sorted(shards)],
        lambda names: dict(repository.find(names)),
        repository.origin(),
    )


def _list(
    place: Place,
    source: LerobotSource,
    folder: Path,
    shards: list[Path],
    find: Callable[[list[str]], dict[str, Remote | None]],
    origin: Origin,
) -> list[Video]:
    try:
        info = json.loads((folder / "meta" / "info.json").read_bytes())
        cameras = _cameras(place, source, info)
        stretches = list(_read_stretches(info, folder, shards, cameras))
        fps = float(info["fps"])
    except (
        FileNotFoundError,
        KeyError,
        IndexError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        raise ClipsetError(
            f"Source '{place.name}': the LeRobot metadata in {source.repo or folder} is missing or "
            f"damaged ({type(error).__name__}: {error}). Check that this is a LeRobot dataset."
        ) from None

    frames_in_file: Counter[str] = Counter()
    for stretch in stretches:
        frames_in_file[stretch.file] += stretch.length
    episodes = _episodes(place, source, sorted({stretch.episode for stretch in stretches}))
    chosen = [stretch for stretch in stretches if stretch.episode in episodes]
    present = find(sorted({stretch.file for stretch in chosen}))

    filmed = {stretch.camera for stretch in chosen if stretch.file in present}
    if absent := [_short(camera) for camera in cameras if camera not in filmed]:
        if source.cameras:
            raise place.wrong("cameras", f"the dataset has no files for {some(absent)}. Remove it.")
        notice(f"Source '{place.name}' declares {some(absent)} but has no files for it: left out.")

    origin = origin.model_copy(update={"earlier_changes": CONVERSION})
    return [
        Video(
            source=place.name,
            name=f"episode_{stretch.episode:06d}/{_short(stretch.camera)}",
            recording=f"episode_{stretch.episode:06d}",
            path=place.workspace.project.relative(files.inside(folder, stretch.file)),
            remote=present.get(stretch.file),
            episode=Episode(
                from_seconds=stretch.from_seconds,
                length=stretch.length,
                fps=fps,
                file_share=stretch.length / max(1, frames_in_file[stretch.file]),
            ),
            origin=origin,
        )
        for stretch in chosen
        if stretch.camera in filmed
    ]


def _short(camera: str) -> str:
    return camera.removeprefix(CAMERA_PREFIX)


def _cameras(place: Place, source: LerobotSource, info: dict[str, Any]) -> list[str]:
    declared = [key for key, feature in info["features"].items() if feature["dtype"] == "video"]
    if not declared or not info.get("video_path"):
        raise place.wrong("type", "this LeRobot dataset has no video. Use one without `_image`.")
    spellings = {name: key for key in declared for name in (key.rpartition(".")[2], _short(key))}
    spellings |= {key: key for key in declared}
    for typed in source.cameras:
        if typed not in spellings:
            known = ", ".join(map(_short, declared))
            hint = suggest(typed, map(_short, declared))
            raise place.wrong("cameras", f"no camera '{typed}'.{hint} The dataset has {known}.")
    return list(dict.fromkeys(spellings[typed] for typed in source.cameras)) or declared


def _episodes(place: Place, source: LerobotSource, available: list[int]) -> set[int]:
    known = set(available)
    if unknown := [str(n) for span in source.episodes.ranges for n in span if n not in known]:
        have = f"{available[0]} to {available[-1]}" if available else "none"
        raise place.wrong("episodes", f"there is no episode {unknown[0]}. The dataset has {have}.")
    return set(source.episodes.choose(available))


def _read_stretches(
    info: dict[str, Any], folder: Path, shards: list[Path], cameras: list[str]
) -> Iterator[_Stretch]:
    version, template = info["codebase_version"], info["video_path"]
    if version in ("v2.0", "v2.1"):
        for row in files.read_jsonl(folder / "meta" / "episodes.jsonl"):
            episode = int(row["episode_index"])
            for camera in cameras:
                chunk = episode // info["chunks_size"]
                file = template.format(episode_chunk=chunk, video_key=camera, episode_index=episode)
                yield _Stretch(episode, camera, file, 0.0, int(row["length"]))
    elif version == "v3.0":
        import pyarrow.parquet

        for shard in shards:
            parquet = pyarrow.parquet.ParquetFile(shard)
            for camera in cameras:
                # Each camera rolls over to a new file on its own.
                names = [
                    "episode_index",
                    "length",
                    *(f"videos/{camera}/{c}" for c in VIDEO_COLUMNS),
                ]
                columns = parquet.read(names).to_pydict()
                for episode, length, chunk, number, start in zip(
                    *map(columns.get, names), strict=True
                ):
                    if None not in (chunk, number, start):
                        file = template.format(
                            video_key=camera, chunk_index=int(chunk), file_index=int(number)
                        )
                        yield _Stretch(int(episode), camera, file, float(start), int(length))
    else:
        raise ValueError(f"format {version} is not v2.0, v2.1 or v3.0")
