"""The example plug-ins, built and installed as a user's package would be."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from clipset.answers import ANSWER_TYPES, Posed
from clipset.checks import CHECKS
from clipset.records.settings.source import SOURCE_TYPES
from tests.history import FORMAT_3, extract
from tests.studio import NAME, OWN

EXAMPLE = "examples/clipset-extras"


@pytest.fixture(scope="module", params=["today", FORMAT_3])
def site(request, tmp_path_factory):
    """Today's examples, and those of a release, which must run unchanged."""
    folder, package = tmp_path_factory.mktemp("site"), Path(__file__).parents[1] / EXAMPLE
    if request.param != "today":
        package = extract(request.param, EXAMPLE, tmp_path_factory.mktemp("released"))
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder, package],
        check=True,
        env=os.environ | {"PIP_CONSTRAINT": ""},
    )
    return folder


@pytest.fixture
def installed(monkeypatch):
    def forget():
        for registry in (ANSWER_TYPES, CHECKS, SOURCE_TYPES):
            vars(registry).pop("_all", None)
            registry._loaded.clear()
        for name in [name for name in sys.modules if name.startswith("clipset_extras")]:
            del sys.modules[name]

    yield lambda folder: (monkeypatch.syspath_prepend(folder), forget())
    forget()


def test_a_source_and_a_check_from_another_package(studio, site, installed):
    studio.labelled(2).video("brief.mp4", frames=5)
    studio.sheet("filename,answer", "take0.mp4,yes", "brief.mp4,no")
    studio.write("videos/playlist.m3u", "#EXTM3U\ntake0.mp4\nbrief.mp4\n")
    studio.set(sources={"own": OWN | {"type": "playlist"}})
    assert "unknown source type 'playlist'" in studio.run("fetch", NAME, status=2).err
    installed(site)
    studio.until()
    assert sorted(studio.by_file()) == ["brief.mp4", "take0.mp4"]
    (finding,) = studio.findings("brevity", "warn")
    assert finding["clips"] == [studio.by_file()["brief.mp4"]["clip_id"]]
    studio.set(sources={"own": OWN | {"type": "playlist", "playlst": "x"}})
    assert "Did you mean 'playlist'" in studio.run("fetch", NAME, status=2).err


def test_an_answer_type_from_another_package(site, installed):
    installed(site)
    question = Posed(answer_type="bearing", answer="355")
    assert ANSWER_TYPES["bearing"].mark("5", question) == (True, {"mean_error_degrees": 10})
    assert Path(sys.modules["clipset_extras"].__file__).is_relative_to(site)


def test_a_plug_in_answer_type_is_built_and_scored(studio, site, installed):
    installed(site)
    studio.video("take0.mp4")
    asked = {"filename": "take0.mp4", "question": "Which way?", "answer": "355"}
    studio.ask(asked | {"answer_type": "bearing"}).until()
    (question,) = studio.questions()
    assert "Answer in degrees" in question["prompt"]
    studio.write(
        "replies.jsonl",
        json.dumps({"question_id": question["question_id"], "model": "m", "response": "5"}),
    )
    score = studio.run("score", NAME, "replies.jsonl", "--json").json()
    assert score["m"]["questions"]["accuracy"] == 1


def test_a_broken_plug_in_is_named(studio, installed, tmp_path):
    (tmp_path / "broken-1.dist-info").mkdir()
    (tmp_path / "broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    (tmp_path / "broken-1.dist-info/entry_points.txt").write_text("[clipset.checks]\nodd = no:x\n")
    installed(tmp_path)
    assert "The plug-in 'odd' (no:x)" in studio.labelled().until("audit", status=1).err
