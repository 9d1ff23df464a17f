"""Joining prepared clips with their labels and questions, into the rows of a release."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from statistics import mode

from clipset.answers import type_of
from clipset.building.recordings import joined_groups
from clipset.media.timeline import Playback
from clipset.project import Workspace
from clipset.questions.resolve import Annotation
from clipset.questions.sheets.join import TimelineOf
from clipset.records import LabelledClip, LedgerEntry, Plan, Question, Row, Terms, names
from clipset.records.licenses import Catalogue
from clipset.records.names import ORIGIN_FIELDS
from clipset.records.settings import Dataset
from clipset.release.manifest import ManifestRow

EDIT_NOTICES = {"mirror": "some clips mirrored", "reverse": "some clips reversed"}


def with_groups_joined(items: list[LabelledClip]) -> list[LabelledClip]:
    """Make one group of the groups that a question links, as their results are not independent."""
    own = {item.clip_id: item.group for item in items}
    links = ((q.clip_id, other) for item in items for q in item.asked for other in q.other_clip_ids)
    if (group_of := joined_groups(own, links)) is own:
        return items

    def regrouped(item: LabelledClip) -> LabelledClip:
        group = group_of[item.clip_id]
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
        group, split = annotation.group, annotation.split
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
        clip_seconds=round(entry.end_sec - entry.start_sec, 3),
    )


def manifest_row(item: LabelledClip, dataset: Dataset, canary: str) -> ManifestRow:
    entry, terms, own_question = item.entry, item.terms, item.video.own_question
    duration = None if own_question else entry.duration
    values = {task: item.labels[task].value if item.labels else None for task in dataset.tasks}
    row = ManifestRow(
        {
            "clip_id": entry.clip_id,
            "split": item.split,
            "group": item.group or entry.group,
            "answer": values.get(dataset.first_task),
            **values,
            **item.context,
            **_media_fields(entry, f"media/{entry.clip_id}"),
            **(own_question.model_dump() if own_question else {}),
            "duration_sec": duration and round(duration, 6),
            "source": entry.source,
            "source_license": terms.license,
            "source_url": terms.url,
            "source_doi": terms.doi,
            "source_revision": terms.revision,
            "attribution": attribution(terms),
            "changes": _changes(item),
            "canary": canary,
        }
    )
    if any(source.publish_origin for source in dataset.sources.values()):
        place = entry.filename, round(entry.start_sec, 6), round(entry.end_sec, 6)
        is_public = dataset.sources[entry.source].publish_origin
        row |= zip(ORIGIN_FIELDS, place if is_public else [None] * 3, strict=True)
    for task in dataset.tasks:
        origin = item.labels[task].origin if item.labels else None
        set_per_task(row, dataset, task, label_origin=origin, difficulty=None, unstable=None)
    if not dataset.tasks:
        # A clip that only other clips' questions show has no label of its own.
        usual = mode([question.label_origin for question in item.questions] or ["unstated"])
        row |= {"label_origin": usual, "difficulty": None, "unstable": None}
    return row


def media_row(entry: LedgerEntry, folder: Path) -> ManifestRow:
    """As much of a row as a prompt needs, for a clip that was cut into `folder`."""
    named = {"clip_id": entry.clip_id, "duration_sec": entry.duration}
    return ManifestRow(named | _media_fields(entry, str(folder)))


def _media_fields(entry: LedgerEntry, folder: str) -> Row:
    paths = {name: f"{folder}/{name}" for name in entry.files}
    frames = names.frames_among(entry.files)
    fields = {
        "video": paths.get(names.VIDEO),
        "frames": [paths[name] for name in frames],
        "filmstrip": paths.get(names.FILMSTRIP),
        "video_sha256": entry.files.get(names.VIDEO),
        "frames_sha256": [entry.files[name] for name in frames],
        "filmstrip_sha256": entry.files.get(names.FILMSTRIP),
    }
    if names.IMAGE in paths:
        fields |= {"image": paths[names.IMAGE], "image_sha256": entry.files[names.IMAGE]}
    return fields


def set_per_task(row: ManifestRow, dataset: Dataset, task: str, **fields: object) -> None:
    """Set a task's fields in a row. The first task's fields are also set without a prefix."""
    if task == dataset.first_task:
        row |= fields
    if len(dataset.tasks) > 1:
        row |= {f"{task}_{name}": value for name, value in fields.items()}


def attribution(terms: Terms) -> str:
    """A credit line that is complete even if the row is copied out of the dataset."""
    parts = (terms.credit or terms.source, terms.copyright, terms.license, terms.url)
    return "; ".join(" ".join(part.split()) for part in parts if part)


def _changes(item: LabelledClip) -> str:
    if item.video.own_question:
        return "none"
    earlier = item.video.origin.earlier_changes
    steps = [] if item.video.stills else ["trimmed", "muted"]
    steps = ["one frame taken"] if item.entry.is_still else steps
    steps += [*item.entry.corrections, "re-encoded", "metadata removed"]
    if not item.entry.is_photo:
        steps.append("frames sampled")
    # Every row of the source says this, so that no row tells whether its own clip was edited.
    steps += [EDIT_NOTICES[edit] for edit in item.entry.source_edits]
    return (f"earlier {earlier}; then " if earlier else "") + ", ".join(steps)
