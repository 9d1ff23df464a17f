"""The grading page in Chromium. No label is recorded that nobody meant."""

import pytest

from clipset.grading.review import dismiss, review_items
from clipset.grading.session import Grading
from tests.grading.serving import at, read_csv, serving
from tests.studio import NAME, TASKS


@pytest.fixture
def three(studio):
    for number in range(3):
        studio.video(f"take{number}.mp4")
    studio.set(media={"frames": 3}).until("prepare")
    return studio


def grades(studio, name="a"):
    return read_csv(studio.root / f"labels/set/grades/{name}.csv")


def too_small_to_tap(page):
    return page.locator("button:visible, select:visible").evaluate_all(
        "all => all.filter(b => Math.min(b.offsetWidth, b.offsetHeight) < 44).map(b => b.outerHTML)"
    )


def test_a_double_click_answers_once_and_a_note_is_kept(three, page):
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        page.fill("#note", "a paw?")
        page.dblclick("#choices button >> nth=0", delay=120)
        at(page, "Clip 2")
        page.fill("#note", "skipped")
        page.click("#skip")
        at(page, "Clip 3")
        page.keyboard.press(";")
        assert page.locator("#clips button").all_inner_texts() == [
            "1: done, noted",
            "2: skipped, noted",
            "3: to do",
        ]
        page.click("#clips button >> nth=1")
        at(page, "Clip 2")
    assert [(row["hands"], row["note"]) for row in grades(three)] == [
        ("yes", "a paw?"),
        ("", "skipped"),
    ]


def test_a_digit_answers_itself_and_a_tab_outlives_a_restart(three, page):
    three.set(tasks={"hands": {"question": "How many?", "choices": ["0", "1", "2"]}}).until(
        "prepare"
    )
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        at(page, "Clip 1")
    with serving(three, "--grader", "a") as again:
        page.keyboard.press("1")
        at(page, "Clip 2")
    assert again == url and grades(three)[0]["hands"] == "1"
    three.set(tasks={"hands": {"question": "How many feet?", "choices": ["0", "1", "2"]}}).until(
        "prepare"
    )
    with serving(three, "--grader", "a"):
        page.keyboard.press("2")
        page.locator("#error", has_text="Reload").wait_for()
    assert len(grades(three)) == 1


def test_a_double_tap_or_a_held_key_answers_once(three, page):
    with serving(three, "--grader", "a") as url:
        page.clock.install()
        page.goto(url)
        at(page, "Clip 1")
        page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
        page.keyboard.press("y")
        at(page, "Clip 2")
        for key in "ynu":
            page.clock.run_for(300)
            page.keyboard.press(key)
        page.clock.run_for(500)
        page.keyboard.down("n")
        at(page, "Clip 3")
        page.clock.run_for(500)
        page.keyboard.down("n")
        page.keyboard.press("u")
        page.locator("#question", has_text="All graded").wait_for()
    assert sorted(row["hands"] for row in grades(three)) == ["no", "unclear", "yes"]


def test_a_stopped_server_is_named_and_waited_for(three, page):
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        at(page, "Clip 1")
        page.keyboard.press("ArrowRight")
        at(page, "Clip 2")
    page.keyboard.press("ArrowLeft")
    page.locator("#error", has_text="The server does not answer").wait_for()
    with serving(three, "--grader", "a"):
        at(page, "Clip 1")
        assert page.is_hidden("#error") and page.is_enabled("#choices button >> nth=0")


def test_a_mark_keeps_the_other_end_and_the_span_loops(three, page):
    three.ask(
        {"filename": "take0", "question": "When?", "answer": "", "answer_type": "span"}
    ).until("prepare")
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        page.click(".sheet img >> nth=1")
        for before, after in [
            ("[[0.5, 2.5]]", "0.5 to 1.6"),
            ("[[0, 0.2], [1, 2]]", "[[0,0.2],[1,1.6]]"),
            ("0:01.2", "1.2 to 1.6"),
        ]:
            page.fill("#typed", before)
            page.keyboard.press("Escape")
            page.keyboard.press("]")
            assert page.input_value("#typed") == after
        page.keyboard.press(" ")
        returns = """video => new Promise((resolve) => {
            const times = [];
            video.onseeking = () => times.push(video.currentTime) > 2 && resolve(times.slice(1));
        })"""
        assert page.locator("video").evaluate(returns) == pytest.approx([1.2, 1.2], abs=0.05)
        page.keyboard.press("=")
        page.wait_for_function("() => document.querySelector('video').ended")


def test_missing_media_takes_no_answer(three, page):
    with serving(three, "--grader", "a") as url:
        for line in three.ledger():
            three.medium(line).unlink()
        page.goto(url)
        page.locator("#error", has_text="missing").wait_for()
        page.keyboard.press("y")
        page.keyboard.press("ArrowRight")
        at(page, "Clip 2")
    assert not three.workspace.grades.exists()


def test_the_player_marks_a_span_by_keys(three, page):
    three.ask(
        {"filename": "take0", "question": "When?", "answer": "", "answer_type": "span"}
    ).until("prepare")
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        page.click("video")
        page.click(".sheet img >> nth=1")
        assert page.inner_text("#time") == "1.50 / 3.00 s"
        for key in ",,[...]-":
            page.keyboard.press(key)
        assert page.input_value("#typed") == "1.3 to 1.7"
        assert page.locator("video").evaluate("video => [video.playbackRate, video.loop]") == [
            0.5,
            True,
        ]
        page.keyboard.press("Enter")
        page.locator("#question", has_text="All graded").wait_for()
    assert grades(three, "a")[0]["answer"] == "[[1.3, 1.7]]"


def test_on_a_phone_the_clip_and_answers_fit_and_an_adjudicator_sees_notes(three, page):
    three.write("labels/set/grades/a.csv", "filename,hands,note\ntake0.mp4,yes,<i>a thumb</i>")
    three.write("labels/set/grades/b.csv", "filename,hands\ntake0.mp4,no")
    page.set_viewport_size({"width": 375, "height": 667})
    with serving(three, "--adjudicate") as url:
        page.goto(url)
        at(page, "Clip 1")
        assert page.inner_text("#notes") == "<i>a thumb</i>"
        box = page.locator("#moves").bounding_box()
        assert box["y"] + box["height"] < 667 and page.evaluate("document.body.scrollWidth") <= 375
        assert too_small_to_tap(page) == []


def grade(studio, name, *answers):
    rows = "".join(f"\ntake{n}.mp4,{answer}" for n, answer in enumerate(answers))
    studio.write(f"labels/set/{name}.csv", f"filename,hands{rows}")


def test_grades_lapse_with_their_question_and_rulings_with_their_votes(three):
    grade(three, "grades/a", "yes", "no", "yes"), grade(three, "grades/b", "no", "no", "yes")
    grade(three, "adjudicated", "yes", "yes")
    three.run("agree", NAME, "--write", status=1)
    three.until()
    assert {row["answer"] for row in three.rows()} == {"yes"}
    grade(three, "grades/a", "no", "no", "yes")
    said = three.run("agree", NAME).err
    assert "1 ruling not counted" in said and "behind the grades on 1 clip" in said
    assert "behind the grades" in three.until("audit").out
    three.set(tasks={"hands": TASKS["hands"] | {"question": "A foot?"}}).until("prepare")
    assert three.run("agree", NAME, "--json", status=1).json()["hands"]["n"] == 0
    assert "The label of 3 clips was graded before the question" in three.until("audit", 1).out
    three.run("grade", NAME, "--new-round")
    assert len(list(three.root.glob("labels/set/rounds/1/**/*.csv"))) == 3
    assert "takes two graders" in three.run("agree", NAME, status=2).err


def test_the_gate_is_for_people_and_an_unfinished_one_is_named(three):
    three.set(model_graders=["bot"]).until("prepare")
    grade(three, "grades/Zoe\u0308", "yes", "no", "yes"), grade(three, "grades/zo\u00eb", "yes")
    grade(three, "grades/ben", "yes", "no"), grade(three, "grades/bot", "no", "yes", "no")
    outcome = three.run("agree", NAME, "--write", "--json")
    assert len(outcome.json()["hands"]["graders"]) == 2
    assert (
        "ben has not finished: 2 of 3" in outcome.err
        and "1 waiting for a second grade" in outcome.err
    )


def test_a_flag_that_is_set_while_the_server_is_down_is_saved_later(three, page):
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        at(page, "Clip 1")
    page.keyboard.type("!6")
    page.keyboard.type("all black")
    page.locator("#error", has_text="does not answer").wait_for()
    with serving(three, "--grader", "a"):
        page.locator("#error").wait_for(state="hidden")
        page.keyboard.press("Enter")
        page.keyboard.press("ArrowRight")
        at(page, "Clip 2")
    [item] = review_items(three.workspace)
    assert item.reasons == ["a (broken): all black"]
    dismiss(Grading.open(three.workspace), item)
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        page.locator("#notes", has_text="keeps this").wait_for()
        assert page.inner_text("#count") == "0 of 3 graded"


def test_a_box_on_a_phone_is_on_screen_and_outlives_a_scroll_and_backspace(studio, page):
    studio.video("a.mp4")
    boxes = [{"filename": "a.mp4", "question": f"Box {n}.", "at": 1, "answer": ""} for n in "ab"]
    studio.ask(*boxes, answer_type="box").until("prepare")
    page.set_viewport_size({"width": 375, "height": 600})
    with serving(studio, "--grader", "a") as url:
        page.goto(url)
        at(page, "question 1")
        for part in ("#question", ".overlay", "#send"):
            box = page.locator(part).bounding_box()
            assert box["y"] + box["height"] <= 600, part
        frame = page.locator(".overlay").bounding_box()
        x, y = frame["x"] + frame["width"] / 2, frame["y"] + frame["height"] / 2
        touch = page.context.new_cdp_session(page)

        def drag(across, down):
            for kind, points in (
                ("Start", [(x, y)]),
                ("Move", [(x + across, y + down)]),
                ("End", []),
            ):
                spots = [{"x": left, "y": top} for left, top in points]
                touch.send(
                    "Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": spots}
                )

        drag(40, 40)
        drawn = page.input_value("#typed")
        drag(20, -60)
        page.keyboard.press("ArrowRight")
        at(page, "question 2")
        page.keyboard.press("Backspace")
        at(page, "question 1")
        page.keyboard.press("Backspace")
        assert drawn and page.input_value("#typed") == drawn


def test_any_question_can_loop_a_part_of_its_clip(three, page):
    with serving(three, "--grader", "a") as url:
        page.goto(url)
        at(page, "Clip 1")
        page.fill("#seek", "10")
        page.keyboard.type("*....*")
        times = page.evaluate(
            """async () => {
                const seen = [], video = document.querySelector("video");
                while (seen.filter((time, n) => time < seen[n - 1]).length < 2) {
                    await new Promise(requestAnimationFrame);
                    seen.push(video.currentTime);
                }
                return seen;
            }"""
        )
        assert 1 <= min(times) < max(times) < 2.5
