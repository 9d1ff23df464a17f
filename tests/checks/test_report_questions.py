"""The report works by question. One small project, with a withheld split, serves every test."""

import json

import pytest

from clipset.base.workers import Pool
from clipset.checks import report_data
from clipset.checks.audit import gather
from tests.studio import NAME, Studio

CUP, DOOR, LAMP = "Which cup falls?", "Which door opens?", "Which lamp is <b>lit</b>?"
LONG = "An okapi comes first. " + "Then I think for a while. " * 60 + "Answer: red"
RIGHT, WRONG = "Answer: red", "Answer: teal"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    def row(video, question, skill, answer="red"):
        cells = {"video": video, "question": question, "answer": answer, "skill": skill}
        return cells | {"options": ["red", "teal"]}

    def replies(model, said, **setup):
        ids = {q["question"]: q["question_id"] for q in studio.questions()}
        return [
            json.dumps({"question_id": ids[text], "model": model, "response": reply, **setup})
            for text, reply in zip((CUP, DOOR, LAMP), said, strict=True)
        ]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLIPSET_ID_KEY", "the key of the tests")
        studio = Studio(tmp_path_factory.mktemp("report"))
        studio.video("take0.mp4", 10), studio.video("take1.mp4", 10)
        studio.ask(
            row("take0.mp4", CUP, "physics"),
            row("take0.mp4", DOOR, "order"),
            row("take1.mp4", LAMP, "order"),
            row("take1.mp4", "Unanswered?", "open", answer=None),
            tags=["skill"],
        ).set(withhold=["test"], media={"frames": 2}).until()
        lines = [
            *replies("a", [LONG, WRONG, RIGHT], modality="frames"),
            *replies("a", [WRONG, WRONG, RIGHT], modality="filmstrip"),
            *replies("b", [RIGHT, WRONG, RIGHT], modality="frames"),
            *replies("b", [WRONG, RIGHT, WRONG], modality="frames", ablation="text_only"),
        ]
        studio.run("score", NAME, studio.write("r.jsonl", "\n".join(lines)), "--save")
        studio.write(
            "labels/set/grades/ben.csv",
            f"filename,question,answer,flag,note\ntake1,Unanswered?,,ambiguous,\ntake1,{LAMP},,,dim\n",
        )
        studio.until("audit")
        yield studio


def listed(page):
    return set(page.locator("#questions article > div > strong").all_inner_texts())


def test_filters_and_search_apply_to_the_question(built, page):
    page.goto(built.workspace.report.as_uri())
    assert "physics" not in page.inner_text("#gallery")
    page.click("[data-view=questions]")
    assert listed(page) == {CUP, DOOR, LAMP, "Unanswered?"}
    for control, option, expected in (
        ("#label", "skill: order", {DOOR, LAMP}),
        ("#label", "unlabelled", {"Unanswered?"}),
        ("#replies", "wrong for a [frames]", {DOOR}),
        ("#replies", "wrong for a [filmstrip]", {CUP, DOOR}),
        ("#replies", "right for b [frames, text_only]", {DOOR}),
        ("#replies", "all against the label", {DOOR}),
        ("#review", "flagged by a grader", {"Unanswered?"}),
        ("#review", "has a note", {LAMP}),
        ("#review", "suspect label", {DOOR}),
    ):
        page.select_option(control, label=option)
        assert listed(page) == expected, option
        page.select_option(control, "")
    door = next(q["question_id"] for q in built.questions() if q["question"] == DOOR)
    for words, expected in (
        ("FALLS  which", {CUP}),
        ("order take1 teal", {LAMP}),
        ("okapi", {CUP}),
        (door, {DOOR}),
        ("cup door", set()),
    ):
        page.fill("#search", words)
        assert listed(page) == expected, words
    page.fill("#search", "")
    page.select_option("#sort", "difficulty")
    assert DOOR in page.locator("#questions article").first.inner_text()

    # The first clip has a question with this tag, and another that this run got wrong.
    page.select_option("#label", "skill: physics")
    page.select_option("#replies", "wrong:a [frames]")
    page.click("[data-view=clips]")
    assert page.inner_text("#shown") == "No clip matches"
    page.select_option("#label", "skill: order")
    page.reload()
    page.click("#gallery figure")
    page.wait_for_selector("#others")
    assert page.locator("#detail section h3").all_inner_texts() == [DOOR]


def test_a_warning_shows_its_questions_and_a_long_reply_opens_whole(built, page):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto(built.workspace.report.as_uri())
    page.click(".finding:has-text('regrade') button")
    assert listed(page) == {DOOR}
    page.click("[data-review=remark]")
    assert listed(page) == {"Unanswered?", LAMP}
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.locator("#questions article", has_text="Unanswered?").press("Enter")
    page.wait_for_selector("#detail section")
    assert "Flag by ben: ambiguous" in page.inner_text("#detail")
    page.goto(built.workspace.report.as_uri())
    page.click("[data-view=questions]")
    page.locator("#questions article", has_text=CUP).press("Enter")
    page.wait_for_selector("#detail section")
    assert "okapi" not in page.inner_text("#detail")
    page.click(".said summary")
    assert LONG in page.inner_text("#detail")


def test_replies_that_outgrow_the_page_keep_their_end_and_say_so(built, monkeypatch):
    monkeypatch.setattr(report_data, "ROOM_FOR_REPLIES", 1000)
    data = report_data.question_data(gather(built.workspace, Pool()))
    cut = report_data.CUT_SHORT + LONG[-400:]
    assert set(data["replies"]["said"]["values"]) == {RIGHT, WRONG, cut}
