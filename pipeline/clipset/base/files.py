"""Reading text, writing files whole or not at all, and telling whether they changed."""

import hashlib
import json
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any, NamedTuple

from clipset.base.console import notice
from clipset.base.text import some
from clipset.errors import ClipsetError, SettingsError

UNFINISHED = ".unfinished-"
UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Given more to choose from, a detector takes Windows' "Miloš" for MacRoman.
USUAL_OTHER = "cp1252"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, whose file or folder becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{UNFINISHED}{secrets.token_hex(6)}{path.suffix}")
    try:
        yield temporary
        if temporary.is_dir():
            remove(path)
        elif path.exists():
            shutil.copymode(path, temporary)
        temporary.replace(path)
    except OSError as error:
        # PyAV's kind of OSError neither takes a file name nor survives the way out of a worker.
        raise OSError(
            error.errno, error.strerror or str(error), error.filename or str(path)
        ) from error
    finally:
        remove(temporary)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a folder to fill, which appears at `path` once complete. Nothing is overwritten."""
    path = path.resolve()
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise SettingsError(f"{path} exists and is not empty. Choose a new folder, or delete it.")
    if path == Path.cwd():
        raise SettingsError(f"{path} is the working directory. Name a new folder inside it.")
    with replacing(path) as folder:
        folder.mkdir()
        yield folder


def write(path: Path, content: str | bytes, *, durable: bool = False) -> None:
    """Replace `path` if it differs. `durable` flushes to disk, for data that cannot be remade."""
    data = content.encode() if isinstance(content, str) else content
    if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
        return
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())


def append(path: Path, data: bytes) -> None:
    """Add to the end of a file and flush it to disk. If that fails, the file is as it was."""
    with path.open("ab", buffering=0) as file:
        size = file.tell()
        try:
            while data:
                data = data[file.write(data) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            raise


def write_json(path: Path, value: object) -> None:
    write(path, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def write_jsonl(path: Path, rows: Iterable[object]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        file.writelines(encode(row) + "\n" for row in rows)


def read_cached_json(path: Path) -> dict[str, Any]:
    """Read a JSON object from a cache. An absent or damaged file reads as empty."""
    try:
        value = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def read_jsonl(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if not line.strip():
                continue
            try:
                row = json.loads(line)
            except ValueError:
                row = None
            if not isinstance(row, dict):
                raise ClipsetError(
                    f"{path}, line {number}: not a JSON object. Mend or remove the line."
                )
            yield row


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def keep_only(folder: Path, names: Iterable[str]) -> None:
    if folder.is_dir():
        for name in set(os.listdir(folder)).difference(names):
            remove(folder / name)


def checksum(path: Path, algorithm: str = "sha256") -> str:
    """The hex digest under a hashlib algorithm, or `git-sha1` for the file's id in git."""
    hasher = hashlib.new(algorithm.removeprefix("git-"), usedforsecurity=False)
    if algorithm == "git-sha1":
        hasher.update(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest()


def digest(*values: object) -> str:
    """A fingerprint of JSON values."""
    return hashlib.sha256(json.dumps(values, default=str).encode()).hexdigest()


def state(path: Path | str) -> str:
    """A value that changes whenever the file is written. The file is not read."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return "absent"
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def walk(
    folder: Path,
    skip: frozenset[str] = frozenset(),
    on_unreadable: Callable[[str], object] | None = None,
) -> Iterator[str]:
    """Relative POSIX paths of the files below `folder`, in order, hidden ones left out.

    With `on_unreadable`, a subfolder that may not be read is reported to it and passed over.
    """

    def below(here: str, prefix: str, barred: frozenset[str]) -> Iterator[str]:
        try:
            with os.scandir(here) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except PermissionError:
            if not (prefix and on_unreadable):
                raise
            on_unreadable(prefix)
            return
        for entry in entries:
            if is_clutter(entry.name):
                continue
            # Unlike the entry's own test, this one does not raise at a link into a closed folder.
            if not (os.path.isdir(entry.path) if entry.is_symlink() else entry.is_dir()):
                yield prefix + entry.name
                continue
            real = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
            if real not in barred:  # A link back to an ancestor would never end.
                yield from below(real, f"{prefix}{entry.name}/", barred | {real})

    if folder.is_dir():
        root = os.path.realpath(folder)
        yield from below(root, "", skip | {root})


def output_state(path: Path) -> str:
    """Like `state`, for a DVC output. It ignores the times that DVC itself changes."""
    if path.is_file():
        return checksum(path)
    return digest([(name, state(path / name).rpartition(":")[0]) for name in walk(path)])


def folder_state(folder: Path) -> str:
    return digest([(name, state(f"{folder}/{name}")) for name in walk(folder)])


def is_clutter(name: str) -> bool:
    """Whether a file is hidden or was left by a file manager, such as .DS_Store or Thumbs.db."""
    return name.startswith(".") or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN", "Thumbs.db")


def stays_inside(name: str) -> bool:
    """Whether `name`, joined to a folder, stays below it on every system."""
    windows = PureWindowsPath(name)
    return bool(windows.parts) and not (windows.anchor or ".." in windows.parts or "\0" in name)


def inside(folder: Path, name: str) -> Path:
    """Join an untrusted name to `folder`, and refuse a name that leads outside it."""
    if not stays_inside(name):
        raise ClipsetError(
            f"The name {name!r} leads outside {folder}, so it is refused. "
            "Have the listing or manifest that holds it corrected."
        )
    return folder / PurePosixPath(name)


class FileText(NamedTuple):
    content: str
    encoding: str


def read_text(path: Path, encoding: str | None = None) -> FileText:
    """Read a text file. `encoding` is the user's word for files that are not Unicode."""
    import chardet

    data, other = path.read_bytes(), encoding or USUAL_OTHER
    try:
        found = chardet.detect(
            data,
            include_encodings=[*UNICODE, other],
            no_match_encoding=other,
            max_bytes=len(data) + 1,
        )
        name = (found["encoding"] or "ascii").lower().replace("ascii", "utf-8")
        content = data.decode(name)
    except ValueError:
        raise ClipsetError(
            f"{path} is not text in UTF-8, UTF-16 or {other}. "
            "Save it as UTF-8, or state its `encoding` in params.yaml."
        ) from None
    if name not in UNICODE and not encoding:
        accented = (word for word in re.split(r"[\s,;|\"]+", content) if not word.isascii())
        _say_guess(path, some(dict.fromkeys(accented), 3))
    return FileText(content, name)


@cache
def _say_guess(path: Path, sample: str) -> None:
    notice(
        f"{path} is not Unicode, and was read as {USUAL_OTHER} (Windows-1252), which gives: "
        f"{sample}. State its `encoding` in params.yaml: {USUAL_OTHER} if that is right, else "
        "one such as mac-roman or cp1251."
    )
