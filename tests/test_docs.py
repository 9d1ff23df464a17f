"""The manual keeps up with the code."""

import json
import re
import shlex
import subprocess
import sys
import zlib
from itertools import product

import pytest

from clipset.cli import JOBS
from clipset.records.settings.fields import Settings
from tests.manual import reference
from tests.manual.blocks import (
    NOT_RUN,
    PAGES,
    ROOT,
    TUTORIAL,
    blocks_of,
    excuse_for,
    lines_not_printed,
)
from tests.manual.reader import Reader
from tests.manual.reference import COMMANDS
from tests.studio import STAGES, clipset

MANUAL = "\n".join(page.read_text() for page in PAGES)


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


def test_the_reference_is_current():
    stale = [path.name for path, text in reference.pages().items() if path.read_text() != text]
    assert stale == [], "Run `make docs`."


def test_the_reference_has_every_kind_of_setting():
    def below(model):
        return [model, *(one for child in model.__subclasses__() for one in below(child))]

    listed = reference.pages()[ROOT / "docs/params.md"]
    ours = [model for model in below(Settings) if model.__module__.startswith("clipset.")]
    keys = {key for model in ours for key in model.model_fields}
    keys.remove("ranges")  # What `episodes: 0-19` is parsed into.
    assert {key for key in keys if not re.search(rf"`{key}`|\b{key}:", listed)} == set()


def test_each_flag_in_the_guides_belongs_to_its_command():
    names = "|".join(COMMANDS)
    pattern = rf"(?:^clipset |&& clipset |\$ clipset |`clipset |`)({names}) ([^`#&\n]*)"
    for name, words in re.findall(pattern, MANUAL.replace("\\\n", ""), re.M):
        flags = {word for word in shlex.split(words.replace("'", "")) if word.startswith("--")}
        assert flags <= {flag for option in COMMANDS[name].params for flag in option.opts}, name


def test_the_manual_stays_short():
    assert len(PAGES[1:]) <= 20 and len(MANUAL.split()) <= 35_000


def test_help_leads_with_the_commands_of_the_tutorial():
    typed = {words[1] for words in commands_to_run(TUTORIAL) if words[0] == "clipset"}
    assert typed == set(next(iter(JOBS.values())))


def test_help_lists_each_command_once_under_its_job_in_a_whole_sentence(tmp_path, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = clipset("--help", cwd=tmp_path).out
    assert re.findall(r"^(\S.*):$", shown, re.M) == ["Options", *JOBS]
    rows = re.findall(r"^  ([a-z]+)  +(.*)", shown, re.M)
    assert sorted(name for name, _ in rows) == sorted(
        name for name, command in COMMANDS.items() if not command.hidden
    )
    assert [row for row in rows if not re.search(r"[^.]\.$", row[1])] == []
    assert max(map(len, shown.splitlines())) <= 80


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "clipset", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "typer" in loaded
    assert not loaded & {"av", "dvc", "flask", "huggingface_hub", "numpy", "PIL", "pyarrow"}


def answering_or_drafting(request):
    if b"The brief:" not in request.body:
        return "<answer>yes</answer>"
    question = f"Where is toy {zlib.crc32(request.body)}?"
    return json.dumps({"question": question, "options": ["left", "right"], "answer": "left"})


def commands_to_run(page):
    return [words for block in blocks_of(page) for words in block.to_run()]


def test_each_excuse_for_not_running_a_command_is_needed():
    commands = [words for page in PAGES for block in blocks_of(page) for words in block.commands]
    assert set(filter(None, map(excuse_for, commands))) == set(NOT_RUN)


def test_an_output_block_may_differ_only_in_numbers_and_gaps():
    printed = "Added 8 rows to a.csv.\nDone in a while.\n"
    assert lines_not_printed("Added 12 rows to a.csv.\n...\nDone ... while.", printed) == []
    wrong = ["Added 12 rows to b.csv.", "Added 12 rows"]
    assert lines_not_printed("\n".join(wrong), printed) == wrong


@pytest.mark.parametrize("page", list(filter(commands_to_run, PAGES)), ids=lambda page: page.name)
def test_the_commands_print_and_make_what_they_should(page, tmp_path, chat, hub, monkeypatch):
    """The stages run without DVC's start-up."""
    from clipset import api

    def run_stages(project, name, **_):
        names = [name] if name else list(project.datasets)
        for one, stage in product(names, STAGES):
            clipset(stage, one, cwd=project.root)
        return names

    monkeypatch.setattr(api, "run_stages", run_stages)
    chat.script = answering_or_drafting
    reader = Reader(page, tmp_path / "home", monkeypatch, chat.base_url)
    if commands_to_run(page)[0][1] != "init":
        reader.start_with_a_built_project()
    reader.follow_the_page()
