"""Footage that is unfinished, untimed or no picture, and faults of the machine."""

import os
import resource
import signal

import av
import numpy as np
import pytest
from PIL import Image

from clipset.base import workers
from clipset.media import cut, indexing
from tests.studio import NAME
from tests.videos import numbers_in

FRAGMENTED = {"muxer": {"movflags": "frag_keyframe+empty_moov"}}


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3 + 1])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", {}),
        ("a.mkv", {}),
        ("a.mp4", FRAGMENTED),
        ("a.mp4", {"muxer": {"movflags": "faststart"}}),
    ],
)
def test_an_interrupted_recording_gives_the_spans_that_are_whole(studio, name, options):
    truncate(studio.video(name, frames=120, noise=20, **options))
    studio.sheet("filename,start,end,answer", f"{name},1,3,yes").until("prepare")
    assert numbers_in(studio.medium(studio.ledger()[0])) == list(range(10, 30))
    for row in (f"{name},1,11,yes", f"{name},,,yes"):
        studio.sheet("filename,start,end,answer", row)
        assert "truncated, and whole only up to" in studio.until("prepare", status=1).err


def test_a_recording_without_its_index_was_not_finished(studio):
    truncate(studio.video("a.mp4", noise=20))
    assert "the recording was not finished" in studio.until("prepare", status=1).err


def test_a_bare_stream_without_a_rate_asks_for_one(studio):
    options = {"x265-params": "log-level=none:vui-timing-info=0"}
    path = studio.video("pi.hevc", 150, 30, codec="libx265", options=options)
    path.rename(path.with_suffix(".265"))
    studio.sheet("filename,start,end,answer", "pi.265,3,4,yes")
    assert "Set `fps`" in studio.until("prepare", status=1).err
    for fps in (30, 10):
        studio.source(fps=fps).until("prepare")
        assert numbers_in(studio.medium(studio.ledger()[0])) == list(range(3 * fps, 4 * fps))


def test_files_that_are_passed_over_are_counted(studio):
    studio.labelled().write("videos/gate.xyz", "")
    assert (
        "passed over 1 file that clipset does not take for footage (1 .xyz)"
        in studio.until("fetch").err
    )


def test_a_folder_that_cannot_be_read_is_named_and_passed_over(studio, monkeypatch):
    studio.labelled().write("videos/lost+found/a.mp4", "")
    scandir = os.scandir

    def guarded(path):
        if str(path).endswith("lost+found"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    assert "no permission to read lost+found/" in studio.until("fetch").err
    studio.until()


def test_a_tag_that_is_not_utf8_is_no_fault(studio):
    path = studio.video(
        "a.mkv", prepare=lambda container, _: container.metadata.update(title="XXXX")
    )
    path.write_bytes(path.read_bytes().replace(b"XXXX", b"\xe9\xff\xe9\xff"))
    assert "1 clip" in studio.until("prepare").out


@pytest.mark.parametrize("top", [3000, 60_000])
def test_depth_is_refused_with_its_range_and_a_deep_picture_is_not(studio, top):
    values = np.linspace(500, top, 96 * 128).reshape(96, 128).astype(np.uint16)
    frame = av.VideoFrame.from_ndarray(values, format="gray16le")
    studio.video("a.mkv", 5, codec="ffv1", pixel_format="gray16le", pictures=lambda _: frame)
    Image.fromarray(values).save(studio.root / "videos/b.png")
    outcome = studio.until("prepare", status=top == 3000)
    assert outcome.err.count("16-bit grey values range from 500") == (2 if top == 3000 else 0)


@pytest.mark.parametrize(
    ("module", "function", "stage"), [(cut, "cut", "prepare"), (indexing, "index_file", "fetch")]
)
def test_a_source_that_is_overwritten_midway_leaves_nothing_cached(
    studio, monkeypatch, module, function, stage
):
    studio.labelled(1)
    real = getattr(module, function)

    def overwritten(*arguments, **options):
        studio.video("take0.mp4", first=500, frames=30 if stage == "prepare" else 12)
        return real(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(module, function, overwritten)
        assert "changed while it was being read" in studio.until(stage, status=1).err
    studio.video("take0.mp4")
    studio.until("prepare")
    assert numbers_in(studio.medium(studio.ledger()[0])) == list(range(30))


@pytest.mark.parametrize("slow", ["Indexing", "CutJob"])
def test_a_timeout_is_tried_again_and_the_release_follows(studio, monkeypatch, slow):
    studio.labelled(2).set(skip_bad=True)
    outcome = workers._outcome

    def timing_out(job):
        hangs = slow.lower()[:3] in type(job).__name__.lower() and "take0" in repr(job)
        return workers._hung(1) if hangs else outcome(job)

    with monkeypatch.context() as patch:
        patch.setattr(workers, "_outcome", timing_out)
        studio.until()
    assert len(studio.rows()) == 1
    due = (studio.root / "raw/set/inputs/prepare.json").read_text()
    studio.until("prepare")
    assert (studio.root / "raw/set/inputs/prepare.json").read_text() != due
    studio.run("pack", NAME, status=1)
    studio.until()
    assert len(studio.rows()) == 2


@pytest.mark.parametrize("room", [9_000, 60_000])
def test_a_full_disk_while_an_mp4_is_written_gives_no_traceback(studio, room):
    studio.video("a.mp4", frames=300, noise=60)
    studio.set(media={"frames": 0, "filmstrip": "1x1", "crf": 5}).until("fetch")

    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    _, err = studio.start("prepare", NAME, preexec_fn=limit).communicate()
    assert "Free some space" in err
    assert "Traceback" not in err
    assert "1 cut" in studio.until("prepare").out
