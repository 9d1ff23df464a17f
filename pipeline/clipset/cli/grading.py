"""Grading, and measuring agreement."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.base.console import notice
from clipset.base.text import count
from clipset.cli.agreement import print_comparison, print_comparison_json, tell_of_overruled
from clipset.cli.common import (
    AsJson,
    Modality,
    Name,
    Port,
    workspace_of,
)
from clipset.cli.evaluating import report_calls
from clipset.cli.models import ModelOptions, with_model_options
from clipset.errors import ClipsetError, SettingsError

if TYPE_CHECKING:
    from clipset.evaluate.models.server import Server

commands = typer.Typer()

Graders = Annotated[
    str | None, typer.Option(metavar="A,B", help="Whose grades to use [default: everyone's].")
]


class Kind(StrEnum):
    human = "human"
    model = "model"


@commands.command()
@with_model_options
def grade(
    name: Name,
    grader: Annotated[
        str | None, typer.Option(help="Your name; it names your sheet of grades.")
    ] = None,
    kind: Annotated[Kind, typer.Option(help="Who grades: a person or a model.")] = Kind.human,
    adjudicate: Annotated[
        bool, typer.Option("--adjudicate", help="Settle the disagreements.")
    ] = False,
    graders: Graders = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Only clips with no label, or a provisional one.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(min=1, help="Grade only this many clips, the same for every grader."),
    ] = None,
    port: Port = 0,
    model: Annotated[
        str | None, typer.Option(help="Have this model label the unlabelled clips.")
    ] = None,
    modality: Modality = None,
    new_round: Annotated[
        bool, typer.Option("--new-round", help="Archive all grades and rulings, and start again.")
    ] = False,
    suspects: Annotated[
        bool, typer.Option("--suspects", help="Only the labels that `vet` found suspect.")
    ] = False,
    *,
    calling: ModelOptions,
) -> None:
    """Grade clips blind in your browser, or have a model label them."""
    from clipset.grading.grade import assign, begin_round
    from clipset.grading.page import create_app
    from clipset.grading.session import Grading
    from clipset.pages.server import serve

    if suspects and (model or adjudicate or unlabelled):
        raise SettingsError(
            "--suspects needs --grader, and no --model, --adjudicate or --unlabelled."
        )
    if new_round:
        workspace = workspace_of(name)
        print(
            f"The earlier grades are now in {workspace.project.relative(begin_round(workspace))}."
        )
        if not (grader or model):
            return

    if model:
        if not calling.names_a_server or grader or adjudicate:
            raise SettingsError(
                "--model needs --base-url or --provider, and no --grader or --adjudicate. "
                "If a model grades at the page, use --kind model."
            )

        server = calling.server(model)
        _label_by_model(name, server, modality)
        return
    if not (grader or adjudicate):
        raise SettingsError("Name the grader with --grader NAME, or use --adjudicate.")
    grading = Grading.open(workspace_of(name))
    assignment = assign(
        grading,
        grader,
        is_model=kind is Kind.model,
        adjudicating=_names(graders) if adjudicate else None,
        unlabelled=unlabelled,
        limit=limit,
        suspects=suspects,
    )
    if not assignment.questions:
        print("There are no disagreements." if adjudicate else "There is nothing to grade.")
        return
    project, clips = grading.workspace.project, count(len(assignment.of_clip), "clip")
    saved_in = f"Each answer is saved to {project.relative(assignment.grades.path)}. Ctrl-C stops."
    serve(
        create_app(assignment),
        assignment.title,
        port,
        project.private / "ports.json",
        lambda address: print(f"{clips} to grade at {address}", saved_in, sep="\n", flush=True),
    )


@commands.command()
def agree(
    name: Name,
    graders: Graders = None,
    min_agreement: Annotated[
        float, typer.Option(min=0, max=1, help="The lowest raw agreement that passes.")
    ] = 0.95,
    min_kappa: Annotated[
        float, typer.Option(min=-1, max=1, help="The lowest kappa that passes.")
    ] = 0.8,
    write: Annotated[
        bool, typer.Option("--write", help="Merge the settled labels into the sheet.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Measure how far the graders agree. The exit status is 1 below the gate."""
    from clipset.grading.agree import TooFewGraders, compare_graders
    from clipset.grading.session import Gate

    gate = Gate(min_agreement, min_kappa)
    show = print_comparison_json if as_json else print_comparison
    try:
        compared = compare_graders(workspace_of(name), _names(graders), gate, write=write)
    except TooFewGraders as error:
        if error.compared.remarked:
            show(error.compared)
        raise
    show(compared)
    if compared.remarked:
        notice(f"Review the flags and notes with `clipset write {name} --author YOU`.")
    for grader, (given, total) in compared.unfinished.items():
        notice(
            f"{grader} has not finished: {given} of {count(total, 'answer')}. Only what "
            "two have graded is compared."
        )
    if compared.behind:
        notice(
            f"The sheet is behind the grades on {count(compared.behind, 'clip')}. Run "
            f"`clipset agree {name} --write`."
        )
    if compared.only_clicked:
        notice(
            f"Clicks gave no region for {count(compared.only_clicked, 'question')}, and a point "
            f"needs one. Draw it with `clipset grade {name} --adjudicate`."
        )
    if compared.models:
        notice(f"Declared models, whose grades never count as human: {', '.join(compared.models)}.")
    tell_of_overruled(compared)
    if (outcomes := compared.merged) is not None:
        explanations = {
            "waiting": "waiting for a second grade",
            "kept": "outranked by the label already there",
            "corrected": "corrected by you since they were settled, and left unchanged",
            "overruled": "overruled; the sheet keeps the old label under `TASK_before`",
        }
        kept = "".join(
            f" {outcomes[key]} {words}." for key, words in explanations.items() if outcomes[key]
        )
        notice(
            f"The sheet has {count(outcomes['settled'], 'settled label')}; "
            f"{outcomes['unclear']} unclear and {outcomes['unsettled']} unsettled stay out of "
            f"the release.{kept} Next: clipset build {name}"
        )
    if below := compared.below_gate:
        waiting = compared.unruled
        advice = f" {count(waiting, 'clip')} to rule on: `clipset grade {name} --adjudicate`."
        raise ClipsetError(
            f"{', '.join(below)}: below the gate of {gate.agreement:.0%} agreement and kappa "
            f"{gate.kappa:g}, which rulings do not change. Make the rules clearer and grade again."
            + (advice if waiting else "")
        )


def _label_by_model(name: str, server: "Server", modality: str | None) -> None:
    from clipset.evaluate.options import Options
    from clipset.evaluate.setup import Setup
    from clipset.grading.grade import label_by_model
    from clipset.grading.session import Grading

    workspace, chosen = workspace_of(name), Options.parse(modality=modality).modality
    setup = Setup(modality=chosen or workspace.dataset.default_modality)
    tally, outcomes = label_by_model(Grading.open(workspace), server, setup)
    report_calls(
        tally,
        f"The sheet has {count(outcomes['settled'], 'provisional label')} from {server.model}.",
    )


def _names(listed: str | None) -> list[str]:
    return [name.strip() for name in (listed or "").split(",") if name.strip()]
