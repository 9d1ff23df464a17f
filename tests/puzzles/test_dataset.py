import hashlib
import json
from dataclasses import replace

import datasets
import pytest
from PIL import Image

import clipset
from clipset.puzzles import count, dealing
from tests.studio import NAME, OWN, contents
from tests.studio import clipset as run

COUNTS = {"train": 5, "test": 20, "ood": 5}


def puzzles(studio, counts=COUNTS, **source):
    studio.settings.pop("tasks", None)
    return studio.set(sources={"made": {"type": "puzzles", "counts": counts, **source}})


def answers(studio):
    return {row["clip_id"]: row["answer"] for row in studio.rows()}


def replies(studio, rows, answer, name="replies.jsonl"):
    lines = (
        {"split": row["split"], "index": row["index"], "model": "m", "response": answer(row)}
        for row in rows
    )
    return studio.write(name, "".join(json.dumps(line) + "\n" for line in lines))


def test_puzzles_reach_the_hub_and_load_back(studio, hub, tmp_path):
    puzzles(studio).set(hub={"repo": "me/puzzles"}).until()
    studio.run("push", NAME)
    studio.run("verify", "me/puzzles@1.0.0")
    assert "the generated file" in studio.run("verify", NAME, "--sources").out

    splits = datasets.load_dataset(str(studio.release), cache_dir=str(tmp_path / "cache"))
    assert {split: len(rows) for split, rows in splits.items()} == COUNTS
    row = splits["test"][0]
    assert row["image"].format == "PNG"
    assert (row["label_origin"], row["source_license"]) == ("generated", "CC0-1.0")
    assert row["answer"] == answers(studio)[row["clip_id"]]
    assert len({(row["family"], row["tier"]) for row in splits["test"]}) == 20

    examples = clipset.load("me/puzzles@1.0.0", split="ood")
    assert [mime for one in examples for mime, _ in one.media] == ["image/png"] * 5
    for one in examples:
        assert one.row["question"] in one.prompt
        assert one.reward(f"<answer>{one.answer}</answer>") == 1
    assert "| Chance | 20 |" in studio.card()
    assert "is no model's result" in studio.card()


def test_the_release_commits_to_seeds_that_it_does_not_hold(studio):
    puzzles(studio).until()
    generator = json.loads((studio.release / "release.json").read_text())["generator"]
    seeds = {split: studio.workspace.project.ids.seed(NAME, "made", split) for split in COUNTS}
    assert len(set(seeds.values())) == 3
    assert generator["commitments"] == {s: hashlib.sha256(v).hexdigest() for s, v in seeds.items()}
    published = b"".join(contents(studio.release).values())
    assert generator["revision"].encode() in published
    for split, seed in seeds.items():
        assert seed not in published and seed.hex().encode() not in published
        for dealt in dealing.deal(seed, split, COUNTS[split]):
            assert dealt.png() in published
            assert dealt.digest[:16].encode() not in published


def test_another_key_draws_other_puzzles_and_the_same_key_the_same(studio, monkeypatch):
    puzzles(studio, {"test": 5}).until()
    first = contents(studio.release)
    pictures = {row["image_sha256"] for row in studio.rows()}
    with monkeypatch.context() as patch:
        patch.setenv("CLIPSET_ID_KEY", "another")
        studio.until()
    assert not pictures & {row["image_sha256"] for row in studio.rows()}
    studio.until()
    assert contents(studio.release) == first


def test_a_higher_count_adds_puzzles_and_changes_none(studio):
    puzzles(studio, {"test": 5}).until()
    before = studio.rows()
    assert "(2 cut, 5 cached)" in puzzles(studio, {"test": 7}).until("prepare").out
    studio.until()
    assert [row for row in studio.rows() if row["index"] < 5] == before


def test_withheld_answers_are_published_nowhere_yet_the_owner_scores_them(studio, tmp_path):
    puzzles(studio).until()
    known = answers(studio)
    puzzles(studio, withhold=["test", "ood"]).until()
    hidden = [row for row in studio.rows() if row["split"] != "train"]
    assert {(row["answer"], row["puzzle"]) for row in hidden} == {(None, None)}
    assert all(row["answer"] for row in studio.rows() if row["split"] == "train")
    assert "shows the withheld answers of test, ood" in studio.workspace.report.read_text()
    studio.run("verify", NAME)

    path = replies(studio, hidden, lambda row: f"Answer: {known[row['clip_id']]}")
    assert (
        studio.run("score", NAME, path, "--save", "--json").json()["m"]["puzzle"]["accuracy"] == 1
    )
    visitor = run("score", studio.release, path, cwd=tmp_path, status=1)
    assert "withheld" in visitor.err
    assert "baselines" not in visitor.out

    studio.until()
    assert "| m | 20 | 100.0% |" in studio.card()
    assert {(row["difficulty"], row["unstable"]) for row in studio.rows()} == {(None, None)}
    public = contents(studio.release) | contents(studio.root / "cards")
    texts = b"".join(data for name, data in public.items() if not name.endswith(".jpg"))
    codes = [
        known[row["clip_id"]] for row in hidden if row["family"] == "glyphs" and row["tier"] > 1
    ]
    assert len(codes) == 3
    assert not [code for code in codes if code.encode() in texts]


def test_scores_come_by_family_tier_and_split(studio):
    puzzles(studio).until()

    def answer(row):
        if row["family"] == "select":
            cells = row["answer"].split(",")[::-1] + ["99"] * (row["tier"] == 4)
            return f"<answer>{' and '.join(cells)}</answer>"
        return (
            " ".join(row["answer"].lower()) if row["family"] == "glyphs" else "<answer>0</answer>"
        )

    rows = [row for row in studio.rows() if row["split"] != "train"]
    score = studio.run("score", NAME, replies(studio, rows, answer), "--json").json()["m"]["puzzle"]
    assert {name: one["accuracy"] for name, one in score["by_family"].items()} == {
        "glyphs": 1, "select": 0.8, "count": 0, "change": 0, "navigate": 0,
    }  # fmt: skip
    assert (score["by_tier"]["1"]["n"], score["by_tier"]["4"]["accuracy"]) == (10, 0.2)
    assert score["by_split"]["ood"]["wilson"] == pytest.approx([0.1176, 0.7693], abs=1e-4)
    [wanted] = (
        r["answer"].count(",") + 1 for r in rows if (r["family"], r["tier"]) == ("select", 4)
    )
    assert score["selection_f1"] == pytest.approx((4 + 2 * wanted / (2 * wanted + 1)) / 5)
    assert (score["over_selection"], score["format_compliance"]) == (0.2, 0.8)


def faulty_dealer(monkeypatch, fault):
    def deal(seed, split, total):
        return map(fault, dealing.deal(seed, split, total))

    monkeypatch.setattr("clipset.sources.puzzles.deal", deal)


def test_a_scene_in_two_splits_fails(studio, monkeypatch):
    [first] = dealing.deal(b"seed", "test", 1)
    faulty_dealer(monkeypatch, lambda one: replace(first, split=one.split))
    puzzles(studio, {"train": 1, "test": 1}).until("audit", status=1)
    assert len(studio.findings("repeats", "fail")[0]["clips"]) == 2
    assert "in two splits" in studio.findings("duplicates", "fail")[0]["message"]


def test_a_scene_that_is_drawn_twice_in_one_split_fails(studio, monkeypatch):
    [first] = dealing.deal(b"seed", "test", 1)
    faulty_dealer(monkeypatch, lambda d: replace(first, index=d.index, drawing_seed=d.index))
    puzzles(studio, {"test": 2}).until("audit", status=1)
    assert studio.findings("repeats", "fail") and studio.findings("duplicates", "pass")


def test_a_question_that_holds_its_answer_fails(studio, monkeypatch):
    def hinted(one):
        question = f"{one.scene.question} Try {one.answer.lower()}."
        return replace(one, scene=replace(one.scene, question=question))

    faulty_dealer(monkeypatch, hinted)
    puzzles(studio, {"test": 5}).until("audit", status=1)
    assert len(studio.findings("questions", "fail")[0]["clips"]) == 5


def test_a_wrong_answer_fails_the_solver(studio, monkeypatch):
    faulty_dealer(monkeypatch, lambda one: replace(one, answer="77") if one.index == 4 else one)
    puzzles(studio, {"test": 5}).until("audit", status=1)
    assert len(studio.findings("solver", "fail")[0]["clips"]) == 1


def test_a_family_with_a_favourite_answer_warns(studio, monkeypatch):
    monkeypatch.setattr(count, "pick", lambda rng, tier: "3")
    puzzles(studio, {"test": 22}).until("audit")
    assert "count in test (100% against 12%)" in studio.findings("chance", "warn")[0]["message"]


def test_verify_finds_an_answer_that_was_to_be_withheld(studio, monkeypatch):
    monkeypatch.setattr("clipset.publish.gate.public_rows", lambda rows, dataset: rows)
    puzzles(studio, {"test": 1}, withhold="test").until()
    assert "to be withheld" in studio.run("verify", NAME, status=1).out


@pytest.mark.parametrize(
    ("source", "dataset", "message"),
    [
        ({"counts": {"dev": 1}}, {}, "counts.dev"),
        ({"counts": {"test": 0}}, {}, "asks for no puzzles"),
        ({"counts": {"test": 10**6}}, {}, "50000"),
        ({"withhold": ["validation"]}, {}, "no validation puzzles"),
        ({"window": {"seconds": 1}}, {}, "window: puzzles bring their own"),
        ({}, {"sheet": "labels.csv"}, "sheet: puzzles bring their own"),
        ({}, {"sources": {"own": OWN, "made": {"type": "puzzles"}}}, "a dataset of their own"),
    ],
)
def test_settings_that_puzzles_cannot_obey_are_refused(studio, source, dataset, message):
    assert message in puzzles(studio, **source).set(**dataset).run("fetch", NAME, status=2).err


def test_puzzles_are_not_graded(studio):
    assert "clipset preview" in puzzles(studio).run("grade", NAME, "--grader", "a", status=2).err


@pytest.mark.parametrize("kind", [puzzles, lambda studio: studio.labelled(3)])
def test_preview_draws_one_item_or_a_sheet(studio, kind):
    kind(studio).until()
    pictures = set()
    for options in ([], ["--index", 0], ["--index", 2]):
        studio.run("preview", NAME, "--out", "look.png", *options)
        with Image.open(studio.root / "look.png") as image:
            assert image.format == "PNG" and (image.width > 1000) == (not options)
            pictures.add(image.tobytes())
    assert len(pictures) == 3
    assert "from 0 to" in studio.run("preview", NAME, "--out", "a.png", "--index", 99, status=2).err
    assert "PNG" in studio.run("preview", NAME, "--out", "params.yaml", status=2).err
