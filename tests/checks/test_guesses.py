import json
import random

import pytest

from clipset.checks.guesses import verdict
from clipset.evaluate.statistics import blind_scores
from clipset.records import Question

WORDS = [f"{a}{b}" for a in "bcdfghjk" for b in ("at", "en", "ill", "ound", "u")]


def questions(kind, make, seed=0, size=40):
    rng = random.Random(seed)
    return [
        Question(
            question_id=f"q{n}", clip_id=f"c{n}", group=f"g{n}", split="test", task="questions",
            question="?", answer_type=kind, tolerance_sec=0.25, **make(rng),
        )
        for n in range(size)
    ]  # fmt: skip


def square(x, y, half=0.08):
    return {"answer": json.dumps([x - half, y - half, x + half, y + half])}


def anywhere(rng):
    return square(rng.uniform(0.1, 0.9), rng.uniform(0.1, 0.9))


def listing(choose, words=WORDS):
    def make(rng):
        options = rng.sample(words, 4)
        return {"options": options, "answer": json.dumps(choose(options, rng))}

    return make


def timed(choose):
    def make(rng):
        seconds = rng.uniform(5, 30)
        return {"clip_seconds": seconds, "answer": f"{choose(seconds, rng):.3f}"}

    return make


@pytest.mark.parametrize(
    ("kind", "make", "guess"),
    [
        ("point", lambda r: square(r.uniform(0.45, 0.55), 0.5), "pointing at the centre"),
        ("point", lambda r: square(r.uniform(0.75, 0.85), 0.2), "pointing at one place"),
        ("point", lambda r: square(0.5, 0.5, 0.49), "pointing at the centre"),
        ("box", lambda r: square(0.5, 0.5, r.uniform(0.2, 0.3)), "boxing the centre"),
        ("box", lambda r: square(0.5, 0.5, r.uniform(0.4, 0.5)), "the whole picture"),
        ("box", lambda r: square(r.uniform(0.19, 0.21), 0.8), "a constant box"),
        ("order", listing(lambda o, r: o), "keeping the published order"),
        ("order", listing(lambda o, r: o[::-1]), "reversing the published order"),
        ("order", listing(lambda o, r: o[1:] + o[:1]), "a constant order of letters"),
        ("order", listing(lambda o, r: sorted(o)), "by their text"),
        ("order", listing(lambda o, r: sorted(o, key=len), ["z", "aa", "mmm", "bbbb"]), "length"),
        ("order", listing(lambda o, r: WORDS[3::-1], WORDS[:4]), "where its words usually come"),
        ("several", listing(lambda o, r: o), "ticking everything"),
        ("several", listing(lambda o, r: o[1:3]), "a constant set of letters"),
        ("several", listing(lambda o, r: WORDS[:2], WORDS[:4]), "words are usually true"),
        ("moment", timed(lambda s, r: s / 2), "the middle of the clip"),
        ("moment", timed(lambda s, r: r.uniform(1.9, 2.1)), "a constant time"),
        ("moment", timed(lambda s, r: s * 0.8), "a constant share of the clip"),
    ],
)
def test_each_blind_guess_is_found(kind, make, guess):
    finding = verdict(questions(kind, make))
    assert finding.level == "warn"
    assert guess in finding.message
    assert len(finding.clips) > 30


@pytest.mark.parametrize(
    ("kind", "make"),
    [
        ("point", anywhere),
        ("box", anywhere),
        ("order", listing(lambda o, r: r.sample(o, 4))),
        ("several", listing(lambda o, r: [x for x in o if r.random() < 0.5] or [r.choice(o)])),
        ("moment", timed(lambda s, r: r.uniform(0, s))),
    ],
)
def test_fair_questions_pass(kind, make):
    assert {verdict(questions(kind, make, seed)).level for seed in range(5)} == {"pass"}
    assert verdict(questions(kind, make, size=1)).level == "unknown"


def test_the_constant_baseline_is_the_best_blind_guess():
    centred = questions("point", lambda r: square(r.uniform(0.43, 0.57), r.uniform(0.43, 0.57)))
    assert blind_scores(centred) == {"constant": 1, "random": pytest.approx(0.16**2)}
