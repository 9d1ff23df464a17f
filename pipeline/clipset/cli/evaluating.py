"""The commands that run models on a release, score them and make a table."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from clipset.base.text import count, some, suggest
from clipset.cli.common import (
    AsJson,
    CutOffWrong,
    ModelOptions,
    ReadIn,
    Reference,
    comma_separated,
    print_json,
    release_of,
    with_model_options,
    with_options,
)
from clipset.errors import AnswersWithheld, ClipsetError, SettingsError
from clipset.evaluate.setup import Options

if TYPE_CHECKING:
    from clipset.evaluate.figures import Scores
    from clipset.evaluate.runner import Tally

commands = typer.Typer()
QuestionText = Annotated[str | None, typer.Option(help="What to ask about a bare manifest.")]
ABLATIONS = "ablations"


@commands.command("eval")
@with_options
@with_model_options
def evaluate(
    release: Reference,
    model: Annotated[str, typer.Option(help="The model's name on the server.")],
    repeats: Annotated[
        int, typer.Option(min=1, max=100, help="How often to ask each question.")
    ] = 1,
    temperature: Annotated[
        float | None,
        typer.Option(min=0, help="How freely it samples [default: 0, or for Gemini its own]."),
    ] = None,
    ablate: Annotated[
        bool,
        typer.Option(
            "--ablate",
            help="Add runs with no pictures, one, blank ones or another clip's, "
            "and with frames or options shuffled.",
        ),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="Replies go here [default: under runs/].")
    ] = None,
    as_json: AsJson = False,
    cut_off_wrong: CutOffWrong = True,
    *,
    options: Options,
    calling: ModelOptions,
) -> None:
    """Run a model on a release. Run it again to resume."""
    from clipset.cli.scoreboard import print_scores
    from clipset.results.runs import evaluate_model

    server = calling.server(model, temperature, options.seed)
    done = evaluate_model(
        release_of(release),
        server,
        options,
        repeats=repeats,
        ablate=ablate,
        out=out,
        cut_off_wrong=cut_off_wrong,
    )
    if done.scores:
        print_scores(done.scores, as_json, options.format_reward_weight)
    report_calls(done.calls, f"The replies are in {done.replies}.")


def report_calls(tally: "Tally", where: str) -> None:
    typer.echo(
        f"{count(tally.answered, 'call')} answered, {tally.resumed:,} resumed, "
        f"{tally.failed:,} failed; {tally.spending}. {where}",
        err=True,
    )
    if tally.failed:
        raise ClipsetError(
            f"{count(tally.failed, 'call')} failed ({tally.last_error})"
            f"{', so the run was stopped' if tally.stopped else ''}. "
            "Check the server, --base-url and --model, then run the command again to retry them."
        )


@commands.command()
def score(
    release: Reference,
    replies: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="JSON lines, or a harness's logs.")
    ],
    save: Annotated[
        bool, typer.Option("--save", help="Keep the results for the next build.")
    ] = False,
    question: QuestionText = None,
    model: Annotated[
        str | None, typer.Option(help="The name for lines without one [default: the file's].")
    ] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="TAG", help="Break the results down by this tag.")
    ] = None,
    failures: Annotated[
        bool, typer.Option("--failures", help="List every wrong or unreadable reply.")
    ] = False,
    as_json: AsJson = False,
    coordinates: ReadIn = None,
    cut_off_wrong: CutOffWrong = True,
    without: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FINDINGS",
            help="Leave out what `vet --write` tagged: blind, one-frame, shuffled, suspect or all.",
        ),
    ] = None,
    partial: Annotated[
        bool, typer.Option("--partial", help="Accept a run that answers only some questions.")
    ] = False,
    totals: Annotated[
        bool,
        typer.Option("--totals", help="For a submission: print only a rounded total to send back."),
    ] = False,
) -> None:
    """Score models' replies against a release."""
    from clipset import api
    from clipset.cli.scoreboard import print_scores

    if totals:
        if save or question or by or failures or without:
            raise SettingsError(
                "--totals gives one total for all the questions, so it does not go with --save, "
                "--question, --by, --failures or --without. Leave those out."
            )
        _print_total(release, replies, coordinates, cut_off_wrong, as_json)
        return
    tags = comma_separated(by)
    scores = api.score(
        release,
        replies,
        save=save,
        question=question,
        by=tags,
        all_failures=failures,
        coordinates=coordinates,
        cut_off_wrong=cut_off_wrong,
        without=without or (),
        model=model,
    )
    print_scores(scores, as_json, by=tags)
    results = [result for tasks in scores.values() for result in tasks.values()]
    if not any(result.n for result in results):
        if any(result.withheld for result in results):
            raise AnswersWithheld
        raise ClipsetError("No reply could be scored. Check that they were made on this release.")
    if save:
        typer.echo("Saved under scores/. Next: clipset build", err=True)
    if not partial:
        _refuse_unfinished(scores)


def _refuse_unfinished(scores: "Scores") -> None:
    unfinished = [
        f"{model} on {task} ({score.n:,} of {score.sample or score.total:,}"
        + (f", {count(score.missing_replies, 'repeat')} missing)" if score.missing_replies else ")")
        for model, tasks in scores.items()
        for task, score in tasks.items()
        if score.is_unfinished
    ]
    if unfinished:
        raise ClipsetError(
            f"Only some questions have a reply that can be scored: {some(unfinished)}. "
            "Finish the run, or give --partial to accept partial figures."
        )


def _print_total(
    release: str, replies: list[Path], coordinates: str | None, cut_off_wrong: bool, as_json: bool
) -> None:
    from clipset.results.runs import score_total

    total = score_total(release_of(release), replies, coordinates, cut_off_wrong)
    if as_json:
        print_json(total.model_dump())
    else:
        print(
            f"Accuracy: {total.accuracy:.0%} on {count(total.n, 'question')}, "
            f"rounded to the nearest {total.rounded_to * 100:.0f} points."
        )


@commands.command()
@with_options
def env(
    release: Reference,
    to: Annotated[Path, typer.Option(help="A new folder, or one that `env` wrote, to update it.")],
    harness: Annotated[
        Literal["verifiers", "inspect", "lmms-eval"], typer.Option("--for", help="The harness.")
    ] = "verifiers",
    *,
    options: Options,
) -> None:
    """Write a task for verifiers, Inspect or lmms-eval. It runs without clipset."""
    from clipset.building.releases import release_to_send
    from clipset.evaluate.harnesses import write_task

    tasks = write_task(release_to_send(release, may_be_stale=True), harness, to, options)
    print(f"Wrote {', '.join(tasks)}. {to / 'README.md'} has the command to run it.")


@commands.command()
def table(
    release: Reference,
    replies: Annotated[
        list[Path], typer.Argument(metavar="RUNS...", help="JSON lines, or a harness's logs.")
    ],
    form: Annotated[
        Literal["md", "csv", "latex"], typer.Option("--format", help="The table's format.")
    ] = "md",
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
            metavar="EXTRAS",
            help="Add abstained, unread, recall, time, tokens, cost, ablations or all.",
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
    with_published: Annotated[
        bool, typer.Option("--with-published", help="Add the runs that the release carries.")
    ] = False,
    question: QuestionText = None,
    coordinates: ReadIn = None,
    cut_off_wrong: CutOffWrong = True,
    as_json: AsJson = False,
) -> None:
    """Print a table of models, with intervals, ranks and baselines."""
    from clipset.evaluate.table.formats import as_csv, as_latex, as_markdown
    from clipset.records.finding import faults_named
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
        with_published=with_published,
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
    from clipset.evaluate.table.cells import EXTRAS

    known = [*EXTRAS, ABLATIONS]
    for name in set(names).difference(known, ["all"]):
        raise SettingsError(
            f"--show: there is no '{name}'.{suggest(name, known)} Use {', '.join(known)} or all."
        )
    return known if "all" in names else names
