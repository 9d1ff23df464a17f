"""Running the stages that are due, and having DVC record them."""

import os
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterator

from clipset.base.workers import Pool
from clipset.building import freshness
from clipset.building.dvc_cache import DvcCache, locked_repo
from clipset.building.fetch import fetch
from clipset.building.migrations import is_standard, upgrade
from clipset.building.prepare import prepare
from clipset.checks.audit import audit
from clipset.errors import ClipsetError, SettingsError
from clipset.project import Project, Workspace
from clipset.publish.push import Allowed, push

Report = Callable[[Workspace, str, object], None]
"""A callback for each stage: the workspace, the stage's name, and its result (None if skipped)."""


def build(
    project: Project,
    name: str | None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: Report = lambda *_: None,
) -> list[str]:
    """Run the due stages in one process, unlike `dvc repro`. Return the datasets' names."""
    names = [project.workspace(name).name] if name else list(project.datasets)
    project.ids.fingerprint()
    if not project.pipeline.is_file() or not (project.root / ".dvc").is_dir():
        raise SettingsError(
            f"{project.root} has no dvc.yaml or no .dvc folder. "
            "Make a project with `clipset init DIR`, and copy params.yaml into it."
        )
    upgrade(project)
    with project.lock("dvc.build"):
        for workspace in map(project.workspace, names):
            done = []
            try:
                for stage, result in _run(workspace, workspace.pool(jobs, scheduler)):
                    done.append(f"{stage}@{workspace.name}")
                    report(workspace, stage, result)
            except ClipsetError:
                # The clips can be shared for grading, though the audit finds no labels yet.
                record(project, done)
                raise
            record(project, done)
        if not name and not is_standard(project):
            _repro(project)
    return names


def _run(workspace: Workspace, pool: Pool) -> Iterator[tuple[str, object]]:
    with pool.kept_alive():
        yield from _up_to_audit(workspace, pool)
    if freshness.first_due(workspace):
        from clipset.publish.pack import pack  # Slow to load.

        yield "pack", pack(workspace)
    else:
        yield "pack", None
    yield "push", push(workspace, Allowed(), auto=True)


def _up_to_audit(workspace: Workspace, pool: Pool) -> Iterator[tuple[str, object]]:
    yield "fetch", (fetched := fetch(workspace, pool))
    due, planner = freshness.first_due(workspace), fetched.planner if fetched else None
    yield "prepare", prepare(workspace, pool) if due == "prepare" else None
    yield "audit", audit(workspace, pool, planner=planner) if due in ("prepare", "audit") else None


def record(project: Project, stages: list[str]) -> None:
    """Write the stages into dvc.lock and DVC's cache, so that `dvc push` carries their outputs."""
    if not stages:
        return
    with locked_repo(project, "record the build") as repo, repo.scm_context(quiet=True):
        # Another dvc.yaml below the project may have stages of the same names.
        ours = {stage.name: stage for stage in repo.stage.load_file(str(project.pipeline))}
        found = [ours[name] for name in stages if name in ours]
        if not found:
            return
        cache = DvcCache(project, repo)
        for stage in found:
            stage.save(run_cache=False)
            cache.link(output for output in stage.outs if output.use_cache)
            stage.commit(relink=False)
        found[0].dvcfile.dump_stages(found, update_pipeline=False)
        cache.note_build(output for stage in found for output in stage.outs if output.use_cache)


def _repro(project: Project) -> None:
    """Run the stages that a user added to dvc.yaml, with this `clipset` first on the PATH."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "dvc", "repro", "-q"]
    if subprocess.run(command, cwd=project.root, env=os.environ | {"PATH": path}).returncode:
        raise ClipsetError("A stage of dvc.yaml failed. Run `dvc repro` to see why.")
