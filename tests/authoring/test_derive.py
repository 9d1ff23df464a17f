"""`clipset derive`, from an events file or a robot's columns to a release."""

import json

import pandas as pd
import pytest

from clipset.questions.written import WrittenFile
from tests.studio import NAME
from tests.videos import write_lerobot

HEADER = "filename,start,end,label"
GRIPPER = ("--gripper", "action[grip] > 0.5")
TASKS = ["Lift the cup", "pick up the mug", "Open the door", ""]


@pytest.fixture
def events(studio):
    """Four videos in which `sits` comes first, and two in which `Waves` does."""
    lines = [HEADER]
    for n in range(6):
        studio.video(f"v{n}.mp4", frames=50)
        first, second = ("sits", "Waves") if n < 4 else ("waves", "sits")
        lines += [f"v{n}.mp4,1,2,{first}", f"v{n}.mp4,3,4,{second}"]
    studio.set(tasks={})
    return studio.write("events.csv", "\n".join(lines))


@pytest.fixture
def robot(studio):
    folder = write_lerobot(studio.root / "robot", [120] * 4, version="v2.1", fps=10)
    info = json.loads((folder / "meta/info.json").read_text())
    info["data_path"] = "data/{episode_index}.parquet"
    info["features"] |= {"action": {"dtype": "float32", "names": ["x", "grip"]}}
    (folder / "meta/info.json").write_text(json.dumps(info))
    (folder / "data").mkdir()
    for n in range(4):
        action = [[0.0, float(50 <= frame < 80)] for frame in range(120)]
        table = pd.DataFrame({"episode_index": n, "frame_index": range(120), "action": action})
        table.to_parquet(folder / f"data/{n}.parquet")
    lines = ({"episode_index": n, "length": 120, "tasks": [t, "ok"]} for n, t in enumerate(TASKS))
    (folder / "meta/episodes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    source = {"type": "lerobot", "path": "robot", "license": "CC0-1.0"}
    studio.set(tasks={}, sources={"arm": source})
    return folder


def derive(studio, *words):
    return studio.run("derive", NAME, *words, "--json").json()["added"]


def test_a_skewed_file_gives_a_smaller_balanced_release_and_no_duplicates(studio, events):
    command = ("derive", NAME, "first", "--events", events, "--count", 6)
    outcome = studio.run(*command, "--wording", "=What {comes} first?")
    assert "Only 4 of the 6" in outcome.err
    assert "2  there are too few with the other answers" in outcome.out
    saved = studio.workspace.written.read_bytes()
    assert "It had 4 of them already" in studio.run(*command, "--seed", 5).out
    assert studio.workspace.written.read_bytes() == saved
    studio.until()
    names = {line["clip_id"]: line["filename"] for line in studio.ledger()}
    lines = studio.questions()
    assert len(lines) == 4
    for line in lines:
        assert line["answer"] == ("sits" if names[line["clip_id"]] < "v4" else "Waves")
        assert (line["question"], line["derived"]) == ("=What {comes} first?", "first")
    assert sum(line["options"].index(line["answer"]) for line in lines) == 2


def test_a_rejected_question_is_replaced_and_not_derived_again(studio, events):
    derive(studio, "order", "--events", events, "--count", 2)
    file = WrittenFile(studio.workspace.written)
    for handle, row in file.rows().items():
        file.replace(handle, row.model_copy(update={"review_status": "rejected"}))
    file.save()
    derive(studio, "order", "--events", events, "--count", 2)
    rows = WrittenFile(studio.workspace.written).rows().values()
    assert len({row.clips[0].filename for row in rows}) == len(rows) == 4


def test_other_headings_and_units_give_the_same_questions(studio, events):
    plain = derive(studio, "first", "--events", events)
    studio.workspace.written.unlink()
    table = pd.read_csv(events).assign(start=lambda t: t.start * 10, end=lambda t: t.end * 10)
    table.to_csv(events, sep=";", index=False, header=["file", "from", "to", "what"])
    columns = "{start_frame: from, end_frame: to, label: what}"
    assert derive(studio, "first", "--events", events, "--columns", columns) == plain


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (f"{HEADER}\nv0.mp4,1,9,sits", ["first"], "row 2: 1 to 9 runs past the end"),
        (f"{HEADER}\nv0.mp4,1,2,", ["first"], "row 2: its label is empty"),
        (f"{HEADER}\nv0.mp4,,,sits", ["first"], "row 2: an event needs"),
        ("filename,start,end\nv0.mp4,1,2", ["first"], "no column 'label'"),
        (HEADER, ["first"], "has no events"),
        (None, ["count"], "No balanced set"),
        (None, ["frist"], "Did you mean 'first'?"),
        (None, ["first", "--wording", "{label}?"], "would be the answer"),
        (None, ["first", "--columns", "label"], "--columns: write it as"),
        (None, ["first", "--seconds", "nan"], "--seconds: give seconds"),
    ],
)
def test_bad_input_is_explained_and_nothing_is_written(studio, events, text, words, message):
    events.write_text(text or events.read_text())
    status = 1 if text or words == ["count"] else 2
    assert message in studio.run("derive", NAME, *words, "--events", events, status=status).err
    assert not studio.workspace.written.exists()


def test_a_robots_columns_give_what_happens_next_and_the_instruction(studio, robot):
    rows = derive(studio, "next", *GRIPPER)
    assert len(rows) == 8
    for row in rows:
        start = {"the gripper closes": 4.9, "the gripper opens": 7.9}[row["answer"]]
        assert 0.4 <= start - float(row["clips"][0]["end"]) <= 1.11
    rows = derive(studio, "instruction")
    assert len(rows) == 2
    for row in rows:
        assert row["answer"] == TASKS[int(row["clips"][0]["filename"][8:14])]
        assert "Open the door" in row["options"]
    wrong = studio.run("derive", NAME, "when", "--gripper", "action[9] > 1", status=2).err
    assert "--gripper: in the source 'arm', 'action' has 2 values" in wrong


def test_a_moment_is_published_in_its_clips_seconds(studio, robot):
    held = ("--event", "it holds: action[grip] > 0.5")
    derive(studio, "when", *GRIPPER, *held, "--count", 4, "--wording", "At what time?")
    studio.until()
    starts = {line["clip_id"]: line["start_sec"] for line in studio.ledger()}
    truth = {"the gripper closes": 4.9, "the gripper opens": 7.9, "it holds": 5}
    lines = studio.questions()
    assert len(lines) == 4
    for line in lines:
        label = line["question"].removeprefix("At what time? Event: ")
        assert starts[line["clip_id"]] + float(line["answer"]) == pytest.approx(truth[label])
        assert line["label_origin"] == "source"


def test_the_columns_of_a_dataset_on_the_hub(studio, robot, hub):
    hub.add_folder("lab/robot", robot)
    studio.set(sources={"arm": {"type": "lerobot", "repo": "lab/robot", "license": "CC0-1.0"}})
    assert len(derive(studio, "next", *GRIPPER)) == 8
