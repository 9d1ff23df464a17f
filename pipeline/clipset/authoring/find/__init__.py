"""`clipset find`: searching a dataset's videos for spans that are worth labelling."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clipset.authoring.find import ranking
from clipset.authoring.find.ranking import Samples, SpanLook, TextRanker
from clipset.base.console import notice
from clipset.base.text import some
from clipset.base.workers import Pool
from clipset.building.footage import Library, Stream
from clipset.building.free_spans import (
    SCENE_PENALTY,
    Candidate,
    by_rank,
    free_stretches,
    spans_in,
    spread,
)
from clipset.building.freshness import expire_report
from clipset.checks.probes import Floats
from clipset.errors import ClipsetError, SettingsError
from clipset.grading.grades import place_of
from clipset.media.scan import CUT, Scan
from clipset.project import Workspace
from clipset.questions.bindings import VideoKey
from clipset.questions.sheets.header import put_cells
from clipset.questions.sheets.sheet import table_of
from clipset.questions.table import Table
from clipset.records import UNSETTLED, Clip, Span, Video

STEPS_A_SPAN = 4
BACKGROUND_SAMPLES = 200
Parts = Callable[[], Iterator[Scan]]


@dataclass(frozen=True)
class Query:
    count: int
    seconds: Fraction
    motion: bool = False
    like: str | None = None
    text: str | None = None
    contrast: str | None = None
    task: str | None = None
    sources: Sequence[str] = ()
    model: str | None = None

    @property
    def is_ranked(self) -> bool:
        return bool(self.like or self.text or self.contrast)


class Search:
    def __init__(self, library: Library, query: Query) -> None:
        self._library, self._query, self._planner = library, query, library.planner
        self._has_tasks = bool(library.workspace.dataset.tasks)
        self._unplanned = [] if self._has_tasks else library.chosen_clips()
        """Without a task, a found span or a window is planned only once it has a question."""
        self._examples = self._example_clips()
        self._text = None
        if query.text:
            self._text = TextRanker(query.text, library.workspace.scans, query.model)
        self.taken = self._taken()

    def run(self) -> list[Clip]:
        query = self._query
        scanned = list(
            self._library.scans(
                [stream for stream in self._library.streams if len(stream.timeline) > 1]
            )
        )
        looks = self._looks(scanned)
        candidates, without_room = [], []
        for stream, parts in scanned:
            if query.sources and stream.video.source not in query.sources:
                continue
            flags = np.concatenate([part.flags for part in parts()])
            stretches = free_stretches(stream.timeline, flags, self.taken[stream.video.key])
            step = query.seconds / (STEPS_A_SPAN if query.is_ranked or query.motion else 1)
            in_stream = [
                Candidate(stream, span, scene)
                for scene, stretch in stretches
                for span in spans_in(stream.timeline, stretch, query.seconds, step)
            ]
            if not in_stream and not self.taken[stream.video.key]:
                without_room.append(stream.video.name)
            if in_stream and (query.is_ranked or query.motion):
                in_stream = list(self._scored(in_stream, parts, flags, looks))
            candidates += in_stream
        if without_room:
            notice(
                f"No span fits in {some(without_room)}. It needs {float(query.seconds):g} s of "
                "one scene that is not black or frozen. For shorter spans, lower --seconds."
            )
        if query.is_ranked:
            chosen = by_rank(candidates, query.count, SCENE_PENALTY if query.contrast else 1)
        else:
            disjoint = by_rank(candidates, len(candidates)) if query.motion else candidates
            chosen = spread(
                sorted(disjoint, key=lambda candidate: candidate.span), query.count, self.taken
            )
        return [self._library.clip(candidate.stream, candidate.span) for candidate in chosen]

    def _scored(
        self,
        candidates: list[Candidate],
        parts: Parts,
        flags: NDArray[np.uint8],
        looks: dict[str, SpanLook],
    ) -> Iterator[Candidate]:
        query, stream, samples = self._query, candidates[0].stream, Samples(parts())
        by_text = self._text and self._text.scores(stream)
        scenes = np.cumsum(flags & CUT, dtype=np.intp)
        backgrounds = _backgrounds(parts, scenes) if query.contrast else {}
        here = [clip for clip in self._examples if clip.video_key == stream.video.key]
        for candidate in candidates:
            seen = samples.of(candidate.span)
            candidate.score = ranking.motion(seen) if query.motion else 1
            if candidate.score and by_text:
                candidate.score = by_text(candidate.span)
            elif candidate.score and query.like:
                candidate.score = ranking.likeness(seen, *looks.values())
            elif candidate.score and query.contrast:
                scene = scenes[candidate.span.start]
                peers = [looks[clip.clip_id] for clip in here if scenes[clip.start_frame] == scene]
                peers = peers or list(filter(SpanLook.of(seen).shares_scene, looks.values()))
                candidate.score = (
                    ranking.contrast(seen, peers, backgrounds.get(scene, seen[0])) if peers else 0
                )
            if candidate.score:
                yield candidate

    def _looks(self, scanned: list[tuple[Stream, Parts]]) -> dict[str, SpanLook]:
        looks: dict[str, SpanLook] = {}
        for stream, parts in scanned:
            if examples := [clip for clip in self._examples if clip.video_key == stream.video.key]:
                samples = Samples(parts())
                looks |= {
                    clip.clip_id: SpanLook.of(samples.of(clip.span))
                    for clip in sorted(examples, key=lambda clip: clip.span)
                }
        if self._examples and not looks:
            raise ClipsetError("The clips to compare with cannot be read, or are single photos.")
        return looks

    def _example_clips(self) -> list[Clip]:
        query, dataset, planner = self._query, self._library.workspace.dataset, self._planner
        if query.like:
            known = {clip.clip_id: clip for clip in (*self._unplanned, *planner.clips)}
            if example := known.get(query.like.lower()):
                return [example]
            raise SettingsError(
                f"--like: no clip has the id {query.like}. `find` and the report show the ids."
            )
        if not query.contrast:
            return []
        task = query.task or dataset.first_task
        label = dataset.tasks[task].choice(query.contrast)
        labels = {
            clip: annotation.labels.get(task) for clip, annotation in planner.annotations.items()
        }
        found = [
            clip
            for clip in planner.clips
            if (given := labels[clip.clip_id]) and given.value == label
        ]
        if found:
            return found
        raise SettingsError(
            f"--contrast: no clip is labelled '{query.contrast}' for '{task}', whose choices are "
            f"{', '.join(dataset.tasks[task].choices)}. Label some first."
        )

    def _taken(self) -> dict[VideoKey, list[Span]]:
        """The spans of each video that must not be offered again.

        A labelled row without times takes its whole video, since it would label any new clip.
        Without tasks there are no such labels, so a question about a whole video leaves it free.
        """
        planner, taken = self._planner, defaultdict(list)
        videos = {video.key: video for video in planner.videos}
        named = {row.cells["filename"].lower() for row in planner.sheet.rows}
        for clip in planner.clips:
            annotation = planner.annotations[clip.clip_id]
            if not self._has_tasks:
                if clip.span != Span(0, len(planner.timelines[clip.video_key])):
                    taken[clip.video_key].append(clip.span)
            elif (
                planner.is_cut(videos[clip.video_key])
                or annotation.labels
                or annotation.questions
                or clip.clip_id in named
            ):
                taken[clip.video_key].append(clip.span)
        for clip in (*planner.withdrawn, *self._unplanned):
            taken[clip.video_key].append(clip.span)
        for row in planner.sheet.rows:
            if row.video in planner.timelines and row.video and not row.times and row.labels:
                taken[row.video].append(Span(0, len(planner.timelines[row.video])))
        return taken


def _backgrounds(parts: Parts, scenes: NDArray[np.intp]) -> dict[int, Floats]:
    """What each scene shows most of the time."""
    kept: dict[int, list[tuple[int, Any]]] = defaultdict(list)
    frames = np.bincount(scenes)
    for part in parts():
        for frame, thumbnail in zip(part.sampled, part.thumbnails, strict=True):
            samples = kept[scenes[frame]]
            if not samples or frame - samples[-1][0] >= frames[scenes[frame]] / BACKGROUND_SAMPLES:
                samples.append((frame, thumbnail.reshape(-1, 3).copy()))
    return {
        scene: np.median([pixels for _, pixels in samples], axis=0).astype(np.float32)
        for scene, samples in kept.items()
    }


def find(workspace: Workspace, pool: Pool, query: Query) -> list[Clip]:
    dataset = workspace.dataset
    workspace.require_footage("find")
    if not dataset.tasks and (query.contrast or query.task):
        raise SettingsError(
            f"--contrast and --task need a task's labels, and {workspace.name} has no task. "
            "Use --motion, --like or --text, or add a task under `tasks` in params.yaml."
        )
    if sum(map(bool, (query.like, query.text, query.contrast))) > 1:
        raise SettingsError("Rank by only one of --like, --text and --contrast.")
    for flag, given, known in (
        ("source", query.sources, dataset.sources),
        ("task", [query.task], dataset.tasks),
    ):
        for name in set(filter(None, given)).difference(known):
            raise SettingsError(f"--{flag}: there is no '{name}'. It has {', '.join(known)}.")

    def wanted(video: Video) -> bool:
        return not query.sources or video.source in query.sources or bool(query.like)

    with workspace.locked():
        library = Library(workspace, pool, wanted)
        if clips := Search(library, query).run():
            _add_rows(workspace, clips)
            expire_report(workspace, "Spans have been added to the sheet since.")
    return clips


def _add_rows(workspace: Workspace, clips: list[Clip]) -> None:
    dataset, path = workspace.dataset, workspace.sheet or workspace.default_sheet
    header = ["filename", "start", "end", *dataset.tasks, *dataset.sheet_context]
    table = table_of(path, dataset) if path.exists() else Table(path, [header])
    number = max((n for n, row in enumerate(table.grid, 1) if any(row)), default=1)
    for number, clip in enumerate(clips, number + 1):  # noqa: B020
        cells = place_of(clip, table)
        if len(dataset.sources) == 1 and "source" not in table.columns:
            del cells["source"]
        # A source's assumed label may be wrong for clips that a search picked, so unsettle it.
        for task in dataset.sources[clip.source].assume:
            cells |= {task: UNSETTLED, f"{task}_label_origin": "assumed"}
        put_cells(table, dataset, number, cells)
    table.save()
