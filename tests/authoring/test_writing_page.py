"""The writing page in Chromium. What is saved is what the author saw, and nothing is lost."""

import json
import re
from contextlib import contextmanager

import pytest

from clipset.questions.written import WrittenFile
from tests.studio import NAME

HEADER = "filename,start,end,question,answer_type,answer,made_how,made_by"


@pytest.fixture
def two(studio):
    """Two videos of 30 frames."""
    studio.video("take0.mp4"), studio.video("take1.mp4")
    return studio.set(tasks={})


@contextmanager
def writing(studio, page=None):
    with studio.start("write", NAME, "--author", "ana") as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())
            assert address, server.stderr.read()
            if page:
                page.goto(address[0])
                settled(page)
            yield
        finally:
            server.kill()


def settled(page):
    page.locator("#screen:not(.stale) .pane").first.wait_for()
    page.locator("#ticks i").first.wait_for()


def shows(page, selector, words):
    page.locator(selector, has_text=words).first.wait_for()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def word(page, type_letters, question):
    page.keyboard.type(f"t{type_letters}\n{question}\n")


def save(page):
    page.keyboard.press("Enter")
    shows(page, "#status", "Saved")


def rows(studio):
    return list(WrittenFile(studio.workspace.written).rows().values())


def go_to_frame(page, frame):
    page.click("#strip", position={"x": 1, "y": 9})
    press(page, *"." * frame)
    shows(page, "#footage-time", f"frame {frame},")


def test_a_clip_is_marked_to_the_frame_and_asked_about_with_its_twin(two, page):
    with writing(two, page):
        go_to_frame(page, 5)
        press(page, "i", ">", "o")
        shows(page, "#shown", "frames 5 to 15")
        word(page, "c", "Does it <b>open</b>?")
        page.keyboard.type("<img src=x>\nit swings wide open on both of its hinges\nno")
        press(page, "Tab", "2")
        shows(page, "#warnings", "long")
        shows(page, "#prompt", "Does it <b>open</b>?")
        page.keyboard.type("w1gskill: direction")
        press(page, "Escape")
        save(page)
        assert page.locator("#rows button").count() == 2
        assert "direction" in page.inner_text("#counts")
        assert not page.locator("#set :is(b, img)").count()
    own, twin = rows(two)
    assert [(float(c.start), float(c.end), c.edit) for c in own.clips + twin.clips] == [
        (0.5, 1.6, ""),
        (0.5, 1.6, "reverse"),
    ]
    assert own.answer.startswith("it swings") and twin.answer == "<img src=x>"
    assert own.pair == twin.pair != "" and twin.tags == {"skill": "direction"}


def test_a_span_between_the_samples_is_pointed_out_and_stays_on_its_event(two, page):
    with writing(two, page):
        word(page, "sp", "When?")
        press(page, "s")
        shows(page, "#sampled", "A model gets this frame")
        page.click("#samples", position={"x": 1, "y": 9})
        press(page, *"." * 6, "[", ".", "]")
        shows(page, "#gaps.missed", "falls between")
        go_to_frame(page, 5)
        press(page, "i", *"....", "o")
        settled(page)
        assert page.input_value("#typed") == "[0.1, 0.3]"
        assert not page.locator(".missed").count()
        save(page)
    assert re.findall(r"[\d.]+\d", rows(two)[0].answer)[0] == "0.6"


def test_a_box_on_a_chosen_frame_and_a_second_clip(two, page):
    with writing(two, page):
        word(page, "b", "Box the cup.")
        page.locator("#screen:not(.stale) .overlay").wait_for()
        page.click("#samples", position={"x": 1, "y": 9})
        press(page, *"...m")
        settled(page)
        box = page.locator(".overlay").bounding_box()
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        page.mouse.move(*middle), page.mouse.down()
        page.mouse.move(middle[0] + 30, middle[1] + 30), page.mouse.up()
        save(page)
        page.keyboard.type("atake1\n")
        shows(page, "#shown", "Clip 2: take1")
        word(page, "y", "The same cup?")
        press(page, "2", "Enter")
        shows(page, "#total", "2 questions")
    boxed, compared = rows(two)
    assert float(boxed.at) == pytest.approx(0.3, abs=0.01)
    assert json.loads(boxed.answer)[:2] == pytest.approx([0.5, 0.5], abs=0.01)
    assert [clip.filename for clip in compared.clips] == ["take0.mp4", "take1.mp4"]
    assert compared.answer == "no"


def test_typed_work_outlasts_a_reload_and_a_stopped_server(two, page):
    with writing(two, page):
        word(page, "n", "How many?")
        press(page, "4")
        page.reload()
        settled(page)
        assert page.input_value("#typed") == "4"
    press(page, "Enter")
    shows(page, "#error", "does not answer")
    assert rows(two) == []
    with writing(two):
        page.locator("#error").wait_for(state="hidden")
        save(page)
    assert [(row.question, row.answer) for row in rows(two)] == [("How many?", "4")]


def test_drafts_are_reviewed_with_one_key_each_on_a_narrow_screen(two, page):
    drafts = "".join(f"\ntake0.mp4,0,2,Draft {n}?,yes_no,yes,drafted,a-model" for n in range(3))
    two.write(f"labels/{NAME}/written.csv", HEADER + drafts)
    page.set_viewport_size({"width": 375, "height": 667})
    with writing(two, page):
        for number, key in enumerate("ryd"):
            press(page, key)
            shows(page, "#prompt", f"Draft {number}?")
            settled(page)
        assert page.evaluate("document.body.scrollWidth") <= 375
        page.keyboard.type("e\n2\n")
        shows(page, "#status", "Nothing is left")
    assert [(row.review_status, row.answer) for row in rows(two)] == [
        ("accepted", "yes"),
        ("rejected", "yes"),
        ("accepted", "no"),
    ]


def test_edit_copy_delete_and_undo(two, page):
    two.write(f"labels/{NAME}/written.csv", f"{HEADER}\ntake0.mp4,0,2,Red?,yes_no,yes,written,ana")
    with writing(two, page):
        press(page, "j")
        shows(page, "#heading", "Saved question")
        press(page, "2")
        # The browser's question about discarding the change is answered with no.
        press(page, "n")
        shows(page, "#heading", "not saved yet")
        save(page)
        page.keyboard.type("vtake1\n")
        shows(page, "#shown", "take1")
        press(page, "c")
        shows(page, "#status", "copy")
        press(page, "1")
        save(page)
        press(page, "j")
        shows(page, "#heading", "Saved question")
        press(page, "d")
        shows(page, "#total", "1 question")
        press(page, "u")
        shows(page, "#total", "2 questions")
    assert [(row.clips[0].filename, row.answer) for row in rows(two)] == [
        ("take0.mp4", "no"),
        ("take1.mp4", "yes"),
    ]


def test_a_box_goes_when_its_frame_is_trimmed_away(two, page):
    with writing(two, page):
        word(page, "b", "Box the cup.")
        page.locator("#screen:not(.stale) .overlay").wait_for()
        page.fill("#typed", "[0.1, 0.1, 0.5, 0.5]")
        go_to_frame(page, 2)
        press(page, "i")
        shows(page, "#shown", "frames 2 to")
        assert page.input_value("#typed") == "[0.1, 0.1, 0.5, 0.5]"
        go_to_frame(page, 9)
        press(page, "o")
        shows(page, "#shown", "frames 2 to 9")
        assert page.input_value("#typed") == ""


def test_a_copy_on_another_clip_has_no_right_answers(two, page):
    with writing(two, page):
        word(page, "te", "Which way?")
        page.fill("#typed", "up")
        page.fill("#alternatives", "upwards")
        page.focus("#typed")
        save(page)
        press(page, "Escape", "c")
        shows(page, "#status", "This is a copy")
        assert page.input_value("#alternatives") == ""


def hold_saves(page):
    held = []
    page.route("**/api/save*", lambda route: held.append(route))
    return held


def test_keys_typed_during_a_save_are_the_next_questions(two, page):
    with writing(two, page):
        held = hold_saves(page)
        word(page, "y", "Is it open?")
        page.keyboard.type("1\nqIs it out of its box, dude?\n2\n")
        assert page.inner_text("#status") == "Saving…" and not rows(two)
        held[0].continue_()
        page.unroute("**/api/save*")
        shows(page, "#status", "Saved: Is it out")
    first, second = rows(two)
    assert (first.answer, second.question, second.answer) == (
        "yes",
        "Is it out of its box, dude?",
        "no",
    )
    assert first.clips == second.clips


def test_a_refused_question_waits_behind_the_next_and_outlives_a_reload(two, page):
    with writing(two, page):
        held = hold_saves(page)
        word(page, "te", "What is it?")
        page.keyboard.type("unclear\nqAnd now")
        page.wait_for_timeout(50)
        held[0].continue_()
        shows(page, "#error", "would not be released")
        assert page.input_value("#wording") == "And now"
        page.reload()
        page.once("dialog", lambda dialog: dialog.accept())
        page.click("#unsent")
        page.wait_for_function("wording.value === 'What is it?'")
    assert not rows(two)


def test_a_stray_undo_is_brought_back_after_other_work_and_tags_do_not_leak(two, page):
    with writing(two, page):
        word(page, "y", "One?")
        page.keyboard.type("1gskill: a")
        press(page, "Escape")
        save(page)
        press(page, "u")
        shows(page, "#status", "Taken back")
        page.fill("#tags", "")
        press(page, "Escape")
        word(page, "y", "Two?")
        press(page, "1")
        save(page)
        press(page, "b")
        shows(page, "#status", "Brought back")
        page.click("#rows button:has-text('One?')")
        shows(page, "#heading", "Saved question")
        press(page, "n")
        shows(page, "#heading", "New question")
        assert page.input_value("#tags") == ""
    assert sorted(row.question for row in rows(two)) == ["One?", "Two?"]


def test_the_arrows_ask_before_they_discard_an_answer(two, page):
    asked = []
    page.on("dialog", lambda dialog: (asked.append(dialog.message), dialog.dismiss()))
    with writing(two.source(window={"seconds": 1}), page):
        word(page, "y", "One?")
        press(page, "1", "ArrowRight")
        assert len(asked) == 1 and "1 of 2" in page.inner_text("#place")
        save(page)
    assert rows(two)[0].answer == "yes"


def test_an_edit_warns_of_its_grades_and_a_tall_frame_gets_the_room(studio, page):
    studio.video("tall.mp4", size=(108, 192))
    studio.set(tasks={}).write(
        "labels/set/written.csv", f"{HEADER}\ntall.mp4,0,2,Open?,yes_no,yes,written,ana\n"
    )
    studio.write(
        "labels/set/grades/bo.csv", "filename,start,end,question,answer\ntall.mp4,0,2,Open?,no\n"
    )
    studio.until("prepare")
    page.set_viewport_size({"width": 1366, "height": 650})
    with writing(studio, page):
        press(page, "j")
        shows(page, "#heading", "Saved question")
        page.fill("#wording", "Is it open?")
        for control in ("#graded", "#mends"):
            assert page.locator(control).bounding_box()["y"] < 560
        page.check("#mends")
        assert page.is_hidden("#graded")
        page.select_option("#type", "box")
        page.locator(".frame img").wait_for()
        assert page.locator(".frame img").bounding_box()["height"] * 108 / 192 > 290
