"""Grading places, orders, moments, twins and several clips. The graders are scripts."""

import json
import re

import httpx2
import pytest

from clipset.building.prepared import PreparedDataset
from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from clipset.grading.sheet import gradable
from clipset.records.question import question_id
from tests.grading.serving import read_csv, serving
from tests.studio import NAME

REGION = "[0.2, 0.2, 0.6, 0.6]"
STEPS = ["reach", "grasp", "lift"]
POINT = {"filename": "a", "question": "Point?", "answer_type": "point", "at": 1}
BOX = POINT | {"question": "Box?", "answer_type": "box"}
MOMENT = {"filename": "a", "question": "When?", "answer_type": "moment", "tolerance": 0.5}
ORDER = {"filename": "a", "question": "Order?", "answer_type": "order", "options": STEPS}
SEVERAL = ORDER | {"question": "Which?", "answer_type": "several"}
FORWARD = {"filename": "a", "question": "Forward?", "answer_type": "yes_no"}
PAIR = {"filename": ["a", "b"], "question": "Same?", "answer_type": "yes_no"}


def asking(studio, *rows, **settings):
    for name in "abc":
        studio.video(f"{name}.mp4")
    studio.set(media={"frames": 3}).ask(*({"answer": ""} | row for row in rows), **settings)
    studio.until("prepare")


def name_of(grading, question):
    """The wording, and then what tells this question from others that are worded alike."""
    first, *others = grading.prepared.clips_of(question)
    videos = [other.filename[0] for other in others if not other.is_still]
    return " ".join(filter(None, [question.question, first.edit, *videos]))


def vote(studio, grader, answers):
    grading = Grading.open(studio.workspace)
    graded = {
        q.question_id: answers[name_of(grading, q)]
        for q in grading.questions
        if name_of(grading, q) in answers
    }
    assert len(graded) == len(answers)
    grading.save(grading.grades(grader) if grader else grading.adjudicator(), Grade(graded))


def votes(studio, grader="g"):
    grading = Grading.open(studio.workspace)
    grades = grading.grades(grader)
    given = ((q, grades.answers.get(q.question_id)) for q in grading.questions)
    return {name_of(grading, question): answer for question, answer in given if answer}


def labels(studio):
    grading = Grading.open(studio.workspace)
    asked = gradable(grading.prepared)
    return {name_of(grading, a.question): a.winner.label.value for a in asked if a.winner}


def settle(studio, status=0):
    lenient = ("--min-agreement", 0, "--min-kappa", -1)
    return studio.run("agree", NAME, "--write", "--json", *lenient, status=status)


def test_answers_that_agree_settle_on_their_middle(studio):
    asking(studio, POINT, BOX, MOMENT, ORDER, SEVERAL)
    both = {"Which?": '["grasp", "lift"]', "Order?": json.dumps(STEPS)}
    vote(studio, "g", both | {"Point?": "[0.2, 0.2]", "Box?": "[0.1, 0.1, 0.5, 0.5]", "When?": "1"})
    second = {"Point?": "[0, 0, 0.3, 0.3]", "Box?": "[0.1, 0.2, 0.6, 0.5]", "When?": "1.5"}
    vote(studio, "h", both | second | {"Order?": json.dumps(STEPS[::-1])})
    measured = settle(studio).json()["questions"]
    assert measured["by_type"] == {"box": 1, "moment": 1, "order": 0, "point": 1, "several": 1}
    assert labels(studio) == both | {
        "Point?": "[0.0, 0.0, 0.3, 0.3]",
        "Box?": "[0.1, 0.15, 0.55, 0.5]",
        "When?": "1.25",
        "Order?": "unsettled",
    }
    studio.until()
    assert len(studio.questions()) == 4 and "behind" not in settle(studio).err


def test_the_chance_of_agreeing_on_an_order_is_that_of_its_permutations(studio):
    asking(studio, ORDER, ORDER | {"question": "Again?"})
    for grader, last in (("g", STEPS), ("h", STEPS[::-1])):
        vote(studio, grader, {"Order?": json.dumps(STEPS), "Again?": json.dumps(last)})
    assert settle(studio).json()["questions"]["kappa"] == pytest.approx((1 / 2 - 1 / 6) / (5 / 6))


def test_clicks_confirm_a_region_but_never_become_one(studio):
    asking(studio, POINT, POINT | {"question": "Stated?", "answer": [0, 0, 0.5, 0.5]})
    vote(studio, "g", {"Point?": "[0.2, 0.2]", "Stated?": "[0.1, 0.1]"})
    vote(studio, "h", {"Point?": "[0.21, 0.2]", "Stated?": "[0.4, 0.4]"})
    assert "no region for 1 question" in settle(studio).err
    assert labels(studio) == {"Point?": "unsettled", "Stated?": "[0.0, 0.0, 0.5, 0.5]"}
    with serving(studio, "--adjudicate") as url:
        session = httpx2.get(f"{url}/api/session").json()
        (clip,), (step,) = session["clips"], session["tasks"]
        for answer, status in (("[0.2, 0.2]", 400), ("[9, 9, 30, 30]", 400), ("0 0 .3 .3", 200)):
            body = {"clip_id": clip["id"], "answers": {step: answer}}
            headers = {"X-Page-Token": session["token"]}
            assert (
                httpx2.post(f"{url}/api/grades", json=body, headers=headers).status_code == status
            )
    assert "no region" not in settle(studio).err
    assert labels(studio)["Point?"] == "[0.0, 0.0, 0.3, 0.3]"


def test_each_twin_keeps_its_own_grade_and_note(studio):
    asking(studio, FORWARD, FORWARD | {"edit": "reverse"}, beside_tasks=True)
    given = {"Forward?": "yes", "Forward? reverse": "no"}
    by_hand = "filename,edit,question,answer\na,reverse,Forward?,no\na,,Forward?,yes"
    studio.write("labels/set/grades/h.csv", by_hand)
    assert votes(studio, "h") == given

    grading = Grading.open(studio.workspace)
    of_edit = {e.edit: e.clip_id for e in grading.prepared.entries if e.filename == "a.mp4"}
    hands = question_id(of_edit[None], "hands")
    notes = {hands: "plain", of_edit["reverse"]: "odd"}
    grading.save(grading.grades("g"), Grade({hands: "yes"}, notes=notes))
    vote(studio, "g", {"Forward?": "yes"})
    studio.run("agree", NAME, "--write", "--graders", "g")
    studio.video("a.mp4", seed=99)
    studio.run("accept", NAME)
    assert votes(studio) == labels(studio) == {"Forward?": "yes", "Is a hand visible?": "yes"}
    assert Grading.open(studio.workspace).grades("g").notes == notes


def test_nothing_served_tells_the_twins_apart(studio):
    asking(studio, FORWARD, FORWARD | {"edit": "reverse"}, FORWARD | {"edit": "mirror"})
    with serving(studio, "--grader", "g") as url:
        session = httpx2.get(f"{url}/api/session")
        clips = session.json()["clips"]
        details = {httpx2.get(f"{url}/api/clips/{clip['id']}").text for clip in clips}
    assert len(clips) == 3 and len(details) == 1
    assert not re.search("reverse|mirror|edit", session.text)


def test_a_grade_lapses_with_any_of_its_clips_until_that_one_is_accepted(studio):
    asking(studio, PAIR, PAIR | {"filename": ["a", "c"]})
    vote(studio, "g", {"Same? b": "yes"})
    settle(studio)
    assert read_csv(studio.workspace.grades / "g.csv")[0]["other_clips"] == "own/b.mp4 0 to 3"
    studio.video("b.mp4", seed=99)
    studio.until("prepare")
    studio.run("accept", NAME, "a.mp4")
    assert votes(studio) == labels(studio) == {}
    assert "first_asked" not in settle(studio).err
    studio.run("accept", NAME)
    assert votes(studio) == labels(studio) == {"Same? b": "yes"}

    studio.until()
    (question,) = studio.questions()
    traced = studio.run("trace", question["question_id"]).out
    assert re.search(r"Clip 1: .*a\.mp4.*Clip 2: .*b\.mp4", traced, re.DOTALL)
    assert "Same? = yes" in studio.run("trace", question["clip_ids"][1]).out


def test_a_drawn_box_lapses_with_the_crop(studio):
    asking(studio, BOX)
    vote(studio, "g", {"Box?": "[0.1, 0.1, 0.5, 0.5]"})
    studio.source(crop={"left": "25%"}).until("prepare")
    studio.run("accept", NAME)
    assert votes(studio) == {}


def test_a_question_that_lacks_a_clip_is_not_graded(studio):
    asking(studio, PAIR, FORWARD)
    grading = Grading.open(studio.workspace)
    without_b = [entry for entry in grading.prepared.entries if entry.filename != "b.mp4"]
    studio.workspace.ledger.write_text("".join(e.model_dump_json() + "\n" for e in without_b))
    grading = Grading(PreparedDataset.even_if_stale(studio.workspace))
    assert len(grading.to_grade()) == 1 == len(grading.unanswered())


def test_a_model_labels_all_but_points(studio, chat):
    asking(studio, POINT, BOX, PAIR)
    chat.script = lambda request: "[0.1, 0.2, 0.5, 0.6]" if "Box?" in str(request.json()) else "yes"
    said = studio.run("grade", NAME, "--model", "m", "--base-url", chat.base_url).err
    assert "not asked 1 `point` question" in said and len(chat.requests) == 2
    assert all("Clip 2:" in str(request.json()) for request in chat.requests)
    assert labels(studio) == {"Box?": "[0.1, 0.2, 0.5, 0.6]", "Same? b": "yes"}


def answer_each(page, actions):
    for _ in actions:
        page.wait_for_selector("#asking:not(.settling) #question:not(:empty)")
        asked = page.inner_text("#question")
        actions[asked]()
        page.keyboard.press("Enter")
        page.locator("#question", has_not_text=asked).wait_for()
    assert "All graded" in page.inner_text("#question")


def on_frame(page, x, y):
    """Where a fraction of the picture is on the screen, worked out from the image alone."""
    image = page.locator(".frame img")
    box, (width, height) = (
        image.bounding_box(),
        image.evaluate("i => [i.naturalWidth, i.naturalHeight]"),
    )
    scale = min(box["width"] / width, box["height"] / height)
    return (
        box["x"] + box["width"] / 2 + (x - 0.5) * width * scale,
        box["y"] + box["height"] / 2 + (y - 0.5) * height * scale,
    )


def test_every_control_in_the_browser(studio, page):
    second_step = MOMENT | {"filename": ["a", "b"]}
    asking(studio, POINT, BOX, second_step, ORDER, SEVERAL)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def drag():
        assert page.locator("figcaption").all_inner_texts() == ["Clip 1", "Clip 2"]
        page.mouse.move(*on_frame(page, 0.75, 0.5))
        page.mouse.down()
        page.mouse.move(*on_frame(page, -0.02, 0.25), steps=3)
        page.mouse.up()
        assert page.locator(".drawn polygon").count() == 1

    def order():
        press("l", "Enter")
        page.locator("#error", has_text="every option").wait_for()
        press("l", "r", "g", "l")

    def moment():
        page.click(".sheet img >> nth=1")
        press(".", "'", ".")
        assert page.inner_text("#time").startswith("Clip 2")
        press("m")

    with serving(studio, "--grader", "g") as url:
        page.goto(url)
        actions = {"Box?": drag, "Order?": order, "When?": moment}
        actions["Point?"] = lambda: page.mouse.click(*on_frame(page, 0.25, 0.75))
        actions["Which?"] = lambda: press("r", "l", "g", "r")
        answer_each(page, actions)
    assert {name: json.loads(answer) for name, answer in votes(studio).items()} == {
        "Point?": pytest.approx([0.25, 0.75], abs=0.005),
        "Box?": pytest.approx([0, 0.25, 0.75, 0.5], abs=0.005),
        "When? b": 1.6,
        "Order?": STEPS,
        "Which?": ["grasp", "lift"],
    }


def test_the_report_draws_the_truth_and_each_reply_on_the_frame(studio, page):
    asking(studio, POINT | {"answer": [0, 0, 0.5, 0.5]})
    studio.until()
    (question,) = studio.questions()
    replies = (
        json.dumps({"question_id": question["question_id"], "model": model, "response": response})
        for model, response in (("a", "(0.25, 0.25)"), ("b", "(0.75, 0.5)"), ("c", "no idea"))
    )
    studio.run("score", NAME, studio.write("r.jsonl", "\n".join(replies)), "--save", "--partial")
    studio.until()
    page.goto(f"{studio.workspace.report.as_uri()}#clip={question['clip_id']}")
    page.wait_for_selector(".marked img")
    assert page.locator(".lineup a").all_inner_texts() == ["Clip 1", "Clip 2"]
    assert page.locator(".overlay text").all_text_contents() == ["1", "2"]
    width, height = question["picture_size"]
    assert page.get_attribute(".miss circle", "cx") == f"{0.75 * width:g}"
    assert f"{width / 2:g},{height / 2:g}" in page.get_attribute(".truth polygon", "points")


def test_other_right_answers_go_with_the_answer_that_is_overruled(studio):
    asking(studio, {"filename": "a", "question": "Way?", "answer": "up", "alternatives": "upwards"})
    vote(studio, "g", {"Way?": "down"})
    settle(studio)
    studio.until()
    assert [(q["answer"], q["alternatives"]) for q in studio.questions()] == [("down", None)]


@pytest.mark.parametrize(
    ("mark", "label"),
    [
        ("[0.3, 0.3, 0.31, 0.315]", REGION),
        ("[0.3, 0.3, 0.4, 0.4]", REGION),
        ("[0.592, 0.3, 0.603, 0.31]", REGION),
        ("[0.8, 0.8, 0.81, 0.81]", "unsettled"),
        ("[0.7, 0.7, 0.9, 0.9]", "[0.7, 0.7, 0.9, 0.9]"),
    ],
)
def test_a_mark_inside_the_region_confirms_it_and_agree_names_what_it_overrules(
    studio, mark, label
):
    asking(studio, POINT | {"answer": REGION})
    vote(studio, "g", {"Point?": mark})
    said = settle(studio).err
    assert labels(studio) == {"Point?": label}
    assert (f"a.mp4 from 0.00 s: Point? '{REGION}' is now '{label}'" in said) == (label != REGION)


def test_a_ruling_may_make_a_region_smaller(studio):
    asking(studio, POINT | {"answer": REGION})
    vote(studio, "g", {"Point?": "[0.9, 0.9]"})
    vote(studio, None, {"Point?": "[0.3, 0.3, 0.4, 0.4]"})
    settle(studio)
    assert labels(studio) == {"Point?": "[0.3, 0.3, 0.4, 0.4]"}


def test_a_ruling_follows_the_picture_through_crops(studio):
    asking(studio, POINT | {"answer": REGION})
    vote(studio, "g", {"Point?": "[0.9, 0.9]"})
    vote(studio, None, {"Point?": "[0.75, 0.75, 1, 1]"})
    settle(studio)

    def label_with(**crop):
        studio.source(crop=crop).until("prepare")
        return labels(studio)["Point?"]

    assert label_with(left="50%") == "[0.5, 0.75, 1.0, 1.0]"
    assert label_with(right="50%") == "unsettled"
    assert label_with(top="50%") == "[0.75, 0.5, 1.0, 1.0]"
    vote(studio, "g", {"Point?": "[0.0, 0.5, 0.5, 1.0]"})
    settle(studio)
    assert label_with() == "[0.0, 0.75, 0.5, 1.0]"
    asking(studio, POINT | {"answer": "[0.1, 0.1, 0.2, 0.2]"})
    assert labels(studio) == {"Point?": "[0.1, 0.1, 0.2, 0.2]"}
