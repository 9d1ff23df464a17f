"""Counting the things of one kind among others."""

from random import Random
from typing import NamedTuple

from PIL.Image import Image

from clipset.puzzles.canvas import MARGIN, canvas_for, centre_of
from clipset.puzzles.scene import Grid, Look, Scene, ThingKind
from clipset.records import Form

FORM: Form = "number"
SKILL = "count the shapes of one kind"
ANSWERS = range(2, 10)
WIDTH = 720
RADIUS, JITTER = 0.33, 0.13
"""Shares of a cell. They sum to less than a half, so no two things touch."""


class CountTier(NamedTuple):
    grid: Grid
    things: int
    """The number of things. It does not depend on the answer, so it gives no hint."""
    attributes: tuple[str, ...]


TIERS = {
    1: CountTier((6, 4), 12, ("colour",)),
    2: CountTier((7, 5), 19, ("shape",)),
    3: CountTier((8, 6), 28, ("colour", "shape")),
    4: CountTier((9, 7), 40, ("size", "colour", "shape")),
}


def pick(rng: Random, tier: int) -> str:
    return str(rng.choice(ANSWERS))


def chance(tier: int) -> float:
    return 1 / len(ANSWERS)


def compose(rng: Random, tier: int, look: Look, answer: str) -> Scene:
    wide, things, attributes = TIERS[tier]
    kind, cells = (
        ThingKind.chosen(rng, look, attributes),
        rng.sample(range(wide[0] * wide[1]), things),
    )
    placed = kind.fill(rng, cells[: int(answer)], cells[int(answer) :])
    return Scene(f"How many {kind.words()} are there?", look.grid(wide), placed)


def draw(rng: Random, tier: int, look: Look, scene: Scene) -> Image:
    side = WIDTH // max(scene.grid)
    canvas = canvas_for(scene.grid, side, look)
    for thing in scene.things:
        x, y = centre_of(thing.cell, (MARGIN, MARGIN), scene.grid, side)
        across, down = (rng.uniform(-JITTER, JITTER) * side for _ in range(2))
        canvas.thing(thing, (x + across, y + down), RADIUS * side)
    return canvas.finish()
