import hashlib
import json

import pytest
from PIL import ExifTags, Image

from clipset.media import cut
from tests.release.tampering import reseal
from tests.studio import NAME, clipset, read_lines
from tests.videos import FOOTAGE, needs_ffmpeg, needs_footage, numbered, write_video


@pytest.fixture
def built(studio):
    studio.labelled().source(license="MIT").until()
    return studio


def edit_first_row(folder, **fields):
    first, *rest = read_lines(folder / "manifest.jsonl")
    (folder / "manifest.jsonl").write_text(
        "".join(json.dumps(row) + "\n" for row in (first | fields, *rest))
    )
    reseal(folder)


def failed(folder):
    findings = clipset("verify", folder, "--json", cwd="/", status=1).json()["findings"]
    return {finding["check"] for finding in findings if finding["level"] == "fail"}


def test_a_release_and_its_export_verify_without_a_project(built, tmp_path):
    built.run("export", NAME, "--to", tmp_path / "out")
    for folder in (built.release, tmp_path / "out"):
        assert {
            f["level"] for f in clipset("verify", folder, "--json", cwd="/").json()["findings"]
        } == {"pass"}


@pytest.mark.parametrize(
    ("spoil", "checks"),
    [
        (lambda f: (f / "README.md").write_text("x"), {"checksums"}),
        (lambda f: (f / "manifest.jsonl").write_text("x"), {"checksums"}),
        (lambda f: (f / "extra.txt").write_text("x"), {"checksums"}),
        (lambda f: next(f.glob("data/*")).unlink(), {"checksums"}),
        (lambda f: (next(f.glob("data/*")).write_text("x"), reseal(f)), {"rows"}),
        (lambda f: (next(f.glob("filmstrip/*")).unlink(), reseal(f)), {"rows"}),
        (lambda f: edit_first_row(f, duration_sec=9.0), {"rows"}),
        (lambda f: edit_first_row(f, attribution=""), {"rows", "provenance"}),
        (lambda f: edit_first_row(f, source_license="CC-BY-NC-4.0"), {"rows", "license"}),
        (lambda f: ((f / "LICENSES/MIT.txt").unlink(), reseal(f)), {"license"}),
    ],
)
def test_each_fault_is_found(built, spoil, checks):
    spoil(built.release)
    assert failed(built.release) == checks


@pytest.mark.parametrize(
    ("write", "check"), [(write_video, "metadata"), (lambda path: path.write_text("x"), "decode")]
)
def test_bad_media_is_found_even_under_the_right_checksum(built, tmp_path, write, check):
    folder = tmp_path / "out"
    built.run("export", NAME, "--to", folder)
    path = folder / built.rows()[0]["video"]
    write(path)
    edit_first_row(folder, video_sha256=hashlib.sha256(path.read_bytes()).hexdigest())
    assert failed(folder) == {check}


@needs_ffmpeg
@pytest.mark.parametrize("shift", [0, 1, -1, 30])
def test_ffmpeg_catches_a_cutter_that_is_off(studio, monkeypatch, shift):
    read_frames = cut.read_frames

    def off(footage, index, wanted):
        frames = read_frames(footage, index, [number + shift for number in wanted])
        return (one._replace(number=one.number - shift) for one in frames)

    monkeypatch.setattr(cut, "read_frames", off)
    studio.video("a.mp4", 70)
    studio.sheet("filename,start,end,answer", "a.mp4,1,3,yes").source(
        crop={"left": 10, "bottom": "10%"}
    ).until()
    findings = studio.run("verify", NAME, "--sources", "--json", status=int(bool(shift))).json()[
        "findings"
    ]
    assert (findings[-1]["check"], findings[-1]["level"]) == (
        "sources",
        "fail" if shift else "pass",
    )


@needs_ffmpeg
@needs_footage
def test_ffmpeg_confirms_every_awkward_file(studio):
    studio.source(path=str(FOOTAGE / "awkward"), window={"seconds": 0.5}, assume={"hands": "no"})
    studio.set(media={"max_side": 320}).until()
    assert (
        "For 25 clips, ffmpeg gives the published frames"
        in studio.run("verify", NAME, "--sources").out
    )


@needs_ffmpeg
def test_ffmpeg_confirms_turned_and_transparent_photos(studio):
    (studio.root / "videos").mkdir()
    for turn in range(1, 9):
        photo, exif = Image.fromarray(numbered(turn, seed=turn)), Image.Exif()
        exif[ExifTags.Base.Orientation] = turn
        photo.save(studio.root / f"videos/{turn}.jpg", exif=exif)
        photo.putalpha(Image.linear_gradient("L").resize(photo.size))
        photo.save(studio.root / f"videos/{turn}.png", exif=exif)
    studio.source(assume={"hands": "no"}).until()
    assert "For 16 clips, ffmpeg gives" in studio.run("verify", NAME, "--sources").out


def test_a_stale_release_is_said_to_be(built, tmp_path):
    assert "stale" not in built.run("verify", NAME).err
    built.sheet("filename,answer", "take0.mp4,no")
    assert "stale" in built.run("export", NAME, "--to", tmp_path / "out").err
