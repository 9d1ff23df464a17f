"""A model's replies, as JSON lines: clipset's own, anyone's, or verifiers' traces."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, ValidationError

from clipset.base import files
from clipset.errors import ClipsetError
from clipset.evaluate.setup import Setup

HUB_ID = re.compile(r"\w[\w.-]*/(?!.*\.(gguf|safetensors|bin|pth?|onnx)$)[^/\\]+")


def public_name(model: str) -> str:
    """A server may name a model by its path, which has no place in a release."""
    return model if HUB_ID.fullmatch(model) else re.split(r"[/\\]", model.rstrip("/\\"))[-1]


def public_names(models: Collection[str]) -> dict[str, str]:
    """Two checkpoints with one last name are told apart by a fingerprint of their paths."""
    times = Counter(map(public_name, models))
    return {
        model: name + f" ({files.digest(model)[:6]})" * (times[name] > 1 and name != model)
        for model in models
        for name in [public_name(model)]
    }


class Prediction(Setup):
    """It needs `model`, `response`, and a `question_id`, a `clip_id`, or `split` and `index`."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    question_id: str | None = None
    clip_id: str | None = None
    split: str | None = None
    index: int | None = None
    model: str
    task: str | None = None
    response: str | None = None
    """None where the call failed, which is not a wrong answer."""
    error: str | None = None
    repeat: int | None = None
    temperature: float | None = None
    media_digest: str | None = None
    prompt_digest: str | None = None
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None

    @property
    def setup(self) -> Setup:
        return Setup.model_construct(**{name: getattr(self, name) for name in Setup.model_fields})

    @property
    def failed(self) -> bool:
        return self.response is None or bool(self.error)

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True) + "\n"


def read_predictions(path: Path) -> Iterator[Prediction]:
    """Line by line, as a file of traces holds every image three times."""
    if path.is_dir():
        path = path / "traces.jsonl"
    for number, line in enumerate(files.read_jsonl(path), 1):
        try:
            fields = _from_trace(line) if "traces" in line else line
            if "response" not in fields and "error" not in fields:
                raise KeyError("response")
            prediction = Prediction.model_validate(fields)
            named = prediction.question_id or prediction.clip_id
            if named is None and None in (prediction.split, prediction.index):
                raise KeyError("clip_id")
        except (ValidationError, KeyError, TypeError, AttributeError) as error:
            field = (
                error.errors()[0]["loc"][0] if isinstance(error, ValidationError) else error.args[0]
            )
            raise ClipsetError(
                f"{path}, row {number}: `{field}` is missing or wrong. "
                "A line needs `model`, `response`, and `question_id` or else `clip_id` and `task`."
            ) from None
        yield prediction


def _from_trace(episode: dict[str, Any]) -> dict[str, Any]:
    data = episode["task"]["data"]
    trace: dict[str, Any] = next(iter(episode["traces"]), {})
    said = [
        node["message"]
        for node in trace.get("nodes", [])
        if node["message"].get("role") == "assistant"
    ]
    # vf-eval exits with 0 even if every rollout failed.
    succeeded = episode.get("ok") and said
    model = trace.get("agent", {}).get("config", {}).get("model")
    return (data.get("asked") or {"clip_id": data["id"]}) | {
        "model": model or "unknown",
        "response": said[-1].get("content") or "" if succeeded else None,
        "error": None
        if succeeded
        else str(trace.get("errors") or episode.get("errors") or "failed"),
    }
