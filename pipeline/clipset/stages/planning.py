"""Which clips a dataset has, and what its sheet says of each."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

from clipset import limits
from clipset.errors import ClipsetError, MediaError
from clipset.ids import CLIP_ID
from clipset.labels.finder import Finder
from clipset.labels.join import Annotation, TimelineOf, annotate
from clipset.labels.sheet import Sheet, SheetRow, read_sheet
from clipset.media.timeline import Timeline
from clipset.project import Workspace
from clipset.records import Clip, Holding, Plan, Rejection, Span, Video
from clipset.sources.shelf import Shelf
from clipset.text import count, fold

ROUNDED_END = Fraction(1, 20)
"""People copy a video's length from a player, which rounds it."""

Locate = Callable[[Video], tuple[Timeline, int]]
HoldingOf = Callable[[Video], Holding | None]


class Planner:
    def __init__(self, workspace: Workspace, videos: list[Video]) -> None:
        self._workspace, self._dataset = workspace, workspace.dataset
        self.sheet: Sheet = read_sheet(workspace.sheet, self._dataset, videos)
        self._timed_rows: dict[tuple[str, str] | None, list[SheetRow]] = defaultdict(list)
        for row in self.sheet.rows:
            if row.times:
                self._timed_rows[row.video].append(row)
        self._excluded_ids = {
            e.lower() for e in self._dataset.exclude if CLIP_ID.fullmatch(e.lower())
        }
        withdrawn = self._excluded_videos(videos)
        self.listed = videos
        self.videos = [video for video in videos if video.key not in withdrawn]
        self._all_ids: set[str] = set()
        self.clips: list[Clip] = []
        self.rejections: list[Rejection] = []
        self.annotations: dict[str, Annotation] = {}
        self.timelines: dict[tuple[str, str], Timeline] = {}
        self._refuse_huge_plan()

    def is_cut(self, video: Video) -> bool:
        """Whether only parts of the video are wanted."""
        return video.key in self._timed_rows or bool(self._dataset.sources[video.source].window)

    def plan(self, videos: list[Video], locate: Locate, holding_of: HoldingOf) -> None:
        """Find the clips of `videos` and their labels. Problems go to the sheet."""
        ids = self._workspace.project.ids
        clips, self.rejections = [], []
        for video in sorted(videos, key=lambda video: video.path):
            try:
                timeline, offset = locate(video)
            except MediaError as error:
                self.rejections.append(
                    Rejection(source=video.source, filename=video.name, reason=str(error))
                )
                continue
            self.timelines[video.key] = timeline
            clips += [
                Clip(
                    clip_id=ids.clip(video.source, video.name, span),
                    group=ids.group(video.source, video.recording),
                    source=video.source,
                    filename=video.name,
                    start_frame=span.start,
                    end_frame=span.end,
                    start_sec=float(timeline.time(span.start)),
                    end_sec=float(timeline.time(span.end)),
                    file_offset=offset,
                )
                for span in self._spans(video, timeline)
            ]
        self._all_ids = {clip.clip_id for clip in clips}
        self.clips = sorted(
            (clip for clip in clips if clip.clip_id not in self._excluded_ids),
            key=lambda clip: clip.clip_id,
        )
        by_key = {video.key: video for video in videos}

        def footage_of(clip: Clip) -> str | None:
            holding = holding_of(by_key[clip.video_key])
            return clip.footage_in(holding.content) if holding else None

        self.annotations = annotate(
            self._dataset, self.sheet, videos, self.clips, self.timeline_of, footage_of
        )

    @property
    def timeline_of(self) -> TimelineOf:
        return self.timelines.__getitem__

    def check(self) -> None:
        """Raise what is wrong with the sheet or `exclude`, once every video has been planned."""
        advice = "Ids change with the id key, a video's name and the span."
        for row in self.sheet.rows:
            if not row.video and (typed := row.cells["filename"].lower()) not in self._all_ids:
                self.sheet.problems.append((row.number, f"no clip has the id {typed}. {advice}"))
        self.sheet.check()
        if unknown := self._excluded_ids - self._all_ids:
            raise self._workspace.wrong_setting(
                ("exclude",),
                f"no clip has the id {min(unknown)}. {advice} Name the file, or remove the id.",
            )

    def notice_departures(self, earlier: list[Video]) -> None:
        """When a video goes, its rows must not pass to another whose path ends the same way."""
        today = {video.key for video in self.listed}
        if all(video.key in today for video in earlier):
            return
        finder, known = Finder(earlier), {video.key for video in earlier}
        for row in self.sheet.rows:
            with suppress(ValueError):
                meant = finder.find(row.cells["filename"], fold(row.cells.get("source", "")))
                if row.video and row.video in known and meant.key not in today:
                    problem = (
                        f"{meant.name} is gone, and the row would now mean {row.video[1]}. "
                        "Remove the row, or write that whole name."
                    )
                    self.sheet.problems.append((row.number, problem))

    def _spans(self, video: Video, timeline: Timeline) -> set[Span]:
        if not self.is_cut(video):
            return {Span(0, len(timeline))}
        window = self._dataset.sources[video.source].window
        spans = set(timeline.windows(Fraction(window.seconds), window.per_video) if window else [])
        for row in self._timed_rows.get(video.key, []):
            assert row.times
            span, typed = timeline.span(*row.times), f"{row.cells['start']} to {row.cells['end']}"
            if row.times[1] > timeline.duration + ROUNDED_END:
                length = f"{float(timeline.duration):.3f} s"
                problem = (
                    f"{typed} runs past the end of {video.name}, which lasts {length}. Shorten it."
                )
                self.sheet.problems.append((row.number, problem))
            elif span.start == span.end:
                self.sheet.problems.append(
                    (row.number, f"no frame starts in {typed}. Widen the span.")
                )
            else:
                spans.add(span)
        return spans

    def _excluded_videos(self, videos: list[Video]) -> set[tuple[str, str]]:
        names = [
            entry for entry in self._dataset.exclude if entry.lower() not in self._excluded_ids
        ]
        finder = Finder(videos if names else [])
        try:
            return {finder.find(name).key for name in names}
        except ValueError as error:
            problem = f"{error} If the file has left its source, it needs no entry here."
            raise self._workspace.wrong_setting(("exclude",), problem) from None

    def _refuse_huge_plan(self) -> None:
        total = 0
        for video in self.videos:
            window = self._dataset.sources[video.source].window
            total += (
                len(self._timed_rows.get(video.key, [])) + (window.per_video if window else 0) or 1
            )
        if total > limits.PLAN_CLIPS:
            raise ClipsetError(
                f"{self._workspace.name} asks for {count(total, 'clip')}, past the limit of "
                f"{limits.PLAN_CLIPS:,}. Choose fewer `episodes` or `files`, or lower `per_video`."
            )


def read_plan(workspace: Workspace) -> Plan:
    if plan := Plan.cached(workspace.plan):
        return plan
    raise ClipsetError(
        f"{workspace.name} has not been fetched. Run `clipset build {workspace.name}`."
    )


def replan(workspace: Workspace, plan: Plan) -> Planner:
    """Join today's sheet with what was fetched. Nothing is downloaded or decoded."""
    planner, shelf, held = Planner(workspace, plan.videos), Shelf(workspace), plan.held()
    planner.plan(
        [video for video in planner.videos if video.key in held],
        lambda video: shelf.locate(*held[video.key]),
        lambda video: held[video.key][1],
    )
    planner.check()
    if planner.clips != plan.clips:
        raise ClipsetError(
            f"{workspace.name} is stale: its sheet now asks for other spans than were fetched. "
            f"Run `clipset build {workspace.name}`."
        )
    return planner
