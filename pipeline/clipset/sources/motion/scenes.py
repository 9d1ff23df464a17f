"""The scenes of `motion`. Each starts at a random phase, so no frame tells an answer."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from random import Random
from typing import NamedTuple

from PIL import Image, ImageDraw

from clipset.records import Row

RATE, FRAMES = 12, 72
SIDE, OVERSAMPLING, RADIUS = 256, 2, 84
LAMPS = {
    "red": (220, 40, 40),
    "green": (30, 160, 60),
    "blue": (40, 90, 230),
    "yellow": (240, 200, 20),
}
INK = (50, 52, 60)


class Asked(NamedTuple):
    skill: str
    question: str
    answer: str
    options: Sequence[str] = ()
    paired: bool = True
    """Whether playing the clip backwards changes the answer."""

    def cells(self, scene: str) -> Row:
        return {
            "question": self.question,
            "answer": self.answer,
            "options": list(self.options),
            "pair": f"{scene}/{self.question}" if self.paired else "",
            "label_origin": "generated",
            "tags": {"skill": self.skill},
        }


class Scene(ABC):
    def __init__(self, rng: Random, turn: int) -> None:
        """`turn` counts the scenes of this kind, so that answers can come round evenly."""
        self.phase, self.sense = rng.random(), rng.choice((-1, 1))
        self.paper = tuple(rng.randint(215, 250) for _ in range(3))
        self.colours = rng.sample(list(LAMPS), len(LAMPS))
        self.flipped = rng.random() < 0.5
        self.laps = 1 + turn % 4
        length = rng.randrange(RATE, 2 * RATE + 1, 3)
        # Inside one half, so that it and its mirror image never overlap.
        start = rng.randrange(3, FRAMES // 2 - length + 1, 3)
        self.moving = (start, start + length)

    @abstractmethod
    def questions(self, backwards: bool) -> list[Asked]: ...

    @abstractmethod
    def disc(self, frame: int) -> tuple[float, str]:
        """The disc's place on the ring in this frame, in turns clockwise, and its colour."""

    def draw(self, frame: int) -> Image.Image:
        side, radius = SIDE * OVERSAMPLING, RADIUS * OVERSAMPLING
        image = Image.new("RGB", (side, side), self.paper)
        draw = ImageDraw.Draw(image)
        draw.circle((side / 2, side / 2), radius, outline=INK, width=4)
        turns, colour = self.disc(frame)
        at = (
            side / 2 + radius * math.sin(turns * math.tau),
            side / 2 - radius * math.cos(turns * math.tau),
        )
        draw.circle(at, 22 * OVERSAMPLING, LAMPS[colour], INK, 4)
        return image.reduce(OVERSAMPLING)

    def ordered(self, *options: str) -> list[str]:
        return list(options[:: -1 if self.flipped else 1])


class Orbit(Scene):
    """A ball goes round a whole number of times."""

    def questions(self, backwards: bool) -> list[Asked]:
        way = "clockwise" if (self.sense > 0) != backwards else "anticlockwise"
        return [
            Asked(
                "direction",
                "Which way does the ball go round?",
                way,
                self.ordered("clockwise", "anticlockwise"),
            ),
            Asked("count", "How many times does the ball go round?", str(self.laps), paired=False),
        ]

    def disc(self, frame: int) -> tuple[float, str]:
        return self.phase + self.sense * self.laps * frame / (FRAMES - 1), self.colours[0]


class Lamp(Scene):
    """One lamp goes twice through three colours."""

    def questions(self, backwards: bool) -> list[Asked]:
        first, second, third = self.colours[:3]
        after = third if backwards else second
        return [
            Asked(
                "order",
                f"Which colour comes straight after {first}?",
                after,
                self.ordered(*sorted((second, third))),
            ),
            Asked(
                "order",
                f"Name the colour that comes straight before {second}.",
                third if backwards else first,
            ),
        ]

    def disc(self, frame: int) -> tuple[float, str]:
        return 0, self.colours[int(3 * self.phase + 6 * frame / FRAMES) % 3]


class Dash(Scene):
    """A ball rests, moves along the ring, and rests again."""

    def questions(self, backwards: bool) -> list[Asked]:
        start, end = (
            (FRAMES - self.moving[1], FRAMES - self.moving[0]) if backwards else self.moving
        )
        return [Asked("when", "When is the ball moving?", f"[{start / RATE}, {end / RATE}]")]

    def disc(self, frame: int) -> tuple[float, str]:
        start, end = self.moving
        done = min(1.0, max(0.0, (frame + 0.5 - start) / (end - start)))
        return self.phase + self.sense * 0.7 * done, self.colours[0]


KINDS: list[Callable[[Random, int], Scene]] = [Orbit, Lamp, Dash]
