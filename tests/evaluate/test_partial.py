"""A figure over only some questions says so, and `score` fails unless that was the plan."""

import json

import pytest

from tests.studio import NAME, Studio


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("partial")).labelled(4)
    studio.until()
    return studio


def lines(rows, response=None, **fields):
    return "".join(
        json.dumps(
            {"clip_id": row["clip_id"], "model": "m", "response": response or row["answer"]}
            | fields
        )
        + "\n"
        for row in rows
    )


def test_missing_replies_are_said_beside_each_figure_and_fail(built):
    path = built.write("few.jsonl", lines(built.rows()[:2]))
    failed = built.run("score", NAME, path, "--by", "source", status=1)
    assert "100.0% (partial: 2 of 4 clips)" in failed.out
    assert "m on hands (2 of 4)" in failed.err
    perfect = [line for line in failed.out.splitlines() if "100.0%" in line]
    bare = [line.split()[0] for line in perfect if "partial" not in line]
    assert bare == ["95%"]
    score = built.run("score", NAME, path, "--json", "--partial").json()["m"]["hands"]
    for figures in (score, score["by_source"]["own"]):
        assert (figures["partial"], figures["n"], figures["total"]) == (True, 2, 4)
    whole = built.write("whole.jsonl", lines(built.rows()))
    assert "partial" not in built.run("score", NAME, whole).out


def test_a_stated_sample_succeeds_only_when_it_is_whole(built, chat):
    asking = ("eval", NAME, "--model", "m", "--base-url", chat.base_url, "--out", "some.jsonl")
    built.run(*asking, "--max-examples", 2)
    assert "partial: a sample of 2 of 4" in built.run("score", NAME, "some.jsonl").out
    assert "2 resumed" in built.run(*asking, "--max-examples", 3).err
    assert "a sample of 3 of 4" in built.run("score", NAME, "some.jsonl").out
    cut = built.write("cut.jsonl", (built.root / "some.jsonl").read_text().splitlines()[-1])
    assert "(1 of 3)" in built.run("score", NAME, cut, status=1).err


def test_an_ablation_is_compared_on_the_questions_that_both_have(built):
    first, *others = built.rows()
    seeing = lines([first]) + lines(others, "unclear")
    path = built.write("ablated.jsonl", seeing + lines([first], ablation="text_only"))
    assert "100.0% (partial) against 100.0%, a gap of +0.0" in built.run("score", NAME, path).out
    score = built.run("score", NAME, path, "--json").json()["m"]["hands"]
    gap = score["ablations"]["text_only"]
    assert (score["accuracy"], gap["own_accuracy"], gap["partial"]) == (0.25, 1, True)
