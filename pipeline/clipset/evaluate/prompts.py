"""What a model is asked, and shown. No id, source or licence has a way in."""

import io
import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL import Image

from clipset.answers import Parsed, type_of
from clipset.base import files
from clipset.base.tiles import encoded, filmstrip, tiles_of
from clipset.evaluate.setup import Setup
from clipset.records import UNCLEAR, Question, Row
from clipset.release.info import ReleaseInfo, TaskInfo
from clipset.release.manifest import MEDIA_FIELDS, media_of, question_in
from clipset.release.reader import MediaBytes

if TYPE_CHECKING:
    from clipset.config import Dataset

TILE_QUALITY = 95
Asked = Question | str
"""A question, or the name of the task that puts one to every clip."""

Medium = tuple[str, bytes]
"""A MIME type and the file."""


@dataclass(frozen=True)
class Benchmark:
    """The part of a release that decides its prompts."""

    tasks: dict[str, TaskInfo]
    context: list[str]
    grid: tuple[int, int]

    @classmethod
    def of(cls, described: "ReleaseInfo | Dataset") -> "Benchmark":
        tasks = {name: TaskInfo.model_validate(task) for name, task in described.tasks.items()}
        return cls(tasks, described.context, described.media.grid)

    def questions(self, rows: Iterable[Row]) -> list[Question]:
        return [self.question(row, task) for row in rows for task in self.tasks]

    def question(self, row: Row, task: Asked) -> Question:
        return task if isinstance(task, Question) else question_in(row, task, self.tasks[task])

    def chance(self, row: Row, task: Asked) -> float:
        question = self.question(row, task)
        return type_of(question).chance(question)

    def parse(self, reply: str, row: Row, task: Asked, setup: Setup) -> Parsed:
        question = self.question(row, task)
        return type_of(question).parse(reply, question, explained=setup.require_explanation)

    def prompt(self, row: Row, task: Asked, setup: Setup) -> str:
        known = [
            f"{name}: {row[name]}"
            for name in self.context
            if setup.include_context and row.get(name)
        ]
        asked = wording(self.question(row, task), explained=setup.require_explanation)
        return "\n\n".join(filter(None, [self._introduction(row, setup), *known, asked]))

    def digests(self, row: Row, task: Asked, setup: Setup) -> tuple[str, str]:
        """Of the media and of the prompt. A result holds only while both stay the same."""
        fields = fields_for(row, setup) if setup.modality else MEDIA_FIELDS
        sums = [sha256 or path for path, sha256 in media_of(row, fields)]
        return files.digest(sums)[:16], files.digest(self.prompt(row, task, setup))[:16]

    def media(self, row: Row, stored: MediaBytes, setup: Setup) -> list[Medium]:
        fields = fields_for(row, setup)
        if not fields:
            return []
        paths = row[fields[0]]
        shown = [stored[path] for path in (paths if isinstance(paths, list) else [paths])]
        if fields == ("filmstrip",) and (setup.modality == "tiles" or setup.ablation):
            shown = self._tiles(shown[0])
        if setup.ablation == "single_frame":
            shown = [shown[len(shown) // 2]]
        elif setup.ablation == "shuffled_frames":
            shown = _shuffled(shown, row["clip_id"])
            shown = [self._strip(shown)] if setup.modality == "filmstrip" else shown
        return [(_mime(data), data) for data in shown]

    def _introduction(self, row: Row, setup: Setup) -> str:
        if setup.is_blind:
            return "You cannot see what this question is about. Make your best guess."
        if row.get("image"):
            return ""
        if setup.ablation == "single_frame":
            return "The image is one frame from a video clip."
        if setup.modality == "video" and not setup.ablation:
            return "Watch the video clip."
        if setup.modality == "filmstrip":
            return (
                "The image is a {}x{} grid of frames from one video clip, in reading order.".format(
                    *self.grid
                )
            )
        return "The images are frames from one video clip, in order."

    def _tiles(self, strip: bytes) -> list[bytes]:
        return [_jpeg(tile) for tile in tiles_of(Image.open(io.BytesIO(strip)), self.grid)]

    def _strip(self, tiles: list[bytes]) -> bytes:
        return _jpeg(filmstrip([Image.open(io.BytesIO(tile)) for tile in tiles], self.grid[0]))


def wording(question: Question, *, explained: bool = False) -> str:
    """The part of a prompt that is the same whatever the model is shown."""
    first = "Explain what you see in a sentence or two, then give" if explained else "Give"
    parts = [
        question.question,
        f"Rules: {question.rules}" if question.rules else "",
        f"{type_of(question).instruction(question)}{first} your answer between <answer> and "
        f"</answer>. If you cannot tell, give {UNCLEAR}.",
    ]
    return "\n\n".join(filter(None, parts))


def fields_for(row: Row, setup: Setup) -> tuple[str, ...]:
    """The media field that a setup reads, if any."""
    if setup.is_blind:
        return ()
    if row.get("image"):
        return ("image",)
    if setup.modality == "video" and setup.ablation:
        return ("frames",) if row.get("frames") else ("filmstrip",)
    return ("filmstrip" if setup.modality == "tiles" else str(setup.modality),)


def _shuffled(images: list[bytes], seed: str) -> list[bytes]:
    """Never the original order, if there is another."""
    rng, order = random.Random(seed), list(range(len(images)))
    while len(order) > 1 and order == sorted(order):
        rng.shuffle(order)
    return [images[position] for position in order]


def _jpeg(image: Image.Image) -> bytes:
    return encoded(image, "JPEG", quality=TILE_QUALITY)


def _mime(data: bytes) -> str:
    if data[4:8] == b"ftyp":
        return "video/mp4"
    return "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"
