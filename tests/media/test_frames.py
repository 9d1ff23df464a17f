"""Whatever the container or codec, a span holds the frames of a straight decode."""

import csv
import random
from fractions import Fraction
from itertools import accumulate

import av
import pytest
from PIL import Image

from clipset.base.tiles import tiles_of
from clipset.errors import MediaError
from clipset.media.cut import cut
from clipset.media.decode import pixel_crc, read_frames
from clipset.media.footage import Footage
from clipset.media.indexing import index_file
from clipset.media.inspect import read_back
from clipset.records import Span
from clipset.records.settings import Media
from tests.studio import contents
from tests.videos import FOOTAGE, needs_footage, number_of, numbers_in, shown, write_video

FRAMES = 70
MILLISECOND = Fraction(1, 1000)
UNEVEN = list(accumulate(random.Random(1).choices([17, 33, 34, 100, 300], k=FRAMES - 1), initial=0))
OPEN_GOP = {"x264-params": "open-gop=1:bframes=3:b-adapt=0:b-pyramid=normal", "g": "10"}
KINDS = {
    "plain.mp4": {},
    "open-gop.mp4": {"options": OPEN_GOP},
    "open-gop-hevc.mp4": {"codec": "libx265"},
    "intra-refresh.mp4": {"options": {"x264-params": "intra-refresh=1:ref=1"}},
    "av1.mp4": {"codec": "libsvtav1"},
    "late-start.mp4": {"stamps": range(100, 100 + FRAMES)},
    "edit-list.mp4": {"stamps": range(-7, FRAMES - 7)},
    "variable.mp4": {"stamps": UNEVEN, "tick": MILLISECOND},
    "fragmented.mp4": {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "mpeg4.mov": {"codec": "mpeg4", "options": {"bf": "2"}},
    "open-gop.mkv": {"options": OPEN_GOP},
    "live.webm": {"codec": "libvpx-vp9", "muxer": {"live": "1"}},
    "variable-vp8.webm": {"codec": "libvpx", "stamps": UNEVEN, "tick": MILLISECOND},
    "open-gop.ts": {"options": OPEN_GOP},
    "hevc.ts": {"codec": "libx265"},
    "program.mpg": {"codec": "mpeg2video", "rate": 25, "options": {"bf": "2"}},
    "b-frames.avi": {"codec": "mpeg4", "options": {"bf": "2"}},
    "h264.avi": {},
    "no-timestamps.h264": {"rate": 25},
    "flash.flv": {},
    "windows.wmv": {"codec": "wmv2"},
}


def cut_one(path, span, folder, media=None):
    footage = Footage(path)
    index = index_file(footage)
    span = span or Span(0, len(index.timeline))
    return cut(footage, index, {folder: span}, media or Media(), None)[folder]


@pytest.mark.parametrize("name", KINDS)
def test_random_spans_equal_a_straight_decode(name, tmp_path):
    footage = Footage(write_video(tmp_path / name, FRAMES, **KINDS[name]))
    with av.open(str(footage.path)) as container:
        straight = [
            (number_of(frame.to_image()), pixel_crc(frame)) for frame in container.decode(video=0)
        ]
    numbers = [number for number, _ in straight]
    assert numbers == list(range(7 if name == "edit-list.mp4" else 0, FRAMES))
    index, rng = index_file(footage), random.Random(name)
    assert len(index.timeline) == len(straight)
    if "variable" not in name:
        assert index.timeline.duration == Fraction(len(straight), KINDS[name].get("rate", 10))

    for start in range(len(straight)):
        wanted = sorted({start, *rng.choices(range(start, len(straight)), k=3)})
        assert [pixel_crc(one.frame) for one in read_frames(footage, index, wanted)] == [
            straight[n][1] for n in wanted
        ]

    spans = {
        tmp_path / str(n): Span(*sorted(rng.sample(range(len(straight) + 1), 2))) for n in range(4)
    }
    for folder, made in cut(footage, index, spans, Media(), None).items():
        expected = numbers[slice(*spans[folder])]
        assert numbers_in(folder / "video.mp4") == expected
        assert [number_of(path) for path in sorted(folder.glob("frame_*"))] == [
            expected[n] for n in made.frame_samples
        ]
        tiles = tiles_of(Image.open(folder / "filmstrip.jpg"), (3, 3))
        assert [number_of(tile) for tile in tiles] == [expected[n] for n in made.tile_samples]


def test_a_variable_rate_clip_keeps_its_frames_and_their_times(tmp_path):
    path = write_video(tmp_path / "a.mkv", stamps=UNEVEN, tick=MILLISECOND)
    cut_one(path, Span(5, 40), tmp_path / "out")
    assert shown(tmp_path / "out/video.mp4") == [
        (n, (UNEVEN[n] - UNEVEN[5]) / 1000) for n in range(5, 40)
    ]
    with av.open(str(tmp_path / "out/video.mp4")) as container:
        assert container.duration == (UNEVEN[40] - UNEVEN[5]) * 1000


def test_frames_that_share_a_timestamp_are_all_kept(tmp_path):
    plain = write_video(tmp_path / "plain.webm", 20, codec="libvpx")
    with av.open(str(plain)) as source, av.open(str(tmp_path / "a.webm"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.pts = packet.dts = packet.pts // 200 * 200
            packet.stream = stream
            target.mux(packet)
    cut_one(tmp_path / "a.webm", None, tmp_path / "out")
    assert numbers_in(tmp_path / "out/video.mp4") == list(range(20))


def test_a_recording_that_starts_between_keyframes_counts_from_its_first_picture(tmp_path):
    data = write_video(tmp_path / "a.ts", 60, noise=20).read_bytes()
    (tmp_path / "b.ts").write_bytes(data[len(data) // 188 // 8 * 188 :])
    cut_one(tmp_path / "b.ts", None, tmp_path / "out")
    assert numbers_in(tmp_path / "out/video.mp4") == list(range(12, 60))


def test_joined_recordings_whose_clock_restarts_run_on(tmp_path):
    parts = [write_video(tmp_path / f"{n}.ts", 24, first=24 * n).read_bytes() for n in range(2)]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    cut_one(tmp_path / "joined.ts", Span(30, 40), tmp_path / "out")
    assert shown(tmp_path / "out/video.mp4") == [(30 + n, n / 10) for n in range(10)]


def test_an_hour_into_a_file(studio):
    rate = Fraction(30000, 1001)
    hour = 108_000
    stamps = [*range(0, hour, 1000), *range(hour, hour + 60)]
    studio.video("long.mp4", rate=rate, stamps=stamps)
    studio.sheet("filename,start,end,answer", "long.mp4,1:00:03.934,01:00:04.601,yes").until(
        "prepare"
    )
    assert numbers_in(studio.medium(studio.ledger()[0])) == list(range(108 + 10, 108 + 30))


@pytest.mark.parametrize("name", ["plain.mp4", "open-gop.mp4", "av1.mp4", "open-gop.ts"])
def test_the_bytes_do_not_depend_on_the_shortcuts_taken(name, tmp_path):
    footage = Footage(write_video(tmp_path / name, FRAMES, **KINDS[name]))
    index = index_file(footage)
    alone, shared, stills, slow = (
        tmp_path / kind for kind in ("alone", "shared", "stills", "slow")
    )
    cut(footage, index, {alone: Span(9, 59)}, Media(), None)
    cut(footage, index, {tmp_path / "other": Span(0, 30), shared: Span(9, 59)}, Media(), None)
    cut(footage, index, {stills: Span(9, 59)}, Media(video=False), None)
    cut(footage, index, {slow: Span(9, 59)}, Media(fps=2), None)
    assert contents(shared) == contents(alone)
    assert contents(stills) == {
        name: data for name, data in contents(alone).items() if name != "video.mp4"
    }
    assert contents(stills).items() <= contents(slow).items()
    assert shown(slow / "video.mp4") == [(9 + 5 * n, n / 2) for n in range(10)]


@pytest.mark.parametrize(
    "name",
    [
        "plain.mp4",
        "open-gop-hevc.mp4",
        "av1.mp4",
        "open-gop.mkv",
        "open-gop.ts",
        "b-frames.avi",
        "program.mpg",
    ],
)
def test_damage_inside_a_span_is_refused_and_elsewhere_does_no_harm(name, tmp_path):
    path = write_video(tmp_path / name, FRAMES, noise=30, **KINDS[name])
    data = bytearray(path.read_bytes())
    middle, size = len(data) // 2, len(data) // 25
    data[middle : middle + size] = bytes(size)
    path.write_bytes(data)
    with pytest.raises(MediaError, match="damaged"):
        cut_one(path, None, tmp_path / "whole")
    assert sorted(tmp_path.iterdir()) == [path]
    if not name.endswith(".avi"):  # Lost chunks shift every later time in an AVI.
        cut_one(path, Span(0, 10), tmp_path / "start")
        assert numbers_in(tmp_path / "start/video.mp4") == list(range(10))


@pytest.mark.parametrize(
    "name",
    [
        "faststart.mp4",
        "plain.mp4",
        "fragmented.mp4",
        "open-gop.mkv",
        "open-gop.ts",
        "h264.avi",
        "windows.wmv",
        "program.mpg",
        "flash.flv",
    ],
)
def test_a_truncated_file_is_never_a_shorter_clip(name, tmp_path):
    path = write_video(
        tmp_path / name, FRAMES, noise=30, **KINDS.get(name, {"muxer": {"movflags": "faststart"}})
    )
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 1])
    with pytest.raises(MediaError):
        cut_one(path, None, tmp_path / "out")


def real_files():
    if not FOOTAGE.is_dir():
        return []
    with (FOOTAGE / "ORIGIN.tsv").open() as table:
        rows = [
            row
            for row in csv.DictReader(table, delimiter="\t")
            if row["file"].startswith(("awkward/", "clips/"))
        ]
    return [(row["file"], int(row["decoded_frames"])) for row in rows]


@needs_footage
@pytest.mark.parametrize(("name", "frames"), real_files())
def test_real_files_give_their_frames_and_nothing_else(name, frames, tmp_path):
    cut_one(FOOTAGE / name, None, tmp_path / "out", Media(max_side=128, preset="ultrafast"))
    readings = {name: read_back(name, data) for name, data in contents(tmp_path / "out").items()}
    assert readings["video.mp4"].frames == frames
    assert {(reading.fault, *reading.extras) for reading in readings.values()} == {(None,)}


@pytest.mark.parametrize(
    ("name", "codec", "rate"), [("bare.h264", "libx264", 30), ("bare.hevc", "libx265", 10)]
)
def test_a_bare_stream_runs_at_the_rate_that_it_states(name, codec, rate, tmp_path):
    path = write_video(tmp_path / name, 2 * rate, rate, codec=codec)
    timeline = index_file(Footage(path)).timeline
    assert (timeline.time(rate), timeline.duration) == (1, 2)
