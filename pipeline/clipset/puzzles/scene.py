"""What a puzzle shows and asks, apart from how it is drawn."""

from collections.abc import Mapping
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

Colour = tuple[int, int, int]
Grid = tuple[int, int]
"""Columns and rows. Cells count from 0, in row order."""
SIZES = ("small", "large")


class Thing(NamedTuple):
    cell: int
    shape: str
    colour: str = ""
    size: str = "large"


@dataclass(frozen=True)
class Scene:
    question: str
    grid: Grid
    things: tuple[Thing, ...]
    after: tuple[Thing, ...] = ()
    """The second picture, where two are compared."""
    walls: tuple[int, ...] = ()


@dataclass(frozen=True)
class Look:
    """The palette, shapes and layout of a split."""

    paper: Colour
    ink: Colour
    faint: Colour
    colours: Mapping[str, Colour]
    """Each differs from the others in lightness too, so that no puzzle rests on hue."""
    shapes: tuple[str, ...]
    upright: bool
    """Whether grids are taller than wide, pairs stacked, and glyphs set on an arch."""

    def grid(self, wide: Grid) -> Grid:
        return (wide[1], wide[0]) if self.upright else wide

    def values(self, attribute: str) -> tuple[str, ...]:
        return {"shape": self.shapes, "colour": tuple(self.colours), "size": SIZES}[attribute]

    def thing(self, rng: Random, cell: int, *, sized: bool) -> Thing:
        shape, colour = rng.choice(self.shapes), rng.choice(self.values("colour"))
        return Thing(cell, shape, colour, rng.choice(SIZES) if sized else "large")

    def altered(self, rng: Random, thing: Thing, attribute: str) -> Thing:
        others = [value for value in self.values(attribute) if value != getattr(thing, attribute)]
        return with_attributes(thing, {attribute: rng.choice(others)})


def with_attributes(thing: Thing, attributes: Mapping[str, str]) -> Thing:
    return Thing(**{**thing._asdict(), **attributes})


USUAL = Look(
    paper=(255, 255, 255),
    ink=(25, 25, 25),
    faint=(170, 170, 170),
    colours={
        "black": (25, 25, 25),
        "blue": (20, 65, 205),
        "red": (245, 65, 50),
        "yellow": (255, 220, 40),
    },
    shapes=("circle", "square", "triangle", "star"),
    upright=False,
)
SHIFTED = Look(
    paper=(30, 34, 44),
    ink=(245, 245, 245),
    faint=(118, 118, 118),
    colours={
        "purple": (125, 45, 185),
        "green": (35, 160, 75),
        "pink": (255, 165, 200),
        "white": (255, 255, 255),
    },
    shapes=("diamond", "cross", "ring", "heart"),
    upright=True,
)


@dataclass(frozen=True)
class ThingKind:
    look: Look
    wanted: dict[str, str]
    but_not: str = ""
    """A shape that is ruled out."""

    @classmethod
    def chosen(
        cls, rng: Random, look: Look, attributes: tuple[str, ...], *, negated: bool = False
    ) -> "ThingKind":
        wanted = {attribute: rng.choice(look.values(attribute)) for attribute in attributes}
        return cls(look, wanted, rng.choice(look.shapes) if negated else "")

    def words(self) -> str:
        adjectives = [self.wanted[name] for name in ("size", "colour") if name in self.wanted]
        words = " ".join([*adjectives, _plural(self.wanted.get("shape", "shape"))])
        return f"{words} other than {_plural(self.but_not)}" if self.but_not else words

    def fill(self, rng: Random, members: list[int], others: list[int]) -> tuple[Thing, ...]:
        """Things of the kind in some cells, and near misses in the others."""
        # Taking the attributes in turn puts both sizes on show wherever size is asked about.
        flaws = [*self.wanted, "but_not"] if self.but_not else list(self.wanted)
        things = [self._member(rng, cell) for cell in members]
        for turn, cell in enumerate(rng.sample(others, len(others))):
            thing, flaw = self._member(rng, cell), flaws[turn % len(flaws)]
            if flaw == "but_not":
                things.append(thing._replace(shape=self.but_not))
                continue
            # Some miss in a second attribute, or the picture would have hardly any variety.
            for attribute in {flaw: None, rng.choice(list(self.wanted)): None}:
                thing = self.look.altered(rng, thing, attribute)
            things.append(thing)
        return tuple(sorted(things))

    def _member(self, rng: Random, cell: int) -> Thing:
        thing = with_attributes(self.look.thing(rng, cell, sized=False), self.wanted)
        return self.look.altered(rng, thing, "shape") if thing.shape == self.but_not else thing


def _plural(noun: str) -> str:
    return f"{noun}es" if noun.endswith("s") else f"{noun}s"
