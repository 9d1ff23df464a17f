"""Questions about frames, twins and several clips show the right pictures and answers."""

import json
import re
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from tests.videos import number_of, numbers_in

DRAWER = {"question": "Which?", "options": ["opens", "closes"], "answer": "opens"}
POINT = {"filename": "a", "question": "Where?", "answer_type": "point", "at": 1.25}
BOX = POINT | {"answer_type": "box", "answer": [0.5, 0.25, 0.75, 0.5]}


@pytest.fixture
def two(studio):
    studio.video("a.mp4")
    studio.video("b.mp4", first=100)
    return studio.set(media={"frames": 2})


def built(studio, *rows, **settings):
    studio.ask(*rows, **settings).until()
    return {line["question"]: line for line in studio.questions()}


def picture(studio, clip_id):
    return Image.open(next((studio.prepared / "media" / clip_id).glob("filmstrip.*")))


def test_a_question_shows_its_clips_in_order_and_each_is_stored_once(two):
    lists = {"filename": ["b", "a", "a"], "start": [1, 0, 2.05], "end": [1.3, 0.2, 2.05]}
    alone = {"filename": "a", "start": 0, "end": 0.2, "question": "Alone?", "answer": "yes"}
    lines = built(two, DRAWER | lists, alone)
    first, second, still = lines["Which?"]["clip_ids"]
    assert numbers_in(two.medium({"clip_id": first})) == [110, 111, 112]
    assert second == lines["Alone?"]["clip_id"]
    assert number_of(picture(two, still)) == 20
    assert len(two.rows()) == len(two.ledger()) == 3
    assert len({line["group"] for line in lines.values()}) == 1


@pytest.mark.parametrize("excluded", ["b.mp4", "the second clip"])
def test_withdrawing_a_clip_takes_its_questions(two, excluded):
    rows = DRAWER | {"filename": ["a", "b"]}, {"filename": "a", "question": "Alone?", "answer": "3"}
    second = built(two, *rows)["Which?"]["clip_ids"][1]
    two.set(exclude=[excluded if "." in excluded else second], version="1.1.0")
    assert list(built(two, *rows)) == ["Alone?"]
    assert len(two.rows()) == 1


def test_excluding_one_twin_withdraws_both(two):
    rows = [
        DRAWER | {"filename": "a", "edit": edit, "question": f"{edit}?"} for edit in ("", "mirror")
    ]
    rows.append(DRAWER | {"filename": "b"})
    two.set(exclude=[built(two, *rows)["mirror?"]["clip_id"]], version="1.1.0")
    assert list(built(two, *rows)) == ["Which?"]


def test_times_follow_the_clip_and_its_reversal(two):
    rows = [
        {"filename": "a", "start": 1, "end": 3, "edit": edit, "question": f"{kind} {edit}".strip()}
        | {"answer_type": kind, "answer": answer}
        for edit in ("", "reverse")
        for kind, answer in (("moment", 1.5), ("span", [1.2, 1.7]))
    ]
    lines = built(two, *rows, tolerance=0.25)
    answers = {question: json.loads(line["answer"]) for question, line in lines.items()}
    assert answers == {
        "moment": 0.5, "moment reverse": 1.5, "span": [[0.2, 0.7]], "span reverse": [[1.3, 1.8]],
    }  # fmt: skip
    assert numbers_in(two.medium(lines["span reverse"])) == list(range(29, 9, -1))


def test_a_box_follows_pixels_crop_and_mirror(two):
    two.source(crop={"left": "25%"})
    rows = [
        BOX | {"question": f"{edit}?", "edit": edit, "answer": [64, 24, 80, 48]}
        for edit in ("", "mirror")
    ]
    lines = built(two, *rows, coordinates="pixels")
    assert json.loads(lines["?"]["answer"]) == pytest.approx([1 / 3, 0.25, 0.5, 0.5], abs=1e-3)
    assert json.loads(lines["mirror?"]["answer"]) == pytest.approx(
        [0.5, 0.25, 2 / 3, 0.5], abs=1e-3
    )
    assert lines["?"]["picture_size"] == [96, 96]


def test_the_frame_is_the_one_on_screen_at_that_moment(two):
    lines = built(two, BOX, BOX | {"question": "Mirrored?", "edit": "mirror"})
    assert number_of(picture(two, lines["Where?"]["clip_ids"][-1])) == 12
    assert number_of(ImageOps.mirror(picture(two, lines["Mirrored?"]["clip_ids"][-1]))) == 12


@pytest.mark.parametrize("answer_type", ["order", "several"])
def test_the_published_options_do_not_follow_the_answer(two, answer_type):
    steps = list("wxyz")
    row = {"filename": "a", "answer_type": answer_type}
    published = []
    for options in (steps, steps[::-1]):
        answer = options if answer_type == "order" else options[:2]
        rows = [row | {"question": f"{n}?", "options": options, "answer": answer} for n in range(9)]
        published.append({text: line["options"] for text, line in built(two, *rows).items()})
    assert published[0] == published[1]
    assert len(set(map(tuple, published[0].values()))) > 3


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (DRAWER | {"filename": ["a", "b"], "start": [0, 1, 2], "end": 3}, "lists 2"),
        (DRAWER | {"filename": ["a", "b"], "edit": "reverse"}, "its `edit` lists 1"),
        (DRAWER | {"filename": "a", "edit": "flip"}, "'flip' is no edit"),
        (BOX | {"at": ""}, "Give its time as `at`"),
        (BOX | {"at": 9}, "has no frame at 9"),
        (BOX | {"start": 2, "end": 3}, "is not between its start and end"),
        (BOX | {"answer": [10, 10, 50, 50]}, "add `coordinates: pixels`"),
        (BOX | {"answer_type": ""}, "`point` or `box`"),
        (POINT | {"answer_type": "moment", "at": "", "answer": 1}, "needs a tolerance"),
    ],
)
def test_a_row_that_cannot_be_placed_says_why(two, row, message):
    assert message in two.ask(row).run("fetch", "set", status=1).err


def test_the_examples_of_the_manual_are_read(two):
    page = (Path(__file__).parents[2] / "docs" / "answer-types.md").read_text()
    two.video("take0.mp4")
    two.video("take1.mp4")
    examples = re.findall(r"```csv\n(filename,.*?)```", page, re.DOTALL)
    assert len(examples) == 4
    for example in examples:
        two.write("questions.csv", example)
        two.set(tasks={}, questions={"file": "questions.csv"}).until()
        assert len(two.questions()) == example.count("\n") - 1


@pytest.mark.parametrize(("end", "level"), [(3, "warn"), (2, "pass")])
def test_the_audit_sees_when_a_task_tells_twins_apart(two, end, level):
    two.sheet("filename,answer", "a.mp4,yes", "b.mp4,no")
    rows = [DRAWER | {"filename": "a", "start": 0, "end": end, "edit": e} for e in ("", "reverse")]
    two.ask(*rows, beside_tasks=True).until("audit")
    assert [finding["level"] for finding in two.findings("twins")] == [level]
