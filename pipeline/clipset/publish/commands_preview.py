"""`clipset preview`: of a release, or of the prepared clips while there is none."""

from dataclasses import replace

from clipset.base.console import notice
from clipset.building.packing_rows import manifest_row
from clipset.building.prepared import PreparedDataset
from clipset.building.releases import dataset_named, release_of, take_up_pulled
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.publish.gate import public_rows
from clipset.publish.preview import Previewed, picture_of
from clipset.release.info import INFO


def previewed(reference: str) -> Previewed:
    if "@" not in reference and (workspace := dataset_named(reference)):
        take_up_pulled(workspace)
        if not (workspace.release / INFO).is_file():
            return _prepared(workspace)
    return Previewed.of(release_of(reference))


def _prepared(workspace: Workspace) -> Previewed:
    """Every prepared clip, labelled or not. Withheld answers stay out, as in a release."""
    dataset, prepared = workspace.dataset, PreparedDataset.open(workspace)
    if not (items := prepared.labelled(prepared.entries)):
        raise ClipsetError(f"{workspace.name} has no clips yet. Add videos, and build again.")
    notice(f"{workspace.name} has no release yet, so these are its prepared clips.")
    questions = [
        replace(asked.question, split=asked.question.split or item.split)
        for item in items
        for asked in prepared.annotations[item.clip_id].asked.values()
    ]
    return Previewed(
        rows=public_rows([manifest_row(item, dataset, canary="") for item in items], dataset),
        questions=[
            replace(q, answer=None) if q.split in dataset.withheld else q for q in questions
        ],
        tasks=list(dataset.tasks),
        withheld=dataset.withheld,
        pictures=lambda rows: {
            row.clip_id: (workspace.prepared / picture_of(row)).read_bytes() for row in rows
        },
        unanswered="no label yet",
    )
