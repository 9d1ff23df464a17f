"""What the writing page is told, as JSON."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from clipset.answers import ANSWER_TYPES, PUZZLE_FAMILIES
from clipset.answers.choice import LETTERS
from clipset.authoring.clips import CutClip
from clipset.authoring.forms import Marks, video_id
from clipset.authoring.write import Writing
from clipset.authoring.write.preview import modalities_of, samples_of
from clipset.base.text import fold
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


def tally(rows: Collection[Written]) -> dict[str, Any]:
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    answers: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for name, value in row.tags.items():
            tags[name][value] += 1
        if row.answer and _type_of(row) in COUNTED_TYPES:
            answers[_type_of(row)][row.answer] += 1
    choices = [row for row in rows if _type_of(row) == "choice" and row.answer in row.options]
    places = Counter(row.options.index(row.answer) for row in choices)
    most_options = max((len(row.options) for row in choices), default=0)
    return {
        "total": len(rows),
        "types": Counter(map(_type_of, rows)),
        "tags": tags,
        "answers": answers,
        "letters": {letter: places[place] for place, letter in enumerate(LETTERS[:most_options])},
        "choices": len(choices),
        "longest_is_right": sum(map(_longest_is_right, choices)),
    }


def _type_of(row: Written) -> str:
    return row.answer_type or ("choice" if row.options else "unstated")


def _longest_is_right(row: Written) -> bool:
    return all(len(row.answer) > len(option) for option in row.options if option != row.answer)


def session(writing: Writing) -> Json:
    dataset = writing.workspace.dataset
    widgets = {"choice": "choice", YES_OR_NO: "choice"}
    widgets |= {name: ANSWER_TYPES[name].widget for name in ANSWER_TYPES if name not in FOR_PUZZLES}
    return state(writing) | {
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


def state(writing: Writing) -> Json:
    saved = writing.editor.history.read().rows()
    rows = {handle: row for handle, row in saved.items() if fold(row.review_status) != "rejected"}
    return {
        "rows": listed(writing, rows),
        "rejected": listed(writing, {h: row for h, row in saved.items() if h not in rows}),
        "counts": tally(rows.values()),
        "review": [
            {
                "key": item.key,
                "kind": item.kind,
                "reasons": item.reasons,
                "question": item.text,
                "handle": item.handle,
                "editable": bool(item.handle),
            }
            for item in writing.reviewing.items()
        ],
        "undo": writing.editor.history.latest,
        "redo": writing.editor.history.latest_undone,
    }


def listed(writing: Writing, rows: dict[str, Written]) -> list[Json]:
    finder = Finder(writing.stream_cache.videos.values())

    def described(clip: Shown) -> Json:
        try:
            video = video_id(finder.find(clip.filename, fold(clip.source)).key)
        except ValueError:
            video = None
        times = clip.model_dump(include={"start", "end", "edit"})
        return times | {"video": video, "name": clip.filename}

    return [
        row.model_dump()
        | {
            "handle": handle,
            "clips": list(map(described, row.clips)),
            "answer": _on_clips_clock(row),
        }
        for handle, row in rows.items()
    ]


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
