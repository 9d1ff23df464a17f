"""Teaching git to merge a project's sheets row by row."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from clipset.base import files

DRIVERS = ("clipset", "clipset-built")
ATTRIBUTES = """\
# Any clipset command sets these drivers up. Without them, git merges line by line.
labels/**/*.[ct]sv merge=clipset
labels/**/*.xlsx merge=clipset
labels/**/*.json merge=clipset
labels/**/*.jsonl merge=clipset
labels/**/*.lock merge=union
dvc.lock merge=clipset-built
cards/** merge=clipset-built
cards/*/about.md merge
"""


def git(root: Path, *arguments: str, fed: bytes = b"") -> bytes | None:
    """What git prints in the folder `root`. None if it fails, or is not installed."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=root, input=fed, capture_output=True, check=False)
    return None if done.returncode else done.stdout


def write_attributes(root: Path) -> None:
    path = root / ".gitattributes"
    present = path.read_bytes() if path.exists() else b""
    if b"merge=clipset" not in present:
        files.write(path, (present.rstrip() + b"\n\n").lstrip() + ATTRIBUTES.encode())
    elif b"*.json" not in present:
        added = "".join(line for line in ATTRIBUTES.splitlines(True) if "*.json" in line)
        files.write(path, present.rstrip() + b"\n" + added.encode())


def uses_drivers(root: Path) -> bool:
    attributes = root / ".gitattributes"
    return attributes.is_file() and b"merge=clipset" in attributes.read_bytes()


def set_up_drivers(root: Path) -> None:
    """Add clipset's merge drivers to .git/config, which a clone does not copy."""
    config = root / ".git" / "config"
    if not (config.is_file() and uses_drivers(root)):
        return
    command = f"{shlex.quote(sys.executable)} -m clipset merge %O %A %B %P"
    if config.read_bytes().count(command.encode()) < len(DRIVERS):
        for name in DRIVERS:
            git(root, "config", "--file", str(config), f"merge.{name}.driver", command)
