"""For the owner: what lies behind a published row."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from clipset.base import files
from clipset.commands.releases import take_up_pulled
from clipset.errors import ClipsetError
from clipset.project import Project
from clipset.records import Question, step_of
from clipset.release.info import INFO, version_key
from clipset.release.reader import Release


def trace(project: Project, clip_id: str) -> dict[str, Any]:
    """The clip's latest ledger line, with its labels in each version that had it.

    Given a question's id, it is that question's clip, and only its answer.
    """
    latest, history, wanted = None, [], clip_id
    for dataset, version, ledger, release in _versions(project):
        asked = Release(release).questions if (release / INFO).is_file() else []
        asked = [one for one in asked if wanted in (one.clip_id, one.question_id)]
        clip_id = asked[0].clip_id if asked else wanted
        lines = files.read_jsonl(ledger) if ledger.is_file() else ()
        if entry := next((line for line in lines if line["clip_id"] == clip_id), None):
            latest = entry
            kept = ("source_revision", "source_checksum", "sampled_frames")
            step = {"dataset": dataset, "version": version, "labels": _labels(asked)}
            history.append(step | {key: entry[key] for key in kept})
    if latest is None:
        raise ClipsetError(
            f"No ledger here has the clip or question {wanted}. Check the id, and that "
            ".clipset/pushed "
            "is from the project that pushed it."
        )
    return latest | {"history": history}


def _versions(project: Project) -> Iterator[tuple[str, str, Path, Path]]:
    """Pushed versions first, also of datasets that have since left params.yaml."""
    for name in project.datasets:
        take_up_pulled(project.workspace(name))
    pushed = (info.parent for info in project.pushed.glob(f"*/[0-9]*/{INFO}"))
    for folder in sorted(pushed, key=lambda folder: (folder.parent.name, version_key(folder.name))):
        yield folder.parent.name, folder.name, folder / "ledger.jsonl", folder
    for workspace in map(project.workspace, project.datasets):
        yield workspace.name, "current", workspace.ledger, workspace.release


def _labels(questions: list[Question]) -> dict[str, dict[str, str | None]]:
    return {
        step_of(one): {"label": one.answer, "origin": one.label_origin}
        | ({"question": one.question} if one.is_own else {})
        for one in questions
    }
