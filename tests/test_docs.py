"""The manual keeps up with the code."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from clipset import config
from clipset.cli import app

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
    models = [
        model
        for model in vars(config).values()
        if isinstance(model, type) and issubclass(model, config.Settings)
    ]
    keys = {key for model in models for key in model.model_fields}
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
