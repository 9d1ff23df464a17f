"""The options that the commands share."""

import json
import subprocess
import sys

import pytest
from typer.main import get_command

from clipset.cli import app
from tests.studio import NAME, read_lines


@pytest.fixture
def evaluate(studio, host):
    studio.labelled(1).until()

    def run(provider, *more, status=0):
        server = ("--provider", provider, "--base-url", host.url_for(provider))
        return studio.run("eval", NAME, "--model", "m", *server, *more, status=status)

    return run


def test_variants_are_neither_resumed_nor_scored_together(evaluate, host, studio):
    video = ("--modality", "video", "--out", "r.jsonl", "--json")
    evaluate("openai", *video)
    (line,) = read_lines(studio.root / "r.jsonl")
    new = {"provider", "request_seed", "seed", "finish", "reasoning_tokens"}
    studio.write("r.jsonl", json.dumps({k: v for k, v in line.items() if k not in new}) + "\n")
    for provider, more, resumes in [
        ("openai", "", True),
        ("openai", "--set a=1 --set b=2", False),
        ("openai", "--set b=2 --set a=1", True),
        ("gemini", "", False),
        ("gemini", "", True),
        ("gemini", "--fps 2", False),
    ]:
        done = evaluate(provider, *video, *more.split())
        assert ("1 resumed" in done.err) == resumes
    assert len(host.requests) == len(done.json()) == 4
    assert done.json()["m@gemini-2fps"]["hands"]["responses"] == 1


def test_a_run_is_refused_or_priced(evaluate, host, studio):
    assert "--modality frames" in evaluate("anthropic", "--modality", "video", status=2).err
    few = ("--modality", "frames", "--max-images", 2)
    assert "--frames" in evaluate("anthropic", *few, status=2).err
    assert not host.requests and not (studio.root / "runs").exists()
    done = evaluate("anthropic", *few, "--frames", 2, "--input-price", 2, "--output-price", 100)
    assert "1,030 tokens (20 for reasoning), at a cost of 0.0050" in done.err
    assert "m-anthropic-t0.jsonl" in done.err


def test_a_server_must_be_named():
    from clipset.cli.common import ModelOptions
    from clipset.errors import SettingsError

    with pytest.raises(SettingsError, match="--base-url for a server"):
        ModelOptions().server("m")


def test_a_model_grades_through_a_provider(studio, host):
    studio.labelled(1).sheet("filename,answer").until("prepare")
    server = ("--provider", "gemini", "--base-url", host.url)
    assert "1 provisional" in studio.run("grade", NAME, "--model", "m", *server).err


@pytest.mark.parametrize("command", ["eval", "judge", "draft", "grade", "baseline"])
def test_commands_share_the_options(command):
    flags = {flag for option in get_command(app).commands[command].params for flag in option.opts}
    assert {"--provider", "--set", "--fps", "--base-url", "--api-key-var", "--timeout"} <= flags


def test_no_sdk_is_loaded_before_a_call():
    code = "import sys, clipset.cli, clipset.evaluate.runner; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "clipset.evaluate.models.client" in loaded
    assert not {"openai", "anthropic", "google.genai"} & set(loaded)
