"""Discs on a table, which move one after another. Their questions point, order and compare."""

import json
import math
from collections.abc import Iterator
from random import Random

from PIL import Image, ImageDraw

from clipset.records import Row
from clipset.sources.motion.scenes import FRAMES, INK, LAMPS, OVERSAMPLING, RATE

WIDTH, HEIGHT, DISC_RADIUS = 384, 256, 22
TRAVEL = 70
"""How many pixels a disc moves, to the left or to the right."""
MOVE_FRAMES = 12
LAST_MOMENT = (FRAMES - 1) / RATE


class Table:
    def __init__(self, rng: Random, number: int) -> None:
        """`number` counts the scenes, so that answers can come round evenly."""
        self._number = number
        self._paper = tuple(rng.randint(215, 250) for _ in range(3))
        lanes = rng.sample(list(LAMPS), len(LAMPS))
        self._directions = {colour: rng.choice((-1, 1)) for colour in lanes}
        # The middle of a disc's path does not depend on its direction, so its place tells little.
        margin, height = TRAVEL / 2 + DISC_RADIUS, HEIGHT / len(lanes)
        self._starts = {
            colour: (
                rng.uniform(margin, WIDTH - margin) - self._directions[colour] * TRAVEL / 2,
                lane * height + rng.uniform(DISC_RADIUS, height - DISC_RADIUS),
            )
            for lane, colour in enumerate(lanes)
        }
        movers = rng.sample(list(LAMPS), 2 + number % 2)
        turn = FRAMES // len(movers)
        self._sets_off = {
            colour: place * turn + rng.randrange(2, turn - MOVE_FRAMES - 1)
            for place, colour in enumerate(movers)
        }
        """The frame at which each moving disc starts, in the order in which they move."""

    def centre(self, colour: str, frame: int) -> tuple[float, float]:
        done = min(1.0, max(0.0, (frame - self._sets_off.get(colour, math.inf)) / MOVE_FRAMES))
        x, y = self._starts[colour]
        return x + self._directions[colour] * TRAVEL * done, y

    def draw(self, frame: int) -> Image.Image:
        image = Image.new("RGB", (WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING), self._paper)
        draw = ImageDraw.Draw(image)
        for colour, fill in LAMPS.items():
            x, y = self.centre(colour, frame)
            draw.circle(
                (x * OVERSAMPLING, y * OVERSAMPLING), DISC_RADIUS * OVERSAMPLING, fill, INK, 4
            )
        return image.reduce(OVERSAMPLING)

    def questions(self, scene: str) -> list[Row]:
        """The cells of each question, as a questions file would have them."""
        return [
            cells | {"label_origin": "generated", "tags": {"skill": skill}}
            for skill, cells in (*self._of_one_clip(), *self._of_twins(scene))
        ]

    def _of_one_clip(self) -> Iterator[tuple[str, Row]]:
        movers = list(self._sets_off)
        for answer_type, question, colour in (
            ("point", "Point at the disc that moved first.", movers[0]),
            ("box", "Draw a box around the disc that moved last.", movers[-1]),
        ):
            cells = _cells(answer_type, question, self._last_box(colour))
            yield "where", cells | {"at": str(LAST_MOMENT)}
        yield "which", _cells("several", "Which discs move?", movers) | {"options": list(LAMPS)}
        if len(movers) > 2:
            yield "order", _cells("order", "In what order do these discs move?", movers)
        colour = movers[self._number // 2 % len(movers)]
        question = f"When does the {colour} disc start to move?"
        moment = f"{self._sets_off[colour] / RATE:.3f}"
        yield "when", _cells("moment", question, moment) | {"tolerance": "0.5"}

    def _of_twins(self, scene: str) -> Iterator[tuple[str, Row]]:
        first, *_, last = self._sets_off
        ways = ["left", "right"]
        for edit, direction in (("", self._directions[last]), ("mirror", -self._directions[last])):
            cells = _cells("choice", f"Which way does the {last} disc move?", ways[direction > 0])
            yield "direction", cells | {"options": ways, "edit": edit, "pair": f"{scene}/way"}
        clips, forwards = ["Clip 1", "Clip 2"], self._number // 2 % 2
        cells = _cells(
            "choice", f"In which clip does the {first} disc move first?", clips[forwards]
        )
        edits = ["reverse", ""] if forwards else ["", "reverse"]
        yield "compare", cells | {"options": clips, "edit": edits}

    def _last_box(self, colour: str) -> str:
        x, y = self.centre(colour, FRAMES - 1)
        corners = ((x + reach, y + reach) for reach in (-DISC_RADIUS, DISC_RADIUS))
        return json.dumps([round(v, 4) for x, y in corners for v in (x / WIDTH, y / HEIGHT)])


def _cells(answer_type: str, question: str, answer: str | list[str]) -> Row:
    return {"answer_type": answer_type, "question": question, "answer": answer}
