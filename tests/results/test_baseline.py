"""Students and programs as rows of results."""

import importlib.util
import json
import shlex
import sys
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest

from clipset.grading.session import Grading
from clipset.results import baselines
from clipset.results.student import Student
from tests.standins.chat import parts_of
from tests.studio import NAME, contents
from tests.videos import number_of, write_lerobot

PROGRAM = """
import json, os, sys
print("a library's chatter")
for number, line in enumerate(sys.stdin):
    asked = json.loads(line)
    assert sorted(asked) == ["frames", "id", "options", "question"] and number < int(sys.argv[1])
    answer = "yes" if all(map(os.path.isfile, asked["frames"])) else "no"
    print(json.dumps({"id": asked["id"], "answer": answer}))
"""


def test_a_program_is_scored_and_marked_on_the_card(studio):
    studio.labelled(3).until()
    command = shlex.join([sys.executable, str(studio.write("p.py", PROGRAM))])
    failed = studio.run("baseline", NAME, "program", "--run", f"{command} 2", "--json", status=1)
    assert failed.json()["program"]["hands"]["failed_calls"] == 1
    studio.run("baseline", NAME, "program", "--run", f"{command} 9", "--name", "always")
    studio.run("score", NAME, f"runs/{NAME}/always.jsonl", "--save")
    studio.until()
    assert "| always | 12 | 3 | 66.7% |" in studio.card() and "| always | frames |" in studio.card()
    assert "others were added since" not in studio.card()
    studio.labelled(4).until()
    assert "others were added since" in studio.card()
    assert "always is a program, and not a vision-language model" in studio.card()
    assert (
        "cannot be started"
        in studio.run("baseline", NAME, "program", "--run", "./none", status=2).err
    )


class Recorder:
    """Takes the network's place, and notes the numbers of the frames that it is trained on."""

    seen: ClassVar[list] = []

    def __init__(self, info, weights=None):
        self.info = info

    def train(self, clips):
        Recorder.seen = [(number_of(frame), label) for read, label in clips for frame in read()]

    def save(self, folder):
        self.info.save(folder / "student.json")

    def answer(self, frames):
        return "yes", 0.5


@pytest.mark.parametrize(("flags", "gap"), [([], 0), (["--cross-video", "--gap", 3], 30)])
def test_training_frames_keep_their_distance_on_every_camera(studio, chat, monkeypatch, flags, gap):
    monkeypatch.setattr(baselines, "Student", Recorder)
    monkeypatch.setattr("clipset.cli.results.require", lambda *_: None)
    write_lerobot(studio.root / "robot", [99, 40], cameras=("top", "wrist"), fps=10)
    arm = {"type": "lerobot", "path": "robot", "license": "CC0-1.0"}
    studio.set(sources={camera: arm | {"cameras": [camera]} for camera in ("top", "wrist")})
    chat.script = lambda request: "yes" if len(parts_of(request, "image_url")[0]) % 2 else "no"
    lessons = []
    for label in ("yes", "no"):
        studio.sheet("filename,start,end,answer", f"episode_000000/top,4,5,{label}").until()
        release = contents(studio.release)
        studio.run(
            "baseline", NAME, "student", "--teacher", "big", "--base-url", chat.base_url, *flags
        )
        lessons.append(Recorder.seen)
    numbers = {number for number, _ in Recorder.seen}
    assert lessons[0] == lessons[1] and contents(studio.release) == release
    assert not numbers & set(range(40 - gap, 50 + gap)) and {0, 50 + gap, 100} <= numbers
    (about,) = (studio.root / "runs").rglob("student.json")
    assert json.loads(about.read_text())["smallest_distance_seconds"] == gap / 10
    studio.run("score", NAME, about.parent.with_suffix(".jsonl"), "--save")
    studio.until()
    assert (
        "labelled by big. Training spans share recordings with test clips, and the "
        f"nearest is {gap / 10} s" in studio.card()
    )


def test_without_a_teacher_a_sheet_is_drawn_up(studio, monkeypatch):
    monkeypatch.setattr(baselines, "Student", Recorder)
    monkeypatch.setattr("clipset.cli.results.require", lambda *_: None)
    studio.video("a.mp4", 40)
    studio.sheet("filename,start,end,answer", "a.mp4,0,1,yes").until()
    assert "label the 3 spans" in studio.run("baseline", NAME, "student", status=1).err
    path = studio.root / f"labels/{NAME}/training.csv"
    pd.read_csv(path).assign(hands=["yes", "no", "no"]).to_csv(path, index=False)
    path.write_text(path.read_text() + "own,a.mp4,0.5,1.5,yes,\n")
    assert "left out 1 row" in studio.run("baseline", NAME, "student").err
    assert min(number for number, _ in Recorder.seen) == 10


@pytest.mark.skipif(not importlib.util.find_spec("timm"), reason="run `make models`")
def test_a_real_student_learns_repeats_itself_and_labels_new_clips(studio):
    import timm
    from safetensors.torch import save_file

    def film(name, red):
        noise = np.random.default_rng(sum(name.encode())).integers(0, 40, (4, 96, 128, 3))
        studio.video(name, 4, pictures=lambda n: (noise[n] + (red, 60, 200 - red)).astype(np.uint8))

    timm.utils.random_seed(0)
    save_file(
        timm.create_model("resnet10t", zero_init_last=False).state_dict(),
        studio.root / "w.safetensors",
    )
    for number in range(12):
        film(f"{number}.mp4", 200 * (number % 2))
    film("new/clear.mp4", 200), film("new/doubtful.mp4", 100)
    rows = [f"{n}.mp4,{'yes' if n % 2 else 'no'}" for n in range(12)]
    studio.write("train.csv", "\n".join(["filename,answer", *rows[4:]]))
    studio.sheet("filename,answer", *rows[:4]).set(media={"frames": 2}).until()
    weights = []
    for _ in range(2):
        flags = (
            "--sheet",
            "train.csv",
            "--model",
            "resnet10t",
            "--weights",
            "w.safetensors",
            "--epochs",
            15,
        )
        assert (
            studio.run("baseline", NAME, "student", *flags, "--json").json()["student"]["hands"][
                "accuracy"
            ]
            == 1
        )
        weights.append(contents(studio.root / f"runs/{NAME}/student"))
    assert weights[0] == weights[1] and Student.load(studio.root / f"runs/{NAME}/student")
    assert "10 provisional labels" in studio.run("baseline", NAME, "student", "--label").out
    grading = Grading.open(studio.workspace)
    queue = grading.to_grade(unlabelled=True)
    assert grading.prepared.entry_of[queue[0].clip_id].filename == "new/doubtful.mp4"
