"""The outer structure of container files: enough to find an index, or a missing end."""

import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

ReadAt = Callable[[int, int], bytes]
"""Takes an offset and a size, and returns those bytes of a file."""


class Atom(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


def mp4_boxes(read: ReadAt, start: int, end: int) -> Iterator[Atom]:
    """The boxes that lie side by side in [start, end), up to anything that is not a box."""
    while start + 8 <= end:
        header = read(start, min(16, end - start))
        size, kind = struct.unpack(">I4s", header[:8])
        body = start + 8
        if size == 1 and len(header) == 16:
            size, body = int.from_bytes(header[8:]), start + 16
        size = size or end - start
        if size < body - start or not all(32 <= byte < 127 or byte == 0xA9 for byte in kind):
            return
        yield Atom(kind, start, body, start + size)
        start += size


@contextmanager
def _reading(path: Path) -> Iterator[ReadAt]:
    with path.open("rb") as file:

        def read(offset: int, length: int) -> bytes:
            file.seek(offset)
            return file.read(length)

        yield read


def is_unfinished_mp4(path: Path) -> bool:
    """Whether an MP4 has data but no index, as when a camera lost power while it recorded."""
    with _reading(path) as read:
        kinds = {box.kind for box in mp4_boxes(read, 0, path.stat().st_size)}
    return b"mdat" in kinds and b"moov" not in kinds


def is_cut_short(path: Path, container: str) -> bool:
    """Whether the file ends before its own structure says that it should."""
    size = path.stat().st_size
    with _reading(path) as read:
        head = read(0, 1024)
        match container.split(",")[0]:
            case "mov":
                vital = (b"mdat", b"moov", b"moof")
                return any(b.end > size and b.kind in vital for b in mp4_boxes(read, 0, size))
            case "avi":
                declared = int.from_bytes(head[4:8], "little")
                return declared != 0xFFFFFFFF and declared + 8 > size + 1
            case "matroska":
                return _matroska_end(head) > size
            case "mpegts":
                return all(size % packet for packet in (188, 192, 204))
            case "gif":
                return not read(max(0, size - 64), 64).rstrip(b"\0\r\n").endswith(b";")
            case "asf":
                at = head.find(bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365"))
                return at >= 0 and int.from_bytes(head[at + 40 : at + 48], "little") > size
    return False


def _matroska_end(head: bytes) -> int:
    """Where the segment says that it ends; 0 in a live recording, which does not say."""
    at = head.find(bytes.fromhex("18538067")) + 4
    if at < 4 or at >= len(head):
        return 0
    width = 9 - head[at].bit_length()
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(head[at : at + width]) & unknown
    return 0 if length == unknown else at + width + length
