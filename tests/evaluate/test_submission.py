"""A submission is checked without answers, and its owner learns nothing to send but one total."""

import json
import re
import shlex

import pytest

from clipset.evaluate.submission import rounding_step, total_of
from tests.studio import NAME, Studio, clipset

QUESTIONS = 25
RIGHT, WRONG = "<answer>7</answer>", "<answer>99</answer>"


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("owner"))
    studio.video("held.mp4"), studio.video("open.mp4")
    rows = [
        {"filename": "held", "question": f"How many of kind {n}?", "answer": 7, "split": "test"}
        for n in range(QUESTIONS)
    ]
    rows.append({"filename": "open", "question": "How many?", "answer": 7, "split": "validation"})
    studio.ask(*rows).set(withhold=["test"], submit_to="bench@example.org", media={"frames": 1})
    studio.until()
    return studio


def lines(studio, right=QUESTIONS):
    held = [line["question_id"] for line in studio.questions() if line["split"] == "test"]
    return [
        {"question_id": key, "model": "m", "response": RIGHT if place < right else WRONG}
        for place, key in enumerate(held)
    ]


def saved(studio, replies):
    return studio.write("sent.jsonl", "".join(json.dumps(reply) + "\n" for reply in replies))


def test_verify_names_each_kind_of_fault_without_the_project(owner, tmp_path):
    missing, repeated, failed, unreadable, outdated, *rest = lines(owner)
    sent = [
        repeated,
        repeated,
        failed | {"response": None, "error": "503"},
        unreadable | {"response": "Hmm."},
        outdated | {"media_digest": "0"},
        repeated | {"question_id": "q0"},
        *rest,
    ]
    command = ("verify", owner.release, "--replies", saved(owner, sent))
    found = clipset(*command, "--json", cwd=tmp_path, status=1).json()
    assert {name: ids for name, ids in found.items() if name != "findings"} == {
        "missing": [missing["question_id"]],
        "repeated": [repeated["question_id"]],
        "unknown": ["q0"],
        "failed": [failed["question_id"]],
        "not_comparable": [outdated["question_id"]],
        "unreadable": [unreadable["question_id"]],
    }
    assert missing["question_id"] in clipset(*command, cwd=tmp_path, status=1).out


def test_the_cards_commands_make_a_submission_that_only_the_owner_can_score(owner, chat, tmp_path):
    chat.script = lambda request: RIGHT
    section = owner.card().partition("## How to submit")[2]
    assert "bench@example.org" in section and "nearest 20%" in section
    stand_ins = {"path/to/this/folder": owner.release, "http://localhost:8000/v1": chat.base_url}
    commands = re.findall(r"^clipset (.*)", section, re.MULTILINE)
    outcomes = [
        clipset(*(stand_ins.get(word, word) for word in shlex.split(command)), cwd=tmp_path)
        for command in commands[:2]
    ]
    assert "one reply to each of 25 questions" in outcomes[1].out
    command = ("score", owner.release, tmp_path / "replies.jsonl", "--totals", "--json")
    assert "withheld" in clipset(*command, cwd=tmp_path, status=1).err
    assert owner.run(*command).json() == {"n": 25, "accuracy": 1, "rounded_to": 0.2}


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_submissions_within_one_step_get_the_same_bytes(owner, form):
    def outcome(replies):
        return owner.run("score", NAME, saved(owner, replies), "--totals", *form)

    others = [line | {"response": "Hmm."} for line in lines(owner)[15:]]
    same = [outcome(lines(owner, right)) for right in (13, 14, 17)]
    assert same == [outcome(lines(owner)[:15] + others)] * 3
    assert same[0].err == "" and re.search(r"60%|0\.6\b", same[0].out)
    assert outcome(lines(owner, 18)) != same[0]


def test_retried_calls_and_public_questions_do_not_count(owner):
    (public,) = (line for line in owner.questions() if line["answer"])
    first = lines(owner)[0]
    extra = [first | {"response": None}, first | {"question_id": public["question_id"]}]
    sent = saved(owner, extra + lines(owner, 0))
    assert owner.run("score", NAME, sent, "--totals", "--json").json()["accuracy"] == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda replies: replies[1:],
        lambda replies: [],
        lambda replies: [*replies, replies[0] | {"repeat": 1}],
        lambda replies: [*replies, *(reply | {"model": "n"} for reply in replies)],
        lambda replies: [replies[0] | {"model": "n"}, *replies[1:]],
        lambda replies: [replies[0] | {"ablation": "text_only"}, *replies[1:]],
        lambda replies: [replies[0] | {"request_fields": {"a": 1}}, *replies[1:]],
        lambda replies: [replies[0] | {"response": None}, *replies[1:]],
    ],
)
def test_anything_but_one_whole_run_is_refused_alike_whatever_it_answers(owner, change):
    right, wrong = (
        owner.run("score", NAME, saved(owner, change(lines(owner, n))), "--totals", status=1)
        for n in (QUESTIONS, 0)
    )
    assert right == wrong and not right.out


@pytest.mark.parametrize(
    "flags", [["--by", "source"], ["--failures"], ["--without", "all"], ["--save"]]
)
def test_totals_takes_no_flag_that_tells_more(owner, flags):
    sent = saved(owner, lines(owner))
    assert not owner.run("score", NAME, sent, "--totals", *flags, status=2).out


def test_the_step_is_no_finer_than_one_over_the_root_of_n():
    sizes = (3, 4, 24, 25, 99, 100, 400, 2499, 2500, 10_000)
    assert list(map(rounding_step, sizes)) == [100, 50, 25, 20, 20, 10, 5, 5, 2, 1]
    assert [total_of([True] * n + [False] * (100 - n)).accuracy for n in (24, 25)] == [0.2, 0.3]
