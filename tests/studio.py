"""A small project in a temporary folder, driven through the command line."""

import contextlib
import io
import json
import subprocess
import sys
from dataclasses import dataclass

import yaml

from clipset.cli import main
from clipset.project import Project
from tests.videos import write_video

NAME = "set"
TASKS = {"hands": {"question": "Is a hand visible?", "choices": ["yes", "no"]}}
OWN = {"type": "local", "path": "videos", "license": "CC-BY-4.0", "credit": "Our lab"}
STAGES = ("fetch", "prepare", "audit", "pack")


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)


def clipset(*arguments, cwd, status=0):
    """Run a command in this process. Anything that would be a traceback fails the test."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.chdir(cwd), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            outcome = Outcome(stop.code or 0, out.getvalue(), err.getvalue())
    assert status in (None, outcome.status), outcome
    return outcome


class Studio:
    def __init__(self, root):
        root.mkdir(parents=True, exist_ok=True)
        self.root = root
        self.settings = {"version": "1.0.0", "tasks": TASKS, "sources": {"own": OWN}}
        self.prepared = root / "prepared" / NAME
        self.release = self.prepared / "release"
        self.set()

    def set(self, **settings):
        self.settings |= settings
        text = yaml.safe_dump(
            {"datasets": {NAME: self.settings}}, sort_keys=False, allow_unicode=True
        )
        (self.root / "params.yaml").write_text(text)
        return self

    def source(self, **settings):
        return self.set(sources={"own": OWN | settings})

    def video(self, name, frames=30, rate=10, **options):
        options.setdefault("seed", sum(name.encode()))
        return write_video(self.root / "videos" / name, frames, rate, **options)

    def sheet(self, *lines):
        (self.root / "labels.csv").write_text("\n".join(lines) + "\n")
        return self.set(sheet="labels.csv")

    def labelled(self, number=2):
        for n in range(number):
            self.video(f"take{n}.mp4")
        return self.sheet(
            "filename,answer", *(f"take{n}.mp4,{'no' if n % 2 else 'yes'}" for n in range(number))
        )

    def ask(self, *rows, beside_tasks=False, **settings):
        self.write("questions.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        tasks = self.settings["tasks"] if beside_tasks else {}
        return self.set(tasks=tasks, questions={"file": "questions.jsonl", **settings})

    def questions(self):
        return read_lines(self.release / "questions.jsonl")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def run(self, *arguments, status=0):
        return clipset(*arguments, cwd=self.root, status=status)

    def until(self, last="pack", status=0):
        """Run the stages up to `last`, which must end with `status`."""
        for stage in STAGES[: STAGES.index(last)]:
            self.run(stage, NAME)
        return self.run(last, NAME, status=status)

    def start(self, *arguments, **options):
        command = [sys.executable, "-m", "clipset", *map(str, arguments)]
        return subprocess.Popen(
            command,
            cwd=self.root,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            **options,
        )

    @property
    def workspace(self):
        return Project(self.root).workspace(NAME)

    def ledger(self):
        return read_lines(self.prepared / "ledger.jsonl")

    def rows(self):
        return read_lines(self.release / "manifest.jsonl")

    def by_file(self):
        names = {line["clip_id"]: line["filename"] for line in self.ledger()}
        return {names[row["clip_id"]]: row for row in self.rows()}

    def medium(self, line, name="video.mp4"):
        return self.prepared / "media" / line["clip_id"] / name

    def findings(self, check, level=None):
        found = json.loads((self.prepared / "findings.json").read_text())["findings"]
        return [f for f in found if f["check"] == check and level in (None, f["level"])]

    def card(self):
        return (self.release / "README.md").read_text()


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }
