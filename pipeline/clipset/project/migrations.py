"""Bringing the files that `init` wrote for an earlier version up to date."""

import hashlib
from pathlib import Path

from clipset.base import files
from clipset.base.console import notice
from clipset.project import Project
from clipset.project.git import set_up_drivers, uses_drivers, write_attributes

STARTER = Path(__file__).with_name("starter")
WORKFLOW = ".github/workflows/clipset.yml"
EARLIER_PIPELINES = {"de7afc50287ecb137b11e151c5927c37b69c091abdaf2241153b3795e8080bed"}
"""The SHA-256 of each dvc.yaml that `init` has written."""

EARLIER_WORKFLOWS = {"321bd85a5b64686442546c2a3631cedbb447835d65e5b08ffd5cb61be76f20ea"}


def upgrade(project: Project) -> None:
    workflow = project.root / WORKFLOW
    if workflow.is_file() and _fingerprint(workflow) in EARLIER_WORKFLOWS:
        files.write(workflow, (STARTER / "workflow.yml").read_bytes())
        notice(f"Upgraded {WORKFLOW}, so that its log shows no withheld answer. Commit it.")
    pipeline, current = project.pipeline, (STARTER / "dvc.yaml").read_bytes()
    present = pipeline.read_bytes().replace(b"\r\n", b"\n")
    if _fingerprint(pipeline) in EARLIER_PIPELINES:
        files.write(pipeline, current)
        write_attributes(project.root)
        set_up_drivers(project.root)
        notice("Upgraded dvc.yaml and .gitattributes, so that a team can share this. Commit both.")
    elif b"/bundles" not in present:
        notice(
            "dvc.yaml was edited by hand, so it is not upgraded, and `dvc push` carries nothing. "
            f"Take the `outs` of each stage from {STARTER / 'dvc.yaml'}."
        )
    elif uses_drivers(project.root):
        write_attributes(project.root)


def is_standard(project: Project) -> bool:
    pipelines = (project.pipeline, STARTER / "dvc.yaml")
    return len(set(map(_fingerprint, pipelines))) == 1


def _fingerprint(path: Path) -> str:
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
