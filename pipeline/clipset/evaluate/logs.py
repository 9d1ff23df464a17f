"""Reading the replies in the logs of verifiers, Inspect and lmms-eval."""

import base64
import hashlib
import json
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any

from clipset.base import files
from clipset.errors import ClipsetError
from clipset.release.manifest import media_digest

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
