"""Labels and context from the .json, .cls and .txt files beside an archive's members."""

import json
from collections.abc import Iterator

from clipset.base.console import notice
from clipset.base.text import encodable, suggest
from clipset.errors import ClipsetError
from clipset.records import Video
from clipset.sources.context import SourceContext
from clipset.sources.storage.archives import Archive
from clipset.sources.url import UrlSource

LABEL_SUFFIXES = (".cls", ".txt")


def stems_of(member: str) -> tuple[str, ...]:
    """The stems that a member's sidecars may have, best first. WebDataset cuts at the first dot."""
    folder, slash, base = member.rpartition("/")
    return member.rpartition(".")[0], member, folder + slash + base.partition(".")[0]


def read_beside(archive: Archive, name: str, member: str) -> dict[str, str]:
    """The plain values in a member's JSON file, and the text of the others by their suffix."""

    def text(suffix: str) -> str:
        return next(filter(None, (archive.text(stem + suffix) for stem in stems_of(member))), "")

    try:
        cells = dict(_flat(json.loads(text(".json") or "{}", parse_int=str, parse_float=str)))
    except (ValueError, RecursionError):
        raise ClipsetError(
            f"{name}: the JSON file beside {member} is not valid. Mend it."
        ) from None
    return cells | {suffix: value for suffix in LABEL_SUFFIXES if (value := text(suffix).strip())}


def labelled(context: SourceContext, source: UrlSource, videos: list[Video]) -> list[Video]:
    dataset = context.workspace.dataset
    cells_of = [_cells(context, source, video) for video in videos]
    for key in set(source.fields.values()).difference(*cells_of):
        known = {name for cells in cells_of for name in cells}
        raise context.wrong(
            "fields", f"no JSON file beside a video has '{key}'.{suggest(key, known)}"
        )
    keys = {name: name for name in (*dataset.tasks, *dataset.context)} | source.fields
    suffixes = [
        suffix for suffix in LABEL_SUFFIXES if _gives_labels(context, source, suffix, cells_of)
    ]
    task, found = dataset.first_task, []
    for video, cells in zip(videos, cells_of, strict=True):
        values = {task: cells.get("answer", "")}
        values |= {name: cells[key] for name, key in keys.items() if key in cells}
        answers = filter(None, [values[task], *map(cells.get, suffixes)])
        readings = [context.with_values(video, values | {task: answer}) for answer in answers]
        if any(reading.labels != readings[0].labels for reading in readings):
            raise context.wrong(
                "fields",
                f"the files beside {video.name} give different labels for '{task}'. "
                f"Name the one that counts, such as `fields: {{{task}: {suffixes[0][1:]}}}`.",
            )
        found.append(readings[0] if readings else context.with_values(video, values))
    return found


def _cells(context: SourceContext, source: UrlSource, video: Video) -> dict[str, str]:
    """A video's sidecar values, with class numbers as names and the keys `cls` and `txt` added."""
    cells = dict(video.cells)
    for suffix in filter(cells.__contains__, LABEL_SUFFIXES):
        typed = cells[suffix]
        if source.classes and typed.removeprefix("-").isdecimal():
            names = {str(number): name for number, name in enumerate(source.classes)}
            if not (name := names.get(typed.lstrip("0") or "0")):
                raise context.wrong(
                    "classes",
                    f"{video.name} has the class {typed}, but this list names only 0 to "
                    f"{len(names) - 1}. Add the class, or mend the {suffix} file.",
                )
            cells[suffix] = name
        if suffix[1:] in source.fields.values():
            cells.setdefault(suffix[1:], cells[suffix])
    return cells


def _gives_labels(
    context: SourceContext, source: UrlSource, suffix: str, cells_of: list[dict[str, str]]
) -> bool:
    """Whether these files answer the first task, though `fields` does not say so."""
    dataset = context.workspace.dataset
    name, values = dataset.first_task, {cells[suffix] for cells in cells_of if suffix in cells}
    is_named = name in source.fields or {suffix, suffix[1:]} & set(source.fields.values())
    if not values or is_named or name not in dataset.tasks:
        return False
    not_choices = sorted(value for value in values if not dataset.tasks[name].choice(value))
    if not not_choices or (source.classes and suffix == ".cls"):
        notice(f"Source '{context.name}': the {suffix} files give the labels for '{name}'.")
        return True
    fix = f"If they are labels, add the choice, or set `fields: {{TASK: {suffix[1:]}}}`."
    if not_choices[0].isdecimal():
        fix = "To use them, list in the source's `classes` the choice that 0, 1 and so on mean."
    notice(
        f"Source '{context.name}': the {suffix} files are not used as labels, as "
        f"{not_choices[0][:40]!r} is no choice of '{name}'. {fix}"
    )
    return False


def _flat(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    """The plain values of a JSON value, each under its nested keys joined by dots."""
    if isinstance(value, dict):
        for inner in value:
            yield from _flat(value[inner], f"{key}.{inner}".lstrip("."))
    elif isinstance(value, str | bool):
        yield key, encodable(value) if isinstance(value, str) else str(value).lower()
