"""The command line: parse, call, print. Commands import what they need, so --help is instant."""

import atexit
import errno
import gc
import os
import sys

import typer

from clipset import __version__
from clipset.cli import (
    baselines,
    curating,
    deriving,
    drafting,
    evaluating,
    grading,
    judging,
    releases,
    space,
    stages,
    tables,
    vetting,
    writing,
)
from clipset.cli.overview import CommandsByJob
from clipset.errors import ClipsetError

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

for module in (
    stages,
    curating,
    deriving,
    writing,
    drafting,
    grading,
    releases,
    evaluating,
    judging,
    tables,
    vetting,
    baselines,
    space,
):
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
