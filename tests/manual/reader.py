"""A reader who types a page's commands in order, on a small project with stand-ins."""

import io
import sys
from itertools import cycle
from pathlib import Path
from types import SimpleNamespace

import waitress.server
import yaml

from clipset.project import Project
from tests.authoring.page import Page
from tests.manual import effects
from tests.manual.blocks import blocks_of, fenced, lines_not_printed
from tests.studio import OWN, Studio, clipset

NAME = "my-eval"
SERVER = "http://127.0.0.1:11434/v1"
SHEETS = {"events.csv": "filename,start,end,label", "questions.csv": "video,question"}


class Reader:
    def __init__(self, page, home, monkeypatch, model_address=None):
        """Without `model_address`, `--provider transformers` runs the real model."""
        self.page, self.here, self.model_address = page, home, model_address
        self.monkeypatch = monkeypatch
        self.studio = Studio(home).labelled(4)
        self.stand_ins = {
            "~/footage": home / "videos",
            "/mnt/lab/videos": home / "videos",
            "~/labels.csv": home / "labels.csv",
            SERVER: model_address,
        }
        for name, header in SHEETS.items():
            for _, text in fenced(page):
                if text.startswith(header):
                    self.studio.write(name, text)
                    self.stand_ins[name] = home / name
        # Pages are served, and closed at once.
        monkeypatch.setattr(waitress.server.BaseWSGIServer, "run", lambda server: server.close())
        monkeypatch.setattr(sys, "stdin", io.StringIO("y\nq\n"))

    def start_with_a_built_project(self):
        """Two graders have agreed with the sheet on every clip."""
        studio = self.studio
        if "clipset judge" in self.page.read_text():
            asked = {"filename": "take0.mp4", "question": "Which colour?", "answer": "white"}
            studio.ask(asked, beside_tasks=True)
        datasets = {
            NAME: studio.settings | {"sources": {"footage": OWN}, "hub": {"repo": f"me/{NAME}"}},
            "puzzles": {
                "version": "1.0.0",
                "sources": {"p": {"type": "puzzles", "counts": {"test": 5, "ood": 5}}},
            },
        }
        studio.write("params.yaml", yaml.safe_dump({"datasets": datasets}))
        for grader in ("ana", "ben"):
            studio.write(
                f"labels/{NAME}/grades/{grader}.csv", (self.here / "labels.csv").read_text()
            )
        studio.run("build", NAME)

    def follow_the_page(self):
        for block in blocks_of(self.page):
            printed = "".join(map(self._type, block.to_run()))
            assert lines_not_printed(block.output, printed) == [], printed

    def _type(self, words):
        """Run one command, check its effects, and return all that it printed."""
        program, *arguments = words
        if program == "cd":
            self.here = (self.here / arguments[0]).resolve(strict=True)
            return ""
        assert program == "clipset", f"Run {words} here, or list it in NOT_RUN."
        assert "--base-url" not in arguments or SERVER in arguments
        with self.monkeypatch.context() as patch:
            if "--provider" in arguments:
                self._reach_the_model(arguments, patch)
            typed = [one for word in arguments for one in self._expanded(word)]
            outcome = clipset(*typed, cwd=self.here)
        effects.check(words, printed := outcome.out + outcome.err, self.here)
        self._act_after(arguments[0])
        return printed

    def _reach_the_model(self, arguments, patch):
        at = arguments.index("--provider")
        assert arguments[at + 1] == "transformers"
        if self.model_address:
            arguments[at : at + 2] = ["--base-url", SERVER]
        else:
            # The model comes from the real Hub, which must not get the stand-in's token.
            patch.delenv("HF_ENDPOINT")
            patch.delenv("HF_TOKEN")
            patch.setenv("HF_HOME", str(Path.home() / ".cache/huggingface"))

    def _expanded(self, word):
        if "*" in word:
            return sorted(self.here.glob(word)) or [word]
        return [self.stand_ins.get(word, word)]

    def _act_after(self, command):
        """Do what the page asks of its reader between two commands."""
        if command == "write" and not (self.here / f"labels/{NAME}/written.csv").exists():
            self._write_a_question_on_each_video()
        if command == "score" and self.page.name == "tutorial.md":
            self._edit_params_as_shown()

    def _write_a_question_on_each_video(self):
        page = Page(SimpleNamespace(workspace=Project(self.here).workspace(NAME)))
        for video, answer in zip(page.session["videos"], cycle(["cup", "pen"])):
            page.video = video["id"]
            page.add(answer=answer)

    def _edit_params_as_shown(self):
        [shown] = [text for language, text in fenced(self.page) if language == "yaml"]
        params = yaml.safe_load((self.here / "params.yaml").read_text())
        edited = updated(params, yaml.safe_load(shown))
        (self.here / "params.yaml").write_text(yaml.safe_dump(edited))


def updated(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return old | {key: updated(old.get(key), value) for key, value in new.items()}
