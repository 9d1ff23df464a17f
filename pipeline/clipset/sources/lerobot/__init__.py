"""LeRobot datasets: a video is one camera of one episode."""

import operator
import random
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from clipset.base.text import fold
from clipset.records import Video
from clipset.records.settings import Dataset
from clipset.records.settings.fields import Problem, Repo, Settings, Text, Texts, as_list, rule
from clipset.sources.base import RemoteSource
from clipset.sources.context import SourceContext, field_problems

SYNTAX = re.compile(
    r"(?P<column>[\w./-]+)(?:\[(?P<part>[^\]]+)\])?"
    r"(?:\s*(?P<test>[<>]=?|[=!]=| contains )\s*(?P<value>.+?))?(?P<by_clip> in clip)?"
)
TESTS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "==": operator.eq,
    "!=": operator.ne, "contains": operator.contains,
}  # fmt: skip
Expression = Annotated[
    str,
    rule(
        SYNTAX.fullmatch, "Write a column, or a test such as action[6] > 0.5 or task contains cup."
    ),
]


class Condition(NamedTuple):
    column: str
    part: str | None
    """An index or a name, in a column of vectors."""
    test: str | None
    value: str
    by_clip: bool

    @classmethod
    def of(cls, expression: str) -> "Condition":
        match = SYNTAX.fullmatch(expression)
        assert match
        test, value = match["test"] and match["test"].strip(), (match["value"] or "").strip("'\"")
        return cls(match["column"], match["part"], test, value, bool(match["by_clip"]))

    def holds(self, values: Sequence[Any]) -> list[bool]:
        """Whether each frame meets the condition. Without a test, any true or non-zero value
        does.
        """
        if not self.test:
            return [bool(value) for value in values]
        if isinstance(values[0], str):
            return [TESTS[self.test](fold(value), fold(self.value)) for value in values]
        number = float({"true": 1, "false": 0}.get(fold(self.value), self.value))
        return [value is not None and TESTS[self.test](value, number) for value in values]


def stretches(holds: list[bool]) -> list[tuple[int, int]]:
    """The start and end of each run of frames that meet a condition."""
    edges = [
        n for n, (before, after) in enumerate(pairwise([False, *holds, False])) if before != after
    ]
    return list(zip(edges[::2], edges[1::2], strict=True))


class Episodes(Settings):
    """`7`, `0-19,25`, a list of those, or `{sample: 100, seed: 0}`."""

    ranges: list[tuple[int, int]] = []
    sample: Annotated[int, Field(ge=1)] | None = None
    seed: int = 0

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        if isinstance(value, dict) or value == "all":
            return {} if value == "all" else value
        ranges = []
        for part in ",".join(map(str, value if isinstance(value, list) else [value])).split(","):
            match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
            if not match or int(match[2] or match[1]) < int(match[1]):
                raise ValueError(
                    f"'{part}' names no episodes. Write 7, 0-19, [1, 5] or {{sample: 100}}."
                )
            ranges.append((int(match[1]), int(match[2] or match[1])))
        return {"ranges": ranges}

    def choose(self, available: Sequence[int]) -> list[int]:
        ranges = self.ranges
        chosen = [n for n in available if not ranges or any(a <= n <= b for a, b in ranges)]
        if self.sample is not None:
            # Each episode gets its own random rank, so a larger sample holds a smaller one.
            chosen.sort(key=lambda n: random.Random(f"{self.seed}:{n}").random())
        return sorted(chosen[: self.sample])


class LerobotSource(RemoteSource):
    """A robot dataset in LeRobot's format v2.0, v2.1 or v3.0, such as DROID or aloha."""

    type: Literal["lerobot"]
    repo: Repo | None = None
    """A dataset on the Hub. Give this or `path`."""
    path: Text | None = None
    """The folder of a dataset on this machine. Give this or `repo`."""
    revision: Text = "main"
    """A branch, tag or commit."""
    cameras: Texts = []
    """The cameras to use, if not all but the depth maps."""
    episodes: Episodes = Field(default_factory=Episodes)
    """`7`, `0-19,25`, a list, or `{sample: 20, seed: 0}`. A larger sample keeps the smaller one."""
    where: Annotated[list[Expression], BeforeValidator(as_list)] = []
    """Tests that an episode must meet, each in at least one frame."""
    around: Expression | None = None
    """A test. A clip of `window`'s length is centred on each moment at which it becomes true."""
    fields: dict[str, Expression] = {}
    """For a task, a context column or `group`: the column or test that gives its value."""

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.repo is None) == (self.path is None):
            raise ValueError("give either `repo` (on the Hub) or `path` (a folder).")
        return self

    def list_videos(self, context: SourceContext) -> list[Video]:
        # Imported here, as Arrow and the Hub's client are slow to load.
        from clipset.sources.hub import list_pinned
        from clipset.sources.lerobot import listing

        if not self.repo:
            videos = listing.list_folder(context, self)
        else:
            list_at = partial(listing.list_repository, source=self)
            chosen_by = [self.where, self.around, self.around and self.window, self.fields]
            selecting = {"cameras", "episodes"}
            videos = list_pinned(
                context, self.repo, self.revision, list_at, selecting, any(chosen_by) and chosen_by
            )
        return [context.with_values(video, video.cells) for video in videos]

    def supplies(self, column: str) -> bool:
        return column in self.fields

    def problems(self, name: str, dataset: Dataset) -> Iterator[Problem]:
        yield from field_problems(name, self.fields, dataset)
        if self.around and not self.window:
            yield ("sources", name, "around"), "it needs a length. Add window: {seconds: 2}."
        for field, expression in self.fields.items():
            task = dataset.tasks.get(field)
            if (
                task
                and Condition.of(expression).by_clip
                and not (task.choice("yes") and task.choice("no"))
            ):
                yield (
                    ("sources", name, "fields", field),
                    "a test gives yes or no. Use those choices.",
                )
