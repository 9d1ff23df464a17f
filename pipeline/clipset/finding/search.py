"""Going through a library for the spans that a query asks for."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clipset.errors import ClipsetError, SettingsError
from clipset.finding import ranking
from clipset.finding.library import Library, Reel
from clipset.finding.ranking import Look, Samples
from clipset.finding.spans import (
    SCENE_PENALTY,
    Candidate,
    by_rank,
    free_stretches,
    spans_in,
    spread,
)
from clipset.finding.text import TextRanker
from clipset.labels.sheets.bindings import VideoKey
from clipset.media.scan import CUT, Scan
from clipset.probes.guessing import Floats
from clipset.records import Clip, Span

STEPS_A_SPAN = 4
BACKGROUND_SAMPLES = 200
Parts = Callable[[], Iterator[Scan]]
Scorer = Callable[[Span], float]
"""0 rules a span out. Spans are asked for in order."""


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
        self._examples = self._example_clips()
        self._text = None
        if query.text:
            self._text = TextRanker(query.text, library.workspace.scans, query.model)
        self.taken = self._taken()

    def run(self) -> list[Clip]:
        query = self._query
        scanned = list(
            self._library.scans([one for one in self._library.reels if len(one.timeline) > 1])
        )
        looks = self._looks(scanned)
        candidates = []
        for reel, parts in scanned:
            if query.sources and reel.video.source not in query.sources:
                continue
            flags = np.concatenate([part.flags for part in parts()])
            stretches = free_stretches(reel.timeline, flags, self.taken[reel.video.key])
            step = query.seconds / (STEPS_A_SPAN if query.is_ranked or query.motion else 1)
            own = [
                Candidate(reel, span, scene)
                for scene, stretch in stretches
                for span in spans_in(reel.timeline, stretch, query.seconds, step)
            ]
            if own and (query.is_ranked or query.motion):
                own = list(self._scored(own, parts, flags, looks))
            candidates += own
        if query.is_ranked:
            chosen = by_rank(candidates, query.count, SCENE_PENALTY if query.contrast else 1)
        else:
            apart = by_rank(candidates, len(candidates)) if query.motion else candidates
            chosen = spread(sorted(apart, key=lambda one: one.span), query.count, self.taken)
        return [self._library.clip(one.reel, one.span) for one in chosen]

    def _scored(
        self, own: list[Candidate], parts: Parts, flags: NDArray[np.uint8], looks: dict[str, Look]
    ) -> Iterator[Candidate]:
        query, reel, samples = self._query, own[0].reel, Samples(parts())
        by_text = self._text and self._text.scores(reel)
        scenes = np.cumsum(flags & CUT, dtype=np.intp)
        backgrounds = _backgrounds(parts, scenes) if query.contrast else {}
        here = [one for one in self._examples if one.video_key == reel.video.key]
        for one in own:
            seen = samples.of(one.span)
            one.score = ranking.motion(seen) if query.motion else 1
            if one.score and by_text:
                one.score = by_text(one.span)
            elif one.score and query.like:
                one.score = ranking.likeness(seen, *looks.values())
            elif one.score and query.contrast:
                scene = scenes[one.span.start]
                peers = [looks[clip.clip_id] for clip in here if scenes[clip.start_frame] == scene]
                peers = peers or list(filter(Look.of(seen).shares_scene, looks.values()))
                one.score = (
                    ranking.contrast(seen, peers, backgrounds.get(scene, seen[0])) if peers else 0
                )
            if one.score:
                yield one

    def _looks(self, scanned: list[tuple[Reel, Parts]]) -> dict[str, Look]:
        looks: dict[str, Look] = {}
        for reel, parts in scanned:
            if own := [clip for clip in self._examples if clip.video_key == reel.video.key]:
                samples = Samples(parts())
                looks |= {
                    c.clip_id: Look.of(samples.of(c.span))
                    for c in sorted(own, key=lambda c: c.span)
                }
        if self._examples and not looks:
            raise ClipsetError("The clips to compare with cannot be read, or are single photos.")
        return looks

    def _example_clips(self) -> list[Clip]:
        query, dataset, planner = self._query, self._library.workspace.dataset, self._planner
        if query.like:
            if found := [clip for clip in planner.clips if clip.clip_id == query.like.lower()]:
                return found
            raise SettingsError(
                f"--like: no clip has the id {query.like}. The report shows the ids."
            )
        if not query.contrast:
            return []
        task = query.task or dataset.first_task
        label = dataset.tasks[task].choice(query.contrast)
        labels = {clip: said.labels.get(task) for clip, said in planner.annotations.items()}
        if found := [c for c in planner.clips if (one := labels[c.clip_id]) and one.value == label]:
            return found
        raise SettingsError(
            f"--contrast: no clip is labelled '{query.contrast}' for '{task}', whose choices are "
            f"{', '.join(dataset.tasks[task].choices)}. Label some first."
        )

    def _taken(self) -> dict[VideoKey, list[Span]]:
        """A row without times speaks for all of its video, and would label whatever was added."""
        planner, taken = self._planner, defaultdict(list)
        videos = {video.key: video for video in planner.videos}
        named = {row.cells["filename"].lower() for row in planner.sheet.rows}
        for clip in planner.clips:
            said = planner.annotations[clip.clip_id]
            if (
                planner.is_cut(videos[clip.video_key])
                or said.labels
                or said.questions
                or clip.clip_id in named
            ):
                taken[clip.video_key].append(clip.span)
        for clip in planner.withdrawn:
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
            own = kept[scenes[frame]]
            if not own or frame - own[-1][0] >= frames[scenes[frame]] / BACKGROUND_SAMPLES:
                own.append((frame, thumbnail.reshape(-1, 3).copy()))
    return {
        scene: np.median([one for _, one in own], axis=0).astype(np.float32)
        for scene, own in kept.items()
    }
