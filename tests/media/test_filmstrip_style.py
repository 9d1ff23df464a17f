"""Gaps and numbers set tiles apart, and everything that reads tiles gets them clean."""

import io
import json

import numpy as np
import pytest
from PIL import Image

import clipset
from clipset.base.tiles import TileStyle, filmstrip, tiles_of
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.setup import Setup
from clipset.release.reader import Release
from tests.studio import NAME, contents


@pytest.mark.parametrize("seed", range(20))
def test_tiles_come_back_exactly(seed):
    rng = np.random.default_rng(seed)
    columns, rows, width, height, gap = rng.integers([1, 1, 2, 2, 0], [9, 9, 400, 30, 5]).tolist()
    style = TileStyle(2 * gap, bool(seed % 2))
    pixels = rng.integers(0, 256, (columns * rows, height, width, 3), np.uint8)
    strip = filmstrip(list(map(Image.fromarray, pixels)), columns, style)
    assert np.array_equal(tiles_of(strip, (columns, rows), style), pixels)


def pixels_of(data):
    return np.asarray(Image.open(io.BytesIO(data)), float)


def shown(studio, **options):
    example = next(iter(clipset.load(studio.release, **options)))
    pictures = [pixels_of(data) for _, data in example.media]
    return example.prompt, np.array(pictures)


def test_a_styled_release_shows_the_same_tiles(studio):
    studio.labelled(2).set(media={"frames": 0}).until()
    plain_files, (plain_prompt, plain) = contents(studio.prepared / "media"), shown(studio)
    tiles = shown(studio, modality="tiles")[1]
    assert "gap" not in plain_prompt + (studio.release / "release.json").read_text()
    assert "tile_gap" not in studio.workspace.dataset.media.model_dump()

    studio.set(media={"frames": 0, "tile_gap": 6, "tile_numbers": True}).until()
    prompt, strip = shown(studio)
    assert "white gaps" in prompt and "its number above it" in prompt
    assert strip.shape[1:3] == (plain.shape[1] + 12 + 60, plain.shape[2] + 12)
    assert json.loads((studio.release / "release.json").read_text())["format"] == 3
    assert "6 pixels apart" in studio.card()
    prompt, cut_out = shown(studio, modality="tiles")
    assert "number" not in prompt and np.abs(cut_out - tiles).mean() < 6
    assert shown(studio, modality="tiles", frames=2)[1].shape == (2, *tiles.shape[1:])
    release, setup = (
        Release(studio.release),
        Setup(modality="filmstrip", ablation="shuffled_frames"),
    )
    row, stored = next(iter(release.with_media(release.rows[:1], ["filmstrip"])))
    ((_, shuffled),) = Benchmark.of(release.info).media(row, stored, setup)
    moved = np.abs(pixels_of(shuffled) - pixels_of(stored[row["filmstrip"]]))
    assert moved[:16].max() < 60 < moved.max()
    studio.run("verify", NAME, "--sources")

    studio.set(media={"frames": 0, "tile_gap": 0}).until("prepare")
    assert contents(studio.prepared / "media").items() < plain_files.items()  # No report marker.
    assert "tile_gap" in studio.set(media={"tile_gap": 5}).run("fetch", NAME, status=2).err
