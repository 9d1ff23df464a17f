"""Running an exported task in its harness."""

import os
import subprocess
from pathlib import Path

import pytest


def environment(name):
    if not os.environ.get(name):
        pytest.skip("run `make harnesses`")
    return Path(os.environ[name]) / "bin"


def run(*command, cwd, **variables):
    done = subprocess.run(
        command, cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
