"""Episodes, windows and labels from a robot's own columns."""

import json

import pandas as pd
import pytest

from tests.videos import numbers_in, write_lerobot

GRIPPER = {0: [(10, 20), (40, 58)], 1: [(0, 5), (30, 35)], 2: []}
TASKS = {0: "Lift the cup", 1: "Lift the CUP", 2: "Wave"}
YES_NO = {"question": "?", "choices": ["yes", "no"]}


@pytest.fixture(params=["v2.1", "v3.0"])
def robot(studio, request):
    folder = write_lerobot(studio.root / "robot", [60] * 3, version=request.param, fps=10)
    info = json.loads((folder / "meta/info.json").read_text())
    info["data_path"] = (
        "data/{file_index}.parquet" if request.param == "v3.0" else "data/{episode_index}.parquet"
    )
    info["features"] |= {"action": {"dtype": "float32", "names": {"motors": ["x", "gripper"]}}}
    info["features"] |= {"next.success": {"dtype": "bool"}}
    (folder / "meta/info.json").write_text(json.dumps(info))
    rows = pd.DataFrame(
        {
            "episode_index": episode,
            "frame_index": frame,
            "action": [0.1, float(any(a <= frame < b for a, b in closed))],
            "next.success": episode == 0 and frame == 55,
        }
        for episode, closed in GRIPPER.items()
        for frame in range(60)
    )
    (folder / "data").mkdir()
    for episode in GRIPPER:
        rows.to_parquet(folder / f"data/{episode}.parquet")
    for path in folder.glob("meta/episodes*/**/*.parquet"):
        table = pd.read_parquet(path)
        table.assign(tasks=[[TASKS[n]] for n in table.episode_index]).to_parquet(path)
    if request.param == "v2.1":
        lines = (
            json.dumps({"episode_index": n, "length": 60, "tasks": [t]}) for n, t in TASKS.items()
        )
        (folder / "meta/episodes.jsonl").write_text("\n".join(lines))
    base = {"type": "lerobot", "path": "robot", "license": "CC0-1.0"}
    return lambda **settings: studio.set(sources={"arm": base | settings})


def test_clips_around_each_grasp_labelled_by_success(robot):
    fields = {"won": "next.success", "goal": "task"}
    studio = robot(
        where="task contains cup",
        around="action[gripper] > 0.5",
        window={"seconds": 2},
        fields=fields,
    )
    studio.set(tasks={"won": YES_NO}, context=["goal"]).until()
    rows = {
        numbers_in(studio.medium(row))[10]: (row["won"], row["goal"], row["label_origin"])
        for row in studio.rows()
    }
    assert rows == {
        10: ("yes", TASKS[0], "source"),
        40: ("yes", TASKS[0], "source"),
        130: ("no", TASKS[1], "source"),
    }


def test_a_label_for_each_clip(robot):
    studio = robot(
        episodes="1",
        window={"seconds": 2, "per_video": 3},
        fields={"shut": "action[-1] >= 1 in clip"},
    )
    studio.set(tasks={"shut": YES_NO}).until()
    assert {numbers_in(studio.medium(row))[0]: row["shut"] for row in studio.rows()} == {
        100: "yes",
        120: "yes",
        140: "no",
    }


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("acton[1] > 0", "Did you mean 'action'"),
        ("action > 0", "x, gripper"),
        ("action[1] > shut", "with a number"),
        ("action[0] > 5", "no episode meets"),
        ("action[1] >", "will not do"),
    ],
)
def test_a_wrong_test_is_named(robot, where, words):
    assert words in robot(where=where).until("fetch", status=2).err


def edit_info(studio, change):
    info = json.loads((path := studio.root / "robot/meta/info.json").read_text())
    change(info)
    path.write_text(json.dumps(info))


@pytest.mark.parametrize(
    "names",
    [{"gripper": 1, "x": 0}, {"arm": ["x"], "hand": ["gripper"]}, {"1": "gripper", "0": "x"}],
)
def test_a_value_is_found_by_its_name_in_a_mapping_or_in_groups(studio, robot, names):
    edit_info(studio, lambda info: info["features"]["action"].update(names=names))
    robot(fields={"hands": "action[gripper] > 0.5"}).until()
    assert [row["answer"] for _, row in sorted(studio.by_file().items())] == ["yes", "yes", "no"]


def test_episodes_that_have_only_a_task_index(studio, robot):
    meta = studio.root / "robot/meta"
    edit_info(studio, lambda info: info["features"].update(task_index={"dtype": "int64"}))
    for path in meta.glob("episodes*/**/*.parquet"):
        pd.read_parquet(path).drop(columns="tasks").to_parquet(path)
    for path in meta.parent.glob("data/*.parquet"):
        pd.read_parquet(path).assign(task_index=lambda t: 2 - t.episode_index).to_parquet(path)
    if is_v2 := (meta / "episodes.jsonl").exists():
        lines = (json.dumps({"episode_index": n, "length": 60}) for n in TASKS)
        (meta / "episodes.jsonl").write_text("\n".join(lines))
    assert "meta/tasks" in robot(fields={"hands": "task contains cup"}).until("fetch", 1).err
    tasks = pd.DataFrame({"task_index": list(TASKS)}, index=list(TASKS.values()))
    if is_v2:
        tasks.reset_index(names="task").to_json(meta / "tasks.jsonl", orient="records", lines=True)
    else:
        tasks.to_parquet(meta / "tasks.parquet")
    studio.until()
    assert [row["answer"] for _, row in sorted(studio.by_file().items())] == ["no", "yes", "yes"]


def test_the_lance_format_is_named(studio, robot):
    (studio.root / "robot/frames.lance").mkdir()
    assert "Lance format" in robot().until("fetch", 1).err
