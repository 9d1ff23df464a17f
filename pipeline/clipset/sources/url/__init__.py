"""Files and archives at any address: the web, a bucket, the Hub or a disk."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from itertools import product
from math import prod
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from clipset.records import Video
from clipset.records.settings import Dataset
from clipset.records.settings.fields import Problem, Text, Texts
from clipset.sources.base import RemoteFilesSource
from clipset.sources.context import SourceContext, field_problems

MOST_ADDRESSES = 100_000
GROUP = re.compile(r"(?<!\$)\{(\d{1,18}\.\.\d{1,18}|[^{}]*,[^{}]*)\}")


def expand(address: str) -> list[str]:
    """Expand the braces in an address. A link's query, after `?`, stays as it is."""
    path, mark, query = address.partition("?") if "://" in address else (address, "", "")
    parts = GROUP.split(path)
    options = [_options(part) if at % 2 else [part] for at, part in enumerate(parts)]
    _refuse_too_many(prod(map(len, options)))
    return ["".join(chosen) + mark + query for chosen in product(*options)]


def _options(group: str) -> list[str]:
    if "," in group:
        return group.split(",")
    ends = group.split("..")
    low, high = sorted(map(int, ends))
    _refuse_too_many(high - low + 1)
    padded = any(len(end) > 1 and end.startswith("0") for end in ends)
    width = max(map(len, ends)) if padded else 0
    return [str(number).zfill(width) for number in range(low, high + 1)]


def _refuse_too_many(total: int) -> None:
    if total > MOST_ADDRESSES:
        raise ValueError(f"its braces stand for over {MOST_ADDRESSES:,} addresses. Name fewer.")


class UrlSource(RemoteFilesSource):
    """Videos, photos and archives of them, at any address."""

    type: Literal["url"]
    urls: Annotated[Texts, Field(min_length=1)]
    """Paths, or addresses under `http://`, `https://`, `s3://`, `gs://` or `hf://datasets/`."""
    fields: dict[str, Text] = {}
    """For a task, a context column or `group`: its key in a member's JSON file, `cls` or `txt`."""
    classes: Texts = []
    """The choices that the numbers 0, 1 and so on mean in a .cls or .txt file."""
    optional: bool = False
    """Whether to go on without this source if access is refused before its first listing."""

    @field_validator("urls")
    @classmethod
    def _braces_expand(cls, urls: list[str]) -> list[str]:
        for url in urls:
            expand(os.path.expandvars(url))
        return urls

    @property
    def addresses(self) -> list[str]:
        return [address for pattern in self.patterns for address in expand(pattern)]

    @property
    def patterns(self) -> list[str]:
        """The addresses before their braces are expanded."""
        return [os.path.expandvars(url).removeprefix("file://") for url in self.urls]

    @property
    def needs_network(self) -> bool:
        return any("://" in address for address in self.addresses)

    def local_files(self, resolve: Callable[[str], Path]) -> list[Path]:
        return [
            path
            for typed in self.addresses
            if "://" not in typed
            for path in matches(resolve(typed))
        ]

    def supplies(self, column: str) -> bool:
        return True

    def problems(self, name: str, dataset: Dataset) -> Iterator[Problem]:
        return field_problems(name, self.fields, dataset)

    def planning_settings(self) -> dict[str, Any]:
        # A new signature in a link must not change the plan.
        settings = super().planning_settings() | {"urls": [u.partition("?")[0] for u in self.urls]}
        if not self.classes:
            # Older plans lack this key, and their clips must stay current.
            settings.pop("classes", None)
        return settings

    def list_videos(self, context: SourceContext) -> list[Video]:
        # Imported here, as the network's clients are slow to load.
        from clipset.sources.url.listing import list_videos

        return list_videos(context, self)


def matches(pattern: Path) -> list[Path]:
    escaped = "*".join(map(glob.escape, str(pattern).split("*")))
    return [
        Path(name) for name in sorted(glob.glob(escaped, recursive=True)) if os.path.isfile(name)
    ]
