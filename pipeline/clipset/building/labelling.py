"""Joining prepared clips with their labels, their questions and their terms."""

from collections.abc import Iterable
from dataclasses import replace

from clipset.answers import type_of
from clipset.config import Dataset
from clipset.evaluate.prompts import Benchmark
from clipset.labels.sheets.join import Annotation, TimelineOf
from clipset.licenses import Catalogue
from clipset.project import Workspace
from clipset.records import LabelledClip, LedgerEntry, Plan, Question, Row, Terms


def labelled_clips(
    workspace: Workspace, plan: Plan, entries: list[LedgerEntry], annotations: dict[str, Annotation]
) -> list[LabelledClip]:
    released = (
        e
        for e in entries
        if e.clip_id in annotations and annotations[e.clip_id].is_released(workspace.dataset.tasks)
    )
    return joined(workspace, plan, released, annotations)


def joined(
    workspace: Workspace,
    plan: Plan,
    entries: Iterable[LedgerEntry],
    annotations: dict[str, Annotation],
) -> list[LabelledClip]:
    dataset, ids = workspace.dataset, workspace.project.ids
    videos = {video.key: video for video in plan.videos}
    catalogue = Catalogue(dataset.licenses)
    known_terms: dict[object, Terms] = {}
    items = []
    for entry in entries:
        said = annotations[entry.clip_id]
        video, source, cells = videos[entry.video_key], dataset.sources[entry.source], said.cells
        stated = (video.origin, cells.get("license", ""), cells.get("credit", ""))
        if (key := (entry.source, stated)) not in known_terms:
            known_terms[key] = catalogue.terms(entry.source, source, *stated)
        group = ids.named("group", cells["group"]) if "group" in cells else entry.group
        drawn_for = video.own_question and video.own_question.split
        split = drawn_for or cells.get("split") or source.split or dataset.split
        questions = [
            replace(
                one,
                group=group,
                split=one.split or split,
                pair=one.pair and ids.named("pair", one.pair),
                tags={**source.tags, **one.tags},
            )
            for one in said.questions
            if one.question_id not in said.obstacles
        ]
        items.append(
            LabelledClip(
                entry,
                video,
                said.labels if said.settles(dataset.tasks) else {},
                {column: cells.get(column, "") for column in dataset.context},
                known_terms[key],
                group,
                split,
                source.tags,
                questions,
            )
        )
    return items


def questions_of(
    dataset: Dataset, items: list[LabelledClip], rows: list[Row], timeline_of: TimelineOf
) -> list[Question]:
    """All that the release asks, clip by clip."""
    by_task, questions = Benchmark.of(dataset), []
    for item, row in zip(items, rows, strict=True):
        questions += [replace(q, tags={**item.tags, **q.tags}) for q in by_task.questions([row])]
        # In the order of their ids, as the file's order can give answers away.
        own = sorted(item.questions, key=lambda one: one.question_id)
        questions += [with_times(one, item.entry, timeline_of) for one in own]
    return questions


def with_times(question: Question, entry: LedgerEntry, timeline_of: TimelineOf) -> Question:
    if not type_of(question).needs_time:
        return question
    time = timeline_of(entry.video_key).time
    frames, tiles = (
        [round(float(time(frame) - time(entry.start_frame)), 3) for frame in numbers]
        for numbers in (entry.sampled_frames, entry.filmstrip_frames)
    )
    return replace(question, frame_times=frames, tile_times=tiles)
