"""The manual keeps up with the code."""

import json
import re
import shlex
import zlib
from itertools import product
from pathlib import Path

import pytest
import yaml
from typer.main import get_command

from clipset.cli import app
from clipset.config.fields import Settings
from clipset.config.source import SOURCE_TYPES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)
COMMANDS = get_command(app).commands


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.is_file()
        assert not anchor or anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_key_of_params_is_described():
    def below(model):
        return [model, *(one for child in model.__subclasses__() for one in below(child))]

    assert all(entry.load() for entry in SOURCE_TYPES.built_in.values())
    ours = [model for model in below(Settings) if model.__module__.startswith("clipset.")]
    keys = {key for model in ours for key in model.model_fields}
    keys.remove("ranges")  # What `episodes: 0-19` is parsed into.
    assert {key for key in keys if not re.search(rf"`{key}`|\b{key}:", MANUAL)} == set()


def test_every_command_is_described_with_flags_that_it_has():
    typed = re.findall(r"(?:^|`|&& )clipset ([a-z]+)([^`#&\n]*)", MANUAL.replace("\\\n", ""), re.M)
    named = {name for name, _ in typed} | set(re.findall(r"^\| `(\w+)`", MANUAL, re.M))
    assert set(COMMANDS) <= named
    for name, words in typed:
        flags = {word for word in shlex.split(words.replace("'", "")) if word.startswith("--")}
        if flags:
            assert flags <= {flag for option in COMMANDS[name].params for flag in option.opts}


def answering_or_drafting(request):
    if b"The brief:" not in request.body:
        return "<answer>yes</answer>"
    question = f"Where is toy {zlib.crc32(request.body)}?"
    return json.dumps({"question": question, "options": ["left", "right"], "answer": "left"})


def shell_lines(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text().replace("\\\n", ""), re.DOTALL)
    lines = [part for block in blocks for line in block.splitlines() for part in line.split("&&")]
    commands = [shlex.split(line, comments=True) for line in lines]
    # Dask's are run with a real scheduler in the tests of the workers.
    return [c for c in commands if c[:1] in (["clipset"], ["cd"]) and "--scheduler" not in c]


@pytest.mark.parametrize("page", list(filter(shell_lines, PAGES)), ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path, chat, hub, monkeypatch):
    """In order, on a small project. Graders agree, and the stages run without DVC's start-up."""
    import waitress.server

    from clipset import api
    from tests.studio import STAGES, Studio, clipset

    def run_stages(project, name, **_):
        names = [name] if name else list(project.datasets)
        for one, stage in product(names, STAGES):
            clipset(stage, one, cwd=project.root)
        return names

    monkeypatch.setattr(api, "run_stages", run_stages)
    monkeypatch.setattr(waitress.server.BaseWSGIServer, "run", lambda server: server.close())
    chat.script = answering_or_drafting
    studio = Studio(tmp_path / "home").labelled(4)
    here, commands = studio.root, shell_lines(page)
    sheet = (here / "labels.csv").read_text()
    if commands[0][1] != "init":
        datasets = {
            "my-eval": studio.settings | {"hub": {"repo": "me/my-eval"}},
            "puzzles": {
                "version": "1.0.0",
                "sources": {"p": {"type": "puzzles", "counts": {"test": 5, "ood": 5}}},
            },
        }
        studio.write("params.yaml", yaml.safe_dump({"datasets": datasets}))
        for grader in ("ana", "ben"):
            studio.write(f"labels/my-eval/grades/{grader}.csv", sheet)
        clipset("build", "my-eval", cwd=here)
    stand_ins = {
        "~/footage": studio.root / "videos",
        "~/labels.csv": studio.root / "labels.csv",
        "events.csv": studio.root / "q.csv",
        "questions.csv": studio.write(
            "q.csv", page.read_text().split("```csv\n", 1)[-1].split("```")[0]
        ),
        "http://127.0.0.1:11434/v1": chat.base_url,
    }
    for program, *words in commands:
        if program == "cd":
            here = here / words[0]
            continue
        words = [one for word in words for one in (here.glob(word) if "*" in word else [word])]
        outcome = clipset(*(stand_ins.get(word, word) for word in words), cwd=here)
        assert outcome.out or outcome.err
