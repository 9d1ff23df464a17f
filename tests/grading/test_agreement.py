import random

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import cohens_kappa

from clipset.grading.agreement import measure

LABELS = ["a", "b", "unclear"]


def simulated(seed, graders, clips=60, gaps=0.0):
    rng = random.Random(seed)
    truth = rng.choices(LABELS, [6, 3, 1], k=clips)
    return {
        f"grader{n}": {
            str(clip): label if rng.random() < 0.7 else rng.choice(LABELS)
            for clip, label in enumerate(truth)
            if rng.random() >= gaps
        }
        for n in range(graders)
    }


@pytest.mark.parametrize("seed", range(5))
def test_kappa_equals_scikit_learns_and_its_interval_is_near_statsmodels(seed):
    answers = simulated(seed, 2, clips=300)
    one, other = (list(given.values()) for given in answers.values())
    measured = measure(answers)
    assert measured.statistic == "cohen_kappa"
    assert measured.kappa == pytest.approx(cohen_kappa_score(one, other))
    assert measured.agreement == pytest.approx(np.mean(np.array(one) == other))
    assert len(measured.disagreements) == round(300 * (1 - measured.agreement))
    assert measured.confusion["a"]["b"] == list(zip(one, other, strict=True)).count(("a", "b"))
    normal = cohens_kappa(np.array([list(row.values()) for row in measured.confusion.values()]))
    assert measured.interval == pytest.approx((normal.kappa_low, normal.kappa_upp), abs=0.015)


@pytest.mark.parametrize(("graders", "gaps"), [(3, 0), (2, 0.2), (4, 0.4)])
@pytest.mark.parametrize("seed", range(3))
def test_alpha_equals_the_krippendorff_packages(seed, graders, gaps):
    answers = simulated(seed, graders, gaps=gaps)
    table = [
        [LABELS.index(given[str(n)]) if str(n) in given else np.nan for n in range(60)]
        for given in answers.values()
    ]
    measured = measure(answers)
    assert measured.statistic == "krippendorff_alpha"
    assert measured.kappa == pytest.approx(
        krippendorff.alpha(table, level_of_measurement="nominal")
    )


def test_kappa_is_undefined_for_one_class_or_no_shared_clip():
    same = measure({"one": {"1": "a", "2": "a"}, "other": {"1": "a", "2": "a"}})
    assert (same.agreement, same.kappa, same.interval) == (1, None, None)
    apart = measure({"one": {"1": "a"}, "other": {"2": "a"}})
    assert (apart.n, apart.agreement, apart.kappa) == (0, None, None)
