"""Files of released commits, from this repository's history."""

import io
import subprocess
import tarfile
from pathlib import Path

import pytest

FORMAT_2, FORMAT_3 = "77c73e8", "8ccb707"


def extract(commit, folder, to):
    """Write `folder` as it was at `commit` below `to`. The test skips if git lacks the commit."""
    archive = subprocess.run(
        ["git", "archive", commit, folder], cwd=Path(__file__).parents[1], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"needs the commit {commit}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(to, filter="data")
    return to / folder


def show(commit, path):
    command = ["git", "show", f"{commit}:{path}"]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True)
    if done.returncode:
        pytest.skip(f"needs commit {commit} in git's history")
    return done.stdout
