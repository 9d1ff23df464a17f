"""Flags and notes reach the owner, and never a release. The names stand for people."""

import pytest

from clipset.grading import review
from clipset.grading.grades import Grade
from clipset.grading.page import assign
from clipset.grading.review import dismiss, drop, review_items
from clipset.grading.session import Grading
from clipset.questions.written import Shown
from tests.grading.serving import MOOD, at, read_csv, serving
from tests.questions.rows import row, save
from tests.studio import NAME, TASKS, contents

DRAFT = {"made_how": "drafted", "made_by": "some-model"}


@pytest.fixture
def asked(studio):
    """One clip, with two questions by ana and a draft."""
    studio.video("take0.mp4")
    studio.set(tasks={}, media={"frames": 2})
    save(studio, row("One?"), row("Two?"), row("Draft?", **DRAFT))
    studio.until("prepare")
    return studio


def sheet(studio, name, *rows):
    lines = ["filename,question,answer,flag,note", *(f"take0,{cells}" for cells in rows)]
    studio.write(f"labels/set/grades/{name}.csv", "\n".join(lines))


def queue(studio):
    return [(item.kind, item.text, *item.reasons) for item in review_items(studio.workspace)]


def test_the_queue_lists_flags_notes_and_drafts_even_while_the_dataset_is_stale(asked):
    sheet(asked, "ben", "One?,a,,dark", "Two?,,Ambiguous,which cup?")
    sheet(asked, "al", "Two?,,,all black", ",,broken,")
    sheet(asked, "cy", "Two?,b,unanswerable,")
    asked.video("take1.mp4")
    save(asked, row("New?", clips=[{"filename": "take1.mp4"}]))
    assert queue(asked) == [
        ("flag", "", "al (broken): all black"),
        ("flag", "Two?", "ben (ambiguous): which cup?", "cy (unanswerable)"),
        ("note", "One?", "ben: dark"),
        ("draft", "Draft?", "Drafted by some-model"),
    ]
    assert [bool(item.handle) for item in review_items(asked.workspace)] == [0, 1, 1, 1]


def test_a_decision_clears_an_item_until_someone_says_more(asked):
    sheet(asked, "ben", "One?,a,broken,", "Two?,,ambiguous,a private remark")
    one, two, _ = sorted(review_items(asked.workspace), key=lambda i: (i.kind != "flag", i.text))
    grading = Grading.open(asked.workspace)
    dismiss(grading, one), drop(grading, two)
    assert [text for _, text, *_ in queue(asked)] == ["Draft?"]
    asked.until()
    assert [line["question"] for line in asked.questions()] == ["One?"]
    assert "1 was rejected in review." in asked.card()
    sheet(asked, "cy", "One?,,,it is broken")
    assert queue(asked)[0] == ("flag", "One?", "ben (broken)", "cy: it is broken")


def test_each_task_has_its_own_flag_and_note_even_one_called_flag(studio):
    studio.video("take0.mp4")
    studio.set(tasks=TASKS | {"flag": MOOD["mood"]}, media={"frames": 2}).until("prepare")
    studio.write("labels/set/grades/a.csv", "filename,hands,note\ntake0.mp4,yes,an old note")
    grading = Grading.open(studio.workspace)
    hands, flag = (question.question_id for question in grading.questions)
    flags = {flag: "ambiguous", grading.questions[0].clip_id: "broken"}
    grading.save(grading.grades("a"), Grade({flag: "calm"}, flags=flags))
    grading.save(grading.grades("a"), Grade(notes={flag: "=asleep"}))
    saved = grading.grades("a")
    assert (saved.answers, saved.flags) == ({hands: "yes", flag: "calm"}, flags)
    assert saved.notes == {hands: "an old note", flag: "=asleep"}
    assert read_csv(studio.workspace.grades / "a.csv")[-1]["grader_flag"] == "broken"
    grading.save(grading.grades("a"), Grade(flags=dict.fromkeys(flags, "")))
    assert [kind for kind, *_ in queue(studio)] == ["note", "note"]


def test_remarks_reach_agree_the_audit_and_the_report_but_no_release(asked):
    sheet(asked, "ben", "One?,a,,", "Two?,a,ambiguous,<b>zebra</b> crossing")
    sheet(asked, "dee", "One?,,,okapi in view", "Two?,,perhaps,")
    sheet(asked, "eve", ",,broken,")
    alone = asked.run("agree", NAME, status=2)
    assert "ben (ambiguous): <b>zebra</b>" in alone.out and "takes two graders" in alone.err
    assert "dee has given no answers" in alone.err and "as a flag: 'perhaps'" in alone.err

    sheet(asked, "cy", "One?,b,,", "Two?,a,,")
    assert "0.00 s  One?" in asked.run("agree", NAME, status=1).out
    report = asked.run("agree", NAME, "--json", status=1).json()["questions"]
    assert (report["graders"], report["unfinished"]) == (["ben", "cy"], {})
    assert list(report["wordings"].values()) == ["One?"]
    assert [(flag["question"], flag["flag"]) for flag in report["flags"]] == [
        ("Two?", "ambiguous"),
        (None, "broken"),
    ]
    assert [(note["question"], note["grader"]) for note in report["notes"]] == [("One?", "dee")]

    unflagged = asked.video("take1.mp4").name
    save(asked, row("Three?").model_copy(update={"clips": [Shown(filename=unflagged)]}))
    asked.until()
    assert {finding["level"]: finding["message"] for finding in asked.findings("flags")} == {
        "warn": "Graders have flagged 1 question and 1 whole clip (flags: 1 ambiguous, 1 broken). "
        "That is not released without a review.",
        "pass": "Graders have left notes on 1 question.",
    }
    assert "<td>&lt;b&gt;zebra&lt;/b&gt; crossing" in asked.workspace.report.read_text()
    public = b"".join((contents(asked.release) | contents(asked.root / "cards")).values())
    assert b"zebra" not in public and b"okapi" not in public
    assert "2 flagged questions" in asked.card() and "ambiguous" not in asked.card()


def test_nobody_grades_what_they_wrote_or_accepted_and_nobody_a_waiting_draft(asked):
    save(asked, row("Three?", **DRAFT, review_status="accepted", reviewed_by="Ben Li"))
    asked.until("prepare")
    grading = Grading.open(asked.workspace)

    def put_to(grader):
        return sorted(q.question for q in assign(grading, grader).questions.values())

    assert (put_to("Ana"), put_to("ben-li")) == (["Three?"], ["One?", "Two?"])
    assert put_to("cy") == ["One?", "Three?", "Two?"]

    sheet(asked, "ana", "One?,b,,", "Two?,b,,")
    sheet(asked, "cy", "One?,a,,", "Two?,a,,", "Three?,a,,")
    assert "ana: 2 answers not counted" in asked.run("agree", NAME, status=2).err
    sheet(asked, "ben-li", "One?,a,,", "Two?,a,,", "Three?,b,,")
    report = asked.run("agree", NAME, "--json", "--write", status=1).json()["questions"]
    assert (report["n"], report["agreement"], report["unfinished"]) == (2, 1, {})
    asked.until()
    assert [line["answer"] for line in asked.questions()] == ["a"] * 3
    assert "2 people agreed on 100" in asked.card()


def test_flagging_by_keyboard_and_notes_from_two_tabs(asked, page):
    def saved():
        rows = read_csv(asked.workspace.grades / "ben.csv")
        return [(row.get("answer", ""), row["flag"], row["note"]) for row in rows]

    with serving(asked, "--grader", "ben") as url:
        other = page.context.browser.new_page()
        for tab in (other, page):
            tab.goto(url)
            at(tab, "question 1 of 2")
        page.keyboard.type("!2which cup?\n")
        page.keyboard.press("ArrowRight")
        at(page, "question 2 of 2")
        assert (page.input_value("#note"), saved()) == ("", [("", "ambiguous", "which cup?")])

        other.keyboard.type("/too dark\n")
        other.keyboard.press("a")
        at(other, "question 2 of 2")
        other.close()
        page.keyboard.type("!6\n")
        page.locator("#flag", has_text="Clip broken").wait_for()
        assert saved() == [("a", "ambiguous", "which cup? too dark"), ("", "broken", "")]
        page.keyboard.type("!6")
        page.locator("#flag", has_text="Flag").wait_for()
        assert saved()[1] == ("", "", "")


def test_one_grader_alone_never_replaces_an_authors_answer(asked):
    def built():
        asked.run("agree", NAME, "--write")
        asked.until()
        warnings = [finding["message"] for finding in asked.findings("labels", "warn")]
        answers = {line["question"]: line["answer"] for line in asked.questions()}
        return answers, [message for message in warnings if "grade" in message]

    sheet(asked, "ben", "One?,b,,", "Two?,a,,")
    warning = (
        "The only grader disagrees with the author on 1 question. The author's answer is kept."
    )
    assert built() == ({"One?": "a", "Two?": "a"}, [warning])
    sheet(asked, "cy", "One?,b,,", "Two?,a,,")
    assert built() == ({"One?": "b", "Two?": "a"}, [])


@pytest.mark.parametrize("flag", ["broken", "ambiguous", "unanswerable"])
def test_a_flagged_question_waits_for_its_review(asked, flag):
    sheet(asked, "ben", f"One?,,{flag},", "Two?,,,only a note")
    asked.until()
    assert [line["question"] for line in asked.questions()] == ["Two?"]
    assert "1 flagged question" in asked.card()
    assert "unreviewed" in asked.run("grade", NAME, "--new-round", status=1).err
    review.dismiss(Grading.open(asked.workspace), review_items(asked.workspace)[0])
    asked.until()
    assert len(asked.questions()) == 2


def test_a_flagged_clip_waits_too(studio):
    studio.labelled(3).write("labels/set/grades/ben.csv", "filename,flag\ntake1.mp4,broken\n")
    studio.until()
    assert sorted(studio.by_file()) == ["take0.mp4", "take2.mp4"]
    assert not studio.findings("labels", "warn")
