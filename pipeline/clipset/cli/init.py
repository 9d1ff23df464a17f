"""`clipset init`: making a project, and showing how its dataset will be read."""

import math
import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from textwrap import indent

import yaml
from pydantic import TypeAdapter, ValidationError

from clipset.answers import type_of
from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import suggest
from clipset.base.workers import Pool
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.prompts import wording
from clipset.project import Project, Workspace
from clipset.project.git import git, write_attributes
from clipset.project.paths import STARTER, WORKFLOW
from clipset.questions.annotations.rows import read_questions
from clipset.questions.sheets.sheet import QuestionRow, SheetRow, read_sheet
from clipset.questions.survey import TO_FILL_IN, Survey, length_and_rate, propose_settings
from clipset.questions.table import csv_text
from clipset.records.licenses import KNOWN, Catalogue
from clipset.records.settings.dataset import Questions
from clipset.records.settings.fields import Encoding
from clipset.sources.lerobot import LerobotSource
from clipset.sources.listing import list_videos

ELSEWHERE = "footage"
"""The path in params.yaml for a folder whose location is set on each machine."""
ITEMS_SHOWN = 3
DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


@dataclass(frozen=True)
class OwnFootage:
    videos: Path
    labels: Path | None = None
    license: str | None = None
    credit: str | None = None
    question: str | None = None
    choices: str | None = None
    name: str | None = None
    answer: str | None = None
    encoding: str | None = None
    questions: Path | None = None


def init(folder: Path, own: OwnFootage | None = None) -> Project:
    """Make a project. Everything is checked before the first write, and nothing is overwritten."""
    folder = folder.resolve()
    if folder.is_file():
        raise SettingsError(f"{folder} is a file. Name a folder for the project.")
    planned = _own_project(folder, own) if own else _demo_project()
    planned["dvc.yaml"] = (STARTER / "dvc.yaml").read_bytes()
    for name, content in planned.items():
        path = folder / name
        if path.exists() and (name == "params.yaml" or path.read_bytes() != content):
            raise SettingsError(f"{path} already exists. Choose another folder.")

    folder.mkdir(parents=True, exist_ok=True)
    ignore = folder / ".gitignore"
    ignored = ignore.read_bytes().rstrip() + b"\n\n" if ignore.exists() else b""
    planned[".gitignore"] = ignored + (STARTER / "gitignore").read_bytes()
    for built in ("raw", "prepared"):
        if not (folder / built).exists():
            planned[f"{built}/README.md"] = (STARTER / f"{built}.md").read_bytes()
    if not (folder / WORKFLOW).exists():
        planned[WORKFLOW] = (STARTER / "workflow.yml").read_bytes()
    if not (folder / ".dvc").exists():
        planned[".dvc/config"] = (
            DVC_CONFIG + ("" if _start_git(folder) else "    no_scm = true\n")
        ).encode()
        planned[".dvc/.gitignore"] = b"/config.local\n/tmp\n/cache\n"
    for name in sorted(planned, key=lambda name: name == "params.yaml"):
        files.write(folder / name, planned[name])
    write_attributes(folder)
    project = Project.find(folder)
    if own and _path_in_params(folder, own.videos) == ELSEWHERE:
        project.locate(ELSEWHERE, own.videos)
    return project


def _path_in_params(folder: Path, videos: Path) -> str:
    """The videos' path for params.yaml. It is never absolute, so that it works on any machine."""
    videos = videos.resolve()
    near = videos.is_relative_to(folder.parent)
    return Path(os.path.relpath(videos, folder)).as_posix() if near else ELSEWHERE


def _start_git(folder: Path) -> bool:
    return (folder / ".git").exists() or git(folder, "init", "-q") is not None


def _demo_project() -> dict[str, bytes]:
    return {
        "params.yaml": (STARTER / "params.yaml").read_bytes(),
        "cards/demo/about.md": (STARTER / "demo.md").read_bytes(),
    }


def _own_project(folder: Path, own: OwnFootage) -> dict[str, bytes]:
    videos = own.videos.resolve()
    if not videos.is_dir():
        raise SettingsError(f"--videos: {own.videos} is not a folder. Correct the path.")
    name = (
        re.sub(r"[^a-z0-9_]+", "-", (own.name or folder.name).lower()).strip("-")[:80] or "my-eval"
    )
    # DVC would read such a name as a number.
    name = name if re.match(r"[a-z_]", name) else f"eval-{name}"[:80]
    source = {
        "type": "lerobot" if (videos / "meta" / "info.json").is_file() else "local",
        "path": _path_in_params(folder, videos),
        "license": _license(own.license),
        "credit": own.credit,
    }
    sheet = f"labels/{name}/labels{own.labels.suffix.lower() if own.labels else '.csv'}"
    try:
        encoding = TypeAdapter(Encoding | None).validate_python(own.encoding)
    except ValidationError:
        raise SettingsError(
            f"--encoding: '{own.encoding}' is not a known encoding. Name one such as cp1251."
        ) from None
    asking: dict[str, object] = {}
    copies = {}
    if own.labels or own.question or own.choices:
        survey = Survey(own.labels, videos, encoding)
        tasks = survey.tasks(own.question, own.choices, own.answer)
        content = own.labels.read_bytes() if own.labels else b"filename,answer\n"
        survey.join_frames(tasks)
        if own.labels and (table := survey.table).made_from:
            # Grades and new clips are written into the sheet, so it must be a plain table.
            sheet = f"labels/{name}/labels.csv"
            content = csv_text(table.headings, table.grid[1:]).encode()
            print(f"{own.labels} ({table.made_from}) becomes a sheet with a row for each clip.")
        asking |= {"tasks": tasks, "sheet": sheet, "columns": survey.mapping}
        asking["frame_rate"], copies[sheet] = survey.frame_rate, content
    if own.questions:
        copy = f"labels/{name}/questions{own.questions.suffix.lower()}"
        asking["questions"] = {"file": copy} | propose_settings(own.questions, videos, encoding)
        copies[copy] = own.questions.read_bytes()
    dataset = {
        "version": "1.0.0",
        "use": "commercial",
        **{key: value for key, value in (asking | {"encoding": encoding}).items() if value},
        "label_origin": "unstated",
        "sources": {"footage": {key: value for key, value in source.items() if value}},
    }
    body = yaml.safe_dump(
        {"datasets": {name: dataset}}, sort_keys=False, allow_unicode=True, width=100
    )
    return {
        "params.yaml": (STARTER / "own-header.yaml").read_bytes() + body.encode(),
        **copies,
        f"cards/{name}/about.md": (STARTER / "about.md").read_bytes(),
    }


def _license(typed: str | None) -> str | None:
    if typed is None or typed.startswith("LicenseRef-"):
        return typed
    licenses = Catalogue().identify(typed)
    if not all(license.known for license in licenses):
        hint = suggest(typed, KNOWN) or " Use an SPDX id, such as CC-BY-4.0."
        raise SettingsError(f"--license: clipset does not know the terms of '{typed}'.{hint}")
    return licenses[0].id if len(licenses) == 1 else typed


def print_new_dataset(workspace: Workspace) -> None:
    dataset, questions = workspace.dataset, workspace.dataset.questions
    if any(isinstance(source, LerobotSource) for source in dataset.sources.values()):
        print("  The footage is a LeRobot dataset. A video is named like episode_000003/CAMERA.")
    for name, task in dataset.tasks.items():
        print(f"  Task '{name}': {task.question} ({', '.join(task.choices)})")
    for ours, theirs in dataset.columns.items():
        if ours != theirs:
            print(f"  The column {theirs!r} is read as `{ours}`.")
    if dataset.frame_rate:
        print(
            f"  Its frames are taken to be counted at {dataset.frame_rate} a second, as Label "
            "Studio does unless you set a `frameRate`. If you did, correct `frame_rate`."
        )
    if questions:
        _print_settings(questions)
    copies = " and ".join(filter(None, (dataset.sheet, questions.file if questions else None)))
    if copies:
        print(f"  Edit that in params.yaml. The project's own sheet is {copies}.")
    else:
        print("  Optional: to ask one question of every clip, add `tasks` in params.yaml.")
    if copies:
        try:
            _print_reading(workspace)
        except ClipsetError as error:
            notice(f"The build stops until you correct this:\n{error}")


def _print_settings(questions: Questions) -> None:
    for ours, theirs in questions.columns.items():
        if not theirs:
            print(f"  The column '{ours}' is not read, as it holds no `{ours}` that clipset knows.")
        elif ours == "frame_rate":
            print(f"  Times are read as frame numbers, at the rate in the column {theirs!r}.")
        elif theirs != TO_FILL_IN.get(ours):
            print(f"  The column {theirs!r} is read as `{ours}`.")
        else:
            print(f"  No column looks like the `{ours}`. Name one under `questions.columns`.")
    if questions.columns.get("answer") == TO_FILL_IN["answer"]:
        print("  If the file has no answers yet, write `answer: ''` there.")
    if questions.prefix:
        print(
            f"  The file's names and the videos' names differ by the prefix {questions.prefix!r}."
        )
    if questions.answers:
        print(f"  Answers are read as `{questions.answers}`.")
    if questions.tags:
        print(f"  Published as tags: {', '.join(questions.tags)}.")


def _print_reading(workspace: Workspace) -> None:
    """Show the first items as the build will read them, and raise what would stop it."""
    dataset, videos = workspace.dataset, list_videos(workspace, Pool())
    sheet = read_sheet(workspace.sheet, dataset, videos)
    questions = read_questions(workspace.questions, dataset, videos)
    types = Counter(
        "not yet known" if row.is_untyped else row.asked.answer_type for row in questions.taken()
    )
    if types:
        counts = (f"{number:,} {name}" for name, number in types.most_common())
        print(f"  Questions by answer type: {', '.join(counts)}.")
    paths = {video.key: workspace.project.resolve(video.path) for video in videos}
    if rows := [row for each in (sheet, questions) for row in each.rows[:ITEMS_SHOWN] if row.video]:
        print("  Check that the first items are as you mean them:")
    for row in rows:
        assert row.video
        place, start, end = _place(row, paths[row.video])
        items = [
            (dataset.tasks[t].question, row.labels[t].value)
            for t in dataset.tasks
            if t in row.labels
        ]
        if isinstance(row, QuestionRow):
            answer = row.asked.answer
            with suppress(ValueError):
                answer = answer and type_of(row.asked).in_clip(answer, start, end, math.inf)
            items = [(wording(row.asked), answer or "none yet")]
        print(f"\n    {row.video[1]}, {place}")
        for prompt, answer in items:
            print(indent(f"{prompt}\nAnswer: {answer}", "      "))
    print()
    sheet.check()
    questions.check()


def _place(row: SheetRow, video: Path) -> tuple[str, float, float]:
    """A row's clip in words, and its start and end in seconds."""
    if not row.times:
        return "the whole video", 0, math.inf
    if not (rate := length_and_rate(video)[1] if row.in_frames else 1):
        return f"frames {row.times[0]} to {row.times[1]}", 0, math.inf
    start, end = (float(time / rate) for time in row.times)
    return f"{round(start, 2):g} to {round(end, 2):g} s", start, end
