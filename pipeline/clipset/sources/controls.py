"""Drawn videos whose answer to "is a hand or gripper visible?" is known."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

from clipset import files
from clipset.config import ControlsSource
from clipset.records import Label, Origin, Video
from clipset.sources.place import Place

REVISION = "controls-1"
KINDS = {"hand": "yes", "empty": "no", "gripper": "yes", "distractor": "no"}
SECONDS, RATE = 5, 12


def list_videos(place: Place, source: ControlsSource) -> list[Video]:
    dataset = place.workspace.dataset
    task = source.task or dataset.first_task
    origin = Origin(revision=REVISION, credit="Drawn by clipset", generated=True)
    kinds = list(KINDS)
    videos, drawings = [], []
    for number in range(source.count):
        kind = kinds[number % len(kinds)]
        name = f"scene_{number:04d}_{kind}.mp4"
        path = place.download_path(f"{REVISION}-seed{source.seed}/{name}")
        label = Label(value=str(dataset.tasks[task].choice(KINDS[kind])), origin="generated")
        video = place.file_video(name, path, origin)
        videos.append(video.model_copy(update={"labels": {task: label}}))
        drawings.append(_Drawing(path, kind, f"{source.seed}:{number}"))
    place.generate("Drawing controls", {drawing.path: drawing for drawing in drawings})
    return videos


@dataclass(frozen=True)
class _Drawing:
    path: Path
    kind: str
    seed: str
    patience: float = 1

    def __call__(self) -> None:
        from av import VideoFrame

        from clipset.media.clip import ClipWriter
        from clipset.media.decode import Decoded
        from clipset.media.picture import BT709, Canvas, Painter
        from clipset.sources.scenes import SIZE, Scene

        scene = Scene(self.kind, self.seed)
        times = [Fraction(frame, RATE) for frame in range(SECONDS * RATE)]
        painter = Painter(Canvas(SIZE, BT709), crop=None)
        with files.replacing(self.path) as temporary:
            writer = ClipWriter(temporary, painter.canvas, times, Fraction(SECONDS), 18, "veryfast")
            for number, time in enumerate(times):
                frame = VideoFrame.from_image(scene.draw(float(time)))
                writer.add(painter.paint(Decoded(number, frame, Fraction(1))))
            writer.finish()
