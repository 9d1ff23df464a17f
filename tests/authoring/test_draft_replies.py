"""A usable question is found in an untidy reply, and nothing else is taken for one."""

import json
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clipset.authoring.draft.prompt import (
    DEFAULT_BRIEF,
    Draft,
    Unusable,
    drafting_prompt,
    objects_in,
)

GOOD = Draft("What falls?", ["a cup", "a pen", "a box"], "a pen")


def reply(**changes):
    return json.dumps(GOOD._asdict() | changes)


def proposals(text):
    return [Draft.of(fields, DEFAULT_BRIEF) for fields in objects_in(text)]


@pytest.mark.parametrize(
    "text",
    [
        f"Sure! {{braces}} first.\n```json\n{reply()}\n```\nAnything else?",
        f"<think>{reply(question='A first try?')}</think>{reply()}",
        f'{{"questions": [{reply()}, {reply(question="Cut off?")[:-5]}',
        reply(answer="B"),
        reply(answer="A Pen", question=" What\n falls? "),
        reply(options=["A. a cup", "B. a pen", "C. a box"], answer="B. a pen"),
        reply(options={"A": "a cup", "B": "a pen", "C": "a box"}, answer="(b)"),
        json.dumps({"Question": GOOD.question, "choices": GOOD.options, "correct_answer": "a pen"}),
    ],
)
def test_an_untidy_reply_is_read(text):
    assert proposals(text) == [GOOD]


def test_numbers_stay_as_they_were_written():
    text = '{"question": "How far?", "options": [-1, 2.50, 1], "answer": 1}'
    assert proposals(text) == [Draft("How far?", ["-1", "2.50", "1"], "1")]


@pytest.mark.parametrize(
    "text",
    ["", "A cup falls.", reply()[:-3], '{"a":' * 5000],
    ids=["empty", "prose", "cut off", "deep"],
)
def test_some_replies_hold_no_question(text):
    assert proposals(text) == []


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({"answer": "a hat"}, "not one of its options"),
        ({"answer": 1}, "not one of its options"),
        ({"answer": "A. a pen"}, "not one of its options"),
        ({"options": ["left", "unclear"], "answer": "unclear"}, "not one of its options"),
        ({"answer": ["a cup", "a pen"]}, "not a string"),
        ({"question": None}, "not a string"),
        ({"options": ["a pen"]}, "no list of 2"),
        ({"options": "a pen|a cup"}, "no list of 2"),
        ({"options": ["a pen", "A pen."]}, "the same"),
        ({"options": ["a pen", "None of the above"]}, "referred"),
        ({"options": ["a pen", "a cup", "Both A and B"]}, "referred"),
        ({"options": ["a pen", " "]}, "empty"),
        ({"options": ["Option 1", "Option 2"], "answer": "Option 1"}, "placeholder"),
        ({"question": "??"}, "empty"),
        ({"question": "<your question>"}, "placeholder"),
        ({"question": DEFAULT_BRIEF}, "echoed"),
        ({"question": "Write one multiple-choice question about it"}, "echoed"),
        ({"question": '=HYPERLINK("x")'}, "formula"),
        ({"options": ["a pen", "+SUM(A1)"]}, "formula"),
        ({"question": "What\x00 falls?"}, "unprintable"),
        ({"question": "What \ud83d falls?"}, "unprintable"),
        ({"question": "Why? " * 200}, "too long"),
        ({"reason": "x" * 1_000_000}, "far too long"),
    ],
)
def test_a_faulty_question_is_refused_with_its_cause(changes, fault):
    with pytest.raises(Unusable, match=fault):
        proposals(reply(**changes))


def test_an_echo_of_the_prompt_is_no_question():
    with pytest.raises(Unusable, match="placeholder"):
        proposals(drafting_prompt("", DEFAULT_BRIEF, ["What falls?"]))


VALUES = st.recursive(
    st.none() | st.integers() | st.text("AB. x|", max_size=4), lambda inner: st.lists(inner)
)


@given(VALUES, VALUES, VALUES)
def test_any_json_gives_a_sound_question_or_a_cause(question, options, answer):
    with suppress(Unusable):
        (found,) = proposals(reply(question=question, options=options, answer=answer))
        assert found.options.count(found.answer) == 1


def test_the_place_of_the_answer_says_nothing():
    orders = [GOOD.shuffled(str(seed)).options for seed in range(300)]
    assert min(Counter(order.index("a pen") for order in orders)[n] for n in range(3)) > 75
    other = Draft(GOOD.question, GOOD.options[::-1], "a cup")
    assert [other.shuffled(str(seed)).options for seed in range(300)] == orders
