"""Drawn videos whose questions take time to answer. No single frame tells an answer."""

import json
import math
import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from PIL import Image, ImageDraw
from pydantic import Field

from clipset.base import limits
from clipset.records import Origin, Row, Video
from clipset.sources.base import Source
from clipset.sources.context import SourceContext

if TYPE_CHECKING:
    from PIL import Image

RATE, FRAMES = 12, 72
SIDE, OVERSAMPLING, RADIUS = 256, 2, 84
LAMPS = {
    "red": (220, 40, 40),
    "green": (30, 160, 60),
    "blue": (40, 90, 230),
    "yellow": (240, 200, 20),
}
INK = (50, 52, 60)
WIDTH, HEIGHT, DISC_RADIUS = 384, 256, 22
TRAVEL = 70
"""How many pixels a disc moves, to the left or to the right."""
MOVE_FRAMES = 12
LAST_MOMENT = (FRAMES - 1) / RATE
REVISION = "motion-1"


class SceneQuestion(NamedTuple):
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


class MovingScene(ABC):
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
    def questions(self, backwards: bool) -> list[SceneQuestion]: ...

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


class Orbit(MovingScene):
    """A ball goes round a whole number of times."""

    def questions(self, backwards: bool) -> list[SceneQuestion]:
        way = "clockwise" if (self.sense > 0) != backwards else "anticlockwise"
        return [
            SceneQuestion(
                "direction",
                "Which way does the ball go round?",
                way,
                self.ordered("clockwise", "anticlockwise"),
            ),
            SceneQuestion(
                "count", "How many times does the ball go round?", str(self.laps), paired=False
            ),
        ]

    def disc(self, frame: int) -> tuple[float, str]:
        return self.phase + self.sense * self.laps * frame / (FRAMES - 1), self.colours[0]


class Lamp(MovingScene):
    """One lamp goes twice through three colours."""

    def questions(self, backwards: bool) -> list[SceneQuestion]:
        first, second, third = self.colours[:3]
        after = third if backwards else second
        return [
            SceneQuestion(
                "order",
                f"Which colour comes straight after {first}?",
                after,
                self.ordered(*sorted((second, third))),
            ),
            SceneQuestion(
                "order",
                f"Name the colour that comes straight before {second}.",
                third if backwards else first,
            ),
        ]

    def disc(self, frame: int) -> tuple[float, str]:
        return 0, self.colours[int(3 * self.phase + 6 * frame / FRAMES) % 3]


class Dash(MovingScene):
    """A ball rests, moves along the ring, and rests again."""

    def questions(self, backwards: bool) -> list[SceneQuestion]:
        start, end = (
            (FRAMES - self.moving[1], FRAMES - self.moving[0]) if backwards else self.moving
        )
        return [
            SceneQuestion("when", "When is the ball moving?", f"[{start / RATE}, {end / RATE}]")
        ]

    def disc(self, frame: int) -> tuple[float, str]:
        start, end = self.moving
        done = min(1.0, max(0.0, (frame + 0.5 - start) / (end - start)))
        return self.phase + self.sense * 0.7 * done, self.colours[0]


KINDS: list[Callable[[Random, int], MovingScene]] = [Orbit, Lamp, Dash]


class Tabletop:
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


class _Take(NamedTuple):
    """One video of a scene."""

    name: str
    draw: Callable[[int], "Image.Image"]
    questions: list[Row]
    backwards: bool = False


class MotionSource(Source):
    """Drawn videos with their own questions, which no single frame answers."""

    is_generated = True
    asks = True

    type: Literal["motion"]
    count: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS // 2)] = 12
    """How many scenes to draw. Each is played forwards and backwards, as a pair."""
    seed: int = 0
    """Another seed draws other scenes."""
    scenes: Literal["ring", "table"] = "ring"
    """`ring` asks which way, how often and when. `table` asks for places, orders and sets."""

    def list_videos(self, context: SourceContext) -> list[Video]:
        origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
        videos, drawings, seed = [], {}, context.drawing_seed(self.seed)
        for number in range(self.count):
            recording, rng = f"scene_{number:04d}", random.Random(f"{seed}:{number}")
            for take in self._takes(rng, number, f"{context.name}/{recording}"):
                name = f"{recording}_{take.name}.mp4"
                path = context.download_path(f"{REVISION}-seed{seed[:12]}/{name}")
                update = {"recording": recording, "questions": tuple(take.questions)}
                videos.append(context.file_video(name, path, origin).model_copy(update=update))
                drawings[path] = _DrawTake(path, take)
        context.generate("Drawing motion", drawings)
        return videos

    def _takes(self, rng: random.Random, number: int, scene_name: str) -> Iterator[_Take]:

        if self.scenes == "table":
            table = Tabletop(rng, number)
            yield _Take("table", table.draw, table.questions(scene_name))
            return
        turn, kind = divmod(number, len(KINDS))
        scene = KINDS[kind](rng, turn)
        for name, backwards in (("forwards", False), ("backwards", True)):
            questions = [asked.cells(scene_name) for asked in scene.questions(backwards)]
            yield _Take(name, scene.draw, questions, backwards)


@dataclass(frozen=True)
class _DrawTake:
    path: Path
    take: _Take
    patience: float = 1

    def __call__(self) -> None:
        from clipset.media.encode import write_drawn

        numbers = range(FRAMES)[:: -1 if self.take.backwards else 1]
        write_drawn(self.path, list(map(self.take.draw, numbers)), RATE)
