"""Reading a model's replies from JSON lines, or from the log of a harness."""

import base64
import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ConfigDict, ValidationError

from clipset.base import files
from clipset.errors import ClipsetError
from clipset.evaluate.models import text_of
from clipset.evaluate.models.api import Ending, ending_of
from clipset.evaluate.models.catalogue import DEFAULT_PROVIDER
from clipset.evaluate.models.server import variant_of
from clipset.evaluate.run import Run
from clipset.evaluate.setup import Setup
from clipset.release.manifest import media_digest

MENDED_FIELDS = {"server", "temperature", "refused", "seed"}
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
    config = trace.get("agent", {}).get("config", {})
    return (data.get("asked") or {"clip_id": data["id"]}) | {
        "model": config.get("model") or "unknown",
        "temperature": (config.get("sampling") or {}).get("temperature"),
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
        "temperature": ((header.get("plan") or {}).get("config") or {}).get("temperature"),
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


def _lmms_results(samples: Path) -> tuple[str, Fields]:
    """The model's name and the settings of its requests, from the results file of the same date."""
    date, _, task = samples.stem.partition("_samples_")
    results = files.read_cached_json(samples.with_name(f"{date}_results.json"))
    generation = results.get("configs", {}).get(task, {}).get("generation_kwargs") or {}
    model = results.get("model_name") or samples.resolve().parent.name
    return str(model), generation


def _from_lmms(results: tuple[str, Fields], sample: Fields) -> Fields:
    model, generation = results
    reply = sample["filtered_resps"]
    reply = reply[0] if isinstance(reply, list) else reply
    # lmms-eval logs a failed call as an empty reply, or as a notice of an error or a budget.
    failed = not reply or reply.startswith("[LMMS_EVAL_")
    outcome = {"error": reply or "lmms-eval logged no reply"} if failed else {"response": reply}
    # It logs no finish reason, so a reply that used every token is taken to be cut off.
    used = ((sample.get("token_counts") or [None])[0] or {}).get("output_tokens")
    if used and used >= int(generation.get("max_new_tokens") or used + 1):
        outcome = {"response": reply or "", "finish_reason": "length"}
    called = {"model": model, "temperature": generation.get("temperature")}
    return dict(sample["accuracy"]["asked"]) | called | outcome


class Prediction(Setup):
    """One reply of a model to one question.

    It needs `response`, and a `question_id`, a `clip_id`, or `split` and `index`.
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
    ended: Ending | None = None
    """How the model or its filter ended the reply without an answer. That is a wrong answer."""
    repeat: int | None = None
    repeats: int | None = None
    """How many repeats the run set out to make, if more than one."""
    seed: int | None = None
    """The run's `seed`, which chose its sample of questions."""
    sample: int | None = None
    """How many questions of this task the run chose, if it chose only some."""
    temperature: float | None = None
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    """The temperature and the two token limits are the values that were sent to the server."""
    provider: str | None = None
    server: str | None = None
    """A vendor's name, or a digest of the server's address."""
    request_fields: dict[str, Any] = {}
    """What was given with `--set`."""
    fps: float | None = None
    """The rate at which the server was asked to sample any video."""
    request_seed: int | None = None
    """The seed that was sent with this call."""
    refused: list[str] = []
    """The request settings that were left out because the model refuses them."""
    pictures: int | None = None
    """How many frames or tiles were sent."""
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
        """Whether the call broke down on its way, so that the model's answer is unknown."""
        return not self.ended and (self.response is None or bool(self.error))

    @property
    def run(self) -> Run:
        # A harness's line has a seed too, but it only chose the questions.
        samples = self.temperature != 0 and bool(self.temperature or self.provider)
        return Run(
            self.model,
            self.setup,
            self.server,
            self.provider or DEFAULT_PROVIDER,
            json.dumps(self.request_fields, sort_keys=True),
            self.fps if self.modality in ("video", None) else None,
            self.temperature,
            self.seed if samples else None,
        )

    @property
    def as_failed(self) -> Self:
        """The reply as a failed call, if it was ended without an answer."""
        return self.model_copy(update={"ended": None}) if self.ended else self

    def line(self) -> str:
        return self.model_dump_json(exclude_defaults=True) + "\n"


def read_predictions(path: Path, model: str | None = None) -> list[Prediction]:
    """The replies in a file or a log. `model` names those without one, as the file's name would."""
    replies = list(_read(path, model or path.stem))
    answered = {(reply.model, reply.variant): reply for reply in replies if not reply.failed}
    runs = {reply.run for reply in replies if not reply.failed}

    def in_its_run(reply: Prediction) -> Prediction:
        """A line may lack its server. A failed call may have had settings that were then mended."""
        other = answered.get((reply.model, reply.variant), reply)
        if reply.failed and reply.run not in runs:
            return reply.model_copy(update=other.model_dump(include=MENDED_FIELDS))
        is_known = reply.server or not other.server
        return reply if is_known else reply.model_copy(update={"server": other.server})

    return list(map(in_its_run, replies))


def _ending(fields: Fields) -> Fields:
    """How a reply ended. Formats 2 and 3 said so only in the words of its `error`."""
    error, text = fields.get("error") or "", fields["response"]
    if fields.get("ended") or not isinstance(error, str):
        return {}
    if stopped := re.fullmatch(r"the server stopped the reply \((.*)\)", error):
        return ending_of(stopped[1], text, is_blocked=True)
    if error.startswith("the reply was cut off"):
        return {"ended": "cut_off"}
    if error == "the reply was empty" and fields.get("finish"):
        return {"ended": "empty"}
    return {} if error else ending_of(fields.get("finish_reason"), text)


def _read(path: Path, model: str) -> Iterator[Prediction]:
    for number, read in enumerate(logged_replies(path), 1):
        try:
            fields = {"model": model} | read()
            if "response" not in fields and "error" not in fields:
                raise KeyError("response")
            if isinstance(fields.get("response"), str | list):
                fields["response"] = text_of(fields["response"])
                fields |= _ending(fields)
            prediction = Prediction.model_validate(fields)
            # Format 3 saved a run under its title.
            if prediction.model.endswith(suffix := f"@{prediction.variant}"):
                prediction = prediction.model_copy(
                    update={"model": prediction.model[: -len(suffix)]}
                )
            named = prediction.question_id or prediction.clip_id
            if named is None and None in (prediction.split, prediction.index):
                raise KeyError("clip_id")
        except (ValidationError, LookupError, TypeError, AttributeError) as error:
            field = (
                error.errors()[0]["loc"][0] if isinstance(error, ValidationError) else error.args[0]
            )
            raise ClipsetError(
                f"{path}, row {number}: `{field}` is missing or wrong. "
                "A line needs `response`, and `question_id` or else `clip_id` and `task`."
            ) from None
        yield prediction
