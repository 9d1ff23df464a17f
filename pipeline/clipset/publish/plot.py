"""The card's plot of model results."""

from PIL import Image, ImageDraw, ImageFont

from clipset.base.tiles import encoded
from clipset.publish.gate import Result
from clipset.publish.lettering import drawable

PLOT = "results.png"
SCALE = 2
AXIS_WIDTH, ROW, MARGIN = 420, 28, 24
MODEL, GRID, INK = (0, 114, 178), (225, 225, 225), (30, 30, 30)
GUESSES = {
    "chance": ("Chance", (130, 130, 130), -1),
    "constant": ("Best constant answer", (213, 94, 0), 1),
}
"""Each baseline's name, colour and side of the line. With two sides, neither hides the other."""
LONGEST_LABEL = 46


def plot(results: list[Result]) -> bytes:
    """Draw a PNG with a dot for each accuracy, on a line that shows its interval.

    Each line has marks for the baselines on its own questions. A partial run's dot is hollow.
    """
    # Never the system's fonts, which would make a release differ from machine to machine.
    font = ImageFont.load_default(13 * SCALE)
    several = len({result.task for result in results}) > 1
    labels = [drawable(_label(result, several), font) for result in results]
    left = 2 * MARGIN + int(max(map(font.getlength, labels))) // SCALE
    guessed = [name for name in GUESSES if any(name in result.guesses for result in results)]
    size = (left + AXIS_WIDTH + 2 * MARGIN, ROW * (len(results) + len(guessed) + 1) + MARGIN)
    image = Image.new("RGB", (size[0] * SCALE, size[1] * SCALE), "white")
    draw = ImageDraw.Draw(image)

    def at(share: float, row: float) -> tuple[float, float]:
        return (left + share * AXIS_WIDTH) * SCALE, (MARGIN + row * ROW) * SCALE

    def mark(name: str, share: float, row: float) -> None:
        _, colour, side = GUESSES[name]
        base = [at(share + half, row + 0.42 * side) for half in (-0.011, 0.011)]
        draw.polygon([at(share, row + 0.1 * side), *base], colour)

    for share in (0, 0.25, 0.5, 0.75, 1):
        draw.line([at(share, -0.5), at(share, len(results) - 0.5)], GRID, SCALE)
        draw.text(at(share, len(results)), f"{share:.0%}", INK, font, anchor="mm")
    for row, (result, label) in enumerate(zip(results, labels, strict=True)):
        draw.text(at(-0.04, row), label, INK, font, anchor="rm")
        for name, share in result.guesses.items():
            mark(name, share, row)
        if result.wilson:
            draw.line([at(end, row) for end in result.wilson], MODEL, 2 * SCALE)
        fill = "white" if result.partial else MODEL
        draw.circle(at(result.accuracy, row), 5 * SCALE, fill, MODEL, 2 * SCALE)
    for row, name in enumerate(guessed, len(results) + 1):
        words, _, side = GUESSES[name]
        mark(name, 0, row - 0.26 * side)
        draw.text(at(0.03, row), f"{words}, on the same questions", INK, font, anchor="lm")
    return encoded(image, "PNG")


def _label(result: Result, with_task: bool) -> str:
    name = " ".join(result.model.split())[-LONGEST_LABEL:]
    partial = f" (partial: {result.n:,} of {result.of:,})" if result.partial else ""
    return f"{result.task}: {name}{partial}" if with_task else name + partial
