"""The versions on which the output's bytes depend."""

from functools import cache
from importlib.metadata import version

from clipset import __version__

MEDIA_REVISION = 1
"""Raise it when a change to clipset alters indexes or media, so that caches are made again."""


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
