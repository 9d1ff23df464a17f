"""A table of replies as models write them."""

from pathlib import Path

import pytest

from clipset.answers import Posed, type_of


def table():
    for line in Path(__file__).with_name("replies.txt").read_text().splitlines()[1:]:
        if line.startswith("@ "):
            kind, _, listed = line[2:].partition(": ")
            first, *others = listed.split(" | ")
            question = Posed(answer_type=kind, answer=first, alternatives=others)
            if kind in ("choice", "lettered"):
                question = Posed(options=[first, *others], lettered=kind == "lettered")
        else:
            reading, _, reply = line.partition(" = ")
            yield question, reply.replace("\\n", "\n"), None if reading == "-" else reading


def reading_of(question, reply):
    return type_of(question).parse(reply, question).value


def test_every_reply_is_read_rightly():
    rows = list(table())
    misread = [(reply, got) for q, reply, right in rows if (got := reading_of(q, reply)) != right]
    assert len(rows) >= 200 and misread == []


@pytest.mark.parametrize(
    "filler", ["1 ", "1, ", "at 1 and ", "A ", "answer: ", "<think>", "one ", "1:11-", "\\boxed{"]
)
def test_a_model_that_loops_does_not_hang_the_reader(filler):
    questions = {
        question.answer_type + str(question.lettered): question for question, _, _ in table()
    }
    for question in questions.values():
        assert reading_of(question, filler * 3000 + "</think><answer>unclear</answer>") == "unclear"
        assert reading_of(question, filler * 3000) != "sit down"
