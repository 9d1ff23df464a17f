"""Which of an annotation file's headings is which column, and what to propose if none is."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from clipset.base.text import some, suggest
from clipset.questions.annotations.entries import propose_frame_rate
from clipset.questions.cells import NUMBER
from clipset.questions.sheets.header import (
    columns_line,
    is_only_about_time,
    propose_span,
    says,
    words_of,
)
from clipset.questions.table import FILENAME_HEADERS, column_name, plain_column
from clipset.questions.times import TIME
from clipset.records import QUESTION_COLUMNS, QUESTION_FIELDS
from clipset.records.names import TAG_PREFIX
from clipset.records.settings.dataset import Questions
from clipset.records.settings.fields import as_list

USUAL = {
    "filename": ("filename", "file_name", "videoid", "video_path", "video", "video_name",
                 "video_id", "vid", "vid_name", "vid_filename", "video_uid", "video_filename",
                 "clip_name", "scene_name", "file", "key"),
    "question": ("question", "query", "caption", "sentence", "prompt", "q", "questions",
                 "sentences", "queries", "captions", "question_text", "question_content", "q_body",
                 "que", "desc"),
    "answer": ("answer", "ground_truth", "timestamp", "relevant_windows", "answer_idx", "label",
               "correct_answer", "correct", "target", "gt", "a", "answers", "answer_id",
               "answer_index", "correct_choice", "correct_option", "correct_idx",
               "correct_index", "correct_answer_id", "right_answer", "answer_key", "gt_answer",
               "ans", "anser", "truth", "solution", "timestamps", "ts", "segment", "tgt"),
    "options": ("options", "candidates", "choices", "option", "choices.choice", "choices.text",
                "options.text"),
    "wrong_answers": ("wrong_answers", "incorrect_answers", "distractors", "wrong_options",
                      "wrong_choices"),
}  # fmt: skip
Headings = dict[str, list[str]]
"""The headings in the file, by the name of clipset's column."""
NUMBERED = re.compile(r"(.*?)[_.]?(\d\d?|(?<![a-z])[a-j]|(?<=option)[a-j]|(?<=choice)[a-j])")
"""A heading such as a0, option_b or choices.C: its stem, and its number or letter."""
NUMBERED_STEMS = {
    "options": r"((answer|multiple|mc)_?)?(a|ans|answer|option|opt|choice|candidate)s?|",
    "wrong_answers": r"(wrong|incorrect|false)(_(answer|option|choice))?s?|distractors?",
}
OPTION_WORDS = r"options?|opts|choices?|candidates?"
PLACE = re.compile(r"\d\d?|[A-J]")
"""An option's index or letter."""
MOMENT_HEADING = re.compile(
    r"(real_?|(question|query|ask|asked|current)_)?time(_?stamp)?(_(s|secs?|seconds))?"
)
TAG_WORDS = r"type|category|domain|dim|dimension|task|skill|duration|difficulty|level|tier|section"
MOST_TAG_VALUES = 50
SAME_LENGTH_SEC = 0.1


def resolve(frame: pd.DataFrame, settings: Questions) -> tuple[Headings, list[str]]:
    """A column that `columns` does not mention is under its own name. Also returns the problems."""
    spelt = {column_name(heading): heading for heading in frame.columns}
    mapped = {
        ours: list(filter(None, as_list(theirs))) for ours, theirs in settings.columns.items()
    }
    taken = {column_name(heading) for listed in mapped.values() for heading in listed}
    plain = set(map(plain_column, mapped))
    own = {name: [name] for name in QUESTION_COLUMNS if name in spelt.keys() - taken - plain}
    if (
        "start" in own | mapped
        and "end" not in {*own, *plain}
        and "duration" in spelt.keys() - taken
    ):
        own["duration"] = ["duration"]
    if "filename" not in own | mapped:
        usual = [name for name in FILENAME_HEADERS if name in spelt.keys() - taken]
        own |= {"filename": usual[:1]} if usual else {}
    headings, problems = {}, []
    times = Counter(map(column_name, frame.columns))
    for ours, listed in (own | mapped | {TAG_PREFIX + tag: [tag] for tag in settings.tags}).items():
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
    if "options" in headings:
        headings["options"] = _in_order(headings["options"])
    return headings, problems or _lacking(frame, headings, settings)


def _in_order(headings: list[str]) -> list[str]:
    """Sort headings such as a2, a1, a0 by their numbers or letters. Others keep their order."""
    matches = {heading: NUMBERED.fullmatch(column_name(heading)) for heading in headings}
    parts = {heading: match.groups() for heading, match in matches.items() if match}
    if len(parts) < len(headings) or len({stem for stem, _ in parts.values()}) > 1:
        return headings
    return sorted(headings, key=lambda heading: parts[heading][1].zfill(2))


def _numbered(headings: Iterable[str], stem: str) -> list[str]:
    """The longest series of headings, such as a0, a1, a2, whose stem fits the pattern."""
    series = defaultdict(list)
    for heading in headings:
        if (match := NUMBERED.fullmatch(column_name(heading))) and re.fullmatch(stem, match[1]):
            series[match[1], match[2].isdigit()].append(heading)
    longest = max(series.values(), key=len, default=[])
    return _in_order(longest) if len(longest) > 1 else []


def unread_questions(frame: pd.DataFrame, unused: Iterable[str]) -> list[str]:
    """The unused columns that seem to hold further questions."""
    cells = _cells(frame)
    return [
        heading
        for heading in unused
        if re.search(r"(question|query)[_.]?\d*$", column_name(heading))
        and any(text.endswith("?") for text in cells[heading])
    ]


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
        if name not in named and named & {"start", "end"} and "asked_at" not in named
    ]
    if len(answer := headings.get("answer", [])) == 2 and len(headings.get("question", [])) == 1:
        found = _without_repeated_span(frame, found, answer)
    if "frame_rate" not in named:
        found |= propose_frame_rate(frame, headings)
    if "end" in named:
        found.pop("asked_at", None)
    if "options" in headings:
        found.pop("wrong_answers", None)
    problems += [
        f"{some(map(repr, as_list(found[ours])))} may be the `{ours}`. If not, map `{ours}` to ''."
        for ours in found.keys() - {"filename", "question", "answer"}
    ]
    if problems and found:
        line = columns_line({**settings.columns, **found})
        problems[-1] += f" To read the file as it is, give `questions` this line:\n    {line}"
    return problems


def _without_repeated_span(
    frame: pd.DataFrame, found: dict[str, Any], answer: list[str]
) -> dict[str, Any]:
    """A span that is always as long as the answer is that answer on another clock, and no clip."""
    if not found.keys() >= {"start", "end"}:
        return found
    start, end, first, last = (
        pd.to_numeric(frame[heading].astype(str), errors="coerce")
        for heading in (found["start"], found["end"], *answer)
    )
    differences = ((end - start) - (last - first)).abs().dropna()
    if differences.empty or differences.max() > SAME_LENGTH_SEC:
        return found
    return {ours: theirs for ours, theirs in found.items() if ours not in ("start", "end")}


def propose(frame: pd.DataFrame, is_video: Callable[[str], bool] | None) -> dict[str, Any]:
    """A `columns` mapping, from the headings that published benchmarks use."""
    spelt = {column_name(heading): heading for heading in frame.columns}
    cells = _cells(frame)
    mapping: dict[str, Any] = {}
    if questions := _numbered(cells, "question|q"):
        answers = _numbered(cells, "answer|a")
        if len(answers) == len(questions) and not spelt.keys() & {"question", "q"}:
            mapping |= {"question": questions, "answer": answers}
    series = {
        ours: found
        for ours, stem in NUMBERED_STEMS.items()
        if (found := _numbered(cells.keys() - set(mapping.get("answer", ())), stem))
    }
    in_series = {heading for listed in series.values() for heading in listed}
    for ours, usual in USUAL.items():
        candidates = [spelt[name] for name in usual if name in spelt]
        if ours == "filename" and is_video:
            matched = {name: sum(map(is_video, cells[name][:50])) for name in (*candidates, *cells)}
            best = max(matched, key=matched.__getitem__, default=None)
            candidates = [best] if best is not None and matched[best] else candidates
        if candidates := [name for name in candidates if name not in in_series]:
            mapping.setdefault(ours, candidates[0])
    mapping |= {ours: listed for ours, listed in series.items() if ours not in mapping}
    if not mapping.keys() & {"options", "wrong_answers"}:
        mapping |= _propose_listed_options(frame, mapping)
    if "options" in mapping:
        mapping.pop("wrong_answers", None)
    if questions and "question" not in mapping and isinstance(mapping.get("answer"), str):
        mapping |= {"question": questions, "answer": [mapping["answer"]] * len(questions)}
    used = {heading for theirs in mapping.values() for heading in as_list(theirs)}
    rest = {heading: texts for heading, texts in cells.items() if heading not in used}
    span = propose_span(rest)
    if "duration" in span and not is_only_about_time(next(iter(span.values()))):
        span = {}  # Such as the video's length, beside an offset for its subtitles.
    if "answer" not in mapping and span.keys() == {"start", "end"} and "question" in mapping:
        return mapping | {"answer": list(_on_own_clock(span, mapping, rest).values())}
    return mapping | (span if len(span) > 1 else _propose_moment(rest))


def _propose_listed_options(frame: pd.DataFrame, mapping: dict[str, Any]) -> dict[str, str]:
    """A column of lists that is named like options, or like answers beside an index."""
    lists = [
        str(heading)
        for heading, column in frame.items()
        if any(isinstance(cell, list) and len(cell) > 1 for cell in column)
    ]
    for heading in lists:
        if says(heading, OPTION_WORDS) and "." not in heading and heading not in mapping.values():
            return {"options": heading}
    places = [
        heading
        for heading, texts in _cells(frame).items()
        if column_name(heading) in USUAL["answer"] and texts and all(map(PLACE.fullmatch, texts))
    ]
    answers = [heading for heading in lists if column_name(heading) in ("answer", "answers")]
    return {"options": answers[0], "answer": places[0]} if answers and places else {}


def _on_own_clock(
    span: dict[str, str], mapping: dict[str, Any], cells: dict[str, list[str]]
) -> dict[str, str]:
    """Of video_start and clip_start, the one that goes with the names in video_id or in clip_id."""
    clock = words_of(mapping.get("filename", ""))[:1]
    own = propose_span({h: texts for h, texts in cells.items() if words_of(h)[:1] == clock})
    return own if own.keys() == span.keys() else span


def _propose_moment(cells: dict[str, list[str]]) -> dict[str, str]:
    for heading, texts in cells.items():
        is_named_so = MOMENT_HEADING.fullmatch("_".join(words_of(heading)))
        if is_named_so and texts and 2 * sum(bool(TIME.fullmatch(t)) for t in texts) > len(texts):
            return {"asked_at": heading}
    return {}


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
