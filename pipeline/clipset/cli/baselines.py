"""Baselines that are not vision-language models: a small trained student, or any program."""

from fractions import Fraction
from pathlib import Path
from typing import Annotated, Literal

import typer

from clipset.base.console import notice
from clipset.base.text import count
from clipset.cli.common import (
    ApiKeyVar,
    AsJson,
    Concurrency,
    Jobs,
    MaxTokens,
    Name,
    Timeout,
    release_of,
    workspace_of,
)
from clipset.errors import ClipsetError, SettingsError

commands = typer.Typer()
SMALL_MODEL = "mobilenetv3_small_100.lamb_in1k"


@commands.command()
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
    base_url: Annotated[str | None, typer.Option(help="The teacher's server.")] = None,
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
    concurrency: Concurrency = 4,
    api_key_var: ApiKeyVar = "OPENAI_API_KEY",
    max_tokens: MaxTokens = None,
    timeout: Timeout = 300,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Train a small student, or run any program, and write replies that `score` takes."""
    from clipset.cli.scoreboard import print_scores
    from clipset.commands.baseline import Lesson, label_by_student, run_program, train_student
    from clipset.evaluate.chat import Server

    if gap is None:
        gap = 60 if cross_video else 0
    title = title or (f"{kind}-cross-video" if gap else kind)
    if (
        (kind == "program") != bool(command)
        or bool(teacher) != bool(base_url)
        or (teacher and sheet)
    ):
        raise SettingsError(
            "A program takes --run. A student takes --sheet, or --teacher with --base-url."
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
        done = run_program(release_of(name), command, title, task, timeout)
    else:
        server = (
            Server(teacher, str(base_url), api_key_var, 0, max_tokens, concurrency, timeout)
            if teacher
            else None
        )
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
