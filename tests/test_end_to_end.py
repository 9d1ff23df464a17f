"""The main job, through real DVC, real workers and the real Hub clients."""

import hashlib
import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml
from ruamel.yaml import YAML

from clipset.project.paths import STARTER
from tests.studio import NAME, clipset, contents, read_lines
from tests.videos import (
    FOOTAGE,
    needs_ffmpeg,
    needs_footage,
    numbers_in,
    write_lerobot,
    write_video,
)

REPOSITORY = Path(__file__).parents[1]
pytestmark = pytest.mark.processes

LOAD = """
import json, sys, datasets
datasets.config.USE_PARQUET_EXPORT = False
rows = datasets.load_dataset(*sys.argv[1:], split="test", revision="v1.0.0")
print(json.dumps([
    [row["clip_id"], row["answer"], row["filmstrip"].size, len(row.get("frames", [])),
     len(row["video"]["bytes"]) if "video" in row else None] for row in rows
]))
"""


def repro(root, *targets, status=0):
    done = subprocess.run(["dvc", "repro", *targets], cwd=root, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def stages_run(output):
    return re.findall(r"Running stage '(\w+)@", output)


def load_dataset(*arguments):
    done = subprocess.run([sys.executable, "-c", LOAD, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def checkout(tmp_path):
    """The repository's own project files."""
    root = tmp_path / "checkout"
    for name in (
        "params.yaml",
        "dvc.yaml",
        ".dvc/config",
        *(
            p.relative_to(REPOSITORY)
            for pattern in ("labels/*/*.csv", "cards/*/about.md")
            for p in REPOSITORY.glob(pattern)
        ),
    ):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(REPOSITORY / name, root / name)
    return root


def test_the_starter_is_the_repositorys_own_pipeline_and_demo():
    assert (STARTER / "dvc.yaml").read_text() == (REPOSITORY / "dvc.yaml").read_text()
    assert (
        (REPOSITORY / "params.yaml").read_text().startswith((STARTER / "params.yaml").read_text())
    )
    assert (STARTER / "demo.md").read_text() == (REPOSITORY / "cards/demo/about.md").read_text()
    for built in ("raw", "prepared"):
        assert (STARTER / f"{built}.md").read_text() == (
            REPOSITORY / built / "README.md"
        ).read_text()


def test_dvc_repeats_only_what_a_change_costs(project):
    project.labelled(2)
    assert stages_run(repro(project.root)) == ["fetch", "prepare", "audit", "pack", "push"]
    assert stages_run(repro(project.root)) == ["fetch"]

    project.sheet("filename,answer", "take0.mp4,no", "take1.mp4,no")
    assert stages_run(repro(project.root)) == ["fetch", "audit", "pack", "push"]
    assert {row["answer"] for row in project.rows()} == {"no"}

    project.video("later/new.mp4")
    assert "(1 cut, 2 cached)" in repro(project.root)

    before = contents(project.prepared / "media") | contents(project.release)
    project.medium(project.ledger()[0]).write_bytes(b"damaged")
    next(project.release.glob("data/*")).unlink()
    assert "(1 cut, 2 cached)" in repro(project.root)
    assert contents(project.prepared / "media") | contents(project.release) == before

    key = (project.root / ".clipset/id.key").read_text().strip()
    tracked = subprocess.check_output(
        ["git", "ls-files", "-co", "--exclude-standard"], cwd=project.root, text=True
    ).split()
    assert "dvc.lock" in tracked
    assert not any(key.encode() in (project.root / name).read_bytes() for name in tracked)
    cached = contents(project.root / ".dvc/cache").values()
    assert cached and not any(key.encode() in data for data in cached)
    assert "constant_floor" in subprocess.check_output(
        ["dvc", "metrics", "show"], cwd=project.root, text=True
    )


@needs_footage
def test_four_kinds_of_source_reach_the_hub_and_load_back(project, hub, figshare, storage):
    hub.add_folder("lerobot/droid", FOOTAGE / "lerobot/made_v30_droid", license="mit")
    hub.add(
        "imageomics/kabr",
        {f"day 1/{p.name}": p for p in FOOTAGE.glob("clips/kabr_mini*")},
        license="cc0-1.0",
    )
    figshare.add(11, {"compilation.m4v": FOOTAGE / "clips/cameratrap_chimps.mp4"}, collection=7)
    (project.root / "videos").mkdir()
    shutil.copy(FOOTAGE / "clips/droid_ep0_ext1.mp4", project.root / "videos")
    project.sheet(
        "filename,start,end,answer",
        "compilation.m4v,0,4,no",
        "compilation.m4v,8,12,no",
        "droid_ep0_ext1.mp4,7,11,yes",
    )
    droid = {
        "type": "lerobot",
        "repo": "lerobot/droid",
        "cameras": ["wrist_left"],
        "episodes": "1-3",
        "license": "CC-BY-4.0",
        "credit": "DROID",
    }
    sources = {
        "droid": droid | {"window": {"seconds": 4}, "assume": {"hands": "yes"}},
        "kabr": {
            "type": "hub",
            "repo": "imageomics/kabr",
            "files": ["day 1/*.mp4"],
            "assume": {"hands": "no"},
        },
        "zoo": {"type": "figshare", "doi": "10.6084/m9.figshare.c.7"},
    }
    project.set(
        sources=project.settings["sources"] | sources, hub={"repo": "me/set", "auto_push": True}
    )
    repro(project.root)

    expected = [[row["clip_id"], row["answer"]] for row in project.rows()]
    assert Counter(row["source"] for row in project.rows()) == {
        "droid": 3,
        "kabr": 2,
        "zoo": 2,
        "own": 1,
    }
    storage.requests.clear()
    assert stages_run(repro(project.root)) == ["fetch"]
    assert not storage.requests
    whole, light = load_dataset("me/set"), load_dataset("me/set", "filmstrip")
    assert [row[:2] for row in whole] == [row[:2] for row in light] == expected
    assert all(frames == 12 and size > 1000 for *_, frames, size in whole)
    assert all(row[3:] == [0, None] for row in light)


def test_the_shipped_recipes_run_against_stand_ins_of_their_layout(
    checkout, hub, figshare, tmp_path
):
    params = yaml.safe_load((checkout / "params.yaml").read_text())["datasets"]
    sources = params["hands-visible"]["sources"]
    cameras = ("exterior_image_1_left", "exterior_image_2_left", "wrist_image_left")
    for name, lengths, its_cameras in (
        ("droid-wrist", [25] * 34, cameras),
        ("aloha", [30] * 7, ("top",)),
    ):
        folder = write_lerobot(tmp_path / name, lengths, its_cameras, fps=5)
        hub.add_folder(sources[name]["repo"], folder, sha=sources[name]["revision"], license="mit")
    flights = {
        name: write_video(tmp_path / f"{n}.mp4", 85, 5, seed=5000 + n)
        for n, name in enumerate(sources["kabr"]["files"])
    }
    hub.add(
        sources["kabr"]["repo"],
        flights | {"18_01_2023_session_5/DJI_0679.SRT": b"latitude"},
        license="cc0-1.0",
    )
    text = (checkout / "params.yaml").read_text()
    figshare.add(1, {"Emotions of the video clips 2022.pdf": b"%PDF"}, collection=7807931)
    for number, (name, md5) in enumerate(params["zoo-arousal"]["sources"]["zoo"]["md5"].items(), 2):
        path = write_video(tmp_path / f"zoo{number}.mp4", 390, 2, seed=number)
        figshare.add(number, {name: path}, collection=7807931)
        text = text.replace(md5, hashlib.md5(path.read_bytes()).hexdigest())
    # The drawn stand-ins have no faces, and the detector is not at hand.
    (checkout / "params.yaml").write_text(text.replace("faces: true", "faces: false"))

    for name in ("hands-visible", "zoo-arousal"):
        clipset("build", name, cwd=checkout)

    hands = checkout / "prepared/hands-visible"
    rows = read_lines(hands / "release/manifest.jsonl")
    assert Counter((row["source"], row["source_license"], row["label_origin"]) for row in rows) == {
        ("droid-wrist", "CC-BY-4.0", "assumed"): 14,
        ("aloha", "MIT", "assumed"): 7,
        ("kabr", "CC0-1.0", "assumed"): 16,
        ("controls", "CC0-1.0", "generated"): 8,
    }
    assert len(read_lines(hands / "ledger.jsonl")) == 65
    card = (hands / "release/README.md").read_text()
    assert "**Provisional labels.** 37 of the 45" in card
    assert "source alone answers" in card
    assert "Copyright (c) 2023 Tony Z. Zhao" in (hands / "release/LICENSES/MIT.txt").read_text()

    zoo = checkout / "prepared/zoo-arousal"
    rows = read_lines(zoo / "release/manifest.jsonl")
    assert Counter(row["valence_arousal"] for row in rows) == {
        "negative_high": 6,
        "neutral_low": 3,
        "positive_low": 3,
        "positive_high": 3,
    }
    assert len({row["species"] for row in rows}) == 3
    line = next(
        line
        for line in read_lines(zoo / "ledger.jsonl")
        if (line["filename"], line["start_frame"]) == ("Video_clips2022_1.m4v", 73)
    )
    assert numbers_in(zoo / "media" / line["clip_id"] / "video.mp4") == list(range(73, 142))
    public = b"".join(
        data
        for name, data in contents(zoo / "release").items()
        if not name.endswith((".jpg", ".parquet"))
    )
    assert b"not rechecked" in public
    assert not re.search(rb"Video_clips|T3-|M1n|36\.133", public)


def test_without_a_network_the_offline_datasets_build_first(checkout):
    params = YAML().load(checkout / "params.yaml")
    del params["datasets"]["puzzles"], params["datasets"]["motion"]
    YAML().dump(params, checkout / "params.yaml")
    output = repro(checkout, status=255)
    assert len(read_lines(checkout / "prepared/demo/release/manifest.jsonl")) == 12
    assert "cannot reach 127.0.0.1" in output
    assert "`clipset build demo` works offline" in output
    assert "Traceback" not in output


@needs_footage
@needs_ffmpeg
def test_own_footage_with_its_sheet_gives_22_rows_that_ffmpeg_confirms(tmp_path):
    options = [
        "--videos",
        FOOTAGE / "clips",
        "--labels",
        FOOTAGE / "hands.csv",
        "--license",
        "CC BY 4.0",
    ]
    clipset("init", NAME, *options, "--credit", "Their makers", cwd=tmp_path)
    clipset("build", cwd=tmp_path / NAME)
    rows = read_lines(tmp_path / NAME / "prepared" / NAME / "release/manifest.jsonl")
    assert Counter(row["answer"] for row in rows) == {"yes": 14, "no": 8}
    assert (
        "For 22 clips, ffmpeg gives the published frames"
        in clipset("verify", NAME, "--sources", cwd=tmp_path / NAME).out
    )
