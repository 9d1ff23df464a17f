"""What the writing page is told, as JSON."""

import math
import secrets
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any

from clipset.answers import ANSWER_TYPES, PUZZLE_FAMILIES
from clipset.answers.choice import LETTERS
from clipset.authoring.clips import CutClip
from clipset.authoring.forms import Marks, video_id
from clipset.authoring.write import Writing
from clipset.authoring.write.preview import modalities_of, samples_of
from clipset.base.text import fold
from clipset.grading.review import ReviewItem
from clipset.media.timeline import player_times
from clipset.questions.annotations.asking import YES_OR_NO
from clipset.questions.finder import Finder
from clipset.questions.written import Shown, Written
from clipset.records import names
from clipset.records.settings import Media

COUNTED_TYPES = ("choice", "yes_no", "number", "text")
"""The types whose answers repeat. Times and places do not."""
Json = dict[str, Any]
FOR_PUZZLES = ("numbers", "code", *PUZZLE_FAMILIES)


class Overview:
    """The saved questions and their counts. Only the rows that have changed are worked out."""

    def __init__(self, writing: Writing) -> None:
        self._writing, self._finder = writing, Finder(writing.stream_cache.videos.values())
        self._rows: dict[str, Written] = {}
        self._counts: Counter[tuple[str, ...]] = Counter()
        self._version, self._lock = secrets.token_hex(4), threading.Lock()

    def state(self, known_version: str | None = None) -> Json:
        """A page that knows the last version gets only the stretch of `rows` that has changed."""
        history = self._writing.editor.history
        with self._lock:
            file, before = history.read(), list(self._rows)
            handles = list(file.numbered())
            start = _shared_start(before, handles)
            kept = _shared_start(before[start:][::-1], handles[start:][::-1])
            gone, new = before[start : len(before) - kept], handles[start : len(handles) - kept]
            self._counts.subtract(key for h in gone for key in _counted_as(self._rows[h]))
            self._counts.update(key for h in new for key in _counted_as(file.row(h)))
            is_addition = start == len(before)
            self._rows = self._rows | {h: file.row(h) for h in new} if is_addition else file.rows()
            if known_version != self._version:
                start, gone, new = 0, [], handles
            splice = [start, len(gone)] if known_version == self._version else None
            self._version = secrets.token_hex(4) if handles != before else self._version
            return {
                "version": self._version,
                "splice": splice,
                "rows": [self.listed(handle, self._rows[handle]) for handle in new],
                "counts": _tally(+self._counts),
                "review": list(map(_described, self._writing.reviewing.items())),
                "undo": history.latest,
                "redo": history.latest_undone,
            }

    def listed(self, handle: str, row: Written) -> Json:
        def described(clip: Shown) -> Json:
            try:
                video = video_id(self._finder.find(clip.filename, fold(clip.source)).key)
            except ValueError:
                video = None
            times = clip.model_dump(include={"start", "end", "edit"})
            return times | {"video": video, "name": clip.filename}

        return row.model_dump() | {
            "handle": handle,
            "clips": list(map(described, row.clips)),
            "answer": _on_clips_clock(row),
            "is_rejected": fold(row.review_status) == "rejected",
        }


def _shared_start(one: list[str], other: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _described(item: ReviewItem) -> Json:
    named = {"key": item.key, "kind": item.kind, "reasons": item.reasons, "question": item.text}
    return named | {"handle": item.handle, "editable": bool(item.handle)}


def _counted_as(row: Written) -> Iterator[tuple[str, ...]]:
    """The places in the page's counts to which a row adds one."""
    if fold(row.review_status) == "rejected":
        return
    yield from (("total",), ("types", kind := _type_of(row)))
    yield from (("tags", name, value) for name, value in row.tags.items())
    if row.answer and kind in COUNTED_TYPES:
        yield "answers", kind, row.answer
    if kind == "choice" and row.answer in row.options:
        yield ("choices",)
        yield from (("offered", letter) for letter in LETTERS[: len(row.options)])
        yield from (("letters", letter) for letter in LETTERS[row.options.index(row.answer) :][:1])
        yield from [("longest_is_right",)] * _longest_is_right(row)


def _tally(counts: Counter[tuple[str, ...]]) -> Json:
    tally: Json = dict.fromkeys(("total", "choices", "longest_is_right"), 0)
    tally |= {name: {} for name in ("types", "tags", "answers", "letters", "offered")}
    for (*path, last), number in counts.items():
        reduce(lambda inner, name: inner.setdefault(name, {}), path, tally)[last] = number
    tally["letters"] = dict.fromkeys(sorted(tally.pop("offered")), 0) | tally["letters"]
    return tally


def _type_of(row: Written) -> str:
    return row.answer_type or ("choice" if row.options else "unstated")


def _longest_is_right(row: Written) -> bool:
    return all(len(row.answer) > len(option) for option in row.options if option != row.answer)


def session(writing: Writing) -> Json:
    dataset = writing.workspace.dataset
    widgets = {"choice": "choice", YES_OR_NO: "choice"}
    widgets |= {name: ANSWER_TYPES[name].widget for name in ANSWER_TYPES if name not in FOR_PUZZLES}
    return {
        "title": f"{writing.workspace.name}: {writing.author}",
        "author": writing.author,
        "rules": dataset.questions.rules if dataset.questions else "",
        "modalities": modalities_of(dataset.media, dataset.default_modality),
        "types": [{"name": name, "widget": widget} for name, widget in widgets.items()],
        "videos": [
            {"id": video_id(key), "source": key[0], "name": key[1]}
            for key in writing.stream_cache.videos
        ],
        "found": [
            Marks.of(clip).model_dump() | clip.model_dump(include={"start_sec", "end_sec"})
            for clip in writing.found
        ],
    }


def _on_clips_clock(row: Written) -> str:
    """The answer with its times as the form has them. The file has the video's seconds."""
    kind, clip = ANSWER_TYPES.get(row.answer_type), row.clips[0]
    if kind and kind.needs_time:
        with suppress(ValueError):
            start, end = float(clip.start), float(clip.end)
            answer = kind.in_clip(row.answer, start, end, math.inf)
            return kind.backwards(answer, end - start) if clip.edit == "reverse" else answer
    return row.answer


def cut(clip: CutClip, served_as: str, media: Media) -> Json:
    entry = clip.entry
    return {
        "id": served_as,
        "video": names.VIDEO if names.VIDEO in entry.files else None,
        "stills": names.frames_among(entry.files) or [names.FILMSTRIP],
        "duration": entry.duration,
        "width": entry.width,
        "height": entry.height,
        "times": player_times(entry, clip.timeline, media.fps),
        "source_frames": [frame for frame, _ in samples_of(clip, "video", media)],
    }
