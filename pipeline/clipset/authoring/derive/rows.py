"""Derived questions as rows of written.csv, and knowing them again there."""

from collections.abc import Iterable
from contextlib import suppress

from clipset.authoring.derive.balancing import Identity
from clipset.authoring.derive.kinds import Kind
from clipset.authoring.derive.placing import Placed
from clipset.base.text import fold
from clipset.questions.finder import Finder
from clipset.questions.times import written
from clipset.questions.written import Shown, Written
from clipset.records import Video

MAKER, TAG = "clipset derive", "derived"
WEAKEST_FIRST = ("assumed", "model", "unstated", "", "source", "generated", "human")
"""An answer is only as sure as the least sure event that it rests on."""


def row_of(kind: Kind, placed: Placed, options: list[str], names_source: bool) -> Written:
    idea, name = placed.idea, kind.request.kind
    video, timeline = idea.track.video, idea.track.timeline
    start, end = (written(float(timeline.time(frame))) for frame in placed.span)
    source = video.source if names_source else ""
    origins = (event.origin for event in idea.events)
    return Written(
        clips=[Shown(source=source, filename=video.name, start=start, end=end)],
        question=kind.question(idea),
        options=options,
        label_origin=min(origins, key=WEAKEST_FIRST.index, default="source"),
        made_how="derived",
        made_by=MAKER,
        note=f"{name}: {idea.note}",
        tags={TAG: name},
        **kind.cells(placed),
    )


def derived_before(rows: Iterable[Written], kind: str, videos: list[Video]) -> dict[Identity, bool]:
    """What the rows of this kind are about, with False for those that are rejected."""
    made, finder = {}, Finder(videos)
    for row in rows:
        if row.note.startswith(prefix := f"{kind}: "):
            with suppress(ValueError):
                video = finder.find(row.clips[0].filename, fold(row.clips[0].source))
                identity = video.source, video.recording, row.note.removeprefix(prefix)
                made[identity] = fold(row.review_status) != "rejected"
    return made
