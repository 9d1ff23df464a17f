"""Vetting questions and labels with models."""

from pathlib import Path
from statistics import fmean
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.base.text import count
from clipset.cli.common import (
    AsJson,
    Modality,
    Name,
    print_json,
    print_table,
    workspace_of,
)
from clipset.cli.evaluating import report_calls
from clipset.cli.models import ModelOptions, with_model_options
from clipset.errors import SettingsError
from clipset.evaluate.options import DEFAULT_COORDINATES, Coordinates, Options

if TYPE_CHECKING:
    from clipset.records import Question
    from clipset.results.verdicts import Verdict
    from clipset.results.vet import Vetting

commands = typer.Typer()
SHOWN = 10
NO_BALLOTS = "Labels were not checked. That needs the runs of two or more models."


@commands.command()
@with_model_options
def vet(
    name: Name,
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[RUNS]...", help="Replies to count beside those under scores/."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model to test the questions with.")] = None,
    tests: Annotated[
        list[str] | None, typer.Option(help="blind, one-frame, shuffled [default: all].")
    ] = None,
    split: Annotated[str, typer.Option(help="A split, or all.")] = "all",
    modality: Modality = None,
    frames: Annotated[
        int | None, typer.Option(min=2, help="Show at most this many pictures, evenly spaced.")
    ] = None,
    coordinates: Annotated[
        Coordinates, typer.Option(help="How the model gives points and boxes.")
    ] = DEFAULT_COORDINATES,
    write: Annotated[
        bool, typer.Option("--write", help="Tag the flagged questions in the next build.")
    ] = False,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="FINDINGS", help="Leave out the questions with these findings."),
    ] = None,
    restore: Annotated[
        bool, typer.Option("--restore", help="Put back what --drop has left out.")
    ] = False,
    as_json: AsJson = False,
    *,
    calling: ModelOptions,
) -> None:
    """Find suspect labels, and questions that need no video. Run it again to resume."""
    from clipset.records.vetting import TESTS, faults_named
    from clipset.results import vet as command

    if bool(model) != calling.names_a_server:
        raise SettingsError("Give --model together with --base-url or --provider.")
    server = calling.server(model) if model else None
    workspace = workspace_of(name)
    if drop or restore:
        if server or runs or write or (drop and restore):
            raise SettingsError("--drop and --restore act on the saved findings. Give one, alone.")
        if drop:
            number = command.drop_flagged(workspace, faults_named(drop, "--drop"))
        else:
            number = command.restore_dropped(workspace)
        sheet = workspace.project.relative(workspace.dropped)
        if as_json:
            print_json({"dropped" if drop else "restored": number})
        else:
            print(f"{count(number, 'row')} {'added to' if drop else 'removed from'} {sheet}.")
            print(f"Next: clipset build {name}")
        return
    chosen = faults_named(tests or ["all"], "--tests", TESTS)
    options = Options.parse(split=split, modality=modality, frames=frames, coordinates=coordinates)
    done = command.vet(workspace, runs or (), server, chosen, options, write=write)
    (_print_json if as_json else _print_text)(done)
    if workspace.vetted.exists():
        typer.echo(
            f"The findings are in {workspace.project.relative(workspace.vetted)}. "
            f"{'The next build tags them. ' if write else ''}"
            f"To review them: clipset write {name} --author YOUR_NAME",
            err=True,
        )
    if done.calls:
        folder = workspace.project.relative(workspace.runs / "vetting")
        report_calls(done.calls, f"The replies are in {folder}.")


def _print_json(done: "Vetting") -> None:
    from clipset.records.vetting import TESTS

    def listed(verdicts: "list[Verdict]", outcome: str) -> list[dict[str, object]]:
        return [
            _named(verdict.trial.question)
            | {"orders": len(verdict.trial.series.tries), "luck": verdict.luck}
            | {"models": verdict.models, "passed": verdict.passed}
            for verdict in verdicts
            if verdict.outcome == outcome
        ]

    figures = ("rival", "rival_votes", "label_votes", "margin", "models")
    suspects = [
        _named(ballot.question)
        | {"label": ballot.question.answer}
        | {name: getattr(ballot, name) for name in figures}
        for ballot in done.suspects
    ]
    summaries = {
        test: {
            "tested": len(verdicts),
            "luck": fmean(verdict.false_alarm for verdict in verdicts),
            "too_few_orders": sum(verdict.needed is None for verdict in verdicts),
            "undecided": listed(verdicts, "undecided"),
        }
        for test, verdicts in done.verdicts.items()
        if verdicts
    }
    flagged: dict[str, object] = {
        test: listed(done.verdicts.get(test, []), "flagged") for test in TESTS
    }
    print_json({"suspect": suspects, **flagged, "tests": summaries})
    for test, verdicts in done.verdicts.items():
        if verdicts:
            typer.echo(_summary(test, verdicts), err=True)
    if not done.ballots:
        typer.echo(NO_BALLOTS, err=True)


def _named(question: "Question") -> dict[str, object]:
    return {name: getattr(question, name) for name in ("question_id", "clip_id", "question")}


def _print_text(done: "Vetting") -> None:
    if done.ballots:
        print(
            f"Suspect labels: {len(done.suspects):,} of {len(done.ballots):,}. "
            "Many suspects are sound, so no label is changed."
        )
    else:
        print(NO_BALLOTS)
    _print_first(
        ["label", "rival", "votes"],
        [
            (b.question, b.question.answer, b.rival, f"{b.rival_votes:.3g} to {b.label_votes:.3g}")
            for b in done.suspects
        ],
    )
    for test, verdicts in done.verdicts.items():
        if verdicts:
            print(f"\n{_summary(test, verdicts)}")
            flagged = (verdict for verdict in verdicts if verdict.outcome == "flagged")
            _print_first(
                ["luck", "right every time"],
                [(v.trial.question, f"{v.luck:.2%}", ", ".join(v.passed)) for v in flagged],
            )
    if not (done.calls or any(done.verdicts.values())):
        print("No question was tested. That needs --model and --base-url.")


def _summary(test: str, verdicts: "list[Verdict]") -> str:
    from clipset.records.vetting import FAULT_WORDS

    outcomes = [verdict.outcome for verdict in verdicts]
    summary = (
        f"{FAULT_WORDS[test].capitalize()}: {outcomes.count('flagged'):,} of {len(verdicts):,}. "
        f"Luck alone would flag {fmean(verdict.false_alarm for verdict in verdicts):.1%}."
    )
    if too_few := sum(verdict.needed is None for verdict in verdicts):
        undecided = outcomes.count("undecided")
        summary += (
            f"\nCannot decide on {count(too_few, 'question')}: there are too few orders to tell "
            f"knowledge from luck or habit. Every reply was right on {undecided:,} of them. "
            "Run vet with more models, as their evidence adds up."
        )
    return summary


def _print_first(header: list[str], rows: "list[tuple[Question, *tuple[object, ...]]]") -> None:
    if rows:
        print_table(
            ["id", "question", *header],
            [
                [question.question_id, shorten(question.question, 50, placeholder="..."), *rest]
                for question, *rest in rows[:SHOWN]
            ],
        )
    if len(rows) > SHOWN:
        print(f"and {len(rows) - SHOWN:,} more")
