"""Selecting the numbered cells whose things have some attributes."""

import math
from random import Random
from typing import NamedTuple

from PIL.Image import Image

from clipset.puzzles.canvas import MARGIN, canvas_for
from clipset.puzzles.scene import Grid, Look, Scene, ThingKind
from clipset.records import Form

FORM: Form = "numbers"
SKILL = "select numbered cells by attributes"
SIDE = 116


class SelectTier(NamedTuple):
    grid: Grid
    selected: range
    attributes: tuple[str, ...]
    negated: bool = False

    @property
    def cells(self) -> range:
        return range(self.grid[0] * self.grid[1])


TIERS = {
    1: SelectTier((4, 2), range(2, 5), ("shape",)),
    2: SelectTier((4, 3), range(2, 5), ("colour", "shape")),
    3: SelectTier((5, 4), range(2, 6), ("size", "colour", "shape")),
    4: SelectTier((6, 5), range(3, 8), ("size", "colour"), negated=True),
}


def pick(rng: Random, tier: int) -> str:
    chosen = rng.sample(TIERS[tier].cells, rng.choice(TIERS[tier].selected))
    return ",".join(str(cell + 1) for cell in sorted(chosen))


def chance(tier: int) -> float:
    cells, sizes = len(TIERS[tier].cells), TIERS[tier].selected
    return sum(1 / math.comb(cells, size) for size in sizes) / len(sizes) ** 2


def compose(rng: Random, tier: int, look: Look, answer: str) -> Scene:
    level = TIERS[tier]
    kind = ThingKind.chosen(rng, look, level.attributes, negated=level.negated)
    members = [int(number) - 1 for number in answer.split(",")]
    things = kind.fill(rng, members, [cell for cell in level.cells if cell not in members])
    question = f"Which cells hold {kind.words()}? List all their numbers, with commas between."
    return Scene(question, look.grid(level.grid), things)


def draw(rng: Random, tier: int, look: Look, scene: Scene) -> Image:
    canvas = canvas_for(scene.grid, SIDE, look)
    canvas.numbered((MARGIN, MARGIN), scene.grid, SIDE, scene.things)
    return canvas.finish()
