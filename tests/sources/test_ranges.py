"""Fetching only the bytes that the clips need."""

import hashlib

import av
import pytest

from tests.studio import NAME, Studio, contents
from tests.videos import needs_ffmpeg, write_lerobot, write_video

HEAVY = {"frames": 600, "size": (160, 120), "noise": 40}
LOSSLESS_ALMOST = {"crf": "8", "preset": "ultrafast", "bf": "2"}
KINDS = {
    "front.mp4": {"muxer": {"movflags": "faststart"}, "options": LOSSLESS_ALMOST},
    "back.mov": {"options": LOSSLESS_ALMOST},
    "open.mp4": {"options": LOSSLESS_ALMOST | {"x264-params": "open-gop=1:bframes=3:b-adapt=0"}},
    "fragments.mp4": {
        "muxer": {"movflags": "frag_keyframe+empty_moov"},
        "options": LOSSLESS_ALMOST,
    },
    "fields.mp4": {"options": LOSSLESS_ALMOST | {"flags": "+ildct+ilme"}},
    "stream.ts": {"options": LOSSLESS_ALMOST},
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("remote")
    return lambda name: (
        folder / name
        if (folder / name).exists()
        else write_video(folder / name, **HEAVY, **KINDS[name])
    )


def ask(studio, name, *spans, **source):
    studio.set(
        sources={"far": {"type": "hub", "repo": "lab/videos", "license": "CC0-1.0", **source}}
    )
    return studio.sheet(
        "filename,start,end,answer", *(f"{name},{start},{end},yes" for start, end in spans)
    )


def interval_bytes(path, start, end):
    """The packets of the keyframe intervals that a span touches."""
    with av.open(str(path)) as container:
        intervals = []
        for packet in filter(lambda packet: packet.size, container.demux(video=0)):
            intervals += [[]] if packet.is_keyframe else []
            intervals[-1].append((packet.pts * packet.time_base, packet.size))
    return sum(
        size
        for packets in intervals
        if any(start <= time < end for time, _ in packets)
        for _, size in packets
    )


@pytest.mark.parametrize("name", ["front.mp4", "back.mov", "open.mp4"])
def test_ranges_give_the_bytes_of_a_whole_download(studio, hub, storage, made, tmp_path, name):
    path, spans = made(name), [(10.7, 13), (41, 43)]
    hub.add("lab/videos", {name: path})
    planned = ask(studio, name, *spans).run("plan", NAME, "--json").json()["megabytes"] * 1e6
    index_bytes = storage.bytes_sent
    assert index_bytes < 150_000
    studio.until("prepare")
    assert storage.bytes_sent - index_bytes == pytest.approx(planned)
    assert (
        planned < 1.3 * sum(interval_bytes(path, *span) for span in spans) < path.stat().st_size / 4
    )
    assert len(storage.requests) <= 5
    declared = f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"
    claims = {
        (line["download"], line["declared_checksum"], line["checksum_verified"])
        for line in studio.ledger()
    }
    assert claims == {("ranges", declared, False)}

    whole = ask(Studio(tmp_path / "whole"), name, *spans, download="whole")
    whole.until("prepare")
    assert contents(whole.prepared / "media") == contents(studio.prepared / "media")
    assert {
        (line["download"], "sha256:" + line["fetched_sha256"], line["checksum_verified"])
        for line in whole.ledger()
    } == {("whole", declared, True)}


def test_a_rerun_fetches_nothing_and_one_more_clip_only_its_range(studio, hub, storage, made):
    hub.add("lab/videos", {"back.mov": made("back.mov")})
    ask(studio, "back.mov", (10, 12)).until("prepare")
    storage.requests.clear()
    studio.set(version="1.1.0").until("prepare")
    assert not storage.requests
    assert "(1 cut, 1 cached)" in ask(studio, "back.mov", (10, 12), (30, 32)).until("prepare").out
    assert len(storage.requests) == 1
    assert storage.bytes_sent <= interval_bytes(made("back.mov"), 30, 32)

    piece = max(studio.root.rglob("*.pieces/*-*"), key=lambda path: path.stat().st_size)
    sound = piece.read_bytes()
    piece.write_bytes(sound[::-1])
    studio.until("fetch")
    assert piece.read_bytes() == sound


@pytest.mark.parametrize(
    ("name", "end", "honours_ranges"),
    [
        ("front.mp4", 2, False),
        ("front.mp4", 58, True),
        ("fragments.mp4", 2, True),
        ("fields.mp4", 2, True),
        ("stream.ts", 2, True),
    ],
)
def test_the_whole_file_is_the_fallback(studio, hub, storage, made, name, end, honours_ranges):
    hub.add("lab/videos", {name: made(name)})
    storage.honours_ranges = honours_ranges
    ask(studio, name, (1, end)).until("prepare")
    (line,) = studio.ledger()
    assert (line["download"], line["checksum_verified"], line["video_frames"]) == (
        "whole",
        True,
        10 * (end - 1),
    )
    assert not list(studio.root.rglob("*.pieces"))


def test_a_span_past_the_end_is_reported_from_the_index_alone(studio, hub, storage, made):
    hub.add("lab/videos", {"back.mov": made("back.mov")})
    assert (
        "which lasts 60.000 s"
        in ask(studio, "back.mov", (1, 3), (59, 63)).until("fetch", status=1).err
    )
    assert storage.bytes_sent < 150_000


@needs_ffmpeg
def test_figshare_and_lerobot_use_ranges_too_and_ffmpeg_confirms_them(
    studio, hub, figshare, made, tmp_path
):
    figshare.add(1, {"all.m4v": made("back.mov")})
    robot = write_lerobot(
        tmp_path / "robot", [60] * 4, codec="libsvtav1", options={"crf": "1"}, noise=60
    )
    hub.add_folder("lab/robot", robot, license="cc0-1.0")
    window = {"window": {"seconds": 2}, "assume": {"hands": "no"}}
    studio.set(
        sources={
            "zoo": {"type": "figshare", "doi": "10.6084/m9.figshare.1", **window},
            "robot": {"type": "lerobot", "repo": "lab/robot", "episodes": 2, **window},
        }
    ).until()
    assert [line["download"] for line in studio.ledger()] == ["ranges", "ranges"]
    assert (
        "For 2 clips, ffmpeg gives the published frames"
        in studio.run("verify", NAME, "--sources").out
    )
