"""Orders of options, and what luck does with them."""

import random

import pytest

from clipset.answers import Parsed
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.run import Run
from clipset.evaluate.setup import Setup
from clipset.records import Question
from clipset.results.difficulty import ballots
from clipset.results.vetting import MOST_LUCK, luck_of_passes, passes_needed, series_of


def question(answer, options=None, answer_type="choice", **fields):
    named = dict.fromkeys(("question_id", "clip_id", "group", "split", "task", "question"), "q")
    return Question(
        **named, answer=answer, options=options, answer_type=answer_type, lettered=True, **fields
    )


@pytest.mark.parametrize(
    ("asked", "tries", "luck"),
    [
        (question("a", ["a", "b"]), 2, 1 / 4),
        (question("a", list("abc")), 3, 1 / 27),
        (question("a", list("abcde")), 3, 1 / 125),
        (question("a", [*"abc", "None of the above"]), 3, 1 / 27),
        (question("None of the above", [*"abc", "None of the above"]), 1, 1 / 4),
        (question("x", ["x", "y", "A and B"]), 1, 1 / 3),
        (question('["c", "a", "b"]', list("abc"), "order"), 3, 1 / 27),
        (question('["a", "b"]', list("ab"), "several"), 1, 1 / 3),
        (question("teapot", None, "text"), 1, 1),
        (question("[[1, 2]]", None, "span"), 1, 1),
        (question("[0.1, 0.1, 0.5, 0.5]", None, "point"), 1, 1),
    ],
)
def test_each_type_has_its_tries(asked, tries, luck):
    series = series_of([asked])["q"]
    assert (len(series.tries), series.luck) == (tries, pytest.approx(luck))


def test_more_models_never_raise_the_false_alarms_past_the_limit():
    rng = random.Random(0)
    for luck, models in ((1 / 4, 3), (1 / 4, 8), (1 / 27, 2), (1 / 256, 20)):
        lucks = (luck,) * models
        needed = passes_needed(lucks, tries=2)
        alarms = sum(sum(rng.random() < luck for _ in lucks) >= needed for _ in range(5000)) / 5000
        assert alarms == pytest.approx(luck_of_passes(lucks)[needed], abs=0.007)
        assert alarms <= MOST_LUCK


def test_one_hit_is_never_enough():
    assert passes_needed((0.001,), tries=1) is None


def test_points_that_lie_together_are_one_rival():
    runs = [
        MarkedRun(Run(value, Setup()), "q", {"q": [Mark(None, Parsed(value, True), False)]})
        for value in ("[0.8, 0.8]", "[0.81, 0.8]", "[0.6, 0.1]")
    ]
    (ballot,) = ballots([question("[0.1, 0.1, 0.5, 0.5]", None, "point")], runs)
    assert (ballot.rival_votes, ballot.is_suspect) == (2, True)
