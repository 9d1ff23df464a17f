"""`--provider transformers`. With its extra installed, a real model is downloaded and run."""

import importlib.util
import os
import subprocess
from pathlib import Path

import pytest

from tests.studio import NAME, read_lines
from tests.videos import FOOTAGE

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
has_extra = importlib.util.find_spec("torch") is not None
LOCAL = ("--provider", "transformers", "--max-tokens", 12)


def servers():
    found = subprocess.run(["pgrep", "-P", str(os.getpid()), "-f", "serve"], capture_output=True)
    return found.stdout.split()


@pytest.mark.skipif(has_extra, reason="needs an environment without transformers")
def test_a_missing_extra_is_named_before_any_work(studio):
    assert "'.[transformers]'" in studio.run("eval", NAME, "--model", MODEL, *LOCAL, status=2).err
    assert "'.[vision]'" in studio.run("baseline", NAME, "student", status=2).err


@pytest.mark.skipif(not has_extra, reason="run `make models`")
def test_a_real_model_goes_through_eval_vet_table_and_the_card(studio, monkeypatch):
    clips = {"hand_gestures.mp4": "yes", "kabr_miniscene_0.mp4": "no"}
    for name in clips:
        if (real := FOOTAGE / "clips" / name).exists():
            (studio.root / "videos").mkdir(exist_ok=True)
            (studio.root / "videos" / name).write_bytes(real.read_bytes())
        else:
            studio.video(name, seed=len(name))
    studio.sheet("filename,answer", *(f"{n},{a}" for n, a in clips.items())).until()
    monkeypatch.delenv("HF_ENDPOINT")
    monkeypatch.setenv("HF_HOME", str(Path.home() / ".cache/huggingface"))

    studio.run("eval", NAME, "--model", MODEL, *LOCAL, "--out", "r.jsonl")
    studio.run("vet", NAME, "--model", MODEL, *LOCAL, "--tests", "blind")
    seeing = read_lines(studio.root / "r.jsonl")
    blind = read_lines(next((studio.workspace.runs / "vetting").glob("*.jsonl")))
    assert min(line["input_tokens"] for line in seeing) > 5 * blind[0]["input_tokens"]
    assert not servers()
    assert (
        "Loading" not in studio.run("eval", NAME, "--model", MODEL, *LOCAL, "--out", "r.jsonl").err
    )
    assert f"| {MODEL} | 2 |" in studio.run("table", NAME, "r.jsonl").out
    studio.run("score", NAME, "r.jsonl", "--save")
    studio.until()
    assert f"| {MODEL} | filmstrip | transformers |" in studio.card()

    studio.write("empty/config.json", "{}")
    failed = studio.run("eval", NAME, "--model", "./empty", *LOCAL, status=1)
    assert "could not load ./empty" in failed.err and not servers()
