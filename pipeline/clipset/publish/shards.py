"""Parquet shards. Each covers a range of ids, so a changed clip changes one shard of a config.

Parquet's dictionary encoding stores equal values once in each row group. So the questions of a
clip are kept in one row group.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from datasets import Features, Image, List, Value, Video

from clipset.base import files
from clipset.base.console import progress
from clipset.base.libraries import tool_versions
from clipset.errors import ClipsetError
from clipset.records import MANIFEST_FIELDS, OWN_QUESTION_FIELDS, QUESTION_FIELDS, Row
from clipset.records.names import ORIGIN_FIELDS
from clipset.records.settings import Dataset
from clipset.release import examples, manifest
from clipset.release.info import ReleaseInfo
from clipset.release.manifest import MEDIA_FIELDS, ManifestRow
from clipset.release.questions import clip_ids_in

SHARD_BYTES, SHARD_ROWS = 200_000_000, 2000
GROUP_BYTES, GROUP_ROWS = 32_000_000, 100
QUESTION_GROUP_ROWS = 5000
ID_SPACE = 16**4
Weighed = list[tuple[Row, int]]
Media = Iterable[tuple[str, str | None]]
"""Paths of media, each with its SHA-256."""
TEXT, NUMBER, WHOLE_NUMBER, FLAG = map(Value, ("string", "float64", "int64", "bool"))
IMAGE = Image()
# Decoding would need torch for every row, even to read only its filmstrip.
VIDEO = Video(decode=False)
PER_TASK = {"label_origin": TEXT, "difficulty": NUMBER, "unstable": FLAG}
FIELDS = dict.fromkeys((*MANIFEST_FIELDS, *OWN_QUESTION_FIELDS), TEXT) | {
    "video": VIDEO,
    "frames": List(IMAGE),
    "filmstrip": IMAGE,
    "image": IMAGE,
    "frames_sha256": List(TEXT),
    "duration_sec": NUMBER,
    **dict(zip(ORIGIN_FIELDS, (TEXT, NUMBER, NUMBER), strict=True)),
    "tier": WHOLE_NUMBER,
    "index": WHOLE_NUMBER,
    **PER_TASK,
}
ADDED = {
    "clip_ids": List(TEXT),
    "tolerance_sec": NUMBER,
    "clip_seconds": NUMBER,
    "picture_size": List(WHOLE_NUMBER),
}
EXPANDED_BYTES, EXPANDED_ROWS = 64_000_000, 100
"""A reader expands a whole row group in memory, so this counts each copy of a picture."""
DICTIONARY_BYTES = 2**30
"""Larger than any row group. Parquet stops sharing values when its dictionary is full."""
CLIPS_IN_MEMORY = 16
Pictured = list[tuple[Row, list[bytes]]]


class Shard(NamedTuple):
    name: str
    rows: int
    recipe: str
    """A digest of all that the shard holds."""
    write: Callable[[Path], None]


def pack_shards(
    configs: dict[str, Features],
    rows: Sequence[Row],
    folder: Path,
    *,
    root: Path,
    last: Path,
    cache: Path,
    others: Iterable[Shard] = (),
) -> dict[str, str]:
    """Write the shards of the clips' `configs`, and the `others`. Return the SHA-256 of each.

    Media are read from `root`. Unchanged shards are reused from the release in `last`.
    """
    known = files.read_cached_json(cache)
    written: dict[str, list[str]] = {}
    shards = [*_clip_shards(configs, rows, root), *others]
    with progress("Packing", sum(shard.rows for shard in shards)) as advance:
        for shard in shards:
            name, path = shard.name, folder / shard.name
            path.parent.mkdir(parents=True, exist_ok=True)
            recipe = files.digest(shard.recipe, tool_versions())
            if _reuse(last / name, path, known.get(name, []), recipe):
                written[name] = known[name]
            else:
                shard.write(path)
                written[name] = [recipe, files.checksum(path)]
            advance(shard.rows)
    files.write_json(cache, written)
    return {name: sha256 for name, (_, sha256) in written.items()}


def pack_questions(columns: Features, lines: list[Row], folder: Path) -> dict[str, str]:
    """Write one Parquet file of questions for each split, and return the SHA-256 of each."""
    sums, arrow = {}, columns.arrow_schema
    for split in dict.fromkeys(line["split"] for line in lines):
        name = f"{manifest.FOLDERS['questions']}/{split}-0000.parquet"
        (folder / name).parent.mkdir(exist_ok=True)
        split_lines = [line for line in lines if line["split"] == split]
        with pq.ParquetWriter(folder / name, arrow, compression="zstd") as writer:
            for start in range(0, len(split_lines), QUESTION_GROUP_ROWS):
                group = split_lines[start : start + QUESTION_GROUP_ROWS]
                writer.write_table(pa.Table.from_pylist(group, arrow))
        sums[name] = files.checksum(folder / name)
    return sums


def size_of(media: Media, root: Path) -> int:
    try:
        return sum(os.stat(f"{root}/{path}").st_size for path, _ in media)
    except FileNotFoundError as error:
        raise _changed(error.filename) from None


def read_media(media: Media, root: Path) -> dict[str, bytes]:
    """The bytes of each medium, by its path. They must be the bytes that were audited."""
    stored = {}
    for path, sha256 in media:
        stored[path] = (root / path).read_bytes()
        if hashlib.sha256(stored[path]).hexdigest() != sha256:
            raise _changed(root / path)
    return stored


def _clip_shards(configs: dict[str, Features], rows: Sequence[Row], root: Path) -> Iterator[Shard]:
    for config, columns in configs.items():
        by_split: dict[str, Weighed] = defaultdict(list)
        for row in rows:
            kept = ManifestRow({name: row[name] for name in columns})
            by_split[row["split"]].append((kept, size_of(kept.media(), root)))
        for name, members in by_ranges(config, by_split):
            write = partial(_write, rows=members, columns=columns, root=root)
            yield Shard(name, len(members), files.digest([row for row, _ in members]), write)


def by_ranges(config: str, by_split: dict[str, Weighed]) -> Iterator[tuple[str, Weighed]]:
    """The name and the rows of each shard. The rows must be in the order of their `clip_id`."""
    for split, weighed in by_split.items():
        for start, members in _ranges(weighed, 0, ID_SPACE):
            yield f"{manifest.FOLDERS[config]}/{split}-{start:04x}.parquet", members


def _ranges(rows: Weighed, start: int, end: int) -> Iterator[tuple[int, Weighed]]:
    """Halve a range of ids until its rows fit one shard."""
    fits = len(rows) <= SHARD_ROWS and sum(weight for _, weight in rows) <= SHARD_BYTES
    if len(rows) > 1 and not fits and end - start > 1:
        middle = (start + end) // 2
        lower = sum(int(row["clip_id"][1:5], 16) < middle for row, _ in rows)
        yield from _ranges(rows[:lower], start, middle)
        yield from _ranges(rows[lower:], middle, end)
    elif rows:
        yield start, rows


def _reuse(earlier: Path, path: Path, known: list[str], recipe: str) -> bool:
    if known[:1] != [recipe] or not earlier.is_file() or files.checksum(earlier) != known[1]:
        return False
    try:
        path.hardlink_to(earlier)
    except OSError:
        return False
    return True


def _write(path: Path, rows: Weighed, columns: Features, root: Path) -> None:
    arrow = columns.arrow_schema
    # Media is compressed already, and statistics would copy whole files into the footer.
    plain = [name for name in columns if name not in MEDIA_FIELDS]
    with pq.ParquetWriter(
        path,
        arrow,
        compression="none",
        use_dictionary=False,
        write_statistics=plain,
        write_page_index=True,
    ) as writer:
        for group in _groups(rows):
            writer.write_table(pa.Table.from_pylist([_embedded(row, root) for row in group], arrow))


def _groups(rows: Weighed) -> Iterator[list[Row]]:
    group: list[Row] = []
    size = 0
    for row, weight in rows:
        if group and (len(group) == GROUP_ROWS or size + weight > GROUP_BYTES):
            yield group
            group, size = [], 0
        group.append(row)
        size += weight
    yield group


def _embedded(row: Row, root: Path) -> Row:
    stored = read_media(ManifestRow(row).media(), root)
    media = {path: {"bytes": data, "path": path} for path, data in stored.items()}
    embedded = dict(row)
    for field in set(MEDIA_FIELDS).intersection(row):
        paths = row[field]
        embedded[field] = [media[p] for p in paths] if isinstance(paths, list) else media.get(paths)
    return embedded


def _changed(path: object) -> ClipsetError:
    return ClipsetError(f"{path} has changed since the audit. Run `clipset build` to remake it.")


def features_of(info: ReleaseInfo | Dataset, row: ManifestRow) -> dict[str, Features]:
    """The column types of each config, with the columns in the order of `row`."""
    declared = FIELDS | dict.fromkeys([*info.tasks, *info.context], TEXT)
    declared |= {f"{task}_{name}": kind for task in info.tasks for name, kind in PER_TASK.items()}
    return {
        config: Features({name: declared[name] for name in columns})
        for config, columns in manifest.configs(row).items()
    }


def question_features(tags: list[str], line: Collection[str] = ()) -> Features:
    """The column types of the questions. Any `line` of them tells which added fields they have."""
    added = {name: kind for name, kind in ADDED.items() if name in line and name not in tags}
    typed = {"options": List(TEXT), "alternatives": List(TEXT), **PER_TASK}
    typed |= dict.fromkeys(("frame_times", "tile_times"), List(NUMBER)) | added
    return Features({name: typed.get(name, TEXT) for name in (*QUESTION_FIELDS, *added, *tags)})


def example_features(info: ReleaseInfo) -> Features:
    typed = {"images": List(IMAGE), "alternatives": List(TEXT), "clip_ids": List(TEXT)}
    names = (*examples.COLUMNS, *examples.tag_columns(info).values())
    return Features({name: typed.get(name, TEXT) for name in names})


def write_by_clip(
    path: Path,
    columns: Features,
    lines: list[Row],
    pictures_of: Callable[[str], list[bytes]],
    row_of: Callable[[Row, list[bytes]], Row],
) -> None:
    """Write a row for each line of questions.jsonl, in the order of their clips.

    `pictures_of` takes a clip's id. `row_of` takes a line and the pictures of all its clips.
    """
    arrow = columns.arrow_schema
    with pq.ParquetWriter(
        path,
        arrow,
        compression="zstd",
        dictionary_pagesize_limit=DICTIONARY_BYTES,
        # Statistics would copy whole pictures into the footer.
        write_statistics=False,
        write_page_index=True,
    ) as writer:
        for group in _expanded_groups(_runs(lines, lru_cache(CLIPS_IN_MEMORY)(pictures_of))):
            writer.write_table(pa.Table.from_pylist([row_of(*pair) for pair in group], arrow))


def _runs(
    lines: list[Row], pictures_of: Callable[[str], list[bytes]]
) -> Iterator[tuple[Pictured, int]]:
    """The questions of each clip, with their bytes. Too many for one row group come in parts."""
    for _, of_clip in groupby(sorted(lines, key=clip_ids_in), itemgetter("clip_id")):
        run: Pictured = []
        size = 0
        for line in of_clip:
            pictures = [one for clip_id in clip_ids_in(line) for one in pictures_of(clip_id)]
            weight = sum(map(len, pictures))
            if run and size + weight > EXPANDED_BYTES:
                yield run, size
                run, size = [], 0
            run.append((line, pictures))
            size += weight
        yield run, size


def _expanded_groups(runs: Iterator[tuple[Pictured, int]]) -> Iterator[Pictured]:
    group: Pictured = []
    size = 0
    for run, weight in runs:
        if group and (len(group) + len(run) > EXPANDED_ROWS or size + weight > EXPANDED_BYTES):
            yield group
            group, size = [], 0
        group += run
        size += weight
    yield group
