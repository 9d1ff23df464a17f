from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clipset.media.index import NO_TIME
from clipset.media.indexing import mend_times
from clipset.media.timeline import Timeline
from clipset.questions.times import TimeReader, written
from clipset.records import Span

RATES = st.sampled_from([Fraction(r) for r in ("1", "15", "24000/1001", "30000/1001", "50", "240")])
uneven = st.builds(
    lambda start, gaps: Timeline(
        np.array(list(accumulate(gaps, initial=start))), Fraction(1, 90000)
    ),
    st.integers(0, 10**9),
    st.lists(st.integers(200, 40000), min_size=1, max_size=60),
)


@given(RATES, st.integers(0, 200_000), st.integers(1, 500))
def test_a_time_rounded_to_milliseconds_means_its_frame(rate, start, length):
    timeline = Timeline.steady(201_000, rate)
    typed = (Fraction(round(frame / rate * 1000), 1000) for frame in (start, start + length))
    assert timeline.span(*typed) == (start, start + length)


@given(uneven, st.fractions(0, 30), st.fractions(0, 30))
def test_a_span_is_the_frames_that_start_inside_it(timeline, start, length):
    half_ms = Fraction(1, 2000)
    inside = [
        n
        for n in range(len(timeline))
        if start - half_ms <= timeline.time(n) < start + length - half_ms
    ]
    assert list(range(*timeline.span(start, start + length))) == inside


@given(uneven, st.integers(1, 20))
def test_a_sample_is_on_screen_at_the_centre_of_its_part(timeline, count):
    samples = timeline.samples(count)
    assert len(samples) == count
    for part, frame in enumerate(samples):
        centre = timeline.duration * (part + Fraction(1, 2)) / count
        assert timeline.time(frame) <= centre < timeline.time(frame + 1)


@given(uneven, st.fractions(Fraction(1, 1000), 10), st.integers(1, 8))
def test_windows_lie_inside_and_survive_being_written_to_a_sheet(timeline, seconds, count):
    windows, read = timeline.windows(seconds, count), TimeReader([], ",")
    assert 1 <= len(windows) <= count
    for span in windows:
        assert 0 <= span.start < span.end <= len(timeline)
        assert (
            timeline.span(*(read(written(float(timeline.time(frame)))) for frame in span)) == span
        )


def test_known_values():
    assert Timeline.steady(60, 15).samples(12) == list(range(2, 60, 5))
    assert Timeline.steady(4, 30).samples(9) == [0, 0, 1, 1, 2, 2, 2, 3, 3]
    assert Timeline.steady(200, 10).windows(Fraction(4), 2) == [(30, 70), (130, 170)]
    assert Timeline.steady(60, 10).windows(Fraction(4), 3) == [(0, 40), (10, 50), (20, 60)]
    assert Timeline.steady(20, 10).windows(Fraction(4), 3) == [(0, 20)]
    assert Timeline.steady(100, 50).part(Span(50, 70)).shown_at(Fraction(10)) == {
        n * 5: Fraction(n, 10) for n in range(4)
    }
    assert list(Timeline.steady(3, 5).shown_at(Fraction(30))) == [0, 1, 2]


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([100, 110, 110, 130], [0, 10, 10, 30]),
        ([0, 20, 30, 10, 40], [0, 10, 20, 30, 40]),
        ([0, 10, NO_TIME, 30, 40], [0, 10, 20, 30, 40]),
        ([0, 10, 20, 10, 40, 50], [0, 10, 20, 30, 40, 50]),
        ([NO_TIME, 10, NO_TIME, NO_TIME, 40, NO_TIME], [0, 10, 20, 30, 40, 50]),
        ([NO_TIME] * 3, [0, 4, 8]),
        ([7, 7, 7], [0, 4, 8]),
        ([0, 10, 20, 0, 10], [0, 10, 20, 30, 40]),
        ([0, 10, 5000, 5010], [0, 10, 20, 30]),
    ],
)
def test_times_are_mended(stamps, expected):
    assert mend_times(np.array(stamps), steady_gap=4, longest_gap=1000).tolist() == expected
