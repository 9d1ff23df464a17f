"""Reading a model's replies from JSON lines, or from the log of a harness."""

import base64
import hashlib
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, ValidationError

from clipset.answers.reading import CUT_OFF, failure
from clipset.base import files
from clipset.errors import ClipsetError
from clipset.evaluate.models import text_of
from clipset.evaluate.models.server import variant_of
from clipset.evaluate.setup import Setup
from clipset.release.manifest import media_digest

HUB_ID = re.compile(r"\w[\w.-]*/(?!.*\.(gguf|safetensors|bin|pth?|onnx)$)[^/\\]+")
USAGE_FIELDS = ("input_tokens", "output_tokens", "reasoning_tokens", "cost")


if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile  # Inspect compresses its logs with Zstandard.

Fields = dict[str, Any]
LOG_NAMES = ("traces.jsonl", "*.eval", "*_samples_*.jsonl", "????-??-??T*.json")
VERIFIERS_LIMITS = {
    "max_output_tokens": "length",
    "max_total_tokens": "length",
    "max_input_tokens": "spent budget",
}
"""The finish reason that each of these stop conditions amounts to."""


def logged_replies(path: Path) -> Iterator[Callable[[], Fields]]:
    """Yield, for each reply in a log, a function that returns the fields of its prediction.

    A log can hold every image, so it is read in steps. An incomplete entry makes the call raise.
    """
    if path.is_dir():
        logs = sorted(log for pattern in LOG_NAMES for log in path.rglob(pattern))
        if not logs:
            raise ClipsetError(f"{path} holds no harness log. Name the files that hold replies.")
        yield from chain.from_iterable(map(logged_replies, logs))
    elif path.suffix == ".eval":
        yield from _inspect_archive(path)
    elif path.suffix == ".json" and "eval" in (log := files.read_cached_json(path)):
        yield from (partial(_from_inspect, log, sample) for sample in log.get("samples") or ())
    else:
        results = cache(partial(_lmms_results, path))
        for line in files.read_jsonl(path):
            if "filtered_resps" in line:
                yield partial(_from_lmms, results(), line)
            else:
                yield partial(_from_trace, line) if "traces" in line else line.copy


def _from_trace(episode: Fields) -> Fields:
    data = episode["task"]["data"]
    trace: Fields = next(iter(episode["traces"]), {})
    replies = [
        node for node in trace.get("nodes", []) if node["message"].get("role") == "assistant"
    ]
    # vf-eval exits with 0 even if every rollout failed.
    succeeded = episode.get("ok") and replies
    stop = trace.get("stop_condition")
    model = trace.get("agent", {}).get("config", {}).get("model")
    return (data.get("asked") or {"clip_id": data["id"]}) | {
        "model": model or "unknown",
        "response": replies[-1]["message"].get("content") or "" if succeeded else None,
        "finish_reason": VERIFIERS_LIMITS.get(str(stop))
        or (trace.get("calls") or [{}])[-1].get("finish_reason"),
        "error": None
        if succeeded
        else str(trace.get("errors") or episode.get("errors") or "failed"),
    }


def _inspect_archive(path: Path) -> Iterator[Callable[[], Fields]]:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
            header = json.loads(
                archive.read("header.json" if "header.json" in names else "_journal/start.json")
            )
            for name in dict.fromkeys(name for name in names if name.startswith("samples/")):
                yield partial(_from_inspect, header, json.loads(archive.read(name)))
    except (zipfile.BadZipFile, KeyError, ValueError):
        raise ClipsetError(f"{path} is not a complete Inspect log. Run Inspect again.") from None


def _from_inspect(header: Fields, sample: Fields) -> Fields:
    choices, error = sample["output"].get("choices") or [{}], sample.get("error") or {}
    limit = sample.get("limit")
    spent = f"Inspect stopped at its {limit['type']} limit" if limit else None
    return dict(sample["metadata"].get("asked") or _asked_by_eval_yaml(sample)) | {
        "model": header["eval"]["model"],
        "repeat": sample["epoch"] - 1,
        "response": choices[0].get("message", {}).get("content"),
        "finish_reason": choices[0].get("stop_reason"),
        "error": error.get("message") or sample["output"].get("error") or spent,
    }


def _asked_by_eval_yaml(sample: Fields) -> Fields:
    """What a sample of eval.yaml was asked. Its picture and options show if it is out of date."""
    messages = sample["input"] if isinstance(sample["input"], list) else []
    parts = (part for message in messages for part in message["content"] if isinstance(part, dict))
    picture = next((part["image"] for part in parts if part["type"] == "image"), "")
    picture = sample.get("attachments", {}).get(picture.removeprefix("attachment://"), picture)
    encoded = picture.partition(";base64,")[2]  # Empty if Inspect was told not to log images.
    sha256 = hashlib.sha256(base64.b64decode(encoded)).hexdigest()
    return {
        "question_id": sample["metadata"]["question_id"],
        "modality": "filmstrip",
        "inspect_prompt": True,
        "shown_options": sample["choices"],
        "media_digest": media_digest([sha256]) if encoded else None,
    }


def _lmms_results(samples: Path) -> tuple[str, int | None]:
    """The model's name and its token limit, from the results file of the same date."""
    date, _, task = samples.stem.partition("_samples_")
    results = files.read_cached_json(samples.with_name(f"{date}_results.json"))
    generation = results.get("configs", {}).get(task, {}).get("generation_kwargs") or {}
    model = results.get("model_name") or samples.resolve().parent.name
    return str(model), generation.get("max_new_tokens")


def _from_lmms(results: tuple[str, int | None], sample: Fields) -> Fields:
    model, limit = results
    reply = sample["filtered_resps"]
    reply = reply[0] if isinstance(reply, list) else reply
    # lmms-eval logs a failed call as an empty reply, or as a notice of an error or a budget.
    failed = not reply or reply.startswith("[LMMS_EVAL_")
    outcome = {"error": reply or "lmms-eval logged no reply"} if failed else {"response": reply}
    # It logs no finish reason, so a reply that used every token is taken to be cut off.
    used = ((sample.get("token_counts") or [None])[0] or {}).get("output_tokens")
    if limit and used and used >= int(limit):
        outcome["finish_reason"] = "length"
    return dict(sample["accuracy"]["asked"]) | {"model": model} | outcome


def public_name(model: str) -> str:
    """The model's name without its folders. A server may name a model by a private path."""
    return model if HUB_ID.fullmatch(model) else re.split(r"[/\\]", model.rstrip("/\\"))[-1]


def public_names(models: Collection[str]) -> dict[str, str]:
    """The public name of each model. Models that would share a name get a digest added."""
    names = {model: public_name(model) for model in models}
    times = Counter(map(public_name, models))
    for model, name in names.items():
        if times[name] > 1 and name != model:
            names[model] = f"{name} ({files.digest(model)[:6]})"
    return names


class Prediction(Setup):
    """One reply of a model to one question.

    It needs `model`, `response`, and a `question_id`, a `clip_id`, or `split` and `index`.
    """

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    question_id: str | None = None
    clip_id: str | None = None
    split: str | None = None
    index: int | None = None
    model: str
    kind: Literal["student", "program"] | None = None
    """What gave the reply. None for a vision-language model."""
    method: str | None = None
    """For the card: how a student was trained, and kept apart from the test clips."""
    task: str | None = None
    response: str | None = None
    """None where the call failed, which is not a wrong answer."""
    error: str | None = None
    cut_off_wrong: bool = False
    """Whether this reply was cut off, and the user chose to count that as a wrong answer."""
    repeat: int | None = None
    seed: int | None = None
    """The run's `seed`, which chose its sample of questions."""
    sample: int | None = None
    """How many questions of this task the run chose, if it chose only some."""
    temperature: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    """The temperature and the two token limits are the values that were sent to the server."""
    provider: str | None = None
    request_fields: dict[str, Any] = {}
    """What was given with `--set`."""
    fps: float | None = None
    """The rate at which the server was asked to sample any video."""
    request_seed: int | None = None
    """The seed that was sent with this call."""
    refused: list[str] = []
    """The request settings that were left out because the model refuses them."""
    media_digest: str | None = None
    prompt_digest: str | None = None
    shown_options: list[str] | None = None
    """The options in the order shown, where a harness made the prompt and logged them."""
    seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    """They are a part of the output tokens."""
    cost: float | None = None
    finish: str | None = None
    """The provider's own word for why the reply ended."""
    served_by: str | None = None
    """The provider to which a router passed the call."""

    @property
    def variant(self) -> str:
        return variant_of(self.provider, self.fps, self.request_fields)

    @property
    def setup(self) -> Setup:
        return Setup.model_construct(**{name: getattr(self, name) for name in Setup.model_fields})

    @property
    def failed(self) -> bool:
        return not self.cut_off_wrong and (self.response is None or bool(self.error))

    @property
    def is_cut_off(self) -> bool:
        return self.error == CUT_OFF

    def counting_cut_off(self) -> Self:
        """This reply, as a wrong answer if it was cut off."""
        return self.model_copy(update={"cut_off_wrong": True}) if self.is_cut_off else self

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True) + "\n"


def with_variants_apart(predictions: Iterable[Prediction]) -> list[Prediction]:
    """If a model was run in several variants, each is named as a model of its own."""
    replies = list(predictions)
    variants = Counter(model for model, _ in {(reply.model, reply.variant) for reply in replies})
    return [
        reply.model_copy(update={"model": f"{reply.model}@{reply.variant}"})
        if variants[reply.model] > 1 and reply.variant
        else reply
        for reply in replies
    ]


def read_predictions(path: Path) -> Iterator[Prediction]:
    for number, read in enumerate(logged_replies(path), 1):
        try:
            fields = read()
            if "response" not in fields and "error" not in fields:
                raise KeyError("response")
            if isinstance(fields.get("response"), str | list):
                text = fields["response"] = text_of(fields["response"])
                fields["error"] = fields.get("error") or failure(fields.get("finish_reason"), text)
            prediction = Prediction.model_validate(fields)
            named = prediction.question_id or prediction.clip_id
            if named is None and None in (prediction.split, prediction.index):
                raise KeyError("clip_id")
        except (ValidationError, LookupError, TypeError, AttributeError) as error:
            field = (
                error.errors()[0]["loc"][0] if isinstance(error, ValidationError) else error.args[0]
            )
            raise ClipsetError(
                f"{path}, row {number}: `{field}` is missing or wrong. "
                "A line needs `model`, `response`, and `question_id` or else `clip_id` and `task`."
            ) from None
        yield prediction
