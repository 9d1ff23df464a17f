"""Bringing what a project stored in an earlier format up to date."""

import hashlib
from contextlib import suppress
from pathlib import Path

from clipset.base import files
from clipset.base.console import notice
from clipset.building.planner import Planner
from clipset.errors import ClipsetError
from clipset.project import Project, Workspace
from clipset.project.git import set_up_drivers, uses_drivers, write_attributes
from clipset.project.paths import STARTER, WORKFLOW
from clipset.questions.bindings import Bindings
from clipset.questions.decisions import AnswerSheet
from clipset.questions.sheets.header import put_cells
from clipset.questions.table import Table
from clipset.records import OWN_TASK, Plan
from clipset.records.names import QUESTION_KEY
from clipset.records.settings import Dataset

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


def bindings_of_format_1(workspace: Workspace) -> Bindings:
    """Rebuild the bindings from the last plan, if an older clipset made it without them."""
    earlier = Plan.cached(workspace.plan)
    if earlier and not earlier.bound:
        with suppress(ClipsetError):
            planner = Planner(workspace, earlier.videos)
            planner.note_footage((video, copy.content) for video, copy in earlier.held().values())
            return Bindings().updated(planner.usage())
    return Bindings()


def format_2_answers(grades: Path) -> Path:
    return grades.parent / OWN_TASK / f"{grades.stem}.csv"


def take_in_format_2_answers(table: Table, dataset: Dataset) -> None:
    """Format 2 kept the answers to questions in a second file. The next save ends that."""
    if not (answers := AnswerSheet(format_2_answers(table.path)).rows):
        return
    rows = ((n, dict(zip(table.columns, cells, strict=False))) for n, cells in table.rows())
    numbers = {cells.get(QUESTION_KEY): number for number, cells in rows}
    for key, row in answers.items():
        kept = ("source", "filename", "start", "end", "question", "answer")
        cells = {column: row.get(column, "") for column in kept}
        cells |= {QUESTION_KEY: key, "grader_kind": row.get("label_origin", "")}
        put_cells(table, dataset, numbers.get(key, len(table.grid) + 1), cells)
