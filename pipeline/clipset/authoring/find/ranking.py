"""Ranking spans by their looks, or by how well they match a text."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from clipset.base import files
from clipset.base.console import progress
from clipset.base.libraries import needing_vision
from clipset.building.cutting import index_of
from clipset.building.footage import Stream
from clipset.checks.probes import Floats
from clipset.errors import ClipsetError
from clipset.media.picture import upright_pictures
from clipset.media.scan import Scan, sample_frames
from clipset.records import Span

IDLE_CHANGE = 6
"""A span is idle if its most changing pixels change by at most this, on a scale of 255."""
SAME_SPOT = 12
SAME_SCENE = 10
"""Two spans show the same scene if their median pixel differs by at most this, of 255."""
MODEL = "google/siglip-base-patch16-224"
FRAMES_A_SECOND, BATCH, SIDE = 1, 8, 224


class Samples:
    """A video's thumbnails, read a part at a time as its spans are asked for in order."""

    def __init__(self, parts: Iterator[Scan]) -> None:
        self._parts = parts
        _, self._frames, self._thumbnails = next(parts)

    def of(self, span: Span) -> Floats:
        """The thumbnails of a span, as an array of samples x pixels x colours."""
        while self._frames[-1] < span.end - 1 and (part := next(self._parts, None)):
            first = max(0, int(np.searchsorted(self._frames, span.start)) - 1)
            self._frames = np.concatenate([self._frames[first:], part.sampled])
            self._thumbnails = np.concatenate([self._thumbnails[first:], part.thumbnails])
        start, end = np.searchsorted(self._frames, span)
        chosen = self._thumbnails[min(start, max(0, end - 1)) : max(end, 1)]
        return chosen.reshape(len(chosen), -1, 3).astype(np.float32)


def motion(samples: Floats) -> float:
    """How much a span moves. It is 0 if the span is idle for half its length or more."""
    change = np.abs(np.diff(samples, axis=0)).max(axis=2)
    steps = np.sort(change, axis=1)[:, -4:].mean(axis=1)
    return float(steps.mean()) if len(steps) and np.median(steps) > IDLE_CHANGE else 0.0


class SpanLook(NamedTuple):
    """A summary of a span: each pixel's mean, minimum and maximum, and a colour histogram."""

    usual: Floats
    lowest: Floats
    highest: Floats
    colours: Floats

    @classmethod
    def of(cls, samples: Floats) -> "SpanLook":
        bins = (samples // 64).astype(np.intp) @ np.array([16, 4, 1])
        colours = np.bincount(bins.ravel(), minlength=64).astype(np.float32) / bins.size
        return cls(samples.mean(axis=0), samples.min(axis=0), samples.max(axis=0), colours)

    def apart(self, other: "SpanLook") -> float:
        """How different two spans look, in units of pixel value."""
        spots = np.abs(np.array(self[:3]) - np.array(other[:3])).mean()
        return float(spots + 32 * np.abs(self.colours - other.colours).sum())

    def shares_scene(self, other: "SpanLook") -> bool:
        return bool(np.median(np.abs(self.usual - other.usual).mean(axis=1)) <= SAME_SCENE)


def likeness(samples: Floats, to: SpanLook) -> float:
    return 1 / (1 + SpanLook.of(samples).apart(to))


def contrast(samples: Floats, labelled: list[SpanLook], background: Floats) -> float:
    """Score a span by how different it looks from the most similar labelled span.

    The score is lower for an unsteady scene, because all spans of a moving camera differ. It is
    also lower for a busy span, because the thing asked about is then seldom absent.
    """
    look = SpanLook.of(samples)
    steady = fmean(
        (np.abs(other.usual - background).max(axis=1) < SAME_SPOT).mean() for other in labelled
    )
    activity = float((look.highest - look.lowest).mean())
    return min(map(look.apart, labelled)) * steady**2 / (activity + 2)


class TextRanker:
    def __init__(self, words: str, folder: Path, model: str | None = None) -> None:
        """`model` is a name on the Hub or a folder. Embeddings are kept in `folder`."""
        self._name, self._folder = model or MODEL, folder
        with needing_vision("--text"):
            import torch
            from transformers import AutoModel, AutoProcessor
        try:
            self._model = AutoModel.from_pretrained(self._name).eval()
            self._processor = AutoProcessor.from_pretrained(self._name)
        except (OSError, ValueError) as error:
            raise ClipsetError(
                f"The model {self._name} cannot be loaded ({str(error)[:200]}). Check the "
                "connection, or name a folder with --model."
            ) from None
        self._without_gradients = torch.inference_mode
        tokens = self._processor(
            text=[words], padding="max_length", max_length=64, truncation=True, return_tensors="pt"
        )
        self._query = self._embedded(self._model.get_text_features, tokens)[0]

    def scores(self, stream: Stream) -> Callable[[Span], float]:
        frames, likeness = [], []
        index = index_of(stream.footage, stream.index)
        for part in stream.parts():
            numbers = sample_frames(index.timeline, part, FRAMES_A_SECOND)
            if not (path := stream.cache(self._folder, part, self._name)).exists():
                embeddings = self._embed(stream, numbers)
                with files.replacing(path) as temporary:
                    np.savez(temporary, embeddings=embeddings)
            with np.load(path) as saved:
                likeness += (saved["embeddings"] @ self._query).tolist()
            frames += [number - stream.offset for number in numbers]

        def of(span: Span) -> float:
            start, end = np.searchsorted(frames, span)
            return 1 + fmean(likeness[min(start, max(0, end - 1)) : max(end, 1)])

        return of

    def _embed(self, stream: Stream, numbers: list[int]) -> Floats:
        pictures, found = (
            upright_pictures(
                stream.footage, index_of(stream.footage, stream.index), numbers, 2 * SIDE
            ),
            [],
        )
        with progress(f"Embedding {stream.video.name}", len(numbers)) as advance:
            while batch := list(islice(pictures, BATCH)):
                inputs = self._processor(images=batch, return_tensors="pt")
                found.append(self._embedded(self._model.get_image_features, inputs))
                advance(len(batch))
        return np.concatenate(found)

    def _embedded(self, features: Callable[..., Any], inputs: Any) -> Floats:
        with self._without_gradients():
            output = features(**inputs)
        vectors = getattr(output, "pooler_output", output).numpy()
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
