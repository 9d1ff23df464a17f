"""The results table for a paper."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from clipset.base.text import suggest
from clipset.cli.common import (
    AsJson,
    CutOffWrong,
    ReadIn,
    Reference,
    comma_separated,
    print_json,
    release_of,
)
from clipset.cli.evaluating import Question
from clipset.errors import SettingsError

commands = typer.Typer()

ABLATIONS = "ablations"


@commands.command()
def table(
    release: Reference,
    replies: Annotated[
        list[Path], typer.Argument(metavar="RUNS...", help="JSON lines, or a harness's logs.")
    ],
    form: Annotated[Literal["md", "csv", "latex"], typer.Option("--format")] = "md",
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="TAG", help="Add a column for each value. A:B crosses two tags."),
    ] = None,
    mean_over: Annotated[
        str | None,
        typer.Option(metavar="TAG", help="Count each value equally, and not each question."),
    ] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(
            metavar="EXTRAS", help="Add abstained, unread, time, tokens, cost, ablations or all."
        ),
    ] = None,
    figure: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .pdf, .svg or .png.")
    ] = None,
    task: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this task.")] = None,
    split: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this split.")
    ] = None,
    common: Annotated[
        bool, typer.Option("--common", help="Only the questions that every model answered.")
    ] = False,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="FINDINGS", help="Leave out what `vet --write` tagged."),
    ] = None,
    judged: Annotated[
        bool, typer.Option("--judged", help="Score and rank with the judge's saved verdicts.")
    ] = False,
    question: Question = None,
    coordinates: ReadIn = None,
    cut_off_wrong: CutOffWrong = False,
    as_json: AsJson = False,
) -> None:
    """Print a table of models, with intervals, ranks and baselines."""
    from clipset.evaluate.table.formats import as_csv, as_markdown
    from clipset.evaluate.table.latex import as_latex
    from clipset.records.vetting import faults_named
    from clipset.results.table import figure_format, save_figure, table_of_files

    extras = _extras(comma_separated(show))
    if figure:
        figure_format(figure)
    results = table_of_files(
        release_of(release),
        replies,
        question=question,
        coordinates=coordinates,
        cut_off_wrong=cut_off_wrong,
        tasks=comma_separated(task),
        splits=comma_separated(split),
        by=comma_separated(by),
        mean_over=mean_over,
        judged=judged,
        without=faults_named(without or (), "--without"),
        common=common,
        ablations=ABLATIONS in extras,
    )
    if figure:
        save_figure(results, figure)
    if as_json:
        print_json(results.model_dump())
    else:
        render = {"md": as_markdown, "csv": as_csv, "latex": as_latex}[form]
        print(render(results, [name for name in extras if name != ABLATIONS]), end="")


def _extras(names: list[str]) -> list[str]:
    from clipset.evaluate.table.wording import EXTRAS

    known = [*EXTRAS, ABLATIONS]
    for name in set(names).difference(known, ["all"]):
        raise SettingsError(
            f"--show: there is no '{name}'.{suggest(name, known)} Use {', '.join(known)} or all."
        )
    return known if "all" in names else names
