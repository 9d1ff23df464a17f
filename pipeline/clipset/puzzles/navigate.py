"""Finding the length of the shortest way through a grid with walls."""

from random import Random
from typing import NamedTuple

from PIL.Image import Image

from clipset.puzzles.canvas import MARGIN, canvas_for, centre_of
from clipset.puzzles.scene import Grid, Look, Scene, Thing
from clipset.records import Form

FORM: Form = "number"
SKILL = "find the shortest way through a grid"
QUESTION = (
    "A move goes to the next cell up, down, left or right, and never onto a grey cell. "
    "What is the least number of moves from the {} to the {}?"
)
WIDTH = 660


class NavigateTier(NamedTuple):
    grid: Grid
    moves: range
    walled: float
    detour: int
    """The least number of moves that the walls must add to the way."""


TIERS = {
    1: NavigateTier((7, 5), range(2, 10), 0.15, 0),
    2: NavigateTier((8, 6), range(5, 13), 0.25, 2),
    3: NavigateTier((10, 7), range(9, 17), 0.30, 4),
    4: NavigateTier((12, 9), range(14, 22), 0.33, 6),
}


def pick(rng: Random, tier: int) -> str:
    return str(rng.choice(TIERS[tier].moves))


def chance(tier: int) -> float:
    return 1 / len(TIERS[tier].moves)


def compose(rng: Random, tier: int, look: Look, answer: str) -> Scene:
    level, moves = TIERS[tier], int(answer)
    grid = look.grid(level.grid)
    cells = range(grid[0] * grid[1])
    goals: list[int] = []
    while not goals:
        start, *walls = rng.sample(cells, 1 + round(level.walled * len(cells)))
        reached = _at_distance(moves, start, set(walls), grid)
        goals = [cell for cell in reached if moves - _apart(start, cell, grid) >= level.detour]
    shapes, colours = rng.sample(look.shapes, 2), rng.sample(look.values("colour"), 2)
    ends = tuple(map(Thing, (start, rng.choice(goals)), shapes, colours))
    question = QUESTION.format(*(f"{end.colour} {end.shape}" for end in ends))
    return Scene(question, grid, tuple(sorted(ends)), walls=tuple(sorted(walls)))


def draw(rng: Random, tier: int, look: Look, scene: Scene) -> Image:
    side, corner = WIDTH // max(scene.grid), (MARGIN, MARGIN)
    canvas = canvas_for(scene.grid, side, look)
    canvas.grid(corner, scene.grid, side, scene.walls)
    for thing in scene.things:
        canvas.thing(thing, centre_of(thing.cell, corner, scene.grid, side), 0.38 * side)
    return canvas.finish()


def _at_distance(moves: int, start: int, walls: set[int], grid: Grid) -> list[int]:
    columns, rows = grid
    edge, closed = {start}, walls | {start}
    for _ in range(moves):
        edge = {
            near
            for cell in edge
            for near in (cell - columns, cell + columns, cell - 1, cell + 1)
            if 0 <= near < columns * rows and near not in closed and _apart(cell, near, grid) == 1
        }
        closed |= edge
    return sorted(edge)


def _apart(cell: int, other: int, grid: Grid) -> int:
    return abs(cell // grid[0] - other // grid[0]) + abs(cell % grid[0] - other % grid[0])
