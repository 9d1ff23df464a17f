"""Withdrawn footage leaves the Hub and this machine's caches."""

import base64
import io
import json
import os
import pickle

import pyarrow.parquet as pq
import pytest

import clipset
from clipset.errors import ClipsetError
from clipset.publish import shards
from tests.standins import hub as standin
from tests.standins.server import Reply, content_of
from tests.studio import NAME

REPO = "me/set"


@pytest.fixture
def withdrawn(studio, hub):
    """Version 1.1.0 has withdrawn a clip. Return that clip's media."""
    for n in range(3):
        studio.video(f"take{n}.mp4", first=100 * n)
    rows = ["take0.mp4,yes,test", "take1.mp4,no,test", "take2.mp4,no,validation"]
    studio.sheet("filename,answer,split", *rows).source(blur={"faces": False})
    studio.set(hub={"repo": REPO}, media={"frames": 1}).until()
    studio.run("push", NAME)
    line = next(line for line in studio.ledger() if line["filename"] == "take0.mp4")
    media = [studio.medium(line, name).read_bytes() for name in ("video.mp4", "filmstrip.jpg")]
    media.append((studio.release / "preview.jpg").read_bytes())
    assert all(example.media for example in clipset.load(f"{REPO}@1.0.0"))  # This caches them.
    studio.set(version="1.1.0", exclude=["take0.mp4"]).until()
    return media


def unpacked(name, data):
    """A shard may be compressed, so this reads its values."""
    if not name.endswith(".parquet"):
        return data
    rows = pq.read_table(io.BytesIO(data)).to_pylist()
    inline = (base64.b64decode(row["picture"].split(",")[1]) for row in rows if "picture" in row)
    return pickle.dumps([rows, *inline], protocol=3)


def served(hub, media):
    repo = hub.repos[REPO]
    return {
        name
        for files in repo.commits.values()
        for name, file in files.items()
        if file.sha256 not in repo.deleted
        and any(medium in unpacked(name, content_of(file.blob)) for medium in media)
    }


def receipts(studio):
    return [json.loads(p.read_text()) for p in sorted(studio.workspace.pushed.glob("purges/*"))]


def test_every_push_names_the_tags_until_they_are_purged(studio, hub, withdrawn):
    assert "in v1.0.0. To delete it" in studio.run("push", NAME).err
    # The file is then deleted, and with it the entry of `exclude`.
    (studio.root / "videos/take0.mp4").unlink()
    rows = ["take1.mp4,no,test", "take2.mp4,no,validation"]
    studio.sheet("filename,answer,split", *rows).set(version="1.2.0", exclude=[]).until()
    assert "in v1.0.0. To delete it" in studio.run("push", NAME).err
    assert {"preview.jpg"} < served(hub, withdrawn)

    said = studio.run("push", NAME, "--purge", "--yes").err
    assert "no longer load: v1.0.0." in said and "validation" not in said
    assert not served(hub, withdrawn)
    assert receipts(studio)[0]["deleted"][0]["tags"] == ["v1.0.0"]
    assert "still holds" not in studio.run("push", NAME).err
    assert all(example.media for example in clipset.load(f"{REPO}@1.1.0"))
    with pytest.raises(ClipsetError):
        [example.media for example in clipset.load(f"{REPO}@1.0.0")]


@pytest.mark.parametrize("flags", [(), ("--dry-run", "--yes")])
def test_nothing_is_deleted_without_a_yes(studio, hub, withdrawn, monkeypatch, flags):
    with open(os.devnull) as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        said = studio.run("push", NAME, "--purge", *flags, status=0 if flags else 1).err
    assert "preview.jpg" in said and not hub.repos[REPO].deleted and not receipts(studio)


def test_a_purge_that_fails_is_finished_by_the_next(studio, hub, withdrawn):
    hub.fail("POST", "lfs-files/batch", Reply(status=403))
    studio.run("push", NAME, "--purge", "--yes", status=1)
    hub.fail("POST", "lfs-files/batch", Reply({}))  # The Hub agrees, and deletes nothing.
    repo = hub.repos[REPO]
    repo.other_refs = {"refs/pr/1": repo.tags["v1.0.0"], "refs/convert/parquet": repo.head}
    said = studio.run("push", NAME, "--purge", "--yes", status=1).err
    assert "refs/pr/1, v1.0.0 still serve" in said
    said = studio.run("push", NAME, "--purge", "--yes").err
    assert "refs/pr/1 of" in said and "refs/convert/parquet of" in said
    assert not served(hub, withdrawn)
    assert [bool(receipt["still_served"]) for receipt in receipts(studio)] == [True, False]


def test_a_picture_outside_lfs_is_left_to_the_owner(studio, hub, withdrawn, monkeypatch):
    monkeypatch.setattr(standin, "LARGE_SUFFIXES", (".parquet",))
    said = studio.run("push", NAME, "--purge", "--yes", status=1).err
    assert "squash the history" in said and served(hub, withdrawn) == {"preview.jpg"}


def test_only_the_shards_with_the_clip_are_deleted(studio, hub, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_BYTES", 1)
    studio.labelled(4).source(blur={"faces": False})
    studio.set(hub={"repo": REPO}, media={"frames": 1}).until()
    studio.run("push", NAME)
    line = next(line for line in studio.ledger() if line["filename"] == "take0.mp4")
    media = [path.read_bytes() for path in studio.medium(line).parent.iterdir()]
    holding = served(hub, media) | {"preview.jpg"}
    studio.set(version="1.1.0", exclude=[line["clip_id"]]).until()
    receipt = studio.run("push", NAME, "--purge", "--yes", "--json").json()
    assert set(receipt["purge"]["deleted"][0]["files"].values()) == holding


def test_a_clip_that_merely_left_is_not_purged(studio, hub, withdrawn):
    rows = ["take1.mp4,no,test", "take2.mp4,no,validation"]
    studio.sheet("filename,answer,split", *rows).set(exclude=[]).until()
    assert "still holds" not in studio.run("push", NAME, "--purge", "--yes").err
    assert not hub.repos[REPO].deleted


@pytest.mark.parametrize("entry", ["day1/*", "own/day1/*", "DAY1\\*.mp4"])
def test_exclude_takes_a_pattern(studio, entry):
    names = ["day1/a.mp4", "day1/b.mp4", "day2/a.mp4"]
    for seed, name in enumerate(names):
        studio.video(name, seed=seed)
    studio.sheet("filename,answer", *(f"{name},yes" for name in names))
    studio.set(exclude=[entry], media={"frames": 1}).until()
    assert list(studio.by_file()) == ["day2/a.mp4"]
    said = studio.set(exclude=["a.mp4"]).until("fetch", status=2).err
    assert "'own/day1/a.mp4', 'own/day2/a.mp4'" in said
