"""Any program as a baseline. It reads questions and writes answers, one JSON line each."""

import json
import shlex
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from clipset.base.console import progress
from clipset.errors import SettingsError
from clipset.evaluate.examples import Example
from clipset.evaluate.harnesses import SUFFIXES
from clipset.evaluate.models.messages import Medium as Medium
from clipset.evaluate.models.messages import text_of
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.runner import asked
from clipset.records import Row


def ask_program(
    command: str, name: str, examples: Iterable[Example], timeout: float
) -> list[Prediction]:
    """Ask a program every question, with a `timeout` for each. No answer is a failed call."""
    calls = {}
    with tempfile.TemporaryDirectory() as folder:
        requests = Path(folder, "requests.jsonl")
        with requests.open("w", encoding="utf-8") as file:
            for example in examples:
                calls[example.question_id] = Prediction(
                    **asked(example), model=name, kind="program"
                )
                print(json.dumps(_request(example, Path(folder))), file=file)
        answers, fault = _run(command, requests, len(calls), timeout)
    return [
        call.model_copy(update={"response": answers[key]} if key in answers else {"error": fault})
        for key, call in calls.items()
    ]


def _request(example: Example, folder: Path) -> Row:
    starts = [*(example.headings or [0]), len(example.media)]
    clips = [
        _saved(example.media[start:end], folder / clip_id)
        for clip_id, (start, end) in zip(example.clip_ids, pairwise(starts), strict=True)
    ]
    return {
        "id": example.question_id,
        "question": example.question.question,
        "options": example.choices,
        "frames": [path for paths in clips for path in paths],
    } | ({"clips": clips} if len(clips) > 1 else {})


def _saved(media: list[Medium], stem: Path) -> list[str]:
    paths = [f"{stem}-{n:03d}{SUFFIXES[mime]}" for n, (mime, _) in enumerate(media)]
    for path, (_, data) in zip(paths, media, strict=True):
        Path(path).write_bytes(data)
    return paths


def _run(command: str, requests: Path, total: int, timeout: float) -> tuple[dict[str, str], str]:
    answers = {}
    with requests.open("rb") as given, progress("Asking", total) as advance:
        try:
            process = subprocess.Popen(
                shlex.split(command) or [""], stdin=given, stdout=subprocess.PIPE
            )
        except (OSError, ValueError) as error:
            raise SettingsError(
                f"--run: '{command}' cannot be started ({error}). Correct it."
            ) from None
        with process:
            assert process.stdout
            while True:
                watchdog = threading.Timer(timeout, process.kill)
                watchdog.start()
                try:
                    line = process.stdout.readline()
                finally:
                    watchdog.cancel()
                if not line:
                    break
                # Libraries print too, so only a line of the right shape counts.
                with suppress(ValueError, KeyError, TypeError):
                    reply = json.loads(line)
                    answer = reply["answer"]
                    answers[reply["id"]] = text_of(
                        answer if isinstance(answer, str) else json.dumps(answer)
                    )
                    advance(1)
    return (
        answers,
        f"the program ended with status {process.returncode}, or passed --timeout, "
        "without an answer",
    )
