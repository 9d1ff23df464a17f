"""Finding the one cell in which two scenes differ."""

from random import Random
from typing import NamedTuple

from PIL.Image import Image

from clipset.puzzles.canvas import MARGIN, Drawing
from clipset.puzzles.scene import Grid, Look, Scene
from clipset.records import Form

FORM: Form = "number"
SKILL = "find what changed between two scenes"
QUESTION = "The grids are the same but for a single cell. What is that cell's number?"
SIDE, GAP = 84, 44


class ChangeTier(NamedTuple):
    grid: Grid
    changes: tuple[tuple[str, ...], ...]
    """The ways in which the cell may change."""
    sized: bool = False

    @property
    def cells(self) -> range:
        return range(self.grid[0] * self.grid[1])


TIERS = {
    1: ChangeTier((2, 4), (("shape", "colour"),)),
    2: ChangeTier((3, 4), (("colour",),)),
    3: ChangeTier((4, 5), (("shape",),)),
    4: ChangeTier((5, 6), (("shape",), ("size",)), sized=True),
}


def pick(rng: Random, tier: int) -> str:
    return str(rng.choice(TIERS[tier].cells) + 1)


def chance(tier: int) -> float:
    return 1 / len(TIERS[tier].cells)


def compose(rng: Random, tier: int, look: Look, answer: str) -> Scene:
    level, changed = TIERS[tier], int(answer) - 1
    before = [look.thing(rng, cell, sized=level.sized) for cell in level.cells]
    after = list(before)
    for attribute in rng.choice(level.changes):
        after[changed] = look.altered(rng, after[changed], attribute)
    return Scene(QUESTION, look.grid(level.grid), tuple(before), tuple(after))


def draw(rng: Random, tier: int, look: Look, scene: Scene) -> Image:
    width, height = (cells * SIDE for cells in scene.grid)
    across, down = (0, height + GAP) if look.upright else (width + GAP, 0)
    canvas = Drawing(width + across + 2 * MARGIN, height + down + 2 * MARGIN, look)
    canvas.numbered((MARGIN, MARGIN), scene.grid, SIDE, scene.things)
    canvas.numbered((MARGIN + across, MARGIN + down), scene.grid, SIDE, scene.after)
    return canvas.finish()
