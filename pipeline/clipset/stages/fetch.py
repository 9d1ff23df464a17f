"""Pin each source, record its licence evidence, list the clips, and download what they need."""

from dataclasses import dataclass

from clipset import files
from clipset.console import notice
from clipset.errors import MediaError
from clipset.licenses import Catalogue
from clipset.media.timeline import Timeline
from clipset.network import Unreachable
from clipset.project import Workspace
from clipset.records import Plan, Video
from clipset.sources.listing import list_videos
from clipset.sources.shelf import Shelf
from clipset.sources.store import Store
from clipset.stages import freshness
from clipset.stages.planning import Planner
from clipset.text import some
from clipset.workers import Pool


@dataclass(frozen=True)
class Fetched:
    videos: int
    clips: int
    labelled: int
    unreadable: int


def fetch(workspace: Workspace, pool: Pool, *, update: bool = False) -> Fetched | None:
    """Returns None if nothing had changed."""
    with workspace.locked():
        result = None
        if update or not freshness.is_fresh(workspace, "fetch"):
            with freshness.stamping(workspace, "fetch"):
                result = _fetch(workspace, pool, update)
        freshness.write_fingerprints(workspace)
        return result


def _fetch(workspace: Workspace, pool: Pool, update: bool) -> Fetched:
    try:
        listed = list_videos(workspace, pool, update=update)
        planner = Planner(workspace, listed)
        if earlier := Plan.cached(workspace.plan):
            planner.notice_departures(earlier.videos)
        videos = planner.videos
        store = Store(workspace, pool, videos, {v.key for v in videos if planner.is_cut(v)})
        if planner.sheet.problems:
            # Report them before any video is downloaded, with the times that are cheap to check.
            timed = {row.video for row in planner.sheet.rows if row.times}
            _plan(planner, store, [v for v in videos if v.key in timed], whole_downloads=False)
            planner.sheet.check()
        if unused := planner.sheet.private_columns:
            notice(f"These columns of the sheet stay private, and are not used: {some(unused)}.")
        _warn_of_licenses(workspace, videos)
        complete = False
        while not complete:
            _plan(planner, store, videos)
            planner.check()
            complete = store.fetch_clips(videos, planner.clips)
    except Unreachable as error:
        raise Unreachable(f"{error} {_offline_advice(workspace)}") from None

    kept = {video.key for video in videos}
    holdings = [store.holding(video) if video.key in kept else None for video in listed]
    plan = Plan(
        videos=listed, holdings=holdings, clips=planner.clips, rejections=planner.rejections
    )
    files.write(workspace.plan, plan.model_dump_json(exclude_defaults=True))
    shelf = Shelf(workspace)
    files.keep_only(workspace.indexes, (shelf.index_path(held).name for held in holdings if held))
    labelled = sum(said.settles(workspace.dataset.tasks) for said in planner.annotations.values())
    return Fetched(len(videos), len(plan.clips), labelled, len(plan.rejections))


def _plan(
    planner: Planner, store: Store, videos: list[Video], whole_downloads: bool = True
) -> None:
    def locate(video: Video) -> tuple[Timeline, int]:
        if holding := store.holding(video):
            return store.shelf.locate(video, holding)
        raise MediaError(store.fault(video))

    store.open(videos, whole_downloads=whole_downloads)
    planner.plan(videos, locate, store.holding)


def _warn_of_licenses(workspace: Workspace, videos: list[Video]) -> None:
    """The audit decides, but nobody should learn of it only after a long download."""
    dataset = workspace.dataset
    catalogue = Catalogue(dataset.licenses)
    for name, origin in {(video.source, video.origin) for video in videos if video.remote}:
        terms = catalogue.terms(name, dataset.sources[name], origin)
        if not all(license.allows(dataset.use) for license in catalogue.applying([terms])):
            notice(
                f"Source '{name}' is under {terms.license}, which the audit will refuse for "
                f"`use: {dataset.use}`."
            )


def _offline_advice(workspace: Workspace) -> str:
    for name, dataset in workspace.project.datasets.items():
        sources = dataset.sources.values()
        if not any(
            getattr(source, "repo", None) or source.type == "figshare" for source in sources
        ):
            return f"`clipset build {name}` works offline, as does `dvc repro push@{name}`."
    return "Only local and generated sources, and what was fetched before, build offline."
