"""The manual's pages for the commands and for params.yaml, made from the code by `make docs`."""

import ast
import inspect
import re
from collections import Counter
from itertools import pairwise
from typing import Literal, get_args, get_origin

import yaml
from pydantic_core import to_jsonable_python
from typer.main import get_command

from clipset.cli import JOBS, app
from clipset.records.settings import dataset, source
from tests.manual.blocks import ROOT

COMMANDS = get_command(app).commands
MARK = "<!-- `make docs` writes this page from the code. -->"
SHARED_BY = 3
COMMANDS_OPENING = """\
`NAME` is a dataset in `params.yaml`. `RELEASE` is [a dataset's name, a folder or a version on the \
Hub](manifest.md#naming-a-release). The exit status is 0 when done, 1 when failed or refused, and \
2 for wrong usage or settings."""
PARAMS_OPENING = """\
`clipset init` writes this file, and you edit it:

```yaml
datasets:
  my-eval:
    version: 1.0.0
    tasks:
      hands: {question: "Is a hand clearly visible?", choices: [yes, no]}
    sources:
      phone: {type: local, path: videos, license: CC-BY-4.0, credit: Our lab}
    hub: {repo: me/my-eval}
```

Values are read as you typed them, so `yes` does not become true, and `007` keeps its zeros. \
Put quotes around a date, or DVC cannot read the file. A task or a context column cannot have \
the name of a [field](manifest.md#clips) or of a sheet's own column. Datasets are built in \
their order here, so put those that need no network first."""
SECTIONS = {
    "A dataset": dataset.Dataset,
    "tasks": dataset.Task,
    "questions": dataset.Questions,
    "media": dataset.Media,
    "hub": dataset.Hub,
    "licenses": dataset.CustomLicense,
    "Every source": source.SourceSettings,
    "window": source.Window,
    "crop": source.Crop,
    "blur": source.Blur,
}


def table(header, rows):
    cells = [[cell.replace("|", r"\|") for cell in row] for row in (header, *rows)]
    lines = [re.sub(" +", " ", f"| {' | '.join(row)} |") for row in cells]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def one_of(choices):
    return f" Values: {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""


def flag_row(flag):
    names = ", ".join(f"`{name}`" for name in (*flag.opts, *flag.secondary_opts))
    meaning = flag.help + one_of(choices_of(flag.type_descriptor.annotation))
    if flag.required:
        meaning += " Required."
    elif flag.default and not flag.is_flag:
        meaning += f" Default: `{flag.default}`."
    if flag.envvar:
        meaning += f" Also `{flag.envvar}`."
    return names, re.sub(r"\.? ?\[default: (.*?)\]\.?", r". Default: \1.", meaning)


def flag_rows(command):
    return [flag_row(one) for one in command.params if one.param_type_name == "option"]


def usage(name):
    words, explained = ["clipset", name], []
    for argument in COMMANDS[name].params:
        if argument.param_type_name == "argument":
            word = (argument.metavar or argument.name.upper()).strip("[].")
            if word not in ("NAME", "RELEASE"):
                explained.append((f"`{word}`", argument.help))
            word += "..." * (argument.nargs < 0)
            words.append(word if argument.required else f"[{word}]")
    return " ".join(words), explained


def commands_page():
    uses = Counter(row for command in COMMANDS.values() for row in flag_rows(command))
    shared = [row for row, count in uses.items() if count >= SHARED_BY]
    parts = ["# Commands", MARK, COMMANDS_OPENING]
    for job, names in JOBS.items():
        parts.append(f"## {job}")
        for name in names:
            typed, arguments = usage(name)
            rows = flag_rows(COMMANDS[name])
            parts += [f"### {name}", f"`{typed}`: {' '.join(COMMANDS[name].help.split())}"]
            if own := arguments + [row for row in rows if row not in shared]:
                parts.append(table(("Takes", "Meaning"), own))
            if also := [names.split(",")[0] for names, _ in filter(shared.__contains__, rows)]:
                parts.append(f"[Shared flags](#shared-flags): {', '.join(also)}.")
    return [*parts, "## Shared flags", table(("Flag", "Meaning"), shared)]


def docstrings(model):
    """The text under each field of a class and of its bases."""
    bases = (base for base in reversed(model.__mro__) if base.__module__.startswith("clipset."))
    return {
        field.target.id: " ".join(text.value.value.split())
        for base in bases
        for field, text in pairwise(ast.parse(inspect.getsource(base)).body[0].body)
        if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def choices_of(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return list(dict.fromkeys(one for part in get_args(annotation) for one in choices_of(part)))


def default_of(field):
    if field.is_required():
        return "required"
    if field.default_factory or field.default in (None, "", [], {}):
        return ""
    value = yaml.safe_dump([to_jsonable_python(field.default)], default_flow_style=True)
    return re.sub(r"'(\d+)'", r"\1", f"`{value.strip()[1:-1]}`")


def section(heading, model, known=()):
    texts, rows = docstrings(model), []
    for key, field in model.model_fields.items():
        if key != "type" and texts[key] not in known:
            unnamed = [c for c in choices_of(field.annotation) if f"`{c}`" not in texts[key]]
            listed = one_of(choices_of(field.annotation)) if len(unnamed) > 1 else ""
            rows.append((f"`{key}`", default_of(field), texts[key] + listed))
    return [f"## {heading}", model.__doc__, table(("Key", "Default", "Meaning"), rows)]


def params_page():
    parts = ["# params.yaml", MARK, PARAMS_OPENING]
    for heading, model in SECTIONS.items():
        parts += section(heading, model)
    of_every_source = docstrings(source.SourceSettings).values()
    for name, entry in source.SOURCE_TYPES.built_in.items():
        parts += section(f"type: {name}", entry.load(), of_every_source)
    return parts


def pages():
    made = {"commands.md": commands_page(), "params.md": params_page()}
    return {ROOT / "docs" / name: "\n\n".join(parts) + "\n" for name, parts in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
