"""The clips that an author or a drafting model goes through, cut on demand."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clipset.building.cutting import batch, request_for
from clipset.building.footage import Library, StreamCache
from clipset.building.prepare import ledger_entry
from clipset.building.rows import media_row, posed
from clipset.errors import MediaError
from clipset.evaluate.examples import Example
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.setup import Setup
from clipset.media.timeline import Timeline, needs_steadying
from clipset.records import Clip, Edit, LedgerEntry, Question, Span


def clips_in(library: Library) -> list[Clip]:
    """The found spans, the sources' windows, and the clips that tasks or questions use.

    If only written.csv names any clips, every whole video is given too, so the first question
    does not hide the other videos. Excluded clips are left out. The order is by video and time.
    """
    planner, dataset = library.planner, library.workspace.dataset
    spans = {stream.video.key: set[Span]() for stream in library.streams}
    for clip in library.chosen_clips():
        spans[clip.video_key].add(clip.span)
    if not (any(spans.values()) or dataset.tasks or planner.questions.rows):
        spans = {stream.video.key: {Span(0, len(stream.timeline))} for stream in library.streams}
    for clip in planner.clips:
        # A single frame of a video is only there to be pointed at.
        if clip.end_frame - clip.start_frame > 1 or len(planner.timelines[clip.video_key]) == 1:
            spans[clip.video_key].add(clip.span)
    clips = [
        library.clip(stream, span)
        for stream in sorted(library.streams, key=lambda stream: stream.video.key)
        for span in sorted(spans[stream.video.key])
    ]
    return [clip for clip in clips if not planner.excluding_ids(clip)]


@dataclass(frozen=True)
class CutClip:
    entry: LedgerEntry
    folder: Path
    timeline: Timeline
    """The times of the source's frames, from the clip's first."""


class Pictures:
    """Uses the clips that a build has cut, and cuts the others into a temporary folder.

    They stay out of the build's folders, because a clip that is only tried is no part of a release.
    Threads may share it.
    """

    def __init__(self, stream_cache: StreamCache) -> None:
        self._stream_cache, self._workspace = stream_cache, stream_cache.workspace
        self._temporary = tempfile.TemporaryDirectory(prefix="clipset-")
        self._cutting: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def cut(self, clip: Clip, source_edits: Collection[Edit] = ()) -> CutClip:
        """`source_edits` are the edits of its source's other clips, as they can steady its rate."""
        workspace, edits = self._workspace, {*source_edits, *filter(None, [clip.edit])}
        stream = self._stream_cache.stream(clip.video_key, [clip.span])
        timeline = stream.timeline.part(clip.span)
        is_steady = "reverse" in edits and needs_steadying(timeline, workspace.dataset.media.fps)
        request = request_for(workspace, clip, stream.video, stream.copy, is_steady)
        if not (made := request.done()):
            folder = Path(self._temporary.name, request.recipe)
            request = replace(request, folder=folder, record=folder.with_suffix(".json"))
            with self._cutting[request.recipe]:
                if not (made := request.done()):
                    (job,) = batch(workspace, [(request, stream.video, stream.copy)], 1)
                    try:
                        made = job()[clip.clip_id]
                    except MediaError as error:
                        raise MediaError(f"{clip.filename}: {error}.") from None
        entry = ledger_entry(clip, made, stream.video, stream.copy, edits)
        return CutClip(entry, request.folder, timeline)

    def example(self, question: Question, clips: Sequence[CutClip], setup: Setup) -> Example:
        """What a model is given for a question about these clips. See its `parts` and `media`."""
        first, *others = entries = [clip.entry for clip in clips]
        question = replace(
            question, clip_id=first.clip_id, other_clip_ids=[other.clip_id for other in others]
        )
        by_id = {entry.clip_id: entry for entry in entries}
        question = posed(question, by_id, lambda key: self._stream_cache.stream(key).timeline)
        rows = [media_row(clip.entry, clip.folder) for clip in clips]
        return Example.on_disk(Benchmark.of(self._workspace.dataset), question, rows, setup)
