"""The command blocks of the manual, and the list of commands in them that no test runs.

A block of commands is fenced as `sh`, or starts with `$ `, `clipset ` or `pip `. An `output` block
says what the commands above it print: any number stands for any other, and `...` for any text.
"""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TUTORIAL = ROOT / "docs/tutorial.md"
NOT_RUN = {
    r"make |uv tool install|pip install": "installs packages; .ci/ runs make",
    r"export HF_TOKEN": "the stand-in for the Hub has a token of its own",
    r"clipset eval .*--provider (gemini|openai)": "calls a vendor; the providers' tests stand in",
    r"clipset baseline \S+ student": "needs torch and a model's weights",
    r"clipset derive droid": "needs DROID from the Hub; the tests of derive use a small robot set",
    r"dask |clipset .*--scheduler": "needs a cluster; the workers' tests start one",
    r"(git|dvc) |mkdir -p \.clipset|cp \S+id\.key": "needs a team's remotes; see test_team.py",
}


@dataclass
class Block:
    commands: list[list[str]]
    output: str = ""

    def to_run(self):
        return [words for words in self.commands if not excuse_for(words)]


def excuse_for(words):
    return next((pattern for pattern in NOT_RUN if re.match(pattern, " ".join(words))), None)


def fenced(page):
    return re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)


def blocks_of(page):
    blocks = []
    for language, text in fenced(page):
        lines = text.replace("\\\n", "").splitlines()
        if language == "output":
            blocks[-1].output = text
        elif text.startswith("$ "):
            blocks.append(Block(_commands(line[2:] for line in lines if line.startswith("$ "))))
        elif language == "sh" or text.startswith(("clipset ", "pip ")):
            blocks.append(Block(_commands(lines)))
    return blocks


def _commands(lines):
    # Entering a fresh clone is a part of cloning it.
    lines = (re.sub(r"^(git clone .*?) && cd .*", r"\1", line) for line in lines)
    commands = [shlex.split(part, comments=True) for line in lines for part in line.split("&&")]
    return [words for words in commands if words]


def lines_not_printed(output, printed):
    """The lines of an `output` block that are not whole lines of `printed`."""

    def pattern(line):
        escaped = r"\s+".join(map(re.escape, line.split())).replace(r"\.\.\.", ".*")
        return re.sub(r"\d+", r"\\d+", escaped)

    return [
        line
        for line in output.splitlines()
        if not re.search(rf"^ *{pattern(line)} *$", printed, re.MULTILINE)
    ]
