"""The libraries that only some commands need, and those on which the output's bytes depend."""

import importlib.util
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from importlib.metadata import version

from clipset import __version__
from clipset.errors import SettingsError

MEDIA_REVISION = 1
"""Raise it when a change to clipset alters indexes or media, so that caches are made again."""


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise SettingsError(
            f"{what} needs {error.name or 'more libraries'}. Install clipset again with the extra "
            f"`{extra}`. In a clone, that is `pip install '.[{extra}]'`."
        ) from None


def require(extra: str, what: str, *modules: str) -> None:
    """Refuse at once if a module is missing. Importing it could take many seconds."""
    with needing(extra, what):
        for name in modules:
            if name not in sys.modules and not importlib.util.find_spec(name):
                raise ImportError(name=name)


def needing_vision(what: str) -> AbstractContextManager[None]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    return needing("vision", what)


@cache
def decoder_versions() -> dict[str, str]:
    # A PyAV wheel holds FFmpeg and x264, so its version stands for theirs.
    return {"media": str(MEDIA_REVISION), "av": version("av")}


@cache
def media_versions() -> dict[str, str]:
    return decoder_versions() | {"pillow": version("pillow")}


@cache
def tool_versions() -> dict[str, str]:
    return {"clipset": __version__} | media_versions() | {"pyarrow": version("pyarrow")}
