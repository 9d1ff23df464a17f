"""The spans that a student learns from. They are kept apart from the test clips, and private."""

from collections import defaultdict
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from statistics import median

import numpy as np

from clipset.authoring.find.spans import Candidate, free_stretches, spans_in, spread
from clipset.base.console import notice
from clipset.base.text import count, fold
from clipset.building.cutting import batch, request_for
from clipset.building.footage import Library, Reel
from clipset.building.spans import row_span_problem
from clipset.errors import MediaError
from clipset.media.timeline import TOLERANCE
from clipset.questions.sheets.sheet import sheet_of
from clipset.questions.table import read_table
from clipset.records import Clip, Span
from clipset.records.names import FILMSTRIP, frames_among
from clipset.release.manifest import ManifestRow

Interval = tuple[Fraction, Fraction]


class Separation:
    """How far a span is from the test clips of its recording, on any camera."""

    def __init__(self, library: Library) -> None:
        self._library, planner = library, library.planner
        reels = {reel.video.key: reel for reel in library.reels}
        self._groups = {
            clip.video_key: planner.annotations[clip.clip_id].cells.get("group")
            for clip in planner.clips
        }
        # A video with no rows and no label counts as one clip, but may be used for training.
        self.tested = [
            clip
            for clip in planner.clips
            if planner.is_cut(reels[clip.video_key].video)
            or planner.annotations[clip.clip_id].is_released()
        ]
        self._tests: dict[object, list[Interval]] = defaultdict(list)
        for clip in (*self.tested, *planner.withdrawn):
            reel = reels[clip.video_key]
            for recording in self._recordings(reel):
                self._tests[recording].append(
                    (reel.timeline.time(clip.start_frame), reel.timeline.time(clip.end_frame))
                )

    def of(self, reel: Reel, span: Span) -> Fraction | None:
        """Seconds to the nearest test clip: negative if they overlap, None if there is none."""
        start, end = map(reel.timeline.time, span)
        return min(
            (max(first - end, start - last) for first, last in self._near(reel)), default=None
        )

    def barred(self, reel: Reel, gap: Fraction) -> list[Span]:
        """The spans of a reel that are within `gap` seconds of a test clip."""
        timeline, margin = reel.timeline, gap + TOLERANCE if gap else gap
        return [
            Span(
                timeline.on_screen(max(Fraction(0), first - gap)),
                timeline.first_from(last + margin),
            )
            for first, last in self._near(reel)
        ]

    def _near(self, reel: Reel) -> list[Interval]:
        return [
            interval
            for recording in self._recordings(reel)
            for interval in self._tests.get(recording, ())
        ]

    def _recordings(self, reel: Reel) -> list[object]:
        """The keys by which two reels count as the same recording.

        Two sources can read one dataset, two files can be copies, and a sheet can group files.
        """
        video = reel.video
        source = self._library.workspace.dataset.sources[video.source]
        home = getattr(source, "repo", None) or source.folder or video.source
        group = self._groups.get(video.key)
        return [
            (home, video.recording),
            (reel.content, reel.offset),
            *([fold(group)] if group else []),
        ]


def draw(library: Library, separation: Separation, count: int, gap: Fraction) -> list[Clip]:
    """Choose training spans of the test clips' median length, spread over videos and scenes."""
    moving = [clip for clip in separation.tested if not clip.is_still] or separation.tested
    seconds = Fraction(median(clip.end_sec - clip.start_sec for clip in moving)).limit_denominator(
        1000
    )
    candidates = []
    for reel, parts in library.scans(library.reels):
        flags = np.concatenate([part.flags for part in parts()])
        for scene, stretch in free_stretches(reel.timeline, flags, separation.barred(reel, gap)):
            candidates += [
                Candidate(reel, span, scene)
                for span in spans_in(reel.timeline, stretch, seconds, seconds)
            ]
    apart = [
        candidate
        for candidate in candidates
        if is_apart(separation.of(candidate.reel, candidate.span), gap)
    ]
    return [library.clip(candidate.reel, candidate.span) for candidate in spread(apart, count, {})]


def from_sheet(
    library: Library, separation: Separation, path: Path, task: str, gap: Fraction
) -> dict[Clip, str]:
    dataset, reels = library.workspace.dataset, {reel.video.key: reel for reel in library.reels}
    sheet = sheet_of(
        read_table(path, encoding=dataset.encoding), dataset, library.planner.listed, grades=True
    )
    labels, too_near = {}, 0
    for row in sheet.rows:
        if (
            row.video is None
            or row.video not in reels
            or task not in row.labels
            or not row.labels[task].is_answer(dataset.tasks[task].choices)
        ):
            continue
        reel = reels[row.video]
        if problem := row.times and row_span_problem(row, reel.timeline, reel.video.name):
            sheet.problems.append((row.number, problem))
            continue
        span = row.span_in(reel.timeline) if row.times else Span(0, len(reel.timeline))
        if is_apart(separation.of(reel, span), gap):
            labels[library.clip(reel, span)] = row.labels[task].value
        else:
            too_near += 1
    sheet.problems += [
        (number, "there is no such video. Correct the name.") for number in sheet.strays
    ]
    sheet.check()
    if too_near:
        notice(f"{path}: left out {count(too_near, 'row')} in or too near a test clip.")
    return labels


def is_apart(distance: Fraction | None, gap: Fraction) -> bool:
    return distance is None or distance >= gap


def cut_stills(library: Library, clips: list[Clip], folder: Path) -> dict[str, ManifestRow]:
    """Cut frames as a release does. Return each clip's row by id, with paths from `folder`."""
    workspace, reels = library.workspace, {reel.video.key: reel for reel in library.reels}
    media = workspace.dataset.media.model_copy(update={"video": False})
    to_cut, made = [], {}
    for clip in clips:
        reel = reels[clip.video_key]
        request = replace(
            request_for(workspace, clip, reel.video, reel.copy),
            folder=folder / clip.clip_id,
            record=folder / f"{clip.clip_id}.json",
        )
        if cut := request.done():
            made[clip.clip_id] = cut
        else:
            to_cut.append((request, reel.video, reel.copy))
    for _, outcome in library.pool.run(
        "Cutting training spans", batch(workspace, to_cut, library.pool.size, media)
    ):
        if isinstance(outcome, MediaError):
            notice(f"A training span is left out: {outcome}.")
        else:
            made |= outcome
    return {
        name: ManifestRow(
            clip_id=name,
            split="train",
            frames=[f"{name}/{frame}" for frame in frames_among(cut.files)],
            filmstrip=f"{name}/{FILMSTRIP}",
            **({"duration_sec": None} if cut.is_photo else {}),
        )
        for name, cut in made.items()
    }
