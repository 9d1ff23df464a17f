"""Where LeRobot's metadata and its video disagree, the episode is read rightly or named."""

import json
from fractions import Fraction

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

from clipset.base.tiles import encoded
from tests.videos import numbered, numbers_in, write_lerobot, write_video

TOP = "observation.images.top"
SHARD = "meta/episodes/chunk-000/file-000.parquet"


def robot(studio, version="v3.0", **settings):
    studio.source(type="lerobot", path="robot", **settings)
    return write_lerobot(studio.root / "robot", [15, 30, 15], ("top", "side"), version)


def edit_info(folder, change):
    info = json.loads((folder / "meta/info.json").read_text())
    change(info)
    (folder / "meta/info.json").write_text(json.dumps(info))


@pytest.mark.parametrize(
    ("start", "words"),
    [
        (0.0, "episodes 1 and 0 overlap"),
        (1.4, "episodes 1 and 2 overlap"),
        (None, "does not say which file holds it"),
        (float("nan"), "does not say which file holds it"),
        (-3.0, "does not say which file holds it"),
        (1.03, "between two frames"),
    ],
)
def test_a_wrong_start_rejects_the_episode(studio, start, words):
    folder = robot(studio, episodes=1, cameras=["top"])
    rows = pq.read_table(folder / SHARD).to_pylist()
    rows[1][f"videos/{TOP}/from_timestamp"] = start
    pq.write_table(pa.Table.from_pylist(rows), folder / SHARD)
    studio.source(type="lerobot", path="robot", episodes="0-1", cameras=["top"])
    refusal = studio.until("prepare", status=1).err
    assert any("episode_000001/top" in line and words in line for line in refusal.splitlines())


def test_another_rate_is_named(studio):
    edit_info(robot(studio), lambda info: info.update(fps=30))
    assert "says 30 fps, but the video runs at 15" in studio.until("prepare", status=1).err


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda info: info.update(fps=30), "the video's own times are used"),
        (lambda info: info.update(total_episodes=5), "counts 5 episodes, but 3 are listed"),
        (lambda info: info["features"][TOP].update(shape=[480, 640, 3]), "metadata's `shape`"),
    ],
)
def test_what_leaves_the_frames_certain_is_a_notice(studio, change, words):
    edit_info(robot(studio, "v2.1"), change)
    assert words in studio.until("fetch").err


@pytest.mark.parametrize(("frames", "rate"), [(60, 30), (21, 10.5), (10, 5)])
def test_a_resampled_video_is_refused_and_never_cut_short(studio, frames, rate):
    studio.source(type="lerobot", path="robot")
    folder = write_lerobot(studio.root / "robot", [20], version="v2.1", fps=10)
    write_video(next(folder.rglob("*.mp4")), frames, Fraction(rate))
    error = " ".join(studio.until("prepare", status=1).err.split())
    assert f"runs at {rate}, and it has {frames} frames for the episode's 20 rows" in error


def test_a_video_that_is_longer_than_its_episode(studio):
    listing = robot(studio, "v2.1") / "meta/episodes.jsonl"
    listing.write_text(listing.read_text().replace('"length": 30', '"length": 20'))
    assert (
        "episode_000001/side, episode_000001/top: the video has more" in studio.until("fetch").err
    )


@pytest.mark.parametrize("place", ["info", "video_info"])
def test_a_depth_map_is_left_out_unless_named(studio, place):
    flag = {place: {"video.is_depth_map": True}}
    edit_info(robot(studio), lambda info: info["features"][TOP].update(flag))
    outcome = studio.until("fetch")
    assert "top is a depth map" in outcome.err
    assert "3 videos" in outcome.out


def test_an_unfinished_shard_is_named_and_the_whole_episodes_build(studio):
    shard = robot(studio) / SHARD.replace("chunk-000", "chunk-001")
    shard.write_bytes(shard.read_bytes()[:-200])
    assert "chunk-001/file-000.parquet was not finished" in studio.until("fetch", status=1).err
    assert (
        "4 clips"
        in studio.source(type="lerobot", path="robot", episodes="0-1").until("prepare").out
    )


@pytest.mark.parametrize("on_hub", [False, True])
def test_an_image_camera_is_read_beside_a_video_camera(studio, hub, on_hub):
    folder = robot(studio, episodes=1)
    key, path = (
        "observation.images.wrist",
        "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
    )
    edit_info(
        folder,
        lambda info: (
            info["features"].update({key: {"dtype": "image"}}),
            info.update(data_path=path),
        ),
    )
    rows = [row | {"data/chunk_index": 0} for row in pq.read_table(folder / SHARD).to_pylist()]
    pq.write_table(pa.Table.from_pylist(rows), folder / SHARD)
    frames = [
        {
            "episode_index": episode,
            "frame_index": n,
            key: {
                "bytes": encoded(Image.fromarray(numbered(100 * episode + n)), "PNG"),
                "path": "x",
            },
        }
        for episode, length in ((0, 15), (1, 30))
        for n in reversed(range(length))
    ]
    (folder / "data/chunk-000").mkdir(parents=True)
    pq.write_table(pa.Table.from_pylist(frames), folder / "data/chunk-000/file-000.parquet")
    if on_hub:
        hub.add_folder("lab/robot", folder)
        studio.set(sources={"own": {"type": "lerobot", "repo": "lab/robot", "episodes": 1}})
    studio.until("prepare")
    assert {line["filename"]: numbers_in(studio.medium(line)) for line in studio.ledger()} == {
        f"episode_000001/{camera}": list(range(100, 130)) for camera in ("top", "side", "wrist")
    }
