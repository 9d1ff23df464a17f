"""Ranking spans by how well they match a text. It needs the `vision` extra."""

from collections.abc import Callable
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from clipset.base import files
from clipset.base.console import progress
from clipset.base.extras import needing_vision
from clipset.building.cutting import index_of
from clipset.building.footage import Reel
from clipset.checks.probes.guessing import Floats
from clipset.errors import ClipsetError
from clipset.media.picture import upright_pictures
from clipset.media.scan import sample_frames
from clipset.records import Span

MODEL = "google/siglip-base-patch16-224"
FRAMES_A_SECOND, BATCH, SIDE = 1, 8, 224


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

    def scores(self, reel: Reel) -> Callable[[Span], float]:
        frames, likeness = [], []
        index = index_of(reel.footage, reel.index)
        for part in reel.parts():
            numbers = sample_frames(index.timeline, part, FRAMES_A_SECOND)
            if not (path := reel.cache(self._folder, part, self._name)).exists():
                embeddings = self._embed(reel, numbers)
                with files.replacing(path) as temporary:
                    np.savez(temporary, embeddings=embeddings)
            with np.load(path) as saved:
                likeness += (saved["embeddings"] @ self._query).tolist()
            frames += [number - reel.offset for number in numbers]

        def of(span: Span) -> float:
            start, end = np.searchsorted(frames, span)
            return 1 + fmean(likeness[min(start, max(0, end - 1)) : max(end, 1)])

        return of

    def _embed(self, reel: Reel, numbers: list[int]) -> Floats:
        pictures, found = (
            upright_pictures(reel.footage, index_of(reel.footage, reel.index), numbers, 2 * SIDE),
            [],
        )
        with progress(f"Embedding {reel.video.name}", len(numbers)) as advance:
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
