"""A project that version 0.2.0 graded and scored still opens whole, with the same ids and labels.

That version is taken from this repository's history, and really builds and grades the project.
"""

import json
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from tests.history import FORMAT_2, extract
from tests.studio import NAME, STAGES, Studio, contents

HANDS = "hands"
HELD, COUNT, OPEN = "What is held?", "How many cups are there?", "When is the drawer open?"
COLOUR, LIT = "What colour is the drawer?", "Is the lamp lit?"
QUESTIONS = (
    {"filename": "take0.mp4", "question": HELD, "options": ["a cup", "a pen", "a key"]},
    {"filename": "take0.mp4", "question": COUNT, "answer": "2"},
    {"filename": "take1.mp4", "question": OPEN, "answer_type": "span"},
    {"filename": "take1.mp4", "question": COLOUR, "answer": "red"},
    {"filename": "take1.mp4", "question": LIT, "answer": "no"},
    {"filename": "take2.mp4", "question": COUNT, "answer": "5"},
    {"filename": "take2.mp4", "question": COLOUR, "answer": "green"},
)
# The file, the task or question, ana's answer, ben's answer, the ruling, and the released label.
VOTES = (
    ("take0.mp4", HANDS, "yes", "yes", None, "yes"),
    ("take1.mp4", HANDS, "yes", "no", "yes", "yes"),
    ("take2.mp4", HANDS, "no", "no", None, "no"),
    ("take0.mp4", HELD, "a pen", "a key", "a key", "a key"),
    ("take0.mp4", COUNT, "3", "3", None, "3"),
    ("take1.mp4", OPEN, "[[0.5, 2.0]]", "[[0.5, 2.0]]", None, "[[0.5, 2.0]]"),
    ("take1.mp4", COLOUR, "red", "red", None, "red"),
    ("take1.mp4", LIT, "yes", "yes", None, "yes"),
    ("take2.mp4", COUNT, "unclear", "unclear", None, None),
)
BUILD = [f"{stage} {NAME}" for stage in STAGES]
EARLIER_PROGRAM = """
import json, sys
import clipset.cli
from clipset.building.grading import Grading
from clipset.labels.grading.grades import Grade
from clipset.project import Project

assert clipset.__version__ == "0.2.0"

def vote(voter, filename, asked, answer):
    grading = Grading.open(Project.find().workspace("set"))
    (entry,) = (entry for entry in grading.gradable.entries if entry.filename == filename)
    own = grading.gradable.own_questions(entry.clip_id)
    step = next((step for step in own if own[step].question == asked), asked)
    grades = grading.grades(voter) if voter else grading.adjudicator()
    grades.record([(entry, Grade({step: answer}, note=f"seen by {voter}"))])

for action in json.loads(sys.argv[1]):
    try:
        vote(*action) if isinstance(action, list) else clipset.cli.main(action.split())
    except SystemExit as stop:
        assert stop.code in (None, 0) or action.startswith("agree") and stop.code == 1, action
"""


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """The project, and the scores and agreement that the earlier version printed."""
    home = tmp_path_factory.mktemp("earlier")
    environment = os.environ | {"PYTHONPATH": str(extract(FORMAT_2, "pipeline", home))}
    studio = Studio(home / "project").labelled(3).ask(*QUESTIONS, beside_tasks=True).set(jobs=1)

    def run(*actions):
        done = subprocess.run(
            [sys.executable, "-c", EARLIER_PROGRAM, json.dumps(actions)],
            cwd=studio.root,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    votes = [
        (voter, filename, asked, answer)
        for column, voter in enumerate(("ana", "ben", None))
        for filename, asked, *answers in VOTES
        if (answer := answers[column])
    ]
    run(*BUILD[:2], *votes, f"agree {NAME} --write", *BUILD)
    replies = [
        {
            "question_id": question["question_id"],
            "model": "m",
            "modality": "filmstrip",
            "response": "no" if question["question"] == COLOUR else question["answer"],
        }
        for question in studio.questions()
    ]
    studio.write("replies.jsonl", "".join(json.dumps(reply) + "\n" for reply in replies))
    run(f"score {NAME} replies.jsonl --save", *BUILD)
    return SimpleNamespace(
        studio=studio,
        scores=json.loads(run(f"score {NAME} replies.jsonl --json")),
        agreement=json.loads(run(f"agree {NAME} --json")),
    )


@pytest.fixture
def project(earlier, tmp_path):
    studio = Studio(tmp_path / "project")
    shutil.copytree(earlier.studio.root, studio.root, dirs_exist_ok=True)
    studio.settings = dict(earlier.studio.settings)
    return studio


def keep_as_text(studio):
    """The upgrade step of the changelog, for a yes or no among other text answers."""
    rows = (row | {"answer_type": "text"} if row["question"] == LIT else row for row in QUESTIONS)
    studio.ask(*rows, beside_tasks=True)


def asked_in(question):
    return question["question"] if question["task"] == "questions" else question["task"]


def labels(studio):
    names = {line["clip_id"]: line["filename"] for line in studio.ledger()}
    return {(names[q["clip_id"]], asked_in(q)): q["answer"] for q in studio.questions()}


def named(grading, question):
    return grading.prepared.entry_of[question.clip_id].filename, asked_in(vars(question))


def answers(grades, grading):
    return {
        named(grading, question): grades.answers[question.question_id]
        for question in grading.questions
        if question.question_id in grades.answers
    }


def given_in(column):
    return {(filename, asked): votes[column] for filename, asked, *votes in VOTES if votes[column]}


def with_clip_ids(lines):
    return [line | {"clip_ids": [line["clip_id"]]} for line in lines]


def test_a_rebuild_cuts_nothing_and_keeps_every_id_and_label(earlier, project):
    stored = [contents(project.root / folder) for folder in ("scores", "labels/set/grades")]
    assert all(stored)
    keep_as_text(project)
    assert "(0 cut, 3 cached)" in project.until("prepare").out
    project.until()
    assert labels(project) == given_in(3) | {("take2.mp4", COLOUR): "green"}
    assert project.rows() == earlier.studio.rows()
    assert project.questions() == with_clip_ids(earlier.studio.questions())
    assert {question["difficulty"] for question in project.questions()} == {0, 1}
    assert [contents(project.root / folder) for folder in ("scores", "labels/set/grades")] == stored
    project.run("verify", NAME)


def test_a_yes_or_no_among_text_answers_becomes_a_choice_and_keeps_its_label(earlier, project):
    project.until()
    before = with_clip_ids(earlier.studio.questions())
    (changed,) = (q for q in project.questions() if q not in before)
    assert (changed["question"], changed["answer_type"]) == (LIT, "choice")
    assert labels(project) == labels(earlier.studio)


def assert_holds(now, before):
    """Every earlier field has its value, up to rounding. New fields may stand beside them."""
    if isinstance(before, dict):
        for name, value in before.items():
            assert_holds(now[name], value)
    elif isinstance(before, list):
        for pair in zip(now, before, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(before, rel=1e-12) if isinstance(before, float) else before)


def test_its_replies_score_the_same_before_and_after_a_rebuild(earlier, project):
    assert earlier.scores["m"]["questions"]["accuracy"] == pytest.approx(4 / 6)
    assert_holds(project.run("score", NAME, "replies.jsonl", "--json").json(), earlier.scores)
    keep_as_text(project)
    project.until()
    assert_holds(project.run("score", NAME, "replies.jsonl", "--json").json(), earlier.scores)


def test_its_graders_agree_as_far_and_settling_again_changes_no_label(earlier, project):
    project.until("prepare")
    now = project.run("agree", NAME, "--json", "--write", status=1).json()
    for task, before in earlier.agreement.items():
        assert (now[task]["n"], now[task]["agreement"]) == (before["n"], before["agreement"])
    project.until()
    assert labels(project) == labels(earlier.studio)


def test_the_next_save_folds_in_the_second_file_of_grades(project):
    project.until("prepare")
    second_file = project.root / "labels/set/grades/questions/ana.csv"
    assert second_file.is_file()
    grading = Grading.open(project.workspace)
    (colour,) = (q for q in grading.questions if named(grading, q) == ("take2.mp4", COLOUR))
    grading.grades("ana").record(Grade({colour.question_id: "blue"}))
    assert not second_file.exists()

    grading = Grading.open(project.workspace)
    ana = grading.grades("ana")
    assert answers(ana, grading) == given_in(0) | {("take2.mp4", COLOUR): "blue"}
    assert answers(grading.grades("ben"), grading) == given_in(1)
    assert set(ana.notes.values()) == {"seen by ana"}
    assert answers(grading.adjudicator(), grading) == given_in(2)
