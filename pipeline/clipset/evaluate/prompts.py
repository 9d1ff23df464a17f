"""What a model is asked and shown. A prompt never includes an id, a source or a licence."""

import io
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from PIL import Image

from clipset.answers import ANSWER_TYPES, type_of
from clipset.base import files
from clipset.base.text import suggest
from clipset.base.tiles import PLAIN_TILES, TileStyle, encoded, filmstrip, tiles_of
from clipset.errors import SettingsError
from clipset.evaluate.models import Medium
from clipset.evaluate.setup import Setup
from clipset.records import UNCLEAR, Question
from clipset.release.info import Filter, Making, ReleaseInfo, TaskInfo
from clipset.release.manifest import (
    MEDIA_FIELDS,
    ManifestRow,
    media_digest,
)
from clipset.release.reader import MediaBytes

if TYPE_CHECKING:
    from clipset.records.settings import Dataset

Item = TypeVar("Item")
TILE_QUALITY = 95
POSITIONAL = re.compile(r"\b(?:all|none|both|neither|any) of (?:the above|these|them)\b", re.I)
NAMES_LETTERS = re.compile(r"\b[A-H] (?:and|or|nor|&) [A-H]\b")


class Showing(NamedTuple):
    """How one clip is shown."""

    medium: Literal["image", "video"]
    number: int
    description: str
    """It completes the sentence "Clip 1 is ..."."""


def clip_name(place: int) -> str:
    """The name of the clip at this place of `clip_ids`."""
    return f"Clip {place + 1}"


def introduce(showings: Sequence[Showing]) -> str:
    """Say which media show which clip, so that the text is clear also without headings."""
    lines, before = [f"This question is about {len(showings)} clips."], Counter[str]()
    for place, (medium, number, description) in enumerate(showings):
        first, last = before[medium] + 1, before[medium] + number
        where = f"{medium} {first}" if number == 1 else f"{medium}s {first} to {last}"
        lines.append(f"{clip_name(place)} ({where}) is {description}.")
        before[medium] = last
    return "\n".join(lines)


def introduce_unseen(clips: int) -> str:
    *names, last = map(clip_name, range(clips))
    return (
        f"This question is about {', '.join(names)} and {last}, which you cannot see. "
        "Make your best guess."
    )


def thinned(items: list[Item], most: int | None) -> list[Item]:
    """The items at the centres of `most` equal parts of the list, or all if there are no more."""
    if most is None or len(items) <= most:
        return items
    return [items[(2 * part + 1) * len(items) // (2 * most)] for part in range(most)]


def for_each_clip(setup: Setup, rows: Sequence[ManifestRow]) -> Setup:
    """The setup for each of a question's clips, with that clip's share of `max_frames`.

    A photo, or the frame of a point or a box, always stays. The videos share the rest equally.
    """
    stills = sum(row.is_one_picture for row in rows)
    if setup.max_frames is None or len(rows) in (1, stills):
        return setup
    share = (setup.max_frames - stills) // (len(rows) - stills)
    return setup.model_copy(update={"max_frames": max(1, share)})


def frames_to_decode(setup: Setup, rows: Sequence[ManifestRow]) -> list[int]:
    """How many frames to decode for each of a question's clips. 0 where none is decoded."""
    most = for_each_clip(setup, rows).max_frames

    def count(row: ManifestRow) -> int:
        by_rate = setup.frame_rate and max(1, round(setup.frame_rate * (row.duration_sec or 0)))
        return int(min(filter(None, (most, by_rate))))

    return [
        count(row) if "video" in fields_for(row, setup) and setup.decodes else 0 for row in rows
    ]


@dataclass(frozen=True)
class Benchmark:
    """The part of a release that decides its prompts."""

    tasks: dict[str, TaskInfo]
    context: list[str]
    grid: tuple[int, int]
    listed: Sequence[Question] = field(default=(), repr=False)
    """Every question of the release."""
    authorship: Sequence[Making] = field(default=(), repr=False)
    filters: Sequence[Filter] = field(default=(), repr=False)
    tile_style: TileStyle = PLAIN_TILES

    @classmethod
    def of(
        cls,
        described: "ReleaseInfo | Dataset",
        listed: Sequence[Question] = (),
        authorship: Sequence[Making] = (),
        filters: Sequence[Filter] = (),
    ) -> "Benchmark":
        tasks = {name: TaskInfo.model_validate(task) for name, task in described.tasks.items()}
        grid, style = described.media.grid, described.media.tile_style
        return cls(tasks, described.context, grid, listed, authorship, filters, style)

    @cached_property
    def task_names(self) -> list[str]:
        listed_tasks = (question.task for question in self.listed)
        return list(dict.fromkeys([*self.tasks, *listed_tasks]))

    @cached_property
    def has_places(self) -> bool:
        """Whether a question asks for a point or a box, so that a run needs a convention."""
        kinds = (ANSWER_TYPES.get(question.answer_type) for question in self.listed)
        return any(kind and kind.needs_frame for kind in kinds)

    def questions(self, rows: Iterable[ManifestRow]) -> list[Question]:
        clips = {row.clip_id for row in rows}
        return [question for question in self.listed if question.clip_id in clips]

    def prompt(self, question: Question, rows: Sequence[ManifestRow], setup: Setup) -> str:
        """`rows` are those of the question's clips, in order."""
        question, (row, *other_rows) = as_shown(question, setup), rows
        setup = for_each_clip(setup, rows)
        context = [
            f"{f'{clip_name(place)}, ' if other_rows else ''}{name}: {clip[name]}"
            for place, clip in enumerate(rows)
            for name in self.context
            if setup.include_context and clip.get(name)
        ]
        if other_rows:
            shown = self._lineup(rows, question, setup)
        else:
            shown = " ".join(
                filter(None, [self.introduction(row, setup), _times(row, question, setup)])
            )
        must_guess = setup.is_blind and not setup.invites_unclear
        asked = wording(question, explained=setup.require_explanation, must_guess=must_guess)
        return "\n\n".join(filter(None, [shown, *context, asked]))

    def digests(
        self, question: Question, rows: Sequence[ManifestRow], setup: Setup
    ) -> tuple[str, str]:
        """Digests of the media and of the prompt. A result is valid while both stay the same."""
        sums = [
            sha256 or path
            for clip in rows
            for path, sha256 in clip.media(
                fields_for(clip, setup) if setup.modality else MEDIA_FIELDS
            )
        ]
        if setup.decodes and not setup.is_blind:
            # The frames and their times follow from the video, whose checksum is among the sums.
            ablation = None if setup.alters_pictures else setup.ablation
            as_video = {"modality": "video", "max_frames": None, "ablation": ablation}
            setup = setup.model_copy(update=as_video)
        prompt = self.prompt(question, rows, setup)
        return media_digest(sums), files.digest(prompt)[:16]

    def pictures(self, rows: Sequence[ManifestRow], setup: Setup) -> int | None:
        """How many separate pictures a question shows. None if that takes decoding, or is moot."""
        if setup.modality not in ("frames", "tiles") or setup.is_blind or setup.decodes:
            return None
        return sum(self._showing(row, for_each_clip(setup, rows)).number for row in rows)

    def media(self, row: ManifestRow, stored: MediaBytes, setup: Setup) -> list[Medium]:
        fields = fields_for(row, setup)
        if not fields:
            return []
        paths = row[fields[0]]
        shown = [stored[path] for path in (paths if isinstance(paths, list) else [paths])]
        shown = shown[:1] if row.is_one_picture else self._of_video(row, shown, setup)
        if setup.ablation == "blank_pictures":
            shown = list(map(_blank, shown))
        return [(_mime(data), data) for data in shown]

    def _of_video(self, row: ManifestRow, shown: list[bytes], setup: Setup) -> list[bytes]:
        """A video's stored media, thinned and ablated as the setup says."""
        rearranges = setup.ablation in ("single_frame", "shuffled_frames")
        if fields_for(row, setup) == ("filmstrip",) and (
            setup.modality != "filmstrip" or rearranges
        ):
            shown = self._tiles(shown[0])
        shown = thinned(shown, setup.max_frames)
        if setup.ablation == "single_frame":
            shown = [shown[len(shown) // 2]]
        elif setup.ablation == "shuffled_frames":
            shown = _shuffled(shown, row.clip_id)
            shown = [self._strip(shown)] if setup.modality == "filmstrip" else shown
        return shown

    def introduction(self, row: ManifestRow, setup: Setup) -> str:
        if setup.is_blind:
            return "You cannot see what this question is about. Make your best guess."
        if row.is_one_picture:
            return ""
        if setup.ablation == "single_frame" or setup.max_frames == 1:
            return "The image is one frame from a video clip."
        if setup.modality == "video" and not setup.alters_pictures:
            return "Watch the video clip."
        if setup.modality == "filmstrip":
            grid = "{}x{} grid".format(*self.grid)
            return f"The image is a {grid} of frames from one video clip, {self._arrangement}."
        return "The images are frames from one video clip, in order."

    def _lineup(self, rows: Sequence[ManifestRow], question: Question, setup: Setup) -> str:
        """The introduction to a question about several clips."""
        if setup.is_blind:
            lines = [introduce_unseen(len(rows))]
        else:
            lines = [introduce([self._showing(row, setup) for row in rows])]
            if type_of(question).needs_frame:
                lines.append("Your answer is a place in the last image.")
        if times := _times(rows[0], question, setup):
            lines.append(f"Times refer to {clip_name(0)}. {times}")
        return "\n".join(lines)

    def _showing(self, row: ManifestRow, setup: Setup) -> Showing:
        """What `media` gives for this row, told without reading the media."""
        if row.is_one_picture:
            return Showing("image", 1, "a single picture")
        if setup.ablation == "single_frame" or setup.max_frames == 1:
            return Showing("image", 1, "one frame from a video")
        (shown,), (across, down) = fields_for(row, setup), self.grid
        if shown == "video":
            return Showing("video", 1, "a video")
        if setup.modality == "filmstrip":
            grid = f"a {across}x{down} grid of frames from a video, {self._arrangement}"
            return Showing("image", 1, grid)
        count = len(row.frames or ()) if shown == "frames" else across * down
        count = min(count, setup.max_frames or count)
        return Showing("image", count, "a series of frames from a video, in order")

    @property
    def _arrangement(self) -> str:
        gaps = ", with white gaps between them" if self.tile_style.gap else ""
        numbers = ", each with its number above it" if self.tile_style.numbered else ""
        return f"in reading order{gaps}{numbers}"

    def _tiles(self, strip: bytes) -> list[bytes]:
        return [
            _jpeg(tile)
            for tile in tiles_of(Image.open(io.BytesIO(strip)), self.grid, self.tile_style)
        ]

    def _strip(self, tiles: list[bytes]) -> bytes:
        return _jpeg(
            filmstrip(
                [Image.open(io.BytesIO(tile)) for tile in tiles], self.grid[0], self.tile_style
            )
        )


def wording(question: Question, *, explained: bool = False, must_guess: bool = False) -> str:
    """The question and how to answer it. With `must_guess`, the model may not abstain."""
    in_doubt = (
        "Answer even if you must guess." if must_guess else f"If you cannot tell, give {UNCLEAR}."
    )
    first = "Explain what you see in a sentence or two, then give" if explained else "Give"
    parts = [
        question.question,
        f"Rules: {question.rules}" if question.rules else "",
        f"{type_of(question).instruction(question)}{first} your answer between <answer> and "
        f"</answer>. {in_doubt}",
    ]
    return "\n\n".join(filter(None, parts))


def can_move(question: Question) -> bool:
    """Whether shuffling the options may give the right one another place."""
    names_letters = any(map(NAMES_LETTERS.search, question.options or ()))
    return not (names_letters or POSITIONAL.search(str(question.answer)))


def as_shown(question: Question, setup: Setup) -> Question:
    """The question with the setup's convention for coordinates, and its order of options.

    An option such as "none of the above" keeps its place. If one names letters, none moves.
    """
    if setup.coordinates:
        question = replace(question, coordinates=setup.coordinates)
    if setup.inspect_prompt:
        question = replace(question, lettered=True)
    options = list(question.options or ())
    seeds: list[int | None] = [] if setup.option_seed is None else [setup.option_seed]
    if setup.ablation == "shuffled_options":
        seeds.append(None)
    if not (seeds and options) or any(map(NAMES_LETTERS.search, options)):
        return question
    for seed in seeds:
        free = [option for option in options if not POSITIONAL.search(option)]
        moved = iter(_shuffled(free, f"{question.question_id}:{seed}", always=seed is None))
        options = [option if POSITIONAL.search(option) else next(moved) for option in options]
    return replace(question, options=options)


def _times(row: ManifestRow, question: Question, setup: Setup) -> str:
    if not type_of(question).needs_time or row.is_one_picture:
        return ""
    shown = {"frames": question.frame_times, "filmstrip": question.tile_times}
    times = [time for field in fields_for(row, setup) for time in shown.get(field, ())]
    times = thinned(times, setup.max_frames)
    times = [times[len(times) // 2]] if times and setup.ablation == "single_frame" else times
    duration = f"The clip lasts {round(row['duration_sec'], 2):g} seconds."
    if not times:
        return duration
    listed = ", ".join(f"{round(time, 2):g}" for time in times)
    return f"{duration} The {'frames are' if len(times) > 1 else 'frame is'} at {listed} seconds."


def fields_for(row: ManifestRow, setup: Setup) -> tuple[str, ...]:
    """The media field that a setup reads, if any."""
    if setup.is_blind:
        return ()
    if row.image:
        return ("image",)
    if row.is_photo:
        return ("filmstrip",)
    if setup.decodes:
        return ("video",)
    if setup.modality == "video" and setup.alters_pictures:
        return ("frames",) if row.frames else ("filmstrip",)
    return ("filmstrip" if setup.modality == "tiles" else str(setup.modality),)


def _shuffled(items: list[Item], seed: str, *, always: bool = True) -> list[Item]:
    """A shuffled copy. With `always`, its order differs from the original, if that is possible."""
    rng, order = random.Random(seed), list(range(len(items)))
    rng.shuffle(order)
    while always and len(order) > 1 and order == sorted(order):
        rng.shuffle(order)
    return [items[position] for position in order]


def _jpeg(image: Image.Image) -> bytes:
    return encoded(image, "JPEG", quality=TILE_QUALITY)


def _blank(picture: bytes) -> bytes:
    """A black picture of the same size, which costs a model as many tokens."""
    return _jpeg(Image.new("RGB", Image.open(io.BytesIO(picture)).size))


def _mime(data: bytes) -> str:
    if data[4:8] == b"ftyp":
        return "video/mp4"
    return "image/png" if data.startswith(b"\x89PNG") else "image/jpeg"


def breakdowns_by(
    benchmark: Benchmark, rows: list[ManifestRow], by: Sequence[str], flag: str = "--by"
) -> dict[str, Callable[[Question], str | None]]:
    """For each tag in `by`, or for every tag, a function that gives a question's value."""
    row_of = {row.clip_id: row for row in rows}
    tags = sorted({tag for question in benchmark.questions(rows) for tag in question.tags})
    known = [*tags, *benchmark.context, "source", "split", "task", "answer_type"]

    def value(name: str, question: Question) -> str | None:
        if name in tags:
            return question.tags.get(name)
        if name == "answer_type" or (name == "task" and name not in benchmark.context):
            return str(getattr(question, name))
        return row_of[question.clip_id].get(name)

    for name in set(by).difference(known):
        raise SettingsError(
            f"{flag}: there is no tag '{name}'.{suggest(name, known)} Use {', '.join(known)}."
        )
    return {name: partial(value, name) for name in by or tags}
