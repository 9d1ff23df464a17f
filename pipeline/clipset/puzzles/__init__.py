"""Visual puzzles. An answer is picked first, and a scene is then composed to have it."""

from random import Random
from typing import Protocol

from PIL.Image import Image

from clipset.puzzles import change, count, glyphs, navigate, select
from clipset.puzzles.scene import Look, Scene
from clipset.records import Form

REVISION = "puzzles-1"
"""Raise it with any change to what a seed draws."""
TIERS = (1, 2, 3, 4)


class Family(Protocol):
    """What each family's module provides."""

    FORM: Form
    SKILL: str

    def pick(self, rng: Random, tier: int) -> str: ...

    def chance(self, tier: int) -> float:
        """How often two independent picks are the same."""

    def compose(self, rng: Random, tier: int, look: Look, answer: str) -> Scene: ...

    def draw(self, rng: Random, tier: int, look: Look, scene: Scene) -> Image: ...


FAMILIES: dict[str, Family] = {
    "glyphs": glyphs,
    "count": count,
    "select": select,
    "change": change,
    "navigate": navigate,
}
