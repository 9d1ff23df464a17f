"""What the Hub and Figshare document, and how they fail."""

import time

import httpx2
import pytest

from clipset.base import hub_api
from tests.standins.server import Reply
from tests.studio import NAME
from tests.videos import numbers_in, write_video

GATED = Reply({"error": "restricted"}, 403, {"X-Error-Code": "GatedRepo"})


@pytest.fixture
def remote(studio, hub, tmp_path):
    hub.add("lab/videos", {"a.mp4": write_video(tmp_path / "a.mp4")}, license="mit")
    return studio.set(sources={"own": {"type": "hub", "repo": "lab/videos"}})


@pytest.mark.parametrize("route", ["/revision/", "/tree/", "/resolve/.*mp4"])
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (GATED, "is gated. Accept its terms"),
        (Reply({"error": "no"}, 402), "billing"),
        (
            Reply(b"<html>Log in to the hotel</html>", headers={"Content-Type": "text/html"}),
            "times",
        ),
    ],
    ids=["gated", "402", "html"],
)
def test_a_refusal_gets_its_own_words(remote, hub, route, reply, words):
    hub.fail("GET", route, reply, times=20)
    assert words in remote.until("fetch", status=1).err


@pytest.mark.parametrize("route", ["/revision/", "/tree/"])
def test_a_silent_hub_is_not_waited_for(remote, hub, monkeypatch, route):
    monkeypatch.setattr(hub_api, "TIMEOUT", httpx2.Timeout(0.5))
    released = []

    def silence(answer):
        while not released:
            time.sleep(0.05)

    hub.fail("GET", route, silence)
    try:
        assert "1 clip" in remote.until("fetch").out
    finally:
        released.append(True)


def test_a_listing_made_behind_a_gate_is_not_kept(remote, hub):
    def masked(answer):
        reply = answer()
        for entry in reply.body:
            entry.get("lfs", {})["oid"] = "*" * 64
        return reply

    hub.fail("GET", "/tree/", masked)
    hub.fail("GET", "/resolve/.*mp4", GATED)
    remote.until("fetch", status=1)
    remote.until("prepare")
    assert remote.ledger()[0]["checksum_verified"]


@pytest.mark.parametrize("doi", ["10.1184/R1/77", "10.1184/R1/77.v1", "10.25378/janelia.77"])
def test_an_institutions_article_with_one_name_in_two_folders(studio, figshare, tmp_path, doi):
    videos = {f"{n}.mp4": write_video(tmp_path / f"{n}.mp4", 5, first=100 * n) for n in range(3)}
    figshare.add(77, videos)
    article = figshare.articles["77"][0]
    article["doi"] = doi.removesuffix(".v1") + ".v1"
    article["folder_structure"] = {str(f["id"]): f"day{n}" for n, f in enumerate(article["files"])}
    for file in article["files"][:2]:
        file["name"] = "take.mp4"
    studio.set(sources={"own": {"type": "figshare", "doi": doi}}).until("prepare")
    assert {line["filename"]: numbers_in(studio.medium(line))[0] for line in studio.ledger()} == {
        "day0/take.mp4": 0,
        "day1/take.mp4": 100,
        "2.mp4": 200,
    }
    assert NAME in studio.run("fetch", NAME).out
