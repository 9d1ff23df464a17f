"""An exported task outlives a rebuild, and `env` updates the folder that it wrote."""

import json
import os
import runpy
import subprocess

import pytest

from clipset import ClipsetError
from tests.studio import NAME, contents


def loaded(studio):
    module = runpy.run_path(str(studio.root / "env/clipset_set.py"))
    return sorted(task.data.answer for task in module["Pinned"](module["Config"]()).load())


def test_an_environment_follows_the_questions_and_not_the_card(studio, chat):
    pytest.importorskip("verifiers")
    studio.labelled(2).until()
    studio.run("env", NAME, "--to", "env")
    replies = ({"clip_id": r["clip_id"], "model": "m", "response": "yes"} for r in studio.rows())
    studio.run("score", NAME, studio.write("r", "\n".join(map(json.dumps, replies))), "--save")
    studio.set(version="1.0.1", title="Another title").until()
    assert loaded(studio) == ["no", "yes"]

    studio.sheet("filename,answer", "take0.mp4,no", "take1.mp4,no").until()
    with pytest.raises(ClipsetError, match="have changed"):
        loaded(studio)
    done = subprocess.run(
        [
            "vf-eval", "clipset-set", "-m", "m", "--no-push", "--no-rich",
            "--client.base-url", chat.base_url, "--client.api-key-var", "KEY",
            "--env.agent.runtime.type", "subprocess",
        ],
        cwd=studio.root, capture_output=True, text=True, timeout=200,
        env=os.environ | {
            "PYTHONPATH": os.pathsep.join(["env", os.environ.get("PYTHONPATH", "")]),
            "KEY": "none",
            "HOME": str(studio.root),
        },
    )  # fmt: skip
    said = done.stdout + done.stderr
    assert done.returncode == 1 and "have changed" in said and "Traceback" not in said, said

    assert "have changed" in studio.run("env", NAME, "--to", "env").err
    assert loaded(studio) == ["no", "no"]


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
