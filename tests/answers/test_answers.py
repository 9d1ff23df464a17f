import pytest

from clipset.answers import Posed, type_of

YES_NO = ["yes", "no"]
LEVELS = ["high", "very high", "negative_high", "A+", "A-"]


@pytest.mark.parametrize(
    ("reply", "choices", "expected"),
    [
        ("No wait. <answer> YES. </answer> Answer: no", YES_NO, "yes"),
        ("<answer>yes</answer> On a second look, <answer>no</answer>", YES_NO, "no"),
        ("Answer: yes. Hmm. My final answer: **No**, though yes was tempting", YES_NO, "no"),
        ("**Answer:**\nyes, there is no doubt", YES_NO, "yes"),
        ('{"answer": "no"}', YES_NO, "no"),
        ("At first I thought no, but it is yes.", YES_NO, "yes"),
        ("Is it yes or no? No.", YES_NO, "no"),
        ("<think>Answer: yes</think> no", YES_NO, "no"),
        ("Nothing is known of its eyes.", YES_NO, None),
        ("<answer>maybe</answer> yes", YES_NO, None),
        ("<answer>Unclear</answer>", YES_NO, "unclear"),
        ("Yes? It is unclear.", YES_NO, "unclear"),
        ("", YES_NO, None),
        ("Yes. A hand is visible, with no occlusion.", YES_NO, "yes"),
        ("The answer is yes, because there is no doubt.", YES_NO, "yes"),
        ("No hand is visible.", YES_NO, "no"),
        ("I first said yes, but no it is a paw", YES_NO, "no"),
        ("The arousal is low, not high.", ["low", "high"], "low"),
        ("<answer>not visible</answer>", ["visible", "hidden"], None),
        ("It is not visible.", ["visible", "not visible"], "not visible"),
        ("B. It shows a dog.", ["A", "B", "C"], "B"),
        ("I think A is right", ["A", "B", "C"], "A"),
        ("<answer>-1</answer>", ["0", "1"], None),
        ("<answer>1.5</answer>", ["1", "2"], None),
        ("<answer>> 5</answer>", ["<5", "5", ">5"], ">5"),
        ("<answer>> 5</answer>", ["4", "5"], None),
        ("It is very high", LEVELS, "very high"),
        ("Answer: Negative-high!", LEVELS, "negative_high"),
        ("<answer>a-</answer>", LEVELS, "A-"),
    ],
)
def test_choices(reply, choices, expected):
    assert parse(reply, choices).value == expected


@pytest.mark.parametrize(
    "reply",
    [
        "yes or no", "Yes. No.", "The choices are 'yes', 'no'.", "- yes\n- no",
        "1. yes\n2. no", "A) yes B) no",
        "<answer>yes/no</answer>", "Answer: yes, no", "<answer>yes</answer> or <answer>no</answer>",
    ],
)  # fmt: skip
def test_a_list_of_the_choices_is_no_answer(reply):
    assert parse(reply, YES_NO).value is None


@pytest.mark.parametrize(
    ("reply", "form", "expected"),
    [
        ("<answer>07</answer>", "number", "7"),
        ("I see 2 rows.\nThere are seven.", "number", "7"),
        ("Answer: 3 or 4", "number", None),
        ("<answer>3.5</answer>", "number", "3.5"),
        ("<answer>{9, 10 and 2, 9}</answer>", "numbers", "2,9,10"),
        ("<answer>3, 5-7</answer>", "numbers", "3,5,6,7"),
        ("Answer:\n- 3\n- 5\nCell 4 is blue.", "numbers", "3,5"),
        ("Answer: (3, 5)", "numbers", "3,5"),
        ("<answer>thirty-two</answer>", "number", "32"),
        ("Answer: 7 (3 red and 4 blue)", "number", "7"),
        ("Answer: AB3K (4 glyphs)", "code", "AB3K"),
        ("Answer: a 4 k-7\nDone", "code", "A4K7"),
        ("The characters read A4K7.", "code", "A4K7"),
        ("<answer>unclear</answer>", "code", "unclear"),
        ("<answer></answer>", "code", None),
    ],
)
def test_open_answers(reply, form, expected):
    assert parse(reply, form=form).value == expected


def test_format():
    assert parse("<answer>no</answer>", YES_NO).well_formed
    assert not parse("Answer: no", YES_NO).well_formed
    assert not parse("<answer>no</answer>", YES_NO, explained=True).well_formed
    assert parse("Only a zebra is there. <answer>no</answer>", YES_NO, explained=True).well_formed


def parse(reply, choices=(), form="choice", *, explained=False):
    question = Posed(answer_type=form, options=choices)
    return type_of(question).parse(reply, question, explained=explained)
