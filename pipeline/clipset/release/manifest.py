"""The public row of a clip."""

from collections.abc import Iterator

from clipset import names
from clipset.config import Dataset
from clipset.records import Item, Row, Terms

MEDIA_FIELDS = ("video", "frames", "filmstrip", "image")
PER_TASK_FIELDS = ("label_origin", "difficulty", "unstable")


def manifest_row(item: Item, dataset: Dataset, canary: str) -> Row:
    entry, terms = item.entry, item.terms
    folder, frames = f"media/{entry.clip_id}", names.frames_among(entry.files)
    per_task = {
        task: {"label_origin": item.labels[task].origin, "difficulty": None, "unstable": None}
        for task in dataset.tasks
    }
    row = {
        "clip_id": entry.clip_id,
        "split": item.split,
        "group": entry.group,
        "answer": item.labels[dataset.first_task].value,
        **{task: item.labels[task].value for task in dataset.tasks},
        **item.context,
        "video": f"{folder}/{names.VIDEO}" if names.VIDEO in entry.files else None,
        "frames": [f"{folder}/{name}" for name in frames],
        "filmstrip": f"{folder}/{names.FILMSTRIP}",
        "video_sha256": entry.files.get(names.VIDEO),
        "frames_sha256": [entry.files[name] for name in frames],
        "filmstrip_sha256": entry.files[names.FILMSTRIP],
        "duration_sec": round(entry.end_sec - entry.start_sec, 6),
        "source": entry.source,
        "source_license": terms.license,
        "source_url": terms.url,
        "source_doi": terms.doi,
        "source_revision": terms.revision,
        "attribution": attribution(terms),
        "changes": _changes(item),
        **per_task[dataset.first_task],
        "canary": canary,
    }
    if len(per_task) > 1:
        row |= {
            f"{task}_{key}": value for task, own in per_task.items() for key, value in own.items()
        }
    return row


def attribution(terms: Terms) -> str:
    """A credit line that is complete when a row travels alone."""
    parts = (terms.credit or terms.source, terms.copyright, terms.license, terms.url)
    return "; ".join(" ".join(part.split()) for part in parts if part)


def media_of(row: Row) -> Iterator[tuple[str, str | None]]:
    """Each media path of a row, with its SHA-256."""
    for field in MEDIA_FIELDS:
        paths, sums = row.get(field), row.get(f"{field}_sha256")
        if isinstance(paths, list):
            yield from zip(paths, sums or [None] * len(paths), strict=False)
        elif paths:
            yield paths, sums


def _changes(item: Item) -> str:
    earlier = item.video.origin.earlier_changes
    steps = [] if item.video.stills else ["trimmed", "muted"]
    steps += [*item.entry.corrections, "re-encoded", "metadata removed", "frames sampled"]
    return (f"earlier {earlier}; then " if earlier else "") + ", ".join(steps)
