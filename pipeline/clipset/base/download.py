"""Downloads that retry and resume, and are verified before they are kept."""

import re
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import httpx2

from clipset.base import files, network, stores
from clipset.base.network import BadReply, Remote
from clipset.errors import ClipsetError

CONNECTIONS = 6

Advance = Callable[[int], None]
Result = TypeVar("Result")
_cancelled = threading.Event()


class RangesIgnored(Exception):
    """The server sends whole files only."""


def matches(remote: Remote, path: Path) -> bool:
    if not path.is_file() or path.stat().st_size != remote.size:
        return False
    algorithm, _, expected = (remote.checksum or "").partition(":")
    return not expected or files.checksum(path, algorithm) == expected


def matches_crc(remote: Remote, path: Path) -> bool:
    """Whether a zip's member matches its CRC. True for a file that is not from a zip."""
    if not remote.member or remote.member.crc is None:
        return True
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc == remote.member.crc


def download(remote: Remote, path: Path, advance: Advance = lambda _: None) -> None:
    """Download the whole file, or resume the download that an earlier run left unfinished."""
    partial = path.with_name(f".{files.digest(path.name, remote.identity, remote.size)[:16]}.part")

    def attempt() -> None:
        try:
            _fill(remote, partial, 0, remote.size, advance)
        except RangesIgnored:
            if remote.member:
                fix = "Set `download: whole` on its source"
                raise ClipsetError(f"{remote.url} no longer serves ranges. {fix}.") from None
            partial.unlink()
            _fill(remote, partial, 0, remote.size, advance)
        if not matches(remote, partial):
            partial.unlink()
            raise BadReply("what arrived does not match the checksum that the host declares")
        if not matches_crc(remote, partial):
            partial.unlink()
            raise ClipsetError(
                f"{remote.url} is damaged: {path.name} does not match its checksum. Replace it."
            )

    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        network.retrying(f"Downloading {path.name}", attempt)
        partial.replace(path)
    finally:
        _drop_if_empty(partial)


def ensure(remote: Remote, path: Path) -> Path:
    if not matches(remote, path):
        download(remote, path)
    return path


def download_range(
    remote: Remote, start: int, end: int, folder: Path, advance: Advance = lambda _: None
) -> None:
    """Keep bytes [start, end) in `folder`, under a name that holds their SHA-256."""
    partial = folder / f".{start}-{end}.part"
    folder.mkdir(parents=True, exist_ok=True)
    try:
        network.retrying(
            f"Downloading part of {folder.name}",
            lambda: _fill(remote, partial, start, end, advance),
        )
        partial.replace(folder / f"{start}-{end}-{files.checksum(partial)}")
    finally:
        _drop_if_empty(partial)


def read_range(remote: Remote, start: int, end: int) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "part")
        network.retrying(
            f"Reading {remote.url}", lambda: _fill(remote, path, start, end, lambda _: None)
        )
        return path.read_bytes()


def in_parallel(calls: Iterable[Callable[[], Result]]) -> list[Result]:
    """Run downloads side by side. The first error, or Ctrl-C, stops the others."""
    _cancelled.clear()
    errors: list[BaseException] = []

    def guarded(call: Callable[[], Result]) -> Result:
        try:
            return call()
        except Exception as error:
            errors.append(error)
            _cancelled.set()
            raise

    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        results = list(pool.map(guarded, calls))
    except KeyboardInterrupt:
        _cancelled.set()
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    except Exception:  # noqa: BLE001 (the first error is raised, not one that it caused)
        pool.shutdown(cancel_futures=True)
        _cancelled.clear()
        raise errors[0] from None
    pool.shutdown()
    return results


def _fill(remote: Remote, partial: Path, start: int, end: int, advance: Advance) -> None:
    """Append to `partial` until it holds bytes [start, end)."""
    partial.touch()
    if partial.stat().st_size > end - start:
        partial.write_bytes(b"")
    while (position := start + partial.stat().st_size) < end:
        try:
            _receive(remote, partial, position, end, advance)
        except httpx2.TransportError:
            # A connection that brought some bytes before it broke does not count as a failed try.
            if start + partial.stat().st_size == position:
                raise
        if start + partial.stat().st_size == position:
            raise BadReply("the server sent an empty reply")


def _receive(remote: Remote, partial: Path, start: int, end: int, advance: Advance) -> None:
    if member := remote.member:
        start, end = start + member.offset, end + member.offset
        remote = remote.model_copy(update={"size": member.archive_size})
    if remote.host == "store":
        with partial.open("ab", buffering=0) as file:
            for block in stores.blocks(remote, start, end):
                _stop_if_cancelled()
                advance(file.write(block))
        return
    # Each try starts from the permanent address, because its signed redirect expires.
    url, headers = stores.with_secrets(remote.url), {"Accept-Encoding": "identity"}
    if remote.host == "hub":
        from clipset.base import hub_api  # Slow to load.

        url, headers = hub_api.rebased(url), headers | hub_api.auth_headers()
    ranged = (start, end) != (0, remote.size)
    if ranged:
        headers["Range"] = f"bytes={start}-{end - 1}"
    with network.client().stream("GET", url, headers=headers) as response:
        _check(response, remote, start, ranged)
        with partial.open("ab", buffering=0) as file:
            kept, room = file.tell(), end - start
            for block in response.iter_bytes():
                _stop_if_cancelled()
                room -= len(block)
                if room < 0:
                    file.truncate(kept)
                    raise BadReply("the server sent more than the file holds")
                file.write(block)
                advance(len(block))
            if room and response.status_code == 200:
                file.truncate(kept)
                raise BadReply("the server sent something other than the file")


def _stop_if_cancelled() -> None:
    if _cancelled.is_set():
        raise ClipsetError("The download was cancelled.")


def _check(response: httpx2.Response, remote: Remote, start: int, ranged: bool) -> None:
    status = response.status_code
    if status in network.PASSING_STATUSES:
        response.raise_for_status()
    # A refusal after a redirect means an expired link. Figshare's 403 is temporary too.
    is_permanent = (
        status >= 400 and not response.history and (remote.host, status) != ("figshare", 403)
    )
    if (
        remote.host == "web"
        and remote.tag
        and status in (200, 206, 416)
        and stores.tag_in(response.headers) not in (None, remote.tag)
    ):
        raise stores.Changed(remote.url)
    if ranged and status in (416, 501):
        raise RangesIgnored
    if response.headers.get("X-Error-Code") == "GatedRepo":
        raise ClipsetError(f"{remote.url.partition('/resolve/')[0]} {network.GATED}")
    if is_permanent:
        fixes = {401: network.LOG_IN, 402: network.PAYMENT_DUE, 403: network.LOG_IN}
        fix = fixes.get(status) if remote.host == "hub" else None
        raise ClipsetError(
            f"{remote.url}: the server answered {status}. "
            f"{fix or 'If the file has moved, run `clipset fetch NAME --update`.'}"
        )
    if status == 206:
        sent = re.fullmatch(
            r"bytes (\d+)-(\d+)/(\d+|\*)", response.headers.get("Content-Range", "")
        )
        if not sent or int(sent[1]) != start or sent[3] not in ("*", str(remote.size)):
            raise BadReply("the server sent the wrong part of the file")
        return
    if status != 200:
        raise BadReply(f"the server answered {status} in place of the file")
    length = response.headers.get("Content-Length")
    if length not in (None, str(remote.size)) and "Content-Encoding" not in response.headers:
        raise BadReply(f"the server sent {length} bytes in place of the file's {remote.size}")
    if ranged:
        raise RangesIgnored


def _drop_if_empty(partial: Path) -> None:
    if partial.exists() and not partial.stat().st_size:
        partial.unlink()
