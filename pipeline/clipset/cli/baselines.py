"""Baselines that are not vision-language models: a small trained student, or any program."""

from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal

import typer

from clipset.base.console import notice
from clipset.base.text import count
from clipset.cli.common import (
    AsJson,
    Jobs,
    Name,
    release_of,
    workspace_of,
)
from clipset.cli.models import ModelOptions, with_model_options
from clipset.errors import ClipsetError, SettingsError

commands = typer.Typer()
SMALL_MODEL = "mobilenetv3_small_100.lamb_in1k"


@commands.command()
@with_model_options
def baseline(
    name: Name,
    kind: Annotated[Literal["student", "program"], typer.Argument()],
    title: Annotated[str | None, typer.Option("--name", help="Its name in the results.")] = None,
    task: Annotated[str | None, typer.Option(help="[default: the first]")] = None,
    command: Annotated[
        str | None, typer.Option("--run", help="The program's command line.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="The model that labels the training spans.")
    ] = None,
    sheet: Annotated[
        Path | None, typer.Option(help="Labelled training spans, in place of a teacher.")
    ] = None,
    model: Annotated[str, typer.Option(help="The student, as timm names it.")] = SMALL_MODEL,
    weights: Annotated[Path | None, typer.Option(help="A file of its pretrained weights.")] = None,
    spans: Annotated[
        int, typer.Option("--count", min=2, help="How many training spans to draw.")
    ] = 300,
    cross_video: Annotated[
        bool, typer.Option("--cross-video", help="Keep training frames far from test clips.")
    ] = False,
    gap: Annotated[
        float | None, typer.Option(min=0, max=1e6, help="That distance, in seconds [default: 60].")
    ] = None,
    epochs: Annotated[int, typer.Option(min=1)] = 6,
    seed: Annotated[int, typer.Option(min=0, max=2**32)] = 0,
    label: Annotated[
        bool, typer.Option("--label", help="Have the saved student label new clips.")
    ] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
    *,
    calling: ModelOptions,
) -> None:
    """Answer with a small trained model, or with any program. `score` takes the replies."""
    from clipset.cli.scoreboard import print_scores
    from clipset.results.baselines import Lesson, label_by_student, run_program, train_student

    if gap is None:
        gap = 60 if cross_video else 0
    title = title or (f"{kind}-cross-video" if gap else kind)
    if (
        (kind == "program") != bool(command)
        or bool(teacher) != calling.names_a_server
        or (teacher and sheet)
    ):
        raise SettingsError(
            "A program takes --run. A student takes --sheet, or --teacher with --base-url "
            "or --provider."
        )
    if label:
        labelled = count(
            label_by_student(workspace_of(name), title)["settled"], "provisional label"
        )
        print(
            f"The sheet has {labelled}. Next, least certain first: clipset grade {name} "
            "--grader YOU --unlabelled"
        )
        return
    if command:
        done = run_program(release_of(name), command, title, task, calling.timeout)
    else:
        server = calling.server(teacher, seed=seed) if teacher else None
        lesson = Lesson(
            title, model, weights, server, sheet, task, spans, Fraction(str(gap)), epochs, seed
        )
        workspace = workspace_of(name)
        done = train_student(workspace, release_of(name), workspace.pool(jobs), lesson)
    if done.scores:
        print_scores(done.scores, as_json)
    if done.calls.failed:
        raise ClipsetError(
            f"{count(done.calls.failed, 'question')} failed: {done.calls.last_error}."
        )
    notice(f"To put it on the card: clipset score {name} {done.replies} --save")
