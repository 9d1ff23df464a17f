"""The members of a tar or zip archive, from its headers alone where that can be done."""

import io
import os
import shutil
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from clipset.base import files
from clipset.base.console import notice, progress
from clipset.base.text import encodable, megabytes
from clipset.errors import ClipsetError
from clipset.network import download
from clipset.records import Member, Record, Remote

ARCHIVE_SUFFIXES = (".tar", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
READ_AHEAD = 4096
LARGEST_SIDECAR = 1_000_000
LARGEST_EXPANSION = 200
DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    RuntimeError,
    NotImplementedError,
)


class _Entry(Record):
    size: int
    offset: int | None
    """Of its bytes. None if they are compressed, or not yet looked for."""
    crc: int | None = None
    compressed: bool = False
    text: str | None = None
    """Of a JSON file that has been read."""


class _Index(Record):
    entries: dict[str, _Entry]


class _Reader(io.RawIOBase):
    """An object as a file. A read takes a little more, as the next header is often there."""

    def __init__(self, remote: Remote) -> None:
        self._remote, self._position = remote, 0
        self._start, self._held = 0, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._remote.size)[whence])
        return self._position

    def read(self, size: int = -1) -> bytes:
        start, total = self._position, self._remote.size
        end = total if size < 0 else min(start + size, total)
        if start < end and not self._start <= start < end <= self._start + len(self._held):
            self._held = download.read_range(
                self._remote, start, min(max(end, start + READ_AHEAD), total)
            )
            self._start = start
        self._position = max(start, end)
        return self._held[start - self._start : end - self._start] if start < end else b""


class Archive:
    def __init__(self, remote: Remote, folder: Path, *, whole: bool = False) -> None:
        """`folder` is for this version of this archive. With `whole`, no range is asked for."""
        self._remote, self._folder = remote, folder
        self._is_zip = remote.url.lower().endswith(".zip")
        self._local = (
            Path(remote.url.removeprefix("file://")) if remote.url.startswith("file://") else None
        )
        self._copy = self._local or folder / "archive"
        if not self._is_zip and not remote.url.lower().endswith(".tar"):
            self._hold("it is compressed")
        elif whole or not remote.identity:
            self._hold("`download` is `whole`" if whole else "its server gives it no ETag")
        index = _Index.cached(folder / "index.json")
        with self._explained():
            try:
                self._entries = index.entries if index else self._list()
            except download.RangesIgnored:
                self._hold("its server ignores ranges")
                self._entries = self._list()
        self._save()

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def members(self, names: list[str]) -> dict[str, Remote | Path]:
        """Where each one's bytes lie in the archive, or else a file that holds them."""
        entries = self._entries
        if any(entries[name].compressed for name in names):
            self._hold("its members are compressed")
        with self._explained():
            if self._copy.exists() and (
                not self._local or any(entries[n].compressed for n in names)
            ):
                return dict(self._unpacked(names))
            if unplaced := [name for name in names if entries[name].offset is None]:
                self._place(unplaced)
        return {name: self._member(entries[name]) for name in names}

    def text(self, name: str) -> str | None:
        entry = self._entries.get(name)
        if entry and entry.text is None and self._is_zip and entry.size <= LARGEST_SIDECAR:
            with self._explained():
                data = self._zip.read(self._zip_entries[name])
            entry = self._entries[name] = entry.model_copy(update={"text": _text(data)})
        return entry.text if entry else None

    def close(self) -> None:
        self._save()

    def _member(self, entry: _Entry) -> Remote:
        # A zip's member is known by its CRC, so it stays the same while others change.
        known_by = [self._remote.identity, entry.offset] if entry.crc is None else [entry.crc]
        member = Member(
            offset=entry.offset or 0,
            archive_size=self._remote.size,
            identity=f"member:{files.digest(entry.size, *known_by)[:32]}",
        )
        return self._remote.model_copy(
            update={"size": entry.size, "checksum": None, "member": member}
        )

    def _hold(self, reason: str) -> None:
        if not self._copy.exists():
            size = megabytes(self._remote.size)
            notice(f"Downloading all of {self._remote.url} ({size}) once, as {reason}.")
            with progress("Downloading", self._remote.size, in_bytes=True) as advance:
                download.download(self._remote, self._copy, advance)

    def _open(self) -> Any:
        return self._copy.open("rb") if self._copy.exists() else _Reader(self._remote)

    @cached_property
    def _zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self._open())

    @cached_property
    def _zip_entries(self) -> dict[str, zipfile.ZipInfo]:
        listed = (one for one in self._zip.infolist() if not one.is_dir())
        return {name: one for one in listed if (name := self._safe(one.filename))}

    def _list(self) -> dict[str, _Entry]:
        if self._is_zip:
            return {
                name: _Entry(
                    size=one.file_size,
                    offset=None,
                    crc=one.CRC,
                    compressed=bool(one.compress_type or one.flag_bits & 1),
                )
                for name, one in self._zip_entries.items()
            }
        entries, plain = {}, self._remote.url.lower().endswith(".tar")
        with self._open() as file, tarfile.open(fileobj=file, mode="r:" if plain else "r|*") as tar:
            for one in tar:
                if one.isfile() and (name := self._safe(one.name)):
                    beside = name.lower().endswith(".json") and one.size <= LARGEST_SIDECAR
                    content = tar.extractfile(one) if beside else None
                    entries[name] = _Entry(
                        size=one.size,
                        offset=one.offset_data,
                        compressed=not plain or one.issparse(),
                        text=_text(content.read()) if content else None,
                    )
        return entries

    def _place(self, names: list[str]) -> None:
        """A zip's own header for a member says where its bytes start."""
        with self._open() as file:
            for name in names:
                start = file.seek(self._zip_entries[name].header_offset)
                offset = start + 30 + sum(struct.unpack("<26xHH", file.read(30)))
                self._entries[name] = self._entries[name].model_copy(update={"offset": offset})

    def _unpacked(self, names: list[str]) -> dict[str, Path]:
        paths = {name: files.inside(self._folder / "members", name) for name in names}
        due = {name for name in names if not paths[name].exists()}
        if sum(self._entries[name].size for name in due) > LARGEST_EXPANSION * self._remote.size:
            raise ClipsetError(
                f"{self._remote.url} unpacks to over {LARGEST_EXPANSION} times its size, which no "
                "footage does. Unpack it yourself, and use a `local` source."
            )
        for name, content in self._contents(due) if due else ():
            with content, files.replacing(paths[name]) as temporary, temporary.open("wb") as file:
                shutil.copyfileobj(content, file)
        return paths

    def _contents(self, names: set[str]) -> Iterator[tuple[str, Any]]:
        if self._is_zip:
            with zipfile.ZipFile(self._copy) as archive:
                yield from (
                    (name, archive.open(self._zip_entries[name].filename)) for name in names
                )
            return
        with tarfile.open(self._copy, "r|*") as tar:
            for one in tar:
                if one.isfile() and (name := _tidy(one.name)) in names:
                    yield name, tar.extractfile(one)

    def _safe(self, name: str) -> str | None:
        if files.stays_inside(name) and encodable(name) == name:
            return _tidy(name)
        notice(f"{self._remote.url}: {name!a} is no safe name for a file, so it is passed over.")
        return None

    def _save(self) -> None:
        _Index(entries=self._entries).save(self._folder / "index.json")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            raise ClipsetError(
                f"{self._remote.url} is damaged, encrypted or no archive ({error}). Replace it."
            ) from None


def _tidy(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).as_posix()


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")
