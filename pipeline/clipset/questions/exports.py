"""The exports of annotation tools, as a table with one row for each labelled span."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote

from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.errors import SheetError
from clipset.questions.table import Table, column_name
from clipset.questions.times import TimeReader, written

LengthOf = Callable[[str], float | None]
"""The seconds of the video that has this name, if they are known."""
Event = tuple[int, dict[str, str], float, float]
"""A row's number and cells, with its start and end on its observation's clock."""
LABEL_STUDIO, LABEL_STUDIO_RATE = "Label Studio", 24
STORED_AS = re.compile(r".*/data/(upload/\d+/[0-9a-f]{8}-|local-files/\?d=)")
BORIS_FILE = ("media_file_name", "media_file_path", "media_file")
BORIS_ROUNDING = 1
"""By how many seconds the lengths of an observation's files may miss their stated sum."""


def label_studio(path: Path, tasks: dict[int, Any]) -> Table | None:
    """A timeline export. It counts frames from 1, and includes a range's last frame."""
    rows: list[tuple[int, dict[str, str]]] = []
    for number, task in tasks.items():
        if not (isinstance(task, dict) and (regions := list(_regions(task)))):
            continue
        data = task["data"] if isinstance(task.get("data"), dict) else task
        texts = {column_name(key): cell for key, cell in data.items() if isinstance(cell, str)}
        files = (cell for cell in texts.values() if re.search(r"\.[a-z]\w{1,3}$", cell, re.I))
        name = texts.get("video") or texts.get("video_url") or next(files, "")
        rate = {key: texts[key] for key in ("fps", "framerate", "frame_rate") if key in texts}
        if stated := re.search(r"framerate=\\?.([\d.]+)", json.dumps(task), re.IGNORECASE):
            rate = {"fps": stated[1]}
        if not name:
            raise SheetError(f"{path}: row {number}: it names no video. Export whole tasks.")
        try:
            rows += [
                (
                    number,
                    {"filename": unquote(STORED_AS.sub("", name)) if "/" in name else name}
                    | {"start_frame": str(int(span["start"]) - 1), "end_frame": str(span["end"])}
                    | {"label": str(label)}
                    | rate,
                )
                for region in regions
                for span in region["ranges"]
                for label in region["timelinelabels"]
            ]
        except (KeyError, TypeError, ValueError):
            raise SheetError(
                f"{path}: row {number}: a range is damaged. Export it again."
            ) from None
    return Table.of(path, rows, LABEL_STUDIO) if rows else None


def _regions(value: object) -> Iterator[dict[str, Any]]:
    """The labelled regions anywhere in a task, but for a model's and for unfinished ones."""
    if isinstance(value, str) and "timelinelabels" in value:
        with suppress(ValueError):
            yield from _regions(json.loads(value))
    elif isinstance(value, list):
        yield from (region for item in value for region in _regions(item))
    elif isinstance(value, dict) and "timelinelabels" in value:
        yield value
    elif isinstance(value, dict) and not value.get("was_cancelled"):
        yield from _regions([v for k, v in value.items() if k not in ("predictions", "drafts")])


def per_frame(table: Table, file: str, frame: str, kept: list[str]) -> Table:
    """A table with a row for each frame, as one with a row for each run of the same labels."""
    labels: dict[tuple[str, int], list[str]] = {}
    for number, row in table.records():
        cells = [row[heading] for heading in kept]
        if not row[frame].isdecimal():
            raise SheetError(f"{table.path}: row {number}: its '{frame}' is no frame number.")
        if labels.setdefault((row[file], int(row[frame])), cells) != cells:
            raise SheetError(
                f"{table.path}: row {number}: frame {row[frame]} of {row[file]} has two labels, "
                "as for two animals. A clip has one. Keep the rows of one track for each video."
            )
    first = int(min(number for _, number in labels) == 1)
    runs: list[tuple[list[str], list[int]]] = []
    for (_, number), cells in sorted(labels.items()):
        if not (runs and runs[-1][0] == cells and runs[-1][1][1] == number - first):
            runs.append((cells, [number - first] * 2))
        runs[-1][1][1] += 1
    headings = (*kept, "start_frame", "end_frame")
    rows = [(0, dict(zip(headings, (*c, *map(str, span)), strict=True))) for c, span in runs]
    return Table.of(table.path, rows, f"one row for each frame, counted from {first}")


def boris(table: Table, length_of: LengthOf) -> Table | None:
    """A BORIS export, unless its rows are already spans in their own files' seconds."""
    heading = {column_name(heading): heading for heading in table.headings}
    file = next((heading[name] for name in BORIS_FILE if name in heading), None)
    kind = heading.get("status") or heading.get("behavior_type")
    if not (file and kind and "behavior" in heading):
        return None
    rows = list(table.records())
    if any(cell.strip("0.,-") for _, row in rows if (cell := row.get("Time offset (s)"))):
        raise SheetError(
            f"{table.path}: it has a `Time offset (s)`, so its times may not be the videos' own. "
            "Set the offset to 0 in BORIS, and export it again."
        )
    states = [(number, row) for number, row in rows if row[kind].upper() != "POINT"]
    observations = defaultdict(list)
    for event in _events(table, states, heading, kind):
        observations[event[1].get(heading.get("observation_id", ""))].append(event)
    spans, is_plain = [], "time" not in heading and len(states) == len(rows)
    for events in observations.values():
        files = _files(table, events, file, length_of)
        is_plain &= len(files) == 1
        for number, row, start, end in events:
            for name, (first, last) in files.items():
                if max(start, first) < min(end, last) or (end <= start and first <= start < last):
                    times = written(max(start, first) - first), written(min(end, last) - first)
                    own = {file: name} | dict(zip(("Start (s)", "Stop (s)"), times, strict=True))
                    kept = ("behavior", "subject", "behavioral_category", "comment")
                    spans.append(
                        (number, own | {heading[k]: row[heading[k]] for k in kept if k in heading})
                    )
    if points := len(rows) - len(states):
        notice(f"{table.path}: {count(points, 'point event')} left out, as a clip needs a length.")
    return None if is_plain else Table.of(table.path, spans, "BORIS")


def _events(
    table: Table, rows: list[tuple[int, dict[str, str]]], heading: dict[str, str], kind: str
) -> Iterator[Event]:
    """Each START with its STOP, or each row of an aggregated export."""
    columns = [heading[name] for name in ("time", "start_(s)", "stop_(s)") if name in heading]
    read = TimeReader((row[c] for _, row in rows for c in columns), ";")
    about = [
        h for n, h in heading.items() if re.match("observation_id|subject|behavior$|modifier", n)
    ]
    begun: dict[tuple[str, ...], Event] = {}
    for number, row in rows:
        try:
            times = [float(read(row[column])) for column in columns]
            key, word = tuple(row[column] for column in about), row[kind].upper()
            if len(times) == 2:
                yield number, row, times[0], times[1]
            elif word == "START" and key not in begun:
                begun[key] = number, row, times[0], times[0]
            elif word == "STOP" and key in begun:
                yield *begun.pop(key)[:3], times[0]
            else:
                raise ValueError("each START needs one STOP after it. Pair them in BORIS.")
        except (ValueError, IndexError) as error:
            raise SheetError(f"{table.path}: row {number}: {error}") from None
    if begun:
        numbers = some(str(number) for number, *_ in begun.values())
        raise SheetError(f"{table.path}: row {numbers}: this START has no STOP. Add one in BORIS.")


def _files(
    table: Table, events: list[Event], file: str, length_of: LengthOf
) -> dict[str, tuple[float, float]]:
    """When each of an observation's files plays. BORIS counts time on, from one to the next."""
    row = min(events, key=lambda event: event[2])[1]
    listed = row.get("Source", "").partition("|")[0].removeprefix("player #1:").split(";")
    above = [cells[1] for cells in table.grid[: table.header_row] if cells[:1] == ["Player #1"]]
    seen = [cells[file] for _, cells, _, _ in sorted(events, key=lambda event: event[2])]
    names = max(list(dict.fromkeys(seen)), listed, above, key=len)
    stated = row.get("Media duration (s)", "").partition("|")[0].split(";")
    lengths = [length_of(PureWindowsPath(name).name) for name in names]
    with suppress(ValueError):
        lengths = list(map(float, stated)) if len(stated) == len(names) else lengths
    known = [length for length in lengths if length]
    total = float(text) if re.fullmatch(r"\d+\.?\d*", text := row.get("Total length", "")) else 0
    unnamed = total - sum(known) if total and known else 0
    # A file without events is named nowhere. It cannot come first if an event is that early.
    is_first = min(event[2] for event in events) < unnamed and len(names) == 1
    if len(names) == 1 and (unnamed < BORIS_ROUNDING or is_first):
        return {seen[0] or names[0]: (0, float("inf"))}
    if len(known) < len(names) or abs(unnamed) > BORIS_ROUNDING:
        raise SheetError(
            f"{table.path}: BORIS counts time across an observation's files ({some(names)}), and "
            "their lengths are not all known. Let `clipset init --labels` read it beside the "
            "videos, or export it again from BORIS 8 or later, which states the lengths."
        )
    ends = [*accumulate(known[:-1]), float("inf")]
    return dict(zip(names, zip([0, *ends], ends, strict=False), strict=True))
