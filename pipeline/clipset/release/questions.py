"""Converting between a question and its line in questions.jsonl."""

from collections.abc import Iterable, Sequence

from clipset.answers.choice import LETTERS
from clipset.errors import ClipsetError
from clipset.records import QUESTION_FIELDS, Question, Row
from clipset.release.info import FORMAT, NEWEST_FORMAT, ReleaseInfo

ADDED_FIELDS = ("clip_ids", "tolerance_sec", "clip_seconds", "picture_size")
"""Fields that a line may lack. A tag may have such a name, if the release needs no such field."""
FORMAT_3_TYPES = frozenset(("point", "box", "order", "several", "moment"))


def added_fields(questions: Sequence[Question], tags: Sequence[str]) -> list[str]:
    """Which of `ADDED_FIELDS` a release with these questions and tags has."""
    needed = [name for name in ADDED_FIELDS if any(_needs(q, name) for q in questions)]
    if taken := [name for name in needed if name in tags]:
        raise ClipsetError(
            f"A tag is called '{taken[0]}', but questions.jsonl needs that name for a field of "
            "its own. Rename the tag's column in the questions file."
        )
    return [name for name in ADDED_FIELDS if name in (*needed, "clip_ids") and name not in tags]


def _needs(question: Question, field: str) -> bool:
    if field == "clip_ids":
        return bool(question.other_clip_ids) or question.answer_type in FORMAT_3_TYPES
    return _value(question, field) is not None


def _value(question: Question, field: str) -> object:
    if field == "clip_seconds" and not question.tolerance_sec:
        return None  # The manifest has it.
    value = getattr(question, field)
    return (list(value) or None) if isinstance(value, Sequence) else value


def tags_in(lines: Sequence[Row]) -> list[str]:
    """The tags of these lines. A tag holds text, which none of `ADDED_FIELDS` does."""
    return [
        name
        for name in lines[0]
        if name not in QUESTION_FIELDS
        and (name not in ADDED_FIELDS or any(isinstance(line[name], str) for line in lines))
    ]


def clip_ids_in(line: Row) -> list[str]:
    """The clips that a line's question shows, in order."""
    listed = line.get("clip_ids")
    return listed if isinstance(listed, list) else [line["clip_id"]]


def format_for(lines: Iterable[Row]) -> int:
    """The oldest format whose readers understand all of these questions."""
    is_newer = any(
        len(clip_ids_in(line)) > 1 or line["answer_type"] in FORMAT_3_TYPES for line in lines
    )
    return NEWEST_FORMAT if is_newer else FORMAT


def line_of(
    question: Question, prompt: str, tags: Iterable[str], canary: str, added: Iterable[str] = ()
) -> Row:
    # Not vars(), which would leave each question with a dictionary of its own.
    line: Row = {name: getattr(question, name, None) for name in QUESTION_FIELDS}
    for name in ("options", "alternatives", "frame_times", "tile_times"):
        line[name] = list(line[name] or ()) or None
    line |= {name: _value(question, name) for name in added}
    line.update({tag: question.tags.get(tag) for tag in tags}, prompt=prompt, canary=canary)
    return line


def question_of(line: Row, info: ReleaseInfo) -> Question:
    fields: Row = {name: line.get(name) for name in QUESTION_FIELDS}
    del fields["prompt"], fields["canary"]
    fields |= {name: fields[name] or () for name in ("alternatives", "frame_times", "tile_times")}
    added = {name: line.get(name) for name in ADDED_FIELDS if name not in info.tags}
    own_info = info.questions if line["task"] not in info.tasks else None
    return Question(
        **fields,
        other_clip_ids=tuple(clip_ids_in(line)[1:]),
        tolerance_sec=added.get("tolerance_sec"),
        clip_seconds=added.get("clip_seconds"),
        picture_size=tuple(added.get("picture_size") or ()),
        is_own=bool(own_info),
        lettered=bool(own_info) and 0 < len(line["options"] or ()) <= len(LETTERS),
        rules=(own_info or info.tasks[line["task"]]).rules,
        tags={tag: line[tag] for tag in info.tags if line.get(tag) is not None},
    )


def answer_line(question: Question) -> Row:
    """What the owner keeps of a question whose answer is withheld."""
    return {name: getattr(question, name) for name in ("question_id", "answer", "alternatives")}


def tested(questions: list[Question]) -> list[Question]:
    """The questions that the main scores use: the test split, or all if there is none."""
    return [question for question in questions if question.split == "test"] or questions
