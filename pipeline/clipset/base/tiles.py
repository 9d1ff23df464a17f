"""Pictures: tiles into a filmstrip and back, and into a file's bytes."""

import io
from typing import Any, NamedTuple

from PIL import Image, ImageDraw, ImageFont


def encoded(image: Image.Image, file_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


class TileStyle(NamedTuple):
    """What sets a filmstrip's tiles apart. None of it covers a pixel of a tile."""

    gap: int = 0
    numbered: bool = False

    def band(self, tile_width: int) -> int:
        """The height of the band above a tile that holds its number. Releases rely on this rule."""
        return max(20, tile_width // 24 * 2) if self.numbered else 0


PLAIN_TILES = TileStyle()


def filmstrip(
    tiles: list[Image.Image], columns: int, style: TileStyle = PLAIN_TILES
) -> Image.Image:
    """Equal tiles in row order. A number tells a tile's place in the strip, not its time."""
    (width, height), rows = tiles[0].size, -(-len(tiles) // columns)
    band = style.band(width)
    across, down = width + style.gap, band + height + style.gap
    corners = [(n % columns * across, n // columns * down + band) for n in range(len(tiles))]
    size = (across * columns - style.gap, down * rows - style.gap)
    strip = Image.new("L", size, "black" if style == PLAIN_TILES else "white")
    draw = ImageDraw.Draw(strip)
    for number, (x, y) in enumerate(corners, 1):
        if style.gap:
            # Without a dark edge, white footage would run into the white gap.
            draw.rectangle((x - 1, y - 1, x + width, y + height), "black")
        if band:
            font = ImageFont.load_default(band - 2)
            draw.text((x + width / 2, y - band / 2), str(number), "black", font, "mm")
    strip = strip.convert(tiles[0].mode)
    for tile, corner in zip(tiles, corners, strict=True):
        strip.paste(tile, corner)
    return strip


def tiles_of(
    strip: Image.Image, grid: tuple[int, int], style: TileStyle = PLAIN_TILES
) -> list[Image.Image]:
    """The tiles alone, without gaps and numbers."""
    columns, rows = grid
    across, down = (strip.width + style.gap) // columns, (strip.height + style.gap) // rows
    width, height = across - style.gap, down - style.gap
    corners = [(column * across, row * down) for row in range(rows) for column in range(columns)]
    return [strip.crop((x, y + style.band(width), x + width, y + height)) for x, y in corners]
