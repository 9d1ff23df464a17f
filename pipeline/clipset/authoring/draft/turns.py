"""Which clip the model is asked about next."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from clipset.authoring.draft.rows import Earlier
from clipset.records import Clip

TRIES_A_TURN = 3
"""After this many unusable replies, a clip waits as if it had got a draft."""


@dataclass
class Turn:
    clip: Clip
    drafts: int
    other_questions: int
    misses: int = 0
    fault: str = ""
    """What was wrong with the last reply about the clip."""
    is_being_asked: bool = False

    @property
    def rounds(self) -> int:
        return self.drafts + self.misses // TRIES_A_TURN

    @property
    def wait(self) -> tuple[int, int, int]:
        """The clip with the lowest value goes next."""
        return self.rounds, self.misses, self.other_questions


def turns_of(clips: Sequence[Clip], earlier: Iterable[Earlier], seed: int) -> list[Turn]:
    """The clips in a random order, in which every video comes once before any comes twice."""
    shuffled = random.Random(seed).sample(clips, len(clips))
    rounds, seen = defaultdict(list), Counter[object]()
    for clip in shuffled:
        rounds[seen[clip.video_key]].append(clip)
        seen[clip.video_key] += 1
    asked = Counter((question.video, question.span, question.is_draft) for question in earlier)
    return [
        Turn(clip, asked[clip.video_key, clip.span, True], asked[clip.video_key, clip.span, False])
        for in_round in rounds.values()
        for clip in in_round
    ]
