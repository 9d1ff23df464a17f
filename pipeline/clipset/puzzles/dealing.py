"""From a split's seed to its puzzles. A longer split starts with the puzzles of a shorter one."""

import hashlib
import hmac
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from random import Random

from clipset.base.tiles import encoded
from clipset.puzzles import FAMILIES, TIERS
from clipset.puzzles.scene import SHIFTED, USUAL, Look, Scene
from clipset.records import SPLITS

CANDIDATES = 16
"""How many answers are picked. The least used one is kept, so no answer is common."""


@dataclass(frozen=True)
class Dealt:
    split: str
    index: int
    family: str
    tier: int
    answer: str
    scene: Scene
    drawing_seed: int = field(repr=False)

    @property
    def digest(self) -> str:
        """A hash of the scene. It is never published, as a short answer could be guessed from
        it.
        """
        return _digest(self.scene)

    def png(self) -> bytes:
        rng = Random(self.drawing_seed)
        image = FAMILIES[self.family].draw(rng, self.tier, _look(self.split), self.scene)
        return encoded(image, "PNG")


def deal(seed: bytes, split: str, count: int) -> Iterator[Dealt]:
    """Generate a split's puzzles. Families and tiers take turns, so they are spread evenly."""
    names = list(FAMILIES)
    used: Counter[tuple[str, int | None, str]] = Counter()
    seen: set[str] = set()
    for index in range(count):
        turn, position = divmod(index, len(names))
        name, tier = names[position], TIERS[turn % len(TIERS)]
        rng = Random(hmac.digest(seed, str(index).encode(), "sha256"))
        while True:
            picks = [FAMILIES[name].pick(rng, tier) for _ in range(CANDIDATES)]
            _, _, answer = min(
                ((used[name, tier, pick], used[name, None, pick], pick) for pick in picks),
                key=lambda ranked: ranked[:2],
            )
            scene = FAMILIES[name].compose(rng, tier, _look(split), answer)
            if _home(digest := _digest(scene)) == split and digest not in seen:
                break
        seen.add(digest)
        used.update([(name, tier, answer), (name, None, answer)])
        yield Dealt(split, index, name, tier, answer, scene, rng.getrandbits(128))


def commitment(seed: bytes) -> str:
    return hashlib.sha256(seed).hexdigest()


def _home(digest: str) -> str:
    """The only split that may use this scene, so that no two splits share a scene."""
    return SPLITS[int(digest, 16) % len(SPLITS)]


def _digest(scene: Scene) -> str:
    return hashlib.sha256(json.dumps(vars(scene)).encode()).hexdigest()


def _look(split: str) -> Look:
    return SHIFTED if split == "ood" else USUAL
