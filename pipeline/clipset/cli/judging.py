"""Having a model judge replies, and checking that judge."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.cli.common import (
    AsJson,
    ReadIn,
    Reference,
    release_of,
)
from clipset.cli.evaluating import Question, report_calls
from clipset.cli.models import ModelOptions, with_model_options
from clipset.errors import SettingsError

if TYPE_CHECKING:
    from clipset.evaluate.judge.cases import Case

commands = typer.Typer()
GRADE_KEYS = {"y": True, "yes": True, "n": False, "no": False, "s": None, "skip": None}


@commands.command()
@with_model_options
def judge(
    release: Reference,
    replies: Annotated[
        list[Path], typer.Argument(metavar="RUNS...", help="JSON lines, or a harness's logs.")
    ],
    model: Annotated[str | None, typer.Option(help="The judge's name on the server.")] = None,
    grader: Annotated[
        str | None, typer.Option(help="Your name, to grade a sample of the judged replies.")
    ] = None,
    sample: Annotated[int, typer.Option(min=1, help="How many replies you grade.")] = 50,
    question: Question = None,
    coordinates: ReadIn = None,
    as_json: AsJson = False,
    *,
    calling: ModelOptions,
) -> None:
    """Have a model judge the replies that the rule does not accept. Run it again to resume."""
    from clipset.cli.scoreboard import print_scores
    from clipset.results.judge import Docket
    from clipset.results.runs import score_files

    if bool(model) != calling.names_a_server or bool(model) == bool(grader):
        raise SettingsError(
            "Give --model and --base-url (or --provider) to run a judge, "
            "or only --grader to check its verdicts."
        )
    opened, tally = release_of(release), None
    docket = Docket.of(opened, replies, question, coordinates)
    if grader:
        with suppress(EOFError):
            docket.grade(grader, sample, _ask_person)
    else:
        server = calling.server(str(model))
        tally = docket.judge(server)
    print_scores(score_files(opened, replies, question=question, coordinates=coordinates), as_json)
    if tally:
        folders = ", ".join(str(folder.path) for folder in docket.cases)
        report_calls(tally, f"The verdicts are in {folders}.")


def _ask_person(case: "Case", number: int, total: int) -> bool | None:
    """Show a reply without its verdict or its model's name. An EOFError means "stop"."""
    shown = {name: text for name, text in case.shown.items() if name != "true_answers"}
    shown["true answer"] = " | ".join(case.true_answers)
    typer.echo(f"\n{number} of {total}", err=True)
    for name, text in shown.items():
        # A reply must not be able to move the cursor, or to pass for a line of ours.
        lines = (
            "".join(char if char.isprintable() else " " for char in line)
            for line in str(text).splitlines()
        )
        typer.echo(f"  {name:<13}" + f"\n{'':<15}".join(lines), err=True)
    while True:
        typer.echo(
            "Does the reply give the true answer? [y]es, [n]o, [s]kip, [q]uit: ", nl=False, err=True
        )
        typed = input().strip().lower()
        if typed in ("q", "quit"):
            raise EOFError
        if typed in GRADE_KEYS:
            return GRADE_KEYS[typed]
