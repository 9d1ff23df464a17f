"""Running the stages through DVC."""

import os
import subprocess
import sys
import sysconfig

from clipset.base.console import notice
from clipset.commands.upgrade import upgrade
from clipset.errors import ClipsetError, SettingsError
from clipset.project import Project, Workspace


def build(
    project: Project, name: str | None, *, jobs: int | None = None, scheduler: str | None = None
) -> list[str]:
    """Returns the names of the datasets built."""
    # Reading params and the key first gives our own messages, where DVC would give a puzzling one.
    names = [project.workspace(name).name] if name else list(project.datasets)
    project.ids.fingerprint()
    if not (project.root / "dvc.yaml").is_file() or not (project.root / ".dvc").is_dir():
        raise SettingsError(
            f"{project.root} has no dvc.yaml or no .dvc folder. "
            "Make a project with `clipset init DIR`, and copy params.yaml into it."
        )
    upgrade(project)
    settings = {"CLIPSET_JOBS": jobs, "CLIPSET_SCHEDULER": scheduler}
    environment = (
        {"DVC_NO_ANALYTICS": "1"}
        | os.environ
        | {key: str(value) for key, value in settings.items() if value}
    )
    # The stages call `clipset`, which must be this one.
    environment["PATH"] = os.pathsep.join(
        [sysconfig.get_path("scripts"), os.environ.get("PATH", "")]
    )
    command = [sys.executable, "-m", "dvc", "repro", *([f"push@{name}"] if name else [])]
    with project.lock("dvc.build"):
        status = subprocess.run(command, cwd=project.root, env=environment, check=False).returncode
    if status:
        raise ClipsetError("The build stopped; the cause is above. Finished work is kept.")
    return names


def record_push(workspace: Workspace) -> None:
    """Have DVC note the ledger of the version just pushed, so that `dvc push` carries it."""
    project = workspace.project
    if (project.root / "dvc.lock").is_file():
        command = [sys.executable, "-m", "dvc", "commit", "-qf", f"push@{workspace.name}"]
        environment = os.environ | {"DVC_NO_ANALYTICS": "1"}
        if subprocess.run(
            command, cwd=project.root, env=environment, capture_output=True
        ).returncode:
            notice(
                f"Run `clipset build {workspace.name}` before `dvc push`, to share this "
                "version's ledger."
            )
