"""The one place where a file that a person saved becomes text."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from clipset.base.console import notice
from clipset.base.text import some
from clipset.errors import ClipsetError

UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Given more to choose from, a detector takes Windows' "Miloš" for MacRoman.
USUAL_OTHER = "cp1252"


class Text(NamedTuple):
    content: str
    encoding: str


def read_text(path: Path, stated: str | None = None) -> Text:
    """Read a text file. `stated` is the encoding to use if the file is not Unicode."""
    import chardet

    data = path.read_bytes()
    found = chardet.detect(data, include_encodings=[*UNICODE, USUAL_OTHER], max_bytes=len(data) + 1)
    detected = (found["encoding"] or "ascii").lower().replace("ascii", "utf-8")
    encoding = detected if detected in UNICODE else stated or USUAL_OTHER
    try:
        content = data.decode(encoding)
    except UnicodeError:
        raise ClipsetError(
            f"{path} is not text in UTF-8, UTF-16 or {stated or USUAL_OTHER}. "
            "Save it as UTF-8, or state its `encoding` in params.yaml."
        ) from None
    if detected not in UNICODE and not stated:
        accented = (word for word in re.split(r"[\s,;|\"]+", content) if not word.isascii())
        _say_guess(path, some(dict.fromkeys(accented), 3))
    return Text(content, encoding)


@cache
def _say_guess(path: Path, sample: str) -> None:
    notice(
        f"{path} is not Unicode, and was read as {USUAL_OTHER} (Windows-1252), which gives: "
        f"{sample}. State its `encoding` in params.yaml: {USUAL_OTHER} if that is right, else "
        "one such as mac-roman or cp1251."
    )
