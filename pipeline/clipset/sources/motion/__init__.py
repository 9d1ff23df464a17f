"""Drawn videos whose questions take time to answer. Each is filmed forwards and backwards."""

import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

from clipset.base import limits
from clipset.records import Origin, Video
from clipset.sources.base import Source
from clipset.sources.context import SourceContext

if TYPE_CHECKING:
    from clipset.sources.motion.scenes import Scene

REVISION = "motion-1"


class MotionSource(Source):
    asks = True

    type: Literal["motion"]
    count: Annotated[int, Field(ge=1, le=limits.PLAN_CLIPS // 2)] = 12
    seed: int = 0

    def list_videos(self, context: SourceContext) -> list[Video]:
        from clipset.sources.motion.scenes import KINDS

        origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
        videos, drawings, seed = [], {}, context.drawing_seed(self.seed)
        for number, backwards in product(range(self.count), (False, True)):
            turn, kind = divmod(number, len(KINDS))
            scene = KINDS[kind](random.Random(f"{seed}:{number}"), turn)
            recording = f"scene_{number:04d}"
            name = f"{recording}_{'backwards' if backwards else 'forwards'}.mp4"
            path = context.download_path(f"{REVISION}-seed{seed[:12]}/{name}")
            questions = tuple(
                asked.cells(f"{context.name}/{recording}") for asked in scene.questions(backwards)
            )
            video = context.file_video(name, path, origin)
            videos.append(video.model_copy(update={"recording": recording, "questions": questions}))
            drawings[path] = _Drawing(path, scene, backwards)
        context.generate("Drawing motion", drawings)
        return videos


@dataclass(frozen=True)
class _Drawing:
    path: Path
    scene: "Scene"
    backwards: bool
    patience: float = 1

    def __call__(self) -> None:
        from clipset.media.drawn import write_drawn
        from clipset.sources.motion.scenes import FRAMES, RATE

        numbers = range(FRAMES)[:: -1 if self.backwards else 1]
        write_drawn(self.path, list(map(self.scene.draw, numbers)), RATE)
