"""The base classes of source types."""

from abc import abstractmethod
from fractions import Fraction
from typing import Literal, cast

from clipset.project.ids import Ids
from clipset.records import Generator, Video
from clipset.records.settings import Dataset, SourceSettings
from clipset.records.settings.fields import Patterns, Rate
from clipset.sources.context import SourceContext


class Source(SourceSettings):
    """A type of source. A subclass adds its settings, `type` among them, and lists its videos."""

    @abstractmethod
    def list_videos(self, context: SourceContext) -> list[Video]: ...

    def generator(self, ids: Ids, dataset: str, name: str) -> Generator | None:
        """What the release records of how the pictures were generated, if anything."""
        return None


class RemoteSource(Source):
    download: Literal["auto", "whole"] = "auto"
    """With `whole`, whole files are fetched and verified, in place of byte ranges."""

    @property
    def needs_network(self) -> bool:
        return not self.folder


class RemoteFilesSource(RemoteSource):
    files: Patterns = ["**"]
    """Names or patterns of the files to use."""
    fps: Rate | None = None
    """The rate of a bare H.264 or HEVC stream that states none."""

    @property
    def stream_rate(self) -> Fraction | None:
        return self.fps


def sources_of(dataset: Dataset) -> dict[str, Source]:
    """The dataset's sources by name. Each was made by its registered type, which is a `Source`."""
    return cast(dict[str, Source], dataset.sources)
