"""How often the audit finds shortcuts planted in real frames, and how often it cries wolf."""

import io
import os
from pathlib import Path
from random import Random

import av
import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFilter, ImageOps

from benchmarks.measuring import table
from clipset.base.tiles import encoded
from clipset.checks.probes.inspection import stats_of
from clipset.checks.probes.looks import looks_of
from clipset.checks.probes.pictures import coarsened, picture_numbers
from clipset.checks.shortcuts import judge

FOOTAGE = Path(os.environ.get("FOOTAGE", Path(__file__).parents[2] / "shared/footage"))
SIZE, CLIPS = (320, 180), 60
PLANTED_SETS, CLEAN_SETS = 20, 100


def drawn(paint):
    def plant(picture, rng):
        paint(ImageDraw.Draw(picture, "RGBA"), rng)
        return picture

    return plant


def tinted(picture, rng=None, by=(1.25, 1, 0.8)):
    return Image.fromarray((np.asarray(picture) * by).clip(0, 255).astype(np.uint8))


def brighter(picture, rng=None):
    return picture.point(lambda level: min(255, level + 60))


def an_object(picture, rng):
    x, y = rng.randrange(20, 300), rng.randrange(20, 160)
    ImageDraw.Draw(picture).ellipse((x - 18, y - 14, x + 18, y + 14), (230, 60, 40), "black")
    return picture


MARKS = {
    "a timestamp": drawn(
        lambda d, rng: d.text(
            (6, 164), f"2024-05-{rng.randint(10, 28)} 12:{rng.randint(10, 59)}", "white"
        )
    ),
    "a 6-pixel dot": drawn(lambda d, _: d.ellipse((300, 10, 306, 16), "red")),
    "a grey logo": drawn(lambda d, _: d.rectangle((20, 20, 44, 36), (128, 128, 128))),
    "a faint watermark": drawn(
        lambda d, _: d.text((110, 76), "SAMPLE", (255, 255, 255, 70), font_size=28)
    ),
    "a 2-pixel border": drawn(lambda d, _: d.rectangle((0, 0, 319, 179), outline="black", width=2)),
    "black bars": lambda picture, _: ImageOps.pad(picture.resize((320, 156)), SIZE),
    "a hair on the lens": drawn(lambda d, _: d.line((200, 40, 215, 90), (20, 20, 20))),
    "a colour cast": tinted,
    "brighter": brighter,
    "out of focus": lambda picture, _: picture.filter(ImageFilter.GaussianBlur(3)),
    "washed out": lambda picture, _: ImageEnhance.Color(picture).enhance(0.25),
}


def run(inputs: Path, scratch: Path) -> None:
    if not FOOTAGE.is_dir():
        raise SystemExit("Set FOOTAGE to a folder with real videos in clips/ and scenes/.")
    videos = _videos()
    kinds = [
        (kind, PLANTED_SETS) for kind in (*MARKS, "the scene", "one of two casts, but not both")
    ]
    kinds += [("nothing", CLEAN_SETS), ("an object, anywhere", CLEAN_SETS // 2)]
    rows = (
        [kind, sets, f"{sum(warns(videos, kind, seed) for seed in range(sets)) / sets:.0%}"]
        for kind, sets in kinds
    )
    table(f"Warnings at {CLIPS} clips", ["The label goes with", "Sets", "Warned"], rows)


def warns(videos, kind, seed):
    """A clip is a random crop of three frames. A mark is on 29 of the 30 yes clips."""
    rng = Random(f"{kind}{seed}")
    scenes = rng.sample(videos, 10)
    labels, looks, stats, sizes = ["yes", "no"] * (CLIPS // 2), [], [], []
    for number, label in enumerate(labels):
        frames = scenes[number % 10] if kind == "the scene" else rng.choice(videos)
        tiles = _cropped(frames, rng, 0.9 if kind == "the scene" else 0.6)
        plants = [MARKS[kind]] if kind in MARKS and label == "yes" and number else []
        if kind.startswith("an object") and label == "yes":
            plants = [an_object]
        elif kind.startswith("one of"):
            warm = rng.random() < 0.5
            plants = [tinted] * warm + [lambda p, _: tinted(p, by=(0.8, 1.2, 0.8))] * (
                warm != (label == "yes")
            )
        for plant in plants:
            tiles = [plant(tile, Random(f"{seed}:{number}")) for tile in tiles]
        jpegs = [encoded(tile, "JPEG", quality=80) for tile in tiles]
        tiles = [Image.open(io.BytesIO(jpeg)) for jpeg in jpegs]
        looks.append(looks_of(tiles))
        stats.append(stats_of(tiles, looks[-1], 0))
        sizes.append(sum(map(len, jpegs)))
    maps = np.array([one.maps for one in looks])
    measured = picture_numbers(stats, maps) | {"file size": sizes}
    numbers = coarsened(measured, [f"{seed}:{number}" for number in range(CLIPS)])
    groups = list(map(str, range(CLIPS)))
    return (
        judge("label", labels, groups, {"source": ["one"] * CLIPS}, numbers, maps=maps).level
        == "warn"
    )


def _videos():
    found = []
    for path in sorted([*FOOTAGE.glob("clips/*.mp4"), *FOOTAGE.glob("scenes/*.m*")]):
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            step = max(1, round(stream.average_rate))
            frames = (frame for n, frame in enumerate(container.decode(stream)) if n % step == 0)
            found.append([frame.to_image(width=480, height=270) for frame in frames])
    return [frames for frames in found if len(frames) >= 3]


def _cropped(frames, rng, least):
    share, start = rng.uniform(least, 1), rng.randrange(len(frames) - 2)
    left, top = (rng.uniform(0, side * (1 - share)) for side in (480, 270))
    box = (left, top, left + 480 * share, top + 270 * share)
    return [frame.resize(SIZE, Image.BILINEAR, box) for frame in frames[start : start + 3]]
