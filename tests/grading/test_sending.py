"""A grader with only a browser: the folder that they get, and the file that they return."""

import json
import subprocess

import pytest

from tests.grading.serving import at, read_csv
from tests.studio import NAME, contents

QUESTIONS = [
    {"question": "How many?", "answer": "7731"},
    {"question": "When?", "answer": [0.5, 1]},
    {"question": "What </script>?", "answer": "secretword"},
]


@pytest.fixture
def sent(studio):
    studio.video("private-name.mp4")
    rows = ({"filename": "private-name.mp4"} | question for question in QUESTIONS)
    studio.ask(*rows, beside_tasks=True).until("prepare")
    studio.write(
        "labels/set/grades/ana.csv", "filename,answer,note\nprivate-name.mp4,no,ana's hint\n"
    )
    studio.run("grade", NAME, "--grader", "ben", "--to", "ben")
    return studio


def session_of(studio):
    page = (studio.root / "ben/index.html").read_text()
    return json.loads(page.partition('id="session">')[2].partition("</script>")[0])


def returned(studio, answers, saved="2030-01-01T00:00:00Z", **more):
    session = session_of(studio)
    said = {
        about: {"seen": session["seen"][about]} | answers[task["question"]]
        for about, task in session["tasks"].items()
        if task["question"] in answers
    }
    file = {"grader": "ben", "token": session["token"], "saved": saved, "said": said} | more
    return studio.write("back.json", json.dumps(file))


def answers(studio):
    rows = read_csv(studio.root / "labels/set/grades/ben.csv")
    return sorted(row.get("answer") or row["hands"] for row in rows)


def test_the_folder_holds_nothing_private(sent):
    everything = b"".join(contents(sent.root / "ben").values())
    key = sent.workspace.project.ids.key
    for secret in ("private-name", "7731", "secretword", "ana's hint", key, str(sent.root)):
        assert secret.encode() not in everything
    assert b"Our lab" in everything
    assert "ben" in sent.run("grade", NAME, "--grader", "ben", "--to", "ben", status=None).err


def test_the_owner_is_warned_of_footage_that_may_not_be_shared(sent):
    send = "grade", NAME, "--grader", "ben", "--to"
    assert "may not be shared" not in sent.run(*send, "a").err
    assert "may not be shared" in sent.set(use="private").run(*send, "b").err
    assert (
        "CC-BY-ND" in sent.set(use="commercial").source(license="CC-BY-ND-4.0").run(*send, "c").err
    )


def test_it_is_graded_from_disk_across_a_closed_tab_and_read_back(sent, page):
    address, asked = (sent.root / "ben/index.html").as_uri(), []
    page.on("request", lambda request: asked.append(request.url))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(address)
    at(page, "question 1")
    page.keyboard.press("y")
    at(page, "question 2")
    assert "Save answers" in page.inner_text("#reminder")
    page.goto("about:blank"), page.goto(address)
    at(page, "question 2")
    page.fill("#typed", "lots")
    page.keyboard.press("Enter")
    page.locator("#error", has_text="digits").wait_for()
    for step, answer in enumerate(("3", "1 to 2", "a cat"), 2):
        at(page, f"question {step}")
        page.fill("#note", f"=note {step}")
        page.fill("#typed", answer)
        page.keyboard.press("Enter")
    page.locator("#question", has_text="send back").wait_for()
    with page.expect_download() as download:
        page.click("#sending")
    download.value.save_as(sent.root / "back.json")
    assert page.is_hidden("#reminder")
    assert all(url.startswith(("file:", "data:", "blob:")) for url in asked)

    assert "ben: 4 new answers" in sent.run("grade", NAME, "--from", "back.json").out
    assert answers(sent) == ["3", "[[1.0, 2.0]]", "a cat", "yes"]
    before = contents(sent.root / "labels")
    assert b"'=note 2" in before["set/grades/ben.csv"]
    again = sent.run("grade", NAME, "--grader", "ben", "--from", "back.json").out
    assert "0 new answers, and 4 as before" in again and contents(sent.root / "labels") == before


def test_a_later_file_replaces_an_earlier_and_never_the_reverse(sent):
    earlier = {"How many?": {"answer": "3", "flag": "ambiguous"}}
    sent.run("grade", NAME, "--from", returned(sent, earlier))
    later = returned(sent, {"How many?": {"answer": "4", "flag": ""}}, "2030-01-02T00:00:00Z")
    sent.run("grade", NAME, "--from", later)
    assert (
        "A later file" in sent.run("grade", NAME, "--from", returned(sent, earlier), status=1).err
    )
    assert answers(sent) == ["4"] and "ambiguous" not in sent.run("agree", NAME, status=None).out


def test_answers_to_what_has_changed_are_listed_and_not_counted(sent):
    said = {
        "Is a hand visible?": "yes",
        "How many?": "3",
        "When?": "1 to 99",
        "What </script>?": "x",
    }
    file = returned(sent, {question: {"answer": answer} for question, answer in said.items()})
    sent.set(tasks={"hands": {"question": "Is no hand visible?", "choices": ["yes", "no"]}})
    rows = [QUESTIONS[0] | {"question": "How many now?"}, QUESTIONS[1]]
    rows.append(QUESTIONS[2] | {"question": "What?", "first_asked": "What </script>?"})
    sent.ask(*({"filename": "private-name.mp4"} | row for row in rows), beside_tasks=True)
    printed = sent.run("grade", NAME, "--from", file).out
    assert printed.count("changed or gone") == 2 and "(When?)" in printed and answers(sent) == ["x"]


@pytest.mark.parametrize(
    "fields", [{"grader": "ana"}, {"grader": "../x"}, {"said": []}, {"saved": "never"}]
)
def test_a_file_that_was_tampered_with_changes_nothing(sent, fields):
    file, before = (
        returned(sent, {"How many?": {"answer": "3"}}, **fields),
        contents(sent.root / "labels"),
    )
    assert "back.json" in sent.run("grade", NAME, "--from", file, status=1).err
    assert contents(sent.root / "labels") == before


def test_git_leaves_the_folder_alone(sent):
    subprocess.run(["git", "init", "-q"], cwd=sent.root, check=True)
    status = ["git", "status", "--porcelain", "--", "ben", "params.yaml"]
    assert subprocess.check_output(status, cwd=sent.root, text=True) == "?? params.yaml\n"
