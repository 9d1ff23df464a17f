"""The list of commands in `clipset --help`: grouped by job, in the order of use."""

from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Start a project": ("init", "plan"),
    "Choose clips and make questions": ("find", "write", "draft", "derive"),
    "Build a release": ("build", "preview", "report"),
    "Review the labels": ("grade", "agree", "repair"),
    "Run and compare models": ("eval", "score", "judge", "baseline", "vet", "table"),
    "Publish": ("push", "export", "env"),
    "Inspect a release": ("verify", "diff", "provenance", "trace"),
    "Look after a project": ("space", "accept", "locate", "key"),
    "Run one stage of a build": ("fetch", "prepare", "audit", "pack"),
}


class CommandsByJob(TyperGroup):
    # Typer keeps the classes of these two arguments private.
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, names in JOBS.items():
            rows = [
                (name.ljust(width), _first_sentence(self.commands[name].help or ""))
                for name in names
                if name in self.commands
            ]
            with formatter.section(job):
                formatter.write_dl(rows)


def _first_sentence(text: str) -> str:
    return " ".join(text.split()).partition(". ")[0].removesuffix(".") + "."
