"""The steps of the CI workflow that `init` writes, run in a clone as GitHub would run them."""

import os
import re
import shutil
import subprocess

import yaml

from tests import history
from tests.studio import NAME, clipset
from tests.team import commit, run

WORKFLOW = ".github/workflows/clipset.yml"


def checked(project, folder, key):
    """Run the steps that follow the installation, until one fails. Return its status and log."""
    run(folder.parent, "git", "clone", "-q", project, folder)
    secrets, log = {"CLIPSET_ID_KEY": key}, ""
    for step in yaml.safe_load((folder / WORKFLOW).read_text())["jobs"]["check"]["steps"][3:]:
        variables = {
            name: secrets.get(re.search(r"secrets\.(\w+)", value)[1], "")
            for name, value in step["env"].items()
        }
        done = subprocess.run(
            ["bash", "-e", "-c", step["run"]],
            cwd=folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
        )
        log += done.stdout + done.stderr
        if done.returncode:
            break
    return done.returncode, log


def test_it_needs_the_key_and_no_footage_and_fails_with_the_audit(owner, tmp_path):
    run(owner, "dvc", "remote", "add", "-d", "team", tmp_path / "remote")
    commit(owner)
    clipset("build", cwd=owner)
    commit(owner)
    run(owner, "dvc", "push")
    shutil.rmtree(tmp_path / "drive")
    key = (owner / ".clipset/id.key").read_text()

    status, log = checked(owner, tmp_path / "good", key)
    assert status == 0 and key.strip() not in log, log
    card = f"cards/{NAME}/README.md"
    assert (tmp_path / "good" / card).read_text() == (owner / card).read_text()

    params = owner / "params.yaml"
    params.write_text(params.read_text().replace("CC0-1.0", "CC-BY-NC-4.0"))
    commit(owner)
    status, log = checked(owner, tmp_path / "bad", key)
    assert status == 1 and "The audit of set failed" in log, log


def test_its_log_shows_no_withheld_answer(project, tmp_path):
    project.video("a.mp4"), project.set(withhold="test")
    project.write(
        WORKFLOW, (history.show("8ccb707", "pipeline/clipset/commands/starter/workflow.yml"))
    )
    project.set(tasks={"animal": {"question": "Which?", "choices": ["zebra", "okapi"]}})
    project.sheet("filename,answer", "a.mp4,zebra").run("build")
    commit(project.root)
    key = (project.root / ".clipset/id.key").read_text()
    status, log = checked(project.root, tmp_path / "good", key)
    assert status == 0 and '"license"' in log and "zebra" not in log, log
    project.sheet("filename,answer", "a.mp4,zebras")
    commit(project.root)
    status, log = checked(project.root, tmp_path / "bad", key)
    assert status == 1 and "set failed" in log and "zebra" not in log, log
