"""Drawn videos whose questions take time to answer."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

from pydantic import Field

from clipset.base import limits
from clipset.records import Origin, Row, Video
from clipset.sources.base import Source
from clipset.sources.context import SourceContext

if TYPE_CHECKING:
    from PIL import Image

REVISION = "motion-1"


class _Take(NamedTuple):
    """One video of a scene."""

    name: str
    draw: Callable[[int], "Image.Image"]
    questions: list[Row]
    backwards: bool = False


class MotionSource(Source):
    is_generated = True
    asks = True

    type: Literal["motion"]
    count: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS // 2)] = 12
    seed: int = 0
    scenes: Literal["ring", "table"] = "ring"

    def list_videos(self, context: SourceContext) -> list[Video]:
        origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
        videos, drawings, seed = [], {}, context.drawing_seed(self.seed)
        for number in range(self.count):
            recording, rng = f"scene_{number:04d}", random.Random(f"{seed}:{number}")
            for take in self._takes(rng, number, f"{context.name}/{recording}"):
                name = f"{recording}_{take.name}.mp4"
                path = context.download_path(f"{REVISION}-seed{seed[:12]}/{name}")
                update = {"recording": recording, "questions": tuple(take.questions)}
                videos.append(context.file_video(name, path, origin).model_copy(update=update))
                drawings[path] = _Drawing(path, take)
        context.generate("Drawing motion", drawings)
        return videos

    def _takes(self, rng: random.Random, number: int, scene_name: str) -> Iterator[_Take]:
        from clipset.sources.motion.scenes import KINDS
        from clipset.sources.motion.table import Table

        if self.scenes == "table":
            table = Table(rng, number)
            yield _Take("table", table.draw, table.questions(scene_name))
            return
        turn, kind = divmod(number, len(KINDS))
        scene = KINDS[kind](rng, turn)
        for name, backwards in (("forwards", False), ("backwards", True)):
            questions = [asked.cells(scene_name) for asked in scene.questions(backwards)]
            yield _Take(name, scene.draw, questions, backwards)


@dataclass(frozen=True)
class _Drawing:
    path: Path
    take: _Take
    patience: float = 1

    def __call__(self) -> None:
        from clipset.media.drawn import write_drawn
        from clipset.sources.motion.scenes import FRAMES, RATE

        numbers = range(FRAMES)[:: -1 if self.take.backwards else 1]
        write_drawn(self.path, list(map(self.take.draw, numbers)), RATE)
