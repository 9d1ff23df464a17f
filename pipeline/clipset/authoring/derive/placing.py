"""Finding a clip of which an answer is true, and in whose pictures that can be seen."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from clipset.authoring.derive import Derivation
from clipset.authoring.derive.events import Event, Interval, Skip, Track
from clipset.records import Span
from clipset.records.settings.dataset import Media

STARTS_TRIED = 16


@dataclass(frozen=True, eq=False)
class Idea:
    """A possible question. Its clip is chosen later, once the clip's length is known."""

    track: Track
    note: str
    """What it is about, in words. Within a recording, this tells it from any other question."""
    family: tuple[str, ...]
    """What its words show. The answers are balanced within each family."""
    outcome: tuple[str, ...]
    """Its answer, or the class of answers in which it counts."""
    events: tuple[Event, ...] = ()
    """The events that the answer rests on."""
    flaw: Skip | None = None

    @property
    def identity(self) -> tuple[str, str, str]:
        """The cameras of an episode share it, so that only one of them is asked about."""
        return self.track.video.source, self.track.video.recording, self.note


class Placed(NamedTuple):
    idea: Idea
    span: Span
    length: int


class Placer:
    def __init__(self, request: Derivation, media: Media) -> None:
        self._request, self._media = request, media

    def around(
        self,
        idea: Idea,
        length: int,
        starts: Interval | None = None,
        evidence: tuple[Interval, ...] = (),
    ) -> Span | Skip:
        """A clip that holds all of the idea's events, and no others with their labels.

        It starts within `starts`. Of the clips that do, one with few other events is taken.
        """
        track, events = idea.track, idea.events
        earliest, latest = starts or (0, track.duration)
        earliest = max(earliest, 0, events[-1].end - length)
        latest = min(latest, events[0].start, track.duration - length)
        evidence += tuple(part for event in events for part in event.evidence)
        found, reasons = [], {Skip.NO_ROOM}
        for span in self._clips(idea, length, earliest, latest):
            start, end = track.time(span.start), track.time(span.end)
            others = [event for event in track.during(start, end) if event not in events]
            if reason := _conflict(events, others, start, end):
                reasons.add(reason)
            else:
                cut = sum(event.start < start or event.end > end for event in others)
                found.append(((cut, len(others)), span))
        for _, span in sorted(found, key=lambda pair: pair[0]):
            if self._shows(track, span, evidence):
                return span
        return Skip.UNSEEN if found else max(reasons, key=nearness)

    def before(self, idea: Idea, length: int) -> Span | Skip:
        """A clip that ends a little before the idea's event, with nothing starting in between."""
        track, (event,), gap = idea.track, idea.events, self._request.gap
        latest, reason = event.start - gap - length, Skip.NO_ROOM
        for span in self._clips(idea, length, max(0, latest - gap), latest):
            end = track.time(span.end)
            others = track.during(end - gap, event.start)
            if any(other.is_doubtful for other in others):
                reason = Skip.DOUBTFUL
            elif any(other.label == event.label and other.end > end for other in others):
                reason = Skip.CUT
            elif end >= event.start or any(other.start > end - gap for other in others):
                reason = Skip.NEAR_TIE
            else:
                return span
        return reason

    def _clips(self, idea: Idea, length: int, earliest: int, latest: int) -> Iterator[Span]:
        """Clips that start between the two times, in a seeded order."""
        if earliest >= latest:
            yield from [idea.track.clip_from(earliest, length)] if earliest == latest else []
            return
        chance = random.Random(repr((self._request.seed, idea.identity, idea.outcome, length)))
        starts = [chance.randint(earliest, latest) for _ in range(STARTS_TRIED)]
        # Where events touch, only a clip that starts or ends with one of them will do.
        starts += [earliest, latest]
        yield from dict.fromkeys(idea.track.clip_from(start, length) for start in starts)

    def _shows(self, track: Track, span: Span, evidence: tuple[Interval, ...]) -> bool:
        """Whether each form in which the clip is released has a picture from each interval."""
        media, clip = self._media, track.timeline.part(span)
        counts = () if self._request.for_video else (media.grid[0] * media.grid[1], media.frames)
        forms = [clip.samples(count) for count in counts if count]
        if media.video and media.fps:
            forms.append(list(clip.shown_at(media.fps)))
        elif not forms:
            forms.append(list(range(len(clip))))
        times = (track.times[span.start :][frames].tolist() for frames in forms)
        return all(
            any(start <= time < end for time in shown) for shown in times for start, end in evidence
        )


def nearness(reason: Skip) -> int:
    return list(Skip).index(reason)


def _conflict(events: tuple[Event, ...], others: list[Event], start: int, end: int) -> Skip | None:
    labels = {event.label for event in events}
    rivals = [other for other in others if other.label in labels]
    if any(rival.is_doubtful for rival in rivals):
        return Skip.DOUBTFUL
    if any(start <= rival.start and rival.end <= end for rival in rivals):
        return Skip.REPEATED
    is_whole = all(start <= event.start and event.end <= end for event in events)
    return None if is_whole and not rivals else Skip.CUT
