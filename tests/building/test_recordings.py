import random
import shutil
from collections import defaultdict

import pytest

from clipset.building.planner import read_plan, replan
from tests.studio import NAME, OWN
from tests.videos import numbered, write_lerobot

SHARES = {"train": 0.5, "test": 0.5}
ROBOT = OWN | {"type": "lerobot", "path": "robot", "assume": {"hands": "yes"}}


@pytest.fixture
def robot(studio):
    write_lerobot(studio.root / "robot", [20] * 4, cameras=("top", "side"))
    return studio


def places(studio):
    return {name: (row["group"], row["split"]) for name, row in studio.by_file().items()}


@pytest.mark.parametrize("camera", ["top", "side"])
def test_one_episode_in_two_splits_fails_whichever_source_or_camera_shows_it(robot, camera):
    windows = ROBOT | {"cameras": ["top"], "window": {"seconds": 0.5}}
    whole = ROBOT | {"cameras": [camera], "split": "train", "path": "./robot/"}
    robot.set(sources={"a": windows, "b": whole}).until("audit", status=1)
    assert "4 groups in more than one split" in robot.findings("splits", "fail")[0]["message"]


def test_a_second_camera_joins_its_episodes_and_changes_no_id_or_split(robot):
    robot.set(split=SHARES, sources={"a": ROBOT | {"cameras": ["top"]}}).until()
    before = {row["clip_id"]: row["split"] for row in robot.rows()}
    robot.set(sources={"a": ROBOT | {"cameras": ["top"]}, "b": ROBOT | {"cameras": ["side"]}})
    robot.until()
    assert before.items() < {row["clip_id"]: row["split"] for row in robot.rows()}.items()
    assert len(set(places(robot).values())) == 4 and "4 recordings" in robot.card()


def test_a_reencoded_part_from_the_middle_is_in_its_videos_group(studio):
    studio.video("whole.mp4", 80, seed=1), studio.video("other.mp4", seed=2)
    studio.video(
        "part.webm", 25, codec="libvpx", size=(96, 72), pictures=lambda n: numbered(33 + n, seed=1)
    )
    rows = ["whole.mp4,yes,test", "other.mp4,no,test", "part.webm,yes,train"]
    studio.sheet("filename,answer,split", *rows).until("audit", status=1)
    assert "in two splits" in studio.findings("duplicates", "fail")[0]["message"]
    studio.sheet("filename,answer", *(row.rpartition(",")[0] for row in rows))
    studio.set(split=SHARES).until()
    found = places(studio)
    assert (
        found["part.webm"] == found["whole.mp4"] and found["other.mp4"][0] != found["whole.mp4"][0]
    )


def test_named_groups_may_divide_a_video_but_not_a_moment(studio):
    studio.video("a.mp4", 60)
    rows = ["a.mp4,0,2,yes,ann,train", "a.mp4,2,4,no,bo,test"]
    studio.sheet("filename,start,end,answer,group,split", *rows).until("audit")
    studio.sheet("filename,start,end,answer,group,split", *rows, "a.mp4,1,3,no,cy,test")
    studio.until("audit", status=1)
    assert studio.findings("splits", "fail")


def test_shares_deal_whole_groups_and_new_footage_moves_no_clip(studio):
    rng, dealt = random.Random(0), {}
    studio.source(assume={"hands": "yes"}, window={"seconds": 0.3, "per_video": 2})
    studio.set(split={"train": 0.7, "test": 0.3})
    for step in range(3):
        for number in range(20):
            studio.video(f"{rng.random()}.mp4", 8, seed=20 * step + number, size=(32, 32))
        copied = rng.choice(sorted((studio.root / "videos").iterdir()))
        shutil.copy(copied, copied.with_name(f"{rng.random()}.mp4"))
        studio.run("fetch", NAME)
        placed = replan(studio.workspace, read_plan(studio.workspace)).annotations
        of_group = defaultdict(set)
        for clip_id, annotation in placed.items():
            assert dealt.setdefault(clip_id, annotation.split) == annotation.split
            of_group[annotation.group] |= {annotation.split}
        assert len(of_group) == 20 * (step + 1) and all(len(s) == 1 for s in of_group.values())
    assert 30 <= sum(splits == {"train"} for splits in of_group.values()) <= 54


def test_a_written_question_follows_the_split_of_its_video(studio):
    studio.video("a.mp4", 60), studio.video("b.mp4", 60)
    studio.sheet("filename,start,end,answer,split", "a.mp4,0,2,yes,train", "b.mp4,0,2,no,test")
    written = studio.workspace.written.relative_to(studio.root)
    studio.write(written, "filename,start,end,question,answer\na.mp4,3,5,Is it red?,yes\n")
    studio.until()
    assert [q["split"] for q in studio.questions() if q["question"] == "Is it red?"] == ["train"]


@pytest.mark.parametrize(
    ("split", "words"),
    [({"train": 0.7, "test": 0.7}, "add up to 1"), ({"tarin": 1}, "train"), ("dev", "not a split")],
)
def test_wrong_shares_are_refused(studio, split, words):
    assert words in studio.labelled().set(split=split).run("fetch", NAME, status=2).err


@pytest.mark.parametrize(
    ("entry", "camera", "stops"),
    [
        ("a/episode_000001/top", "top", True),
        ("a/episode_000001", "side", True),
        ("a/episode_000001/top", "side", False),
    ],
)
def test_an_excluded_episode_does_not_return_through_another_source(robot, entry, camera, stops):
    sources = {"a": ROBOT | {"cameras": ["top"]}, "b": ROBOT | {"cameras": [camera]}}
    refusal = robot.set(sources=sources, exclude=[entry]).run("fetch", NAME, status=2 * stops).err
    assert (f"b/episode_000001/{camera}" in refusal) == stops and "episode_000002" not in refusal
    robot.set(exclude=["episode_000001"]).run("fetch", NAME)


def test_an_excluded_file_stops_its_copy_until_the_owner_names_the_copy(studio):
    shutil.copy(studio.video("a.mp4"), studio.root / "videos/b.mp4")
    studio.source(assume={"hands": "yes"}).set(exclude=["a.mp4"])
    assert "`clipset accept set own/b.mp4`" in studio.run("fetch", NAME, status=2).err
    studio.run("accept", NAME)
    studio.run("fetch", NAME, status=2)
    studio.run("accept", NAME, "own/b.mp4")
    studio.until()
    studio.set(title="Again").until()
    assert list(studio.by_file()) == ["b.mp4"]


def test_an_excluded_clip_stops_the_clips_that_share_its_frames(studio):
    studio.video("a.mp4", 60)
    rows = ["a.mp4,0,2,yes", "a.mp4,1,3,no", "a.mp4,2,4,no"]
    studio.sheet("filename,start,end,answer", *rows).until("prepare")
    first, second, third = (
        e["clip_id"] for e in sorted(studio.ledger(), key=lambda e: e["start_sec"])
    )
    refusal = studio.set(exclude=[first]).run("fetch", NAME, status=2).err
    assert second in refusal and third not in refusal
