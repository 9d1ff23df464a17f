"""Shortcuts are found, named and repaired. The thing that is asked about is none."""

import random
from collections import Counter
from itertools import product

import numpy as np
import pytest

from clipset.checks.probes.pictures import Probe
from clipset.checks.probes.remedies import label_mixes, surplus
from clipset.checks.probes.words import probe_words
from clipset.checks.shortcuts import Target, judge, verdict
from clipset.records import Question
from tests.checks.planted import CLIPS, build, stamp
from tests.studio import NAME, OWN


def test_a_mark_is_placed_and_dropping_cannot_help(studio):
    finding = build(studio, stamp(lambda number: number % 2 == 0))
    assert finding["level"] == "warn" and "bottom right" in finding["message"]
    assert len(finding["clips"]) == CLIPS
    assert finding["evidence"]["place"] == pytest.approx([116 / 128, 87 / 96], abs=0.05)
    out = studio.run("repair", NAME, "--write").out
    assert "Dropping cannot help" in out and "labelled 'no' from 'own'" in out
    assert f"clipset find {NAME} --contrast yes --source own" in out
    assert not studio.workspace.dropped.exists()


def test_a_repair_drops_what_gives_the_label_away_and_can_be_undone(studio, monkeypatch):
    monkeypatch.setattr("tests.checks.planted.CLIPS", 100)
    finding = build(studio, stamp(lambda number: (number % 2 == 0) != (number < 20)))
    sheet = (studio.root / "labels.csv").read_bytes()
    (proposal,) = studio.run("repair", NAME, "--write", "--json").json()["proposals"]
    probe = proposal["probes"][0]
    assert finding["level"] == "warn" and probe["before"] > 0.65
    assert probe["after"] < 0.6 < probe["at_random"]
    assert proposal["gap_after"] > proposal["gap_before"] and len(proposal["drop"]) <= 62
    studio.until()
    assert studio.findings("shortcuts", "pass") and len(studio.rows()) == 100 - len(
        proposal["drop"]
    )
    assert f"{len(proposal['drop'])} were dropped to close a shortcut" in studio.card()
    assert (studio.root / "labels.csv").read_bytes() == sheet
    studio.workspace.dropped.unlink()
    studio.until()
    assert len(studio.rows()) == 100


def test_a_repair_balances_the_sources_exactly(studio):
    lines = ["source,filename,answer"]
    for number in range(100):
        source, usual = ("a", "b")[number % 2], number >= (18, 22)[number % 2]
        studio.video(f"{source}/{number}.mp4", 2, seed=number)
        lines.append(f"{source},{number}.mp4,{'yes' if usual == (source == 'a') else 'no'}")
    studio.set(sources={name: OWN | {"path": f"videos/{name}"} for name in "ab"})
    studio.set(media={"frames": 1, "filmstrip": "2x1", "video": False}).sheet(*lines).until("audit")
    (proposal,) = studio.run("repair", NAME, "--write", "--json").json()["proposals"]
    (probe,) = (one for one in proposal["probes"] if one["name"] == "source alone")
    assert probe["before"] == 0.8 and probe["after"] <= probe["constant_after"] == 0.5
    studio.until()
    left = Counter((row["source"], row["answer"]) for row in studio.rows())
    assert left == {("a", "yes"): 9, ("a", "no"): 9, ("b", "yes"): 11, ("b", "no"): 11}
    assert not studio.findings("shortcuts", "warn")


@pytest.mark.parametrize("seed", range(5))
def test_balancing_drops_the_fewest_and_keeps_pairs_whole(seed):
    rng = random.Random(seed)
    labels, *features = (rng.choices(values, k=14) for values in ("yn", "ab", "cd"))
    bundles = [0, 0, 1, 1, 2, 2, *range(3, 11)]

    def is_even(kept):
        cells = Counter((values[n], labels[n]) for values in features for n in kept)
        return all(cells[value, "y"] == cells[value, "n"] for value in "abcd")

    choices = product((False, True), repeat=11)
    possible = [{n for n in range(14) if stays[bundles[n]]} for stays in choices]
    kept = set(range(14)).difference(surplus(labels, features, bundles, [{"y": 1, "n": 1}]))
    assert kept in possible and is_even(kept)
    assert len(kept) == max(map(len, filter(is_even, possible)))


def test_balancing_keeps_an_uneven_mix():
    labels = ["y"] * 30 + ["n"] * 3 + ["y"] * 15 + ["n"] * 12
    sources = ["a"] * 33 + ["b"] * 27
    dropped = surplus(labels, [sources], range(60), label_mixes(labels))
    assert Counter((sources[n], labels[n]) for n in dropped) == {("a", "y"): 21, ("b", "n"): 7}


def test_the_scene_gives_it_away_across_files(studio):
    finding = build(studio, lambda *_: None, scene_of=lambda number: number % 10)
    assert finding["level"] == "warn" and "scene or camera" in finding["message"]


def test_an_object_anywhere_is_no_shortcut(studio):
    def place(pixels, number):
        x, y = random.Random(number).randrange(108), random.Random(-number).randrange(76)
        pixels[y : y + 20, x : x + 20] = pixels[y, x] if number % 2 else (240, 30, 30)

    assert build(studio, place, scene_of=lambda number: number // 2 % 4)["level"] == "pass"


def test_a_combination():
    rng = random.Random(0)
    one, other = ([rng.gauss(0, 1) for _ in range(60)] for _ in "ab")
    labels = [str(a * b > 0) for a, b in zip(one, other, strict=True)]
    finding = judge(
        "t", labels, list(map(str, range(60))), {"source": [0] * 60}, {"size": one, "tint": other}
    )
    assert finding.level == "warn" and "size with tint" in finding.message


def asked(number, options, answer, text="?"):
    name = str(number)
    return Question(
        question_id=name,
        clip_id=name,
        group=name,
        split="test",
        task="t",
        question=text,
        options=options,
        answer=answer,
    )


def test_22_of_26_without_significance_is_unknown():
    questions = [asked(n, None, "yes" if n < 16 else "no") for n in range(26)]
    probe = Probe("contrast alone", dict.fromkeys(range(26), "yes"), 22, 16, p=0.2)
    assert verdict(Target("t", questions), [probe], 0.04).level == "unknown"


@pytest.mark.parametrize(
    ("tell", "named"), [("", None), (" very much so", "longest"), ("cue", "blind model")]
)
def test_the_words_alone(tell, named):
    rng, questions = random.Random(1), []
    for number in range(200):
        options = [f"w{rng.randrange(100, 999)} x{rng.randrange(10, 99)}" for _ in range(4)]
        right = rng.randrange(4)
        options[right] = options[right][: 5 if tell == "cue" else None] + tell
        questions.append(asked(number, options, options[right]))
    finding = verdict(Target("t", questions, by_words=True), probe_words(questions), 0.04)
    assert finding.level == ("warn" if named else "pass") and (named or "") in finding.message


def test_dropping_questions_keeps_pairs_whole(studio):
    rng, rows = random.Random(2), []
    for number in range(120):
        options = rng.sample(["a" * n for n in range(2, 7)], 2)
        answer = max(options, key=len) if number % 8 < 6 else min(options, key=len)
        rows.append(
            {
                "filename": f"{number % 12}",
                "question": f"Q{number}",
                "options": options,
                "answer": answer,
                "pair": str(number // 2),
            }
        )
    for number in range(12):
        studio.video(f"{number}.mp4", 2)
    studio.ask(*rows).until("prepare")
    studio.run("repair", NAME, "--write")
    studio.until()
    assert 30 <= len(studio.questions()) < 120 and not studio.findings("shortcuts", "warn")
    assert not any("only one half" in one["message"] for one in studio.findings("pairs"))


def test_blank_and_duplicates_are_found_before_grading(studio):
    studio.video("a.mp4", seed=1), studio.video("copy.mp4", seed=1)
    studio.video("black.mp4", pictures=lambda _: np.zeros((96, 128, 3), np.uint8))
    studio.until("audit", status=1)
    assert (
        studio.findings("blank", "warn")
        and len(studio.findings("duplicates", "warn")[0]["clips"]) == 2
    )
    studio.sheet("filename,answer", "a.mp4,yes").until()
    assert "ungraded" not in studio.card()
