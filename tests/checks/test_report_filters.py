"""The report's search, its outcomes of replies, its bookmarks and its verdict."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

from tests.studio import NAME


@pytest.fixture
def scenes(studio):
    studio.video("a7.mp4"), studio.video("b.mp4")
    rows = [
        {"filename": "a7.mp4" if n < 3 else "b.mp4", "split": "test" if n < 3 else "train"}
        | {"question": f"Is scene {n} at 7?", "answer": "yes", "scene": scene}
        for n, scene in enumerate(["7", "17", "7 b", "70"])
    ]
    studio.ask(*rows, tags=["scene"]).until()
    asked = sorted(studio.questions(), key=lambda question: question["question"])
    said = [{"response": "no"}, {"response": "unclear"}, {"error": "timed out"}]
    lines = [
        {"question_id": question["question_id"], "model": "lynx"} | reply
        for question, reply in zip(asked, said, strict=False)
    ]
    replies = studio.write("r.jsonl", "\n".join(map(json.dumps, lines)))
    studio.run("score", NAME, replies, "--save", "--partial")
    studio.until()
    return studio


def test_a_tag_a_split_a_source_and_a_model_are_found_exactly(scenes, page):
    page.goto(scenes.workspace.report.as_uri() + "#view=questions")
    searches = {"scene: 7": 1, "Scene:7 b": 1, "scene: 9": 0, "split: test": 3, "source: own": 4}
    for typed, found in (searches | {"split: test scene: 17 at": 1, "lynx": 3}).items():
        page.fill("#search", typed)
        assert page.locator("#questions article").count() == found, typed
    listed = page.inner_text("#questions")
    assert all(f"lynx: {word}" in listed for word in ("wrong", "abstained", "failed call"))


def test_a_bookmark_stays_on_its_finding_and_a_failed_build_ends_the_verdict(scenes, page):
    scenes.video("b.mp4", pictures=lambda _: np.zeros((96, 128, 3), np.uint8))
    scenes.run("accept", NAME)
    scenes.until()
    page.goto(scenes.workspace.report.as_uri())
    page.locator(".finding button:visible").last.click()
    named = page.inner_text("#finding option:checked").partition(":")[0]
    bookmark = page.url
    shutil.copy(scenes.root / "videos/b.mp4", scenes.root / "videos/c.mp4")
    rows = (scenes.root / "questions.jsonl").read_text()
    scenes.write("questions.jsonl", rows + rows.splitlines()[-1].replace("b.mp4", "c.mp4"))
    scenes.until()
    page.goto("about:blank"), page.goto(bookmark)
    assert page.inner_text("#finding option:checked").startswith(f"{named}:")
    scenes.set(version="one").run("build", status=2)
    assert "A build has failed since" in (scenes.prepared / "report.html").read_text()


def test_our_own_words_are_no_leak_and_a_real_one_names_its_place(studio):
    studio.labelled(2).until("prepare")
    for grader in "ab":
        rows = "filename,answer,note\ntake0.mp4,yes,2 people\ntake1.mp4,no,2 people agreed\n"
        studio.write(f"labels/set/grades/{grader}.csv", rows)
    studio.run("agree", NAME, "--write")
    studio.until()
    assert "2 people" in studio.card()
    studio.ask({"filename": "take0.mp4", "question": "Is take1.mp4 here?", "answer": "no"})
    studio.until("audit", status=1)
    assert "The questions, at q" in studio.findings("leaks", "fail")[0]["message"]


def test_a_preview_draws_a_box(studio):
    studio.video("a.mp4")
    box = {"filename": "a.mp4", "question": "Box it.", "answer": [0.2, 0.4, 0.8, 0.9]}
    studio.ask(box | {"start": 1, "end": 1}, answer_type="box").until()
    studio.run("preview", NAME, "--index", 0, "--out", "p.png")
    picture = Image.open(studio.root / "p.png")
    red, green, blue = picture.getpixel((14 + 450, 14 + round(0.4 * 675) + 3))
    assert min(red, green) > 200 and blue < 80
