"""Choosing a release's rows, and turning them into examples for a model."""

import base64
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from clipset import files
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.answers import Parsed
from clipset.evaluate.options import Ablation, Options, Setup
from clipset.evaluate.prompts import Exam, Medium, fields_for
from clipset.records import Row
from clipset.release.manifest import per_task
from clipset.release.reader import MediaBytes, Release, open_release
from clipset.text import suggest

DEFAULT_QUESTION = "Which label fits this clip?"


@dataclass(frozen=True)
class Example:
    """One question about one clip."""

    clip_id: str
    task: str
    prompt: str
    answer: str | None
    """None where the answers are withheld."""
    media: list[Medium] = field(repr=False)
    row: Row = field(repr=False)
    setup: Setup = field(repr=False)
    exam: Exam = field(repr=False)
    format_reward_weight: float = field(default=0, repr=False)

    @classmethod
    def of(
        cls,
        exam: Exam,
        row: Row,
        stored: MediaBytes,
        task: str,
        setup: Setup,
        format_reward_weight: float = 0,
    ) -> "Example":
        prompt, media = exam.prompt(row, task, setup), exam.media(row, stored, setup)
        return cls(
            row["clip_id"],
            task,
            prompt,
            row.get(task),
            media,
            row,
            setup,
            exam,
            format_reward_weight,
        )

    @property
    def choices(self) -> list[str]:
        return self.exam.tasks[self.task].choices

    @property
    def messages(self) -> list[dict[str, Any]]:
        """In the form of OpenAI's chat API."""
        parts: list[dict[str, Any]] = []
        for mime, data in self.media:
            kind = "video_url" if mime.startswith("video") else "image_url"
            parts.append(
                {
                    "type": kind,
                    kind: {"url": f"data:{mime};base64,{base64.b64encode(data).decode()}"},
                }
            )
        return [{"role": "user", "content": [*parts, {"type": "text", "text": self.prompt}]}]

    def parse(self, reply: str) -> Parsed:
        return self.exam.parse(reply, self.row, self.task, self.setup)

    def reward(self, reply: str) -> float:
        """1 for the right answer, plus `format_reward_weight` for a well-formed reply."""
        if self.answer is None:
            raise ClipsetError(
                f"The answer to {self.clip_id} is withheld. Only the dataset's owner can score it."
            )
        parsed = self.parse(reply)
        return (parsed.value == self.answer) + self.format_reward_weight * parsed.well_formed


def load(
    release: str | Path | None = None,
    *,
    version: str | None = None,
    data_dir: str | Path | None = None,
    **options: Any,
) -> list[Example]:
    """Exactly the version asked for, every checksum verified, or a ClipsetError.

    `release` is a dataset's name, a folder or "owner/name@VERSION". `data_dir` is a folder too,
    which may hold just a manifest.jsonl and its frames. For `options`, see `Options`.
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
        self.exam = exam_of(release, options.question)
        rows = release.rows_of(options.split)
        self._tasks_of: dict[str, list[str]] = defaultdict(list)
        for row, task in self._choose(rows):
            self._tasks_of[row["clip_id"]].append(task)
        self.rows = [row for row in rows if row["clip_id"] in self._tasks_of]
        first = self.rows[0]
        self.setup = Setup(
            modality=options.modality
            or ("filmstrip" if first.get("filmstrip") or first.get("image") else "frames"),
            include_context=options.include_context,
            require_explanation=options.require_explanation,
        )
        if lacking := [field for field in fields_for(first, self.setup) if not first.get(field)]:
            raise SettingsError(
                f"{release.info.name} has no {lacking[0]}. Choose another `modality`."
            )

    def __len__(self) -> int:
        return sum(map(len, self._tasks_of.values()))

    def ablations(self) -> list[Ablation]:
        """Those that would show the model something different."""
        if self.setup.is_blind:
            return []
        return (
            ["text_only"]
            if self.rows[0].get("image")
            else ["text_only", "single_frame", "shuffled_frames"]
        )

    def examples(self, ablations: Sequence[Ablation] = ()) -> Iterator[Example]:
        """Made one by one, so that a large release need not fit in memory."""
        setups = [
            self.setup,
            *(self.setup.model_copy(update={"ablation": one}) for one in ablations),
        ]
        fields = dict.fromkeys(
            field for setup in setups for field in fields_for(self.rows[0], setup)
        )
        for row, stored in self._release.with_media(self.rows, fields):
            for task in self._tasks_of[row["clip_id"]]:
                for setup in setups:
                    yield Example.of(
                        self.exam, row, stored, task, setup, self._options.format_reward_weight
                    )

    def _choose(self, rows: list[Row]) -> list[tuple[Row, str]]:
        options, known = self._options, list(self.exam.tasks)
        tasks = known if options.task == ["all"] else list(dict.fromkeys(options.task or known[:1]))
        for task in tasks:
            if task not in known:
                raise SettingsError(
                    f"There is no task '{task}'.{suggest(task, known)} "
                    f"The release has {', '.join(known)}."
                )
        pairs = [(row, task) for row in rows for task in tasks]
        if options.min_difficulty is not None or options.max_difficulty is not None:
            low, high = (
                options.min_difficulty or 0,
                1 if options.max_difficulty is None else options.max_difficulty,
            )
            rated = [
                (pair, level)
                for pair in pairs
                if (level := per_task(*pair, "difficulty")) is not None
            ]
            pairs = [pair for pair, level in rated if low <= level <= high]
            if not pairs:
                fix = (
                    "Widen the band"
                    if rated
                    else "None has one yet: `clipset score --save` provides it"
                )
                raise SettingsError(f"No clip has a difficulty from {low:g} to {high:g}. {fix}.")
        if options.max_examples:
            pairs.sort(key=lambda pair: files.digest(options.seed, pair[0]["clip_id"], pair[1]))
        return pairs[: options.max_examples]


def exam_of(release: Release, question: str | None = None) -> Exam:
    exam = Exam.of(release.info)
    if question and not release.is_bare:
        raise SettingsError("`question` is for a bare manifest. A release brings its own.")
    if release.is_bare:
        asked = {"question": question or DEFAULT_QUESTION}
        return Exam(
            {name: task.model_copy(update=asked) for name, task in exam.tasks.items()},
            [],
            exam.grid,
        )
    return exam
