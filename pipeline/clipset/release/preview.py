"""Contact sheets."""

import io
from collections import defaultdict
from itertools import chain, zip_longest
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from clipset.records import Row

PREVIEW = "preview.jpg"
CARD_ITEMS = 6
CELL_WIDTH, MARGIN, LINE, FONT_SIZE = 420, 14, 20, 15
PAPER, INK = (246, 246, 244), (40, 40, 40)


def card_preview(rows: list[Row], root: Path) -> bytes:
    """Some items, without their answers."""
    cells = [((root / picture_of(row)).read_bytes(), "") for row in varied(rows, CARD_ITEMS)]
    encoded = io.BytesIO()
    contact_sheet(cells, columns=3).save(encoded, "JPEG", quality=85)
    return encoded.getvalue()


def picture_of(row: Row) -> str:
    return str(row.get("image") or row.get("filmstrip") or row["frames"][0])


def varied(rows: list[Row], most: int) -> list[Row]:
    """Up to `most` rows, taking each kind in turn."""
    kinds = defaultdict(list)
    for row in rows:
        kinds[row.get("family") or (row.get("source"), row["answer"])].append(row)
    return [row for row in chain.from_iterable(zip_longest(*kinds.values())) if row][:most]


def contact_sheet(
    cells: list[tuple[bytes, str]], columns: int, width: int = CELL_WIDTH
) -> Image.Image:
    """Pictures in a grid, each above its caption."""
    font = ImageFont.load_default(FONT_SIZE)
    images = [Image.open(io.BytesIO(data)).convert("RGB") for data, _ in cells]
    height = min(width, max(width * image.height // image.width for image in images))
    captions = [_wrapped(caption, font, width) for _, caption in cells]
    pitch = (width + MARGIN, height + MARGIN + LINE * max(map(len, captions)))
    columns = min(columns, len(cells))
    size = (MARGIN + columns * pitch[0], MARGIN + -(-len(cells) // columns) * pitch[1])
    sheet = Image.new("RGB", size, PAPER)
    draw = ImageDraw.Draw(sheet)
    for number, (image, lines) in enumerate(zip(images, captions, strict=True)):
        row, column = divmod(number, columns)
        left, top = MARGIN + column * pitch[0], MARGIN + row * pitch[1]
        sheet.paste(ImageOps.pad(image, (width, max(1, height)), color=PAPER), (left, top))
        for line_number, line in enumerate(lines):
            draw.text((left, top + height + 4 + LINE * line_number), line, INK, font)
    return sheet


def _wrapped(
    text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, width: int
) -> list[str]:
    lines: list[str] = []
    for paragraph in text.splitlines():
        lines.append("")
        for word in paragraph.split():
            if lines[-1] and font.getlength(f"{lines[-1]} {word}") > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".strip()
    return lines
