"""A small image model that answers one task, and the private spans that it learns from.

It needs the `vision` extra. The spans are kept apart from the test clips.
"""

import io
import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL import Image

from clipset.base import files
from clipset.base.console import notice, progress
from clipset.base.libraries import needing_vision
from clipset.base.text import count
from clipset.building.cutting import batch, request_for
from clipset.building.footage import Library, Stream
from clipset.building.free_spans import Candidate, free_stretches, spans_in, spread
from clipset.building.spans import row_span_problem
from clipset.errors import ClipsetError, MediaError, SettingsError
from clipset.media.timeline import TOLERANCE
from clipset.questions.bindings import VideoKey
from clipset.questions.sheets.sheet import sheet_of
from clipset.questions.table import read_table
from clipset.records import Clip, Record, Span
from clipset.records.names import FILMSTRIP, frames_among
from clipset.release.manifest import ManifestRow

SIDE = 160
FRAMES_A_STEP, CLIPS_A_STEP = 3, 8
HEAD_RATE, BODY_RATE = 2e-3, 1e-4
WEIGHTS, ABOUT = "weights.safetensors", "student.json"
Frames = Sequence[bytes]
Interval = tuple[Fraction, Fraction]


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


class Separation:
    """How far a span is from the test clips of its recording, on any camera."""

    def __init__(self, library: Library) -> None:
        self._library, planner = library, library.planner
        streams = {stream.video.key: stream for stream in library.streams}
        self._groups: dict[VideoKey, set[str]] = defaultdict(set)
        for clip in planner.clips:
            self._groups[clip.video_key].add(planner.annotations[clip.clip_id].group)
        # A video with no rows and no label counts as one clip, but may be used for training.
        self.tested = [
            clip
            for clip in planner.clips
            if planner.is_cut(streams[clip.video_key].video)
            or planner.annotations[clip.clip_id].is_released()
        ]
        self._tests: dict[object, list[Interval]] = defaultdict(list)
        for clip in (*self.tested, *planner.withdrawn):
            stream = streams[clip.video_key]
            for recording in self._recordings(stream):
                self._tests[recording].append(
                    (stream.timeline.time(clip.start_frame), stream.timeline.time(clip.end_frame))
                )

    def of(self, stream: Stream, span: Span) -> Fraction | None:
        """Seconds to the nearest test clip: negative if they overlap, None if there is none."""
        start, end = map(stream.timeline.time, span)
        return min(
            (max(first - end, start - last) for first, last in self._near(stream)), default=None
        )

    def barred(self, stream: Stream, gap: Fraction) -> list[Span]:
        """The spans of a stream that are within `gap` seconds of a test clip."""
        timeline, margin = stream.timeline, gap + TOLERANCE if gap else gap
        return [
            Span(
                timeline.on_screen(max(Fraction(0), first - gap)),
                timeline.first_from(last + margin),
            )
            for first, last in self._near(stream)
        ]

    def _near(self, stream: Stream) -> list[Interval]:
        return [
            interval
            for recording in self._recordings(stream)
            for interval in self._tests.get(recording, ())
        ]

    def _recordings(self, stream: Stream) -> list[object]:
        """The keys by which two streams count as the same recording, or as one group."""
        keys = self._library.planner.recordings.keys(stream.video, stream.offset)
        return [*keys, (stream.content, stream.offset), *self._groups.get(stream.video.key, ())]


def draw(library: Library, separation: Separation, count: int, gap: Fraction) -> list[Clip]:
    """Choose training spans of the test clips' median length, spread over videos and scenes."""
    moving = [clip for clip in separation.tested if not clip.is_still] or separation.tested
    seconds = Fraction(median(clip.end_sec - clip.start_sec for clip in moving)).limit_denominator(
        1000
    )
    candidates = []
    for stream, parts in library.scans(library.streams):
        flags = np.concatenate([part.flags for part in parts()])
        for scene, stretch in free_stretches(
            stream.timeline, flags, separation.barred(stream, gap)
        ):
            candidates += [
                Candidate(stream, span, scene)
                for span in spans_in(stream.timeline, stretch, seconds, seconds)
            ]
    apart = [
        candidate
        for candidate in candidates
        if is_apart(separation.of(candidate.stream, candidate.span), gap)
    ]
    return [
        library.clip(candidate.stream, candidate.span) for candidate in spread(apart, count, {})
    ]


def from_sheet(
    library: Library, separation: Separation, path: Path, task: str, gap: Fraction
) -> dict[Clip, str]:
    dataset, streams = (
        library.workspace.dataset,
        {stream.video.key: stream for stream in library.streams},
    )
    sheet = sheet_of(
        read_table(path, encoding=dataset.encoding), dataset, library.planner.listed, grades=True
    )
    labels, too_near = {}, 0
    for row in sheet.rows:
        if (
            row.video is None
            or row.video not in streams
            or task not in row.labels
            or not row.labels[task].is_answer(dataset.tasks[task].choices)
        ):
            continue
        stream = streams[row.video]
        if problem := row.times and row_span_problem(row, stream.timeline, stream.video.name):
            sheet.problems.append((row.number, problem))
            continue
        span = row.span_in(stream.timeline) if row.times else Span(0, len(stream.timeline))
        if is_apart(separation.of(stream, span), gap):
            labels[library.clip(stream, span)] = row.labels[task].value
        else:
            too_near += 1
    sheet.problems += [
        (number, "there is no such video. Correct the name.") for number in sheet.strays
    ]
    sheet.check()
    if too_near:
        notice(f"{path}: left out {count(too_near, 'row')} in or too near a test clip.")
    return labels


def is_apart(distance: Fraction | None, gap: Fraction) -> bool:
    return distance is None or distance >= gap


def cut_stills(library: Library, clips: list[Clip], folder: Path) -> dict[str, ManifestRow]:
    """Cut frames as a release does. Return each clip's row by id, with paths from `folder`."""
    workspace, streams = library.workspace, {stream.video.key: stream for stream in library.streams}
    media = workspace.dataset.media.model_copy(update={"video": False})
    to_cut, made = [], {}
    for clip in clips:
        stream = streams[clip.video_key]
        request = replace(
            request_for(workspace, clip, stream.video, stream.copy),
            folder=folder / clip.clip_id,
            record=folder / f"{clip.clip_id}.json",
        )
        if cut := request.done():
            made[clip.clip_id] = cut
        else:
            to_cut.append((request, stream.video, stream.copy))
    for _, outcome in library.pool.run(
        "Cutting training spans", batch(workspace, to_cut, library.pool.size, media)
    ):
        if isinstance(outcome, MediaError):
            notice(f"A training span is left out: {outcome}.")
        else:
            made |= outcome
    return {
        name: ManifestRow(
            clip_id=name,
            split="train",
            frames=[f"{name}/{frame}" for frame in frames_among(cut.files)],
            filmstrip=f"{name}/{FILMSTRIP}",
            **({"duration_sec": None} if cut.is_photo else {}),
        )
        for name, cut in made.items()
    }
