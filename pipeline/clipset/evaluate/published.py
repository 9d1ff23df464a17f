"""marks.jsonl: the marks of the owner's runs, which a release carries for comparison."""

import json
from collections.abc import Container, Iterable
from dataclasses import replace

from clipset.answers import Parsed
from clipset.answers.reading import READER, UNCLEAR
from clipset.base import files
from clipset.evaluate.marking import Mark, MarkedRun
from clipset.evaluate.predictions import Prediction
from clipset.evaluate.run import Run, public_names
from clipset.evaluate.setup import Setup
from clipset.records import Row
from clipset.release.info import MARKS
from clipset.release.reader import Release

RIGHT, WRONG, ABSTAINED, UNREAD, CUT_OFF, MISSING = "10auc-"
"""Each repeat of a question has one of these letters."""


def published_lines(runs: Iterable[MarkedRun], public: Container[str]) -> list[Row]:
    """A line for each run and task, with its marks on the `public` questions and no reply."""
    runs = [part for run in runs if (part := run.on(public)).marks]
    names = public_names({run.model for run in runs})
    servers = sorted({run.run.server or "" for run in runs})
    lines = []
    for run in runs:
        last, server = run.all_marks[-1].prediction, run.run.server
        lines.append(
            {
                "model": names[run.model],
                "task": run.task,
                "setup": run.setup.model_dump(exclude_defaults=True),
                # A digest of an address can be guessed, so a number stands for it.
                "server": server if server == run.run.served_by else servers.index(server or ""),
                "request_fields": run.run.public_fields,
                **{
                    name: getattr(run.run, name)
                    for name in ("provider", "fps", "temperature", "seed")
                },
                **last.model_dump(include={"kind", "method"}),
                "reader": READER,
                "marks": {
                    key: "".join(map(_letter, marks)) + MISSING * run.missing_repeats[key]
                    for key, marks in sorted(run.marks.items())
                },
                "pictures": sorted({m.prediction.pictures or 0 for m in run.all_marks} - {0}),
            }
        )
    return sorted(lines, key=json.dumps)


def _letter(mark: Mark) -> str:
    if mark.right or mark.prediction.ended:
        return RIGHT if mark.right else CUT_OFF
    return ABSTAINED if mark.parsed.abstained else UNREAD if mark.is_unreadable else WRONG


def published_runs(release: Release, beside: Container[str] = ()) -> list[MarkedRun]:
    """The runs that a release carries. A model that is named in `beside` is told apart from it."""
    runs = []
    for line in files.read_jsonl(release.file(MARKS)) if MARKS in release.info.files else ():
        model = f"{line['model']} (published)" if line["model"] in beside else line["model"]
        called = {name: line[name] for name in ("provider", "fps", "temperature", "seed")}
        run = Run(model, Setup(**line["setup"]), str(line["server"]), **called)
        run = replace(run, request_fields=json.dumps(line["request_fields"], sort_keys=True))
        runs.append(marked := MarkedRun(run, line["task"]))
        reply = Prediction(model=model, kind=line["kind"], method=line["method"])
        pictures = line["pictures"] or [None]
        for place, (key, letters) in enumerate(line["marks"].items()):
            shown = reply.model_copy(update={"pictures": pictures[place % len(pictures)]})
            marked.marks[key] = [_mark(shown, letter) for letter in letters.rstrip(MISSING)]
            marked.missing_repeats[key] = letters.count(MISSING)
    return runs


def _mark(reply: Prediction, letter: str) -> Mark:
    value = {ABSTAINED: UNCLEAR, UNREAD: None, CUT_OFF: None}.get(letter, letter)
    if letter == CUT_OFF:
        reply = reply.model_copy(update={"ended": "cut_off"})
    return Mark(reply, Parsed(value, True), letter == RIGHT)
