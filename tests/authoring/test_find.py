"""`find` adds spans that are worth a grader's time, and leaves the rest of the sheet alone."""

from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from clipset.building.free_spans import free_stretches, spans_in
from clipset.media import scan
from clipset.media.timeline import Timeline
from clipset.records import Span
from tests.studio import NAME


def film(studio, name, shots):
    """Each shot is (seconds, scene, what happens). A camera's noise is on all but frozen ones."""
    frames = [(scene, kind) for seconds, scene, kind in shots for _ in range(10 * seconds)]

    def picture(number):
        scene, kind = frames[number]
        coarse = np.random.default_rng(scene).integers(40, 215, (6, 8, 3), np.uint8)
        pixels = np.array(Image.fromarray(coarse).resize((128, 96)), np.int16)
        if kind != "frozen":
            pixels += np.random.default_rng(number).integers(-4, 5, (96, 128, 1))
        if kind in ("moving", "still thing"):
            left = 10 + number * 9 % 80 * (kind == "moving")
            pixels[30:60, left : left + 30] = (250, 20, 20)
        return (pixels * (kind != "black")).clip(0, 255).astype(np.uint8)

    studio.video(name, len(frames), pictures=picture, options={"crf": "12"})


def found(studio, *flags, count=99):
    added = studio.run("find", NAME, "--count", count, "--seconds", 1, "--json", *flags).json()[
        "added"
    ]
    return [(one["filename"], one["start_sec"]) for one in added]


def test_no_span_crosses_a_cut_or_lies_in_black_frozen_or_taken_video(studio, monkeypatch):
    monkeypatch.setattr("clipset.building.footage.FRAMES_A_PART", 30)
    film(
        studio,
        "a.mp4",
        [(3, 1, "idle"), (2, 1, "black"), (3, 2, "idle"), (3, 3, "frozen"), (3, 4, "moving")],
    )
    studio.sheet("Filename;Start;End;Answer;Note", "a.mp4;0,5;1,5;yes;keep me")
    outcome = studio.run("find", NAME, "--count", 99, "--seconds", 1, "--json")
    starts = sorted(one["start_sec"] for one in outcome.json()["added"])
    assert starts == [1.5, 5, 6, 7, 11, 12, 13] and "only 7 such spans" in outcome.err
    assert (studio.root / "labels.csv").read_text().splitlines()[1] == "a.mp4;0,5;1,5;yes;keep me"
    studio.until("prepare")
    assert {one["clip_id"] for one in outcome.json()["added"]} < {
        line["clip_id"] for line in studio.ledger()
    }


def test_spans_spread_and_a_second_search_decodes_nothing(studio, monkeypatch):
    film(studio, "long.mp4", [(9, 1, "idle"), (2, 2, "idle")])
    film(studio, "short.mp4", [(2, 3, "idle")])
    film(studio, "whole.mp4", [(2, 4, "idle")])
    studio.sheet("filename,answer", "whole.mp4,yes")
    first = found(studio, count=4)
    assert sorted(name for name, _ in first) == ["long.mp4"] * 2 + ["short.mp4"] * 2
    assert sum(start >= 9 for _, start in first) == 1
    monkeypatch.setattr(scan, "read_frames", None)
    assert len({*first, *found(studio, count=3)}) == 7


def test_motion_likeness_and_contrast(studio):
    film(studio, "a.mp4", [(4, 1, "moving"), (3, 1, "idle"), (3, 1, "still thing")])
    film(studio, "b.mp4", [(4, 2, "idle")])

    def search(*flags, count):
        studio.sheet("filename,start,end,answer", "a.mp4,0,1,yes")
        return found(studio, *flags, count=count)

    assert {(name, 4 <= start <= 6) for name, start in search("--motion", count=9)} == {
        ("a.mp4", False)
    }
    studio.sheet("filename,start,end,answer", "a.mp4,0,1,yes").until()
    assert all(
        name == "a.mp4" and start <= 3
        for name, start in search("--like", studio.rows()[0]["clip_id"], count=2)
    )
    assert {name for name, _ in search("--contrast", "yes", count=20)} == {"a.mp4"}
    assert all(start >= 4 for _, start in search("--contrast", "yes", count=3))


def test_a_found_span_takes_no_assumed_label(studio):
    film(studio, "a.mp4", [(4, 1, "idle")])
    studio.source(window={"seconds": 1}, assume={"hands": "yes"})
    found(studio, count=1)
    studio.until()
    assert (len(studio.ledger()), len(studio.rows())) == (2, 1)


def test_a_remote_source_says_what_it_will_download(studio, hub):
    film(studio, "a.mp4", [(2, 1, "idle")])
    hub.add("lab/set", {"a.mp4": (studio.root / "videos/a.mp4").read_bytes()})
    studio.set(sources={"far": {"type": "hub", "repo": "lab/set"}})
    assert "MB will be downloaded, from 1 file" in studio.run("find", NAME, "--seconds", 1).err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--contrast", "no"], "no clip is labelled 'no'"),
        (["--like", "c0"], "no clip has the id"),
        (["--source", "x"], "It has own"),
    ],
)
def test_wrong_flags(studio, flags, words):
    assert words in studio.labelled(1).run("find", NAME, *flags, status=2).err


@given(
    st.lists(st.sampled_from([0] * 12 + [scan.CUT, scan.BLACK]), min_size=2, max_size=90),
    st.integers(1, 20),
    st.sampled_from([Fraction(10), Fraction(30000, 1001)]),
)
def test_spans_keep_to_their_stretches(flags, tenths, rate):
    timeline, seconds = Timeline.steady(len(flags), rate), Fraction(tenths, 10)
    stretches = free_stretches(timeline, np.array(flags, np.uint8), [Span(5, 8)])
    spans = [span for _, one in stretches for span in spans_in(timeline, one, seconds, seconds)]
    assert all(one.end <= other.start for one, other in pairwise(spans))
    for start, end in spans:
        assert (
            not any(flags[start + 1 : end])
            and flags[start] != scan.BLACK
            and (end <= 5 or start >= 8)
        )
        assert abs((end - start) / rate - seconds) < 1 / rate


def test_a_video_that_is_too_short_for_a_span_is_named(studio):
    studio.video("long.mp4", frames=60)
    studio.video("brief.mp4", frames=5)
    said = studio.set(tasks={}).run("find", NAME, "--count", 1, "--seconds", 2).err
    assert "No span fits in brief.mp4. It needs 2 s" in said and "long.mp4" not in said
