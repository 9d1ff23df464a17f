"""What `fetch` would do, from metadata and file indexes alone."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cache

from clipset.base.console import notice
from clipset.base.text import count
from clipset.base.workers import Pool
from clipset.building.planner import Planner
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.project.beginning import no_questions_yet
from clipset.questions.annotation import waiting_drafts
from clipset.records import REJECTIONS_SHOWN, Video
from clipset.sources.listing import list_videos
from clipset.sources.storage.store import Store

A_DAY_OF_FRAMES, USUAL_RATE = 24 * 3600 * 30, Fraction(30)


@dataclass
class SourceEstimate:
    videos: int
    clips: int
    labelled: int
    labels: dict[str, int]
    """The number of clips with each label of the first task."""
    megabytes: float


def estimate(workspace: Workspace, pool: Pool) -> dict[str, SourceEstimate]:
    dataset = workspace.dataset
    with workspace.locked():
        planner = Planner(workspace, list_videos(workspace, pool))
        videos = planner.videos
        store = Store(workspace, pool, videos, {v.key for v in videos if planner.is_cut(v)})
        store.open((v for v in videos if not (v.remote and v.episode)), whole_downloads=False)

        planner.plan(
            videos, store.copy, lambda video: store.error(video) or _assumed_timeline(video)
        )
        planner.check_sheets()
        sizes = store.bytes_to_fetch(videos, planner.clips)

    if planner.has_nothing_to_ask:
        videos = planner.available
        notice(no_questions_yet(workspace.name))
    elif waiting := len(waiting_drafts(planner.annotations.values())):
        notice(
            f"{count(waiting, 'draft')} will not be released without a review. "
            f"Run `clipset write {workspace.name} --author YOU`."
        )
    for rejection in planner.rejections[:REJECTIONS_SHOWN]:
        notice(f"Cannot read {rejection.source}/{rejection.filename}: {rejection.reason}.")
    estimates = {
        name: SourceEstimate(
            sum(v.source == name for v in videos), 0, 0, {}, sizes.get(name, 0) / 1e6
        )
        for name in dataset.sources
    }
    for clip in planner.clips:
        source, annotation = estimates[clip.source], planner.annotations[clip.clip_id]
        source.clips += 1
        source.labelled += annotation.is_released()
        label = annotation.labels.get(dataset.first_task)
        if (
            label
            and label.is_answer(dataset.tasks[dataset.first_task].choices)
            and not dataset.question_source
        ):
            source.labels[label.value] = source.labels.get(label.value, 0) + 1
    return estimates


def _assumed_timeline(video: Video) -> Timeline:
    if episode := video.episode:
        return Timeline.steady(episode.length, Fraction(episode.fps).limit_denominator(1001))
    return _unknown_length()


@cache
def _unknown_length() -> Timeline:
    """A placeholder timeline for a file whose length is known only after a full download."""
    return Timeline.steady(A_DAY_OF_FRAMES, USUAL_RATE)
