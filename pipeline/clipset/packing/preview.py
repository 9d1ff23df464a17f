"""Contact sheets."""

import io
from collections import defaultdict
from itertools import chain, zip_longest
from pathlib import Path

from PIL import Image, ImageDraw, ImageOps

from clipset.base.console import notice
from clipset.base.tiles import encoded
from clipset.errors import SettingsError
from clipset.evaluate.lineup import clip_name
from clipset.packing.fonts import Font, drawable, font_for
from clipset.records import SPLITS, Question, Row
from clipset.release.manifest import tested_rows
from clipset.release.reader import Release

PREVIEW = "preview.jpg"
CARD_ITEMS, SHEET_ITEMS = 6, 20
QUESTIONS_SHOWN, QUESTIONS_SHOWN_SINGLY = 2, 20
SINGLE_WIDTH = 900
CELL_WIDTH, MARGIN, LINE, FONT_SIZE = 420, 14, 20, 15
BACKGROUND, INK = (246, 246, 244), (40, 40, 40)
PAPER = BACKGROUND  # The earlier name.


def card_preview(rows: list[Row], root: Path) -> bytes:
    """A JPEG of some items for the card, without their answers."""
    cells = [((root / picture_of(row)).read_bytes(), "") for row in varied(rows, CARD_ITEMS)]
    return encoded(contact_sheet(cells, columns=3), "JPEG", quality=85)


def preview(release: Release, split: str | None, index: int | None) -> bytes:
    """One item, or a contact sheet of varied ones, with their answers, as a PNG."""
    rows = release.rows_of(split) if split else tested_rows(release.rows)
    if index is None:
        chosen = varied(rows, SHEET_ITEMS)
        columns, width = (5 if release.info.generator else 4), CELL_WIDTH
    else:
        chosen = [row for place, row in enumerate(rows) if row.get("index", place) == index][:1]
        columns, width = 1, SINGLE_WIDTH
        if not chosen:
            last = max(row.get("index", len(rows) - 1) for row in rows)
            raise SettingsError(f"There is no item {index}. Choose an --index from 0 to {last}.")
    field = next(name for name in ("image", "filmstrip", "frames") if chosen[0].get(name))
    pictures = {
        row["clip_id"]: media[picture_of(row)] for row, media in release.with_media(chosen, [field])
    }
    places = {row["clip_id"]: row.get("index", place) for place, row in enumerate(rows)}
    most = QUESTIONS_SHOWN if index is None else QUESTIONS_SHOWN_SINGLY
    questions_of = defaultdict(list)
    for question in release.questions:
        for clip_id in dict.fromkeys(question.clip_ids) if question.is_own else ():
            questions_of[clip_id].append(question)
    cells = [
        (
            pictures[clip],
            _caption(release, row, places[clip]) + _asked(questions_of[clip], clip, most),
        )
        for row in chosen
        for clip in [row["clip_id"]]
    ]
    return encoded(contact_sheet(cells, columns, width), "PNG")


def picture_of(row: Row) -> str:
    return str(row.get("image") or row.get("filmstrip") or row["frames"][0])


def varied(rows: list[Row], most: int) -> list[Row]:
    """Up to `most` rows, taking each kind in turn."""
    if "index" in rows[0]:
        # A generator takes its kinds in turn already.
        return sorted(rows, key=lambda row: (SPLITS.index(row["split"]), row["index"]))[:most]
    kinds = defaultdict(list)
    for row in rows:
        kinds[row.get("source"), row["answer"]].append(row)
    return [row for row in chain.from_iterable(zip_longest(*kinds.values())) if row][:most]


def _caption(release: Release, row: Row, index: int) -> str:
    if release.info.generator:
        heading = f"{row['split']} {index}: {row['family']}, tier {row['tier']}"
        return f"{heading}\n{row['question']}\nAnswer: {row['answer'] or 'withheld'}"
    absent = "withheld" if row["split"] in release.info.withheld else "not asked"
    labels = ", ".join(f"{task}: {row[task] or absent}" for task in release.info.tasks)
    return f"{index}. {row['clip_id']}\n{labels}".strip()


def _asked(questions: list[Question], clip_id: str, most: int) -> str:
    lines = [
        _place_in(question, clip_id)
        + f"{question.question[:200]} -> {question.answer or 'withheld'}"
        for question in questions[:most]
    ]
    if len(questions) > most:
        lines.append(f"and {len(questions) - most} more")
    return "".join(f"\n{line}" for line in lines)


def _place_in(question: Question, clip_id: str) -> str:
    clip_ids = question.clip_ids
    if len(clip_ids) == 1:
        return ""
    return f"As {clip_name(clip_ids.index(clip_id))} of {len(clip_ids)}: "


def contact_sheet(
    cells: list[tuple[bytes, str]], columns: int, width: int = CELL_WIDTH
) -> Image.Image:
    """Pictures in a grid, each above its caption."""
    fonts = [font_for(caption, FONT_SIZE) for _, caption in cells]
    images = [Image.open(io.BytesIO(data)).convert("RGB") for data, _ in cells]
    height = min(width, max(width * image.height // image.width for image in images))
    texts = [drawable(caption, font) for (_, caption), font in zip(cells, fonts, strict=True)]
    if texts != [caption for _, caption in cells]:
        notice(
            "Some characters are in no installed font, so they are shown as codes. "
            "Install Noto Sans for their script."
        )
    captions = [_wrapped(text, font, width) for text, font in zip(texts, fonts, strict=True)]
    pitch = (width + MARGIN, height + MARGIN + LINE * max(map(len, captions)))
    columns = min(columns, len(cells))
    size = (MARGIN + columns * pitch[0], MARGIN + -(-len(cells) // columns) * pitch[1])
    sheet = Image.new("RGB", size, BACKGROUND)
    draw = ImageDraw.Draw(sheet)
    for number, (image, lines) in enumerate(zip(images, captions, strict=True)):
        row, column = divmod(number, columns)
        left, top = MARGIN + column * pitch[0], MARGIN + row * pitch[1]
        sheet.paste(ImageOps.pad(image, (width, max(1, height)), color=BACKGROUND), (left, top))
        for line_number, line in enumerate(lines):
            draw.text((left, top + height + 4 + LINE * line_number), line, INK, fonts[number])
    return sheet


def _wrapped(text: str, font: Font, width: int) -> list[str]:
    lines: list[str] = []
    for paragraph in text.splitlines():
        lines.append("")
        for word in paragraph.split():
            if lines[-1] and font.getlength(f"{lines[-1]} {word}") > width:
                lines.append("")
            lines[-1] = f"{lines[-1]} {word}".strip()
    return lines
