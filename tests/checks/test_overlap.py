import json
import shutil
import subprocess

import numpy as np
import pyarrow.parquet
import pytest
from PIL import Image

from clipset.base.tiles import encoded
from clipset.checks.overlap import search
from tests.studio import NAME, Studio, clipset
from tests.videos import FOOTAGE, needs_footage, numbered, write_lerobot, write_video


@pytest.fixture(scope="module")
def benchmark(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("benchmark"))
    studio.video("moving.mp4", 20, first=140, seed=1), studio.video("absent.mp4", seed=5)
    studio.video("still.mp4", pictures=lambda _: numbered(0, seed=6))
    studio.video("unseen.mp4", pictures=lambda _: numbered(9, seed=7)[::-1].copy())
    rows = ["moving.mp4,yes", "absent.mp4,no", "still.mp4,no", "unseen.mp4,yes"]
    studio.sheet("filename,answer", *rows).until()
    studio.ids = {name: row["clip_id"] for name, row in studio.by_file().items()}
    return studio


def overlap(benchmark, tmp_path, *more, status=0):
    return clipset("overlap", benchmark.release, "train", *more, cwd=tmp_path, status=status)


def test_a_clip_is_found_inside_a_longer_mirrored_video_without_a_project(benchmark, tmp_path):
    train = tmp_path / "train"
    write_video(
        train / "a/long.mp4", 70, pictures=lambda n: numbered(100 + n, seed=1)[:, ::-1].copy()
    )
    write_video(train / "scene.mkv", pictures=lambda _: numbered(0, seed=6))
    (train / "broken.mp4").write_text("no video"), (train / "shard.tar").touch()
    replies = [{"clip_id": c, "response": "yes", "model": "m"} for c in benchmark.ids.values()]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, replies)))

    found = overlap(benchmark, tmp_path, "m.jsonl", "--json").json()
    [match], [score] = found["matches"], found["scores"]
    assert (match["clip_id"], match["file"]) == (benchmark.ids["moving.mp4"], "a/long.mp4")
    assert match["start_sec"] == 4 and Image.open(tmp_path / match["picture"]).width > 640
    assert found["undecided"] == [benchmark.ids["still.mp4"]]
    assert list(found["unreadable"]) == ["broken.mp4"] and found["other_files"] == 1
    figures = [score[name] for name in ("all", "without_matches", "without_undecided")]
    assert [(f["n"], round(f["accuracy"], 2)) for f in figures] == [(4, 0.5), (3, 0.33), (2, 0.5)]

    said = overlap(benchmark, tmp_path, "m.jsonl").out
    assert "Found 1 of 4 clips in 2 videos" in said and "33.3% of 3" in said and ".tar" in said
    shutil.rmtree(train / "a")
    said = overlap(benchmark, tmp_path).out
    assert "Found 0 of 4" in said and "may still be there" in said
    assert not list(tmp_path.glob("overlap/*/match-*"))


def test_a_second_search_reads_only_the_files_that_changed(benchmark, tmp_path, monkeypatch):
    for name in "ab":
        write_video(tmp_path / f"train/{name}.mp4", seed=ord(name))
    assert not overlap(benchmark, tmp_path, "--json").json()["matches"]
    write_video(tmp_path / "train/b.mp4", 40, first=130, seed=1)
    asked, make = [], search.Searching
    monkeypatch.setattr(
        "clipset.checks.overlap.Searching", lambda *job: asked.append(job[1].file) or make(*job)
    )
    assert overlap(benchmark, tmp_path, "--json").json()["matches"] and asked == ["b.mp4"]


@pytest.mark.parametrize(("version", "start"), [("v3.0", 7), ("v2.1", 4)])
def test_a_match_in_a_lerobot_dataset_names_its_episode(benchmark, tmp_path, version, start):
    write_lerobot(tmp_path / "train/robot", [30, 70], version=version, fps=10)
    found = overlap(benchmark, tmp_path, "--json").json()
    assert [(m["episode"], m["start_sec"]) for m in found["matches"]] == [(1, start)]
    assert found["other_files"] == 0


def test_a_camera_in_a_lerobot_table_is_searched(benchmark, tmp_path):
    write_lerobot(robot := tmp_path / "train", [5, 5], version="v2.1", fps=10)
    info = json.loads((robot / "meta/info.json").read_text())
    info["features"]["image"] = {"dtype": "image", "shape": [96, 128, 3]}
    (robot / "meta/info.json").write_text(json.dumps(info))
    cells = [
        {"bytes": encoded(Image.fromarray(numbered(n, seed=1)), "PNG")} for n in range(130, 170)
    ]
    pyarrow.parquet.write_table(pyarrow.table({"image": cells}), robot / "rows.parquet")
    [match] = overlap(benchmark, tmp_path, "--json").json()["matches"]
    assert (match["file"], match["start_sec"]) == ("rows.parquet", 1)


def test_a_clip_across_two_parts_of_a_long_video_is_found_once(benchmark, tmp_path):
    start = search.CHUNK - 10
    write_video(
        tmp_path / "train/long.mp4",
        start + 40,
        size=(64, 48),
        pictures=lambda n: (
            numbered(140 + n - start, seed=1) if n >= start else np.zeros((48, 64, 3), "B")
        ),
    )
    [match] = overlap(benchmark, tmp_path, "--json").json()["matches"]
    assert match["start_sec"] == start / 10


def test_a_folder_without_footage_is_refused(benchmark, tmp_path):
    assert "not a folder" in overlap(benchmark, tmp_path, status=2).err
    (tmp_path / "train").mkdir()
    assert "no video" in overlap(benchmark, tmp_path, status=1).err


@needs_footage
def test_another_moment_from_the_same_camera_is_no_match(studio):
    source = FOOTAGE / "clips/droid_ep1_ext1.mp4"
    (studio.root / "videos").mkdir(), (studio.root / "train").mkdir()
    shutil.copy(source, studio.root / "videos/a.mp4")
    studio.sheet("filename,start,end,answer", "a.mp4,1,3,yes", "a.mp4,5,7,no").until()
    altered = "hflip,crop=iw*.95:ih*.95,fps=12,scale=256:-2,pad=256:256:-1:-1"
    command = ["ffmpeg", "-v", "error", "-ss", "4", "-i", source, "-vf", altered, "-crf", "30"]
    subprocess.run([*command, studio.root / "train/late.mp4"], check=True)
    [match] = studio.run("overlap", NAME, "train", "--json").json()["matches"]
    [late] = [entry["clip_id"] for entry in studio.ledger() if entry["start_sec"] > 4]
    assert match["clip_id"] == late and match["start_sec"] == pytest.approx(1, abs=0.15)
