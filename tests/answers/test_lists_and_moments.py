import json
from dataclasses import replace

import pytest

from clipset.answers import Posed
from clipset.answers.listed import ORDER, SEVERAL
from clipset.answers.times import MOMENT

OPTIONS = ["pour the milk", "open the fridge", "stir"]


def posed(kind, letters="BAC"):
    answer = json.dumps([OPTIONS["ABC".index(letter)] for letter in letters])
    return Posed(answer_type=kind, options=OPTIONS, lettered=True, answer=answer)


def letters_read(kind, reply):
    value = kind.parse(reply, posed(kind.widget)).value
    if value in (None, "unclear"):
        return value
    letters = "".join("ABC"[OPTIONS.index(item)] for item in json.loads(value))
    return letters if kind is ORDER else "".join(sorted(letters))


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("<answer>B, A, C</answer>", "BAC"),
        ("BAC", "BAC"),
        ("b-a-c", "BAC"),
        ("B->A->C", "BAC"),
        ("A then C then B", "ACB"),
        ('["open the fridge", "pour the milk", "stir"]', "BAC"),
        ("1. B. open the fridge\n2. A. pour the milk\n3. C. stir", "BAC"),
        ("First they open the fridge, then pour the milk, and finally stir.", "BAC"),
        ("The correct order is B, A, C. A cannot come first.", "BAC"),
        ("A is pouring and B is opening.\n\nAnswer: B \u2192 A \u2192 C", "BAC"),
        ("A, B, C. Wait, B, A, C", "BAC"),
        ("They pour the milk after they open the fridge, then stir.", None),
        ("C comes last, and B is before A.", None),
        ("B, A", None),
        ("B, A, A, C", None),
        ("B, A, C or A, B, C", None),
        ("<answer>unclear</answer>", "unclear"),
    ],
)
def test_reading_an_order(reply, read):
    assert letters_read(ORDER, reply) == read


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("<answer>C, A</answer>", "AC"),
        ("CA", "AC"),
        ("A and C", "AC"),
        ("B", "B"),
        ("A and C, but not B.", "AC"),
        ("They stir and pour the milk. They do not open the fridge.", "AC"),
        ("A. pour the milk: yes\nB. open the fridge: no\nC. stir: yes", "AC"),
        ("The answer is A, C. B never happens.", "AC"),
        ("Answer:\nA. pour the milk\nC. stir", "AC"),
        ("Answer:\nA. Pour the milk\nC. Stir", "AC"),
        ("A and C are correct and B is not.", "AC"),
        ("A happens. C happens, B does not.", "AC"),
        ("A or C", None),
        ("All except B", None),
        ("I cannot tell.", "unclear"),
    ],
)
def test_reading_a_set(reply, read):
    assert letters_read(SEVERAL, reply) == read


def test_only_the_exact_list_is_right_and_the_rest_earns_a_figure():
    order, several = posed("order"), posed("several", "AC")
    assert ORDER.mark(order.answer, order) == (True, {"pairwise_order": 1})
    assert ORDER.mark(json.dumps(OPTIONS), order) == (False, {"pairwise_order": 2 / 3})
    assert ORDER.mark(None, order) == (False, {"pairwise_order": 0})
    assert SEVERAL.mark(json.dumps(OPTIONS), several) == (False, {"f1": 0.8})
    assert (ORDER.chance(order), SEVERAL.chance(several)) == (1 / 6, 1 / 7)
    assert (ORDER.target(order), SEVERAL.target(posed("several", "CA"))) == ("B, A, C", "A, C")


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("stir", "leaves out"), ("stir | stir", "twice"), ("shake", "not one of"), ("[]", "empty")],
)
def test_a_bad_order_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        ORDER.label(typed, posed("order"))


AT = Posed(answer_type="moment", answer="2.3", tolerance_sec=0.3, clip_seconds=6)


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("<answer>2.50</answer>", "2.5"),
        ("At 00:02.5.", "2.5"),
        ("2500 ms", "2.5"),
        ("In Clip 2, the 3 balls land at about 2.5 seconds (frame 4).", "2.5"),
        ("The clip lasts 6 seconds. It lands at two and a half seconds.", "2.5"),
        ("One ball falls. It lands at 1 min 2 s.", "62"),
        ('{"time": 2.5}', "2.5"),
        ("from 1 to 4 seconds", None),
        ("1 or 4 seconds", None),
        ("-2", None),
        ("It never lands.", None),
    ],
)
def test_reading_a_moment(reply, read):
    assert MOMENT.parse(reply, replace(AT, clip_seconds=100)).value == read


def test_a_moment_is_right_up_to_its_tolerance():
    assert [MOMENT.mark(at, AT).right for at in ("2", "2.6", "2.601", None)] == [1, 1, 0, 0]
    assert MOMENT.agree_on(AT, "1", "1.3")
    assert MOMENT.chance(AT) == pytest.approx(0.1)


def test_a_moment_follows_its_clip():
    assert MOMENT.backwards(MOMENT.in_clip("12.3", 10, 16, 0), 6) == "3.7"
    with pytest.raises(ValueError, match="not inside its clip"):
        MOMENT.in_clip("9", 10, 16, 0.04)
