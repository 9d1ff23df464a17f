"""The command line: parse, call, print. Commands import what they need, so --help is instant."""

import atexit
import errno
import gc
import os
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from clipset import __version__
from clipset.cli import authoring, evaluating, grading, releases, results, stages
from clipset.errors import ClipsetError

JOBS = {
    "From footage to a published table": (
        "init", "find", "write", "build", "grade", "eval", "vet", "table", "score", "push",
    ),
    "Make and check questions": ("draft", "derive", "agree", "repair", "accept"),
    "Evaluate in other ways": ("judge", "baseline", "env"),
    "Inspect a release": (
        "preview", "report", "verify", "provenance", "diff", "trace", "overlap", "export",
    ),
    "Look after a project": ("plan", "space", "locate", "key"),
    "Run one stage of a build": ("fetch", "prepare", "audit", "pack"),
}  # fmt: skip
QUIET_AND_PLAIN = {
    "DVC_NO_ANALYTICS": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_UPDATE_CHECK": "1",
    # Xet has no fallback where a server lacks it, and LFS is the path that the tests cover.
    "HF_HUB_DISABLE_XET": "1",
    # Clips run side by side; a BLAS thread pool in each worker only costs start-up time.
    "OPENBLAS_NUM_THREADS": "1",
}
INTERRUPTED = 130
OBJECTS_A_COLLECTION = 100_000
"""The garbage collector's threshold. At the default of 700, it runs too often and slows us."""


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


app = typer.Typer(
    cls=CommandsByJob,
    help="Turn video into benchmarks for vision-language models, and publish them.",
    epilog="For a command's options, run `clipset COMMAND --help`. "
    "To learn the steps, read docs/tutorial.md in clipset's repository.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for module in (stages, authoring, grading, releases, evaluating, results):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def _options(version: bool = typer.Option(False, "--version", help="Show the version.")) -> None:
    if version:
        print(f"clipset {__version__}")
        raise typer.Exit


def main(arguments: list[str] | None = None) -> None:
    for name, value in QUIET_AND_PLAIN.items():
        os.environ.setdefault(name, value)
    gc.set_threshold(OBJECTS_A_COLLECTION)
    # Otherwise Python searches every object of every library for garbage, just before it exits.
    atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="clipset")
    except ClipsetError as error:
        _stop(str(error), error.exit_status)
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space" if full else "Check the path and its permissions"
        place = f"{error.filename}: " if error.filename else ""
        _stop(f"{place}{error.strerror or error}. {fix}, then run the command again.", 1)
    except KeyboardInterrupt:
        _stop("interrupted. Finished work is kept.", INTERRUPTED)


def _stop(message: str, status: int) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
