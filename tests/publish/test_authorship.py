"""A release says how its questions were made, and results mark the model that drafted them."""

import json
import os
import subprocess
import sys

import pytest

from tests.history import FORMAT_2, extract
from tests.questions.rows import row, save
from tests.studio import NAME, Studio, contents

DRAFT = {"made_how": "drafted", "made_by": "Lab/Drafter-2B"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("authorship"))
    studio.video("take0.mp4")
    studio.set(tasks={}, questions={"publish_drafts": True})
    save(
        studio,
        row("Written?", made_by="Quillon"),
        row("Accepted?", **DRAFT, review_status="accepted", reviewed_by="Rosalind"),
        row("Waiting?", **DRAFT),
        row("By a path?", made_how="drafted", made_by="/home/quillon/other.gguf"),
        row("Mistyped?", made_how="drafted", made_by="Rosalind"),
        row("Derived?", made_how="derived", made_by="clipset derive", tags={"derived": "first"}),
        row("Edited?", made_how="derived", made_by="Quillon"),
        row("Typed in?", made_how="", made_by=""),
    )
    studio.until()
    replies = [
        {"model": model, "question_id": line["question_id"], "response": "A"}
        for line in studio.questions()
        for model in ("drafter-2b", "rival")
    ]
    studio.write("replies.jsonl", "".join(json.dumps(reply) + "\n" for reply in replies))
    studio.run("score", NAME, "replies.jsonl", "--save")
    studio.until()
    return studio


def test_the_card_counts_each_way_and_no_file_names_a_person(built):
    for way in (
        "Written by people",
        "Drafted by Lab/Drafter-2B, and accepted by a person",
        "Drafted by Lab/Drafter-2B, and published as model-written and unreviewed",
        "Drafted by other.gguf, and published as model-written and unreviewed",
        "Derived by a program from known events: which came first",
        "Taken from a file or a source that does not say",
    ):
        assert f"| {way} | 1 |" in built.card()
    assert "A model wrote 3 of the 8 questions" in built.card()
    published = b"".join(contents(built.release).values()).lower()
    assert b"quillon" not in published and b"rosalind" not in published
    assert "3 drafts that no person" in built.findings("drafts", "warn")[0]["message"]


def test_results_mark_only_the_model_that_drafted(built):
    scores = built.run("score", NAME, "replies.jsonl", "--json").json()
    drafted = {model: tasks["questions"]["drafted"] for model, tasks in scores.items()}
    assert drafted == {"drafter-2b": 2, "rival": 0}
    assert built.run("score", NAME, "replies.jsonl").out.count("this model drafted 2 of") == 1
    assert "| drafter-2b† |" in built.card() and "† This model drafted" in built.card()
    assert "rival†" not in built.card()
    report = built.workspace.report.read_text()
    assert "drafter-2b†" in report and "† This model drafted" in report and "rival†" not in report


def test_the_last_released_clipset_verifies_it(built, tmp_path):
    old = os.environ | {"PYTHONPATH": str(extract(FORMAT_2, "pipeline", tmp_path))}
    command = [sys.executable, "-m", "clipset", "verify", built.release]
    done = subprocess.run(command, env=old, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_withheld_split_is_marked_too_and_a_waiting_draft_is_not_counted(studio):
    studio.video("take0.mp4")
    studio.set(tasks={}, withhold=["test"])
    save(studio, row(**DRAFT, review_status="accepted"), row("Waiting?", **DRAFT))
    studio.until()
    assert "unreviewed |" not in studio.card() and "1 unreviewed question" in studio.card()
    assert "1 draft will not be released" in studio.findings("drafts", "warn")[0]["message"]
    assert not studio.findings("labels", "warn")
    (line,) = studio.questions()
    reply = {"model": DRAFT["made_by"], "question_id": line["question_id"], "response": "A"}
    studio.write("replies.jsonl", json.dumps(reply))
    assert "this model drafted 1 of" in studio.run("score", NAME, "replies.jsonl").out
