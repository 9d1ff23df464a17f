"""The example plug-ins, built and installed as a user's package would be."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from clipset.answers import ANSWER_TYPES, Posed
from clipset.checks import CHECKS
from clipset.config.source import SOURCE_TYPES
from tests.studio import NAME, OWN

EXAMPLE = Path(__file__).parents[1] / "examples/clipset-extras"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", folder, EXAMPLE],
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


def test_a_broken_plug_in_is_named(studio, installed, tmp_path):
    (tmp_path / "broken-1.dist-info").mkdir()
    (tmp_path / "broken-1.dist-info/METADATA").write_text("Name: broken\nVersion: 1\n")
    (tmp_path / "broken-1.dist-info/entry_points.txt").write_text("[clipset.checks]\nodd = no:x\n")
    installed(tmp_path)
    assert "The plug-in 'odd' (no:x)" in studio.labelled().until("audit", status=1).err
