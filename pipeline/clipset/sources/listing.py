"""Listing a dataset's videos."""

from collections import Counter

from clipset.base.console import notice
from clipset.base.text import some
from clipset.base.workers import Pool
from clipset.errors import ClipsetError, SettingsError
from clipset.project import Workspace
from clipset.records import Video
from clipset.sources.base import sources_of
from clipset.sources.context import SourceContext


def list_videos(workspace: Workspace, pool: Pool, *, update: bool = False) -> list[Video]:
    videos: list[Video] = []
    for name, source in sources_of(workspace.dataset).items():
        try:
            found = source.list_videos(SourceContext(workspace, name, pool, update))
        except ClipsetError as error:
            # Leaving out a source that was listed before would silently change the dataset.
            optional = getattr(source, "optional", False) and not isinstance(error, SettingsError)
            if not optional or (workspace.listings / f"{name}.json").exists():
                raise
            notice(f"Source '{name}' is optional, and is left out: {error}")
            continue
        if not found:
            raise ClipsetError(
                f"Source '{name}' has no videos or photos. Check where it points in params.yaml."
            )
        _refuse_repeated_names(name, found)
        if rate := source.stream_rate:
            found = [v if v.stills else v.model_copy(update={"stream_rate": rate}) for v in found]
        videos += found
    return videos


def _refuse_repeated_names(source: str, videos: list[Video]) -> None:
    times = Counter(video.name for video in videos)
    if repeated := [name for name, number in times.items() if number > 1]:
        raise ClipsetError(
            f"Source '{source}' has more than one video named {some(repeated)}, so their clips "
            "would share ids. Rename one of each."
        )
