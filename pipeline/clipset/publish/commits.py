"""The git commit that a release was built from.

A release keeps the commit at which its content was first packed. So a later commit that changes
nothing in it, such as the commit of its card or of a withheld answer, does not change its bytes.
"""

import shutil
import subprocess
from pathlib import Path

from clipset.base import files
from clipset.project import Workspace
from clipset.records import Record

WRITTEN_BY_A_BUILD = ("raw", "prepared", "runs", "cards", "dvc.lock", "clipset.lock")


class Commit(Record):
    id: str
    has_uncommitted_changes: bool


class FirstBuilds(Record):
    """cards/NAME/commits.json. It goes into git, so that a clone builds the same card."""

    version: str
    commits: dict[str, Commit] = {}
    """By the digest of a release. Earlier ones stay, so that undoing an edit restores the card."""


def built_from(workspace: Workspace, release_digest: str) -> Commit | None:
    """The commit to name for this content. None if the project has no commit."""
    saved, version = FirstBuilds.cached(workspace.commits), workspace.dataset.version
    commits = saved.commits if saved and saved.version == version else {}
    if release_digest not in commits and (commit := _current_commit(workspace)):
        commits = commits | {release_digest: commit}
        builds = FirstBuilds(version=version, commits=commits)
        files.write_json(workspace.commits, builds.model_dump())
    return commits.get(release_digest)


def _current_commit(workspace: Workspace) -> Commit | None:
    root = workspace.project.root
    head = _git(root, "rev-parse", "--verify", "HEAD")
    # The project may lie, untracked, inside another repository. That one's commit says nothing.
    if not head or not _git(root, "ls-files", "--", workspace.project.params.name):
        return None
    outputs = (f":(exclude){name}" for name in WRITTEN_BY_A_BUILD)
    edited = _git(root, "status", "--porcelain", "--untracked-files=no", "--", ".", *outputs)
    # Of new files, only those that people write count. Footage is seldom kept in git.
    written = (workspace.sheet, workspace.questions, workspace.about, workspace.scores)
    inputs = [
        f":(literal){path}"
        for path in (*written, workspace.default_sheet.parent)
        if path and path.resolve().is_relative_to(root)
    ]
    added = _git(root, "status", "--porcelain", "--untracked-files=all", "--", *inputs)
    return Commit(id=head, has_uncommitted_changes=edited != "" or added != "")


def _git(root: Path, *arguments: str) -> str | None:
    """What git prints. None if it fails, or is not installed."""
    if not shutil.which("git"):
        return None
    command = ["git", "--no-optional-locks", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, check=False)
    return None if done.returncode else done.stdout.decode(errors="replace").strip()
