"""Pictures: tiles into a filmstrip and back, and into a file's bytes."""

import io
from typing import Any

from PIL import Image


def encoded(image: Image.Image, file_format: str, **options: Any) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def filmstrip(tiles: list[Image.Image], columns: int) -> Image.Image:
    """Equal tiles in row order, with no gutter."""
    width, height = tiles[0].size
    strip = Image.new(tiles[0].mode, (width * columns, height * -(-len(tiles) // columns)))
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        strip.paste(tile, (column * width, row * height))
    return strip


def tiles_of(strip: Image.Image, grid: tuple[int, int]) -> list[Image.Image]:
    columns, rows = grid
    width, height = strip.width // columns, strip.height // rows
    corners = [(column * width, row * height) for row in range(rows) for column in range(columns)]
    return [strip.crop((x, y, x + width, y + height)) for x, y in corners]
