"""Each metric against its definition, boundaries included."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clipset.answers import Posed, type_of


def marked(reply, answer_type, answer, **fields):
    question = Posed(answer_type=answer_type, answer=answer, **fields)
    kind = type_of(question)
    return kind.mark(kind.parse(reply, question).value, question)


@pytest.mark.parametrize(
    ("reply", "truth", "mra"),
    [
        ("100", "100", 1), ("105", "100", 1), ("105.01", "100", 0.9), ("110", "100", 0.9),
        ("0.33", "0.3", 0.9), ("150", "100", 0.1), ("50", "100", 0.1), ("151", "100", 0),
        ("0", "0", 1), ("0.001", "0", 0), ("-11", "-10", 0.9), ("10", "-10", 0), ("?", "1", 0),
    ],
)  # fmt: skip
def test_mean_relative_accuracy(reply, truth, mra):
    assert marked(reply, "number", truth) == (reply == truth, {"mra": mra})


@pytest.mark.parametrize(
    ("reply", "iou", "recalls"),
    [
        ("0 to 1", 1, [1, 1, 1]), ("0 to 0.7", 0.7, [1, 1, 1]), ("0.1 to 0.4", 0.3, [1, 0, 0]),
        ("0.1 to 0.399", 0.299, [0, 0, 0]), ("0 to 2", 0.5, [1, 1, 0]), ("1 to 2", 0, [0, 0, 0]),
        ("from 1:05 to 1:10", 0.5, [1, 1, 0]), ("never", 0, [0, 0, 0]), ("1 to 1", 0, [0, 0, 0]),
    ],
)  # fmt: skip
def test_a_span_is_marked_against_the_best_true_one(reply, iou, recalls):
    right, metrics = marked(reply, "span", "[[0.0, 1.0], [60.0, 70.0]]")
    assert list(metrics.values()) == [iou, *recalls] and right == recalls[1]


@given(*[st.integers(0, 9000)] * 2, *[st.integers(1, 900)] * 2)
def test_iou_is_the_share_of_tenths_in_common(a, b, one, other):
    said, true = set(range(a, a + one)), set(range(b, b + other))
    reply = " to ".join(f"{t // 600}:{t % 600 / 10:04.1f}" for t in (a, a + one))
    _, metrics = marked(reply, "span", f"[[{b / 10}, {(b + other) / 10}]]")
    assert metrics["mean_iou"] == len(said & true) / len(said | true)


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("The Red Mug.", True),
        ("2 cups", True),
        ("mug", False),
        ("red mug or cup", False),
        ("", False),
    ],
)
def test_text(reply, right):
    assert marked(reply, "text", "a red mug", alternatives=["two cups"]).right == right
