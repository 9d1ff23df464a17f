"""Marking the samples of an exported task. This folder is copied there, and needs only Python."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from statistics import fmean
from typing import Any, cast

from .base import AnswerType, Posed

Sample = dict[str, Any]


def read_samples(path: Path, sha256: str) -> list[Sample]:
    return [json.loads(line) for line in _checked(path, sha256).read_bytes().splitlines()]


def media_of(sample: Sample, folder: Path) -> list[Path]:
    """The paths of a sample's media, each checked against the SHA-256 in its name."""
    return [_checked(folder / name, Path(name).stem) for name in sample["media"]]


def kind_of(sample: Sample) -> AnswerType:
    """The sample's answer type. One that comes from a plug-in needs clipset."""
    if not sample["marker"]:
        return cast(AnswerType, import_module("clipset.answers").type_of(Posed(**sample["posed"])))
    module, name = sample["marker"].split(":")
    return cast(AnswerType, getattr(import_module(f".{module}", __package__), name)())


def marks(sample: Sample, reply: str) -> dict[str, float]:
    """Mark a reply: its `accuracy`, and any other metrics of the answer type."""
    kind, question = kind_of(sample), Posed(**sample["posed"])
    if question.answer is None:
        return {"accuracy": 0.0}
    right, metrics = kind.mark(kind.parse(reply, question).value, question)
    return {"accuracy": float(right)} | {n.replace(":", "_"): value for n, value in metrics.items()}


def summary(marked: Iterable[tuple[dict[str, float], str | None]]) -> dict[str, float]:
    """The mean of each metric where it applies, from each sample's marks and pair."""
    values, pairs = defaultdict(list), defaultdict(list)
    for metrics, pair in marked:
        for name, value in metrics.items():
            values[name].append(value)
        if pair:
            pairs[pair].append(metrics["accuracy"])
    for halves in (halves for halves in pairs.values() if len(halves) == 2):
        values["paired_accuracy"].append(halves[0] * halves[1])
    return {name: fmean(figures) for name, figures in values.items()}


def _checked(path: Path, sha256: str) -> Path:
    if hashlib.sha256(path.read_bytes()).hexdigest() != sha256:
        raise ValueError(f"{path} is not what the task was pinned to. Run `clipset env` again.")
    return path
