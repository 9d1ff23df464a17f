"""Reading a tar to its end, so that damage is an error and never a shorter archive."""

import bz2
import gzip
import lzma
import tarfile
from collections.abc import Iterator
from typing import IO, Any, Self

DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x5d\x00\x00\x80": lzma.open,
}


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
