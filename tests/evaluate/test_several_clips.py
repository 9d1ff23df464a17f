"""A release whose questions show several clips, or ask for a place, an order, a set or a moment."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from datasets import load_dataset

import clipset
from clipset.answers import type_of
from clipset.building.prepared import PreparedDataset
from clipset.evaluate.examples import Selection
from clipset.evaluate.prompts import as_shown
from clipset.evaluate.runner import asked
from clipset.evaluate.setup import Options
from clipset.release.manifest import ManifestRow
from clipset.release.reader import Release
from tests.evaluate.harness import environment, run
from tests.evaluate.several_clips import QUESTIONS
from tests.history import FORMAT_2, extract
from tests.release.tampering import reseal
from tests.standins.chat import parts_of
from tests.studio import NAME, Studio, read_lines
from tests.videos import number_of

# A frame's number is its place in the video, plus 100 in b.mp4 and 200 in c.mp4.


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("several"))
    for place, name in enumerate("abc"):
        studio.video(f"{name}.mp4", first=100 * place)
    studio.ask(*QUESTIONS).set(media={"frames": 3, "filmstrip": "2x1"}).until()
    return studio


@pytest.fixture
def copied(built, tmp_path):
    shutil.copytree(built.root, tmp_path / "copy")
    studio = Studio(tmp_path / "copy")
    return studio.set(**built.settings)


def examples_of(release, **options):
    return {example.question.question: example for example in clipset.load(release, **options)}


def outline(example):
    """Each heading, and the number on each picture."""
    return [part if isinstance(part, str) else number_of(part[1]) for part in example.parts[:-1]]


def target(example):
    question = as_shown(example.question, example.setup)
    return f"<answer>{type_of(question).target(question)}</answer>"


def test_each_clip_is_shown_under_its_name(built):
    examples = examples_of(built.release, modality="frames")
    assert outline(examples["Faster?"]) == ["Clip 1:", 5, 15, 25, "Clip 2:", 105, 115, 125]
    assert outline(examples["Same?"]) == ["Clip 1:", 10, "Clip 2:", 205, 215, 225]
    assert outline(examples["Point."]) == ["Clip 1:", 5, 15, 25, "Clip 2:", 20]
    assert outline(examples["Order."]) == [5, 15, 25]
    assert (
        "Clip 1 (image 1) is a single picture.\nClip 2 (images 2 to 4)" in examples["Same?"].prompt
    )
    assert "Times refer to Clip 1. The clip lasts 3 seconds." in examples["Moment."].prompt
    kinds = [part["type"] for part in examples["Same?"].messages[0]["content"]]
    assert kinds == ["text", "image_url", "text", *["image_url"] * 3, "text"]


@pytest.mark.parametrize("modality", ["filmstrip", "frames", "tiles", "video", "text"])
def test_every_setup_names_the_clips_and_ends_with_the_frame(built, modality):
    selection = Selection(Release(built.release), Options.parse(modality=modality))
    examples = list(selection.examples(selection.ablations()))
    assert len(examples) == selection.calls(selection.ablations())
    for example in (example for example in examples if len(example.clip_ids) > 1):
        assert "Clip 1" in example.prompt and "Clip 2" in example.prompt
        assert example.reward(target(example)) == 1
        if example.setup.is_blind:
            assert example.parts == [example.prompt]
            continue
        kind = example.media[-1][0].partition("/")[0]
        last = sum(mime.startswith(kind) for mime, _ in example.media)
        assert f" {last}) is" in example.prompt.splitlines()[2]
        if type_of(example.question).needs_frame:
            shown = number_of(example.media[-1][1])
            assert (shown == 20) != (example.setup.ablation in ("blank_pictures", "other_clip"))


def test_files_and_an_exported_folder_give_what_the_release_gives(built, tmp_path):
    built.run("export", NAME, "--to", tmp_path / "folder")
    built.run("verify", tmp_path / "folder")
    exported = examples_of(tmp_path / "folder", modality="video")
    prepared = PreparedDataset.open(built.workspace)
    for name, example in examples_of(built.release, modality="video").items():
        made = prepared.example(example.question, example.setup)
        assert made.parts == example.parts == exported[name].parts
        assert asked(made) == asked(example)


def test_a_reply_lapses_when_a_later_clip_changes(built):
    example = examples_of(built.release)["Faster?"]
    first, second = example.rows
    changed = replace(example, rows=[first, ManifestRow(second, filmstrip_sha256="0")])
    for model, made_on in (("same", example), ("changed", changed)):
        reply = asked(made_on) | {"model": model, "response": target(example)}
        path = built.write(f"{model}.jsonl", json.dumps(reply))
        lapsed = [example.question_id] if model == "changed" else []
        scores = built.run("score", NAME, path, "--json", "--partial", status=len(lapsed)).json()
        score = scores[model]["questions"]
        assert (score["not_comparable"], score["n"]) == (lapsed, 1 - len(lapsed))


def test_the_release_stores_each_clip_once_and_describes_itself(built):
    assert len(built.rows()) == 5 and len({row["group"] for row in built.rows()}) == 1
    assert list(load_dataset(str(built.release), "questions", split="test")) == built.questions()
    assert "5 questions show more than one clip" in built.card()
    task_card = (built.release / "TASK_CARD.md").read_text()
    assert all(f"| `{line['answer_type']}` |" in task_card for line in built.questions())
    assert not (built.release / "eval.yaml").exists()
    built.run("verify", NAME)


@pytest.mark.parametrize(
    ("question", "change", "fault"),
    [
        ("Faster?", lambda line: {"clip_ids": [line["clip_id"], "c0"]}, "not a row of its split"),
        ("Faster?", lambda line: {"clip_ids": line["clip_ids"][::-1]}, "does not start with"),
        ("Faster?", lambda line: {"group": "g0"}, "not in its group"),
        ("Point.", lambda line: {"clip_ids": line["clip_ids"][:1]}, "is not one frame"),
        ("Point.", lambda line: {"picture_size": None}, "no `picture_size`"),
        ("Box.", lambda line: {"answer": "[0, 0, 30, 40]"}, "does not fit"),
        ("Order.", lambda line: {"answer": '["cut"]'}, "does not fit"),
        ("Moment.", lambda line: {"answer": "9"}, "does not fit"),
        ("Moment.", lambda line: {"tolerance_sec": None}, "no `tolerance_sec`"),
    ],
)
def test_verify_finds_a_broken_question(built, tmp_path, question, change, fault):
    folder = shutil.copytree(built.release, tmp_path / "release")
    lines = (q | change(q) if q["question"] == question else q for q in built.questions())
    (folder / "questions.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    reseal(folder)
    assert fault in built.run("verify", folder, "--json", status=1).out


def test_a_withdrawn_clip_takes_its_questions_with_it(built, copied):
    second = built.by_file()["c.mp4"]["clip_id"]
    (gone,) = (line for line in built.questions() if second in line["clip_ids"])
    wider = (row | {"tolerance": 1} if "tolerance" in row else row for row in QUESTIONS)
    copied.ask(*wider).set(exclude=[second], version="1.1.0").until()
    changes = copied.run("diff", built.release, NAME, "--json").json()
    assert changes["questions_removed"] == [gone["question_id"]]
    assert changes["removed"] == sorted(gone["clip_ids"])
    assert changes["reworded"] == ["questions"]


def test_a_program_gets_the_pictures_of_each_clip(built):
    program = built.write(
        "program.py",
        "import sys\nopen('requests.jsonl', 'w').write(sys.stdin.read())\n",
    )
    built.run("baseline", NAME, "program", "--run", f"{sys.executable} {program}", status=1)
    requests = {line["question"]: line for line in read_lines(built.root / "requests.jsonl")}
    assert list(map(len, requests["Same?"]["clips"])) == [1, 3]
    assert requests["Faster?"]["frames"][3:] != requests["Point."]["frames"][3:]
    assert len(set(requests["Faster?"]["frames"]) & set(requests["Point."]["frames"])) == 3


def test_the_last_version_reads_what_it_can_and_refuses_the_rest(built, studio, tmp_path):
    earlier = os.environ | {"PYTHONPATH": str(extract(FORMAT_2, "pipeline", tmp_path / "old"))}
    program = """
import json, sys, clipset, clipset.cli
assert clipset.__version__ == "0.2.0"
try:
    clipset.load(sys.argv[2])
except clipset.ClipsetError as error:
    print(json.dumps([str(error), [e.messages for e in clipset.load(sys.argv[1], task="all")]]))
clipset.cli.main(["verify", sys.argv[1]])
"""
    span = {"filename": "take0", "question": "When?", "answer": [0, 1]}
    studio.labelled().ask(span, beside_tasks=True).until()
    done = subprocess.run(
        [sys.executable, "-c", program, studio.release, built.release],
        env=earlier, cwd=tmp_path, capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    refusal, messages = json.loads(done.stdout.splitlines()[0])
    assert "has format 3, which is newer than this clipset. Upgrade it." in refusal
    assert messages == [example.messages for example in clipset.load(studio.release, task="all")]


def answer_rightly(built, chat, **options):
    replies = {e.prompt: target(e) for e in clipset.load(built.release, **options)}
    chat.script = lambda request: next(
        reply for prompt, reply in replies.items() if prompt in parts_of(request, "text")
    )


def assert_all_right(built, logs):
    ((_, tasks),) = built.run("score", NAME, logs, "--json").json().items()
    assert (tasks["questions"]["n"], tasks["questions"]["accuracy"]) == (len(QUESTIONS), 1)


def test_the_copied_marking_knows_every_type(built, tmp_path):
    built.run("env", NAME, "--for", "inspect", "--to", tmp_path / "task", "--coordinates", "yx1000")
    examples = clipset.load(built.release, coordinates="yx1000")
    program = """
import json, sys
sys.path.insert(0, ".")
from clipset_marking import samples
said = json.loads(sys.argv[1])
lines = map(json.loads, open("samples-frames.jsonl"))
print(json.dumps([samples.marks(sample, said[sample["id"]])["accuracy"] for sample in lines]))
"""
    said = json.dumps({example.question_id: target(example) for example in examples})
    assert "[600, 100, 900, 300]" in said
    marks = run(sys.executable, "-I", "-S", "-c", program, said, cwd=tmp_path / "task")
    assert json.loads(marks) == [1] * len(QUESTIONS)


def test_verifiers_marks_every_type(built):
    taskset = pytest.importorskip("clipset.evaluate.taskset")
    config = taskset.ClipConfig(id="set", release=str(built.release), coordinates="pixels")
    examples = clipset.load(built.release, coordinates="pixels")
    for task, example in zip(taskset.ClipTaskset(config).load(), examples, strict=True):
        sent = type(task.data).model_validate_json(task.data.model_dump_json())
        trace = SimpleNamespace(last_reply=target(example))
        assert taskset.ClipTask(sent, config.task).marked(trace).right
        assert len(sent.prompt[0].content) == len(example.parts)


def test_inspect(built, chat, tmp_path):
    inspect = environment("INSPECT_ENV") / "inspect"
    built.run("env", NAME, "--for", "inspect", "--to", tmp_path / "task", "--coordinates", "yx1000")
    answer_rightly(built, chat, coordinates="yx1000")
    run(
        inspect, "eval", "task/task.py", "--model", "openai-api/local/m", "--log-dir", "logs",
        "--log-format", "json", "--display", "none",
        cwd=tmp_path, LOCAL_BASE_URL=chat.base_url, LOCAL_API_KEY="none",
    )  # fmt: skip
    (log,) = (tmp_path / "logs").glob("2*.json")
    assert json.loads(log.read_text())["results"]["scores"][0]["metrics"]["accuracy"]["value"] == 1
    assert sum(parts_of(r, "text").startswith("Clip 1: Clip 2:") for r in chat.requests) == 5
    assert_all_right(built, tmp_path / "logs")


def test_lmms_eval(built, chat, tmp_path):
    lmms = environment("LMMS_ENV") / "lmms-eval"
    built.run(
        "env", NAME, "--for", "lmms-eval", "--to", tmp_path / "task", "--coordinates", "xy100"
    )
    answer_rightly(built, chat, modality="frames", coordinates="xy100")
    said = run(
        lmms, "--include_path", "task", "--tasks", "clipset_set_frames", "--log_samples",
        "--output_path", "logs", "--model", "openai", "--verbosity", "DEBUG",
        "--model_args", f"model_version=m,base_url={chat.base_url},api_key=none",
        cwd=tmp_path, HF_HUB_OFFLINE="1", WANDB_MODE="disabled",
    )  # fmt: skip
    found = list((tmp_path / "logs").rglob("*_results.json"))
    assert found, said
    assert json.loads(found[0].read_text())["results"]["clipset_set_frames"]["accuracy,none"] == 1
    assert sum(parts_of(r, "text").startswith("Clip 1: Clip 2:") for r in chat.requests) == 5
    assert_all_right(built, tmp_path / "logs")
