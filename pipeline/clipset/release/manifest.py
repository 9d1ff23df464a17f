"""The public row of a clip."""

from collections.abc import Iterable, Iterator
from typing import Any

from clipset import names
from clipset.config import Dataset
from clipset.records import Entry, Item, Row, Terms

MEDIA_FIELDS = ("video", "frames", "filmstrip", "image")


def manifest_row(item: Item, dataset: Dataset, canary: str) -> Row:
    entry, terms, puzzle = item.entry, item.terms, item.video.puzzle
    row = {
        "clip_id": entry.clip_id,
        "split": item.split,
        "group": entry.group,
        "answer": item.labels[dataset.first_task].value,
        **{task: item.labels[task].value for task in dataset.tasks},
        **item.context,
        **media_fields(entry),
        **(puzzle.model_dump() if puzzle else {}),
        "duration_sec": None if puzzle else round(entry.end_sec - entry.start_sec, 6),
        "source": entry.source,
        "source_license": terms.license,
        "source_url": terms.url,
        "source_doi": terms.doi,
        "source_revision": terms.revision,
        "attribution": attribution(terms),
        "changes": _changes(item),
        "canary": canary,
    }
    for task in dataset.tasks:
        origin = item.labels[task].origin
        set_per_task(row, dataset, task, label_origin=origin, difficulty=None, unstable=None)
    return row


def public_rows(rows: list[Row], dataset: Dataset) -> list[Row]:
    """Without the answers of the splits that are withheld."""
    withheld = dataset.puzzles[1].withhold if dataset.puzzles else []
    # Whoever knows what a model replied could read the answer from its difficulty.
    blanks = dict.fromkeys(["answer", *dataset.tasks, "difficulty", "unstable"])
    return [row | blanks if row["split"] in withheld else row for row in rows]


def tested_rows(rows: list[Row]) -> list[Row]:
    """Those that the headline figures are about: the test split, if there is one."""
    return [row for row in rows if row["split"] == "test"] or rows


def media_fields(entry: Entry) -> Row:
    paths = {name: f"media/{entry.clip_id}/{name}" for name in entry.files}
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


def set_per_task(row: Row, dataset: Dataset, task: str, **fields: object) -> None:
    """The first task's values also go by the plain names."""
    if task == dataset.first_task:
        row |= fields
    if len(dataset.tasks) > 1:
        row |= {f"{task}_{name}": value for name, value in fields.items()}


def per_task(row: Row, task: str, name: str) -> Any:
    """What `set_per_task` wrote."""
    return row.get(f"{task}_{name}", row.get(name))


def attribution(terms: Terms) -> str:
    """A credit line that is complete when a row travels alone."""
    parts = (terms.credit or terms.source, terms.copyright, terms.license, terms.url)
    return "; ".join(" ".join(part.split()) for part in parts if part)


def media_of(row: Row, fields: Iterable[str] = MEDIA_FIELDS) -> Iterator[tuple[str, str | None]]:
    """Each media path in a row's `fields`, with its SHA-256."""
    for field in fields:
        paths, sums = row.get(field), row.get(f"{field}_sha256")
        if isinstance(paths, list):
            yield from zip(paths, sums or [None] * len(paths), strict=False)
        elif paths:
            yield paths, sums


def _changes(item: Item) -> str:
    if item.video.puzzle:
        return "none"
    earlier = item.video.origin.earlier_changes
    steps = [] if item.video.stills else ["trimmed", "muted"]
    steps += [*item.entry.corrections, "re-encoded", "metadata removed", "frames sampled"]
    return (f"earlier {earlier}; then " if earlier else "") + ", ".join(steps)
