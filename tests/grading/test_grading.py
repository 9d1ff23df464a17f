"""The graders here are scripts in a test; their names stand for people."""

import re
from unittest.mock import ANY

import httpx2
import openpyxl
import pytest

from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from clipset.records import LedgerEntry
from clipset.records.question import question_id
from tests.grading.serving import MOOD, read_csv, serving
from tests.studio import NAME, TASKS


def grades(studio, grader, *answers, header="filename,answer"):
    rows = (f"take{n}.mp4,{answer}" for n, answer in enumerate(answers))
    studio.write(f"labels/set/grades/{grader}.csv", "\n".join([header, *rows]))


def released(studio):
    studio.until()
    return {name: (row["answer"], row["label_origin"]) for name, row in studio.by_file().items()}


@pytest.fixture
def unlabelled(studio):
    for number in range(4):
        studio.video(f"take{number}.mp4")
    studio.source(assume={"hands": "no"}).until("prepare")
    return studio


def test_the_gate(unlabelled):
    (
        grades(unlabelled, "a", "yes", "no", "yes", "no"),
        grades(unlabelled, "b", "yes", "no", "yes", "yes"),
    )
    report = unlabelled.run("agree", NAME, "--graders", "a,b", "--json", status=1).json()["hands"]
    assert (report["agreement"], report["kappa"], report["n"]) == (0.75, 0.5, 4)
    assert (
        "take3.mp4"
        in unlabelled.run("agree", NAME, "--min-agreement", 0.75, "--min-kappa", 0.5).out
    )
    grades(unlabelled, "a", *["no"] * 4), grades(unlabelled, "b", *["no"] * 4)
    assert "kappa is undefined" in unlabelled.run("agree", NAME, status=1).out
    assert "no grades by 'c'" in unlabelled.run("agree", NAME, "--graders", "a,c", status=2).err


def test_human_grades_replace_assumed_labels_and_the_card_follows(unlabelled):
    (
        grades(unlabelled, "a", "yes", "unclear", "yes", "no"),
        grades(unlabelled, "b", "yes", "unclear", "no"),
    )
    unlabelled.run("agree", NAME, "--write", status=1)
    assert released(unlabelled) == {"take0.mp4": ("yes", "human"), "take3.mp4": ("no", "assumed")}
    for words in (
        "1 of the 2 labels",
        "1 unclear, 1 unsettled",
        "2 people agreed on 66.7% of the 3 clips",
    ):
        assert words in unlabelled.card()

    grades(unlabelled, "b", "yes", "unclear", "no", "no")
    unlabelled.write("labels/set/adjudicated.csv", "filename,answer\ntake2.mp4,no")
    unlabelled.run("agree", NAME, "--write", status=1)
    assert released(unlabelled) == {
        "take0.mp4": ("yes", "human"),
        "take2.mp4": ("no", "human"),
        "take3.mp4": ("no", "human"),
    }
    assert "Provisional" not in unlabelled.card()


def test_a_model_is_never_counted_as_human(unlabelled):
    unlabelled.sheet("filename,answer,label_origin", "take0.mp4,no,source")
    grades(unlabelled, "bot", *["yes,model"] * 3, header="filename,answer,grader_kind")
    grades(unlabelled, "other-bot", "yes", "yes", "yes"), grades(unlabelled, "a", "", "", "no")
    unlabelled.set(model_graders=["other-bot"]).run("agree", NAME, "--write")
    assert [label for _, label in sorted(released(unlabelled).items())] == [
        ("no", "source"),
        ("yes", "model"),
        ("no", "human"),
        ("no", "assumed"),
    ]
    assert "people agreed" not in unlabelled.card()


def test_merging_keeps_every_row_and_column_and_the_sheets_form(unlabelled):
    sheet = unlabelled.root / "labels.csv"
    unlabelled.source(window={"seconds": 1, "per_video": 2}).set(sheet="labels.csv")
    original = ["Week 3", "File name;Label;Café", "take0.mp4;no;=A1", "", "take1.mp4;;é"]
    sheet.write_bytes("\r\n".join(original).encode("cp1252"))
    unlabelled.until("prepare")
    clip = next(
        line
        for line in unlabelled.ledger()
        if (line["filename"], line["start_frame"]) == ("take0.mp4", 17)
    )
    unlabelled.write("labels/set/grades/a.csv", f"filename,answer\n{clip['clip_id']},yes")
    unlabelled.run("agree", NAME, "--write")
    merged = sheet.read_bytes()
    assert merged.decode("cp1252").split("\r\n") == [
        "Week 3", "File name;Label;Café;start;end;label_origin;graded_footage",
        "take0.mp4;no;=A1;;;;", "", "take1.mp4;;é;;;;",
        f"take0.mp4;yes;;1.7;2.7;human;{LedgerEntry(**clip).footage}", "",
    ]  # fmt: skip
    unlabelled.until()
    assert {row["clip_id"] == clip["clip_id"]: row["answer"] for row in unlabelled.rows()} == {
        True: "yes",
        False: "no",
    }
    unlabelled.run("agree", NAME, "--write")
    assert sheet.read_bytes() == merged


def test_an_overruled_label_is_kept_beside_the_new_one_in_a_workbook(unlabelled):
    book, path = openpyxl.Workbook(), unlabelled.root / "labels.xlsx"
    for row in (["filename", "answer", "weight"], ["take0.mp4", "no", 1.5]):
        book.active.append(row)
    book.save(path)
    grades(unlabelled, "a", "yes")
    unlabelled.set(sheet=path.name).run("agree", NAME, "--write")
    assert list(openpyxl.load_workbook(path).active.values) == [
        ("filename", "answer", "weight", "label_origin", "graded_footage", "hands_before"),
        ("take0.mp4", "yes", 1.5, "human", ANY, "no"),
    ]


def test_grades_outlive_the_key_and_the_settings_but_not_their_footage(unlabelled, monkeypatch):
    grading = Grading.open(unlabelled.workspace)
    grading.save(grading.grades("a"), Grade({q.question_id: "yes" for q in grading.questions}))
    monkeypatch.setenv("CLIPSET_ID_KEY", "another key")
    unlabelled.video("take0.mp4", first=50)
    (unlabelled.root / "videos/take1.mp4").unlink()
    unlabelled.set(media={"frames": 3}).until("prepare")
    grading = Grading.open(unlabelled.workspace)
    kept = grading.grades("a")
    assert sorted(
        e.filename
        for e in grading.prepared.entries
        if question_id(e.clip_id, "hands") in kept.answers
    ) == ["take2.mp4", "take3.mp4"]
    assert len(kept.unused_rows) == 2


def test_the_server_is_blind_and_answers_only_its_own_page(studio):
    studio.labelled(8).until("prepare")
    grades(studio, "other", *["yes,their remark"] * 8, header="filename,answer,note")
    with (
        serving(studio, "--grader", "a") as url,
        serving(studio, "--grader", "b") as second,
        httpx2.Client(base_url=url) as client,
    ):
        reply = client.get("/api/session")
        session = reply.json()
        assert not re.search("take|own|remark", reply.text.replace(session["token"], ""))
        assert [clip["answers"] for clip in session["clips"]] == [{}] * 8
        orders = [
            [clip["id"] for clip in one["clips"]]
            for one in (session, httpx2.get(f"{second}/api/session").json())
        ]
        assert orders[0] != orders[1]
        assert sorted(orders[0]) == sorted(orders[1])

        clip = orders[0][0]
        assert (
            client.get(f"/media/{clip}/video.mp4", headers={"Range": "bytes=0-9"}).status_code
            == 206
        )
        for path in (
            "/media/%2e%2e/ledger.jsonl",
            f"/media/{clip}/..%2f..%2fledger.jsonl",
            "/static/..%2fpage.py",
        ):
            assert client.get(path).status_code == 404
        assert client.get("/api/session", headers={"Host": "rebound.example"}).status_code == 400

        grade, own = (
            {"clip_id": clip, "answers": {question_id(clip, "hands"): "yes"}},
            {"X-Page-Token": session["token"]},
        )
        for body, headers, status in (
            (grade, {}, 403),
            (grade, own | {"Origin": "http://elsewhere.example"}, 403),
            (grade | {"answers": {question_id(clip, "hands"): "maybe"}}, own, 400),
            (grade | {"clip_id": "c0"}, own, 400),
            ([], own, 400),
        ):
            assert client.post("/api/grades", json=body, headers=headers).status_code == status
        assert not (studio.root / "labels/set/grades/a.csv").exists()
        assert client.post("/api/grades", json=grade, headers=own).status_code == 200


def press(page, key, then):
    page.keyboard.press(key)
    page.locator("#asking:not(.settling)", has_text=then).wait_for()


def test_two_graders_and_an_adjudication_by_keyboard_alone(studio, page):
    studio.video("take0.mp4"), studio.video("take1.mp4")
    studio.set(tasks=TASKS | MOOD).until("prepare")
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    with serving(studio, "--grader", "a") as url:
        page.goto(url)
        page.locator("video").evaluate("video => new Promise(done => video.ontimeupdate = done)")
        assert page.locator(".sheet img").count() == 12
        assert all(any(line["clip_id"] in seen for seen in requested) for line in studio.ledger())
        assert all(seen.startswith((url, "data:")) for seen in requested)
        width = page.locator(".sheet img").first.bounding_box()["width"]
        page.keyboard.press("z")
        assert page.locator(".sheet img").first.bounding_box()["width"] > 1.5 * width

        press(page, "n", "Clip 1, question 2")
        assert page.inner_text("#rules") == "<b>Tails</b> count."
        press(page, "ArrowLeft", "Clip 1, question 1")
        page.keyboard.press("/")
        page.keyboard.type("=1+1, you know")
        page.keyboard.press("Enter")
        press(page, "y", "Clip 1, question 2")
        press(page, "1", "Clip 2, question 1")
        page.reload()
        page.locator("#count", has_text="1 of 2").wait_for()
    page.keyboard.press("y")
    page.locator("#error", has_text="Not saved").wait_for()
    (row,) = read_csv(studio.root / "labels/set/grades/a.csv")
    assert (row["hands"], row["mood"], row["note"]) == ("yes", "calm", "'=1+1, you know")

    sessions = {("--grader", "a"): "y2", ("--grader", "b"): "y1y1", ("--adjudicate",): "2"}
    for options, keys in sessions.items():
        with serving(studio, *options) as url:
            page.goto(url)
            for key in keys:
                step = page.locator("#step", has_text="Clip").inner_text()
                page.keyboard.press(key)
                page.locator("#asking:not(.settling)", has_not_text=step).wait_for()
            assert "All graded" in page.inner_text("#question")
    studio.run("agree", NAME, "--write", status=1)
    studio.until()
    assert sorted(
        (row["hands"], row["mood"], row["mood_label_origin"]) for row in studio.rows()
    ) == [("yes", "calm", "human"), ("yes", "cross", "human")]


def test_a_merged_label_does_not_outlive_its_footage(unlabelled):
    grades(unlabelled, "a", "yes", "yes")
    unlabelled.run("agree", NAME, "--write")
    unlabelled.video("take0.mp4", seed=1)
    labels = released(unlabelled)
    assert (labels["take0.mp4"], labels["take1.mp4"]) == (("no", "assumed"), ("yes", "human"))
    assert any("since it was graded" in f["message"] for f in unlabelled.findings("labels", "warn"))

    unlabelled.run("agree", NAME, "--write")
    assert released(unlabelled)["take0.mp4"] == ("yes", "human")


def test_grading_one_task_again_does_not_revive_another(unlabelled):
    unlabelled.set(tasks=TASKS | MOOD).until("prepare")
    grades(unlabelled, "a", "yes,calm", "no,cross", header="filename,hands,mood")
    unlabelled.run("agree", NAME, "--write")
    unlabelled.video("take0.mp4", seed=1)
    unlabelled.until("prepare")
    grades(unlabelled, "a", "yes")
    unlabelled.run("agree", NAME, "--write")
    assert list(released(unlabelled)) == ["take1.mp4"]
    assert read_csv(unlabelled.workspace.sheet)[0]["mood_before"] == "calm"


def test_every_overruled_label_is_kept_in_a_sheet_that_stays_a_link(unlabelled):
    unlabelled.set(tasks={"hands": TASKS["hands"] | {"choices": ["yes", "no", "maybe"]}})
    target = unlabelled.write("elsewhere.csv", "filename,answer\ntake0.mp4,no\n")
    (unlabelled.root / "labels.csv").symlink_to(target)
    unlabelled.set(sheet="labels.csv").until("prepare")
    grades(unlabelled, "Ana Lopez", "yes")
    assert "1 overruled" in unlabelled.run("agree", NAME, "--write").err
    grades(unlabelled, "Ana Lopez", "maybe")
    unlabelled.run("agree", NAME, "--write")
    (row,) = read_csv(target)
    assert (row["answer"], row["hands_before"]) == ("maybe", "no; yes")
    assert released(unlabelled)["take0.mp4"] == ("maybe", "human")


def test_a_page_undoes_neither_an_edit_to_the_file_nor_a_second_servers_answer(studio):
    studio.video("take0.mp4")
    rows = ({"filename": "take0", "question": f"Q{n}?", "answer": n} for n in range(2))
    studio.ask(*rows, beside_tasks=True).until("prepare")
    path = studio.root / "labels/set/grades/a.csv"
    with serving(studio, "--grader", "a") as first, serving(studio, "--grader", "a") as second:
        sessions = {url: httpx2.get(f"{url}/api/session").json() for url in (first, second)}
        (clip,) = sessions[first]["clips"]

        def answer(url, number, text, **notes):
            body = {"clip_id": clip["id"], "answers": {clip["tasks"][number]: text}} | notes
            headers = {"X-Page-Token": sessions[url]["token"]}
            httpx2.post(f"{url}/api/grades", json=body, headers=headers).raise_for_status()

        answer(first, 1, "5", notes={clip["tasks"][1]: "dark"})
        answer(second, 2, "6")
        path.write_text(path.read_text().replace("dark", "blurred").replace(",5,", ",7,"))
        answer(first, 0, "yes")
        (now,) = httpx2.get(f"{second}/api/session").json()["clips"]
    assert sorted(now["answers"].values()) == ["6", "7", "yes"]
    assert now["notes"] == {clip["tasks"][1]: "blurred"}
