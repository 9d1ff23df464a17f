import json
import random
from dataclasses import replace

import pytest

from clipset.answers import Posed, regions
from clipset.answers.coordinates import CONVENTIONS
from clipset.answers.place import BOX, POINT

ELBOW = "[[0, 0], [1, 0], [1, 0.2], [0.2, 0.2], [0.2, 1], [0, 1]]"


def posed(kind, answer=None, coordinates="xy1"):
    return Posed(answer_type=kind, answer=answer, coordinates=coordinates, picture_size=(800, 400))


@pytest.mark.parametrize(
    ("coordinates", "reply"),
    [
        ("yx1000", '```json\n[\n  {"point": [750, 250], "label": "cup 2"}\n]\n```'),
        ("xy1000", '```json\n[{"time": 1.0, "point_2d": [250, 750], "label": "cup"}]\n```'),
        ("xy1000", "<|object_ref_start|>cup<|object_ref_end|><|box_start|>(200,700),(300,800)"),
        ("xy1000", "<ref>the cup</ref><box>[[200, 700, 300, 800]]</box>"),
        ("xy1000", '<points coords="1 1 250 750">cup</points>'),
        ("xy1000", 'Counting the <points coords="1 1 010 020;9 2 250 750 3 100 100">cups</points>'),
        ("xy100", ' <point x="25.0" y="75.0" alt="the 2 cups">the 2 cups</point>'),
        ("xy100", '<points x1="25.0" y1="75.0" x2="30.0" y2="40.0" alt="cups">cups</points>'),
        ("xy100", '<answer><point x="25" y="75" alt="cup">cup</point></answer>'),
        ("pixels", '<points x1="200" y1="300" alt="cup">cup</points>'),
        ("pixels", "The image has a size of (800, 400). The cup is at (200, 300)."),
        ("pixels", "click(200px, 300px)"),
        ("yx1000", '{"x": 250, "y": 750}'),
        ("xy1", "<loc0768><loc0256> cup"),
        ("xy1", "<answer>0.25, 0.75</answer>"),
        ("xy1", "<answer>.25 .75</answer>"),
        ("xy1", "[(0.25, 0.75), (0.3, 0.7)]"),
        ("xy1", "In the range [0, 1], the cup is at x = 0.25, y = 0.75."),
        ("xy1", "The x-coordinate is 0.25. The y-coordinate is 0.75."),
        ("xy1", "**x:** 0.25\n**y:** 0.75"),
        ("xy1", "It is at (25%, 75%)."),
        ("xy1", "It is not at (0.9, 0.9) but at (0.25, 0.75)."),
        ("xy1", "The plate is at (0.5, 0.5). Therefore the cup is at (0.25, 0.75)."),
        ("xy1", "<think>(0.1, 0.1)?</think>The answer is \\boxed{(0.25, 0.75)}"),
        ("xy1", "The point is \\( (0.25,\\ 0.75) \\)"),
    ],
)
def test_points_are_read_in_each_syntax(coordinates, reply):
    assert POINT.parse(reply, posed("point", None, coordinates)).value == "[0.25, 0.75]"


@pytest.mark.parametrize(
    ("coordinates", "reply"),
    [
        ("yx1000", '```json\n[{"box_2d": [250, 125, 750, 500], "label": "cup"}]\n```'),
        ("xy1000", "<|box_start|>(125,250),(500,750)<|box_end|><|im_end|>"),
        ("xy1000", "<|box_start|>(125, 250), (500, 750)<|box_end|>"),
        ("xy1000", "the cup(125,250),(500,750)"),
        ("pixels", '[\n\t{"bbox_2d": [100, 100, 400, 300]},\n\t{"bbox_2d": [1, 1, 4, 3]}\n]'),
        ("xy1000", "the cup[[125, 250, 500, 750]]"),
        ("xy1", "<loc0256><loc0128><loc0768><loc0512> cup ; <loc0001><loc0001><loc0009><loc0009>"),
        ("xy1", '{"x_min": 0.125, "y_min": 0.25, "x_max": 0.5, "y_max": 0.75}'),
        ("pixels", '{"x": 100, "y": 100, "width": 300, "height": 200}'),
        ("xy1", "Left: 0.125, top: 0.25, right: 0.5, bottom: 0.75"),
        ("xy1", "It runs from (0.125, 0.25) to (0.5, 0.75)."),
        ("xy1", "<answer>0.125 0.25 0.5 0.75</answer>"),
    ],
)
def test_boxes_are_read_in_each_syntax(coordinates, reply):
    assert BOX.parse(reply, posed("box", None, coordinates)).value == "[0.125, 0.25, 0.5, 0.75]"


@pytest.mark.parametrize(
    "reply",
    ["", "There are none.", "[x, y]", "0.5", "[1, 2, 3]", "(0.1, 0.1) or (0.9, 0.9)", "[nan, 1]"],
)
def test_a_reply_without_one_place_is_unreadable(reply):
    assert POINT.parse(reply, posed("point")).value is None


def test_no_reply_breaks_the_reading():
    parts = ['<points coords="', "<loc0001>", "x=", "y=", "(", ")", "[", "]", ",", ";", " ", "."]
    parts += ["1", "999999", "-", "%", "px", '"', "w:", "h:", "\t"]
    rng = random.Random(0)
    for _ in range(2000):
        reply = "".join(rng.choices(parts, k=rng.randint(1, 16)))
        for kind, name in ((POINT, "point"), (BOX, "box")):
            question = posed(name, "[0.1, 0.1, 0.11, 0.11]")
            assert kind.mark(kind.parse(reply, question).value, question).right in (True, False)


def test_the_scale_is_never_taken_from_the_numbers():
    question = posed("point", "[0.2, 0.7, 0.3, 0.8]")
    parsed = POINT.parse("[250, 750]", question)
    assert (parsed.value, parsed.is_off_scale) == (None, True)


@pytest.mark.parametrize("coordinates", CONVENTIONS)
def test_the_target_is_right_in_every_convention(coordinates):
    small = "[0.301, 0.7, 0.305, 0.703]"
    for kind, name, answer in (
        (POINT, "point", ELBOW),
        (POINT, "point", small),
        (BOX, "box", small),
    ):
        question = posed(name, answer, coordinates)
        assert kind.mark(kind.parse(kind.target(question), question).value, question).right
    others = {BOX.instruction(replace(question, coordinates=other)) for other in CONVENTIONS}
    assert len(others) == len(CONVENTIONS)


def test_a_point_is_right_inside_its_region_or_on_its_edge():
    question = posed("point", f"[{ELBOW}, [0.8, 0.8, 0.9, 0.9]]")
    spots = {"[0.1, 0.9]": True, "[0.5, 0.5]": False, "[0.85, 0.9]": True, "[0.6, 0.2]": True}
    assert {spot: POINT.mark(spot, question).right for spot in spots} == spots
    assert POINT.chance(question) == pytest.approx(0.37)
    assert POINT.chance(posed("point", "[[0, 0, 0.5, 1], [0.25, 0, 0.75, 1]]")) == pytest.approx(
        0.75
    )


def test_a_box_is_right_from_an_iou_of_a_half():
    question = posed("box", "[0.1, 0.1, 0.7, 0.3]")
    assert BOX.mark("[0.1, 0.1, 0.4, 0.3]", question) == (True, {"box_iou": pytest.approx(0.5)})
    assert not BOX.mark("[0.1, 0.1, 0.399, 0.3]", question).right


@pytest.mark.parametrize(
    "answer", ["[0.25, 0.25, 0.75, 0.75]", "[0, 0, 1, 1]", "[0, 0.1, 0.3, 0.9]"]
)
def test_the_chance_of_a_box_matches_a_simulation(answer):
    rng, (truth,) = random.Random(0), regions.shapes_of(answer)
    boxes = (regions.box_around((rng.random(), rng.random()) for _ in "ab") for _ in range(20_000))
    hits = sum(regions.box_overlap(box, truth) >= 0.5 for box in boxes)
    assert BOX.chance(posed("box", answer)) == pytest.approx(hits / 20_000, rel=0.25)


def test_a_region_follows_a_crop_and_a_mirror():
    def right_half_mirrored(x, y):
        return 1 - (x - 0.5) * 2, y

    assert BOX.in_picture("[0.25, 0, 0.75, 0.5]", right_half_mirrored) == "[0.5, 0.0, 1.0, 0.5]"
    cut = POINT.in_picture("[[0, 0], [1, 0], [0, 1]]", right_half_mirrored)
    assert sorted(json.loads(cut)) == [[0, 0], [1, 0], [1, 0.5]]
    with pytest.raises(ValueError, match="outside the published picture"):
        BOX.in_picture("[0, 0, 0.5, 1]", right_half_mirrored)
    with pytest.raises(ValueError, match="is one point"):
        POINT.in_picture("[0.6, 0.5]", right_half_mirrored)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("[0.5, 0.5, 0.2, 0.2]", "box_format: xywh"),
        ("[-1, 0, 1, 1]", "negative"),
        ("[[0, 0], [1, 1], [2, 2]]", "no area"),
        ("[0, 0, NaN, 1]", "not a region"),
        ("the cup", "not a region"),
    ],
)
def test_a_bad_region_is_refused_with_its_cause(typed, cause):
    with pytest.raises(ValueError, match=cause):
        POINT.label(typed, posed("point"))


def test_graders_agree_by_overlap_or_by_a_click_inside():
    assert POINT.agree("[0.1, 0.1]", ELBOW)
    assert not POINT.agree(ELBOW, "[0.5, 0.5]")
    assert POINT.agree("[0, 0, 0.5, 0.5]", "[0.1, 0, 0.5, 0.5]")
    assert not POINT.agree("[0, 0, 0.5, 0.5]", "[0.4, 0, 0.9, 0.5]")
