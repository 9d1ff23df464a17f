"""Clones of a project, and git and DVC between them."""

import os
import shutil
import subprocess

SOMEONE = {
    f"GIT_{who}_{what}": "t@example.org"
    for who in ("AUTHOR", "COMMITTER")
    for what in ("NAME", "EMAIL")
}


def run(folder, *command, status=0):
    done = subprocess.run(
        command, cwd=folder, env=os.environ | SOMEONE, capture_output=True, text=True
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def commit(folder):
    run(folder, "git", "add", "-A")
    run(folder, "git", "commit", "-qm", "Work")


def clone(owner, name):
    run(owner.parents[1], "git", "clone", "-q", owner, name)
    (owner.parents[1] / name / ".clipset").mkdir()
    shutil.copy(owner / ".clipset/id.key", owner.parents[1] / name / ".clipset")
    return owner.parents[1] / name
