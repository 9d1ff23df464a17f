"""`clipset preview`: contact sheets of a release, or of the prepared clips."""

import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, cycle, zip_longest
from pathlib import Path
from typing import Self

from PIL import Image, ImageDraw, ImageOps

from clipset.answers import type_of
from clipset.answers.regions import corners_of, shapes_of
from clipset.base.console import notice
from clipset.base.tiles import encoded
from clipset.building.prepared import PreparedDataset
from clipset.building.releases import dataset_named, release_of, take_up_pulled
from clipset.building.rows import manifest_row
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.prompts import clip_name
from clipset.project import Workspace
from clipset.publish.gate import public_rows
from clipset.records import SPLITS, Question
from clipset.release.info import INFO
from clipset.release.manifest import ManifestRow, rows_in, tested_rows
from clipset.release.reader import Release

CARD_ITEMS, SHEET_ITEMS = 6, 20
QUESTIONS_SHOWN, QUESTIONS_SHOWN_SINGLY = 2, 20
SINGLE_WIDTH = 900
CELL_WIDTH, MARGIN, LINE, FONT_SIZE = 420, 14, 20, 15
MARKS = ("yellow", "cyan", "magenta", "lime", "red")
BACKGROUND, INK = (246, 246, 244), (40, 40, 40)


def card_preview(rows: list[ManifestRow], root: Path) -> bytes:
    """A JPEG of some items for the card, without their answers."""
    cells = [((root / picture_of(row)).read_bytes(), "") for row in varied(rows, CARD_ITEMS)]
    return encoded(contact_sheet(cells, columns=3), "JPEG", quality=85)


@dataclass(frozen=True)
class Previewed:
    """The clips to choose from, and what to say about them."""

    rows: list[ManifestRow]
    questions: Sequence[Question]
    tasks: list[str]
    withheld: Sequence[str]
    pictures: Callable[[list[ManifestRow]], dict[str, bytes]]
    """Gives the picture of each of these rows, by its clip's id."""
    unanswered: str = "not asked"

    @classmethod
    def of(cls, release: Release) -> Self:
        def pictures(rows: list[ManifestRow]) -> dict[str, bytes]:
            field = next(name for name in ("image", "filmstrip", "frames") if rows[0].get(name))
            stored = release.with_media(rows, [field])
            return {row.clip_id: media[picture_of(row)] for row, media in stored}

        info = release.info
        return cls(release.rows, release.questions, list(info.tasks), info.withheld, pictures)

    def drawn(self, split: str | None, index: int | None) -> bytes:
        """One item, or a contact sheet of varied ones, with their answers, as a PNG."""
        rows = rows_in(self.rows, split) if split else tested_rows(self.rows)
        places = {row.clip_id: row.get("index", place) for place, row in enumerate(rows)}
        if index is None:
            chosen, most = varied(rows, SHEET_ITEMS), QUESTIONS_SHOWN
            columns, width = (5 if rows[0].image else 4), CELL_WIDTH
        else:
            chosen = [row for row in rows if places[row.clip_id] == index][:1]
            columns, width, most = 1, SINGLE_WIDTH, QUESTIONS_SHOWN_SINGLY
            if not chosen:
                last = max(places.values())
                raise SettingsError(
                    f"There is no item {index}. Choose an --index from 0 to {last}."
                )
        questions_of = defaultdict(list)
        for question in self.questions:
            for clip_id in (
                dict.fromkeys(question.clip_ids) if question.task not in self.tasks else ()
            ):
                questions_of[clip_id].append(question)
        pictures = self.pictures(chosen)
        cells = [
            (
                _marked(pictures[clip], _places_in(questions_of[clip][:most], clip)),
                self._caption(row, places[clip]) + self._asked(questions_of[clip], clip, most),
            )
            for row in chosen
            for clip in [row.clip_id]
        ]
        return encoded(contact_sheet(cells, columns, width), "PNG")

    def _caption(self, row: ManifestRow, index: int) -> str:
        absent = self._absent(row.split)
        if row.image:
            heading = f"{row.split} {index}: {row['family']}, tier {row['tier']}"
            return f"{heading}\n{row['question']}\nAnswer: {row.answer or absent}"
        labels = ", ".join(f"{task}: {row[task] or absent}" for task in self.tasks)
        return f"{index}. {row.clip_id}\n{labels}".strip()

    def _asked(self, questions: list[Question], clip_id: str, most: int) -> str:
        places, lines = _places_in(questions[:most], clip_id), []
        for question in questions[:most]:
            answer = question.answer or self._absent(question.split)
            if question in places:
                answer = f"the {MARKS[places.index(question) % len(MARKS)]} mark"
            elif question.answer and type_of(question).needs_frame:
                answer = f"marked on {question.clip_ids[-1]}"
            lines.append(f"{_place_in(question, clip_id)}{question.question[:200]} -> {answer}")
        if len(questions) > most:
            lines.append(f"and {len(questions) - most} more")
        return "".join(f"\n{line}" for line in lines)

    def _absent(self, split: str) -> str:
        return "withheld" if split in self.withheld else self.unanswered


def picture_of(row: ManifestRow) -> str:
    return str(row.image or row.filmstrip or row.frames[0])


def varied(rows: list[ManifestRow], most: int) -> list[ManifestRow]:
    """Up to `most` rows, taking each kind in turn."""
    if "index" in rows[0]:
        # A generator takes its kinds in turn already.
        return sorted(rows, key=lambda row: (SPLITS.index(row.split), row["index"]))[:most]
    kinds = defaultdict(list)
    for row in rows:
        kinds[row.source, row.answer].append(row)
    return [row for row in chain.from_iterable(zip_longest(*kinds.values())) if row][:most]


def _places_in(questions: list[Question], clip_id: str) -> list[Question]:
    """The questions whose answer is a point or a box in this picture."""
    return [
        q for q in questions if q.answer and q.clip_ids[-1] == clip_id and type_of(q).needs_frame
    ]


def _marked(picture: bytes, questions: list[Question]) -> bytes:
    if not questions:
        return picture
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    draw, width = ImageDraw.Draw(image), max(1, image.width // 150)
    for question, colour in zip(questions, cycle(MARKS)):
        for shape in shapes_of(str(question.answer)):
            spots = [(x * image.width, y * image.height) for x, y in corners_of(shape)]
            if len(spots) == 1:
                draw.circle(spots[0], 3 * width, outline=colour, width=width)
            else:
                draw.line([*spots, spots[0]], colour, width, joint="curve")
    return encoded(image, "PNG")


def _place_in(question: Question, clip_id: str) -> str:
    clip_ids = question.clip_ids
    if len(clip_ids) == 1:
        return ""
    return f"As {clip_name(clip_ids.index(clip_id))} of {len(clip_ids)}: "


def contact_sheet(
    cells: list[tuple[bytes, str]], columns: int, width: int = CELL_WIDTH
) -> Image.Image:
    """Pictures in a grid, each above its caption."""
    images = [Image.open(io.BytesIO(data)).convert("RGB") for data, _ in cells]
    height = min(width, max(width * image.height // image.width for image in images))
    captions: list[list[str]] = [[] for _ in cells]
    if text := "".join(caption for _, caption in cells):
        from clipset.publish.lettering import Lettering  # Slow to import, and a card has no text.

        lettering = Lettering(text, FONT_SIZE)
        captions = [lettering.wrapped(caption, width) for _, caption in cells]
    pitch = (width + MARGIN, height + MARGIN + LINE * max(map(len, captions)))
    columns = min(columns, len(cells))
    size = (MARGIN + columns * pitch[0], MARGIN + -(-len(cells) // columns) * pitch[1])
    sheet = Image.new("RGB", size, BACKGROUND)
    for number, (image, lines) in enumerate(zip(images, captions, strict=True)):
        row, column = divmod(number, columns)
        left, top = MARGIN + column * pitch[0], MARGIN + row * pitch[1]
        sheet.paste(ImageOps.pad(image, (width, max(1, height)), color=BACKGROUND), (left, top))
        for line_number, line in enumerate(lines, 1):
            lettering.draw(sheet, line, left, left + width, top + height + LINE * line_number, INK)
    return sheet


def previewed(reference: str) -> Previewed:
    if "@" not in reference and (workspace := dataset_named(reference)):
        take_up_pulled(workspace)
        if not (workspace.release / INFO).is_file():
            return _prepared(workspace)
    return Previewed.of(release_of(reference))


def _prepared(workspace: Workspace) -> Previewed:
    """Every prepared clip, labelled or not. Withheld answers stay out, as in a release."""
    dataset, prepared = workspace.dataset, PreparedDataset.open(workspace)
    if not (items := prepared.labelled(prepared.entries)):
        raise ClipsetError(f"{workspace.name} has no clips yet. Add videos, and build again.")
    notice(f"{workspace.name} has no release yet, so these are its prepared clips.")
    questions = [
        replace(asked.question, split=asked.question.split or item.split)
        for item in items
        for asked in prepared.annotations[item.clip_id].asked.values()
    ]
    return Previewed(
        rows=public_rows([manifest_row(item, dataset, canary="") for item in items], dataset),
        questions=[
            replace(q, answer=None) if q.split in dataset.withheld else q for q in questions
        ],
        tasks=list(dataset.tasks),
        withheld=dataset.withheld,
        pictures=lambda rows: {
            row.clip_id: (workspace.prepared / picture_of(row)).read_bytes() for row in rows
        },
        unanswered="no label yet",
    )
