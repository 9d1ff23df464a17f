"""A reader who types a page's commands in order, on a small project with stand-ins."""

import csv
from types import SimpleNamespace

import yaml

from clipset.project import Project
from tests.authoring.page import Page
from tests.manual.blocks import fenced
from tests.studio import OWN, Studio, clipset

NAME = "my-eval"


class Reader:
    def __init__(self, page, home, model_address):
        self.page = page
        self.studio = Studio(home).labelled(4)
        self.here = home
        self.model_address = model_address
        if page.name == "finding.md":
            # Room for more spans than its first search takes.
            self.studio.video("long.mp4", frames=640)
        sheets = [text for language, text in fenced(page) if language == "csv"]
        first_sheet = self.studio.write("q.csv", "".join(sheets[:1]))
        self.stand_ins = {
            "~/footage": home / "videos",
            "/mnt/lab/videos": home / "videos",
            "~/labels.csv": home / "labels.csv",
            "events.csv": first_sheet,
            "questions.csv": first_sheet,
            "http://127.0.0.1:11434/v1": model_address,
        }

    def start_with_a_built_project(self):
        """Two graders have agreed with the sheet on every clip."""
        studio = self.studio
        if self.page.name == "judge.md":
            studio.ask({"filename": "take0.mp4", "question": "Which colour?", "answer": "white"})
            del studio.settings["sheet"]
        datasets = {
            NAME: studio.settings | {"sources": {"footage": OWN}, "hub": {"repo": f"me/{NAME}"}},
            "puzzles": {
                "version": "1.0.0",
                "sources": {"p": {"type": "puzzles", "counts": {"test": 5, "ood": 5}}},
            },
        }
        studio.write("params.yaml", yaml.safe_dump({"datasets": datasets}))
        for grader in ("ana", "ben") if studio.settings["tasks"] else ():
            studio.write(
                f"labels/{NAME}/grades/{grader}.csv", (self.here / "labels.csv").read_text()
            )
        studio.run("build", NAME)
        if self.page.name == "vetting.md":
            for model in ("one", "other"):
                studio.run("eval", NAME, "--model", model, "--base-url", self.model_address)

    def type(self, words):
        """Run one command, and return all that it printed."""
        program, *arguments = words
        if program == "cd":
            self.here = (self.here / arguments[0]).resolve(strict=True)
            return ""
        assert program == "clipset", f"Run {words} here, or list it in NOT_RUN."
        if "--base-url" in arguments:
            assert arguments[arguments.index("--base-url") + 1] in self.stand_ins
        arguments = [one for word in arguments for one in self._expanded(word)]
        outcome = clipset(*arguments, cwd=self.here)
        self._act_after(arguments[0])
        return outcome.out + outcome.err

    def _expanded(self, word):
        if "*" in word:
            return sorted(self.here.glob(word)) or [word]
        return [self.stand_ins.get(word, word)]

    def _act_after(self, command):
        """Do what the page asks of its reader between two commands."""
        if command == "write" and not (self.here / f"labels/{NAME}/written.csv").exists():
            self._write_a_question_on_each_video()
        if command == "find" and self.page.name == "finding.md":
            self._label(f"labels/{NAME}/labels.csv", rows=8)
        if command == "grade" and self.page.name == "finding.md":
            self._label(f"labels/{NAME}/grades/ana.csv", rows=12)
        if command == "score" and self.page.name == "tutorial.md":
            self._edit_params_as_shown()

    def _write_a_question_on_each_video(self):
        page = Page(SimpleNamespace(workspace=Project(self.here).workspace(NAME)))
        for video, answer in zip(page.session["videos"], ["cup", "pen"] * 2, strict=True):
            page.video = video["id"]
            page.add(answer=answer)

    def _label(self, name, rows):
        """Save the sheet under `name`, with answers in its first rows."""
        sheet = list(
            csv.DictReader((self.here / f"labels/{NAME}/labels.csv").read_text().splitlines())
        )
        for number, row in enumerate(sheet[:rows]):
            row["answer"] = "no" if number % 2 else "yes"
        (self.here / name).parent.mkdir(exist_ok=True)
        with (self.here / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, list(sheet[0]))
            writer.writeheader()
            writer.writerows(sheet)

    def _edit_params_as_shown(self):
        [shown] = [text for language, text in fenced(self.page) if language == "yaml"]
        params = yaml.safe_load((self.here / "params.yaml").read_text())
        params["datasets"][NAME] |= yaml.safe_load(shown)["datasets"][NAME]
        (self.here / "params.yaml").write_text(yaml.safe_dump(params))
