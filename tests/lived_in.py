"""A project that was graded, judged, vetted and pushed, made through the command line alone."""

import json
import os
import subprocess
import sys
import zlib
from contextlib import contextmanager

from tests.standins.chat import parts_of
from tests.studio import NAME, OWN, STAGES, TASKS

SERVING = """
import contextlib, io, json, sys
from clipset.cli import main
for line in sys.stdin:
    status = 0
    with contextlib.redirect_stdout(out := io.StringIO()):
        try:
            main(json.loads(line))
        except SystemExit as stop:
            status = stop.code or 0
    print(json.dumps([status, out.getvalue()]), flush=True)
"""
COLOURS = ["red", "green", "blue", "grey"]
LIGHT = {"question": "Is it bright?", "choices": ["bright", "dim"]}
QUESTIONS = [
    *({"filename": f"take{n}.mp4", "question": f"Colour {n}?", "options": COLOURS,
       "answer": COLOURS[n % 4], "skill": "ab"[n % 2]} for n in range(6)),
    {"filename": "take0.mp4", "question": "How many?", "answer": "2"},
    {"filename": "take1.mp4", "question": "What is held?", "answer": "cup"},
    {"filename": "take1.mp4", "question": "When?", "answer": [0.5, 2.0]},
    {"filename": "take2.mp4", "question": "Where?", "answer_type": "point", "at": 1,
     "answer": [0.1, 0.1, 0.6, 0.6]},
    {"filename": ["take2.mp4", "take3.mp4"], "question": "The same?", "answer": "no"},
    {"filename": "take3.mp4", "question": "Unanswered?", "options": COLOURS},
    {"filename": "held.mp4", "question": "Secret?", "answer": "7"},
]  # fmt: skip
REPORTS = (
    ("score", NAME, "a.jsonl", "b.jsonl", "--json", "--failures"),
    ("table", NAME, "a.jsonl", "b.jsonl", "--json", "--by", "skill", "--show", "all"),
    ("agree", NAME, "--json", "--min-agreement", "0", "--min-kappa", "-1"),
    ("vet", NAME, "--json"),
)


@contextmanager
def command_line(package, folder):
    """Yield a function that runs a command of the clipset in `package`, and gives its output."""
    with subprocess.Popen(
        [sys.executable, "-c", SERVING],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(package)},
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:

        def run(*arguments):
            print(json.dumps(list(map(str, arguments))), file=process.stdin, flush=True)
            status, printed = json.loads(process.stdout.readline())
            assert not status, (arguments, printed)
            return printed

        yield run


def reply(request):
    model, text = request.json()["model"], parts_of(request, "text")
    if model == "judge":
        return "<answer>yes</answer>"
    luck = zlib.crc32(f"{model} {text} {len(str(request.json()))}".encode())
    if "Colour 0?" in text:  # Known without a look, in any order of the options.
        return next(line[0] for line in text.splitlines() if line.endswith(" red"))
    said = {
        "Is a hand": ["yes", "no"],
        "Is it bright": ["bright", "dim"],
        "How many": ["2", "3"],
        "held": ["a mug"],
        "When": ["0.5 to 2", "2 to 3"],
        "Where": ["[0.3, 0.3]"],
        "same": ["yes", "no"],
    }
    answers = next((said[words] for words in said if words in text), "ABCD")
    return f"<answer>{answers[luck % len(answers)]}</answer>"


def live_in(studio, run, chat):
    """Make the project. The Hub's stand-in must be running."""
    chat.script, server = reply, ("--base-url", chat.base_url, "--concurrency", 1)
    for name in (*(f"take{n}.mp4" for n in range(6)), "held.mp4"):
        studio.video(name)
    sources = {
        "own": OWN | {"files": "take*", "blur": {"faces": False}},
        "kept": OWN | {"files": "held*", "blur": {"faces": False}, "split": "ood"},
    }
    studio.set(tasks=TASKS | {"light": LIGHT}, sources=sources, withhold="ood", jobs=1)
    studio.set(hub={"repo": "me/set"}, published="2026-01-01", media={"frames": 3})
    rows = (
        f"take{n}.mp4,{'no' if n % 2 else 'yes'},{'dim' if n > 2 else 'bright'}" for n in range(5)
    )
    studio.sheet("filename,hands,light", *rows).ask(*QUESTIONS, beside_tasks=True, tags=["skill"])
    for grader, last in (("ana", "yes"), ("ben", "no")):
        grades = [
            "filename,hands,light,question,answer,note",
            "take0.mp4,yes,bright,,,",
            f"take1.mp4,{last},bright,,,hard to see",
            "take2.mp4,no,dim,,,",
            "take0.mp4,,,How many?,3,",
            "take2.mp4,,,Colour 2?,blue,",
        ]
        studio.write(f"labels/{NAME}/grades/{grader}.csv", "\n".join(grades))
    studio.write(f"labels/{NAME}/adjudicated.csv", "filename,hands\ntake1.mp4,no\n")

    def build():
        for stage in STAGES:
            run(stage, NAME)

    run("fetch", NAME), run("prepare", NAME)
    run("grade", NAME, "--model", "labeller", *server)
    run(*REPORTS[2], "--write")
    build()
    for model, more in (("a", ["--ablate"]), ("b", ["--repeats", 2])):
        run(
            "eval",
            NAME,
            "--task",
            "all",
            "--model",
            model,
            "--out",
            f"{model}.jsonl",
            *server,
            *more,
        )
    run("judge", NAME, "a.jsonl", "b.jsonl", "--model", "judge", *server)
    run("score", NAME, "a.jsonl", "b.jsonl", "--save")
    run("vet", NAME, "--model", "a", "--tests", "blind", "--write", *server)
    build()
    run("push", NAME)
