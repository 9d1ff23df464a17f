"""Exported tasks mark as clipset does. The real harnesses run under `make harnesses`."""

import json
import shutil
import sys
import zlib
from statistics import fmean

import pytest
import yaml
from datasets import load_dataset

from tests.evaluate.harness import environment, run
from tests.standins.chat import parts_of
from tests.studio import NAME, read_lines

REPLIES = {
    "Which": ["A", "The answer is B. A is wrong.", "no idea"],
    "How many": ["once", "At 0:01 it starts; 2 laps", "<answer>1.1</answer>"],
    "Name the": ["red", "Green.", "It is blue", "yellow"],
    "When": ["0 to 3", "from 0:03 to 0:05.5", "1-2.5 s"],
}
METRICS = ("accuracy", "paired_accuracy", "mra", "mean_iou")


def scripted(request):
    prompt = parts_of(request, "text")
    replies = next(replies for words, replies in REPLIES.items() if words in prompt)
    return replies[zlib.crc32(parts_of(request, "image_url")[0]) % len(replies)]


@pytest.fixture
def motion(studio, chat):
    chat.script = scripted
    studio.set(
        tasks={}, sources={"drawn": {"type": "motion", "count": 6}}, media={"frames": 2}
    ).until()
    return studio


def ours(studio, logs):
    ((_, tasks),) = studio.run("score", NAME, logs, "--json").json().items()
    score = tasks["questions"]
    assert score["n"] == 20 and 0 < score["accuracy"] < 1
    return {name: score[name] for name in METRICS} | {"recall_at_0.5": score["recall_at"]["0.5"]}


def test_the_copied_marking_runs_on_python_alone_and_agrees(motion, chat):
    motion.run("env", NAME, "--for", "inspect", "--to", "task")
    motion.run("eval", NAME, "--model", "m", "--base-url", chat.base_url, "--out", "r.jsonl")
    program = """
import json, sys
sys.path.insert(0, ".")
from clipset_marking import samples
said = {r["question_id"]: r["response"] for r in map(json.loads, open("../r.jsonl"))}
lines = map(json.loads, open("samples-filmstrip.jsonl"))
print(json.dumps(samples.summary((samples.marks(s, said[s["id"]]), s["pair"]) for s in lines)))
"""
    theirs = json.loads(run(sys.executable, "-I", "-S", "-c", program, cwd=motion.root / "task"))
    expected = ours(motion, "r.jsonl")
    assert {name: theirs[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("log_format", ["eval", "json"])
def test_inspect(motion, chat, log_format):
    inspect = environment("INSPECT_ENV") / "inspect"
    motion.run("env", NAME, "--for", "inspect", "--to", "task")
    run(
        inspect, "eval", "task/task.py", "--model", "openai-api/local/m", "--log-dir", "logs",
        "--log-format", log_format, "--display", "none",
        cwd=motion.root, LOCAL_BASE_URL=chat.base_url, LOCAL_API_KEY="none",
    )  # fmt: skip
    (log,) = (motion.root / "logs").glob(f"2*.{log_format}")
    results = json.loads(run(inspect, "log", "dump", log, cwd=motion.root))["results"]
    theirs = {name: one["value"] for name, one in results["scores"][0]["metrics"].items()}
    expected = ours(motion, "logs")
    assert {name: theirs[name] for name in expected} == pytest.approx(expected)
    assert {len(parts_of(request, "image_url")) for request in chat.requests} == {1}
    assert {request.json()["temperature"] for request in chat.requests} == {0}


def test_verifiers_runs_the_installed_package_without_clipset(motion, chat):
    programs = environment("VERIFIERS_ENV")
    motion.set(split="train").until()
    motion.run("env", NAME, "--to", "env", "--split", "train")
    run("uv", "pip", "install", "-p", programs / "python", "--reinstall-package", "clipset-set",
        "./env", cwd=motion.root)  # fmt: skip
    shutil.rmtree(motion.root / "env")
    check = "import importlib.util as u; assert not u.find_spec('clipset')"
    run(programs / "python", "-c", check, cwd=motion.root)
    run(
        programs / "vf-eval", "clipset-set", "-m", "m", "--no-push", "--no-rich", "-o", "logs",
        "--client.base-url", chat.base_url, "--client.api-key-var", "KEY",
        "--env.agent.runtime.type", "subprocess",
        cwd=motion.root, KEY="none", HOME=str(motion.root),
    )  # fmt: skip
    (log,) = (motion.root / "logs").rglob("traces.jsonl")
    rewards = [line["traces"][0]["rewards"]["exact_match"]["score"] for line in read_lines(log)]
    assert fmean(rewards) == pytest.approx(ours(motion, "logs")["accuracy"])


def test_lmms_eval(motion, chat):
    lmms = environment("LMMS_ENV") / "lmms-eval"
    motion.run("env", NAME, "--for", "lmms-eval", "--to", "task")
    said = run(
        lmms, "--include_path", "task", "--tasks", "clipset_set_frames", "--log_samples",
        "--output_path", "logs", "--model", "openai", "--verbosity", "DEBUG",
        "--model_args", f"model_version=m,base_url={chat.base_url},api_key=none",
        cwd=motion.root, HF_HUB_OFFLINE="1", WANDB_MODE="disabled",
    )  # fmt: skip
    found = list((motion.root / "logs").rglob("*_results.json"))
    assert found, said
    theirs = json.loads(found[0].read_text())["results"]["clipset_set_frames"]
    expected = ours(motion, "logs")
    assert {name: theirs[f"{name},none"] for name in expected} == pytest.approx(expected)


def test_logs_are_read_and_their_failures_are_not_wrong(studio):
    studio.labelled(2).until()
    studio.run("env", NAME, "--for", "inspect", "--to", "task")
    good, bad = (one["asked"] for one in read_lines(studio.root / "task/samples-filmstrip.jsonl"))
    right = studio.rows()[0]["answer"]
    choices = [
        {"message": {"content": [{"type": "text", "text": text}]}, "stop_reason": reason}
        for text, reason in ((right, "stop"), ("yes, or", "max_tokens"))
    ]
    samples = [
        {"epoch": 1, "metadata": {"asked": asked}, "output": {"choices": [choice]}}
        for asked, choice in zip((good, bad), choices, strict=True)
    ]
    studio.write(
        "logs/2026-01-01T00.json", json.dumps({"eval": {"model": "i"}, "samples": samples})
    )
    lines = (
        {"filtered_resps": text, "accuracy": {"asked": a}} for a, text in ((good, right), (bad, ""))
    )
    studio.write("logs/l/1_samples_t.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
    assert studio.run("score", NAME, "logs", "--json", "--partial").json()["i"]["hands"]["n"] == 2
    scores = studio.run("score", NAME, "logs", "--json", "--partial", "--no-cut-off-wrong").json()
    figures = {m: (t["hands"]["accuracy"], t["hands"]["failed_calls"]) for m, t in scores.items()}
    assert figures == {"i": (1, 1), "l": (1, 1)}


def test_only_a_release_of_choices_has_an_eval_yaml(studio):
    studio.labelled(2).until()
    (task,) = yaml.safe_load((studio.release / "eval.yaml").read_text())["tasks"]
    rows = load_dataset(str(studio.release), task["config"], split=task["split"])
    assert [row["choices"]["AB".index(row["target"])] for row in rows] == [
        r["answer"] for r in studio.rows()
    ]
    assert rows[0][task["field_spec"]["input_image"]].startswith("data:image/jpeg;base64,/9j/")
    studio.ask({"filename": "take0", "question": "?", "answer": 2}, beside_tasks=True).until()
    assert not (studio.release / "eval.yaml").exists()


def test_inspect_runs_the_eval_yaml(studio, hub, chat):
    inspect = environment("INSPECT_ENV") / "inspect"
    studio.labelled(3).set(hub={"repo": "me/set"}).until()
    studio.run("push", NAME)
    chat.script = lambda request: "ANSWER: A"
    run(
        inspect, "eval", "hf/me/set/filmstrip@v1.0.0", "--model", "openai-api/local/m",
        "--log-dir", "logs", "--log-format", "json", "--display", "none", cwd=studio.root,
        LOCAL_BASE_URL=chat.base_url, LOCAL_API_KEY="none", XDG_CACHE_HOME=str(studio.root),
    )  # fmt: skip
    (log,) = (studio.root / "logs").glob("2*.json")
    metrics = json.loads(log.read_text())["results"]["scores"][0]["metrics"]
    assert metrics["accuracy"]["value"] == pytest.approx(2 / 3)

    def scored(*flags, status=0):
        outcome = studio.run("score", NAME, "logs", "--json", *flags, status=status)
        return outcome.json()["openai-api/local/m"]["hands"]

    ours = scored("--save")
    assert (ours["n"], ours["setup"]) == (3, "filmstrip, Inspect's prompt")
    assert ours["accuracy"] == pytest.approx(2 / 3)
    studio.until()
    assert "Inspect's prompt" in studio.card() and "66.7%" in studio.card()
    studio.set(media={"filmstrip": "2x2"}).until()
    assert scored(status=1)["n"] == 0


def test_the_letters_of_an_eval_yaml_log_hold_only_for_the_options_that_it_showed(studio):
    studio.labelled(2).until()
    samples = [
        {
            "epoch": 1,
            "input": "Is a hand visible?",
            "choices": choices,
            "metadata": {"question_id": line["question_id"]},
            "output": {
                "choices": [{"message": {"content": f"ANSWER: {'AB'[line['answer'] == 'no']}"}}]
            },
        }
        for line, choices in zip(studio.questions(), (["yes", "no"], ["no", "yes"]), strict=True)
    ]
    log = studio.write("log.json", json.dumps({"eval": {"model": "i"}, "samples": samples}))
    score = studio.run("score", NAME, log, "--json", status=1).json()["i"]["hands"]
    assert (score["n"], score["accuracy"]) == (1, 1)
