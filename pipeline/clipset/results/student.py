"""A small image model that answers one task from a clip's frames. It needs the `vision` extra."""

import io
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from clipset.base import files
from clipset.base.console import progress
from clipset.base.extras import needing_vision
from clipset.errors import ClipsetError, SettingsError
from clipset.records import Record

SIDE = 160
FRAMES_A_STEP, CLIPS_A_STEP = 3, 8
HEAD_RATE, BODY_RATE = 2e-3, 1e-4
WEIGHTS, ABOUT = "weights.safetensors", "student.json"
Frames = Sequence[bytes]


class StudentInfo(Record):
    """student.json: how a student was trained, and how far from the test clips."""

    name: str
    architecture: str
    task: str
    choices: list[str]
    teacher: str
    seed: int
    epochs: int
    spans: dict[str, int]
    """The number of training spans with each label."""
    least_gap_seconds: float
    smallest_distance_seconds: float | None
    """The least distance from a training span to a test clip. None if they share no recording."""

    @property
    def method(self) -> str:
        nearest = self.smallest_distance_seconds
        apart = (
            "No training span comes from a recording that has a test clip."
            if nearest is None
            else (
                "Training spans share recordings with test clips, and the nearest is "
                f"{nearest:.1f} s from one."
            )
        )
        return (
            f"It was trained on {sum(self.spans.values())} private spans, labelled by "
            f"{self.teacher}. {apart}"
        )


class Student:
    def __init__(
        self, info: StudentInfo, weights: Path | None = None, *, trained: bool = False
    ) -> None:
        """Load the model from `weights`, or else download its pretrained weights."""
        with needing_vision("The student"):
            import timm
            import torch
        self.info, self._torch = info, torch
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        torch.manual_seed(info.seed)
        torch.backends.cudnn.deterministic = True
        source: dict[str, object] = (
            {"checkpoint_path": str(weights)} if trained else {"pretrained": True}
        )
        source |= (
            {"pretrained_cfg_overlay": {"file": str(weights)}} if weights and not trained else {}
        )
        try:
            self._model = timm.create_model(
                info.architecture, num_classes=len(info.choices), **source
            ).to(self._device)
        except Exception as error:  # noqa: BLE001 (timm passes on the errors of many libraries)
            raise ClipsetError(
                f"The weights of {info.architecture} cannot be loaded ({type(error).__name__}). "
                "Check the connection, choose another --model, or name a file with --weights."
            ) from None

    @classmethod
    def load(cls, folder: Path) -> "Student":
        if not (info := StudentInfo.cached(folder / ABOUT)):
            raise SettingsError(
                f"There is no student in {folder}. Train one first, without --label."
            )
        return cls(info, folder / WEIGHTS, trained=True)

    def save(self, folder: Path) -> None:
        from safetensors.torch import save_file

        with files.replacing(folder / WEIGHTS) as temporary:
            save_file({k: v.contiguous() for k, v in self._model.state_dict().items()}, temporary)
        self.info.save(folder / ABOUT)

    def train(self, clips: list[tuple[Callable[[], Frames], str]]) -> None:
        """Train on (frame reader, label) pairs. Rare labels get more weight."""
        torch, info, rng = self._torch, self.info, random.Random(self.info.seed)
        head = list(self._model.get_classifier().parameters())
        body = [
            parameter
            for parameter in self._model.parameters()
            if all(parameter is not other for other in head)
        ]
        optimiser = torch.optim.AdamW(
            [{"params": head, "lr": HEAD_RATE}, {"params": body, "lr": BODY_RATE}]
        )
        steps = info.epochs * -(-len(clips) // CLIPS_A_STEP)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
        weights = torch.tensor(
            [
                len(clips) / max(1, info.spans.get(label, 0)) / len(info.spans)
                for label in info.choices
            ]
        )
        # Batches this small would spoil the statistics of batch normalisation.
        self._model.eval()
        with progress("Training", steps) as advance:
            for _ in range(info.epochs):
                order = rng.sample(clips, len(clips))
                for start in range(0, len(order), CLIPS_A_STEP):
                    batch = order[start : start + CLIPS_A_STEP]
                    logits = self._logits(
                        [
                            [_varied(frame, rng) for frame in rng.choices(read(), k=FRAMES_A_STEP)]
                            for read, _ in batch
                        ]
                    )
                    truth = torch.tensor([info.choices.index(label) for _, label in batch])
                    losses = torch.nn.functional.cross_entropy(
                        logits, truth, weights, reduction="none"
                    )
                    optimiser.zero_grad()
                    losses.mean().backward()
                    optimiser.step()
                    schedule.step()
                    advance(1)

    def answer(self, frames: Frames) -> tuple[str, float]:
        """The most likely choice for a clip, and its probability."""
        self._model.eval()
        with self._torch.inference_mode():
            chances = self._logits([list(map(_opened, frames))])[0].softmax(0)
        return self.info.choices[int(chances.argmax())], round(float(chances.max()), 4)

    def _logits(self, clips: list[list[Image.Image]]) -> Any:
        settings = self._model.pretrained_cfg
        pixels = np.array(
            [np.asarray(frame.resize((SIDE, SIDE))) for clip in clips for frame in clip], np.float32
        )
        pixels = ((pixels / 255 - settings["mean"]) / settings["std"]).astype(np.float32)
        logits = self._model(self._torch.from_numpy(pixels).permute(0, 3, 1, 2).to(self._device))
        return logits.view(len(clips), -1, len(self.info.choices)).mean(dim=1).cpu()


def _opened(frame: bytes) -> Image.Image:
    return Image.open(io.BytesIO(frame)).convert("RGB")


def _varied(frame: bytes, rng: random.Random) -> Image.Image:
    """A frame with random brightness and a slight crop.

    It is never mirrored, since a task may be about left and right, or the picture's edge.
    """
    picture, gain = _opened(frame), rng.uniform(0.8, 1.2)
    left, top, right, bottom = (rng.uniform(0, 0.05) * side for side in 2 * picture.size)
    return picture.crop((left, top, picture.width - right, picture.height - bottom)).point(
        lambda level: min(255, level * gain)
    )
