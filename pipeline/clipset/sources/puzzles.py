"""Generated puzzles. Each is a video of one picture, whose answer the generator knows."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from clipset.base import files, limits
from clipset.project import Workspace
from clipset.project.ids import Ids
from clipset.puzzles import REVISION
from clipset.puzzles.dealing import Dealt, commitment, deal
from clipset.records import SPLITS, Generator, Label, Origin, OwnQuestion, Split, Video
from clipset.records.settings import Dataset, Task
from clipset.records.settings.fields import Problem
from clipset.sources.base import Source
from clipset.sources.context import SourceContext

PUZZLE_TASK = "puzzle"
PUZZLE_QUESTION = "Answer the question that comes with the picture."


class PuzzlesSource(Source):
    """Generated picture puzzles. They need a dataset of their own."""

    is_generated = True
    own_tasks = {PUZZLE_TASK: {"question": PUZZLE_QUESTION, "choices": []}}
    noun = "puzzle"
    templates = "clipset.puzzles"

    type: Literal["puzzles"]
    counts: dict[Split, Annotated[int, Field(ge=0, le=limits.PUZZLES_A_SPLIT)]] = {
        "train": 200, "validation": 100, "test": 200, "ood": 100,
    }  # fmt: skip
    """How many to draw for each split. A higher count keeps the earlier puzzles."""

    @field_validator("counts")
    @classmethod
    def _without_empty_splits(cls, counts: dict[Split, int]) -> dict[Split, int]:
        if not any(counts.values()):
            raise ValueError("this asks for no puzzles. Write, say, {test: 200}.")
        return {split: count for split, count in counts.items() if count}

    def problems(self, name: str, dataset: Dataset) -> Iterator[Problem]:
        if len(dataset.sources) > 1:
            yield (
                ("sources", name),
                "puzzles bring their own task. Give them a dataset of their own.",
            )
            return
        needless = "puzzles bring their own task, answers and pictures. Remove this key."
        unused = {"sheet", "columns", "label_origin", "context", "media", "questions", "split"}
        for key in dataset.model_fields_set & unused:
            yield (key,), needless
        if dataset.tasks != {PUZZLE_TASK: Task(question=PUZZLE_QUESTION, choices=[])}:
            yield ("tasks",), needless
        if dataset.withhold:
            yield ("withhold",), "for puzzles, it goes on the source. Move it there."
        for key in self.model_fields_set & {"window", "crop", "assume", "split", "blur"}:
            yield ("sources", name, key), needless
        for split in set(self.withhold).difference(self.counts):
            yield ("sources", name, "withhold"), f"`counts` has no {split} puzzles. Correct one."

    def seeds(self, ids: Ids, dataset: str, name: str) -> dict[str, bytes]:
        return {split: ids.seed(dataset, name, split) for split in SPLITS if split in self.counts}

    def generator(self, ids: Ids, dataset: str, name: str) -> Generator:
        seeds = self.seeds(ids, dataset, name)
        return Generator(
            revision=REVISION,
            commitments={split: commitment(seed) for split, seed in seeds.items()},
            withheld=[split for split in SPLITS if split in self.withhold],
        )

    def list_videos(self, context: SourceContext) -> list[Video]:
        workspace = context.workspace
        seeds = self.seeds(workspace.project.ids, workspace.name, context.name)
        origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
        videos, drawings = [], {}
        for dealt in dealt_puzzles(workspace):
            name = f"{dealt.split}/{dealt.index:06d}.png"
            path = context.download_path(f"{REVISION}-{commitment(seeds[dealt.split])[:12]}/{name}")
            asked = OwnQuestion(
                split=dealt.split,
                index=dealt.index,
                family=dealt.family,
                tier=dealt.tier,
                question=dealt.scene.question,
                fingerprint=workspace.project.ids.scene(dealt.digest),
            )
            labels = {PUZZLE_TASK: Label(value=dealt.answer, origin="generated")}
            video = context.file_video(name, path, origin)
            videos.append(video.model_copy(update={"own_question": asked, "labels": labels}))
            drawings[path] = _DrawPuzzle(path, dealt)
        context.generate("Drawing puzzles", drawings)
        return videos


def dealt_puzzles(workspace: Workspace) -> Iterator[Dealt]:
    """Generate the dataset's puzzles again from their seeds. Scenes are never stored."""
    for name, source in workspace.dataset.sources.items():
        if isinstance(source, PuzzlesSource):
            seeds = source.seeds(workspace.project.ids, workspace.name, name)
            for split, number in source.counts.items():
                yield from deal(seeds[split], split, number)


@dataclass(frozen=True)
class _DrawPuzzle:
    path: Path
    dealt: Dealt
    patience: float = 1

    def __call__(self) -> None:
        files.write(self.path, self.dealt.png())
