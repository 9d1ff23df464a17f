"""A photo is one picture, alone or beside video."""

import io
import shutil

import pyarrow.parquet as pq
import pytest
from PIL import Image

from clipset.evaluate.examples import Selection
from clipset.evaluate.setup import Options
from clipset.release.reader import Release
from tests.studio import NAME, read_lines
from tests.videos import number_of, numbered

SIZE = (640, 480)


def build(studio, videos):
    (studio.root / "videos").mkdir()
    for number in range(videos):
        studio.video(f"{number}.mp4")
    for number in range(3):
        Image.fromarray(numbered(77, SIZE, seed=number)).save(studio.root / f"videos/p{number}.png")
    studio.source(assume={"hands": "no"}).until()
    return {row["clip_id"] for name, row in studio.by_file().items() if name.endswith(".png")}


@pytest.mark.parametrize("videos", [0, 1])
def test_every_setup_shows_the_photo_once(studio, videos):
    photos = build(studio, videos)
    for modality in ("filmstrip", "frames", "tiles", "video"):
        selection = Selection(Release(studio.release), Options.parse(modality=modality))
        assert ("single_frame" in selection.ablations()) == bool(videos)
        examples = list(selection.examples(["single_frame", "shuffled_frames"]))
        assert len(examples) == 3 * (3 + videos)
        for example in examples:
            assert ("video clip" in example.prompt) == (example.clip_id not in photos)
            if example.clip_id in photos:
                ((_, picture),) = example.media
                assert Image.open(io.BytesIO(picture)).size == SIZE and number_of(picture) == 77
    assert ("1 clip and 3 photos" if videos else ": 3 photos. ") in studio.card()
    assert ("equal tiles" in studio.card()) == bool(videos)
    assert not studio.findings("blank", "warn")
    studio.run("verify", NAME, *(["--sources"] if shutil.which("ffmpeg") else []))


def test_other_harnesses_get_the_photo(studio):
    build(studio, 1)
    inputs = pq.read_table(studio.release / "eval/test-0000.parquet")["input"].to_pylist()
    assert inputs.count("Is a hand visible?") == 3
    studio.run("env", NAME, "--for", "inspect", "--to", "task")
    for modality, pictures in (("frames", 12), ("filmstrip", 1), ("video", 1)):
        samples = read_lines(studio.root / f"task/samples-{modality}.jsonl")
        shown = sorted(("video clip" in one["prompt"], len(one["media"])) for one in samples)
        assert shown == [(False, 1)] * 3 + [(True, pictures)]
