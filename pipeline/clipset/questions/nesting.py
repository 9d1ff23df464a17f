"""Nested JSON as rows. Each question is one row, with the fields of the objects around it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any, TypeGuard

from clipset.base.text import fold
from clipset.questions.table import FILENAME_HEADERS, column_name
from clipset.records.settings.fields import as_list

Record = dict[str, Any]
TURN_FIELDS = (("from", "value"), ("role", "content"))
ASKERS, ANSWERERS = ("human", "user"), ("gpt", "assistant")
PICTURE_TOKEN = re.compile(r"<(video|image)>\s*")
OPTION_FIELDS = ("choice", "text", "option", "answer", "content")
"""What an option's text is called, where each option is an object."""
MARK_FIELD = re.compile(r"(is_?)?(correct|right|answer)")
MARKS = {"correct": True, "true": True, "1": True} | dict.fromkeys(
    ("wrong", "incorrect", "false", "0"), False
)
SECTION = "section"
"""The column for the name of the list that a question is in, if a file has several such names."""
_SECTION = "\0section"
"""Holds that name for a while, under a key that no file has."""
_RIGHT = "\0right"
"""Holds the options that are marked as right, in the same way."""


class Nesting:
    def __init__(self, columns: Mapping[str, Sequence[str]]) -> None:
        """`columns` has the headings that params.yaml names. The others are under their own."""
        usual = {"filename": FILENAME_HEADERS, "question": "question", "answer": "answer"}
        self._headings = {
            column: set(map(column_name, as_list(columns.get(column) or own)))
            for column, own in usual.items()
        }

    def records_of(self, document: object) -> list[Any]:
        """The document's records, which messages call its rows."""
        if not isinstance(document, dict):
            return document if isinstance(document, list) else [document]
        if document.keys() >= {"columns", "data"}:  # pandas' orient="split"
            return [document["columns"], *document["data"]]
        if self._has(document, "question") or self._has(document, "filename"):
            return [document]
        if all(isinstance(cells, dict) for cells in document.values()) and any(
            column_name(heading) in self._headings["question"] and _is_flat(cells)
            for heading, cells in document.items()
        ):  # pandas' orient="columns"
            index = next(iter(document.values()))
            return [{name: cells.get(row) for name, cells in document.items()} for row in index]
        containers = {key: value for key, value in document.items() if _holds_records(value)}
        parts = {key: value for key, value in containers.items() if self._asks(value)} or containers
        only = next(iter(parts.values())) if len(parts) == 1 else None
        if isinstance(only, list) and all(self._has(item, "filename") for item in only):
            return only
        return [
            {"key": key} | item
            for key, value in parts.items()
            for item in (value if isinstance(value, list) else [value])
        ] or [document]

    def rows_of(self, records: dict[int, Any]) -> list[tuple[int, Record]]:
        """A row for each question, with its record's number. A record may have no questions."""
        records = {number: self._spelt_out(record) for number, record in records.items()}
        knows_question = any(map(self._asks, records.values()))
        rows = [
            (number, row)
            for number, record in records.items()
            for item in (record if isinstance(record, list) else [record])
            for row in self._rows(item, {}, knows_question)
        ]
        if pair_keys := self._pair_keys(list(records.values())):
            rows = [(number, {"pair": f"{pair_keys} {number}"} | row) for number, row in rows]
        sections = {row[_SECTION] for _, row in rows if _SECTION in row}
        rows = [(number, row) for number, row in rows if not _lists_nothing(row, sections)]
        for _, row in rows:
            if (section := row.pop(_SECTION, None)) and len(sections) > 1:
                row.setdefault(SECTION, section)
        _answer_by_marks([row for _, row in rows if _RIGHT in row])
        return rows

    def _spelt_out(self, value: Any) -> Any:
        """`value` with a chat as a list of questions, and with marked options as plain ones."""
        if _is_records(value):
            return [self._spelt_out(item) for item in value]
        if not isinstance(value, dict):
            return value
        lists = {key: items for key, items in value.items() if _is_records(items)}
        if lists and not self._has(value, "question"):
            value = value | {key: exchanges_in(items) or items for key, items in lists.items()}
        elif lists and not self._has(value, "answer"):
            for key, items in lists.items():
                if marked := marked_options(items):
                    rest = {name: cell for name, cell in value.items() if name != key}
                    return rest | {"options": marked[0], _RIGHT: marked[1]}
        return {key: self._spelt_out(inner) for key, inner in value.items()}

    def _rows(self, record: Record, outer: Record, knows_question: bool) -> Iterator[Record]:
        parts = {
            key: value
            for key, value in record.items()
            if self._asks(value)
            or (
                _is_records(value)
                and (not knows_question or self._completes(outer | record, value))
            )
        }
        shared = outer | {
            key: _by_field(value) for key, value in record.items() if key not in parts
        }
        if not parts or (self._has(record, "question") and self._has(record, "answer")):
            yield shared
        for key, value in parts.items():
            if isinstance(value, list):
                for item in value:
                    yield from self._rows(item, shared | {_SECTION: key}, knows_question)
            else:
                names = (f"key{level}" if level > 1 else "key" for level in count(1))
                level = next(name for name in names if name not in shared)
                yield from self._rows(value, shared | {level: key}, knows_question)

    def _pair_keys(self, records: list[Any]) -> str:
        """If every record has one question under each of the same two keys, those keys."""
        found = {
            tuple(
                key
                for key, value in (record.items() if isinstance(record, dict) else ())
                if isinstance(value, dict) and self._has(value, "question")
            )
            for record in records
        }
        keys = found.pop() if len(found) == 1 else ()
        return "/".join(keys) if len(keys) == 2 else ""

    def _asks(self, value: object) -> bool:
        """Whether there is a question anywhere in `value`."""
        if isinstance(value, dict):
            return self._has(value, "question") or any(map(self._asks, value.values()))
        return _is_records(value) and any(map(self._asks, value))

    def _completes(self, record: Record, items: list[Record]) -> bool:
        """Whether each of `items` gives the record's question another video or answer."""
        return self._has(record, "question") and any(
            self._has(items[0], column) and not self._has(record, column)
            for column in ("filename", "answer")
        )

    def _has(self, record: Record, column: str) -> bool:
        """Whether the record itself has a value for `column`, and not objects that hold one."""
        return any(
            column_name(key) in self._headings[column] and value != [] and not _holds_records(value)
            for key, value in record.items()
        )


def _answer_by_marks(rows: list[Record]) -> None:
    """All rows get one type, so that a question's type does not tell how many options are right."""
    is_several = any(len(row[_RIGHT]) > 1 for row in rows)
    for row in rows:
        # With no right option, the answer is one that is refused, and not a blank to grade later.
        row["answer"] = row.pop(_RIGHT) or "no option is marked as right"
        if is_several:
            row.setdefault("answer_type", "several")


def _is_records(value: object) -> TypeGuard[list[Record]]:
    return isinstance(value, list) and bool(value) and all(isinstance(v, dict) for v in value)


def _holds_records(value: object) -> bool:
    return isinstance(value, dict) or _is_records(value)


def _is_flat(record: Record) -> bool:
    return not any(map(_holds_records, record.values()))


def _lists_nothing(row: Record, sections: set[str]) -> bool:
    """Whether the row is a record whose lists of questions are all empty."""
    return _SECTION not in row and any(row.get(section) == [] for section in sections)


def _by_field(value: object) -> object:
    """A list of objects becomes a list for each field, so that `choices.text` names the options."""
    if _is_records(value):
        return {field: [item.get(field) for item in value] for field in value[0]}
    # Notes by frame number would make thousands of columns.
    if isinstance(value, dict) and all(map(str.isdigit, value)) and not _is_flat(value):
        return None
    return value


def exchanges_in(value: object) -> list[Record]:
    """The questions and answers of a chat. Empty if `value` is not a list of alternating turns."""
    if not (isinstance(value, list) and all(isinstance(turn, dict) for turn in value)):
        return []
    for who, text in TURN_FIELDS:
        turns = [turn for turn in value if turn.get(who) != "system"]
        if len(turns) % 2 == 0 and all(
            turn.get(who) in (ANSWERERS if place % 2 else ASKERS)
            and isinstance(turn.get(text), str)
            for place, turn in enumerate(turns)
        ):
            return [
                {"question": PICTURE_TOKEN.sub("", asked[text]), "answer": answered[text]}
                for asked, answered in zip(turns[::2], turns[1::2], strict=True)
            ]
    return []


def marked_options(value: object) -> tuple[list[Any], list[Any]] | None:
    """All options and the right ones, if `value` lists objects that each say if they are right."""
    if not (isinstance(value, list) and len(value) > 1 and all(isinstance(v, dict) for v in value)):
        return None
    for mark in filter(MARK_FIELD.fullmatch, map(str, value[0])):
        marks = [MARKS.get(fold(str(item.get(mark)))) for item in value]
        text = next((name for name in OPTION_FIELDS if name in value[0] and name != mark), None)
        if text and None not in marks:
            options = [item.get(text) for item in value]
            return options, [option for option, right in zip(options, marks, strict=True) if right]
    return None
