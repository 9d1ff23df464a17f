"""Which of an annotation file's headings is which column, as params.yaml says."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from clipset.base.text import some
from clipset.questions.guessing import in_order, one_line_mapping, propose_for_questions, says
from clipset.questions.table import FILENAME_HEADERS, Table, column_name, plain_column
from clipset.questions.units import Headings, absent_headings
from clipset.records import QUESTION_COLUMNS
from clipset.records.names import TAG_PREFIX
from clipset.records.settings.dataset import Questions
from clipset.records.settings.fields import as_list

SAME_LENGTH_SEC = 0.1
NEEDED = ("filename", "question", "answer")


def resolve(table: Table, settings: Questions) -> tuple[Headings, list[str]]:
    """A column that `columns` does not mention is under its own name. Also returns the problems."""
    spelt = {column_name(heading): heading for heading in table.headings}
    mapped = {
        ours: list(filter(None, as_list(theirs))) for ours, theirs in settings.columns.items()
    }
    free = spelt.keys() - {column_name(heading) for listed in mapped.values() for heading in listed}
    plain = set(map(plain_column, mapped))
    own = {name: [name] for name in QUESTION_COLUMNS if name in free - plain}
    if "start" in own | mapped and "end" not in {*own, *plain} and "duration" in free:
        own["duration"] = ["duration"]
    if "filename" not in own | mapped:
        own["filename"] = [name for name in FILENAME_HEADERS if name in free][:1]
    typed = own | mapped | {TAG_PREFIX + tag: [tag] for tag in settings.tags}
    headings = {
        ours: [spelt.get(column_name(heading), heading) for heading in listed]
        for ours, listed in typed.items()
        if listed
    }
    if "options" in headings:
        headings["options"] = in_order(headings["options"])
    problems = [*absent_headings(table, typed), *_contradictions(headings, settings)]
    return headings, problems or _lacking(table, headings, settings)


def _contradictions(headings: Headings, settings: Questions) -> Iterator[str]:
    answer = headings.get("answer", ())
    limits = [ours for ours in headings if plain_column(ours) in ("start", "end", "asked_at")]
    if both := [ours for ours in limits if set(headings[ours]) & set(answer)]:
        yield (
            f"'{headings[min(both)][0]}' is both the answer and the clip's "
            "limit, so each clip would be cut to its own answer. To ask about whole videos, take "
            f"{' and '.join(f'`{ours}`' for ours in limits)} out of `columns`."
        )
    is_sized = len(answer) == 4 and says(answer[2], "w|width")
    if is_sized and "box_format" not in settings.model_fields_set:
        yield f"'{answer[2]}' is a width, and no corner. Add `box_format: xywh` under `questions`."


def unread_questions(table: Table, unused: Iterable[str]) -> list[str]:
    """The unused columns that seem to hold further questions."""
    return [
        heading
        for heading in unused
        if re.search(r"(question|query)[_.]?\d*$", column_name(heading))
        and any(text.endswith("?") for text in table.column(heading))
    ]


def _lacking(table: Table, headings: Headings, settings: Questions) -> list[str]:
    """What the file must have, and what it seems to have under another name."""
    used = {heading for listed in headings.values() for heading in listed}
    named = set(map(plain_column, {*headings, *settings.columns}))
    found = {
        ours: theirs
        for ours, theirs in propose_for_questions(table, None, used).items()
        if plain_column(ours) not in named
    }
    is_timed = named & {"start", "end"} and "asked_at" not in named
    needed = (*NEEDED, "start", "end") if is_timed else NEEDED
    problems = [f"there is no column '{name}'." for name in needed if name not in named]
    if len(answer := headings.get("answer", [])) == 2 and _repeats(table, found, *answer):
        del found["start"], found["end"]
    if "end" in named:
        found.pop("asked_at", None)
    if "options" in headings:
        found.pop("wrong_answers", None)
    problems += [
        f"{some(map(repr, as_list(found[ours])))} may be the `{ours}`. If not, map `{ours}` to ''."
        for ours in found
        if ours not in NEEDED
    ]
    if problems and found:
        line = one_line_mapping({**settings.columns, **found})
        problems[-1] += (
            f" To read the file as it is, give `questions` this line:\n    columns: {line}"
        )
    return problems


def _repeats(table: Table, found: dict[str, Any], first: str, last: str) -> bool:
    """A span that is always as long as the answer is that answer on another clock, and no clip."""
    differences = []
    for _, row in table.records():
        with suppress(KeyError, ValueError):
            length = float(row[found["end"]]) - float(row[found["start"]])
            differences.append(abs(length - float(row[last]) + float(row[first])))
    return bool(differences) and max(differences) <= SAME_LENGTH_SEC
