"""Derived answers are true and balanced, by an oracle that sees only the rows and the events."""

import json
import math
import random
from collections import Counter, defaultdict
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from clipset.authoring.derive import Derivation
from clipset.authoring.derive.balancing import choose
from clipset.authoring.derive.command import derived_before, row_of
from clipset.authoring.derive.events import Event, Skip, Track
from clipset.authoring.derive.kinds import KINDS, differ
from clipset.authoring.derive.recorded import CLOSES, OPENS, closedness, gripper_events
from clipset.checks.probes.words import probe_blindly, probe_words
from clipset.media.timeline import Timeline
from clipset.records import Origin, Question, Video
from clipset.records.settings.dataset import Media
from clipset.sources.lerobot import Condition

LABELS = ["sits", "waves a hand", "jumps"]


def track(name, events, seconds=20, rate=10):
    video = Video(source="own", name=name, recording=name, path=name, origin=Origin())
    timeline = Timeline.steady(math.ceil(seconds * rate), Fraction(rate))
    return Track(video, timeline, (Event(a, b, label, ((a, b),)) for a, b, label in events))


def skewed(seed, videos=30):
    """`sits` is nearly always first. Some events overlap, tie or are very short."""
    chance, tracks = random.Random(seed), []
    for n in range(videos):
        labels = chance.choices(LABELS, k=chance.choice([2, 2, 3, 5]))
        time, events = chance.randint(0, 5000), []
        for label in ["sits", *labels] if chance.random() < 0.85 else labels:
            end = time + chance.choice([60, 700, 1000, 1300])
            events.append((time, end, label))
            time = max(0, end + chance.choice([-300, 0, 200, 900, 1500, 2500]))
        rate = chance.choice([10, 25, Fraction(30000, 1001)])
        tracks.append(track(f"{n}.mp4", events, max(e[1] for e in events) / 1000 + 3, rate))
    return tracks


def derived(name, tracks, count=1000, before=(), **request):
    kind = KINDS[name](Derivation(name, count, **request), Media())
    choice = choose(kind, tracks, derived_before(before, name, [t.video for t in tracks]))
    return [row_of(kind, *question, False) for question in choice.questions], choice.skipped


def edges(row):
    return float(row.clips[0].start), float(row.clips[0].end)


def oracle(name, row, of_video):
    start, end = edges(row)
    events = [(e.start / 1000, e.end / 1000, e.label) for e in of_video.events]
    labels = row.options or [label for label in LABELS if label in row.question]
    if name == "next":
        assert not any(a < end < b for a, b, label in events if label in labels)
        first, *later = sorted(event for event in events if event[0] >= end)
        assert all(a >= first[1] and a - first[0] > 0.499 for a, _, _ in later)
        return first[2]
    seen = sorted(e for e in events if e[2] in labels and e[0] < end - 1e-3 and e[1] > start + 1e-3)
    period = float(of_video.timeline.tick)
    for a, b, _ in seen:
        assert start - 1e-3 <= a < b <= end + 1e-3
        for pictures in (9, 12):
            centres = (start + (end - start) * (n + 0.5) / pictures for n in range(pictures))
            assert any(a - 1e-3 <= time < b + period for time in centres)
    assert all(b[0] >= a[1] and b[0] - a[0] > 0.499 for a, b in pairwise(seen))
    if name == "count":
        return str(len(seen))
    assert sorted(label for *_, label in seen) == sorted(labels)
    order = [label for *_, label in seen]
    return {"first": order[0], "order": json.dumps(order), "when": seen[0][0]}[name]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ["first", "order", "when", "count", "next"])
def test_answers_are_true_and_nothing_but_the_footage_tells_them(name, seed):
    tracks = skewed(seed)
    rows, skipped = derived(name, tracks, seed=seed)
    assert len(rows) >= 8
    assert skipped[Skip.OVERLAP]
    by_name, alike = {t.video.name: t for t in tracks}, defaultdict(Counter)
    for row in rows:
        answer = float(row.answer) if name == "when" else row.answer
        assert answer == oracle(name, row, by_name[row.clips[0].filename])
        start, end = edges(row)
        alike[row.question, tuple(row.options), int(end - start + 0.01)][answer] += 1
    for (_, options, _), answers in alike.items() if name != "when" else ():
        assert len(set(answers.values())) == 1
        possible = math.factorial(len(options)) if name == "order" else len(options)
        assert len(answers) == (possible or len({row.answer for row in rows})) > 1
    assert derived(name, tracks, before=rows, seed=seed)[0] == []


@pytest.mark.parametrize("name", ["first", "order", "when", "count", "next"])
def test_the_audits_probes_do_not_beat_chance(name):
    questions = []
    for n, row in enumerate(derived(name, skewed(7, 120), 120)[0]):
        start, end = edges(row)
        answer = f"{float(row.answer) - start:.3f}" if name == "when" else row.answer
        questions.append(
            Question(
                question_id=str(n), clip_id=str(n), group=row.clips[0].filename, split="test",
                task="q", question=row.question, options=row.options or None, answer=answer,
                answer_type=row.answer_type, clip_seconds=end - start,
                tolerance_sec=float(row.tolerance or 0), lettered=bool(row.options),
            )
        )  # fmt: skip
    assert len(questions) >= 60
    probes = (probe_blindly if name in ("order", "when") else probe_words)(questions)
    assert min(probe.p for probe in probes) > 0.04


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([(1000, 3000, "a"), (2000, 4000, "b")], Skip.OVERLAP),
        ([(1000, 1300, "a"), (1300, 3000, "b")], Skip.NEAR_TIE),
        ([(1010, 1050, "a"), (3000, 4000, "b")], Skip.UNSEEN),
        ([(1000, 2000, "a"), (3000, 4000, "b")], Skip.UNBALANCED),
        ([(1000, 2000, "a"), (15000, 16000, "b")], Skip.NO_ROOM),
    ],
)
def test_each_skip_is_counted_with_its_reason(events, reason):
    assert derived("first", [track("v", events)], length=5000) == ([], {reason: 1})


def test_a_repeated_or_cut_label_is_skipped():
    events = [(500, 1500, "a"), (2000, 3000, "b"), (3500, 4500, "a")]
    assert derived("first", [track("v", events, 5)], length=5000)[1] == {Skip.REPEATED: 2}
    assert derived("first", [track("v", events, 5)], length=4000)[1] == {Skip.CUT: 2}


def test_the_seed_decides():
    one, same, other = (derived("first", skewed(0), 6, seed=seed)[0] for seed in (1, 1, 2))
    assert one == same != other


def grips(*episodes):
    signals = closedness(Condition.of("grip > 0.5"), episodes)
    found = (gripper_events(signal, Timeline.steady(len(signal), 10)) for signal in signals)
    return [[(e.label, e.start, e.end) for e in events if not e.is_doubtful] for events in found]


def test_a_grasp_is_found_and_noise_is_none():
    chance = np.random.default_rng(0)
    grasp = [0] * 20 + [0.3, 0.6] + [1] * 20 + [0] * 20
    hovering = 0.5 + np.repeat(chance.normal(0, 0.01, 12), 5)
    spike = [0] * 20 + [1] + [0] * 20
    expected = [(CLOSES, 1900, 2200), (OPENS, 4100, 4200)]
    assert grips(grasp, hovering, spike, chance.normal(0, 0.02, 60)) == [expected, [], [], []]
    assert grips(hovering) == [[]]


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Pick up the mug", "grab the cups.", False),
        ("Put the block in the bowl", "Place the blue cube into the green bowl", False),
        ("Close the drawer", "shutting the drawer", False),
        ("Close the drawer", "Open the drawer", True),
        ("put the pear on the plate", "put the meat on the plate", True),
    ],
)
def test_paraphrases_are_not_wrong_options(one, other, expected):
    assert differ(one, other) == expected
