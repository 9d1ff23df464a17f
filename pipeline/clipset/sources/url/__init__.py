"""Files and archives at any address: the web, a bucket, the Hub or a local path."""

import glob
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from clipset.config import Dataset, RemoteFilesSource
from clipset.config.fields import Problem, Text, Texts
from clipset.records import Video
from clipset.sources.context import SourceContext, field_problems


class UrlSource(RemoteFilesSource):
    type: Literal["url"]
    urls: Annotated[Texts, Field(min_length=1)]
    fields: dict[str, Text] = {}
    """For a task or a context column, its key in the JSON file beside a member."""
    optional: bool = False
    """Whether to go on without it if it cannot be had."""

    @property
    def addresses(self) -> list[str]:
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
        # A link that is signed anew is the same link.
        return super().planning_settings() | {"urls": [url.partition("?")[0] for url in self.urls]}

    def list_videos(self, context: SourceContext) -> list[Video]:
        # Imported here, as the network's clients are slow to load.
        from clipset.sources.url.listing import list_videos

        return list_videos(context, self)


def matches(pattern: Path) -> list[Path]:
    escaped = "*".join(map(glob.escape, str(pattern).split("*")))
    return [
        Path(name) for name in sorted(glob.glob(escaped, recursive=True)) if os.path.isfile(name)
    ]
