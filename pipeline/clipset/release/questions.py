"""Converting between a question and its line in questions.jsonl."""

from collections.abc import Iterable

from clipset.answers.choice import LETTERS
from clipset.records import QUESTION_FIELDS, Question, Row
from clipset.release.info import ReleaseInfo


def line_of(question: Question, prompt: str, tags: Iterable[str], canary: str) -> Row:
    # Not vars(), which would leave each question with a dictionary of its own.
    line: Row = {name: getattr(question, name, None) for name in QUESTION_FIELDS}
    for name in ("options", "alternatives", "frame_times", "tile_times"):
        line[name] = list(line[name] or ()) or None
    line.update({tag: question.tags.get(tag) for tag in tags}, prompt=prompt, canary=canary)
    return line


def question_of(line: Row, info: ReleaseInfo) -> Question:
    fields: Row = {name: line.get(name) for name in QUESTION_FIELDS}
    del fields["prompt"], fields["canary"]
    fields |= {name: fields[name] or () for name in ("alternatives", "frame_times", "tile_times")}
    own_info = info.questions if line["task"] not in info.tasks else None
    return Question(
        **fields,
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
