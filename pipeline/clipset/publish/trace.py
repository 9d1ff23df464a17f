"""Where a release's clips come from: counted from the manifest, or traced in the private ledger."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import shows_withheld
from clipset.building.planner import read_plan, replan
from clipset.building.releases import take_up_pulled
from clipset.errors import ClipsetError
from clipset.project import Project, Workspace
from clipset.project.history import LEDGER, PushedVersion
from clipset.records import Question, Row
from clipset.release.info import INFO, version_key
from clipset.release.reader import Release

COLUMNS = (
    "source", "source_license", "label_origin", "source_revision", "source_url", "source_doi",
    "attribution",
)  # fmt: skip


def trace(project: Project, clip_id: str) -> dict[str, Any]:
    """The clip's latest ledger line, with its labels in each version that had it.

    For a question's id, return that question's first clip, with only that question's answer.
    The ledger lines of its further clips are then under `other_clips`.
    """
    latest, history, wanted = None, [], clip_id
    for dataset, version, ledger, release in _versions(project):
        asked = Release(release).questions if (release / INFO).is_file() else []
        asked = [q for q in asked if wanted in (*q.clip_ids, q.question_id)]
        clip_ids = next((q.clip_ids for q in asked if q.question_id == wanted), [wanted])
        lines = files.read_jsonl(ledger) if ledger.is_file() else ()
        found = {line["clip_id"]: line for line in lines if line["clip_id"] in clip_ids}
        if entry := found.get(clip_ids[0]):
            others = [found[other] for other in clip_ids[1:] if other in found]
            latest = entry | ({"other_clips": others} if others else {})
            kept = ("source_revision", "source_checksum", "sampled_frames")
            step = {"dataset": dataset, "version": version, "labels": _labels(asked)}
            history.append(step | {key: entry[key] for key in kept})
    if latest is None:
        raise ClipsetError(
            f"No ledger here has the clip or question {wanted}. Check the id, and that "
            ".clipset/pushed is from the project that pushed it."
        )
    current = (str(step["dataset"]) for step in history if step["version"] == "current")
    reasons = [r for name in current for r in _reasons(project.workspace(name), latest, wanted)]
    return latest | {"history": history, "reasons": reasons}


def _reasons(workspace: Workspace, entry: Row, wanted: str) -> list[Row]:
    """The label that each of the clip's questions has now, with its rule, file and row."""
    clip_id = entry["clip_id"]
    try:
        annotation = replan(workspace, read_plan(workspace)).annotations.get(clip_id)
    except ClipsetError as error:
        notice(f"Where the labels come from cannot be shown. {error}")
        return []
    if annotation is None:
        return []
    if annotation.split in workspace.dataset.withheld:
        notice(shows_withheld([annotation.split], "These lines"))
    reasons = []
    every = (*annotation.asked.values(), *annotation.shown_by)
    for asked in {asked.question.question_id: asked for asked in every}.values():
        question, claim = asked.question, asked.winner
        if wanted in (clip_id, question.question_id):
            reasons.append(
                {
                    "question_id": question.question_id,
                    "question": question.question,
                    "label": claim and claim.label.value,
                    "origin": claim and claim.label.origin,
                    "rule": claim and claim.rule,
                    "file": workspace.project.relative(claim.path)
                    if claim and claim.path
                    else None,
                    "row": claim and claim.row,
                    "left_out": asked.obstacle,
                }
            )
    return reasons


def _versions(project: Project) -> Iterator[tuple[str, str, Path, Path]]:
    """Each version's dataset, number, ledger and folder: all pushed versions, then current ones.

    This includes datasets that are no longer in params.yaml.
    """
    for name in project.datasets:
        take_up_pulled(project.workspace(name))
    pushed = (PushedVersion(info.parent) for info in project.pushed.glob(f"*/*/{INFO}"))
    for version in sorted(pushed, key=lambda v: (v.folder.parent.name, version_key(v.number))):
        folder = version.folder
        yield folder.parent.name, version.tag.removeprefix("v"), folder / LEDGER, folder
    for workspace in map(project.workspace, project.datasets):
        yield workspace.name, "current", workspace.ledger, workspace.release


def _labels(questions: list[Question]) -> dict[str, dict[str, str | None]]:
    return {
        (q.question_id if q.is_own else q.task): {"label": q.answer, "origin": q.label_origin}
        | ({"question": q.question} if q.is_own else {})
        for q in questions
    }


def tabulate(release: Release) -> list[Row]:
    table = pd.DataFrame(release.rows, columns=COLUMNS)
    counted = table.groupby(list(COLUMNS), dropna=False).size().reset_index(name="rows")
    return list(json.loads(counted.to_json(orient="records")))
