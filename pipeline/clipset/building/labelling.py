"""Joining prepared clips with their labels and their terms."""

from clipset.labels.sheets.join import Annotation
from clipset.licenses import Catalogue
from clipset.project import Workspace
from clipset.records import LabelledClip, LedgerEntry, Plan, Terms


def labelled_clips(
    workspace: Workspace, plan: Plan, entries: list[LedgerEntry], annotations: dict[str, Annotation]
) -> list[LabelledClip]:
    dataset = workspace.dataset
    videos = {video.key: video for video in plan.videos}
    catalogue = Catalogue(dataset.licenses)
    known_terms: dict[object, Terms] = {}
    items = []
    for entry in entries:
        said = annotations.get(entry.clip_id)
        if not said or not said.settles(dataset.tasks):
            continue
        video = videos[entry.video_key]
        stated = (video.origin, said.cells.get("license", ""), said.cells.get("credit", ""))
        if (key := (entry.source, stated)) not in known_terms:
            known_terms[key] = catalogue.terms(entry.source, dataset.sources[entry.source], *stated)
        context = {column: said.cells.get(column, "") for column in dataset.context}
        items.append(LabelledClip(entry, video, said.labels, context, known_terms[key]))
    return items
