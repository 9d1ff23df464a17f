"""Which questions are judged together, whether a task or a file asks them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from clipset.answers import ANSWER_TYPES
from clipset.records.question import Question

FEWEST_WITH_ONE_WORDING, FEWEST_SHARING_OPTIONS = 6, 10


class QuestionSet(NamedTuple):
    """Questions that have the same options, so that their answers are classes."""

    name: str
    questions: list[Question]
    has_one_wording: bool
    """Whether it is one question that is put to most of the clips, as a task is."""


def by_task(questions: Iterable[Question]) -> dict[str, list[Question]]:
    found = defaultdict(list)
    for question in questions:
        found[question.task].append(question)
    return found


def share_options(questions: Sequence[Question]) -> bool:
    offered = {frozenset(question.options or ()) for question in questions}
    return len(offered) == 1 and all(offered) and not any(map(_lists_options, questions))


def _lists_options(question: Question) -> bool:
    kind = ANSWER_TYPES.get(question.answer_type)
    return bool(kind and kind.lists_options)


def question_sets(questions: Iterable[Question], *, with_lists: bool = False) -> list[QuestionSet]:
    """A set that is only a part of its task must have enough questions to be judged alone.

    With `with_lists`, an order or a set of options counts as a class too.
    """
    sets = []
    for task, members in by_task(questions).items():
        by_wording = defaultdict(list)
        by_options: dict[str, list[Question]] = defaultdict(list)
        for question in members:
            if question.options and (with_lists or not _lists_options(question)):
                by_wording[question.question, " or ".join(sorted(question.options))].append(
                    question
                )
        clips = len({question.clip_id for question in members})
        for (wording, options), alike in by_wording.items():
            if len(alike) == len(members):
                sets.append(QuestionSet(task, alike, True))
            elif len(alike) >= max(FEWEST_WITH_ONE_WORDING, clips / 2):
                sets.append(QuestionSet(wording, alike, True))
            else:
                by_options[options] += alike
        sets += [
            QuestionSet(options, alike, False)
            for options, alike in by_options.items()
            if len(alike) >= FEWEST_SHARING_OPTIONS
        ]
    return sets
