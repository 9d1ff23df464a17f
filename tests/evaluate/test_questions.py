"""Clips' own questions, from the release to scores, grades and the next version."""

import json
import shutil

import pytest
from datasets import load_dataset

import clipset
from clipset.grading.grades import Grade
from clipset.grading.session import Grading
from tests.standins.chat import parts_of
from tests.studio import NAME

WAYS = {"question": "Which way?", "options": ["left", "right", "up", "none of the above"]}
ROWS = [
    {"filename": "a", **WAYS, "answer": "left", "pair": "twins", "kind": "way", "group": "Zoë"},
    {"filename": "b", **WAYS, "answer": "right", "pair": "twins", "kind": "way", "group": "zoë"},
    {
        "filename": "a",
        "question": "How many?",
        "answer": 10,
        "kind": "count",
        "memo": "ask Jo Bloggs",
    },
    {"filename": "b", "question": "When?", "answer": [1, 2], "kind": "time"},
    {"filename": "c", "question": "What?", "answer": ["mug", "cup"], "kind": "count"},
]
REPLIES = {
    "left": "A",
    "right": "left",
    "10": "eleven",
    "[[1.0, 2.0]]": "1 to 1.6",
    "mug": "A cup.",
}


@pytest.fixture
def asked(studio):
    for name in "abc":
        studio.video(f"{name}.mp4")
    studio.ask(*ROWS, tags=["kind"]).set(media={"frames": 3}).until()
    return studio


def reply(studio, replies=REPLIES):
    lines = (
        {"question_id": q["question_id"], "model": "m", "response": replies[q["answer"]]}
        for q in studio.questions()
    )
    return studio.write("replies.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


def test_scores(asked):
    score = asked.run("score", NAME, reply(asked), "--by", "kind", "--json").json()["m"][
        "questions"
    ]
    assert (score["accuracy"], score["paired_accuracy"], score["mra"]) == (0.6, 0, 0.9)
    assert (score["mean_iou"], score["recall_at"]) == (0.6, {"0.3": 1, "0.5": 1, "0.7": 0})
    by = {name: (one["n"], one["accuracy"]) for name, one in score["by"]["kind"].items()}
    assert by == {"count": (2, 0.5), "time": (1, 1), "way": (2, 0.5)}
    assert score["baselines"]["random"] == 0.1
    both = reply(asked, REPLIES | {"right": "B. right"})
    assert clipset.score(asked.release, both)["m"]["questions"].paired_accuracy == 1
    assert "Did you mean 'kind'" in asked.run("score", NAME, both, "--by", "knd", status=2).err


def test_the_release(asked):
    loaded = load_dataset(str(asked.release), "questions", split="test")
    assert loaded.to_list() == asked.questions() and len(asked.rows()) == 3
    assert len({row["group"] for row in asked.rows()}) == 2
    public = "".join(
        path.read_text() for path in asked.release.glob("*.[jm]*") if path.suffix != ".jpg"
    )
    assert not any(word in public for word in ("twins", "Zoë", "Bloggs"))
    assert "A. left\nB. right" in asked.card() and "way (2)" in asked.card()
    asked.run("export", NAME, "--to", "out")
    asked.run("verify", "out")
    assert len(load_dataset(str(asked.root / "out"), "questions", split="test")) == 5
    asked.run("preview", NAME, "--out", "look.png")
    when = next(one for one in asked.questions() if one["question"] == "When?")
    traced = asked.run("trace", when["question_id"]).out
    assert "b.mp4" in traced and "When? = [[1.0, 2.0]]" in traced


def test_croissant_yields_the_questions(asked):
    import mlcroissant

    records = mlcroissant.Dataset(asked.release / "croissant.json").records("questions")
    assert sorted(one["questions/question"].decode() for one in records) == sorted(
        r["question"] for r in ROWS
    )


def test_verify_finds_a_changed_answer(asked):
    from clipset.base import files

    path, info = asked.release / "questions.jsonl", asked.release / "release.json"
    path.write_text(path.read_text().replace('"answer": "left"', '"answer": "down"'))
    fields = json.loads(info.read_text())
    fields["files"][path.name] = files.checksum(path)
    info.write_text(json.dumps(fields))
    out = asked.run("verify", asked.release, status=1).out
    assert "does not fit its question" in out and "differs from the Parquet row" in out


def test_prompts_give_times_and_shuffle_by_seed(asked):
    (when,) = [
        one for one in clipset.load(asked.release, modality="frames") if "When" in one.prompt
    ]
    assert "The clip lasts 3 seconds. The frames are at 0.5, 1.5, 2.5 seconds." in when.prompt
    orders = set()
    for seed in range(6):
        for one in clipset.load(asked.release, shuffle_options=True, seed=seed):
            if one.choices:
                letter = "ABCD"[one.choices.index(one.answer)]
                assert f"{letter}. {one.answer}" in one.prompt and one.reward(letter) == 1
                orders.add(tuple(one.choices))
    assert len(orders) > 2 and {order[-1] for order in orders} == {"none of the above"}


def test_ablation_shows_a_model_that_goes_by_position(asked, chat):
    def run(model):
        arguments = ("--model", model, "--base-url", chat.base_url, "--ablate", "--json")
        return asked.run("eval", NAME, *arguments).json()[model]["questions"]["ablations"]

    chat.script = lambda request: "left"
    assert (
        run("by-text")["shuffled_options"] | {"n": 2, "changed": 0}
        == run("by-text")["shuffled_options"]
    )
    chat.script = lambda request: "A"
    moved = sum(
        "Which way?" in (t := parts_of(r, "text")) and "A. left" not in t for r in chat.requests
    )
    assert run("by-place")["shuffled_options"]["changed"] == moved / 2


def test_difficulty_is_by_question(asked):
    asked.run("score", NAME, reply(asked), "--save")
    asked.until()
    rated = {one["answer"]: one["difficulty"] for one in asked.questions()}
    assert rated == {"left": 0, "right": 1, "10": 1, "[[1.0, 2.0]]": 0, "mug": 0}
    assert "mean IoU 60.0%" in asked.card()


def test_a_changed_question_needs_a_minor_version(asked, hub):
    asked.set(hub={"repo": "me/set"}).until()
    asked.run("push", NAME)
    changed = [ROWS[0] | {"answer": "up"}, ROWS[1], ROWS[2] | {"question": "Count?"}, *ROWS[3:]]
    asked.ask(*changed, tags=["kind"]).set(version="1.0.1").until()
    error = asked.run("push", NAME, status=1).err
    assert "1 relabelled" in error and "1 question added, 1 question removed" in error
    assert len(clipset.load("me/set@1.0.0")) == 5


def test_withheld_answers_stay_with_the_owner(asked, tmp_path):
    replies = reply(asked)
    rows = [row | {"split": "val" if row["filename"] == "c" else "test"} for row in ROWS]
    asked.ask(*rows).set(withhold=["test"]).until()
    assert {(q["split"], q["answer"]) for q in asked.questions()} == {
        ("test", None),
        ("validation", "mug"),
    }
    asked.run("verify", NAME)
    assert asked.run("score", NAME, replies, "--json").json()["m"]["questions"]["n"] == 5
    shutil.copytree(asked.release, tmp_path / "copy")
    assert len(clipset.score(tmp_path / "copy", replies)["m"]["questions"].withheld) == 4


def test_a_group_in_two_splits_fails(studio):
    studio.labelled(3).sheet(
        "filename,answer,group,split", "take0,yes,Ann,train", "take1,no,Bo,test", "take2,no,ann,"
    )
    assert "1 group in more than one split" in studio.until("audit", status=1).out
    assert len(studio.findings("splits", "fail")[0]["clips"]) == 2


def test_withholding_a_tasks_answers(studio):
    studio.labelled(2).set(withhold=["ood"])
    assert "no clip is in that split" in studio.until("audit", status=1).out
    studio.set(split="ood").until()
    assert {(row["split"], row["answer"], row["hands"]) for row in studio.rows()} == {
        ("ood", None, None)
    }
    studio.run("verify", NAME)


def test_pairs_and_letters_are_checked(studio):
    studio.video("a.mp4")
    row = {"filename": "a", "options": ["x", "y"], "answer": "x"}
    studio.ask(*(row | {"question": f"{n}?", "pair": str(n // 2)} for n in range(21))).until(
        "audit"
    )
    assert [one["message"] for one in studio.findings("pairs", "warn")] == [
        "1 pair with only one half.", "10 pairs with the same answer for both halves.",
    ]  # fmt: skip
    assert "commonest letter scores 100%" in studio.findings("balance", "warn")[0]["message"]


def test_every_type_is_graded_and_agreed(asked):
    asked.ask(
        *(
            row | {"answer": "", "answer_type": t}
            for row, t in zip(ROWS[1:], ["choice", "number", "span", "text"], strict=True)
        )
    )
    asked.until("prepare")
    grading = Grading.open(asked.workspace)
    given = {
        "ana": {"choice": "up", "number": "3", "span": "[[1.0, 2.0]]", "text": "A mug"},
        "ben": {"choice": "up", "number": "4", "span": "[[1.2, 2.0]]", "text": "mug"},
    }
    for name, answers in given.items():
        graded = {q.question_id: answers[q.answer_type] for q in grading.to_grade()}
        grading.save(grading.grades(name), Grade(graded))
    agreed = asked.run("agree", NAME, "--write", "--json", status=1).json()["questions"]
    assert agreed["by_type"] == {"choice": 1, "number": 0, "span": 1, "text": 1}
    assert agreed["kappa"] == pytest.approx((0.75 - 1 / 16) / (1 - 1 / 16))
    asked.until()
    assert {(q["answer"], q["label_origin"]) for q in asked.questions()} == {
        ("up", "human"), ("[[1.0, 2.0]]", "human"), ("A mug", "human"),
    }  # fmt: skip
    assert "1 unsettled question" in asked.card()


def test_a_model_answers_open_questions_provisionally(asked, chat):
    asked.ask(ROWS[3], ROWS[3] | {"question": "And then?", "answer": ""}).until("prepare")
    chat.script = lambda request: "From 0.5 to 1.5 seconds."
    asked.run("grade", NAME, "--model", "m", "--base-url", chat.base_url)
    asked.until()
    assert len(chat.requests) == 1
    assert ("[[0.5, 1.5]]", "model") in {
        (q["answer"], q["label_origin"]) for q in asked.questions()
    }
