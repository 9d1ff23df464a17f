"""The commands that vet questions, judge replies and run baselines."""

from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from statistics import fmean
from textwrap import shorten
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from clipset.base.console import notice
from clipset.base.libraries import require
from clipset.base.text import count
from clipset.cli.common import (
    AsJson,
    Jobs,
    Modality,
    ModelOptions,
    Name,
    ReadIn,
    Reference,
    print_json,
    print_table,
    release_of,
    with_model_options,
    workspace_of,
)
from clipset.cli.evaluating import QuestionText, report_calls
from clipset.errors import ClipsetError, SettingsError
from clipset.evaluate.setup import DEFAULT_COORDINATES, Coordinates, Options

if TYPE_CHECKING:
    from clipset.evaluate.judge import Case
    from clipset.records import Question
    from clipset.results.vet import Vetting
    from clipset.results.vetting import TrialOutcome

commands = typer.Typer()
SHOWN = 10
NO_BALLOTS = "Labels were not checked. That needs the runs of two or more models."
GRADE_KEYS = {"y": True, "yes": True, "n": False, "no": False, "s": None, "skip": None}
SMALL_MODEL = "mobilenetv3_small_100.lamb_in1k"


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
        int | None, typer.Option(min=2, help="Show this many frames, evenly spaced.")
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
    from clipset.records.finding import TESTS, faults_named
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
    options = Options.parse(
        split=split, modality=modality, frames=frames, fps=calling.fps, coordinates=coordinates
    )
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
    from clipset.records.finding import TESTS

    def listed(verdicts: "list[TrialOutcome]", outcome: str) -> list[dict[str, object]]:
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


def _summary(test: str, verdicts: "list[TrialOutcome]") -> str:
    from clipset.records.finding import FAULT_WORDS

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
    question: QuestionText = None,
    coordinates: ReadIn = None,
    as_json: AsJson = False,
    *,
    calling: ModelOptions,
) -> None:
    """Have a model judge the replies that the rule does not accept. Run it again to resume."""
    from clipset.cli.scoreboard import print_scores
    from clipset.results.judge import JudgeQueue
    from clipset.results.runs import score_files

    if bool(model) != calling.names_a_server or bool(model) == bool(grader):
        raise SettingsError(
            "Give --model and --base-url (or --provider) to run a judge, "
            "or only --grader to check its verdicts."
        )
    opened, tally = release_of(release), None
    queue = JudgeQueue.of(opened, replies, question, coordinates)
    if grader:
        with suppress(EOFError):
            queue.grade(grader, sample, _ask_person)
    else:
        server = calling.server(str(model))
        tally = queue.judge(server)
    print_scores(score_files(opened, replies, question=question, coordinates=coordinates), as_json)
    if tally:
        folders = ", ".join(str(folder.path) for folder in queue.cases)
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


@commands.command()
@with_model_options
def baseline(
    name: Name,
    kind: Annotated[Literal["student", "program"], typer.Argument(help="student or program.")],
    title: Annotated[str | None, typer.Option("--name", help="Its name in the results.")] = None,
    task: Annotated[
        str | None, typer.Option(help="The task to answer [default: the first].")
    ] = None,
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
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the training spans.")] = 6,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="Seeds the training.")] = 0,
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
    from clipset.results.baselines import Training, label_by_student, run_program, train_student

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
    if not command:
        require("vision", "The student", "torch", "timm")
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
        training = Training(
            title, model, weights, server, sheet, task, spans, Fraction(str(gap)), epochs, seed
        )
        workspace = workspace_of(name)
        done = train_student(workspace, release_of(name), workspace.pool(jobs), training)
    if done.scores:
        print_scores(done.scores, as_json)
    if done.calls.failed:
        raise ClipsetError(
            f"{count(done.calls.failed, 'question')} failed: {done.calls.last_error}."
        )
    notice(f"To put it on the card: clipset score {name} {done.replies} --save")
