"""Which of an annotation file's headings is which column, and what to propose if none is."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import pandas as pd

from clipset.base.text import some, suggest
from clipset.config.dataset import Questions
from clipset.config.fields import as_list
from clipset.labels.questions.cells import NUMBER
from clipset.labels.sheets.headings import columns_line, propose_span, says
from clipset.labels.sheets.table import FILENAME_HEADERS, column_name, plain_column
from clipset.records import QUESTION_COLUMNS, QUESTION_FIELDS

Headings = dict[str, list[str]]
"""The headings in the file, by the name of clipset's column."""
USUAL = {
    "filename": ("filename", "file_name", "videoid", "video_path", "video", "video_name",
                 "video_id", "vid", "scene_name", "file", "key"),
    "question": ("question", "query", "caption", "sentence", "prompt", "q"),
    "answer": ("answer", "ground_truth", "timestamp", "relevant_windows", "answer_idx", "label",
               "correct_answer", "correct", "target", "gt", "a"),
    "options": ("options", "candidates", "choices", "option"),
}  # fmt: skip
OPTION_HEADING = re.compile(r"(?:(?:a|answer|option|opt|choice|candidate)s?[_.]?)?(\d\d?|[a-j])")
TAG_WORDS = r"type|category|domain|dim|dimension|task|skill|duration|difficulty|level|tier"
MOST_TAG_VALUES = 50


def resolve(frame: pd.DataFrame, settings: Questions) -> tuple[Headings, list[str]]:
    """A column that `columns` does not mention is under its own name. Also returns the problems."""
    spelt = {column_name(heading): heading for heading in frame.columns}
    mapped = {
        ours: list(filter(None, as_list(theirs))) for ours, theirs in settings.columns.items()
    }
    taken = {column_name(heading) for listed in mapped.values() for heading in listed}
    plain = set(map(plain_column, mapped))
    own = {name: [name] for name in QUESTION_COLUMNS if name in spelt.keys() - taken - plain}
    if "filename" not in own | mapped:
        usual = [name for name in FILENAME_HEADERS if name in spelt.keys() - taken]
        own |= {"filename": usual[:1]} if usual else {}
    headings, problems = {}, []
    times = Counter(map(column_name, frame.columns))
    for ours, listed in (own | mapped | {f"tag:{tag}": [tag] for tag in settings.tags}).items():
        for heading in listed:
            if times[column_name(heading)] > 1:
                problems.append(f"the column '{heading}' appears twice. Remove one.")
            elif not times[column_name(heading)]:
                hint = suggest(heading, frame.columns) or f" It has {some(frame.columns, 20)}."
                problems.append(
                    f"params.yaml names the column '{heading}', but there is none.{hint}"
                )
        if listed:
            headings[ours] = [spelt.get(column_name(heading), heading) for heading in listed]
    return headings, problems or _lacking(frame, headings, settings)


def _lacking(frame: pd.DataFrame, headings: Headings, settings: Questions) -> list[str]:
    """What the file must have, and what it seems to have under another name."""
    used = {heading for listed in headings.values() for heading in listed}
    named = set(map(plain_column, {*headings, *settings.columns}))
    found = {
        ours: theirs
        for ours, theirs in propose(frame.drop(columns=list(used)), None).items()
        if plain_column(ours) not in named
    }
    problems = [
        f"there is no column '{name}'."
        for name in ("filename", "question", "answer")
        if name not in named
    ]
    problems += [
        f"there is no column '{name}'."
        for name in ("start", "end")
        if name not in named and named & {"start", "end"}
    ]
    problems += [
        f"{some(map(repr, as_list(found[ours])))} may be the `{ours}`. If not, map `{ours}` to ''."
        for ours in found.keys() - {"filename", "question", "answer"}
    ]
    if problems and found:
        line = columns_line({**settings.columns, **found})
        problems[-1] += f" To read the file as it is, give `questions` this line:\n    {line}"
    return problems


def propose(frame: pd.DataFrame, is_video: Callable[[str], bool] | None) -> dict[str, Any]:
    """A `columns` mapping, from the headings that published benchmarks use."""
    spelt = {column_name(heading): heading for heading in frame.columns}
    cells = _cells(frame)
    mapping: dict[str, Any] = {}
    several = [spelt[name] for name in spelt if OPTION_HEADING.fullmatch(name)]
    for ours, usual in USUAL.items():
        candidates = [spelt[name] for name in usual if name in spelt]
        if ours == "filename" and is_video:
            matched = {name: sum(map(is_video, cells[name][:50])) for name in (*candidates, *cells)}
            candidates = [
                best for best in [max(matched, key=matched.__getitem__)] if matched[best]
            ] or candidates
        if candidates := [name for name in candidates if len(several) < 2 or name not in several]:
            mapping[ours] = candidates[0]
    if "options" not in mapping and len(several) > 1:
        mapping["options"] = several
    rest = {heading: texts for heading, texts in cells.items() if heading not in mapping.values()}
    span = propose_span({name: texts for name, texts in rest.items() if name not in several})
    if "answer" not in mapping and span.keys() == {"start", "end"} and "question" in mapping:
        return mapping | {"answer": list(span.values())}
    return mapping | (span if len(span) > 1 else {})


def likely_tags(frame: pd.DataFrame, mapping: dict[str, Any]) -> list[str]:
    """Tags are published, so only columns that are named like a category are offered."""
    return [
        heading
        for heading, texts in _cells(frame).items()
        if heading not in mapping.values()
        and column_name(heading) not in (*QUESTION_FIELDS, *QUESTION_COLUMNS)
        and says(heading, TAG_WORDS)
        and 0 < len(set(texts)) <= MOST_TAG_VALUES
        and not any(map(NUMBER.fullmatch, texts))
    ]


def _cells(frame: pd.DataFrame) -> dict[str, list[str]]:
    return {
        str(heading): [cell for cell in column if cell and isinstance(cell, str)]
        for heading, column in frame.items()
    }
