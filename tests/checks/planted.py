"""Footage with a shortcut planted in it."""

import numpy as np
from PIL import Image

CLIPS = 40


def build(studio, change, scene_of=lambda number: number, frames=1):
    def pictures(number):
        coarse = np.random.default_rng(scene_of(number)).integers(50, 200, (5, 6, 3), np.uint8)
        pixels = np.array(Image.fromarray(coarse).resize((128, 96)))
        pixels += np.random.default_rng(number).integers(0, 9, pixels.shape, np.uint8)
        change(pixels, number)
        return lambda _: pixels

    for number in range(CLIPS):
        studio.video(f"{number}.mp4", 2, pictures=pictures(number))
    studio.sheet("filename,answer", *(f"{n}.mp4,{'no' if n % 2 else 'yes'}" for n in range(CLIPS)))
    studio.set(media={"frames": frames, "filmstrip": "2x1", "video": False}).until("audit")
    (finding,) = studio.findings("shortcuts")
    return finding


def stamp(on):
    def change(pixels, number):
        if on(number):
            pixels[84:90, 110:122] = 255

    return change
