"""Checks the generator: it solves a puzzle from the question's words and the scene alone.

It shares no code with the families, and is told neither the family nor the answer.
"""

import re
from collections.abc import Iterable

from clipset.puzzles.scene import Scene, Thing


def solve(question: str, scene: Scene) -> str | None:
    """The answer to the question, or None unless the scene gives exactly one."""
    if asked := re.match(r"How many (.+) are there\?", question):
        return str(len(_described(asked[1], scene.things)))
    if asked := re.match(r"Which cells hold (.+)\?", question):
        cells = sorted(thing.cell + 1 for thing in _described(asked[1], scene.things))
        return ",".join(map(str, cells)) or None
    if asked := re.search(r"least number of moves from the (.+) to the (.+)\?", question):
        start, goal = (_described(words, scene.things) for words in asked.groups())
        return _moves(start[0], goal[0], scene) if len(start) == len(goal) == 1 else None
    if "same but for a single cell" in question:
        differing = {thing.cell + 1 for thing in set(scene.things) ^ set(scene.after)}
        return str(min(differing)) if len(differing) == 1 else None
    if "from left to right" in question:
        return "".join(thing.shape for thing in sorted(scene.things))
    return None


def _described(phrase: str, things: Iterable[Thing]) -> list[Thing]:
    wanted, _, unwanted = phrase.partition(" other than ")

    def fits(thing: Thing, word: str) -> bool:
        nouns = (thing.shape + ending for ending in ("", "s", "es"))
        return word in (thing.size, thing.colour, "shapes", *nouns)

    return [
        thing
        for thing in things
        if all(fits(thing, word) for word in wanted.split()) and not fits(thing, unwanted)
    ]


def _moves(start: Thing, goal: Thing, scene: Scene) -> str | None:
    """The least number of moves. It uses relaxation, a different method from the generator's."""
    columns, rows = scene.grid
    never = columns * rows
    cost = {divmod(cell, columns): never for cell in range(never) if cell not in scene.walls}
    cost[divmod(start.cell, columns)] = 0
    improved = True
    while improved:
        improved = False
        for (row, column), known in cost.items():
            beside = ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1))
            if (better := 1 + min(cost.get(place, never) for place in beside)) < known:
                cost[row, column], improved = better, True
    moves = cost.get(divmod(goal.cell, columns), never)
    return str(moves) if moves < never else None
