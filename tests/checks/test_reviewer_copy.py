"""A reviewer's copy holds nothing that the release does not, and works on its own."""

import json
import shutil

import pytest

from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from tests.checks.planted import build, stamp
from tests.studio import NAME, clipset

SECRETS = ("zq-file", "zq-answer", "zq-note", "zq-grader", "zq-folder")


def built(studio, hidden):
    studio.ask(
        {"video": "zq-file0", "question": "Is <b>held</b>?", "answer": "cup", "split": "train"},
        {"video": "zq-file1", "question": "What falls?", "answer": hidden, "split": "test"},
    ).set(withhold=["test"]).until()  # fmt: skip


def test_the_copy_holds_no_secret_and_opens_alone(studio, page, tmp_path):
    studio.video("zq-file0.mp4", 4), studio.video("zq-file1.mp4", 4)
    built(studio, "zq-answer")
    replies = (
        json.dumps({"question_id": q["question_id"], "model": "/zq-folder/net", "response": "no"})
        for q in studio.questions()
    )
    studio.run("score", NAME, studio.write("r.jsonl", "\n".join(replies)), "--save", "--partial")
    grading = Grading.open(studio.workspace)
    grading.grades("zq-grader").record(Grade(notes={grading.questions[0].question_id: "zq-note"}))
    studio.until()
    private = studio.workspace.report.read_text()
    assert all(secret in private for secret in SECRETS[:4])
    studio.run("report", NAME, "--out", "copy.html")
    copy = (studio.root / "copy.html").read_text()
    assert not [secret for secret in (*SECRETS, str(studio.root)) if secret in copy]

    built(studio, "another")
    elsewhere = shutil.copytree(studio.release, tmp_path / "elsewhere" / "release")
    clipset("report", elsewhere, "--out", "copy.html", cwd=elsewhere.parent)
    shutil.rmtree(elsewhere)
    assert (elsewhere.parent / "copy.html").read_text() == copy

    page.goto((elsewhere.parent / "copy.html").as_uri() + "#view=questions")
    assert "Known limitations" in page.text_content("#card")
    assert "cup" in page.inner_text("article:has-text('<b>held</b>')")
    page.click("article:has-text('What falls?')")
    shown = page.inner_text("#detail")
    assert "The answer is withheld" in shown and "undefined" not in shown
    assert page.locator("#detail img:visible").evaluate(
        "i => i.decode().then(() => i.naturalWidth)"
    )


def test_a_mark_is_ringed_without_frames_or_media(studio, page, tmp_path):
    finding = build(studio, stamp(lambda number: number % 2 == 0), frames=0)
    page.goto(shutil.copy(studio.workspace.report, tmp_path / "copy.html").as_uri())
    assert page.get_attribute("#verdict", "class") == "warn"
    page.click(".finding:has-text('without watching') button")
    assert f"bottom: {finding['evidence']['crop']['margins']['bottom']}%" in page.inner_text(
        "#evidence"
    )
    widths = "all => Promise.all(all.map((i) => i.decode().then(() => i.naturalWidth)))"
    assert page.locator(".placed img").evaluate_all(widths) == [128, 128]


@pytest.mark.parametrize("reference", [NAME, f"{NAME}@1.0.0", f"prepared/{NAME}/release"])
@pytest.mark.parametrize("command", [("report", "--out", "a.html"), ("export", "--to", "a")])
def test_no_copy_is_made_of_a_stale_or_failed_build(studio, reference, command):
    name, flag, out = command
    studio.labelled().until()
    studio.set(withhold="test")
    assert "current build" in studio.run(name, reference, flag, out, status=1).err
    studio.set(withhold=[]).source(license="CC-BY-NC-4.0").until("audit", status=1)
    assert "current build" in studio.run("report", reference, "--out", "a.html", status=1).err
    assert not (studio.root / out).exists()


def test_a_private_datasets_copy_is_not_offered_for_sending(studio):
    studio.labelled().set(use="private").until()
    assert "Do not share it" in studio.run("report", NAME, "--out", "a.html").out
