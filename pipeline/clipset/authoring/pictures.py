"""Clips that are cut on demand, and what a model gets of them. Both are as in a release."""

import tempfile
import threading
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from clipset.building.cutting import batch, request_for
from clipset.building.packing_rows import media_row
from clipset.building.prepare import ledger_entry
from clipset.building.rows import posed
from clipset.building.shelf import Shelf
from clipset.errors import MediaError
from clipset.evaluate.examples import Example
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.setup import Setup
from clipset.media.playback import needs_steadying
from clipset.media.timeline import Timeline
from clipset.records import Clip, Edit, LedgerEntry, Question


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

    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._workspace = shelf, shelf.workspace
        self._temporary = tempfile.TemporaryDirectory(prefix="clipset-")
        self._cutting: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def cut(self, clip: Clip, source_edits: Collection[Edit] = ()) -> CutClip:
        """`source_edits` are the edits of its source's other clips, as they can steady its rate."""
        workspace, edits = self._workspace, {*source_edits, *filter(None, [clip.edit])}
        reel = self._shelf.reel(clip.video_key, [clip.span])
        timeline = reel.timeline.part(clip.span)
        is_steady = "reverse" in edits and needs_steadying(timeline, workspace.dataset.media.fps)
        request = request_for(workspace, clip, reel.video, reel.copy, is_steady)
        if not (made := request.done()):
            folder = Path(self._temporary.name, request.recipe)
            request = replace(request, folder=folder, record=folder.with_suffix(".json"))
            with self._cutting[request.recipe]:
                if not (made := request.done()):
                    (job,) = batch(workspace, [(request, reel.video, reel.copy)], 1)
                    try:
                        made = job()[clip.clip_id]
                    except MediaError as error:
                        raise MediaError(f"{clip.filename}: {error}.") from None
        entry = ledger_entry(clip, made, reel.video, reel.copy, edits)
        return CutClip(entry, request.folder, timeline)

    def example(self, question: Question, clips: Sequence[CutClip], setup: Setup) -> Example:
        """What a model is given for a question about these clips. See its `parts` and `media`."""
        first, *others = entries = [clip.entry for clip in clips]
        question = replace(
            question, clip_id=first.clip_id, other_clip_ids=[other.clip_id for other in others]
        )
        by_id = {entry.clip_id: entry for entry in entries}
        question = posed(question, by_id, lambda key: self._shelf.reel(key).timeline)
        rows = [media_row(clip.entry, clip.folder) for clip in clips]
        return Example.on_disk(Benchmark.of(self._workspace.dataset), question, rows, setup)
