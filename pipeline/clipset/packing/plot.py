"""The card's plot of model results."""

from PIL import Image, ImageDraw, ImageFont

from clipset.base.tiles import encoded
from clipset.packing.contents import Result
from clipset.packing.fonts import drawable

PLOT = "results.png"
SCALE = 2
LABEL_WIDTH, AXIS_WIDTH, ROW, MARGIN = 330, 420, 28, 24
MODEL, BASELINE, GRID, INK = (0, 114, 178), (130, 130, 130), (225, 225, 225), (30, 30, 30)
LONGEST_LABEL = 46


def plot(results: list[Result]) -> bytes:
    """Draw a PNG with a dot for each accuracy, on a line that shows its interval."""
    size = (LABEL_WIDTH + AXIS_WIDTH + 2 * MARGIN, ROW * (len(results) + 1) + MARGIN)
    image = Image.new("RGB", (size[0] * SCALE, size[1] * SCALE), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(13 * SCALE)

    def at(share: float, row: float) -> tuple[float, float]:
        return (MARGIN + LABEL_WIDTH + share * AXIS_WIDTH) * SCALE, (MARGIN + row * ROW) * SCALE

    for share in (0, 0.25, 0.5, 0.75, 1):
        draw.line([at(share, -0.5), at(share, len(results) - 0.5)], GRID, SCALE)
        draw.text(at(share, len(results)), f"{share:.0%}", INK, font, anchor="mm")
    several = len({result.task for result in results}) > 1
    for row, result in enumerate(results):
        # Never the system's fonts, which would make a release differ from machine to machine.
        label = drawable(" ".join(result.model.split()), font)[-LONGEST_LABEL:]
        draw.text(
            at(-0.03, row), f"{result.task}: {label}" if several else label, INK, font, anchor="rm"
        )
        colour = MODEL if result.wilson else BASELINE
        if result.wilson:
            draw.line([at(end, row) for end in result.wilson], colour, 2 * SCALE)
        draw.circle(at(result.accuracy, row), 5 * SCALE, colour)
    return encoded(image, "PNG")
