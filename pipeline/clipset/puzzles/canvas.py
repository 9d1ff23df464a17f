"""Smooth shapes and numbered grids."""

import math
from collections.abc import Iterable
from functools import cache

from PIL import Image, ImageDraw, ImageFont

from clipset.puzzles.scene import Colour, Grid, Look, Thing

Point = tuple[float, float]
SCALE = 3
"""Pillow does not smooth edges, so all is drawn this much larger, then reduced."""
MARGIN = 16
SMALL = 0.5
OUTLINE = 1.5


def _around(corners: int, *radii: float) -> list[Point]:
    turns = [2 * math.pi * corner / corners for corner in range(corners)]
    return [
        (radii[n % len(radii)] * math.sin(turn), -radii[n % len(radii)] * math.cos(turn))
        for n, turn in enumerate(turns)
    ]


def _cross() -> list[Point]:
    arm = [(-0.3, -0.3), (-0.3, -0.95), (0.3, -0.95)]
    quarter_turns = (complex(*point) * 1j**turn for turn in range(4) for point in arm)
    return [(point.real, point.imag) for point in quarter_turns]


def _heart() -> list[Point]:
    def at(t: float) -> Point:
        rise = 13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t)
        return 0.95 * math.sin(t) ** 3, -(rise + 2.5) / 16

    return [at(2 * math.pi * step / 60) for step in range(60)]


OUTLINES = {
    "circle": _around(60, 0.9),
    "square": [(-0.8, -0.8), (0.8, -0.8), (0.8, 0.8), (-0.8, 0.8)],
    "triangle": [(0, -0.9), (0.98, 0.8), (-0.98, 0.8)],
    "star": _around(10, 1, 0.45),
    "diamond": _around(4, 1, 0.72),
    "cross": _cross(),
    "ring": _around(60, 0.9),
    "heart": _heart(),
}
HOLES = {"ring": _around(60, 0.42)}


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class Drawing:
    def __init__(self, width: int, height: int, look: Look) -> None:
        self._look = look
        self.image = Image.new("RGB", (width * SCALE, height * SCALE), look.paper)
        self._draw = ImageDraw.Draw(self.image)

    def line(self, points: Iterable[Point], colour: Colour, width: float) -> None:
        self._draw.line(_scaled(points), colour, round(width * SCALE), joint="curve")

    def thing(self, thing: Thing, centre: Point, radius: float) -> None:
        look = self._look
        radius *= SMALL if thing.size == "small" else 1
        layers = [(OUTLINES[thing.shape], look.colours[thing.colour])]
        if thing.shape in HOLES:
            layers.append((HOLES[thing.shape], look.paper))
        for outline, fill in layers:
            points = [(centre[0] + x * radius, centre[1] + y * radius) for x, y in outline]
            self._draw.polygon(_scaled(points), fill)
            self.line([*points, *points[:2]], look.ink, OUTLINE)

    def grid(self, corner: Point, grid: Grid, side: int, filled: Iterable[int] = ()) -> None:
        look, filled = self._look, set(filled)
        for cell in range(grid[0] * grid[1]):
            x, y = centre_of(cell, corner, grid, side)
            box = _scaled([(x - side / 2, y - side / 2), (x + side / 2, y + side / 2)])
            self._draw.rectangle(box, look.faint if cell in filled else None, look.ink, 2)

    def numbered(self, corner: Point, grid: Grid, side: int, things: Iterable[Thing]) -> None:
        """A grid with one thing and its number in each cell."""
        self.grid(corner, grid, side)
        away = -1 if self._look.upright else 1
        for thing in things:
            x, y = centre_of(thing.cell, corner, grid, side)
            self.thing(thing, (x, y + away * 0.12 * side), 0.31 * side)
            [place] = _scaled([(x - 0.44 * side, y - away * 0.36 * side)])
            size = round(0.2 * side * SCALE)
            self._draw.text(place, str(thing.cell + 1), self._look.ink, font(size), anchor="lm")

    def finish(self) -> Image.Image:
        return self.image.reduce(SCALE)


def canvas_for(grid: Grid, side: int, look: Look) -> Drawing:
    return Drawing(grid[0] * side + 2 * MARGIN, grid[1] * side + 2 * MARGIN, look)


def centre_of(cell: int, corner: Point, grid: Grid, side: int) -> Point:
    row, column = divmod(cell, grid[0])
    return corner[0] + (column + 0.5) * side, corner[1] + (row + 0.5) * side


def _scaled(points: Iterable[Point]) -> list[Point]:
    return [(x * SCALE, y * SCALE) for x, y in points]
