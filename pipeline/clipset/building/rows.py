"""Joining prepared clips with their labels, their questions and their terms."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from clipset.answers import type_of
from clipset.media.playback import Playback
from clipset.project import Workspace
from clipset.questions.annotation import Annotation
from clipset.questions.sheets.join import TimelineOf
from clipset.records import LabelledClip, LedgerEntry, Plan, Question, Terms
from clipset.records.licenses import Catalogue
from clipset.records.settings import Dataset


def with_groups_joined(items: list[LabelledClip]) -> list[LabelledClip]:
    """Make one group of the groups that a question links, as their results are not independent."""
    group_of = {item.clip_id: item.group for item in items}
    links = [
        (item.group, group_of[other])
        for item in items
        for question in item.asked
        for other in question.other_clip_ids
        if group_of[other] != item.group
    ]
    if not links:
        return items
    from scipy.cluster.hierarchy import DisjointSet

    groups = DisjointSet(group_of.values())
    for link in links:
        groups.merge(*link)
    joined_group = {group: min(members) for members in groups.subsets() for group in members}

    def regrouped(item: LabelledClip) -> LabelledClip:
        group = joined_group[item.group]
        asked = [replace(question, group=group) for question in item.asked]
        return replace(item, group=group, asked=asked)

    return list(map(regrouped, items))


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
        has_tasks = any(question.task in annotation.labels for question in asked)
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
                asked,
            )
        )
    return items


def split_of(dataset: Dataset, source: str, annotation: Annotation) -> str:
    return annotation.cells.get("split") or dataset.sources[source].split or dataset.split


def posed(
    question: Question, entries: Mapping[str, LedgerEntry], timeline_of: TimelineOf
) -> Question:
    """The question with what its answer type needs to know of its clips: times, or a size."""
    kind, entry = type_of(question), entries[question.clip_id]
    if kind.needs_frame:
        frame = entries[question.clip_ids[-1]]
        question = replace(question, picture_size=(frame.width, frame.height))
    if not kind.needs_time:
        return question
    playback = Playback.of_entry(entry, timeline_of(entry.video_key).part(entry.span))

    def times_of(samples: list[int]) -> list[float]:
        return [round(float(time), 3) for time in playback.sample_times(len(samples))]

    return replace(
        question,
        frame_times=times_of(entry.sampled_frames),
        tile_times=times_of(entry.filmstrip_frames),
        clip_seconds=round(entry.end_sec - entry.start_sec, 3) if question.tolerance_sec else None,
    )
