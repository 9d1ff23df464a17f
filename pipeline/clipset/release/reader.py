"""Reading a release on disk or on the Hub, or an exported folder. Every byte is checked first."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from filelock import FileLock
from huggingface_hub import constants

from clipset.base import download, files, hub_api
from clipset.base.console import notice, progress
from clipset.errors import ClipsetError, NetworkError
from clipset.records import Question
from clipset.release.info import (
    INFO,
    MANIFEST,
    PREVIEW,
    QUESTIONS,
    MediaInfo,
    ReleaseInfo,
    TaskInfo,
)
from clipset.release.manifest import FOLDERS, MEDIA_FIELDS, ManifestRow, rows_in, task_questions
from clipset.release.questions import question_of

BARE_TASK = "answer"
MediaBytes = dict[str, bytes]


class Release:
    def __init__(self, root: Path, fetch: Callable[[str], object] | None = None) -> None:
        """Open the release in `root`. `fetch(name)` downloads a missing or damaged file to it."""
        self.root, self._fetch = root, fetch
        self._verified: set[str] = set()
        self.is_bare = not (root / INFO).is_file()
        self.info = self._guess_info() if self.is_bare else ReleaseInfo.read(root / INFO)

    def checksums(self) -> dict[str, str]:
        return self.info.files | {INFO: files.checksum(self.root / INFO)}

    def file(self, name: str) -> Path:
        path = files.inside(self.root, name)
        if name not in self._verified and (fault := self._fault(name)):
            if self._fetch:
                self._fetch(name)
                fault = self._fault(name)
            if fault:
                raise ClipsetError(
                    f"{name} in {self.root} {fault}. Build the release again, or name a published "
                    f"one as owner/name@{self.info.version}."
                )
        self._verified.add(name)
        return path

    @cached_property
    def rows(self) -> list[ManifestRow]:
        if not self.is_bare:
            return list(map(ManifestRow, files.read_jsonl(self.file(MANIFEST))))
        rows = list(map(ManifestRow, files.read_jsonl(self.root / MANIFEST)))
        for number, row in enumerate(rows, 1):
            if not {"clip_id", "answer"} <= row.keys() or not isinstance(row.frames, list):
                raise ClipsetError(
                    f"{self.root / MANIFEST}, row {number}: it needs `clip_id`, "
                    "`answer` and a list of `frames`."
                )
            row |= {"clip_id": str(row.clip_id), "answer": str(row.answer)}
            row.update({"split": "test", "group": row.clip_id} | row)
        return rows

    @cached_property
    def questions(self) -> list[Question]:
        """The release's questions. Before format 2, they are made from its rows."""
        if self.is_bare or self.info.format < 2:
            return task_questions(self.rows, self.info.tasks)
        try:
            return [question_of(line, self.info) for line in files.read_jsonl(self.file(QUESTIONS))]
        except (KeyError, TypeError):
            raise ClipsetError(
                f"{QUESTIONS} in {self.root} is not clipset's. Get the release again."
            ) from None

    def rows_of(self, split: str) -> list[ManifestRow]:
        """The rows of one split, or every row if `split` is "all"."""
        return rows_in(self.rows, split)

    @cached_property
    def is_exported(self) -> bool:
        """Whether the media are separate files, and not inside Parquet files."""
        return self.is_bare or (
            (self.root / "media").is_dir() and not (self.root / "data").is_dir()
        )

    def shards(self, folder: str, splits: Iterable[str] | None = None) -> list[str]:
        prefixes = tuple(f"{folder}/{split}-" for split in splits) if splits else f"{folder}/"
        return [name for name in self.info.files if name.startswith(prefixes)]

    def files_showing(self, clip_ids: Collection[str]) -> set[str]:
        """The files that hold, or may hold, a picture of any of these clips."""
        rows = {row.clip_id: row for row in self.rows}
        firsts = {q.clip_id for q in self.questions if any(c in clip_ids for c in q.clip_ids)}
        found = {PREVIEW} if clip_ids else set()
        for config, folder in FOLDERS.items():
            shown = {"questions": (), "examples": firsts}.get(config, clip_ids)
            for row in (rows[clip_id] for clip_id in shown):
                found.add(_shard_of(row, self.shards(folder, [row.split])) or "")
        return found & self.info.files.keys()

    def with_media(
        self, rows: list[ManifestRow], fields: Iterable[str] = MEDIA_FIELDS
    ) -> Iterator[tuple[ManifestRow, MediaBytes]]:
        """Yield each row with the media of its `fields`, by path. Only needed shards are read."""
        fields = [field for field in fields if any(row.get(field) for row in rows)]
        if self.is_exported or not fields:
            found: Iterator[tuple[ManifestRow, MediaBytes]] = (
                (row, self._loose_media(row, fields)) for row in rows
            )
        else:
            found = self._packed_media(rows, fields)
        for row, media in found:
            for path, sha256 in row.media(fields):
                if path not in media or sha256 not in (
                    None,
                    hashlib.sha256(media[path]).hexdigest(),
                ):
                    raise ClipsetError(
                        f"{path} in {self.root} is missing, or is not the file that the manifest "
                        "describes. Build or download the release again."
                    )
            yield ManifestRow(row), media

    def _loose_media(self, row: ManifestRow, fields: list[str]) -> MediaBytes:
        paths = {name: files.inside(self.root, name) for name, _ in row.media(fields)}
        return {name: path.read_bytes() for name, path in paths.items() if path.is_file()}

    def _packed_media(
        self, rows: list[ManifestRow], fields: list[str]
    ) -> Iterator[tuple[ManifestRow, MediaBytes]]:
        folder = "filmstrip" if fields == ["filmstrip"] else "data"
        waiting = {row.clip_id: row for row in rows}
        needed = {_shard_of(row, self.shards(folder, [row.split])) for row in rows}
        for name in sorted(filter(None, needed)):
            for packed, media in read_shard(self.file(name), ["clip_id", *fields]):
                if row := waiting.pop(packed["clip_id"], None):
                    yield ManifestRow(row), media
        yield from ((row, {}) for row in waiting.values())

    def _fault(self, name: str) -> str | None:
        path = self.root / name
        if not path.is_file() or name not in self.info.files:
            return "is missing"
        return (
            None if files.checksum(path) == self.info.files[name] else "does not match its checksum"
        )

    def _guess_info(self) -> ReleaseInfo:
        choices = sorted({str(row.answer) for row in self.rows})
        choices = ["yes", "no"] if set(choices) <= {"yes", "no"} else choices
        task = TaskInfo(question="", choices=choices)
        return ReleaseInfo(
            name=self.root.name, version="0.0.0", title=self.root.name, use="private",
            tasks={BARE_TASK: task}, context=[], media=MediaInfo(), license="", licenses=[],
            canary="", key_fingerprint="", tools={},
        )  # fmt: skip


def read_shard(
    path: Path, columns: list[str] | None = None, fields: Iterable[str] = MEDIA_FIELDS
) -> Iterator[tuple[ManifestRow, MediaBytes]]:
    """Each row as the manifest has it, with the bytes that were embedded in it."""
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(path)
    for group in range(parquet.num_row_groups):
        for row in parquet.read_row_group(group, columns, use_threads=False).to_pylist():
            media: MediaBytes = {}
            for field in set(fields).intersection(row):
                listed = isinstance(row[field], list)
                values = row[field] if listed else list(filter(None, [row[field]]))
                media |= {value["path"]: value["bytes"] or b"" for value in values}
                paths = [value["path"] for value in values]
                row[field] = paths if listed else next(iter(paths), None)
            yield ManifestRow(row), media


def _shard_of(row: ManifestRow, names: list[str]) -> str | None:
    """The shard that holds a row. A shard is named after the lowest id that it may hold."""
    return max((name for name in names if Path(name).stem[-4:] <= row.clip_id[1:5]), default=None)


def downloads_folder() -> Path:
    """Where the files of releases on the Hub are cached."""
    return Path(constants.HF_HOME) / "clipset"


class RemoteRelease(Release):
    def __init__(self, repo: str, version: str, *, cached_will_do: bool = True) -> None:
        self._repo, self._tag = repo, f"v{version}"
        host = files.digest(hub_api.api().endpoint)[:8]
        self._root = downloads_folder() / host / repo / self._tag
        self.listing = cache(lambda: hub_api.list_files(repo, hub_api.commit_of(repo, self._tag)))
        try:
            self._download(INFO)
        except NetworkError as error:
            if not (cached_will_do and (self._root / INFO).is_file()):
                raise NetworkError(f"{error} {repo}@{version} cannot be read without it.") from None
            notice(f"The Hub is out of reach; using the cached copy of {repo}@{version}.")
        super().__init__(self._root, self._download)
        if self.info.version != version:
            raise ClipsetError(
                f"The tag {self._tag} of {repo} holds version {self.info.version}, so it has been "
                "moved. Ask the dataset's owner."
            )

    def _download(self, name: str) -> None:
        remote = self.listing().get(name)
        if remote is None:
            raise hub_api.NotOnHub(
                f"{self._repo} has no {name} at {self._tag}, so it is not a whole clipset release."
            )
        path = files.inside(self._root, name)
        if not download.matches(remote, path):
            self._root.mkdir(parents=True, exist_ok=True)
            # Evaluations that start together would append to one partial file.
            with (
                FileLock(self._root / ".lock"),
                progress(f"Downloading {name}", remote.size, in_bytes=True) as advance,
            ):
                download.download(remote, path, advance)
