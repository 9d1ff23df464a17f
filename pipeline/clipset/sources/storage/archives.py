"""The members of a tar or zip archive, from its headers alone where that is possible."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import shutil
import struct
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO, Any, Self

from clipset.base import download, files
from clipset.base.console import notice, progress
from clipset.base.network import Member, Remote
from clipset.base.text import encodable, megabytes, nfc
from clipset.errors import ClipsetError
from clipset.records import Record

DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x5d\x00\x00\x80": lzma.open,
}
ARCHIVE_SUFFIXES = (".tar", ".zip", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
SIDECAR_SUFFIXES = (".json", ".cls", ".txt")
INDEX = "index-2.json"
"""Rename it when the same archive would be listed differently."""
READ_AHEAD = 4096
TAR_PADDING = tarfile.RECORDSIZE + 2 * tarfile.BLOCKSIZE
SAMPLED_START, SAMPLED_END = 2048, 4096
"""Bytes of a remote member that come with the requests for the headers around it."""
LARGEST_SIDECAR = 1_000_000
LARGEST_EXPANSION = 200
DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    UnicodeDecodeError,
    OSError,
    RuntimeError,
    NotImplementedError,
)


class _StrictHeader(tarfile.TarInfo):
    """A tar header that raises when damaged. tarfile would take it for the end of the archive."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if type(error).__name__ in ("EOFHeaderError", "EmptyHeaderError"):
                raise
            raise tarfile.ReadError(f"{error} at byte {tar.offset:,}") from None


def read_tar(file: IO[bytes], *, plain: bool) -> Iterator[tuple[tarfile.TarInfo, IO[bytes] | None]]:
    """Yield each header, with its content if it is a file. Read to the end before you trust any.

    A compressed tar has its checksum at the very end.
    """
    if not plain:
        start = file.read(8)
        file.seek(0)
        for magic, decompressor in DECOMPRESSORS.items():
            if start.startswith(magic):
                file = decompressor(file)
    # Zeros may be a wiped header, or the joint of two tars, so reading goes on after them.
    with tarfile.open(fileobj=file, mode="r:", tarinfo=_StrictHeader, ignore_zeros=True) as tar:
        end_of_members = 0
        for header in tar:
            end_of_members = tar.offset
            yield header, tar.extractfile(header) if header.isfile() else None
        if tar.offset == end_of_members:
            raise tarfile.ReadError("it breaks off before its end mark")


class _Entry(Record):
    size: int
    offset: int | None
    """Where the member's bytes start. None if they are compressed, or not yet looked for."""
    crc: int | None = None
    compressed: bool = False
    text: str | None = None
    """The text of a sidecar file, once it has been read."""
    fingerprint: str | None = None


class _Index(Record):
    entries: dict[str, _Entry]


class _RemoteFile(io.RawIOBase):
    """Reads a remote object as a file. It reads ahead, because the next header is often near."""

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
            ahead = total if total - end <= TAR_PADDING else end + READ_AHEAD
            self._held = download.read_range(self._remote, start, ahead)
            self._start = start
        self._position = max(start, end)
        return self._held[start - self._start : end - self._start] if start < end else b""


class Archive:
    def __init__(self, remote: Remote, folder: Path, *, whole: bool = False) -> None:
        """`folder` is for this version of this archive. With `whole`, no range is asked for."""
        self._remote, self._folder = remote, folder
        self._is_zip = remote.url.lower().endswith(".zip")
        self._is_plain_tar = remote.url.lower().endswith(".tar")
        self._local = (
            Path(remote.url.removeprefix("file://")) if remote.url.startswith("file://") else None
        )
        self._copy = self._local or folder / "archive"
        if not self._is_zip and not self._is_plain_tar:
            self._download_whole("it is compressed")
        elif whole or not remote.identity:
            self._download_whole(
                "`download` is `whole`" if whole else "its server gives it no ETag"
            )
        index = _Index.cached(folder / INDEX)
        with self._explained():
            try:
                self._entries = index.entries if index else self._list()
            except download.RangesIgnored:
                self._download_whole("its server ignores ranges")
                self._entries = self._list()
        self._save()

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def members(self, names: list[str]) -> dict[str, Remote | Path]:
        """For each member, its range in the archive, or else a file that it was unpacked to."""
        entries = self._entries
        if any(entries[name].compressed for name in names):
            self._download_whole("its members are compressed")
        with self._explained():
            if self._copy.exists() and (
                not self._local or any(entries[n].compressed for n in names)
            ):
                return dict(self._unpacked(names))
            if unplaced := [name for name in names if entries[name].offset is None]:
                if self._local:
                    self._check_sums(unplaced)
                self._find_offsets(unplaced)
        return {name: self._member(entries[name]) for name in names}

    def text(self, name: str) -> str | None:
        """The text of a sidecar file. The form of its accents and its suffix's case do not
        count.
        """
        if not (stored := self._sidecars.get(_sidecar_key(name))):
            return None
        entry = self._entries[stored]
        if entry.size > LARGEST_SIDECAR:
            notice(f"{self._remote.url}: {stored} is over 1 MB, so no label is read from it.")
        elif entry.text is None:
            with self._explained():
                (text,) = [_text(content.read()) for _, content in self._contents({stored})]
            entry = self._entries[stored] = entry.model_copy(update={"text": text})
        return entry.text

    def close(self) -> None:
        self._save()

    @cached_property
    def _sidecars(self) -> dict[str, str]:
        # Sorted, so that a.json counts before a.JSON.
        return {_sidecar_key(name): name for name in sorted(self._entries) if _is_sidecar(name)}

    def _member(self, entry: _Entry) -> Remote:
        # A zip's member is known by its CRC, so it stays the same while others change.
        known_by = [self._remote.identity, entry.offset] if entry.crc is None else [entry.crc]
        member = Member(
            offset=entry.offset or 0,
            archive_size=self._remote.size,
            identity=f"member:{files.digest(entry.size, *known_by)[:32]}",
            crc=entry.crc,
            fingerprint=entry.fingerprint,
        )
        return self._remote.model_copy(
            update={"size": entry.size, "checksum": None, "member": member}
        )

    def _download_whole(self, reason: str) -> None:
        if not self._copy.exists():
            size = megabytes(self._remote.size)
            notice(f"Downloading all of {self._remote.url} ({size}) once, as {reason}.")
            with progress("Downloading", self._remote.size, in_bytes=True) as advance:
                download.download(self._remote, self._copy, advance)

    def _open(self) -> Any:
        return self._copy.open("rb") if self._copy.exists() else _RemoteFile(self._remote)

    @cached_property
    def _zip(self) -> zipfile.ZipFile:
        return zipfile.ZipFile(self._open())

    @cached_property
    def _zip_entries(self) -> dict[str, zipfile.ZipInfo]:
        found: dict[str, zipfile.ZipInfo] = {}
        for info in self._zip.infolist():
            if not info.is_dir() and (name := self._safe(info.filename)):
                found[name] = info
        self._refuse_repeats(info.filename for info in self._zip.infolist() if not info.is_dir())
        return found

    def _list(self) -> dict[str, _Entry]:
        if self._is_zip:
            return {
                name: _Entry(
                    size=info.file_size,
                    offset=None,
                    crc=info.CRC,
                    compressed=bool(info.compress_type or info.flag_bits & 1),
                )
                for name, info in self._zip_entries.items()
            }
        return self._list_tar()

    def _list_tar(self) -> dict[str, _Entry]:
        stored: dict[str, _Entry] = {}
        names = []
        with self._open() as file:
            for header, content in read_tar(file, plain=self._is_plain_tar):
                name = _tidy(header.name)
                if content:
                    stored[name] = self._tar_entry(header, content)
                elif header.islnk():
                    if (target := _tidy(header.linkname)) not in stored:
                        raise tarfile.ReadError(f"{name} is a link to {target}, which it lacks")
                    if target == name:  # What tar writes for a file that it is given twice.
                        continue
                    stored[name] = stored[target]
                else:
                    if header.issym():
                        notice(f"{self._remote.url}: the symbolic link {name!a} is passed over.")
                    continue
                names.append(header.name)
        self._refuse_repeats(names)
        return {name: stored[name] for name in map(self._safe, names) if name}

    def _tar_entry(self, header: tarfile.TarInfo, content: IO[bytes]) -> _Entry:
        compressed = not self._is_plain_tar or header.issparse()
        text = fingerprint = None
        if _is_sidecar(header.name) and header.size <= LARGEST_SIDECAR:
            data = content.read()
            text, fingerprint = _text(data), hashlib.sha256(data).hexdigest()
        elif not compressed:
            fingerprint = _sha256(content) if self._local else _sampled(header, content)
        return _Entry(
            size=header.size,
            offset=header.offset_data,
            compressed=compressed,
            text=text,
            fingerprint=fingerprint,
        )

    def _refuse_repeats(self, names: Iterable[str]) -> None:
        first_of: dict[str, str] = {}
        for name in names:
            key = nfc(_tidy(name))
            if key in first_of and not any(map(files.is_clutter, key.split("/"))):
                spellings = "" if first_of[key] == name else f" (as {first_of[key]!a} and {name!a})"
                raise ClipsetError(
                    f"{self._remote.url} holds '{encodable(key)}' more than once{spellings}, so it "
                    "is not clear which one counts. Pack it again, with each name once."
                )
            first_of[key] = name

    def _check_sums(self, names: list[str]) -> None:
        """Read these members to their ends, which makes zipfile check their CRCs."""
        for _, content in self._contents(set(names)):
            while content.read(1 << 20):
                pass

    def _find_offsets(self, names: list[str]) -> None:
        """Find where the bytes of these zip members start, from each member's own header."""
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
        try:
            for (first, *links), content in self._contents(due) if due else ():
                with files.replacing(paths[first]) as temporary, temporary.open("wb") as file:
                    shutil.copyfileobj(content, file)
                for name in links:
                    with files.replacing(paths[name]) as temporary:
                        shutil.copyfile(paths[first], temporary)
        except DAMAGE:
            for name in due:  # A tar's checksum comes after its members.
                files.remove(paths[name])
            raise
        return paths

    def _contents(self, names: set[str]) -> Iterator[tuple[list[str], IO[bytes]]]:
        """Each content once, with those of `names` that share it as hard links."""
        if self._is_zip:
            for name in sorted(names):
                with self._zip.open(self._zip_entries[name]) as member:
                    yield [name], member
            return
        names_at = defaultdict(list)
        for name in sorted(names):
            names_at[self._entries[name].offset].append(name)
        with self._open() as file:
            for header, content in read_tar(file, plain=self._is_plain_tar):
                if content and header.offset_data in names_at:
                    yield names_at[header.offset_data], content

    def _safe(self, name: str) -> str | None:
        if files.stays_inside(name) and encodable(name) == name:
            return _tidy(name)
        notice(f"{self._remote.url}: {name!a} is no safe name for a file, so it is passed over.")
        return None

    def _save(self) -> None:
        _Index(entries=self._entries).save(self._folder / INDEX)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DAMAGE as error:
            if isinstance(error, OSError) and error.errno:
                raise  # A disk error. The errors of gzip and bz2 have no number.
            raise ClipsetError(
                f"{self._remote.url} is damaged, encrypted or no archive ({error}). Replace it."
            ) from None


def _tidy(name: str) -> str:
    return PurePosixPath(name.replace("\\", "/")).as_posix()


def _is_sidecar(name: str) -> bool:
    return name.lower().endswith(SIDECAR_SUFFIXES)


def _sidecar_key(name: str) -> str:
    stem, _, suffix = nfc(name).rpartition(".")
    return f"{stem}.{suffix.lower()}"


def _sha256(content: Any) -> str:
    return hashlib.file_digest(content, "sha256").hexdigest()


def _sampled(header: tarfile.TarInfo, content: Any) -> str:
    """A fingerprint of a remote member's size, time and both ends, where a video has its index."""
    unbuffered = content.raw
    start = unbuffered.read(SAMPLED_START)
    unbuffered.seek(max(0, header.size - SAMPLED_END))
    ends = hashlib.sha256(start + unbuffered.read(SAMPLED_END)).hexdigest()
    return files.digest(header.size, int(header.mtime), ends)


def _text(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")
