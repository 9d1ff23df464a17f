"""Choosing questions in rounds, within which nothing but the footage tells the answer.

The questions of a round have one source, one length of clip and the same words, with the options
in one order. Each has another answer. So any guess from those things is right once in a round,
which is chance.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from clipset.authoring.derive.events import Skip, Track
from clipset.authoring.derive.kinds import MOST_COUNTED, Count, QuestionKind
from clipset.authoring.derive.placing import Idea, Placed, nearness
from clipset.records import Span

Identity = tuple[str, str, str]
Queues = list[list[Idea]]
"""The ideas of one family, with a list for each outcome."""
LEADERS_TRIED = 8


@dataclass(frozen=True)
class ChosenQuestions:
    questions: list[tuple[Placed, list[str]]]
    """Each new question, with its options."""
    earlier: int
    """How many of the questions that were asked for are there already."""
    skipped: Counter[Skip]


def choose(
    kind: QuestionKind, tracks: Sequence[Track], made: Mapping[Identity, bool]
) -> ChosenQuestions:
    """`made` has the questions that were derived before, with False for those that are rejected."""
    request = kind.request
    sizes = (request.options,) if request.options else kind.sizes
    ideas = {size: _spread(kind.ideas(tracks, size), request.seed) for size in sizes}
    possible = [idea for listed in ideas.values() for idea in listed]
    earlier = {idea.identity: idea for idea in possible if made.get(idea.identity)}
    dealer, wanted = _Dealer(kind, tracks), request.count - len(earlier)
    if isinstance(kind, Count):
        rounds = _counts(dealer, possible, made, wanted, earlier.values())
    else:
        rounds = dealer.deal([(ideas[n], kind.round_size(n)) for n in sizes], made, wanted)
    questions = []
    for members in rounds:
        # The last round may be cut short. It is shuffled, so that this favours no answer.
        chance = random.Random(repr((request.seed, [placed.idea.identity for placed in members])))
        options = kind.options(members)
        chance.shuffle(options)
        questions += [(placed, options) for placed in chance.sample(members, len(members))]
    taken = {*made, *(placed.idea.identity for members in rounds for placed in members)}
    is_short = len(questions) < wanted
    skipped = dealer.reasons((idea for idea in possible if idea.identity not in taken), is_short)
    return ChosenQuestions(questions[:wanted], len(earlier), skipped)


def _spread(ideas: Iterable[Idea], seed: int) -> list[Idea]:
    """A seeded order in which every recording has its first turn before any has its second."""
    shuffled = list(ideas)
    random.Random(seed).shuffle(shuffled)
    turns, turn_of = Counter[object](), {}
    for idea in shuffled:
        turns[key := (idea.identity[:2], idea.family, idea.outcome)] += 1
        turn_of[idea] = turns[key]
    return sorted(shuffled, key=turn_of.__getitem__)


def _counts(
    dealer: "_Dealer",
    ideas: list[Idea],
    made: Collection[Identity],
    wanted: int,
    earlier: Iterable[Idea],
) -> list[list[Placed]]:
    """All rounds have one range of counts, or the counts that they share would be the commonest.

    The range is that of the earlier questions, or else the one whose answers hold the most bits.
    """
    known = sorted({len(idea.events) for idea in earlier})
    ranges = [(known[0], known[-1])] if known[1:] else combinations(range(1, MOST_COUNTED + 1), 2)
    deals = (
        dealer.deal(
            [([idea for idea in ideas if low <= len(idea.events) <= high], high - low + 1)],
            made,
            wanted,
        )
        for low, high in ranges
    )

    def worth(rounds: list[list[Placed]]) -> tuple[bool, float]:
        total = min(wanted, sum(map(len, rounds)))
        return total == wanted, total * math.log2(len(rounds[0])) if rounds else 0

    return max(deals, key=worth)


class _Dealer:
    def __init__(self, kind: QuestionKind, tracks: Sequence[Track]) -> None:
        self._kind, self._place = kind, cache(kind.place)
        self._lengths = [kind.request.length] if kind.request.length else kind.lengths(tracks)

    def deal(
        self, pools: list[tuple[list[Idea], int]], made: Collection[Identity], wanted: int
    ) -> list[list[Placed]]:
        """Rounds with `wanted` questions, if there are so many. Each pool has its round's size."""
        used, rounds = set(made), list[list[Placed]]()
        while wanted > 0:
            before = len(rounds)
            for members in self._rounds(pools, used):
                rounds.append(members)
                used.update(placed.idea.identity for placed in members)
                if (wanted := wanted - len(members)) <= 0:
                    break
            if len(rounds) == before:
                break
        return rounds

    def reasons(self, left: Iterable[Idea], is_short: bool) -> Counter[Skip]:
        """Why these are not asked. If there were enough, only the ambiguous ones are counted."""
        best: dict[Identity, Skip] = {}
        for idea in left:
            if reason := idea.flaw or (is_short and self._obstacle(idea)):
                best[idea.identity] = max(reason, best.get(idea.identity, reason), key=nearness)
        return Counter(best.values())

    def _obstacle(self, idea: Idea) -> Skip:
        reasons = []
        for length in self._lengths:
            if isinstance(outcome := self._place(idea, length), Span):
                return Skip.UNBALANCED
            reasons.append(outcome)
        return max(reasons, key=nearness, default=Skip.NO_ROOM)

    def _rounds(
        self, pools: list[tuple[list[Idea], int]], used: set[Identity]
    ) -> Iterator[list[Placed]]:
        """The families take turns, so that the commonest labels do not fill the set."""
        for ideas, size in pools:
            for length in self._lengths:
                families = _families(i for i in ideas if not i.flaw and i.identity not in used)
                while families:
                    for queues in families.copy():
                        if members := self._round(queues, size, length, used):
                            yield members
                        else:
                            families.remove(queues)

    def _round(self, queues: Queues, size: int, length: int, used: set[Identity]) -> list[Placed]:
        spare = len(queues) - size
        # Where every outcome is needed, the rarest chooses first. Otherwise, using the commonest
        # first leaves the most rounds.
        queues.sort(key=len, reverse=spare > 0)
        for leader in range(min(spare + 1, LEADERS_TRIED)):
            members: list[Placed] = []
            for place, queue in enumerate(queues[leader:], leader):
                if placed := self._next_in(queue, members, length, used):
                    members.append(placed)
                if len(members) == size:
                    return members
                if place + 1 - len(members) > spare:
                    break
        return []

    def _next_in(
        self, queue: list[Idea], members: list[Placed], length: int, used: set[Identity]
    ) -> Placed | None:
        """The first idea that can join the round. Those that can join no round are dropped."""
        for place in reversed(range(len(queue))):
            idea = queue[place]
            span = None if idea.identity in used else self._place(idea, length)
            if not isinstance(span, Span):
                del queue[place]
                continue
            placed = Placed(idea, span, length)
            if all(
                idea.identity != member.idea.identity and self._kind.go_together(placed, member)
                for member in members
            ):
                return placed
        return None


def _families(ideas: Iterable[Idea]) -> list[Queues]:
    """The first idea of each queue is at its end, where it is cheap to remove."""
    found: dict[object, dict[object, list[Idea]]] = defaultdict(lambda: defaultdict(list))
    for idea in ideas:
        found[idea.track.video.source, idea.family][idea.outcome].append(idea)
    return [[queue[::-1] for queue in queues.values()] for queues in found.values()]
