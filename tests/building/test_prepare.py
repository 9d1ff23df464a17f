import csv
import json
import os
import resource
import shutil
import signal
import time

import pytest
from PIL import Image

from clipset.base import limits
from clipset.building import cutting
from clipset.media import cut
from tests.studio import NAME, contents
from tests.videos import number_of, numbered, numbers_in


def outputs(studio):
    return contents(studio.prepared / "media") | {
        "ledger": (studio.prepared / "ledger.jsonl").read_bytes()
    }


def rejected(studio):
    with (studio.prepared / "rejected.csv").open() as file:
        return {row["filename"]: row["reason"] for row in csv.DictReader(file)}


def test_bad_files_do_not_stop_the_others(studio):
    studio.labelled(2)
    whole = studio.video("cut.mp4", muxer={"movflags": "faststart"})
    whole.write_bytes(whole.read_bytes()[:-500])
    for name, text in {
        "empty.mp4": "",
        "=text.mov": "words",
        "photo.jpg": "words",
        "list.mp4": "ffconcat version 1.0\nfile take0.mp4",
    }.items():
        studio.write(f"videos/{name}", text)
    (studio.root / "videos/link.mp4").symlink_to("nowhere")
    assert "`skip_bad: true`" in studio.until("prepare", status=1).err
    reasons = rejected(studio)
    assert reasons.keys() == {
        "cut.mp4",
        "empty.mp4",
        "'=text.mov",
        "photo.jpg",
        "list.mp4",
        "link.mp4",
    }
    assert "truncated" in reasons["cut.mp4"]
    assert "empty" in reasons["empty.mp4"]
    assert len(studio.ledger()) == 2
    studio.run("audit", NAME, status=1)

    studio.set(skip_bad=True).until()
    assert "6 unreadable" in studio.card()


def test_clutter_and_sidecars_are_ignored(studio):
    studio.labelled(1)
    for name in (
        ".DS_Store",
        "._take0.mp4",
        "take0.SRT",
        "take0.jpg",
        "take0.LRV",
        "__MACOSX/a.mp4",
        "notes.txt",
    ):
        studio.write(f"videos/{name}", "junk")
    (studio.root / "videos/loop").symlink_to(".")
    studio.until("prepare")
    assert [line["filename"] for line in studio.ledger()] == ["take0.mp4"]


def test_a_source_at_the_projects_root_does_not_take_in_its_own_output(studio):
    studio.labelled(1).source(path=".").until()
    studio.until()
    assert [line["filename"] for line in studio.ledger()] == ["videos/take0.mp4"]


def test_only_what_changed_is_cut_and_what_left_is_removed(studio, monkeypatch):
    studio.labelled(3).until("prepare")
    os.utime(studio.root / "videos/take0.mp4")
    assert "(0 cut, 3 cached)" in studio.until("prepare").out

    studio.video("take1.mp4", first=100)
    (studio.root / "videos/take2.mp4").unlink()
    assert "(1 cut, 1 cached)" in studio.sheet("filename,answer").until("prepare").out
    assert sorted(numbers_in(studio.medium(line))[0] for line in studio.ledger()) == [0, 100]
    assert len(list((studio.prepared / "media").iterdir())) == 2

    assert "(2 cut" in studio.source(crop={"bottom": 8}).until("prepare").out
    monkeypatch.setattr(cutting, "media_versions", lambda: {"av": "another"})
    assert "(2 cut" in studio.until("prepare").out


def test_overlapping_clips_share_one_decode(studio, monkeypatch):
    decoded, read_frames = [], cut.read_frames
    monkeypatch.setattr(
        cut, "read_frames", lambda f, i, wanted: decoded.extend(wanted) or read_frames(f, i, wanted)
    )
    studio.video("a.mp4", 60)
    studio.source(window={"seconds": 4, "per_video": 3}).set(jobs=1).until("prepare")
    assert decoded == list(range(60))
    assert sorted(numbers_in(studio.medium(line)) for line in studio.ledger()) == [
        list(range(n, n + 40)) for n in (0, 10, 20)
    ]


def test_damage_costs_only_the_clips_that_it_touches(studio):
    path = studio.video("a.mp4", 60, noise=30, muxer={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[:-4000] + bytes(4000))
    studio.source(window={"seconds": 4, "per_video": 2}).set(jobs=1).until("prepare", status=1)
    assert [line["start_frame"] for line in studio.ledger()] == [0]
    assert "damaged near" in rejected(studio)["a.mp4"]


def test_damaged_caches_are_made_again(studio):
    studio.labelled(2).until()
    before = outputs(studio) | contents(studio.release)
    for folder in ("raw", "prepared"):
        for path in filter(os.path.isfile, (studio.root / folder).rglob("*")):
            path.write_bytes(path.read_bytes()[:-9])
    studio.until()
    assert outputs(studio) | contents(studio.release) == before


def test_folders_of_frames_play_in_natural_order(studio):
    (studio.root / "videos/walk").mkdir(parents=True)
    for number in range(12):
        Image.fromarray(numbered(number)).save(studio.root / f"videos/walk/f{number}.png")
    studio.sheet("filename,start,end,answer", "walk,0.5,3,yes")
    assert "set `images: frames`" in studio.until("fetch", status=1).err
    studio.source(images="frames", fps=4).until()
    assert numbers_in(studio.medium(studio.ledger()[0])) == list(range(2, 12))


def test_a_corpus_keeps_its_frames_labels_and_licences(studio):
    frames = [f"frames/{number}.jpg" for number in range(12)]
    (studio.root / "old/frames").mkdir(parents=True)
    for number, name in enumerate(frames):
        Image.fromarray(numbered(number)).save(studio.root / "old" / name)
    row = {"clip_id": "tiger_01", "frames": frames[::-1], "answer": "Yes", "source_license": "CC0"}
    studio.write("old/manifest.jsonl", json.dumps(row))
    studio.set(sources={"old": {"type": "corpus", "path": "old"}}).until()
    (released,) = studio.rows()
    assert (released["answer"], released["source_license"]) == ("yes", "CC0-1.0")
    assert [number_of(studio.prepared / path) for path in released["frames"]] == list(
        range(11, -1, -1)
    )
    assert b"tiger_01" not in b"".join(contents(studio.release).values())

    studio.write("old/manifest.jsonl", json.dumps(row | {"frames": ["../params.yaml"]}))
    assert "outside the folder" in studio.until("fetch", status=1).err


@pytest.mark.parametrize(
    ("limit", "stage", "words"),
    [
        ("PICTURE_PIXELS", "prepare", "megapixels"),
        ("VIDEO_FRAMES", "prepare", "limit of 1 frames"),
        ("PLAN_CLIPS", "fetch", "asks for 2 clips"),
    ],
)
def test_what_is_past_a_limit_is_refused(studio, monkeypatch, limit, stage, words):
    studio.labelled(2).workspace.dataset.model_dump()
    monkeypatch.setattr(limits, limit, 1)
    assert words in studio.until(stage, status=1).err


@pytest.fixture
def undisturbed(studio):
    """The outputs of a run left alone; the project is then ready to prepare again."""
    studio.video("a.mp4", 320, size=(320, 240))
    studio.source(window={"seconds": 2, "per_video": 16}, assume={"hands": "no"}).until("prepare")
    expected = outputs(studio)
    shutil.rmtree(studio.prepared)
    studio.run("fetch", NAME)
    return expected


@pytest.mark.parametrize(("how", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_run_resumes_to_the_same_bytes(studio, undisturbed, how, status):
    def heed_ctrl_c():
        """A test run in a shell's background ignores it, and so would its children."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    run = studio.start("prepare", NAME, start_new_session=True, preexec_fn=heed_ctrl_c)
    while run.poll() is None and len(list(studio.prepared.glob("cache/cuts/c*"))) < 2:
        time.sleep(0.005)
    (os.killpg if how == signal.SIGINT else os.kill)(run.pid, how)
    # The pipes close only once the workers have gone too.
    _, errors = run.communicate(timeout=60)
    assert run.returncode == status
    assert "Traceback" not in errors
    assert ", 0 cached" not in studio.run("prepare", NAME).out
    assert outputs(studio) == undisturbed


def test_a_full_disk_is_an_error_and_not_a_rejection(studio, undisturbed):
    def no_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    run = studio.start("prepare", NAME, preexec_fn=no_room)
    _, errors = run.communicate(timeout=60)
    assert run.returncode == 1
    assert "Free some space" in errors
    assert "Traceback" not in errors
    studio.run("prepare", NAME)
    assert outputs(studio) == undisturbed


def test_two_runs_at_once_take_turns(studio, undisturbed):
    runs = [studio.start("prepare", NAME) for _ in range(2)]
    said = sorted(run.communicate(timeout=120)[0] for run in runs)
    assert said == ["set: 16 clips (0 cut, 16 cached).\n", "set: 16 clips (16 cut, 0 cached).\n"]
    assert outputs(studio) == undisturbed
