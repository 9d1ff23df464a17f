"""The `examples` config: its columns, and checking it against the rest of a release."""

import hashlib
import io
from collections.abc import Iterator
from functools import cached_property

from PIL import Image

from clipset.answers import type_of
from clipset.answers.choice import LETTERS
from clipset.base.tiles import tiles_of
from clipset.media.inspect import read_back
from clipset.records import Row
from clipset.records.names import TAG_PREFIX
from clipset.records.question import Showable
from clipset.release.info import QUESTIONS, ReleaseInfo
from clipset.release.manifest import ManifestRow
from clipset.release.questions import clip_ids_in, question_of
from clipset.release.reader import Release, read_shard

CONFIG = "examples"
COLUMNS = (
    "question_id", "prompt", "images", "target", "alternatives", "answer_type", "task", "group",
    "clip_ids", "canary",
)  # fmt: skip
CARD_HEADING = "## Evaluate without clipset"
THUMBNAIL_SIZE, MOST_GREY_LEVELS_APART = (8, 8), 4


def modality_of(info: ReleaseInfo) -> Showable:
    """How the examples show a clip: in the dataset's default way, but never as a video."""
    if info.modality == "video":
        return "frames" if info.media.frames else "filmstrip"
    return info.modality or "filmstrip"


def tag_columns(info: ReleaseInfo) -> dict[str, str]:
    """The column of each tag. A tag that has the name of another column gets a prefix."""
    return {tag: TAG_PREFIX + tag if tag in COLUMNS else tag for tag in info.tags}


def fields_of(line: Row, info: ReleaseInfo) -> Row:
    """An example without its prompt and images, from its line of questions.jsonl."""
    question = question_of(line, info)
    target, alternatives = None, list(question.alternatives)
    if question.answer is not None:
        target = type_of(question).target(question)
        if question.lettered:
            # The right option may be listed twice.
            options = zip(LETTERS, question.options or (), strict=False)
            alternatives += [letter for letter, text in options if text == question.answer][1:]
    return {
        **{name: line[name] for name in ("question_id", "answer_type", "task", "group", "canary")},
        "target": target,
        "alternatives": alternatives,
        "clip_ids": clip_ids_in(line),
        **{column: line[tag] for tag, column in tag_columns(info).items()},
    }


def faults_in(release: Release, lines: list[Row]) -> Iterator[tuple[str, str]]:
    """Yield what is wrong with the examples, and the question or file that it concerns."""
    shards, pictures = release.shards(CONFIG), _Pictures(release)
    if not shards and f"config_name: {CONFIG}\n".encode() not in _card_of(release):
        return
    waiting = {line["question_id"]: line for line in lines}
    for shard in shards:
        try:
            for example, _ in read_shard(release.file(shard), fields=()):
                name = str(example["question_id"])
                line = waiting.pop(name, None)
                if line is None or not shard.startswith(f"{CONFIG}/{line['split']}-"):
                    yield "An example is there twice, or is not a question of its split", name
                    continue
                images = [image["bytes"] for image in example.pop("images")]
                # Later versions may word a prompt differently, so it is not made again here.
                asks_it = example.pop("prompt").endswith(line["prompt"])
                if not asks_it or example != fields_of(line, release.info):
                    yield f"{QUESTIONS} differs from the example", name
                if not pictures.show(images, clip_ids_in(line)):
                    yield "An example's images are not those of its clips", name
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            yield "Not readable as this release's Parquet", shard
    yield from (("Not in the examples' Parquet files", name) for name in waiting)


def _card_of(release: Release) -> bytes:
    """A release that was made before this config existed does not list it on its card."""
    return release.file("README.md").read_bytes()


class _Pictures:
    """The pictures by which the examples must show each clip."""

    def __init__(self, release: Release) -> None:
        self._release, self._modality = release, modality_of(release.info)
        self._row_of = {row.clip_id: row for row in release.rows}

    def show(self, images: list[bytes], clip_ids: list[str]) -> bool:
        """Whether these are the pictures of these clips, in order."""
        wanted = [one for clip_id in clip_ids for one in self._of_clip(self._row_of[clip_id])]
        return len(images) == len(wanted) and all(map(_matches, images, wanted))

    def _of_clip(self, row: ManifestRow) -> list[str | bytes]:
        """The SHA-256 of each stored picture, or the thumbnail of each tile."""
        if row.is_one_picture:
            field = "image" if row.image else "filmstrip"
        elif self._modality == "tiles":
            return list(self._thumbnails[row.clip_id])
        else:
            field = self._modality
        return [str(sha256) for _, sha256 in row.media([field])]

    @cached_property
    def _thumbnails(self) -> dict[str, list[bytes]]:
        """A tile is encoded anew, so its bytes differ between versions of the JPEG library."""
        release, thumbnails = self._release, {}
        videos = [row for row in release.rows if not row.is_one_picture]
        for row, media in release.with_media(videos, ["filmstrip"]):
            strip = Image.open(io.BytesIO(media[str(row.filmstrip)]))
            tiles = tiles_of(strip, release.info.media.grid, release.info.media.tile_style)
            thumbnails[row.clip_id] = list(map(_thumbnail, tiles))
        return thumbnails


def _matches(image: bytes, wanted: str | bytes) -> bool:
    if isinstance(wanted, str):
        return hashlib.sha256(image).hexdigest() == wanted
    reading = read_back("tile.jpg", image)
    if reading.fault or reading.extras:
        return False
    levels = zip(_thumbnail(Image.open(io.BytesIO(image))), wanted, strict=True)
    return all(abs(found - true) <= MOST_GREY_LEVELS_APART for found, true in levels)


def _thumbnail(picture: Image.Image) -> bytes:
    return picture.convert("L").resize(THUMBNAIL_SIZE, Image.Resampling.BOX).tobytes()
