"""The paired tests and intervals of a results table, against scipy and against simulations."""

from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from clipset.answers import Parsed
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.statistics import Scope, compare, holm, sign_flip_p, summarise
from clipset.evaluate.table import Pair
from clipset.evaluate.table.building import rank_range
from clipset.records import Question


def averaging(groups, strata=None):
    questions = {
        str(n): Question(
            question_id=str(n),
            clip_id=str(n),
            group=str(group),
            split="test",
            task="t",
            question="?",
            answer_type="yes_no",
        )
        for n, group in enumerate(groups)
    }
    return Scope(questions.values(), lambda asked: strata[int(asked.question_id)] if strata else "")


def shares(values, first=0):
    reply = Prediction(model="m")
    marks = {str(n): [Mark(reply, Parsed("a", True), bool(v))] for n, v in enumerate(values, first)}
    return MarkedRun(reply.run, "t", marks)


def pairs_of(models, scope):
    named = list(combinations(models, 2))
    gaps = compare([(models[a], models[b]) for a, b in named], scope)
    return [Pair(**dict(gap), models=pair) for pair, gap in zip(named, gaps, strict=True) if gap]


def test_an_interval_leaves_out_zero_exactly_if_the_test_finds_a_difference():
    random = np.random.default_rng(2)
    for _ in range(300):
        size = random.integers(4, 30)
        scope = averaging(random.integers(0, size, size))
        models = {name: shares(random.random(size) < random.random()) for name in "abc"}
        for pair in (pair for pair in pairs_of(models, scope) if pair.interval):
            low, high = pair.interval
            assert pair.differ != (low <= 0 <= high) and -1 <= low < high <= 1


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (6, 0), (3, 3), (9, 21), (5100, 4900)])
def test_with_one_question_to_a_group_it_is_mcnemars_exact_test(wins, losses):
    p = sign_flip_p([1] * wins + [-1] * losses + [0] * 7)
    assert p == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@pytest.mark.parametrize("repeats", [1, 3, 5])
def test_with_groups_it_is_scipys_exact_permutation_test(repeats):
    totals = np.random.default_rng(repeats).integers(-6, 12, 11)
    expected = stats.permutation_test([totals], np.sum, permutation_type="samples").pvalue
    assert sign_flip_p(totals / repeats) == pytest.approx(expected)


def test_holms_correction_steps_down_and_never_falls():
    assert holm([0.04, 0.01, 0.03, 0.005, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.025, 0.9])


def test_equal_models_seldom_differ_unless_their_groups_are_ignored():
    random, trials = np.random.default_rng(0), 200
    groups = np.repeat(range(20), random.integers(1, 16, 20))
    alarms = {"by group": 0, "by question": 0}
    units = {"by group": averaging(groups), "by question": averaging(range(len(groups)))}
    for _ in range(trials):
        # Each model is good at some videos and bad at others, and all are equal on average.
        skills = random.beta(0.7, 0.4, (4, 20))[:, groups]
        models = dict(zip("abcd", map(shares, random.random(skills.shape) < skills), strict=True))
        for name, unit in units.items():
            alarms[name] += any(pair.differ for pair in pairs_of(models, unit))
    assert alarms["by group"] / trials <= 0.07
    assert alarms["by question"] / trials > 0.3


def test_ranks_come_from_pairs_on_shared_questions():
    models = {
        "best": shares([1] * 38 + [0] * 2),
        "close": shares([0] * 3 + [1] * 37),
        "poor": shares([1] * 10 + [0] * 30),
        "few": shares([1] * 5),
    }
    pairs = pairs_of(models, averaging(range(40)))
    assert [rank_range(name, pairs, 4) for name in models] == [(1, 3), (1, 3), (3, 4), (1, 4)]
    (short,) = (pair for pair in pairs if pair.models == ("poor", "few"))
    assert (short.n, short.gap, short.p) == (5, 0, 1)
    assert pairs_of({"a": shares([1]), "b": shares([0], 1)}, averaging([0, 1])) == []


def test_the_interval_of_a_mean_over_tags_covers_the_truth():
    random, strata = np.random.default_rng(1), ["common"] * 90 + ["rare"] * 10
    by_tag, truth = averaging(np.arange(100) // 2, strata), np.repeat([0.8, 0.4], [90, 10])
    intervals = [summarise(shares(random.random(100) < truth), by_tag).interval for _ in range(300)]
    assert np.mean([low <= 0.6 <= high for low, high in intervals]) >= 0.93
