"""What servers really send. A failed call is never a wrong answer."""

import json
import time

import pytest

from clipset.base import network
from clipset.evaluate.models import client
from tests.standins.server import Reply
from tests.studio import NAME, read_lines


@pytest.fixture
def evaluate(studio, chat):
    studio.labelled(1).until()

    def run(*more, status=0):
        arguments = ("--model", "m", "--base-url", chat.base_url, "--out", "r.jsonl", "--json")
        return studio.run("eval", NAME, *arguments, *more, status=status)

    return run


def completion(content, reason="stop", tokens=500):
    choice = {"message": {"content": content}, "finish_reason": reason}
    return Reply({"choices": [choice], "usage": {"prompt_tokens": tokens}})


@pytest.mark.parametrize(
    "reply",
    [
        completion("no", "error"),
        completion("", None),
        Reply({"error": {"message": "too long", "code": 400}}),
        Reply({"choices": []}),
    ],
)
def test_a_failure_inside_a_200_is_asked_again(evaluate, chat, reply):
    chat.fail("POST", "", reply)
    assert "1 call failed" in evaluate(status=1).err
    score = evaluate().json()["m"]["hands"]
    assert (score["accuracy"], score["responses"], score["failed_calls"]) == (1, 1, 0)
    assert "1 resumed" in evaluate().err


@pytest.mark.parametrize(
    ("reply", "ran_out"),
    [
        (completion("It may be no, but", "length"), True),
        (completion("<think><answer>yes</answer>", "length"), True),
        (completion("<answer>yes</answer>", "content_filter"), False),
        (completion(""), False),
        (Reply({"error": {"code": "content_policy_violation"}}, 400), False),
    ],
)
def test_a_reply_that_the_model_ended_is_wrong_until_it_gets_more_room(
    evaluate, chat, studio, reply, ran_out
):
    chat.fail("POST", "", reply)
    for _ in ("asked", "resumed"):
        score = evaluate("--max-tokens", 5).json()["m"]["hands"]
        assert (score["accuracy"], score["cut_off_wrong"], score["partial"]) == (0, 1, False)
    assert len(chat.requests) == 1
    studio.run("verify", NAME, "--replies", "r.jsonl")
    studio.run("verify", NAME, "--replies", "r.jsonl", "--no-cut-off-wrong", status=1)
    assert evaluate("--max-tokens", 500).json()["m"]["hands"]["accuracy"] == ran_out
    assert evaluate("--no-cut-off-wrong").json()["m"]["hands"]["accuracy"] == 1
    assert len(chat.requests) == 2


@pytest.mark.parametrize(
    "reply",
    [
        completion("<answer>yes</answer> since the", "length"),
        completion([{"type": "thinking", "text": "Answer: no"}, {"type": "text", "text": "yes"}]),
        completion("\ud83d yes"),
    ],
)
def test_odd_replies_that_do_answer(evaluate, chat, reply):
    chat.fail("POST", "", reply)
    assert evaluate().json()["m"]["hands"]["accuracy"] == 1


def test_a_reasoning_model(evaluate, chat, studio):
    def refusing(answer):
        sent = chat.requests[-1].json()
        for name in {"temperature", "max_tokens"} & sent.keys():
            return Reply({"error": {"message": f"Unsupported parameter: '{name}'"}}, 400)
        return answer()

    chat.fail("POST", "", refusing, times=20)
    evaluate("--max-tokens", 99)
    (line,) = read_lines(studio.root / "r.jsonl")
    assert (line["max_completion_tokens"], line["refused"]) == (99, ["temperature"])
    assert not {"temperature", "max_tokens"} & line.keys()
    assert "1 resumed" in evaluate().err
    studio.sheet("filename,answer").until("prepare")
    assert (
        "1 provisional"
        in studio.run("grade", NAME, "--model", "m", "--base-url", chat.base_url).err
    )


def test_retry_after_is_honoured(evaluate, chat, monkeypatch):
    asked, real = [], network.pause_after
    monkeypatch.setattr(network, "pause_after", lambda *a: asked.append(real(*a)) or 0)
    chat.fail("POST", "", Reply({}, 429, {"Retry-After": "90"}))
    chat.fail("POST", "", Reply({}, 429), times=2)
    evaluate()
    assert asked == [90, 2 * network.FIRST_WAIT_SECONDS, 4 * network.FIRST_WAIT_SECONDS]


def test_a_timeout(evaluate, chat):
    chat.fail("POST", "", lambda answer: time.sleep(0.5) or answer())
    assert "raise --timeout" in evaluate("--timeout", 0.1, status=1).err


def test_a_server_that_goes_away_stops_the_run(evaluate, chat, studio):
    chat.fail("POST", "", lambda answer: answer())
    chat.fail("POST", "", lambda answer: None, times=99)
    error = evaluate("--repeats", 30, "--concurrency", 1, status=1).err
    assert error.count("cannot be reached") == 1 and len(read_lines(studio.root / "r.jsonl")) == 2


@pytest.mark.parametrize(("tokens", "warns"), [(4096, True), (90, True), (3100, False)])
def test_dropped_images_are_noticed(evaluate, chat, tokens, warns):
    chat.fail("POST", "", completion("yes", tokens=tokens))
    assert (client.CONTEXT_ADVICE in evaluate("--modality", "frames").err) == warns


def test_the_cards_table_and_the_list_of_failures(studio):
    studio.labelled(8).until()
    rows = studio.rows()
    said = {"/a/final": ["yes"] * 8, "/b/final": ["hm"] * 8, "quick": [rows[0]["answer"]]}
    lines = (
        {"clip_id": row["clip_id"], "model": model, "response": text}
        for model, texts in said.items()
        for row, text in zip(rows, texts, strict=False)
    )
    path = studio.write("r.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    out = studio.run("score", NAME, path, "--save", "--failures", "--partial").out
    assert (out.count("  unreadable  "), out.count("read as 'yes'")) == (8, 4)
    studio.until()
    lines = studio.card().splitlines()
    table = [line.split(" | ") for line in lines if line.startswith(("| final (", "| quick"))]
    assert table[0][0] != table[1][0] and table[1][0].startswith("| final (")
    assert "no 0.0%, yes 100.0%" in table[3][-1]
    assert table[2][:3] == ["| quick", "1", "100.0% (partial: 1 of 8)"]
