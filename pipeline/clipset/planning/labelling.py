"""Joining prepared clips with their labels, their questions and their terms."""

from collections.abc import Iterable
from dataclasses import replace

from clipset.answers import type_of
from clipset.config import Dataset
from clipset.labels.annotation import Annotation
from clipset.labels.sheets.join import TimelineOf
from clipset.licenses import Catalogue
from clipset.project import Workspace
from clipset.records import LabelledClip, LedgerEntry, Plan, Question, Row, Terms


def labelled_clips(
    workspace: Workspace, plan: Plan, entries: list[LedgerEntry], annotations: dict[str, Annotation]
) -> list[LabelledClip]:
    """The clips that go into the release."""
    released = (
        e for e in entries if e.clip_id in annotations and annotations[e.clip_id].is_released()
    )
    return joined(workspace, plan, released, annotations)


def joined(
    workspace: Workspace,
    plan: Plan,
    entries: Iterable[LedgerEntry],
    annotations: dict[str, Annotation],
) -> list[LabelledClip]:
    """Each of `entries` with its released questions, its group, its split and its terms."""
    dataset, ids = workspace.dataset, workspace.project.ids
    videos = {video.key: video for video in plan.videos}
    catalogue = Catalogue(dataset.licenses)
    known_terms: dict[object, Terms] = {}
    items = []
    for entry in entries:
        annotation = annotations[entry.clip_id]
        video, source = videos[entry.video_key], dataset.sources[entry.source]
        cells = annotation.cells
        stated = (video.origin, cells.get("license", ""), cells.get("credit", ""))
        if (key := (entry.source, stated)) not in known_terms:
            known_terms[key] = catalogue.terms(entry.source, source, *stated)
        group = ids.named("group", cells["group"]) if "group" in cells else entry.group
        split = split_of(dataset, entry.source, annotation)
        asked = [
            replace(
                question,
                group=group,
                split=question.split or split,
                pair=question.pair and ids.named("pair", question.pair),
                tags={**source.tags, **question.tags},
            )
            for question in annotation.released()
        ]
        # Written questions go in the order of their ids, as the file's order can give answers away.
        asked.sort(key=lambda question: question.question_id if question.is_own else "")
        has_tasks = any(not question.is_own for question in asked)
        items.append(
            LabelledClip(
                entry,
                video,
                annotation.labels if has_tasks else {},
                {column: cells.get(column, "") for column in dataset.context},
                known_terms[key],
                group,
                split,
                source.tags,
                [question for question in asked if question.is_own],
                asked,
            )
        )
    return items


def split_of(dataset: Dataset, source: str, annotation: Annotation) -> str:
    return annotation.cells.get("split") or dataset.sources[source].split or dataset.split


def questions_of(
    dataset: Dataset, items: list[LabelledClip], rows: list[Row], timeline_of: TimelineOf
) -> list[Question]:
    """Every question of the release, clip by clip."""
    return [with_times(q, item.entry, timeline_of) for item in items for q in item.asked]


def with_times(question: Question, entry: LedgerEntry, timeline_of: TimelineOf) -> Question:
    if not type_of(question).needs_time:
        return question
    time = timeline_of(entry.video_key).time
    frames, tiles = (
        [round(float(time(frame) - time(entry.start_frame)), 3) for frame in numbers]
        for numbers in (entry.sampled_frames, entry.filmstrip_frames)
    )
    return replace(question, frame_times=frames, tile_times=tiles)
