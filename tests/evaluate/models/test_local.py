"""`--provider transformers`. With its extra installed, a real model is downloaded and run."""

import importlib.util
import os
import shutil
import subprocess

import pytest

from tests.manual.blocks import TUTORIAL
from tests.manual.reader import Reader
from tests.studio import NAME, clipset, read_lines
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
def test_a_real_model_goes_through_the_whole_tutorial(tmp_path, hub, monkeypatch):
    reader = Reader(TUTORIAL, tmp_path / "home", monkeypatch)
    if FOOTAGE.exists():
        reader.stand_ins["~/footage"] = real = tmp_path / "footage"
        real.mkdir()
        for name in ("hand_gestures.mp4", "umi_gripper_cup.mp4", "droid_ep0_wrist.mp4"):
            shutil.copy(FOOTAGE / "clips" / name, real)
    reader.follow_the_page()

    runs = reader.here / "runs/my-eval"
    seeing = read_lines(next(runs.glob("*.jsonl")))
    blind = read_lines(next(runs.glob("vetting/*.jsonl")))
    assert min(line["input_tokens"] for line in seeing) > 5 * blind[0]["input_tokens"]
    assert not servers()
    card = (reader.here / "cards/my-eval/README.md").read_text()
    assert f"| {MODEL} | filmstrip | transformers |" in card

    local = ("eval", "my-eval", "--provider", "transformers", "--max-tokens", 32)
    assert "Loading" not in clipset(*local, "--model", MODEL, cwd=reader.here).err
    (reader.here / "empty").mkdir()
    (reader.here / "empty/config.json").write_text("{}")
    failed = clipset(*local, "--model", "./empty", cwd=reader.here, status=1)
    assert "could not load ./empty" in failed.err and not servers()
