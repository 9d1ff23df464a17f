"""Listing a dataset's videos. A remote source is asked once for each pin and selection."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

from clipset import config, files
from clipset.errors import ClipsetError, NetworkError
from clipset.network import Unreachable
from clipset.project import Project, Workspace
from clipset.records import Record, Video
from clipset.sources import controls, corpus, local
from clipset.sources.pins import Pin, Pins
from clipset.sources.place import Place
from clipset.text import some
from clipset.workers import Pool

SELECTING_KEYS = {"type", "repo", "doi", "files", "md5", "cameras", "episodes"}


LISTING_REVISION = 2
"""Raise it when the same source would be listed differently."""


class _Listing(Record):
    question: str
    videos: list[Video]

    revision: int = 1

    def lasts(self, project: Project) -> bool:
        """Not if a gated repository masked its checksums, or unpacked frames have gone."""
        return self.revision == LISTING_REVISION and all(
            (video.remote.checksum or video.remote.host != "hub")
            if video.remote
            else all((project.resolve(video.path) / still).is_file() for still in video.stills)
            for video in self.videos
        )


def list_videos(workspace: Workspace, pool: Pool, *, update: bool = False) -> list[Video]:
    videos: list[Video] = []
    for name, source in workspace.dataset.sources.items():
        place = Place(workspace, name, pool)
        found = _list_source(place, source, update)
        if not found:
            raise ClipsetError(
                f"Source '{name}' has no videos or photos. Check where it points in params.yaml."
            )
        _refuse_twins(name, found)
        if rate := stream_rate(source):
            found = [v if v.stills else v.model_copy(update={"stream_rate": rate}) for v in found]
        videos += found
    return videos


def stream_rate(source: config.Source) -> Fraction | None:
    """The rate that params gives to the source's bare streams."""
    holds_files = isinstance(source, config.LocalSource | config.RemoteFilesSource)
    return (
        getattr(source, "fps", None) if holds_files and "fps" in source.model_fields_set else None
    )


def _list_source(place: Place, source: config.Source, update: bool) -> list[Video]:
    match source:
        case config.LocalSource():
            return local.list_videos(place, source)
        case config.CorpusSource():
            return corpus.list_videos(place, source)
        case config.ControlsSource():
            return controls.list_videos(place, source)
        case config.PuzzlesSource():
            from clipset.sources import puzzles

            return puzzles.list_videos(place)
        case config.LerobotSource(repo=None):
            from clipset.sources import lerobot

            return lerobot.list_folder(place, source)
        case config.LerobotSource() | config.HubSource():
            from clipset.sources import hub, lerobot

            def list_at(pin: Pin) -> list[Video]:
                repository = hub.Repository(place, str(source.repo), pin["commit"])
                if isinstance(source, config.HubSource):
                    return hub.list_videos(repository, source)
                return lerobot.list_repository(repository, source)

            asked = {"repo": source.repo, "revision": source.revision}
            return _list_remote(place, source, asked, lambda: hub.pin(source), list_at, update)
        case config.FigshareSource():
            from clipset.sources import figshare

            return _list_remote(
                place,
                source,
                {"doi": source.doi},
                lambda: figshare.pin(source),
                lambda pin: figshare.list_videos(place, source, pin),
                update,
            )
    raise TypeError(source)


def _list_remote(
    place: Place,
    source: config.Source,
    asked: Pin,
    make_pin: Callable[[], Pin],
    list_at: Callable[[Pin], list[Video]],
    update: bool,
) -> list[Video]:
    pins = Pins(place.workspace)
    path = place.workspace.listings / f"{place.name}.json"
    try:
        pin = pins.get(place.name, asked)
        if pin is None or update:
            pin = pins.set(place.name, asked, make_pin())
        question = files.digest(pin, source.model_dump(include=SELECTING_KEYS))
        listing = _Listing.cached(path)
        if not listing or listing.question != question or update:
            listing = _Listing(question=question, videos=list_at(pin), revision=LISTING_REVISION)
        elif not listing.lasts(place.workspace.project):
            with suppress(Unreachable):  # Offline, what was fetched before still builds.
                listing = _Listing(
                    question=question, videos=list_at(pin), revision=LISTING_REVISION
                )
        listing.save(path)
    except NetworkError as error:
        raise type(error)(f"Source '{place.name}': {error}") from None
    return listing.videos


def _refuse_twins(source: str, videos: list[Video]) -> None:
    seen: set[str] = set()
    twins = []
    for video in videos:
        if video.name in seen:
            twins.append(video.name)
        seen.add(video.name)
    if twins:
        raise ClipsetError(
            f"Source '{source}' has more than one video named {some(twins)}, so their clips "
            "would share ids. Rename one of each."
        )
