"""What `fetch` would do, from metadata and file indexes alone."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from clipset.console import notice
from clipset.errors import MediaError
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.records import Video
from clipset.sources.listing import list_videos
from clipset.sources.store import Store
from clipset.stages.planning import Planner
from clipset.stages.prepare import REJECTIONS_SHOWN
from clipset.workers import Pool

A_DAY_OF_FRAMES, USUAL_RATE = 24 * 3600 * 30, Fraction(30)


@dataclass
class SourceEstimate:
    videos: int
    clips: int
    labelled: int
    labels: dict[str, int]
    """Counts for the first task."""
    megabytes: float


def estimate(workspace: Workspace, pool: Pool) -> dict[str, SourceEstimate]:
    dataset = workspace.dataset
    with workspace.locked():
        planner = Planner(workspace, list_videos(workspace, pool))
        videos = planner.videos
        store = Store(workspace, pool, videos, {v.key for v in videos if planner.is_cut(v)})
        store.open((v for v in videos if not (v.remote and v.episode)), whole_downloads=False)

        def locate(video: Video) -> tuple[Timeline, int]:
            if holding := store.holding(video):
                return planner.located(store.shelf, video, holding)
            if fault := store.fault(video):
                raise MediaError(fault)
            if episode := video.episode:
                return Timeline.steady(
                    episode.length, Fraction(episode.fps).limit_denominator(1001)
                ), 0
            return _unknown_length(), 0

        planner.plan(videos, locate, store.holding)
        planner.sheet.check()
        sizes = store.bytes_to_fetch(videos, planner.clips)

    for rejection in planner.rejections[:REJECTIONS_SHOWN]:
        notice(f"Cannot read {rejection.source}/{rejection.filename}: {rejection.reason}.")
    estimates = {
        name: SourceEstimate(
            sum(v.source == name for v in videos), 0, 0, {}, sizes.get(name, 0) / 1e6
        )
        for name in dataset.sources
    }
    for clip in planner.clips:
        source, said = estimates[clip.source], planner.annotations[clip.clip_id]
        source.clips += 1
        source.labelled += said.settles(dataset.tasks)
        label = said.labels.get(dataset.first_task)
        if label and not label.withholds and not dataset.puzzles:
            source.labels[label.value] = source.labels.get(label.value, 0) + 1
    return estimates


@cache
def _unknown_length() -> Timeline:
    """Stands in for a file that must be downloaded whole before its length is known."""
    return Timeline.steady(A_DAY_OF_FRAMES, USUAL_RATE)
