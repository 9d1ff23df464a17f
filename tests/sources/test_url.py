"""Footage at any address, and inside archives, of which only the needed bytes are fetched."""

import dataclasses
import json
import zipfile

import pytest

from tests.standins.seaweed import SECRET, Relay
from tests.standins.web import Web, archive
from tests.studio import NAME, contents
from tests.videos import numbers_in, write_video


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    path = tmp_path_factory.mktemp("big") / "v.mp4"
    video = write_video(
        path, 240, 10, noise=60, options={"crf": "8", "preset": "ultrafast"}
    ).read_bytes()
    assert len(video) > 2_000_000
    beside = {"hands": True, "about": {"site": "north"}, "worker": "Jane Doe"}
    return {
        f"./d/{n}.{kind}": data
        for n in "abc"
        for kind, data in (("mp4", video), ("json", json.dumps(beside).encode()))
    }


@pytest.fixture
def web():
    with Web() as server:
        yield server


def source(studio, *urls, **settings):
    settings = {"files": ["b.mp4"], "license": "CC0-1.0"} | settings
    studio.sheet("filename,start,end", "b.mp4,12,13")
    return studio.set(sources={"lab": {"type": "url", "urls": list(urls), **settings}})


def sent(server):
    return sum(request.sent for request in server.requests)


def is_right(studio):
    (line,) = studio.ledger()
    return numbers_in(studio.medium(line)) == list(range(120, 130))


@pytest.mark.parametrize("name", ["s.tar", "s.zip"])
def test_one_clip_costs_the_headers_and_its_own_bytes(studio, web, members, name, monkeypatch):
    monkeypatch.setattr("clipset.sources.storage.store.SMALL_MEMBER_BYTES", 1_000_000)
    web.files[name] = archive(name, members)
    source(studio, f"{web.url}/{name}?X-Amz-Signature=hush", fields={"site": "about.site"})
    outcome = studio.set(context=["site"]).until()
    (row,) = studio.rows()
    assert is_right(studio) and (row["answer"], row["label_origin"], row["site"]) == (
        "yes",
        "source",
        "north",
    )
    assert sent(web) < 0.08 * len(web.files[name]) and len(web.requests) <= 12
    assert all(request.query == {"X-Amz-Signature": "hush"} for request in web.requests)
    written = {k: data for k, data in contents(studio.root).items() if k != "params.yaml"}
    assert "hush" not in outcome.err and not [k for k, data in written.items() if b"hush" in data]
    web.requests.clear()
    studio.sheet("filename,start,end,answer", "b.mp4,12,13,no").until()
    assert not web.requests


@pytest.mark.parametrize("kind", ["s.tar.gz", "deflated.zip", "no-ranges.tar"])
def test_where_ranges_cannot_work_it_is_downloaded_once(studio, web, members, kind):
    web.files[kind] = archive(kind, members, zipfile.ZIP_DEFLATED)
    web.honours_ranges = "ranges" not in kind
    assert "Downloading all of" in source(studio, f"{web.url}/{kind}").until("fetch").err
    web.requests.clear()
    source(studio, f"{web.url}/{kind}", files=["b.mp4", "c.mp4"]).set(exclude=["c.mp4"])
    studio.run("accept", NAME, "b.mp4")  # The two members are copies.
    studio.until()
    assert is_right(studio) and not web.requests


@pytest.mark.parametrize("name", ["s.tar", "s.zip", "s.tar.gz"])
def test_a_local_archive_and_names_that_lead_outside(studio, members, name):
    video = members["./d/b.mp4"]
    (studio.root / name).write_bytes(
        archive(name, members | {"../../../../out.mp4": video, "/abs.mp4": video})
    )
    assert source(studio, name).until("fetch").err.count("no safe name") == 2
    studio.until()
    assert is_right(studio) and not list(studio.root.parent.rglob("out.mp4"))
    (studio.root / name).write_bytes(b"no archive")
    assert "is damaged" in studio.until("fetch", status=1).err


def test_a_glob_a_dropped_connection_and_a_changed_object(studio, web, members):
    web.files |= {"day/b.mp4": members["./d/b.mp4"], "day/notes.txt": b"x"}
    source(studio, f"{web.url}/day/*.mp4").until("fetch")
    web.fail("GET", "b.mp4", lambda answer: dataclasses.replace(answer(), reset_after=1000))
    studio.sheet("filename,start,end", "b.mp4,2,3").until("prepare")
    assert numbers_in(studio.medium(studio.ledger()[0])) == list(range(20, 30))
    web.files["day/b.mp4"] = studio.video("new.mp4", 240, first=500).read_bytes()
    assert (
        "has changed since"
        in studio.sheet("filename,start,end", "b.mp4,20,21").until("fetch", status=1).err
    )
    assert "day/b.mp4 changed" in studio.run("fetch", NAME, "--update").err
    studio.until("prepare")
    assert numbers_in(studio.medium(studio.ledger()[0]))[0] == 700


def test_an_archive_on_the_hub(studio, hub, storage, members):
    data = archive("s.tar", members)
    hub.add("lab/set", {"README.md": b"---\nlicense: cc0-1.0\n---", "f1/s.tar": data})
    source(studio, "hf://datasets/lab/set/f1/*.tar", license=None).until()
    assert is_right(studio) and storage.bytes_sent < 0.08 * len(data)
    assert studio.rows()[0]["source_url"].endswith("/lab/set")


def test_s3(studio, s3, s3_server, members, monkeypatch):
    s3.mkdir("footage")
    s3.pipe("footage/day 1/s.tar", data := archive("s.tar", members))
    with Relay(s3_server) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        relay.fail("GET", "s.tar", lambda answer: dataclasses.replace(answer(), reset_after=100))
        source(studio, "s3://footage/day 1/*.tar").until()
        print(f"{sent(relay):,} of {len(data):,} bytes in {len(relay.requests)} requests")
        assert is_right(studio) and sent(relay) < 0.08 * len(data) and len(relay.requests) <= 16
        assert not any(SECRET.encode() in one for one in contents(studio.root).values())
        s3.pipe("footage/day 1/s.tar", archive("s.tar", members | {"more": b"x"}))
        studio.sheet("filename,start,end", "b.mp4,2,3")
        assert "has changed since" in studio.until("fetch", status=1).err
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "access was refused" in studio.run("fetch", NAME, "--update", status=1).err
