"""Reading a row of tilted and warped glyphs."""

import math
from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from clipset.puzzles.canvas import SCALE, Drawing, font
from clipset.puzzles.scene import Look, Scene, Thing
from clipset.records import Form

FORM: Form = "code"
SKILL = "read distorted glyphs"
QUESTION = "Which capital letters and digits are shown, from left to right?"
ALPHABET = "CFHKMNPRWXY39"
"""No look-alikes (0 O Q D, 1 I J L, 2 Z, 4 A, 5 S, 6 G, 7 T, 8 B, U V), and no E, so no words."""
PITCH, HEIGHT, FONT_SIZE, ARCH = 92, 260, 84, 70


class GlyphsTier(NamedTuple):
    length: int
    tilt: int
    """In degrees."""
    warp: float
    """In pixels."""
    strands: int
    """Thin coloured lines behind the glyphs."""


TIERS = {
    1: GlyphsTier(4, 8, 0, 0),
    2: GlyphsTier(5, 16, 2, 4),
    3: GlyphsTier(6, 22, 3, 9),
    4: GlyphsTier(7, 27, 4, 16),
}


def pick(rng: Random, tier: int) -> str:
    return "".join(rng.sample(ALPHABET, TIERS[tier].length))


def chance(tier: int) -> float:
    return 1 / math.perm(len(ALPHABET), TIERS[tier].length)


def compose(rng: Random, tier: int, look: Look, answer: str) -> Scene:
    glyphs = tuple(Thing(cell, glyph) for cell, glyph in enumerate(answer))
    return Scene(QUESTION, (len(answer), 1), glyphs)


def draw(rng: Random, tier: int, look: Look, scene: Scene) -> Image.Image:
    level, width = TIERS[tier], (len(scene.things) + 1) * PITCH
    canvas = Drawing(width, HEIGHT, look)
    # A strand in the colour of the ink could turn a P into an R.
    colours = [look.faint, *list(look.colours.values())[1:3]]
    for _ in range(level.strands):
        middle, swing = rng.uniform(0.2, 0.8) * HEIGHT, rng.uniform(15, 70)
        period, phase = rng.uniform(30, 110), rng.uniform(0, math.tau)
        points = [(x, middle + swing * math.sin(x / period + phase)) for x in range(0, width, 3)]
        canvas.line(points, rng.choice(colours), 1.5)

    stencil = Image.new("L", canvas.image.size)
    for thing in scene.things:
        x = (thing.cell + 1) * PITCH
        arch = ARCH * (0.7 - math.sin(math.pi * x / width)) if look.upright else 0
        y = HEIGHT / 2 + arch + rng.uniform(-0.6, 0.6) * level.tilt
        size = FONT_SIZE * (1 - rng.uniform(0, level.tilt / 100))
        glyph = _glyph(thing.shape, size, rng.uniform(-level.tilt, level.tilt))
        corner = (round(x * SCALE - glyph.width / 2), round(y * SCALE - glyph.height / 2))
        stencil.paste(255, corner, glyph)
    canvas.image.paste(look.ink, mask=_warped(stencil, rng, level.warp * SCALE))
    return canvas.finish()


def _glyph(character: str, size: float, degrees: float) -> Image.Image:
    side = 2 * FONT_SIZE * SCALE
    glyph = Image.new("L", (side, side))
    face = font(round(size * SCALE))
    ImageDraw.Draw(glyph).text((side / 2, side / 2), character, 255, face, "mm", stroke_width=SCALE)
    return glyph.rotate(degrees, Image.Resampling.BILINEAR)


def _warped(stencil: Image.Image, rng: Random, reach: float) -> Image.Image:
    """Slide the rows, then the columns, along a wave. Neither can tear a stroke."""
    pixels = np.array(stencil)
    for lines in (pixels, pixels.T):
        period, phase = rng.uniform(9, 13) * SCALE, rng.uniform(0, math.tau)
        for number, line in enumerate(lines):
            line[:] = np.roll(line, round(reach * math.sin(number / period + phase)))
    return Image.fromarray(pixels)
