"""The kinds of question: what could be asked of a video, and with which answer."""

import json
import math
import re
from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, pairwise
from typing import Any, ClassVar

from clipset.authoring.derive import Derivation
from clipset.authoring.derive.events import Event, Skip, Track, clash
from clipset.authoring.derive.placing import Idea, Placed, Placer
from clipset.base.text import fold
from clipset.questions.times import written
from clipset.records import Span
from clipset.records.settings.dataset import Media

FILLER = frozenset(
    """a an the it its them this that these those some one and then please now from of to at with
    for in into inside on onto top over up down is are be your you robot arm gripper use using
    object item thing pick take grab grasp get lift raise hold put place set drop move bring
    transfer carry lay leave position insert stack remove out away""".split()  # noqa: SIM905
)
"""Words by which two instructions can differ and still mean the same."""
SYNONYMS = (
    "cup mug glass", "block cube brick", "close shut", "wipe clean scrub", "push slide shove press",
    "pull drag", "turn rotate twist switch flip", "cloth towel rag napkin", "bin trash garbage",
    "table counter countertop writing surface", "pot pan saucepan", "plate dish", "marker pen",
    "box container carton", "lid cap cover", "fridge refrigerator", "cabinet cupboard",
    "sofa couch", "big large", "small little", "grey gray", "pour empty", "tap faucet",
)  # fmt: skip
LABEL = "{label}"
SECONDS = (4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 60, 80, 100, 120, 150, 200, 250, 300)
"""The usual lengths of a clip."""
SHORT_SECONDS = (3, 2)
NEIGHBOURS = 5
"""An event is compared with this many of those that follow it."""
MOST_COUNTED = 8


def _stem(word: str) -> str:
    """Enough of a stem for cup and cups, or close and closing, to be equal."""
    stem = re.sub(r"(?<=\w{3})(ing|ed|es|e|(?<!s)s)$", "", word)
    return re.sub(r"([a-z])\1$", r"\1", stem)


_MEANING = {_stem(word): line for line in SYNONYMS for word in line.split()}
_FILLER = frozenset(map(_stem, FILLER))
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"


@cache
def _content(instruction: str) -> frozenset[str]:
    stems = map(_stem, re.findall(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+", fold(instruction)))
    return frozenset(_MEANING.get(stem, stem) for stem in stems if stem not in _FILLER)


def differ(one: str, other: str) -> bool:
    """Whether each names something that the other does not, so that neither includes the other."""
    first, second = _content(one), _content(other)
    return bool(first - second and second - first)


class QuestionKind(ABC):
    wording: ClassVar[str]
    sizes: ClassVar[tuple[int, ...]] = (0,)
    """The numbers of options to try, the best first. 0 for a question without options."""
    most_options: ClassVar[int] = 0

    def __init__(self, request: Derivation, media: Media) -> None:
        self.request, self.media, self.placer = request, media, Placer(request, media)

    @abstractmethod
    def ideas(self, tracks: Sequence[Track], size: int) -> Iterator[Idea]:
        """Every possible question with `size` options."""

    def round_size(self, size: int) -> int:
        """How many questions, each with another outcome, make a balanced round."""
        return size

    def lengths(self, tracks: Sequence[Track]) -> list[int]:
        """The lengths of clip to try, the best first."""
        longest = max(track.duration for track in tracks)
        whole = {track.duration // 100 * 100 for track in tracks}
        # A few lengths of whole videos too, as events may reach from one end to the other.
        usual = {1000 * seconds for seconds in SECONDS} | set(sorted(whole)[:: len(whole) // 8 + 1])
        lengths = dict.fromkeys([*sorted(usual), *(1000 * seconds for seconds in SHORT_SECONDS)])
        return [length for length in lengths if 0 < length <= longest]

    def place(self, idea: Idea, length: int) -> Span | Skip:
        return self.placer.around(idea, length)

    def go_together(self, one: Placed, other: Placed) -> bool:
        """Whether the answer of each can be a wrong option of the other."""
        return True

    def options(self, members: Sequence[Placed]) -> list[str]:
        """The options that the questions of a round share."""
        if not self.most_options:
            return []
        return sorted({label for placed in members for label in placed.idea.outcome})

    def cells(self, placed: Placed) -> dict[str, Any]:
        return {"answer_type": "choice", "answer": placed.idea.outcome[0]}

    def question(self, idea: Idea) -> str:
        wording = self.request.wording or self.wording
        if LABEL not in self.wording:
            return wording
        label = idea.events[0].label
        return wording.replace(LABEL, label) if LABEL in wording else f"{wording} Event: {label}"

    def _flaw(self, track: Track, events: Sequence[Event]) -> Skip | None:
        gap = self.request.gap
        flaws = [track.flaw(event, gap) for event in events]
        return next(filter(None, flaws + [clash(*pair, gap) for pair in pairwise(events)]), None)


class First(QuestionKind):
    wording = "Which of these happens first in the clip?"
    sizes, most_options = (3, 2), 4

    def ideas(self, tracks: Sequence[Track], size: int) -> Iterator[Idea]:
        for track in tracks:
            sure = [event for event in track.events if not event.is_doubtful]
            for place, first in enumerate(sure):
                for rest in combinations(sure[place + 1 : place + 1 + NEIGHBOURS], size - 1):
                    events = (first, *rest)
                    labels = tuple(event.label for event in events)
                    if len(set(labels)) == size:
                        note, flaw = ", ".join(map(str, events)), self._flaw(track, events)
                        family = tuple(sorted(labels))
                        yield Idea(track, note, family, self.outcome(labels), events, flaw)

    def outcome(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        return labels[:1]


class OrderKind(First):
    wording = "In what order do these happen in the clip, from first to last?"

    def round_size(self, size: int) -> int:
        return math.factorial(size)

    def outcome(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        return labels

    def cells(self, placed: Placed) -> dict[str, Any]:
        answer = json.dumps(placed.idea.outcome, ensure_ascii=False)
        return {"answer_type": "order", "answer": answer}


class When(QuestionKind):
    """A round has one event that starts in each quarter of its clip.

    The starts are just over two tolerances apart. So a constant time is right once in a round,
    although no event can start at the clip's very end.
    """

    wording = "When does this begin in the clip: {label}?"
    STARTS, TOLERANCE = (0.08, 0.325, 0.57, 0.815), 0.115
    """As shares of the clip's length."""

    def ideas(self, tracks: Sequence[Track], size: int) -> Iterator[Idea]:
        recordings = {(t.video.recording, event) for t in tracks for event in t.events}
        times = Counter(event.label for _, event in recordings if not event.is_doubtful)
        for track in tracks:
            for event in track.events:
                # Labels that are too rare to fill a round are balanced together.
                family = (event.label,) if times[event.label] >= len(self.STARTS) else ()
                flaw = self._flaw(track, [event])
                for part in range(len(self.STARTS)):
                    yield Idea(track, str(event), family, (str(part),), (event,), flaw)

    def round_size(self, size: int) -> int:
        return len(self.STARTS)

    def lengths(self, tracks: Sequence[Track]) -> list[int]:
        return [length for length in super().lengths(tracks) if length >= 1000 * SECONDS[0]]

    def place(self, idea: Idea, length: int) -> Span | Skip:
        start = idea.events[0].start
        clip_start = start - round(length * self.STARTS[int(idea.outcome[0])])
        # A picture from just before the start and one from just after it fix the moment.
        within = self._within(length)
        near = ((start - 2 * within, start), (start, start + 2 * within))
        return self.placer.around(idea, length, (clip_start, clip_start), near)

    def cells(self, placed: Placed) -> dict[str, Any]:
        return {
            "answer_type": "moment",
            "answer": written(placed.idea.events[0].start / 1000),
            "tolerance": written(self._within(placed.length) / 1000),
        }

    def _within(self, length: int) -> int:
        return max(10, int(length * self.TOLERANCE) // 10 * 10)


class Count(QuestionKind):
    wording = "How many times does this happen in the clip: {label}?"

    def ideas(self, tracks: Sequence[Track], size: int) -> Iterator[Idea]:
        for track in tracks:
            of_label: dict[str, list[Event]] = defaultdict(list)
            for event in track.events:
                of_label[event.label] += [] if event.is_doubtful else [event]
            for label, alike in of_label.items():
                for first in range(len(alike)):
                    for end in range(first + 1, min(first + MOST_COUNTED, len(alike)) + 1):
                        events = tuple(alike[first:end])
                        note, flaw = f"{len(events)} from {events[0]}", self._flaw(track, events)
                        yield Idea(track, note, (label,), (str(len(events)),), events, flaw)

    def place(self, idea: Idea, length: int) -> Span | Skip:
        # Without a picture between them, two events look like one.
        pauses = tuple((earlier.end, later.start) for earlier, later in pairwise(idea.events))
        return self.placer.around(idea, length, evidence=pauses)

    def cells(self, placed: Placed) -> dict[str, Any]:
        return {"answer_type": "number", "answer": placed.idea.outcome[0]}


class Next(QuestionKind):
    wording = "Which of these happens next, just after the clip ends?"
    sizes, most_options = (4, 3, 2), 8

    def ideas(self, tracks: Sequence[Track], size: int) -> Iterator[Idea]:
        gap = self.request.gap
        for track in tracks:
            for event in track.events:
                rivals = track.during(event.start, max(event.end, event.start + gap))
                flaws = (clash(event, rival, gap) for rival in rivals if rival != event)
                flaw = self._flaw(track, [event]) or next(filter(None, flaws), None)
                yield Idea(track, str(event), (), (event.label,), (event,), flaw)

    def lengths(self, tracks: Sequence[Track]) -> list[int]:
        return [1000 * seconds for seconds in (SECONDS[0], *SHORT_SECONDS)]

    def place(self, idea: Idea, length: int) -> Span | Skip:
        return self.placer.before(idea, length)

    def go_together(self, one: Placed, other: Placed) -> bool:
        """What is still going on when a clip ends is no wrong answer, so it is not offered."""
        for (idea, span, _), offered in ((one, other), (other, one)):
            going_on = idea.track.during(idea.track.time(span.end), idea.events[0].start)
            if offered.idea.outcome[0] in (event.label for event in going_on):
                return False
        return True


class Instruction(QuestionKind):
    """The clips of a round have one length. Each is the end of its episode."""

    wording = "Which instruction is the robot carrying out?"
    sizes, most_options = (4, 3, 2), 8
    LEAST_SHARE = 2 / 3

    def ideas(self, tracks: Sequence[Track], size: int) -> Iterator[Idea]:
        return (Idea(t, "the episode", (), (t.instruction,)) for t in tracks if t.instruction)

    def lengths(self, tracks: Sequence[Track]) -> list[int]:
        return sorted(super().lengths(tracks), reverse=True)

    def place(self, idea: Idea, length: int) -> Span | Skip:
        track = idea.track
        if not self.LEAST_SHARE * track.duration <= length <= track.duration:
            return Skip.NO_ROOM
        return Span(track.clip_from(track.duration - length, length).start, len(track.timeline))

    def go_together(self, one: Placed, other: Placed) -> bool:
        return differ(one.idea.outcome[0], other.idea.outcome[0])


KINDS: dict[str, type[QuestionKind]] = {
    "first": First,
    "order": OrderKind,
    "when": When,
    "count": Count,
    "next": Next,
    "instruction": Instruction,
}
