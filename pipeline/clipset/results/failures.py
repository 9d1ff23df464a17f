"""Choosing the wrong replies that the card quotes."""

from collections.abc import Iterator, Mapping
from itertools import chain, zip_longest

from clipset.base.text import one_line
from clipset.evaluate.marking import MarkedRun
from clipset.evaluate.predictions import public_names
from clipset.evaluate.prompts import as_shown
from clipset.publish.contents import QuotedFailure
from clipset.publish.leaks import LeakFinder
from clipset.records import Question

MOST_QUOTED, LONGEST_REPLY = 5, 300


def quoted_failures(
    runs: list[MarkedRun], questions: list[Question], leaks: LeakFinder
) -> list[QuotedFailure]:
    """A few failures on `questions`, from each model in turn. Pass no withheld question."""
    names = public_names({run.model for run in runs})
    by_key = {question.question_id: question for question in questions}
    seeing = sorted(
        (run for run in runs if run.saw_clip),
        key=lambda run: (names[run.model], run.task, run.setup.describe()),
    )
    turns = zip_longest(*(_failures(run, names[run.model], by_key, leaks) for run in seeing))
    quoted: dict[str, QuotedFailure] = {}
    for failure in filter(None, chain.from_iterable(turns)):
        quoted.setdefault(failure.question_id, failure)
        if len(quoted) == MOST_QUOTED:
            break
    return list(quoted.values())


def _failures(
    run: MarkedRun, model: str, questions: Mapping[str, Question], leaks: LeakFinder
) -> Iterator[QuotedFailure]:
    for key, marks in run.marks.items():
        question = questions.get(key)
        wrong = next((mark.prediction for mark in marks if not mark.right), None)
        if not question or not wrong or wrong.kind or wrong.is_cut_off:
            continue
        whole = one_line(str(wrong.response))
        reply = whole if len(whole) <= LONGEST_REPLY else f"… {whole[-LONGEST_REPLY:]}"
        # A model may read a private name off the picture. `pack` scans without backslashes.
        if not reply or leaks.in_texts([whole, reply, reply.replace("\\", "")]):
            continue
        yield QuotedFailure(
            model=model,
            question_id=question.question_id,
            question=question.question,
            options=list(as_shown(question, run.setup).options or ()),
            answer=str(question.answer),
            reply=reply,
        )
