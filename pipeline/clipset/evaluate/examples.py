"""Choosing a release's rows, and turning them into examples for a model."""

import math
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import Any

from clipset.answers import Parsed, type_of
from clipset.base import files
from clipset.base.text import count, some, suggest
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.frames import FrameCache
from clipset.evaluate.models import Medium, chat_part
from clipset.evaluate.prompts import (
    Benchmark,
    as_shown,
    breakdowns_by,
    clip_name,
    fields_for,
    for_each_clip,
    frames_to_decode,
)
from clipset.evaluate.setup import Ablation, Modality, Options, Setup
from clipset.project.releases import open_release
from clipset.records import Question
from clipset.release.manifest import ManifestRow, task_questions
from clipset.release.reader import MediaBytes, Release

DEFAULT_QUESTION = "Which label fits this clip?"


class Swaps:
    """Finds, for a clip, a clip of another group that fits the same prompt.

    The choice depends only on the clip and its split, so every model is shown the same pictures.
    """

    def __init__(self, rows: Iterable[ManifestRow]) -> None:
        alike: dict[object, dict[str, list[ManifestRow]]] = defaultdict(lambda: defaultdict(list))
        for row in sorted(rows, key=lambda row: row.clip_id):
            alike[_kind(row)][_group(row)].append(row)
        self._groups = {kind: list(groups.values()) for kind, groups in alike.items()}

    def for_clips(self, rows: Sequence[ManifestRow]) -> list[ManifestRow]:
        """A replacement for each of a question's clips. Empty if one of them has none."""
        own_groups, chosen = set(map(_group, rows)), []
        for row in rows:
            groups, rng = self._groups[_kind(row)], random.Random(row.clip_id)
            drawn = rng.sample(groups, min(len(groups), len(own_groups) + 1))
            others = [clips for clips in drawn if _group(clips[0]) not in own_groups]
            if not others:
                return []
            chosen.append(rng.choice(others[0]))
        return chosen


def _kind(row: ManifestRow) -> object:
    return row.split, row.is_one_picture, len(row.frames or ())


def _group(row: ManifestRow) -> str:
    return str(row.group or row.clip_id)


@dataclass(frozen=True)
class Example:
    """One question, as a model is asked it."""

    question: Question = field(repr=False)
    prompt: str
    media: list[Medium] = field(repr=False)
    """The media of all its clips, in order."""
    rows: Sequence[ManifestRow] = field(repr=False)
    setup: Setup = field(repr=False)
    benchmark: Benchmark = field(repr=False)
    format_reward_weight: float = field(default=0, repr=False)
    headings: Mapping[int, str] = field(default_factory=dict, repr=False)
    """With several clips: the name of each, by the place in `media` at which it starts."""

    @classmethod
    def of(
        cls,
        benchmark: Benchmark,
        question: Question,
        rows: Sequence[ManifestRow],
        setup: Setup,
        stored: MediaBytes,
        format_reward_weight: float = 0,
        swapped: Sequence[ManifestRow] = (),
        cache: FrameCache | None = None,
    ) -> "Example":
        """With `swapped`, the media of those rows is shown in place of the question's own."""
        posed, described, shown, plain = question, rows, swapped or rows, setup
        if any(counts := frames_to_decode(setup, rows)):
            # From here on, the decoded frames stand for the stored ones.
            plain = setup.model_copy(update={"decodes": False, "max_frames": None})
            stored, cache = dict(stored), cache or FrameCache()
            described, times = _with_decoded(rows, counts, stored, cache)
            shown = _with_decoded(swapped, counts, stored, cache)[0] if swapped else described
            posed = replace(question, frame_times=times[0])
        media: list[Medium] = []
        headings = {}
        for place, clip in enumerate(shown):
            if len(rows) > 1 and not setup.is_blind:
                headings[len(media)] = f"{clip_name(place)}:"
            media += benchmark.media(clip, stored, for_each_clip(plain, rows))
        prompt = benchmark.prompt(posed, described, plain)
        return cls(question, prompt, media, rows, setup, benchmark, format_reward_weight, headings)

    @classmethod
    def on_disk(
        cls,
        benchmark: Benchmark,
        question: Question,
        rows: Sequence[ManifestRow],
        setup: Setup,
        root: Path = Path(),
        cache: FrameCache | None = None,
    ) -> "Example":
        """The example that a release would give, from clips whose files lie below `root`."""
        stored: dict[str, bytes] = {}
        for row in rows:
            if not (media := dict(row.media(fields := fields_for(row, setup)))) and fields:
                raise SettingsError(f"The dataset has no {fields[0]}. Choose another --modality.")
            stored |= {path: (root / path).read_bytes() for path in media}
        return cls.of(benchmark, question, rows, setup, stored, cache=cache)

    @property
    def clip_id(self) -> str:
        """The first of `clip_ids`."""
        return self.question.clip_id

    @property
    def task(self) -> str:
        return self.question.task

    @property
    def answer(self) -> str | None:
        """The true answer. None if the release withholds it."""
        return self.question.answer

    @property
    def row(self) -> ManifestRow:
        return self.rows[0]

    @property
    def question_id(self) -> str:
        return self.question.question_id

    @property
    def clip_ids(self) -> list[str]:
        return self.question.clip_ids

    @property
    def choices(self) -> list[str]:
        """The options, in the order in which the prompt shows them."""
        return list(as_shown(self.question, self.setup).options or ())

    @property
    def parts(self) -> list[str | Medium]:
        """All that the model is given, in order: each clip's heading and media, then the prompt."""
        parts: list[str | Medium] = []
        for place, medium in enumerate(self.media):
            parts += [self.headings[place], medium] if place in self.headings else [medium]
        return [*parts, self.prompt]

    @property
    def counts_pixels(self) -> bool:
        return self.setup.coordinates == "pixels" and type_of(self.question).needs_frame

    @property
    def messages(self) -> list[dict[str, Any]]:
        """The parts, as messages for OpenAI's chat API."""
        return [{"role": "user", "content": list(map(chat_part, self.parts))}]

    def parse(self, reply: str) -> Parsed:
        shown = as_shown(self.question, self.setup)
        return type_of(shown).parse(reply, shown, explained=self.setup.require_explanation)

    def reward(self, reply: str) -> float:
        """1 for the right answer, plus `format_reward_weight` for a well-formed reply."""
        if self.answer is None:
            raise ClipsetError(
                f"The answer to {self.clip_id} is withheld. Only the dataset's owner can score it."
            )
        parsed = self.parse(reply)
        right = type_of(self.question).mark(parsed.value, self.question).right
        return right + self.format_reward_weight * parsed.well_formed


def _with_decoded(
    rows: Sequence[ManifestRow], counts: Sequence[int], stored: MediaBytes, cache: FrameCache
) -> tuple[list[ManifestRow], list[list[float]]]:
    """The rows with decoded frames, which are added to `stored`, and the times of those frames."""
    decoded, times = [], []
    for row, number in zip(rows, counts, strict=True):
        frames = cache.frames(row.clip_id, stored[str(row.video)], number) if number else []
        jpegs = {
            f"{row.clip_id} at {frame.time} #{n}": frame.jpeg for n, frame in enumerate(frames)
        }
        stored |= jpegs
        decoded.append(ManifestRow(row, frames=list(jpegs)) if number else row)
        times.append([frame.time for frame in frames])
    return decoded, times


def load(
    release: str | Path | None = None,
    *,
    version: str | None = None,
    data_dir: str | Path | None = None,
    **options: Any,
) -> list[Example]:
    """Load exactly the version asked for and verify its checksums, or raise a ClipsetError.

    Args:
        release: A dataset's name, a release's folder, or "owner/name@VERSION".
        version: The version that the release must have.
        data_dir: In place of `release`, a folder that may hold just a manifest and its frames.
        options: The options of `clipset eval` that choose questions and what is shown, such as
            `task`, `split`, `modality`, `frames`, `fps`, `only`, `max_examples` and `seed`.

    Example:
        >>> for example in clipset.load("me/my-eval@1.0.0", modality="frames"):
        ...     reply = my_model(example.prompt, example.media)
    """
    chosen = Options.parse(**options)
    if (release is None) == (data_dir is None):
        raise SettingsError("Give either a release or `data_dir`.")
    reference = data_dir or release or ""
    version = version and version.removeprefix("v")
    if version and not data_dir and "@" not in str(reference) and not Path(reference).is_dir():
        reference = f"{reference}@{version}"
    opened = open_release(reference)
    if version and opened.info.version != version:
        raise ClipsetError(f"{reference} holds version {opened.info.version}, not {version}.")
    return list(Selection(opened, chosen).examples())


class Selection:
    def __init__(self, release: Release, options: Options) -> None:
        self._release, self._options = release, options
        self.benchmark = benchmark_of(release, options.question)
        rows = release.rows_of(options.split)
        self._row_of = {row.clip_id: row for row in rows}
        self.questions = self._choose(self.benchmark.questions(rows))
        self._of_clip: dict[str, list[Question]] = defaultdict(list)
        for question in self.questions:
            self._of_clip[question.clip_id].append(question)
        self.rows = [row for row in rows if row.clip_id in self._of_clip]
        self._other_rows = _following_rows(self.questions, rows)
        self._shown = [*self.rows, *self._other_rows.values()]
        self.setup = setup_for(self.benchmark, self._shown, release.info.modality, options)
        most_clips = max(len(question.clip_ids) for question in self.questions)
        if options.frames and options.frames < most_clips:
            raise SettingsError(
                f"`frames` is {options.frames}, but a question shows {most_clips} clips, and each "
                f"needs a picture. Give {most_clips} or more."
            )
        shares = (for_each_clip(self.setup, self._rows_of(q)).max_frames for q in self.questions)
        tiles = math.prod(self.benchmark.grid)
        if self.setup.modality == "tiles" and options.frames and max(filter(None, shares)) > tiles:
            raise SettingsError(
                f"`frames` is {options.frames}, but a filmstrip has {tiles} tiles. "
                "Choose the modality frames."
            )

    def __len__(self) -> int:
        return len(self.questions)

    def samples(self) -> dict[str, int]:
        """How many questions were chosen from each task of which some were left out."""
        chosen = Counter(question.task for question in self.questions)
        offered = Counter(q.task for q in self.benchmark.questions(list(self._row_of.values())))
        return {task: number for task, number in chosen.items() if number < offered[task]}

    def ablations(self) -> list[Ablation]:
        """The ablations that would change what the model is shown."""
        has_letters = any(question.lettered for question in self.questions)
        of_options: list[Ablation] = ["shuffled_options"] if has_letters else []
        if self.setup.is_blind:
            return of_options
        of_content: list[Ablation] = ["blank_pictures"]
        if any(self._swapped.values()):
            of_content.append("other_clip")
        if self.rows[0].image:
            return ["text_only", *of_content]
        if all(row.is_one_picture for row in self._shown) or self.setup.max_frames == 1:
            return ["text_only", *of_options, *of_content]
        return ["text_only", "single_frame", "shuffled_frames", *of_options, *of_content]

    def calls(self, ablations: Sequence[Ablation] = ()) -> int:
        return sum(1 for _ in self.planned(ablations))

    def planned(
        self, ablations: Sequence[Ablation] = ()
    ) -> Iterator[tuple[Question, list[ManifestRow], Setup]]:
        """The question, rows and setup of each example. No media is read."""
        setups = self._setups(ablations)
        for question in self.questions:
            for setup in setups:
                if self._applies(setup.ablation, question):
                    yield question, self._rows_of(question), setup

    def examples(self, ablations: Sequence[Ablation] = ()) -> Iterator[Example]:
        """Yield the examples one at a time, so that a large release need not fit in memory."""
        setups = self._setups(ablations)
        fields = dict.fromkeys(
            field for row in self._shown for setup in setups for field in fields_for(row, setup)
        )
        weight = self._options.format_reward_weight
        swaps = self._swapped if "other_clip" in ablations else {}
        cache = self._frame_cache(swaps)
        for question, rows, stored in self._with_media(fields, swaps):
            for setup in setups:
                if self._applies(setup.ablation, question):
                    swapped = swaps[question.question_id] if setup.ablation == "other_clip" else ()
                    yield Example.of(
                        self.benchmark, question, rows, setup, stored, weight, swapped, cache
                    )

    def _frame_cache(self, swaps: Mapping[str, list[ManifestRow]]) -> FrameCache:
        counts, reused = defaultdict(set), set(self._other_rows)
        for question in self.questions if self.setup.decodes else ():
            rows, swapped = self._rows_of(question), swaps.get(question.question_id, [])
            reused.update(row.clip_id for row in swapped)
            for row, number in zip([*rows, *swapped], cycle(frames_to_decode(self.setup, rows))):
                counts[row.clip_id].add(number)
        return FrameCache(counts, reused)

    def _setups(self, ablations: Sequence[Ablation]) -> list[Setup]:
        return [self.setup.model_copy(update={"ablation": name}) for name in (None, *ablations)]

    def _rows_of(self, question: Question) -> list[ManifestRow]:
        return [self._row_of[clip_id] for clip_id in question.clip_ids]

    @cached_property
    def _swapped(self) -> dict[str, list[ManifestRow]]:
        """The clips that the ablation `other_clip` shows, by the question's id."""
        swaps = Swaps(self._row_of.values())
        return {q.question_id: swaps.for_clips(self._rows_of(q)) for q in self.questions}

    def _applies(self, ablation: Ablation | None, question: Question) -> bool:
        if ablation == "other_clip":
            return bool(self._swapped[question.question_id])
        return ablation != "shuffled_options" or question.lettered

    def _with_media(
        self, fields: Collection[str], swaps: Mapping[str, list[ManifestRow]]
    ) -> Iterator[tuple[Question, list[ManifestRow], MediaBytes]]:
        """Yield each question with its rows, and the media of its clips and of their swaps.

        Those clips lie in different shards. So all but a question's first clip wait on disk.
        """
        early = self._other_rows | {row.clip_id: row for rows in swaps.values() for row in rows}
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for _, stored in self._release.with_media(list(early.values()), fields):
                for path, data in stored.items():
                    files.write(files.inside(folder, path), data)
            for row, stored in self._release.with_media(self.rows, fields):
                for question in self._of_clip[row.clip_id]:
                    others = self._rows_of(question)[1:]
                    needed = [*others, *swaps.get(question.question_id, ())]
                    paths = [path for other in needed for path, _ in other.media(fields)]
                    waiting = {path: files.inside(folder, path).read_bytes() for path in paths}
                    yield question, [row, *others], stored | waiting

    def _choose(self, questions: list[Question]) -> list[Question]:
        options, known = self._options, self.benchmark.task_names
        default_tasks = [known[0], *(task for task in known if task not in self.benchmark.tasks)]
        tasks = (
            known if options.task == ["all"] else list(dict.fromkeys(options.task or default_tasks))
        )
        for task in tasks:
            if task not in known:
                raise SettingsError(
                    f"There is no task '{task}'.{suggest(task, known)} "
                    f"The release has {', '.join(known)}."
                )
        chosen = [question for question in questions if question.task in tasks]
        if not chosen:
            raise SettingsError(
                f"The split '{options.split}' has no question of {', '.join(tasks)}."
            )
        chosen.sort(key=lambda question: tasks.index(question.task))
        if options.only:
            chosen = self._tagged(chosen, options.only)
        if options.min_difficulty is not None or options.max_difficulty is not None:
            chosen = _within_band(chosen, options.min_difficulty or 0, options.max_difficulty)
        if options.max_examples:
            chosen.sort(
                key=lambda question: files.digest(
                    options.seed, question.pair or question.key, question.task
                )
            )
        return chosen[: options.max_examples]

    def _tagged(self, questions: list[Question], conditions: list[str]) -> list[Question]:
        """The questions that have, for each tag that is named, one of the values named for it."""
        wanted = defaultdict(set)
        for condition in conditions:
            tag, equals, value = map(str.strip, condition.partition("="))
            if not equals:
                raise SettingsError(f"--only {condition}: write TAG=VALUE, such as source=lab.")
            wanted[tag].add(value)
        rows = list(self._row_of.values())
        for tag, value_of in breakdowns_by(self.benchmark, rows, list(wanted), "--only").items():
            known = sorted({str(value) for value in map(value_of, questions) if value is not None})
            for value in sorted(wanted[tag].difference(known)):
                raise SettingsError(
                    f"--only: no chosen question has {tag}={value}. They have {some(known)}."
                )
            questions = [q for q in questions if str(value_of(q)) in wanted[tag]]
        return questions


def typical_row(rows: list[ManifestRow]) -> ManifestRow:
    """Return a row that has every kind of media in the release. A photo's row does not."""
    return next((row for row in rows if not row.is_one_picture), rows[0])


def _following_rows(questions: list[Question], rows: list[ManifestRow]) -> dict[str, ManifestRow]:
    """The rows of the clips that follow another clip in one of the questions, by id."""
    needed = {clip_id for question in questions for clip_id in question.other_clip_ids}
    found = {row.clip_id: row for row in rows if row.clip_id in needed}
    if missing := sorted(needed - found.keys()):
        raise ClipsetError(
            f"A question shows the clip {missing[0]}, which is not in its split. "
            "Get the release again."
        )
    return found


def setup_for(
    benchmark: Benchmark, rows: list[ManifestRow], named: Modality | None, options: Options
) -> Setup:
    """How these rows are shown. `named` is the modality that the dataset prefers."""
    typical = typical_row(rows)
    modality = options.modality or default_modality(benchmark, named, typical, options)
    stored = len(typical.frames or ())
    decodes = modality == "frames" and bool(options.fps or (options.frames or 0) > stored)
    if decodes and not (typical.video or typical.is_one_picture):
        raise SettingsError(
            f"The dataset stores {count(stored, 'frame')} of each clip, and no video to take "
            "others from. Give fewer `frames` and no `fps`, or build it with video."
        )
    setup = Setup(
        modality=modality,
        frame_rate=options.fps if decodes else None,
        decodes=decodes and not typical.is_one_picture,
        max_frames=options.frames,
        include_context=options.include_context,
        require_explanation=options.require_explanation,
        option_seed=options.seed if options.shuffle_options else None,
        coordinates=options.coordinates if benchmark.has_places else None,
    )
    if lacking := [field for field in fields_for(typical, setup) if not typical.get(field)]:
        raise SettingsError(f"The dataset has no {lacking[0]}. Choose another `modality`.")
    return setup


def default_modality(
    benchmark: Benchmark, named: Modality | None, typical: ManifestRow, options: Options
) -> Modality:
    if options.fps and not options.frames and named == "video":
        return named
    if options.frames or options.fps:
        has_enough = not options.fps and (options.frames or 0) <= math.prod(benchmark.grid)
        return "tiles" if has_enough and (named == "tiles" or not typical.frames) else "frames"
    return named or ("filmstrip" if typical.filmstrip or typical.image else "frames")


def _within_band(questions: list[Question], low: float, high: float | None) -> list[Question]:
    high = 1 if high is None else high
    if kept := [q for q in questions if q.difficulty is not None and low <= q.difficulty <= high]:
        return kept
    rated = any(question.difficulty is not None for question in questions)
    fix = "Widen the band" if rated else "None has one yet: `clipset score --save` provides it"
    raise SettingsError(f"No question has a difficulty from {low:g} to {high:g}. {fix}.")


def with_lengths(questions: Iterable[Question], rows: Iterable[ManifestRow]) -> list[Question]:
    """A release's questions. Those about times get their clip's length from the manifest."""
    seconds = {row.clip_id: row.duration_sec for row in rows}
    return [
        replace(q, clip_seconds=q.clip_seconds or seconds.get(q.clip_id))
        if q.frame_times or q.tile_times
        else q
        for q in questions
    ]


def benchmark_of(release: Release, question: str | None = None) -> Benchmark:
    benchmark = Benchmark.of(
        release.info,
        with_lengths(release.questions, release.rows),
        release.info.authorship,
        release.info.filters,
    )
    if question and not release.is_bare:
        raise SettingsError("`question` is for a bare manifest. A release has its questions.")
    if release.is_bare:
        asked = {"question": question or DEFAULT_QUESTION}
        tasks = {name: task.model_copy(update=asked) for name, task in benchmark.tasks.items()}
        return replace(benchmark, tasks=tasks, listed=task_questions(release.rows, tasks))
    return benchmark
