"""Drawn videos of a table, whose answer to "is a hand or gripper visible?" is known."""

import colorsys
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from PIL import Image, ImageDraw
from pydantic import Field

from clipset.base import limits
from clipset.records import Label, Origin, Video
from clipset.records.settings import Dataset
from clipset.records.settings.fields import Problem
from clipset.sources.base import Source
from clipset.sources.context import SourceContext

SIZE = (400, 300)
OVERSAMPLING = 2
SKIN = ((255, 219, 182), (234, 184, 140), (198, 134, 90), (141, 85, 52), (96, 60, 40))
METAL = ((58, 62, 70), (112, 118, 128), (196, 200, 206))
OUTLINE = (36, 32, 34)
Colour = tuple[int, int, int]
Point = tuple[float, float]
REVISION = "controls-1"
KINDS = {"hand": "yes", "empty": "no", "gripper": "yes", "distractor": "no"}
SECONDS, RATE = 5, 12


@dataclass(frozen=True)
class Pen:
    """Draws in a frame of its own, moved to `origin`, turned by `angle` and scaled."""

    draw: ImageDraw.ImageDraw
    origin: Point = (0, 0)
    angle: float = 0
    scale: float = 1

    def limbs(self, limbs: list[tuple[Point, Point, float]], colour: Colour) -> None:
        """Round-ended strokes that merge into one outlined shape."""
        for fill, extra in ((OUTLINE, 3), (colour, 0)):
            for start, end, width in limbs:
                radius = (width + extra) * self.scale * OVERSAMPLING / 2
                ends = [self._place(start), self._place(end)]
                self.draw.line(ends, fill, round(2 * radius))
                for point in ends:
                    self.draw.circle(point, radius, fill)

    def disc(self, centre: Point, diameter: float, colour: Colour) -> None:
        self.limbs([(centre, centre, diameter)], colour)

    def box(self, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
        corners = [(left, top), (right, top), (right, bottom), (left, bottom)]
        self.draw.polygon([self._place(corner) for corner in corners], colour, OUTLINE, 3)

    def _place(self, point: Point) -> Point:
        cos, sin = math.cos(self.angle) * self.scale, math.sin(self.angle) * self.scale
        x = self.origin[0] + point[0] * cos - point[1] * sin
        y = self.origin[1] + point[0] * sin + point[1] * cos
        return x * OVERSAMPLING, y * OVERSAMPLING


class HandScene:
    """Every kind has the same table, colours and movement, so only the shape tells them apart."""

    def __init__(self, kind: str, seed: str) -> None:
        rng = random.Random(seed)
        self._kind = kind
        self._skin, self._metal = rng.choice(SKIN), rng.choice(METAL)
        self._accent, self._ball = _colour(rng, 0.6, 0.8), _colour(rng, 0.7, 0.9)
        self._angle, self._phase = rng.uniform(0, math.tau), rng.uniform(0, math.tau)
        self._scale = rng.uniform(0.85, 1.1)
        self._lamp = rng.random() < 0.5
        size = (SIZE[0] * OVERSAMPLING, SIZE[1] * OVERSAMPLING)
        self._table = Image.new("RGB", size, _colour(rng, 0.18, rng.uniform(0.75, 0.95)))
        draw = ImageDraw.Draw(self._table)
        for _ in range(rng.randint(4, 8)):
            at = (rng.uniform(20, SIZE[0] - 20), rng.uniform(20, SIZE[1] - 20))
            pen, half = Pen(draw, at, rng.uniform(0, math.pi)), rng.uniform(10, 24)
            if rng.random() < 0.5:
                pen.box(-half, -half, half, half * rng.uniform(0.4, 1.6), _colour(rng, 0.55, 0.85))
            else:
                pen.disc((0, 0), 2 * half, _colour(rng, 0.55, 0.85))

    def draw(self, seconds: float) -> Image.Image:
        image = self._table.copy()
        draw = ImageDraw.Draw(image)
        beat = self._phase + seconds * 1.2
        ball = (200 + 150 * math.cos(beat * 0.9), 150 + 105 * math.sin(beat * 1.3))
        Pen(draw).disc(ball, 26, self._ball)
        # The movement keeps the whole of a hand or gripper in view, so any span has the label.
        centre = (200 + 60 * math.sin(beat), 150 + 30 * math.cos(beat * 0.7))
        pen = Pen(draw, centre, self._angle + 0.25 * math.sin(beat * 0.8), self._scale)
        opening = (1 + math.sin(beat * 2)) / 2
        if self._kind == "hand":
            self._hand(pen, opening)
        elif self._kind == "gripper":
            self._gripper(pen, opening)
        elif self._kind == "distractor":
            self._distractor(pen)
        return image.reduce(OVERSAMPLING)

    def _hand(self, pen: Pen, opening: float) -> None:
        limbs: list[tuple[Point, Point, float]] = [
            ((-90, 0), (-20, 0), 36),
            ((-14, -7), (8, -9), 40),
            ((-14, 7), (8, 9), 40),
        ]
        spread = 0.14 + 0.12 * opening
        digits = [
            (18, 14 * n - 21, (n - 1.5) * spread, size) for n, size in enumerate((46, 53, 49, 38))
        ]
        for x, y, angle, length in [*digits, (-14, -20, -0.85 - spread, 40)]:
            limbs.append(
                ((x, y), (x + length * math.cos(angle), y + length * math.sin(angle)), 12.5)
            )
        pen.limbs(limbs, self._skin)
        pen.box(-500, -25, -72, 25, self._accent)

    def _gripper(self, pen: Pen, opening: float) -> None:
        pen.box(-500, -15, -40, 15, self._metal)
        pen.disc((-105, 0), 44, self._accent)
        for side in (-1, 1):
            gap = side * (10 + 18 * opening)
            pen.limbs([((0, side * 22), (28, gap + side * 14), 10)], self._metal)
            pen.limbs([((28, gap + side * 14), (48, gap), 10)], self._metal)
            pen.box(44, gap - 5, 72, gap + 5, OUTLINE)
            pen.disc((28, gap + side * 14), 7, self._accent)
        pen.box(-48, -22, -26, 22, OUTLINE)
        pen.box(-28, -32, 6, 32, self._metal)
        pen.disc((-11, 0), 14, self._accent)

    def _distractor(self, pen: Pen) -> None:
        """A lamp on a metal arm, or a skin-coloured paddle on a long handle."""
        if self._lamp:
            pen.box(-500, -12, -20, 12, self._metal)
            pen.disc((-105, 0), 40, self._accent)
            pen.disc((14, 0), 84, self._metal)
            pen.disc((14, 0), 52, (255, 244, 190))
        else:
            pen.box(-500, -14, -20, 14, self._accent)
            pen.box(-34, -36, 62, 36, self._skin)
            for y in (-18, 0, 18):
                pen.box(-12, y - 2, 44, y + 2, OUTLINE)


def _colour(rng: random.Random, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(rng.random(), saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


class ControlsSource(Source):
    """Drawn videos of a hand, an empty scene, a gripper and a distractor, with certain labels."""

    is_generated = True
    type: Literal["controls"]
    count: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS)] = 4
    """How many videos to draw."""
    seed: int = 0
    """Another seed draws other scenes."""
    task: str | None = None
    """The yes-or-no task that they have labels for, if not the first."""

    def list_videos(self, context: SourceContext) -> list[Video]:
        return list_videos(context, self)

    def problems(self, name: str, dataset: Dataset) -> Iterator[Problem]:
        answered = dataset.tasks.get(self.task or dataset.first_task)
        if not (answered and answered.choice("yes") and answered.choice("no")):
            yield (
                ("sources", name, "task"),
                "controls answer whether a hand or gripper is visible. "
                "Name a task whose choices are yes and no.",
            )


def list_videos(context: SourceContext, source: ControlsSource) -> list[Video]:
    dataset = context.workspace.dataset
    task = source.task or dataset.first_task
    origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
    kinds = list(KINDS)
    videos, drawings, seed = [], [], context.drawing_seed(source.seed)
    for number in range(source.count):
        kind = kinds[number % len(kinds)]
        name = f"scene_{number:04d}_{kind}.mp4"
        path = context.download_path(f"{REVISION}-seed{seed[:12]}/{name}")
        label = Label(value=str(dataset.tasks[task].choice(KINDS[kind])), origin="generated")
        video = context.file_video(name, path, origin)
        videos.append(video.model_copy(update={"labels": {task: label}}))
        drawings.append(_DrawControl(path, kind, f"{seed}:{number}"))
    context.generate("Drawing controls", {drawing.path: drawing for drawing in drawings})
    return videos


@dataclass(frozen=True)
class _DrawControl:
    path: Path
    kind: str
    seed: str
    patience: float = 1

    def __call__(self) -> None:
        from clipset.media.encode import write_drawn

        scene = HandScene(self.kind, self.seed)
        write_drawn(self.path, [scene.draw(frame / RATE) for frame in range(SECONDS * RATE)], RATE)
