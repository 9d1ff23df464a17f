"""An exported task outlives a rebuild, and `env` updates the folder that it wrote."""

import json
import subprocess
import sys

import pytest

import clipset
from clipset import ClipsetError
from tests.studio import NAME, contents


def loaded(studio, **options):
    program = (
        "import json, sys; sys.modules['clipset'] = None; import clipset_set as package; "
        "tasks = package.Pinned(package.Config(**json.loads(sys.argv[1]))).load(); "
        "print(json.dumps({task.data.id: task.data.answer for task in tasks}))"
    )
    command = [sys.executable, "-c", program, json.dumps(options)]
    return json.loads(subprocess.check_output(command, cwd=studio.root / "env"))


def test_an_environment_stands_alone_with_its_credits_until_it_is_updated(studio):
    pytest.importorskip("verifiers")
    studio.labelled(4).until()
    studio.run("env", NAME, "--to", "env")
    credit = (studio.root / "env/clipset_set/ATTRIBUTION.md").read_bytes()
    assert credit == (studio.release / "ATTRIBUTION.md").read_bytes()
    sample = clipset.load(studio.release, max_examples=2, seed=5)
    assert loaded(studio, max_examples=2, seed=5) == {e.question_id: e.answer for e in sample}

    studio.sheet("filename,answer", "take0.mp4,no", "take1.mp4,no").until()
    assert "have changed" in studio.run("env", NAME, "--to", "env").err
    assert list(loaded(studio).values()) == ["no", "no"]


def test_an_environment_of_format_3_still_reads_its_release(studio):
    taskset = pytest.importorskip("clipset.evaluate.taskset")
    studio.labelled(2).until()
    config = taskset.ClipConfig(id="set", release=str(studio.release))
    assert sorted(task.data.answer for task in taskset.ClipTaskset(config).load()) == ["no", "yes"]
    with pytest.raises(ClipsetError, match="have changed"):
        list(taskset.ClipTaskset(config.model_copy(update={"content_sha256": "0"})).load())


def test_an_update_keeps_logs_and_edits_and_removes_withdrawn_media(studio):
    def export(folder, status=0):
        return studio.run("env", NAME, "--for", "inspect", "--to", folder, status=status)

    studio.labelled(3).set(media={"frames": 1}).until()
    export("task")
    own = {"logs/run.eval": b"A log", "README.md": b"My notes"}
    for name, data in own.items():
        studio.write(f"task/{name}", data.decode())
    assert "changed" not in export("task").err

    studio.set(exclude=["take0.mp4"]).until()
    task = studio.root / "task/task.py"
    task.write_text(task.read_text() + "# Mine\n")
    before = contents(task.parent)
    assert "task.py" in export("task", status=2).err and contents(task.parent) == before
    task.unlink()
    export("task"), export("fresh")
    assert contents(task.parent) == contents(studio.root / "fresh") | own

    assert "inspect task" in studio.run("env", NAME, "--to", "task", status=2).err
    assert "not empty" in export("videos", status=2).err
