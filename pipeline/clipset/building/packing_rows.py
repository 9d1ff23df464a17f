"""Writing the public row of a clip."""

from pathlib import Path
from statistics import mode

from clipset.records import LabelledClip, LedgerEntry, Row, Terms, names
from clipset.records.settings import Dataset
from clipset.release.manifest import ManifestRow

EDIT_NOTICES = {"mirror": "some clips mirrored", "reverse": "some clips reversed"}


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
