"""A score is of one run, on every question. The model is a script."""

import json

import pytest

from tests.evaluate.running import evaluate, replies
from tests.standins.chat import Chat, parts_of
from tests.standins.providers import Providers
from tests.standins.server import Reply
from tests.studio import NAME, read_lines


@pytest.fixture
def built(studio):
    studio.labelled(4).set(media={"frames": 6}).until()
    return studio


def test_another_server_is_another_run_unless_the_user_says_it_has_moved(built, chat):
    evaluate(built, chat, "--max-examples", 2)
    with Chat() as other:
        assert "--same-server" in evaluate(built, other, status=1).err
        assert not other.requests
        assert list(evaluate(built, other, "--same-server", "--json").json()) == ["script"]
        assert len(other.requests) == 2
        evaluate(built, other, "--out", "other.jsonl")
    built.run("score", NAME, "out.jsonl", "other.jsonl", "--save")
    built.until()
    assert "| script@server1 |" in (card := built.card().replace("\\", ""))
    assert "| script@server2 | filmstrip | own server | temperature 0 |" in card
    assert "127.0.0.1" not in card + (built.root / "out.jsonl").read_text()


def test_a_wrong_address_leaves_no_trace_in_the_run(built, chat):
    with Chat() as wrong:
        wrong.fail("POST", "", Reply({}, 404), 4)
        evaluate(built, wrong, status=1)
    (score,) = evaluate(built, chat, "--json").json().values()
    assert (score["hands"]["n"], score["hands"]["failed_calls"]) == (4, 0)


def test_another_seed_is_another_run_only_if_the_model_samples(built, chat):
    evaluate(built, chat, "--seed", 1)
    assert "4 resumed" in evaluate(built, chat, "--seed", 2).err
    evaluate(built, chat, "--temperature", 0.7, "--seed", 1)
    assert "--seed 1" in evaluate(built, chat, "--temperature", 0.7, "--seed", 2, status=1).err
    assert len(chat.requests) == 8


def test_each_temperature_has_a_row_and_each_setting_a_saved_result(built, chat):
    chat.script = lambda request: "no" if request.json()["temperature"] else "maybe"
    for temperature in (0, 1):
        evaluate(built, chat, "--temperature", temperature, "--out", f"{temperature}.jsonl")
    for files in (("0.jsonl", "1.jsonl"), ("1.jsonl", "0.jsonl")):
        rows = built.run("table", NAME, *files, "--json").json()["rows"]
        assert {row["model"]: row["accuracy"] for row in rows} == {"script@t0": 0, "script@t1": 0.5}
    for effort in ("high", "low", "high"):
        evaluate(built, chat, "--set", f"effort={effort}", "--out", f"{effort}.jsonl")
        built.run("score", NAME, f"{effort}.jsonl", "--save")
    assert len(list(built.workspace.scores.iterdir())) == 2
    built.until()
    assert "effort=high" in built.card() and "effort=low" in built.card()


def test_replies_on_other_media_are_never_dropped_in_silence(built, chat):
    evaluate(built, chat)
    built.set(media={"filmstrip": "2x2"}).until()
    evaluate(built, chat)
    assert "4 made on other pictures" in built.run("table", NAME, "out.jsonl").err


def test_a_line_that_was_torn_after_a_brace_does_not_stop_a_resume(built, chat):
    evaluate(built, chat, "--set", "a.b=1")
    text = (built.root / "out.jsonl").read_text()
    built.write("out.jsonl", text[: text.rindex('"b":1}}') + 7])
    assert "1 call answered, 3 resumed" in evaluate(built, chat, "--set", "a.b=1").err


def test_a_failed_repeat_makes_the_score_and_the_card_partial(built, chat):
    chat.fail("POST", "", Reply({}, 400))
    evaluate(built, chat, "--repeats", 3, status=1)
    saved = built.run("score", NAME, "out.jsonl", "--save", "--json", status=1)
    score = saved.json()["script"]["hands"]
    assert (score["n"], score["partial"], score["missing_replies"]) == (4, True, 1)
    built.until()
    assert "50.0% (partial: 1 repeat missing)" in built.card()


def test_score_and_table_agree_on_a_gap(studio):
    studio.labelled(12).until()
    labels = [row["answer"] for _, row in sorted(studio.by_file().items())]
    files = [
        replies(studio, model, *([label if n < right else "?"] for n, label in enumerate(labels)))
        for model, right in (("a", 9), ("b", 4))
    ]
    gap = studio.run("score", NAME, *files, "--json").json()["a"]["hands"]["versus"]["b"]
    (pair,) = studio.run("table", NAME, *files, "--json").json()["pairs"]
    assert gap | {"models": ["a", "b"]} == pair
    assert not gap["differ"] and gap["interval"][0] < 0 and gap["p"] == pytest.approx(1 / 16)


def test_lines_without_a_model_are_named_by_their_file_or_by_the_flag(built):
    lines = ({"clip_id": row["clip_id"], "response": "yes"} for row in built.rows())
    built.write("mine.jsonl", "\n".join(map(json.dumps, lines)))
    assert list(built.run("score", NAME, "mine.jsonl", "--json").json()) == ["mine"]
    scores = built.run("score", NAME, "mine.jsonl", "--json", "--model", "m").json()
    assert scores["m"]["hands"]["reader"] == 2


def test_times_past_the_clip_are_unreadable_and_are_not_saved(studio):
    studio.video("a.mp4", frames=80)
    studio.ask({"filename": "a", "question": "When?", "answer": [2, 6]}).until()
    line = {"question_id": studio.questions()[0]["question_id"], "response": "From 25 to 75."}
    done = studio.run("score", NAME, studio.write("m.jsonl", json.dumps(line)), "--json")
    assert done.json()["m"]["questions"]["unparsed"] == 1 and "per cent of the clip" in done.err
    assert "Nothing was saved" in studio.run("score", NAME, "m.jsonl", "--save", status=1).err


@pytest.mark.parametrize(("kept", "status"), [(5, 1), (6, 0)])
def test_a_server_that_drops_pictures_stops_the_run(built, chat, kept, status):
    complete = chat.complete

    def counting(request):
        tokens = 60 + 768 * min(kept, len(parts_of(request, "image_url")))
        return complete(request) | {"usage": {"prompt_tokens": tokens}}

    chat.complete = counting
    said = evaluate(built, chat, "--modality", "frames", status=status).err
    answered = [line for line in read_lines(built.root / "out.jsonl") if "response" in line]
    assert (len(answered), "drops pictures" in said) == ((0, True) if status else (4, False))
    assert len(chat.requests) <= 5


def test_a_gemini_run_with_the_earlier_defaults_resumes(built):
    with Providers() as host:
        command = ("eval", NAME, "--model", "m", "--provider", "gemini")
        command += ("--base-url", host.url_for("gemini"), "--modality", "video")
        built.run(*command, "--temperature", 0, "--fps", 1)
        assert "4 resumed" in built.run(*command).err
