"""Twins and stills, from a questions file to a checked release."""

import json
import shutil
from fractions import Fraction

import av
import pytest
from PIL import Image

from clipset.media import picture
from tests.studio import NAME
from tests.videos import numbered, numbers_in

ASKED = {"filename": "a.mp4", "start": 0, "end": 2, "question": "Which way?"}
WAYS = {None: "forward", "reverse": "backward", "mirror": "sideways"}
TWINS = [ASKED | {"edit": edit, "answer": way} for edit, way in WAYS.items()]
BOX = ASKED | {"question": "Where?", "answer_type": "box", "at": 1, "answer": [0.1, 0.2, 0.4, 0.6]}
UNEVEN = {"stamps": [0, 3, *range(4, 14), 16, *range(17, 30)], "tick": Fraction(1, 10)}
needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


def by_edit(studio):
    return {line.get("edit"): line for line in studio.ledger() if not line.get("is_still")}


def encoding(path):
    with av.open(str(path)) as container:
        packets = [packet for packet in container.demux(video=0) if packet.size]
        timing = sorted((packet.pts, packet.duration, packet.is_keyframe) for packet in packets)
        stream = container.streams.video[0]
        return timing, container.metadata, stream.metadata, stream.codec_context.extradata


@needs_ffmpeg
@pytest.mark.parametrize(
    ("video", "media"), [({}, {}), (UNEVEN, {}), ({}, {"fps": 3}), (UNEVEN, {"fps": 3})]
)
def test_nothing_published_says_which_twin_was_edited(studio, video, media):
    studio.video("a.mp4", **video)
    when = {"question": "When?", "answer_type": "span", "answer": [0.5, 1]}
    studio.ask(*TWINS, *(row | when for row in TWINS), BOX).set(media=media).until()
    lines = by_edit(studio)
    plain, reverse, mirror = (studio.medium(lines[edit]) for edit in WAYS)
    assert numbers_in(reverse) == numbers_in(plain)[::-1]
    assert encoding(plain) == encoding(reverse) == encoding(mirror)

    ids = {line["clip_id"] for line in lines.values()}
    rows = [row for row in studio.rows() if row["clip_id"] in ids]
    differing = {key for key in rows[0] if any(row[key] != rows[0][key] for row in rows)}
    media_keys = {
        kind + end for kind in ("video", "frames", "filmstrip") for end in ("", "_sha256")
    }
    assert differing == {"clip_id", *media_keys}
    assert rows[0]["changes"].endswith("some clips mirrored, some clips reversed")
    timed = [(q["frame_times"], q["tile_times"]) for q in studio.questions() if q.get("tile_times")]
    assert timed == [timed[0]] * 3

    assert {f["level"] for f in studio.findings("duplicates")} == {"pass"}
    assert "For 4 clips, ffmpeg gives" in studio.run("verify", NAME, "--sources").out


@needs_ffmpeg
def test_the_second_decoder_notices_a_twin_that_was_not_mirrored(studio, monkeypatch):
    monkeypatch.setattr(picture.Mirror, "picture", lambda _, frame: frame)
    studio.video("a.mp4")
    studio.ask(TWINS[2]).until()
    assert "not the source's frame" in studio.run("verify", NAME, "--sources", status=1).out


@needs_ffmpeg
def test_the_second_decoder_notices_a_twin_that_plays_forwards(studio, monkeypatch):
    monkeypatch.setattr("clipset.media.cut.backwards", _renumbered)
    studio.video("a.mp4")
    studio.ask(TWINS[1]).until()
    assert "not the source's frame" in studio.run("verify", NAME, "--sources", status=1).out


def _renumbered(paint, numbers, *_):
    return zip(numbers[::-1], (frame for _, frame in paint(numbers)), strict=True)


def test_adding_twins_leaves_a_steady_clip_in_the_cache(studio):
    studio.video("a.mp4")
    studio.ask(TWINS[0]).until("prepare")
    before = studio.medium(by_edit(studio)[None]).stat().st_mtime_ns
    studio.ask(*TWINS).until("prepare")
    assert studio.medium(by_edit(studio)[None]).stat().st_mtime_ns == before


def test_a_photo_that_was_cached_without_its_view_gets_one(studio):
    Image.fromarray(numbered(1)).save(studio.write("videos/a.png", ""))
    studio.ask({"filename": "a.png", "question": "What?", "answer": "bars"}).until("prepare")
    (record,) = studio.workspace.cuts.iterdir()
    cached = json.loads(record.read_text())
    del cached["cut"]["view"]
    record.write_text(json.dumps(cached))
    studio.until("prepare")
    assert studio.ledger()[0]["view"]["source_size"] == [128, 96]


def test_uneven_footage_is_cut_again_when_it_gains_a_reversed_twin(studio):
    studio.video("a.mp4", **UNEVEN)
    studio.ask(TWINS[0]).until("prepare")
    assert numbers_in(studio.medium(by_edit(studio)[None]))[:4] == [0, 1, 2, 3]
    studio.ask(*TWINS).until("prepare")
    assert numbers_in(studio.medium(by_edit(studio)[None]))[:4] == [0, 0, 0, 1]


@pytest.mark.parametrize("other", [TWINS[1], BOX | {"start": 1, "end": 1}])
def test_a_twin_or_a_still_in_another_split_is_found(studio, other):
    shutil.copy(studio.video("a.mp4"), studio.root / "videos/b.mp4")
    studio.ask(TWINS[0] | {"split": "test"}, other | {"filename": "b.mp4", "split": "validation"})
    studio.until("audit", status=1)
    assert "1 group in more than one split" in studio.findings("splits", "fail")[0]["message"]
