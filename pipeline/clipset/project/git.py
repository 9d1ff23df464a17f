"""Teaching git to merge a project's sheets row by row."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from clipset.base import files

ATTRIBUTES = """\
# Any clipset command sets these drivers up. Without them, git merges line by line.
labels/**/*.[ct]sv merge=clipset
labels/**/*.xlsx merge=clipset
labels/**/*.lock merge=union
dvc.lock merge=clipset-built
cards/** merge=clipset-built
cards/*/about.md merge
"""


def write_attributes(root: Path) -> None:
    path = root / ".gitattributes"
    present = path.read_bytes() if path.exists() else b""
    if b"merge=clipset" not in present:
        files.write(path, (present.rstrip() + b"\n\n").lstrip() + ATTRIBUTES.encode())


def set_up_drivers(root: Path) -> None:
    """They live in .git/config, which a clone does not copy."""
    config, attributes = root / ".git" / "config", root / ".gitattributes"
    if not (config.is_file() and attributes.is_file() and shutil.which("git")):
        return
    # What a build wrote is written again by the next, so either side will do.
    drivers = {
        "clipset": f"{shlex.quote(sys.executable)} -m clipset merge %O %A %B %P",
        "clipset-built": "true",
    }
    if (
        b"merge=clipset" in attributes.read_bytes()
        and drivers["clipset"].encode() not in config.read_bytes()
    ):
        for name, command in drivers.items():
            subprocess.run(
                ["git", "config", "--file", config, f"merge.{name}.driver", command],
                check=False,
                capture_output=True,
            )
