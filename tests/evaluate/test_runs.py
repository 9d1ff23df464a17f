"""Running and scoring. The replies come from scripts in these tests, not from models."""

import io
import os
import shlex
import subprocess

import numpy as np
import pytest
import statsmodels.api as sm
from PIL import Image
from statsmodels.stats.proportion import proportion_confint

from clipset.base import stats
from clipset.base.tiles import tiles_of
from tests.evaluate.running import evaluate, replies
from tests.standins.chat import parts_of
from tests.standins.server import Reply
from tests.studio import NAME, TASKS, read_lines
from tests.videos import number_of, numbers_in


@pytest.fixture
def built(studio):
    studio.labelled(4).until()
    return studio


def test_scores(built):
    one = replies(
        built,
        "one",
        ["<answer>yes</answer>", "yes"],
        ["yes", "no"],
        ["unclear", "yes or no"],
        ["no", "no"],
    )
    other = replies(built, "other", ["yes", "yes"], ["yes"], [None], [])
    with other.open("a") as file:
        file.write('{"clip_id": "gone", "model": "other", "response": "no"}\n')
    scores = built.run("score", NAME, one, other, "--json", "--partial").json()
    first, second = scores["one"]["hands"], scores["other"]["hands"]
    assert (first["accuracy"], first["n"], first["abstained"], first["format_compliance"]) == (
        0.625,
        4,
        0.125,
        0.125,
    )
    assert first["wilson"] == pytest.approx(proportion_confint(2.5, 4, method="wilson"))
    assert (first["recall"], first["baselines"]) == (
        {"yes": 0.5, "no": 0.75},
        {"constant": 0.5, "random": 0.5},
    )
    assert (first["versus"]["other"]["n"], first["versus"]["other"]["gap"]) == (2, 0.25)
    assert [failure["answer"] for failure in first["failures"]] == ["unclear", "yes"]
    assert (second["accuracy"], second["failed_calls"], second["unknown"]) == (0.5, 1, ["gone"])
    assert (len(second["missing"]), len(second["repeated"])) == (2, 1)
    assert "constant 50.0%, random 50.0%" in built.run("score", NAME, one).out


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"clip_id": "c"', "line 1"),
        ('{"clip_id": "c", "model": [], "response": "x"}', "`model`"),
        ('{"clip_id": "c", "model": "m", "answer": "x"}', "`response`"),
        ('{"clip_id": "c", "model": "m", "response": "x"}', "No reply could be scored"),
    ],
)
def test_bad_replies_are_named(built, line, words):
    assert words in built.run("score", NAME, built.write("bad.jsonl", line), status=1).err


def test_clustered_errors_equal_statsmodels_and_widen_the_interval():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), rng.integers(1, 9, 20))
    values = (rng.random(20)[groups] + rng.normal(0, 0.1, len(groups)) > 0.4).astype(float)
    fitted = sm.OLS(values, np.ones(len(values))).fit(
        cov_type="cluster", cov_kwds={"groups": groups}
    )
    assert stats.clustered_error(values, groups) == pytest.approx(fitted.bse[0])
    assert np.ptp(stats.clustered_wilson(values, groups)) > 1.5 * np.ptp(
        stats.wilson(values.mean(), len(values))
    )


def test_saved_scores_fill_difficulty_until_the_media_or_the_prompt_changes(built):
    one = replies(built, "one", ["yes", "yes"], ["yes", "no"], ["no", "no"])
    other = replies(built, "other", ["yes"], ["no"], ["no"])
    built.run("score", NAME, one, other, "--save", "--partial")
    built.run("push", NAME, "--dry-run", status=1)
    built.until()
    rows = [row for _, row in sorted(built.by_file().items())]
    assert [(row["difficulty"], row["unstable"]) for row in rows] == [
        (0, False),
        (0.25, True),
        (1, False),
        (None, None),
    ]
    assert built.findings("regrade")[0]["clips"] == [rows[2]["clip_id"]]
    assert "| other | 3 | 66.7% (partial: 3 of 4) |" in built.card()
    assert Image.open(built.release / "results.png").width > 500

    built.sheet("filename,answer", "take0.mp4,no", "take2.mp4,no").until()
    assert sorted(row["difficulty"] for row in built.rows()) == [0, 1]
    for change in (
        {"media": {"max_side": 64}},
        {"media": {}, "tasks": {"hands": TASKS["hands"] | {"question": "Paws?"}}},
    ):
        built.set(**change).run("accept", NAME)
        built.until()
        assert {row["difficulty"] for row in built.rows()} == {None}
        assert "not comparable" in built.card()
        assert not (built.release / "results.png").exists()


def test_eval_keeps_failures_apart_and_resumes(built, chat):
    chat.fail("POST", "", Reply({"error": {"message": "too large"}}, 400))
    chat.fail("POST", "", Reply(b"<html>"))
    first = evaluate(built, chat, "--repeats", 2, "--temperature", 0.7, "--json", status=1)
    assert (
        first.json()["script"]["hands"]["responses"],
        first.json()["script"]["hands"]["failed_calls"],
    ) == (6, 2)
    assert {request.json()["temperature"] for request in chat.requests} == {0.7}
    out = built.root / "out.jsonl"
    out.write_bytes(out.read_bytes()[:-20])
    chat.requests.clear()
    score = evaluate(built, chat, "--repeats", 2, "--temperature", 0.7, "--json").json()["script"][
        "hands"
    ]
    assert len(chat.requests) == 3
    assert (score["accuracy"], score["responses"], score["failed_calls"], score["repeated"]) == (
        0.5,
        8,
        0,
        [],
    )
    assert {"seconds", "input_tokens", "output_tokens"} <= read_lines(out)[-1].keys()


def test_video_and_ablations_show_what_they_say(built, chat):
    evaluate(built, chat, "--modality", "video", "--max-examples", 1)
    assert numbers_in(*parts_of(chat.requests.pop(), "video_url")) == list(range(30))
    (built.root / "out.jsonl").unlink()
    chat.script = lambda request: "yes" if parts_of(request, "image_url") else "unclear"
    score = evaluate(built, chat, "--ablate", "--concurrency", 1, "--json").json()["script"][
        "hands"
    ]
    assert {name: gap["gap"] for name, gap in score["ablations"].items()} == {
        "text_only": 0.5,
        "single_frame": 0,
        "blank_pictures": 0,
        "other_clip": 0,
        "shuffled_frames": 0,
    }
    whole, blind, single, shuffled = (
        parts_of(request, "image_url") for request in chat.requests[:4]
    )
    orders = [
        [number_of(tile) for tile in tiles_of(Image.open(io.BytesIO(*strip)), (3, 3))]
        for strip in (whole, shuffled)
    ]
    assert (blind, number_of(*single)) == ([], 15)
    assert orders[0] == sorted(orders[1]) != orders[1]


def test_a_model_gives_unlabelled_clips_provisional_labels(studio, chat):
    studio.labelled(3).sheet("filename,answer", "take0.mp4,no").until("prepare")
    studio.run("grade", NAME, "--model", "lab/script:1", "--base-url", chat.base_url)
    assert len(chat.requests) == 2
    studio.until()
    assert sorted((row["answer"], row["label_origin"]) for row in studio.rows()) == [
        ("no", "unstated"),
        ("yes", "model"),
        ("yes", "model"),
    ]
    assert "**Provisional labels.** 2 of the 3" in studio.card()


@pytest.mark.parametrize(("choice", "level"), [("<answer>no</answer>", "fail"), ("zxqv", "warn")])
def test_choices_that_defeat_the_parser_trip_the_audit(studio, choice, level):
    studio.labelled(1).set(tasks={"hands": {"question": "?", "choices": ["no", choice]}})
    studio.sheet("filename,answer", f"take0.mp4,{choice}").until(
        "audit", status=int(level == "fail")
    )
    assert studio.findings("scoring", level)


def test_the_environments_own_command_runs_under_vf_eval(built, chat, tmp_path):
    pytest.importorskip("verifiers")
    folder = tmp_path / "env"
    built.run("env", NAME, "--to", folder)
    command = (folder / "README.md").read_text().partition("LOCAL_KEY=none ")[2].partition("```")[0]
    words = shlex.split(
        command.replace("\\\n", "").replace("http://127.0.0.1:11434/v1", chat.base_url)
    )
    options = [
        "--env.taskset.tasks",
        "hands",
        "--env.taskset.modality",
        "tiles",
        "--env.taskset.format_reward_weight",
        "0.5",
    ]
    chat.fail("POST", "", Reply({"error": {"message": "refused"}}, 400))
    environment = os.environ | {
        "PYTHONPATH": str(folder),
        "LOCAL_KEY": "none",
        "HOME": str(tmp_path),
    }
    done = subprocess.run(
        words + options, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=200
    )
    assert done.returncode == 0, done.stdout + done.stderr

    assert len(parts_of(chat.requests[-1], "image_url")) == 9
    episodes = [line for line in read_lines(tmp_path / "outputs/first/traces.jsonl") if line["ok"]]
    assert len(episodes) == 7
    for episode in episodes:
        (trace,) = episode["traces"]
        rewards = {name: reward["score"] for name, reward in trace["rewards"].items()}
        assert rewards == {"exact_match": episode["task"]["data"]["answer"] == "yes", "format": 0.5}
        assert trace["metrics"]["abstained"] == 0
    score = built.run("score", NAME, tmp_path / "outputs/first", "--json", "--partial").json()[
        "MODEL"
    ]["hands"]
    assert (score["accuracy"], score["responses"], score["failed_calls"], score["setup"]) == (
        0.5,
        7,
        1,
        "tiles",
    )


@pytest.mark.parametrize("model", ["/home/ana/ckpt/run7", "C:\\Users\\ana\\run7"])
def test_a_model_that_is_named_by_its_path_keeps_its_folders_out_of_the_card(built, model):
    built.run(
        "score", NAME, replies(built, model, ["yes"], name="local.jsonl"), "--save", "--partial"
    )
    built.until()
    assert "| run7 | 1 |" in built.card()


def test_the_constant_baseline_is_not_fitted_to_a_sample(studio):
    studio.labelled(3).sheet("filename,answer", "take0.mp4,yes", "take1.mp4,no", "take2.mp4,no")
    studio.until()
    scores = studio.run("score", NAME, replies(studio, "m", ["yes"]), "--json", "--partial").json()
    assert scores["m"]["hands"]["baselines"]["constant"] == 0
