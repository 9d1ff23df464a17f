"""The objects of DVC's cache that a lock file names, in the working tree or anywhere in git."""

import os
import re
import subprocess
from pathlib import Path

OBJECT_NAME = re.compile(rb"\b[0-9a-f]{32}\b(?:\.dir)?")
LOCK_FILES = ("*dvc.lock", "*.dvc")
CHANGED_BLOB = re.compile(rb"^:\d+ \d+ \w+ (\w+) ", re.MULTILINE)
STAGED_BLOB = re.compile(rb"^\d+ (\w+) ", re.MULTILINE)


def named_objects(root: Path) -> set[str] | None:
    """None if git cannot be asked, so that any object may be needed."""
    try:
        if any((folder / ".git").exists() for folder in (root, *root.parents)):
            listed = _git(root, "ls-files", "-z", "-co", "--exclude-standard", "--", *LOCK_FILES)
            paths = [root / os.fsdecode(name) for name in listed.split(b"\0")]
            texts = [_every_version_in_git(root)]
        else:
            paths, texts = [path for name in LOCK_FILES for path in root.rglob(name)], []
        texts += [path.read_bytes() for path in (root / "dvc.lock", *paths) if path.is_file()]
    except (OSError, subprocess.CalledProcessError):
        return None
    return {name.decode() for text in texts for name in OBJECT_NAME.findall(text)}


def _every_version_in_git(root: Path) -> bytes:
    """The lock files of the index and of all commits. The reflog has the stashes, too."""
    anywhere = [f":(top){pattern}" for pattern in LOCK_FILES]
    commits = _git(root, "rev-list", "--all", "--reflog")
    changes = _git(root, "diff-tree", "--stdin", "-r", "-m", "--root", "--", *anywhere, fed=commits)
    staged = _git(root, "ls-files", "--stage", "--", *anywhere)
    blobs = {*CHANGED_BLOB.findall(changes), *STAGED_BLOB.findall(staged)}
    return _git(root, "cat-file", "--batch", fed=b"".join(blob + b"\n" for blob in blobs))


def _git(root: Path, *arguments: str, fed: bytes = b"") -> bytes:
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, cwd=root, input=fed, capture_output=True, check=True).stdout
