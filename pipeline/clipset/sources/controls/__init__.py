"""Drawn videos whose answer to "is a hand or gripper visible?" is known."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from clipset.base import limits
from clipset.records import Label, Origin, Video
from clipset.records.settings import Dataset
from clipset.records.settings.fields import Problem
from clipset.sources.base import Source
from clipset.sources.context import SourceContext

REVISION = "controls-1"
KINDS = {"hand": "yes", "empty": "no", "gripper": "yes", "distractor": "no"}
SECONDS, RATE = 5, 12


class ControlsSource(Source):
    is_generated = True
    type: Literal["controls"]
    count: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS)] = 4
    seed: int = 0
    task: str | None = None

    def list_videos(self, context: SourceContext) -> list[Video]:
        return list_videos(context, self)

    def problems(self, name: str, dataset: Dataset) -> Iterator[Problem]:
        answered = dataset.tasks.get(self.task or dataset.first_task)
        if not (answered and answered.choice("yes") and answered.choice("no")):
            yield (
                ("sources", name, "task"),
                "controls answer whether a hand or gripper is visible. "
                "Name a task whose choices are yes and no.",
            )


def list_videos(context: SourceContext, source: ControlsSource) -> list[Video]:
    dataset = context.workspace.dataset
    task = source.task or dataset.first_task
    origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
    kinds = list(KINDS)
    videos, drawings, seed = [], [], context.drawing_seed(source.seed)
    for number in range(source.count):
        kind = kinds[number % len(kinds)]
        name = f"scene_{number:04d}_{kind}.mp4"
        path = context.download_path(f"{REVISION}-seed{seed[:12]}/{name}")
        label = Label(value=str(dataset.tasks[task].choice(KINDS[kind])), origin="generated")
        video = context.file_video(name, path, origin)
        videos.append(video.model_copy(update={"labels": {task: label}}))
        drawings.append(_Drawing(path, kind, f"{seed}:{number}"))
    context.generate("Drawing controls", {drawing.path: drawing for drawing in drawings})
    return videos


@dataclass(frozen=True)
class _Drawing:
    path: Path
    kind: str
    seed: str
    patience: float = 1

    def __call__(self) -> None:
        from clipset.media.drawn import write_drawn
        from clipset.sources.controls.scenes import Scene

        scene = Scene(self.kind, self.seed)
        write_drawn(self.path, [scene.draw(frame / RATE) for frame in range(SECONDS * RATE)], RATE)
