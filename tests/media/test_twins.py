"""Reversed and mirrored clips: exact in every frame, and made just as their twins are."""

from fractions import Fraction
from itertools import accumulate, groupby
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clipset.media import faces
from clipset.media.cut import cut
from clipset.media.footage import Footage
from clipset.media.indexing import index_file
from clipset.media.timeline import LARGEST_SHIFT, Playback, Timeline, needs_steadying
from clipset.records import Span, names
from clipset.records.clip import PLAIN, Treatment
from clipset.records.settings import Media
from tests.videos import number_of, numbered, numbers_in, write_video

REVERSE, MIRROR = Treatment("reverse"), Treatment("mirror")
LOSSLESS = {"options": {"qp": "0"}}


def made_of(path, span, treatment=PLAIN, weights=None, **media):
    footage, folder = Footage(path), path.with_name("-".join([path.stem, *treatment.words]))
    made = cut(
        footage, index_file(footage), {folder: span}, Media(**media), None, weights, treatment
    )
    return made[folder], folder


@pytest.fixture
def short_stretches(monkeypatch):
    monkeypatch.setattr("clipset.media.cut.SPOOL_BYTES", 7 * 128 * 96 * 3 // 2)


@pytest.mark.parametrize("treatment", [REVERSE, MIRROR])
def test_a_twin_has_the_bytes_of_footage_that_was_filmed_so(tmp_path, short_stretches, treatment):
    source = write_video(tmp_path / "a.mp4", 30, **LOSSLESS)
    with av.open(str(source)) as container:
        pictures = [frame.to_ndarray() for frame in container.decode(video=0)][3:27]
    if treatment == REVERSE:
        pictures.reverse()
    else:
        for picture in pictures:
            for plane in (picture[:96], picture[96:].reshape(96, 64)):
                plane[:] = plane[:, ::-1].copy()
    frames = [av.VideoFrame.from_ndarray(picture, format="yuv420p") for picture in pictures]
    filmed = write_video(tmp_path / "b.mp4", 24, pictures=frames.__getitem__, **LOSSLESS)
    twin, ordinary = made_of(source, Span(3, 27), treatment)[0], made_of(filmed, Span(0, 24))[0]
    assert (twin.files, twin.corrections) == (ordinary.files, ordinary.corrections)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mp4", "libx265"), ("a.ts", "mpeg2video")]
)
def test_reversal_is_exact_across_keyframes(tmp_path, short_stretches, name, codec):
    source = write_video(tmp_path / name, 50, 25, codec=codec)
    made, folder = made_of(source, Span(5, 45), REVERSE)
    assert numbers_in(folder / names.VIDEO) == list(range(44, 4, -1))
    sampled = [number_of(folder / names.frame_name(n)) for n in range(12)]
    assert sampled == [5 + frame for frame in made.frame_samples] == sorted(sampled, reverse=True)


def test_stretches_do_not_show_in_deinterlaced_footage(tmp_path, monkeypatch):
    def combed(number):
        picture = numbered(number)
        picture[1::2] = numbered(number + 3)[1::2]
        return picture

    options = {"x264-params": "tff=1", "flags": "+ildct+ilme"}
    source = write_video(tmp_path / "a.mp4", 20, pictures=combed, options=options)
    at_once, _ = made_of(source, Span(2, 18), REVERSE)
    monkeypatch.setattr("clipset.media.cut.SPOOL_BYTES", 1)
    assert "deinterlaced" in at_once.corrections
    assert made_of(source, Span(2, 18), REVERSE)[0] == at_once


def test_blurred_regions_follow_the_edit(tmp_path, monkeypatch):
    def face_early_on(_, picture, __):
        first_bits = picture[12, :, 0][picture.shape[1] // 8 :] > 128
        return [] if first_bits.any() else [(0.1, 0.5, 0.3, 0.8)]

    monkeypatch.setattr(faces, "find_faces", face_early_on)
    source = write_video(tmp_path / "a.mp4", 20)
    plain, reverse, mirror = (
        made_of(source, Span(0, 20), treatment, Path("weights"))[0].faces
        for treatment in (PLAIN, REVERSE, MIRROR)
    )
    assert 0 in plain
    assert 19 not in plain
    assert reverse == plain
    assert (plain[0], mirror[0]) == ([(4, 38, 48, 86)], [(80, 38, 124, 86)])


@given(
    st.lists(st.sampled_from([0, 8, 33, 34, 100]), min_size=1, max_size=30).filter(any),
    st.sampled_from([None, Fraction(2), Fraction(30), Fraction(1000)]),
)
def test_twins_have_the_same_times_and_opposite_frames(gaps, rate):
    span = Timeline(np.array([0, *accumulate(gaps)]), Fraction(1, 1000))
    plain = Playback.of(span, Treatment(is_steady=needs_steadying(span, rate)))
    reverse = Playback.of(span, REVERSE)
    frames, times = zip(*plain.video(rate), strict=True)
    assert reverse.video(rate) == list(zip(frames[::-1], times, strict=True))
    assert reverse.sample_times(12) == plain.sample_times(12)
    if rate is None:
        assert [frame for frame, _ in groupby(frames)] == list(range(len(gaps)))
    if rate is None and all(gaps):
        shifts = (times[frames.index(frame)] - span.time(frame) for frame in range(len(gaps)))
        assert max(map(abs, shifts)) <= LARGEST_SHIFT + 1e-9


def test_a_burst_of_frames_does_not_multiply_the_others():
    span = Timeline(np.array([0, *accumulate([33] * 20 + [1, 65] + [33] * 20)]), Fraction(1, 1000))
    assert list(Playback.of(span, REVERSE).frames) == list(range(42))
