import io
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageChops

from clipset.puzzles import FAMILIES, TIERS, change, count, navigate, select
from clipset.puzzles.canvas import MARGIN, centre_of
from clipset.puzzles.dealing import deal
from clipset.puzzles.scene import SHIFTED, USUAL, Scene, Thing
from clipset.puzzles.solver import solve
from clipset.records import SPLITS

LOOKS = {"test": USUAL, "ood": SHIFTED}


def pictured(family, split):
    for dealt in deal(b"seed", split, 40):
        if dealt.family == family:
            yield dealt, Image.open(io.BytesIO(dealt.png()))


def colours_in(image, centre, side, look):
    x, y = centre
    reach = side / 2 - 2
    box = image.crop((round(x - reach), round(y - reach), round(x + reach), round(y + reach)))
    areas = {colour: area for area, colour in box.getcolors(side * side)}
    return {name: areas.get(colour, 0) for name, colour in look.colours.items()}


@settings(max_examples=25)
@given(st.binary(min_size=1, max_size=32), st.sampled_from(SPLITS))
def test_the_solver_finds_each_answer_from_any_seed(seed, split):
    for dealt in deal(seed, split, 20):
        assert solve(dealt.scene.question, dealt.scene) == dealt.answer


def test_the_solver_on_scenes_worked_out_by_hand():
    things = (
        Thing(0, "cross", "pink", "small"),
        Thing(2, "ring", "pink"),
        Thing(5, "cross", "green"),
    )
    scene = Scene("", (3, 3), things, walls=(1, 4))
    route = "What is the least number of moves from the {} to the {}?".format
    assert solve("How many crosses are there?", scene) == "2"
    assert solve("How many large pink shapes are there?", scene) == "1"
    assert solve("Which cells hold pink shapes other than rings?", scene) == "1"
    assert solve(route("pink cross", "pink ring"), scene) == "6"
    assert solve(route("pink cross", "pink ring"), replace(scene, walls=(1, 4, 7))) is None
    assert solve(route("cross", "pink ring"), scene) is None
    assert solve(change.QUESTION, replace(scene, after=things[:2])) == "6"
    assert solve(change.QUESTION, replace(scene, after=things[:1])) is None


def test_a_seed_draws_what_this_revision_always_drew():
    assert [dealt.answer for dealt in deal(b"seed", "test", 10)] == [
        "CKN9",
        "5",
        "3,5,6",
        "6",
        "5",
        "3HCYX",
        "4",
        "2,4,6,7",
        "4",
        "12",
    ]


def test_a_split_is_deterministic_and_grows_at_its_end():
    short, long = list(deal(b"a", "test", 25)), list(deal(b"a", "test", 50))
    assert long[:25] == short
    assert [one.png() for one in short[:5]] == [one.png() for one in long[:5]]
    assert not {one.digest for one in long} & {one.digest for one in deal(b"b", "test", 50)}


def test_no_scene_is_in_two_splits_even_from_one_seed():
    digests = [one.digest for split in SPLITS for one in deal(b"same", split, 200)]
    assert len(set(digests)) == 800


@pytest.mark.parametrize("total", [1, 7, 20, 33, 100])
def test_counts_are_spread_evenly(total):
    dealt = list(deal(b"seed", "test", total))
    cells, families = Counter((d.family, d.tier) for d in dealt), Counter(d.family for d in dealt)
    assert np.ptp([cells[name, tier] for name in FAMILIES for tier in TIERS]) <= 1
    assert np.ptp([families[name] for name in FAMILIES]) <= 1


@pytest.mark.parametrize("family", FAMILIES)
def test_chance_is_how_often_two_picks_agree(family):
    rng, module = Random(0), FAMILIES[family]
    for tier in TIERS:
        picks = Counter(module.pick(rng, tier) for _ in range(4000))
        agreeing = sum(n * (n - 1) for n in picks.values()) / (4000 * 3999)
        assert agreeing == pytest.approx(module.chance(tier), rel=0.1, abs=2e-5)


@pytest.mark.parametrize("look", LOOKS.values())
def test_colours_differ_in_lightness_too(look):
    greys = sorted(
        Image.new("RGB", (1, 1), c).convert("L").getpixel((0, 0)) for c in look.colours.values()
    )
    assert min(lighter - darker for darker, lighter in pairwise(greys)) >= 20


def test_ood_shares_no_colour_shape_or_layout():
    assert not USUAL.colours.keys() & SHIFTED.colours.keys()
    assert not set(USUAL.shapes) & set(SHIFTED.shapes)
    for usual, shifted in zip(deal(b"a", "test", 20), deal(b"a", "ood", 20), strict=True):
        if usual.family != "glyphs":
            assert usual.scene.grid != shifted.scene.grid
            assert {thing.shape for thing in shifted.scene.things} <= set(SHIFTED.shapes)


def test_both_sizes_are_on_show_wherever_size_is_asked_about():
    scenes = [one.scene for one in deal(b"seed", "test", 400)]
    asking = [s for s in scenes if "small" in s.question or "large" in s.question]
    assert len(asking) == 60
    assert all({thing.size for thing in scene.things} == {"small", "large"} for scene in asking)


@pytest.mark.parametrize("split", LOOKS)
@pytest.mark.parametrize("family", ["count", "select"])
def test_each_thing_is_drawn_in_its_own_cell_and_colour(family, split):
    look = LOOKS[split]
    for dealt, image in pictured(family, split):
        grid = dealt.scene.grid
        side = select.SIDE if family == "select" else count.WIDTH // max(grid)
        wanted = {thing.cell: thing.colour for thing in dealt.scene.things}
        for cell in range(grid[0] * grid[1]):
            areas = colours_in(image, centre_of(cell, (MARGIN, MARGIN), grid, side), side, look)
            # Outlines and numbers are black too, so black counts only where nothing else does.
            shown = [name for name, area in areas.items() if area > 40]
            shown = [name for name in shown if name != "black"] or shown
            assert shown == ([wanted[cell]] if cell in wanted else [])


@pytest.mark.parametrize("split", LOOKS)
def test_the_two_grids_differ_only_in_the_answers_cell(split):
    for dealt, image in pictured("change", split):
        width, height = (cells * change.SIDE for cells in dealt.scene.grid)
        first = image.crop((MARGIN, MARGIN, MARGIN + width, MARGIN + height))
        right, bottom = image.width - MARGIN, image.height - MARGIN
        second = image.crop((right - width, bottom - height, right, bottom))
        difference = ImageChops.difference(first, second).convert("L").point(lambda v: v > 24)
        left, top, right, bottom = difference.getbbox()
        corners = {
            y // change.SIDE * dealt.scene.grid[0] + x // change.SIDE + 1
            for x, y in ((left, top), (right - 1, bottom - 1))
        }
        assert corners == {int(dealt.answer)}
        assert np.count_nonzero(difference) > 80


@pytest.mark.parametrize("split", LOOKS)
def test_the_walls_that_are_drawn_are_the_scenes(split):
    for dealt, image in pictured("navigate", split):
        grid = dealt.scene.grid
        side = navigate.WIDTH // max(grid)
        grey = [
            cell
            for cell in range(grid[0] * grid[1])
            if image.getpixel(centre_of(cell, (MARGIN, MARGIN), grid, side)) == LOOKS[split].faint
        ]
        assert tuple(grey) == dealt.scene.walls


@pytest.mark.parametrize("split", LOOKS)
def test_glyphs_stand_apart_and_inside_the_picture(split):
    for dealt, image in pictured("glyphs", split):
        inked = (np.asarray(image) == LOOKS[split].ink).all(axis=2)
        columns = np.flatnonzero(inked.any(axis=0))
        assert 1 + np.count_nonzero(np.diff(columns) > 3) == len(dealt.answer)
        assert not inked[[0, -1]].any()
