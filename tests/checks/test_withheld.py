"""Nothing that others get may tell a withheld answer."""

import pytest

from clipset.grading.session import Grading
from clipset.questions.decisions import clip_key
from tests.studio import NAME, OWN, contents


def two_sources(studio, answers):
    lines = ["filename,answer"]
    for n, answer in enumerate(answers):
        studio.video(name := f"{'ab'[n % 2]}/{n}.mp4", seed=n)
        lines.append(f"{name},{answer}")
    sources = {name: OWN | {"files": f"{name}/*"} for name in "ab"}
    return studio.sheet(*lines).set(sources=sources, withhold="test")


def test_a_source_that_gives_the_answers_away_fails_only_where_they_are_withheld(studio):
    two_sources(studio, ["yes", "no"] * 4).until("audit", status=1)
    assert "source alone answers 8 of the 8" in studio.findings("withheld", "fail")[0]["message"]
    studio.set(withhold=[]).until()
    two_sources(studio, ["yes", "no", "no", "yes"] * 2).until()
    assert studio.findings("withheld", "pass")


def test_a_tag_that_gives_the_answers_away_fails(studio):
    rows = [
        {"filename": f"{n}.mp4", "question": f"Count {n}?", "answer": n % 2, "level": "ab"[n % 2]}
        for n in range(8)
    ]
    for row in rows:
        studio.video(row["filename"])
    studio.ask(*rows, tags="level").set(withhold="test").until("audit", status=1)
    assert "the tag level" in studio.findings("withheld", "fail")[0]["message"]
    studio.ask(*rows).until()


def test_twins_beside_a_task_cannot_be_withheld(studio):
    asked = {"filename": "take0.mp4", "question": "Forwards?"}
    twins = asked | {"answer": "yes", "edit": ""}, asked | {"answer": "no", "edit": "reverse"}
    studio.labelled().ask(*twins, beside_tasks=True).until()
    studio.set(withhold="test").until("audit", status=1)
    assert studio.findings("twins", "fail")


def test_nothing_under_cards_changes_with_a_withheld_answer(studio):
    seen = []
    for answers in (["yes", "no", "no", "yes"], ["yes"] * 4):
        two_sources(studio, answers).until()
        seen.append(contents(studio.root / "cards"))
    assert seen[0] == seen[1]
    assert studio.findings("balance", "warn")


@pytest.mark.parametrize("withhold", [[], "test"])
def test_the_card_names_a_closed_shortcut_only_if_no_answer_is_withheld(studio, withhold):
    studio.labelled(3).set(withhold=withhold).until("prepare")
    entry = Grading.open(studio.workspace).prepared.entries[0]
    key = clip_key(entry.footage, entry)
    studio.write("labels/set/dropped.csv", f"filename,reason,key\nx,brightness gave it away,{key}")
    studio.until()
    assert "1 was dropped to close a shortcut" in studio.card()
    assert ("brightness" in studio.card()) == (not withhold)


def test_a_gated_datasets_card_quotes_no_answer(studio, chat):
    studio.labelled().until()
    studio.run("eval", NAME, "--model", "m", "--base-url", chat.base_url, "--out", "r.jsonl")
    studio.run("score", NAME, "r.jsonl", "--save")
    studio.until()
    assert "The answer is" in studio.card()
    studio.set(hub={"repo": "me/set", "gated": True}).until()
    assert "The answer is" not in studio.card()
