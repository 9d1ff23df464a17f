"""The answers of `motion` are read back from its pictures, and no frame gives one away."""

import json
from collections import Counter
from itertools import pairwise
from random import Random

import av
import numpy as np
import pytest
from PIL import Image

from clipset.sources.motion import KINDS, LAMPS


def disc_in(picture):
    """Its colour, and its angle in turns clockwise."""
    pixels = np.asarray(picture, float)
    near = {name: np.abs(pixels - rgb).sum(axis=2) < 70 for name, rgb in LAMPS.items()}
    colour = max(near, key=lambda name: near[name].sum())
    y, x = np.argwhere(near[colour]).mean(axis=0) - len(pixels) / 2
    return colour, np.arctan2(x, -y) / (2 * np.pi)


def test_the_pictures_bear_out_the_answers(studio):
    studio.set(tasks={}, sources={"drawn": {"type": "motion", "count": 3}}).until()
    questions = studio.questions()
    assert {one["answer_type"] for one in questions} == {"choice", "number", "span", "text"}
    assert studio.findings("pairs", "pass") and len(questions) == 10
    for one in questions:
        with av.open(str(studio.medium(one))) as video:
            colours, turns = zip(*(disc_in(f.to_image()) for f in video.decode()), strict=True)
        steps, named = np.diff(np.unwrap(turns, period=1)), one["question"].strip("?.").split()[-1]
        changes = [pair for pair in pairwise(colours) if pair[0] != pair[1]]
        if one["skill"] == "direction":
            assert (steps.sum() > 0) == (one["answer"] == "clockwise")
        elif one["skill"] == "count":
            assert round(abs(steps.sum())) == int(one["answer"])
        elif one["skill"] == "order":
            assert (named, one["answer"])[:: 1 if one["options"] else -1] in changes
        else:
            moving = np.flatnonzero(np.abs(steps) > 0.005) + 1
            assert np.allclose(
                [moving.min() / 12, moving.max() / 12], json.loads(one["answer"])[0], atol=0.1
            )


def test_no_frame_tells_how_many_laps():
    """The other questions are paired with the same frames in reverse."""
    for frame in (0, 20, 36, 71):
        scenes = [KINDS[0](Random(n), n) for n in range(4000)]
        seen = Counter((scene.laps, int(scene.disc(frame)[0] % 1 * 4)) for scene in scenes)
        assert len(seen) == 16 and max(seen.values()) < 1.4 * min(seen.values())


def test_the_answers_of_the_table_scenes_fit_their_pictures(studio):
    source = {"type": "motion", "scenes": "table", "count": 2}
    studio.set(tasks={}, sources={"drawn": source}, media={"frames": 2}).until()
    lines = studio.questions()
    kinds = {line["answer_type"] for line in lines}
    assert kinds == {"point", "box", "several", "order", "moment", "choice"}
    (order,) = (line for line in lines if line["answer_type"] == "order")
    movers = json.loads(order["answer"])
    for answer_type, colour in (("point", movers[0]), ("box", movers[-1])):
        (line,) = (
            line
            for line in lines
            if (line["answer_type"], line["clip_id"]) == (answer_type, order["clip_id"])
        )
        left, top, right, bottom = np.ravel(json.loads(line["answer"]))
        frame = Image.open(studio.medium({"clip_id": line["clip_ids"][-1]}, "filmstrip.jpg"))
        centre = frame.width * (left + right) / 2, frame.height * (top + bottom) / 2
        assert frame.getpixel(centre) == pytest.approx(LAMPS[colour], abs=20)
