"""What a dataset in params.yaml may say. `make docs` puts these texts into the manual."""

import datetime
from collections.abc import Iterator
from operator import not_
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from clipset.base.text import fold, suggest
from clipset.base.tiles import TileStyle
from clipset.records import (
    OWN_TASK,
    QUESTION_COLUMNS,
    SHEET_COLUMNS,
    SPAN_COLUMNS,
    SPLITS,
    UNCLEAR,
    UNSETTLED,
    LabelOrigin,
)
from clipset.records.names import ORIGIN_FIELDS
from clipset.records.question import Showable
from clipset.records.settings.fields import (
    Column,
    Encoding,
    Inside,
    KeyPath,
    Name,
    Problem,
    Rate,
    Repo,
    Settings,
    SplitOrShares,
    Splits,
    Tag,
    Text,
    Texts,
    Version,
    as_list,
    matching,
)
from clipset.records.settings.source import AnySource, SourceSettings, source_type


class Task(Settings):
    """A question that is asked of every clip. The first task's label is also called `answer`."""

    question: Text
    """What graders and models are asked."""
    unclear_is_answer: bool = False
    """Whether `unclear` is one more choice. Otherwise it keeps a clip out of the release."""
    choices: list[Text]
    """Two or more possible answers."""
    rules: str = ""
    """How to decide doubtful cases, such as that shadows do not count."""
    first_asked: Text | None = None
    """The question before its wording was corrected. Its grades then still count."""

    @field_validator("choices")
    @classmethod
    def _distinct(cls, choices: list[str], info: ValidationInfo) -> list[str]:
        folded = {fold(choice) for choice in choices}
        if len(folded) < len(choices):
            raise ValueError("two choices differ only in case or spacing. Remove one.")
        if UNSETTLED in folded:
            raise ValueError(f"'{UNSETTLED}' marks a clip that has no label. Rename the choice.")
        if info.data.get("unclear_is_answer") and choices:
            return [*(choice for choice in choices if fold(choice) != UNCLEAR), UNCLEAR]
        if UNCLEAR in folded:
            raise ValueError(
                f"'{UNCLEAR}' marks a clip that has no label. Rename the choice, or make it a "
                "right answer with `unclear_is_answer: true`."
            )
        return choices

    def choice(self, typed: str) -> str | None:
        """The choice that equals `typed`, ignoring letter case and spacing."""
        wanted = fold(typed)
        return next((choice for choice in self.choices if fold(choice) == wanted), None)


SHARED_KEYS = {"rules", "tolerance", "publish_drafts"}
"""The keys under `questions` that are not about the annotation file alone."""


class Questions(Settings):
    """How to read an annotation file, in which each clip has questions of its own."""

    file: Text | None = None
    """The annotation file. Questions that are made with clipset need none."""
    columns: dict[str, str | list[Text]] = {}
    """The file's heading for each of clipset's columns, as in `{filename: video}`."""
    answers: Literal["text", "letter", "index0", "index1"] | None = None
    """How an answer names its option. If two ways fit the file, clipset asks."""
    answer_type: Text | None = None
    """The type of each question that has no options, and whose row names no type."""
    tags: Annotated[list[Tag], BeforeValidator(as_list)] = []
    """Columns to publish, and to break scores down by."""
    pair_suffix: Text | None = None
    """With `_`, the values `scene7_a` and `scene7_b` under `pair` are one pair."""
    rules: str = ""
    """Added to every prompt, and shown to graders."""
    prefix: str = ""
    """What the videos' file names start with and the file's names lack, or the reverse."""
    padding: Texts = ["N/A", "n/a", "NA", "nan", "NaN", "null"]
    """What fills the last option columns of a question that has fewer options than others."""
    no_answer: Texts = []
    """What the file writes in place of an answer that it keeps back."""
    tolerance: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """How many seconds a reply to a `moment` may be off, where the row does not say."""
    coordinates: Literal["fractions", "pixels"] = "fractions"
    """The unit of the file's points and boxes."""
    box_format: Literal["xyxy", "xywh"] = "xyxy"
    """Whether a box is two corners, or its left, top, width and height."""
    frame_rate: Rate | None = None
    """The file's times are frame numbers that were counted at this rate."""
    bad_rows: Literal["refuse", "skip"] = "refuse"
    """With `skip`, a row with a fault is left out, and the card counts it."""
    long_spans: Literal["refuse", "trim"] = "refuse"
    """With `trim`, a span that runs past the end of its video or clip is cut short."""
    publish_drafts: bool = False
    """Whether a model's drafts are released before a person has accepted them."""

    def for_written(self) -> "Questions":
        """The settings by which written.csv is read. The annotation file's do not apply to it."""
        shared = self.model_dump(include=SHARED_KEYS)
        return Questions(answers="text", padding=[], **shared)


Side = Annotated[int, Field(ge=16, le=4096)]
MOST_FRAMES = 256


class Media(Settings):
    """What is made of each clip."""

    video: bool = True
    """Whether to write the MP4. Without it, only the sampled frames are decoded."""
    frames: Annotated[int, Field(ge=0, le=MOST_FRAMES)] = 12
    """How many frames to sample as JPEGs, up to 256."""
    filmstrip: Annotated[
        str, matching(r"[1-8]x[1-8]", "Write columns x rows, each up to 8, such as 3x3.")
    ] = "3x3"
    """The columns and rows of the grid of frames, each up to 8."""
    max_side: Side = 854
    """The most pixels on the longer side of the clip and its frames."""
    tile_side: Annotated[Side, Field(le=1024)] = 426
    """The most pixels on the longer side of each tile of the filmstrip."""
    # These two are left out of a dump while they are off, so that older digests still hold.
    tile_gap: Annotated[int, Field(ge=0, le=64, multiple_of=2, exclude_if=not_)] = 0
    """The pixels between tiles, up to 64. Even, as a JPEG stores one colour for two pixels."""
    tile_numbers: Annotated[bool, Field(exclude_if=not_)] = False
    """Whether each tile has its number above it."""
    crf: Annotated[int, Field(ge=0, le=51)] = 23
    """The quality of x264. A lower number gives better pictures and larger files."""
    preset: Literal[
        "ultrafast", "superfast", "veryfast", "faster", "fast", "medium", "slow", "slower",
        "veryslow",
    ] = "veryfast"  # fmt: skip
    """The speed of x264."""
    fps: Rate | None = None
    """Lowers the clip's frame rate. The samples stay the same."""

    @property
    def grid(self) -> tuple[int, int]:
        columns, rows = self.filmstrip.split("x")
        return int(columns), int(rows)

    @property
    def tile_style(self) -> TileStyle:
        return TileStyle(self.tile_gap, self.tile_numbers)


def _gate(typed: object) -> object:
    """The Hub's name for a kind of gate. `true` is `auto`, and `false` is no gate."""
    word = str(typed).lower()
    names = {"true": "auto", "yes": "auto", "false": None, "no": None, "none": None}
    if word not in (*names, "auto", "manual"):
        raise ValueError(f"'{typed}' is not a kind of gate. Write true, manual or false.")
    return names.get(word, word)


class Hub(Settings):
    """Where and how the dataset is published."""

    repo: Repo | None = None
    """The repository, as `owner/name`."""
    private: bool = True
    """Whether a new repository is private. While true, a push to a public one is refused."""
    auto_push: bool = False
    """Whether `clipset build` and `dvc repro` publish."""
    gated: Annotated[Literal["auto", "manual"] | None, BeforeValidator(_gate)] = None
    """With `true`, users must accept terms. With `manual`, you also approve each user."""
    terms: Text | None = None
    """What a gate's users accept. The usual terms forbid training, and posting in the open."""

    @model_validator(mode="after")
    def _has_target(self) -> Self:
        if self.auto_push and not self.repo:
            raise ValueError("`auto_push` needs `repo`. Add repo: owner/name.")
        if self.terms and not self.gated:
            raise ValueError("`terms` are shown only by a gated repository. Add gated: true.")
        return self


class CustomLicense(Settings):
    """A licence that clipset does not know."""

    text: Inside
    """The file that holds its text."""
    permits: list[Literal["share", "adapt", "commercial"]]
    """What it allows. Publishing clips needs `share` and `adapt`."""
    share_alike: bool = False
    """Whether the release must be under this licence too."""


class Dataset(Settings):
    """One benchmark. Its name may have lower-case letters, digits, `-` and `_`."""

    version: Version
    """Three numbers. On the Hub, `1.0.0` becomes the tag `v1.0.0`."""
    version_notes: dict[Version, Text] = {}
    """Why each version was made. The card shows it."""
    title: Text | None = None
    """The card's heading, if not the name."""
    use: Literal["commercial", "non-commercial", "private"] = "commercial"
    """What the licences must allow."""
    tasks: dict[Column, Task] = {}
    """The questions that are asked of every clip, each under a name."""
    questions: Questions | None = None
    """The settings of an annotation file."""
    split: SplitOrShares = "test"
    """`train`, `validation`, `test` or `ood`, or shares such as `{train: 0.7, test: 0.3}`."""
    withhold: Splits = []
    """The splits to publish without answers."""
    submit_to: Text | None = None
    """Where others send replies to withheld questions, if not the repository's discussions."""
    creator: Text | None = None
    """Who made the dataset, for `croissant.json`, if not the owner of `hub.repo`."""
    published: datetime.date | None = None
    """A date in quotes, for `croissant.json`, if not the day of the version's first pack."""
    sheet: Text | None = None
    """The sheet of labels, if not `labels/NAME/labels.csv`."""
    columns: dict[str, str] = {}
    """The sheet's heading for each of clipset's columns. `''` means that the sheet lacks it."""
    frame_rate: Rate | None = None
    """The sheet's times are frame numbers that were counted at this rate."""
    encoding: Encoding | None = None
    """The encoding of your text files that are not Unicode, if not Windows-1252."""
    label_origin: LabelOrigin = "unstated"
    """Who gave the sheet's labels."""
    label_credit: Text | None = None
    """Credit for the labels, shown on the card."""
    context: Annotated[list[Column], BeforeValidator(as_list)] = []
    """Columns to publish, from the sheet or from a source's `fields`."""
    sources: Annotated[dict[Name, AnySource], Field(min_length=1)]
    """Where the footage comes from, each under a name. The name is part of the clips' ids."""
    licenses: dict[
        Annotated[str, matching(r"LicenseRef-[\w.-]+", "Name it LicenseRef-Something.")],
        CustomLicense,
    ] = {}
    """Custom licences, each under a name that starts with `LicenseRef-`."""
    model_graders: Texts = []
    """The graders and authors that are models."""
    exclude: Texts = []
    """Clip ids, videos, episodes or patterns to withdraw."""
    media: Media = Field(default_factory=Media)
    """The sizes and numbers of the pictures."""
    modality: Showable | None = None
    """How a model is shown the clips by default, if not as a filmstrip."""
    skip_bad: bool = False
    """Whether to go on without the clips that cannot be read."""
    jobs: Annotated[int, Field(ge=1, le=1024)] | None = None
    """The number of worker processes, if not one for each core."""
    scheduler: Text | None = None
    """The address of a Dask scheduler."""
    timeout: Annotated[float, Field(gt=0, le=1_000_000)] = 120
    """Seconds after which a worker counts as hung. Long or large clips get more."""
    hub: Hub = Field(default_factory=Hub)
    """Where to publish."""

    @model_validator(mode="before")
    @classmethod
    def _with_own_tasks(cls, values: Any) -> Any:
        sources = values.get("sources") if isinstance(values, dict) else None
        for kind in map(source_type, sources.values() if isinstance(sources, dict) else ()):
            if kind and kind.own_tasks:
                return {"tasks": kind.own_tasks} | values
        return values

    @property
    def question_source(self) -> SourceSettings | None:
        """The source that generates a question for each picture, if the dataset has one."""
        return next((source for source in self.sources.values() if source.own_tasks), None)

    @property
    def withheld(self) -> list[str]:
        """The splits that are published without answers."""
        named = {
            *self.withhold,
            *(split for source in self.sources.values() for split in source.withheld),
        }
        return [split for split in SPLITS if split in named]

    @property
    def sheet_context(self) -> list[str]:
        """The context columns that only a sheet can give."""
        sources = self.sources.values()
        return [
            name for name in self.context if not any(source.supplies(name) for source in sources)
        ]

    @property
    def has_own_questions(self) -> bool:
        is_asked = any(source.asks for source in self.sources.values())
        return bool(self.questions) or is_asked or not self.tasks

    @property
    def task_names(self) -> list[str]:
        return [*self.tasks, OWN_TASK] if self.has_own_questions else list(self.tasks)

    @property
    def default_modality(self) -> Showable:
        return self.modality or "filmstrip"

    @property
    def first_task(self) -> str:
        return next(iter(self.tasks), OWN_TASK)


def contradictions(dataset: Dataset) -> Iterator[Problem]:
    for name, source in dataset.sources.items():
        yield from source.problems(name, dataset)
    if dataset.modality in ("frames", "video") and not getattr(dataset.media, dataset.modality):
        yield ("modality",), f"`media.{dataset.modality}` is off. Turn it on, or choose another."
    if dataset.question_source:
        return
    tasks = dataset.tasks
    if OWN_TASK in tasks and dataset.has_own_questions:
        yield ("tasks", OWN_TASK), "that is the name of the task of `questions`. Rename this one."
    if dataset.questions:
        yield from _question_contradictions(dataset.questions)
    for name, asked in tasks.items():
        if len(asked.choices) < 2:
            yield ("tasks", name, "choices"), "a task needs two choices or more. Add them."
    for column in dataset.context:
        if column in tasks:
            yield ("context",), f"'{column}' is a task, and would give away its answer. Remove it."
    for name, source in dataset.sources.items():
        if source.publish_origin and (taken := {*tasks, *dataset.context} & {*ORIGIN_FIELDS}):
            problem = f"it adds the column '{min(taken)}', which you have too. Rename yours."
            yield ("sources", name, "publish_origin"), problem
    known = [*SHEET_COLUMNS, *SPAN_COLUMNS, "frame_rate", *tasks, *dataset.context]
    yield from _column_contradictions(dataset.columns, known, ("columns",))
    for name, source in dataset.sources.items():
        for task, label in source.assume.items():
            keys = ("sources", name, "assume", task)
            if task not in tasks:
                yield keys, f"there is no such task.{suggest(task, tasks)}"
            elif tasks[task].choice(label) is None:
                yield keys, f"'{label}' is not a choice. Use {', '.join(tasks[task].choices)}."


def _question_contradictions(questions: Questions) -> Iterator[Problem]:
    if not questions.file and (about_file := sorted(questions.model_fields_set - SHARED_KEYS)):
        yield ("questions",), f"`{about_file[0]}` is about an annotation file. Name it as `file`."
    keys, columns = ("questions", "columns"), questions.columns
    questions_in_row = len(as_list(columns.get("question", "")))
    for column, headings in columns.items():
        several = (
            column
            in ("options", "alternatives", "wrong_answers", "filename", "start", "end", "edit")
            or (column == "answer" and len(headings) in (2, 4))
            or len(headings) == questions_in_row > 1
        )
        if isinstance(headings, list) and not several:
            yield (*keys, column), "this takes one heading. Name only one."
    # One column can name the video and its group, or its pair.
    single = {column: heading for column, heading in columns.items() if isinstance(heading, str)}
    single |= dict.fromkeys(columns.keys() - single.keys() | {"group", "pair"} & columns.keys(), "")
    yield from _column_contradictions(
        single, [*QUESTION_COLUMNS, *SPAN_COLUMNS, "frame_rate"], keys
    )
    for column in ("filename", "answer", "alternatives", "wrong_answers", "edit", "group", "pair"):
        private = set(map(fold, as_list(columns.get(column, column))))
        for tag in (tag for tag in questions.tags if fold(tag) in private):
            yield (
                ("questions", "tags"),
                f"'{tag}' is the `{column}`, which stays hidden. Remove it.",
            )


def _column_contradictions(
    columns: dict[str, str], known: list[str], keys: KeyPath
) -> Iterator[Problem]:
    taken: dict[str, str] = {}
    for column, heading in columns.items():
        if column not in known:
            hint = suggest(column, known) or f" The keys here are {', '.join(known)}."
            yield (*keys, column), f"clipset has no such column; the sheet's goes second.{hint}"
        elif heading and taken.setdefault(fold(heading), column) != column:
            yield (*keys, column), f"'{heading}' is already `{taken[fold(heading)]}`. Keep one."
    starts = [column for column in ("start", "start_ms", "start_frame") if column in columns]
    ends = [column for column in ("end", "end_ms", "end_frame", "duration") if column in columns]
    units = {column.partition("_")[2] for column in (*starts, *ends) if column != "duration"}
    if len(starts) > 1 or len(ends) > 1 or len(units) > 1 or (any(units) and not (starts and ends)):
        yield keys, "a span takes one start and one end, in one unit. Correct them."
