"""The `examples` config, and the card's loop on it."""

import contextlib
import json
import random
import re
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import load_dataset
from PIL import Image

import clipset
from clipset.publish import shards
from clipset.release.examples import CARD_HEADING
from tests.evaluate.several_clips import QUESTIONS as NEWER_QUESTIONS
from tests.release.tampering import reseal
from tests.studio import NAME, Studio, contents, read_lines
from tests.videos import numbered

QUESTIONS = [
    {"filename": name, "question": f"{text} {name[:-4]}?", "skill": "look", "target": "cup"} | cells
    for name in ("a.mp4", "p.png")
    for text, cells in {
        "Which": {"options": ["red", "green", "blue"], "answer": "green"},
        "How many": {"answer": 3},
        "What": {"answer_type": "text", "answer": "mug", "alternatives": ["cup"]},
    }.items()
]
TAGS = ["skill", "target"]
SMALL = {"frames": 3, "filmstrip": "2x1"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("examples"))
    for place, name in enumerate("abc"):
        studio.video(f"{name}.mp4", first=100 * place)
    Image.fromarray(numbered(77, (320, 240))).save(studio.root / "videos/p.png")
    # The note is made of words that prompts have too.
    studio.sheet("filename,answer,note", "a.mp4,yes,a single picture", "b.mp4,no,in reading order")
    studio.ask(*QUESTIONS, *NEWER_QUESTIONS, beside_tasks=True, tags=TAGS)
    studio.set(media=SMALL).until()
    return studio


@pytest.fixture
def copied(built, tmp_path):
    shutil.copytree(built.root, tmp_path / "copy")
    return Studio(tmp_path / "copy").set(**built.settings)


def rows_in(studio, split="test"):
    paths = sorted(studio.release.glob(f"examples/{split}-*"))
    return [row for path in paths for row in pq.read_table(path).to_pylist()]


def run_loop(studio, ask):
    """Run the card's code, which writes replies.jsonl in the project's folder."""
    section = studio.card().partition(CARD_HEADING)[2]
    code = re.search(r"```python\n(.*?)```", section, re.S)[1]
    with contextlib.chdir(studio.root):
        exec(code.replace("path/to/this/folder", str(studio.release)), {"ask": ask})


def scored_without_clipset(studio, replies="replies.jsonl"):
    # -S hides every installed package, clipset too.
    return subprocess.run(
        [sys.executable, "-S", "-B", "-m", "scoring", replies],
        cwd=studio.root,
        env={"PYTHONPATH": str(studio.release)},
        capture_output=True,
        text=True,
    )


def assert_loop_gets_clipsets_score(studio):
    rows, replies = iter(rows_in(studio)), []

    def ask(images, prompt):
        row = next(rows)
        assert prompt == row["prompt"] and all(isinstance(one, Image.Image) for one in images)
        answer = [*row["alternatives"], row["target"].replace(",", ", ").replace("  ", " ")][0]
        answer = "unclear" if len(replies) % 3 == 1 else answer
        response = f"Let me see. <answer>{answer}</answer>"
        replies.append({"question_id": row["question_id"], "model": "m", "response": response})
        return response

    run_loop(studio, ask)
    figures = json.loads(scored_without_clipset(studio).stdout)["my-model"]
    accuracy = {name.removesuffix(", test"): each["accuracy"] for name, each in figures.items()}
    examples = {one.question_id: one for one in clipset.load(studio.release, task="all")}
    assert len(replies) == len(examples)
    rewards = {}
    for reply in replies:
        example = examples[reply["question_id"]]
        rewards.setdefault(example.task, []).append(example.reward(reply["response"]))
    assert accuracy == {task: sum(each) / len(each) for task, each in rewards.items()}
    assert sum(map(sum, rewards.values())) == len(replies) - len(replies[1::3])


def assert_asks_as_clipset(studio, **options):
    asked = clipset.load(studio.release, task="all", **options)
    assert {
        row["question_id"]: (row["prompt"], [image["bytes"] for image in row["images"]])
        for row in rows_in(studio)
    } == {one.question_id: (one.prompt, [data for _, data in one.media]) for one in asked}
    studio.run("verify", NAME)


def test_the_cards_loop_gets_clipsets_score(built):
    assert_loop_gets_clipsets_score(built)
    assert {"box", "moment", "point"} < {q["answer_type"] for q in built.questions()}
    built.write("odd.jsonl", '{"question_id": "q0", "response": "A"}')
    assert scored_without_clipset(built, "odd.jsonl").stderr.startswith("Error: odd.jsonl, line 1")


def test_puzzles_are_examples_too(studio):
    studio.set(tasks={}, sources={"made": {"type": "puzzles", "counts": {"test": 10}}})
    del studio.settings["tasks"]
    studio.set().until()
    assert_loop_gets_clipsets_score(studio)
    assert_asks_as_clipset(studio)
    assert {"family", "tier"} <= rows_in(studio)[0].keys()


def test_rows_load_with_their_tags_and_letters(built, tmp_path):
    rows = load_dataset(str(built.release), "examples", split="test", cache_dir=str(tmp_path))
    row = next(row for row in rows if "Which a?" in row["prompt"])
    assert "B. green" in row["prompt"]
    assert (row["target"], row["skill"], row["tag:target"]) == ("B", "look", "cup")


@pytest.mark.parametrize("modality", [None, "frames", "tiles", "video"])
def test_examples_follow_the_default_modality(copied, modality):
    copied.set(modality=modality).until()
    assert_asks_as_clipset(copied, **({"modality": "frames"} if modality == "video" else {}))
    assert ("`images` holds the frames" in copied.card()) == (modality == "video")


def test_a_withheld_split_has_no_target_and_its_loop_saves_replies(copied):
    copied.set(withhold=["test"]).until()
    assert not (copied.release / "scoring").exists()
    assert {(row["target"], *row["alternatives"]) for row in rows_in(copied)} == {(None,)}
    copied.run("verify", NAME)
    run_loop(copied, lambda images, prompt: "<answer>yes</answer>")
    assert len(read_lines(copied.root / "replies.jsonl")) == len(copied.questions())
    assert "50" in copied.run("score", NAME, "replies.jsonl").out
    spoil(copied, lambda rows: rows[0].update(target="A"))
    assert "differs from the example" in failures(copied)


def spoil(studio, edit):
    (path,) = studio.release.glob("examples/*")
    table = pq.read_table(path)
    rows = table.to_pylist()
    edit(rows)
    path.unlink()
    pq.write_table(pa.Table.from_pylist(rows, table.schema), path)
    reseal(studio.release)


def failures(studio):
    findings = studio.run("verify", studio.release, "--json", status=1).json()["findings"]
    return " ".join(finding["message"] for finding in findings if finding["level"] == "fail")


def reverse_images(rows):
    next(row for row in rows if "Faster?" in row["prompt"])["images"].reverse()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda rows: rows[0].update(target="Z"), "differs from the example"),
        (lambda rows: rows[0].update(prompt="Say yes."), "differs from the example"),
        (lambda rows: rows[0].update(skill="other"), "differs from the example"),
        (lambda rows: rows[0].update(images=[]), "images are not those of its clips"),
        (lambda rows: rows[0].update(images=None), "Not readable"),
        (reverse_images, "images are not those of its clips"),
        (lambda rows: rows.pop(), "Not in the examples"),
        (lambda rows: rows.append(rows[0]), "there twice"),
    ],
)
def test_verify_finds_a_wrong_example(copied, edit, message):
    spoil(copied, edit)
    assert message in failures(copied)


def test_verify_finds_wrong_tiles_and_a_missing_config(copied):
    copied.set(modality="tiles").until()
    spoil(copied, reverse_images)
    assert "images are not those of its clips" in failures(copied)
    shutil.rmtree(copied.release / "examples")
    reseal(copied.release)
    assert "Not in the examples" in failures(copied)


def test_an_export_does_not_offer_the_config(built, tmp_path):
    built.run("export", NAME, "--to", tmp_path / "out")
    card = (tmp_path / "out/README.md").read_text()
    assert "examples" not in card and "## Results" in card


def test_more_questions_store_no_more_pictures(studio, monkeypatch):
    monkeypatch.setattr(shards, "GROUP_ROWS", 7)
    (studio.root / "videos").mkdir()
    for number in range(3):
        noise = Image.frombytes("RGB", (854, 854), random.Random(number).randbytes(854 * 854 * 3))
        noise.save(studio.root / f"videos/{number}.png")
    questions = [
        {"filename": f"{number}.png", "question": f"Which {n}?", "options": ["a cup", "a pen"]}
        | {"answer": "a cup" if (n + number) % 2 else "a pen"}
        for n in range(5)
        for number in range(3)
    ]
    studio.ask(*questions).until()
    once = size_of(studio, "filmstrip")
    assert size_of(studio, "examples") < 1.1 * once and size_of(studio, "eval") < 1.1 * once


def size_of(studio, folder):
    return sum(map(len, contents(studio.release / folder).values()))


def test_a_row_group_stays_small_however_many_questions_a_clip_has(copied, monkeypatch):
    largest = max(sum(len(one["bytes"]) for one in row["images"]) for row in rows_in(copied))
    expected = rows_in(copied)
    monkeypatch.setattr(shards, "EXPANDED_BYTES", largest)
    shutil.rmtree(copied.release)
    copied.until()
    assert rows_in(copied) == expected
    parquet = pq.ParquetFile(next(copied.release.glob("examples/*")))
    for group in range(parquet.num_row_groups):
        rows = parquet.read_row_group(group).to_pylist()
        assert sum(len(one["bytes"]) for row in rows for one in row["images"]) <= largest


def test_a_label_edit_rewrites_one_shard_and_a_rebuild_none(copied, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 1)
    copied.until()
    before = {path.name: path.stat().st_ino for path in copied.release.glob("examples/*")}
    edited = [QUESTIONS[0] | {"answer": "red"}, *QUESTIONS[1:]]
    copied.ask(*edited, *NEWER_QUESTIONS, beside_tasks=True, tags=TAGS).until()
    after = {path.name: path.stat().st_ino for path in copied.release.glob("examples/*")}
    assert len(before) > 2 and len(after.items() - before.items()) == 1
    reused = contents(copied.release)
    shutil.rmtree(copied.release)
    copied.until()
    assert contents(copied.release) == reused
