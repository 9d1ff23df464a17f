import shutil

import pytest

from tests.studio import NAME, Studio


@pytest.fixture
def clone(tmp_path):
    """What git would bring of a built project that excludes a clip by its id."""
    studio = Studio(tmp_path / "project").labelled(3)
    studio.until()
    studio.set(exclude=[studio.rows()[0]["clip_id"]]).until()
    studio.key, studio.ids = studio.workspace.project.ids.key, studio.by_file()
    for private in (".clipset", "raw", "prepared"):
        shutil.rmtree(studio.root / private)
    return studio


@pytest.mark.parametrize("command", [("build",), ("fetch", NAME), ("plan", NAME), ("key",)])
def test_without_the_key_nothing_goes_on(clone, command):
    refusal = clone.run(*command, status=2).err
    assert "Restore .clipset/id.key" in refusal
    assert "emove" not in refusal
    assert not (clone.root / ".clipset/id.key").exists()


def test_only_the_right_key_restores_it(clone, monkeypatch):
    assert clone.key not in (clone.root / "clipset.lock").read_text()
    clone.write(".clipset/id.key", "another project's")
    assert ".clipset/id.key is not the id key" in clone.run("fetch", NAME, status=2).err
    monkeypatch.setenv("CLIPSET_ID_KEY", "a third")
    assert "CLIPSET_ID_KEY is not the id key" in clone.run("fetch", NAME, status=2).err
    monkeypatch.setenv("CLIPSET_ID_KEY", clone.key)
    clone.until()
    assert clone.by_file() == clone.ids


def test_a_key_is_replaced_on_purpose_and_a_withdrawal_still_stands(clone):
    clone.run("key", "--replace")
    assert "name its file" in clone.run("fetch", NAME, status=2).err
    clone.set(exclude=[]).until()
    assert {r["clip_id"] for r in clone.rows()}.isdisjoint(r["clip_id"] for r in clone.ids.values())


def test_another_key_in_the_environment_is_never_silent(studio, monkeypatch):
    studio.labelled().until("fetch")
    monkeypatch.setenv("CLIPSET_ID_KEY", "another")
    assert "is not the key that this project has had" in studio.until("fetch").err
