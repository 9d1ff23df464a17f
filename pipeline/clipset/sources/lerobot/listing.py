"""From a LeRobot dataset's metadata to its videos."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path

from clipset.base import download, files
from clipset.base.console import notice
from clipset.base.files import read_text
from clipset.base.network import Remote
from clipset.base.text import some, suggest
from clipset.errors import ClipsetError, MediaError
from clipset.records import Episode, Origin, Video
from clipset.sources.context import SourceContext
from clipset.sources.hub import Repository, card_license
from clipset.sources.lerobot import LerobotSource
from clipset.sources.lerobot.columns import Columns
from clipset.sources.lerobot.metadata import Camera, CameraEpisode, Metadata, shards_in

ROWS_A_BATCH = 64
JPEG_START = b"\xff\xd8"
CONVERSION = "converted to the LeRobot format"
NO_FILE = "the metadata does not say which file holds it, or where. Leave the episode out"
Find = Callable[[list[str]], dict[str, Remote | None]]
"""Takes file names, and returns those that the dataset has."""


def unpack(table: Path, track: CameraEpisode, target: Path) -> tuple[str, ...]:
    """Write the track's frames into `target`, and return their names in order."""
    import pyarrow

    names, numbers = [], []
    try:
        for number, picture in _pictures(table, track):
            numbers.append(number)
            names.append(f"{number:06d}.{'jpg' if picture.startswith(JPEG_START) else 'png'}")
            # Unchanged files are left alone, so their checksums stay cached.
            files.write(target / names[-1], picture)
    except (pyarrow.ArrowException, KeyError, TypeError, FileNotFoundError) as error:
        raise MediaError(
            f"its frames cannot be read from {track.file} ({error}). Restore the file"
        ) from None
    if not names or sorted(numbers) != list(range(track.length)):
        raise MediaError(
            f"the metadata gives it {track.length} frames, but {track.file} holds {len(numbers)}, "
            "or numbers them otherwise. Leave the episode out"
        )
    return tuple(sorted(names))


def _pictures(table: Path, track: CameraEpisode) -> Iterator[tuple[int, bytes]]:
    import pyarrow.dataset

    key = track.camera.key
    # Feature names hold dots, which a plain column name would read as nesting.
    columns = {"number": pyarrow.dataset.field("frame_index"), "image": pyarrow.dataset.field(key)}
    batches = pyarrow.dataset.dataset(table, format="parquet").to_batches(
        columns=columns,
        filter=pyarrow.dataset.field("episode_index") == track.episode,
        batch_size=ROWS_A_BATCH,
    )
    for batch in batches:
        for row in batch.to_pylist():
            if not row["image"]["bytes"]:
                raise KeyError(f"frame {row['number']} has a path but no picture")
            yield int(row["number"]), row["image"]["bytes"]


def list_folder(context: SourceContext, source: LerobotSource) -> list[Video]:
    folder = context.folder(str(source.path))
    card = folder / "README.md"
    text = read_text(card).content if card.is_file() else ""
    shards = shards_in(folder)

    def find(names: list[str]) -> dict[str, Remote | None]:
        return {name: None for name in names if files.inside(folder, name).is_file()}

    return _list(context, source, folder, shards, find, Origin(declared=card_license(text)))


def _download_metadata(repository: Repository) -> tuple[Path, list[Path]]:
    """The folder that holds meta/, and the shards that list the episodes."""
    context = repository.context
    metadata = repository.find(["meta/info.json", "meta/episodes.jsonl"])
    shards = {n: r for n, r in repository.below("meta/episodes").items() if n.endswith(".parquet")}
    download.in_parallel(
        partial(download.ensure, remote, context.download_path(name))
        for name, remote in (metadata | shards).items()
    )
    return context.download_path("meta").parent, list(map(context.download_path, sorted(shards)))


def list_repository(repository: Repository, source: LerobotSource) -> list[Video]:
    return _list(
        repository.context,
        source,
        *_download_metadata(repository),
        lambda names: dict(repository.find(names)),
        repository.origin(),
    )


def open_columns(
    context: SourceContext,
    source: LerobotSource,
    commit: str | None,
    wrong: Callable[[str, str], ClipsetError],
) -> Columns:
    """The columns of a source whose videos have been listed, at the `commit` of those videos."""
    repository = Repository(context, source.repo, str(commit)) if source.repo else None
    if repository:
        folder, shards = _download_metadata(repository)
    else:
        shards = shards_in(folder := context.folder(str(source.path)))
    metadata = Metadata(folder, shards)
    metadata.tracks([])
    hold = partial(_held, folder, lambda names: dict(repository.find(names)) if repository else {})
    return Columns(context, source, metadata, hold, wrong)


def episode_of(video: Video) -> int:
    return int(video.recording.removeprefix("episode_"))


def _held(folder: Path, find: Find, name: str) -> Path:
    remote, path = find([name]).get(name), files.inside(folder, name)
    return download.ensure(remote, path) if remote else path


def _list(
    context: SourceContext,
    source: LerobotSource,
    folder: Path,
    shards: list[Path],
    find: Find,
    origin: Origin,
) -> list[Video]:
    if any(folder.glob("*.lance")) or any(folder.glob("data/*.lance")) or _says_lance(folder):
        raise ClipsetError(
            f"Source '{context.name}' is in LeRobot's Lance format, which clipset does not "
            "support. Use a copy of it in format v3.0, with Parquet tables and MP4 videos."
        )
    try:
        metadata = Metadata(folder, shards)
        cameras = _cameras(context, source, metadata.cameras)
        tracks = metadata.tracks(cameras)
    except (FileNotFoundError, LookupError, TypeError, ValueError, AttributeError) as error:
        raise ClipsetError(
            f"Source '{context.name}': the LeRobot metadata in {source.repo or folder} is missing "
            f"or damaged ({type(error).__name__}: {error}). Check that this is a LeRobot dataset."
        ) from None

    columns = Columns(context, source, metadata, partial(_held, folder, find))
    available = sorted({track.episode for track in tracks})
    episodes = _episodes(context, source, metadata, available, columns.keeps)
    chosen = [track for track in tracks if track.episode in episodes]
    present = find(sorted({track.file for track in chosen if track.file}))
    filmed = {track.camera for track in chosen if track.file in present}
    _name_absent(context, source, [camera for camera in cameras if camera not in filmed])
    download.in_parallel(
        partial(download.ensure, remote, files.inside(folder, file))
        for file in {track.file for track in chosen if track.camera.in_table}
        if file and (remote := present.get(file))
    )
    frames_in_file: Counter[str | None] = Counter()
    for track in tracks:
        frames_in_file[track.file] += track.length
    origin = origin.model_copy(update={"earlier_changes": CONVERSION})

    def video_of(track: CameraEpisode) -> Video:
        recording = f"episode_{track.episode:06d}"
        path = files.inside(folder, track.file) if track.file else folder
        video = Video(
            source=context.name,
            name=f"{recording}/{track.camera.name}",
            recording=recording,
            path=context.workspace.project.relative(path),
            origin=origin,
            fault=track.fault if track.file else NO_FILE,
        )
        if track.camera.in_table and not video.fault:
            return _unpacked(context, video, path, track, metadata.fps)
        episode = Episode(
            from_seconds=track.from_seconds,
            length=track.length,
            fps=metadata.fps,
            file_share=track.length / max(1, frames_in_file[track.file]),
            pixels=track.camera.pixels,
        )
        return video.model_copy(update={"remote": present.get(str(track.file)), "episode": episode})

    videos = [columns.describe(video_of(t), t.episode) for t in chosen if t.camera in filmed]
    if source.around and not any(video.moments for video in videos):
        raise context.wrong("around", "it never becomes true during an episode. Check the test.")
    return videos


def _says_lance(folder: Path) -> bool:
    info = files.read_cached_json(folder / "meta" / "info.json")
    return any(re.search(r"\blance\b", value) for value in info.values() if isinstance(value, str))


def _unpacked(
    context: SourceContext, video: Video, table: Path, track: CameraEpisode, fps: float
) -> Video:
    target = context.download_path(f"unpacked/{video.name}")
    try:
        stills = unpack(table, track, target)
    except MediaError as error:
        return video.model_copy(update={"fault": str(error)})
    rate = Fraction(fps).limit_denominator(1001)
    path = context.workspace.project.relative(target)
    return video.model_copy(update={"path": path, "stills": stills, "still_rate": rate})


def _cameras(context: SourceContext, source: LerobotSource, declared: list[Camera]) -> list[Camera]:
    if not declared:
        raise context.wrong("type", "this LeRobot dataset has no camera. Use another.")
    spellings = {
        name: camera for camera in declared for name in (camera.key.rpartition(".")[2], camera.name)
    }
    spellings |= {camera.key: camera for camera in declared}
    known = [camera.name for camera in declared]
    for typed in source.cameras:
        if typed not in spellings:
            problem = f"no camera '{typed}'.{suggest(typed, known)}"
            raise context.wrong("cameras", f"{problem} The dataset has {', '.join(known)}.")
    chosen = list(dict.fromkeys(spellings[typed] for typed in source.cameras))
    if depth := [camera.name for camera in chosen or declared if camera.is_depth]:
        fate = "its grey levels are distances" if chosen else "left out unless `cameras` names it"
        notice(f"Source '{context.name}': {some(depth)} is a depth map, and {fate}.")
    return chosen or [camera for camera in declared if not camera.is_depth]


def _name_absent(context: SourceContext, source: LerobotSource, absent: list[Camera]) -> None:
    note = " (an image camera, whose frames belong in the tables under data/)"
    names = some(camera.name + note if camera.in_table else camera.name for camera in absent)
    if absent and source.cameras:
        raise context.wrong("cameras", f"the dataset has no files for {names}. Remove it.")
    if absent:
        notice(f"Source '{context.name}' declares {names} but has no files for it: left out.")


def _episodes(
    context: SourceContext,
    source: LerobotSource,
    metadata: Metadata,
    available: list[int],
    keeps: Callable[[int], bool],
) -> set[int]:
    known, ranges = set(available), source.episodes.ranges
    have = f"{available[0]} to {available[-1]}" if available else "none"
    chosen = source.episodes.model_copy(update={"sample": None}).choose(available)
    complete = bool(ranges) and all(
        sum(first <= n <= last for n in chosen) == last - first + 1 for first, last in ranges
    )
    if metadata.damaged_shards:
        shards = some(str(shard.relative_to(metadata.folder)) for shard in metadata.damaged_shards)
        problem = f"{shards} was not finished or is damaged, so its episodes cannot be read."
        if not complete:
            fix = f"Restore it, or name only whole episodes: the other shards have {have}."
            raise ClipsetError(f"Source '{context.name}': {problem} {fix}")
        notice(f"Source '{context.name}': {problem} The episodes that you chose are complete.")
    elif metadata.total_episodes not in (None, len(available)):
        notice(
            f"Source '{context.name}': meta/info.json counts {metadata.total_episodes} episodes, "
            f"but {len(available)} are listed."
        )
    if unknown := [n for span in ranges for n in span if n not in known]:
        raise context.wrong(
            "episodes", f"there is no episode {unknown[0]}. The dataset has {have}."
        )
    if source.where and not (available := list(filter(keeps, chosen))):
        raise context.wrong("where", "no episode meets it. Check the tests.")
    return set(source.episodes.choose(available))
