"""What a file's headings may mean, by the words that benchmarks and labs use.

`init` writes these guesses into params.yaml. A build reads nothing by them: it only quotes them as
it stops, where a file seems to hold more than params.yaml says.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import yaml

from clipset.base.text import fold
from clipset.questions.cells import NUMBER
from clipset.questions.table import ListCell, Table, column_name
from clipset.questions.times import TIME
from clipset.records import QUESTION_COLUMNS, QUESTION_FIELDS
from clipset.records.settings.fields import as_list

Cells = Mapping[str, list[str]]
"""The filled cells under each heading."""
EDGES = {
    "start": r"start\w*|\w+start|begin\w*|onset|first|from|in|inpoint|t0|tmin|t1|anfang|von"
    r"|d[eé]but|in[ií]cio|inizio|начало|开始\w*|開始\w*",
    "end": r"end(e|s|ing|time|frame|ms|sec|idx|index|point|pos)?|(t|time|frame|clip|seg)end|stop\w*"
    r"|finish\w*|offset|last|to|until|out|outpoint|t1|t2|tmax|bis|fin|fim|fine|конец|结束\w*|終了\w*",
    "duration": r"duration\w*|dur|length|len|dauer|dur[eé]e",
}
UNITS = {"frame": r"\w*frames?\w*|f|fr|idx|index", "ms": r"(start|end|stop)?ms|msecs?|milli\w*"}
OTHER_UNITS = r"min|mins|minutes?|h|hours?|us|µs|ns|micro\w*|nano\w*|pct|percent|ticks?|samples?"
TIME_WORDS = (
    r"s|secs?|seconds?|t|ts|time\w*|clip|seg\w*|span|interval|range|window\w*|moment|period"
)
FILE_WORDS = r"files?|filename|\w*path|videos?\w*|vid|clips?|media|movie|url|name"
RANGE = re.compile(r"[\[( ]*[\d:.]+ ?s? *(-|\u2013|to|,|;| ) *[\d:.]+ ?s?([\])].*)?")
NUMERIC = re.compile(r"[\[( ]*[.,]?\d")
UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "frame": "frames", "other": "another unit"}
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
RATE = r"(avg_)?(fps|frame_?rate)(_frame_s)?"
FRAME_COUNT = r"(num|n|total)_frames?|frame_count"
FAR_PAST_THE_END = 2
"""A time that is this many times its video's length cannot be in seconds."""


def words_of(heading: str) -> list[str]:
    """The words of a heading. `startFrame`, `start_frame` and `Start (frame)` give the same."""
    return re.findall(r"[^\W_]+", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)))


def says(heading: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_of(heading))


def unit_of(heading: str) -> str:
    """The unit of time that a heading names: `s`, `ms`, `frame` or `other`."""
    units = UNITS | {"other": OTHER_UNITS}
    return next((unit for unit, pattern in units.items() if says(heading, pattern)), "s")


def span_headings(cells: Cells) -> dict[str, str]:
    """The headings that may hold a span, by role: `start`, `end`, `duration` or `range`."""
    numeric = [heading for heading, texts in cells.items() if any(map(NUMERIC.match, texts))]
    found: dict[str, str] = {}
    for role, pattern in EDGES.items():
        fitting = [
            heading
            for heading in numeric
            if says(heading, pattern) and heading not in found.values()
        ]
        if fitting:
            found[role] = max(
                fitting, key=lambda heading: (is_only_about_time(heading), -len(heading))
            )
    if "start" in found and len(found) > 1:
        return {
            role: heading
            for role, heading in found.items()
            if role != "duration" or "end" not in found
        }
    for heading in numeric:
        if says(heading, f"{TIME_WORDS}|frames?") and all(map(RANGE.fullmatch, cells[heading])):
            return {"range": heading}
    clocks = [
        heading
        for heading in numeric
        if all(re.fullmatch(r"\d+:[\d:.,]+", t) for t in cells[heading])
    ]
    for before, after in pairwise(cells):
        if before in clocks and after in clocks:
            return {"start": before, "end": after}
    return {
        r: heading
        for r, heading in found.items()
        if r != "duration" and is_only_about_time(heading)
    }


def propose_for_sheet(
    cells: Cells, choices: Mapping[str, Collection[str]], is_video: Callable[[str], bool] | None
) -> dict[str, str]:
    """A `columns` mapping for the headings that are not in use.

    `choices` are those of the label columns that the sheet lacks; `is_video` is given if it lacks
    the videos' column.
    """
    mapping = {}
    if is_video and cells:

        def fit(heading: str) -> tuple[int, bool]:
            return sum(map(is_video, cells[heading][:50])), says(heading, FILE_WORDS)

        if any(fit(best := max(cells, key=fit))):
            mapping["filename"] = best
    mapping |= propose_span({h: texts for h, texts in cells.items() if h not in mapping.values()})
    for column, allowed in choices.items():
        folded = set(map(fold, allowed))
        fitting = [
            heading
            for heading, texts in cells.items()
            if texts and heading not in mapping.values() and folded.issuperset(map(fold, texts))
        ]
        if len(fitting) == 1:
            mapping[column] = fitting[0]
    return mapping


def propose_span(cells: Cells) -> dict[str, str]:
    span = span_headings(cells)
    units = {unit_of(heading) for heading in span.values()} - {"s"}
    if "range" in span or "other" in units or len(units) > 1:
        return {}
    ending = "".join(f"_{unit}" for unit in units)
    return {
        role if role == "duration" else role + ending: heading for role, heading in span.items()
    }


def one_line_mapping(mapping: Mapping[str, object]) -> str:
    line = yaml.safe_dump(
        dict(mapping), default_flow_style=True, sort_keys=False, allow_unicode=True, width=10_000
    )
    return line.strip()


def is_only_about_time(heading: str) -> bool:
    known = "|".join([*EDGES.values(), *UNITS.values(), OTHER_UNITS, TIME_WORDS])
    weak = {"first", "last", "in", "out", "to", "from", "fine", "offset"}
    words = words_of(heading)
    return all(re.fullmatch(known, word) for word in words) and not weak.issuperset(words)


def in_order(headings: list[str]) -> list[str]:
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
    return in_order(longest) if len(longest) > 1 else []


def propose_for_questions(
    table: Table, is_video: Callable[[str], bool] | None, used: Collection[str] = ()
) -> dict[str, Any]:
    """A `columns` mapping, from the headings that published benchmarks use."""
    cells = {heading: texts for heading, texts in table.texts().items() if heading not in used}
    spelt = {column_name(heading): heading for heading in cells}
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
        mapping |= _propose_listed_options(table, cells, mapping)
    if "options" in mapping:
        mapping.pop("wrong_answers", None)
    if questions and "question" not in mapping and isinstance(mapping.get("answer"), str):
        mapping |= {"question": questions, "answer": [mapping["answer"]] * len(questions)}
    used = {heading for theirs in mapping.values() for heading in as_list(theirs)}
    rest = {heading: texts for heading, texts in cells.items() if heading not in used}
    span = propose_span(rest)
    if "duration" in span and not is_only_about_time(next(iter(span.values()))):
        span = {}  # Such as the video's length, beside an offset for its subtitles.
    # Where most rows have no other answer, the span is the answer and not the clip.
    answered = len(table.column(answer)) if isinstance(answer := mapping.get("answer"), str) else 0
    is_unanswered = not answer or 0 < 2 * answered < len(table.column(span.get("start", "")))
    if is_unanswered and len(span) == 2 and "duration" not in span and "question" in mapping:
        return mapping | {"answer": list(_on_own_clock(span, mapping, rest).values())}
    return mapping | (span if len(span) > 1 else _propose_moment(rest))


def _propose_listed_options(table: Table, cells: Cells, mapping: dict[str, Any]) -> dict[str, str]:
    """A column of lists that is named like options, or like answers beside an index."""
    lists = [
        heading
        for heading in cells
        if any(isinstance(cell, ListCell) and len(cell.items) > 1 for cell in table.column(heading))
    ]
    for heading in lists:
        if says(heading, OPTION_WORDS) and "." not in heading and heading not in mapping.values():
            return {"options": heading}
    places = [
        heading
        for heading, texts in cells.items()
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


def likely_tags(table: Table, mapping: dict[str, Any]) -> list[str]:
    """Tags are published, so only columns that are named like a category are offered."""
    return [
        heading
        for heading, texts in table.texts().items()
        if heading not in mapping.values()
        and column_name(heading) not in (*QUESTION_FIELDS, *QUESTION_COLUMNS)
        and says(heading, TAG_WORDS)
        and 0 < len(set(texts)) <= MOST_TAG_VALUES
        and not any(map(NUMBER.fullmatch, texts))
    ]


def propose_frame_rate(table: Table, timed: Collection[str], *, in_frames: bool) -> dict[str, str]:
    """The column of frame rates, if the times under the `timed` headings are not seconds."""
    if not (rate := _heading_like(table, RATE)):
        return {}
    frames, duration = _heading_like(table, FRAME_COUNT), _heading_like(table, "duration")
    late = []
    for _, row in table.records() if (frames or duration) and not in_frames else ():
        with suppress(ValueError, ZeroDivisionError):
            length = float(row[frames]) / float(row[rate]) if frames else float(row[str(duration)])
            late += [
                max(map(float, NUMBER.findall(row[heading]))) > FAR_PAST_THE_END * length
                for heading in timed
                if re.search(r"\d", row[heading]) and ":" not in row[heading]
            ]
    return {"frame_rate": rate} if in_frames or 2 * sum(late) > len(late) else {}


def _heading_like(table: Table, pattern: str) -> str | None:
    """A heading whose last words fit the pattern, as `info.fps` fits `fps`."""
    fits = re.compile(f"(.*_)?({pattern})").fullmatch
    return next((h for h in table.headings if fits("_".join(words_of(h)))), None)
