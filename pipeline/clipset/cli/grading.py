"""The commands for grading, and for measuring agreement."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clipset.base.console import notice
from clipset.base.text import count, one_line
from clipset.cli.common import (
    AsJson,
    Modality,
    ModelOptions,
    Name,
    Port,
    print_json,
    print_table,
    with_model_options,
    workspace_of,
)
from clipset.cli.evaluating import report_calls
from clipset.errors import ClipsetError, SettingsError

if TYPE_CHECKING:
    from clipset.evaluate.models.server import Server
    from clipset.grading.agree import Comparison
    from clipset.grading.review import ReviewItem
    from clipset.records import LedgerEntry

commands = typer.Typer()
Graders = Annotated[
    str | None, typer.Option(metavar="A,B", help="Whose grades to use [default: everyone's].")
]


def print_comparison(compared: "Comparison") -> None:
    for task in compared.measured:
        _print_agreement(task, compared)
    if compared.remarked:
        print("Flags and notes that wait for review:\n")
    for item in compared.remarked:
        assert item.entry
        print(f"{item.key}  {item.entry.filename} from {_start(item.entry)}")
        print(f"  {one_line(item.text) or 'The whole clip'}")
        print(*(f"    {one_line(reason)}" for reason in item.reasons), sep="\n", end="\n\n")


def print_comparison_json(compared: "Comparison") -> None:
    from clipset.records import Agreement

    remarked = compared.remarked_by_task()
    unmeasured = Agreement(graders=[], n=0, statistic="cohen_kappa")
    report = {}
    for task in compared.measured | remarked:
        is_measured = task in compared.measured
        remarks = [remark for item in remarked.get(task, ()) for remark in _remarks(item)]
        report[task] = compared.measured.get(task, unmeasured).model_dump() | {
            "passed": is_measured and task not in compared.below_gate,
            "unfinished": compared.unfinished,
            "wordings": compared.disputed_wordings(task) if is_measured else {},
            "flags": [remark for remark in remarks if remark["flag"]],
            "notes": [remark for remark in remarks if not remark["flag"]],
        }
    print_json(report)


def tell_of_overruled(compared: "Comparison") -> None:
    for entry, asked, label, _ in compared.overruled:
        question = asked.question
        change = f"{question.question} '{question.answer}' is now '{label.value}'."
        notice(f"Overruled: {entry.filename} from {_start(entry)}: {one_line(change)}")


def _remarks(item: "ReviewItem") -> list[dict[str, Any]]:
    assert item.entry
    about = {
        "question_id": item.question and item.question.question_id,
        "question": item.text or None,
        "clip_id": item.entry.clip_id,
        "filename": item.entry.filename,
        "start": item.entry.start_sec,
    }
    return [about | remark._asdict() for remark in item.remarks]


def _print_agreement(task: str, compared: "Comparison") -> None:
    measured, wordings = compared.measured[task], compared.disputed_wordings(task)
    if measured.agreement is None:
        print(f"{task}: no clip has been graded twice.\n")
        return
    print(
        f"{task}: {measured.agreement:.1%} agreement on "
        f"{count(measured.n, 'question' if measured.by_type else 'clip')}. "
        f"{measured.beyond_chance()}.\n"
    )
    corner = " \\ ".join(measured.graders) if len(measured.graders) == 2 else "all pairs"
    if not measured.confusion:
        shares = ([name, f"{share:.1%}"] for name, share in measured.by_type.items())
        print_table(["answer type", "agreement"], shares)
    else:
        counts = ([label, *row.values()] for label, row in measured.confusion.items())
        print_table([corner, *measured.confusion], counts)
    if measured.disagreements:
        print()
        print_table(
            ["disagreement", *measured.graders, "video", "from", "question"],
            (
                [
                    clip,
                    *map(votes.get, measured.graders),
                    compared.entries[clip].filename,
                    _start(compared.entries[clip]),
                    wordings[clip],
                ]
                for clip, votes in measured.disagreements.items()
            ),
        )
    print()


def _start(entry: "LedgerEntry") -> str:
    return " ".join([f"{entry.start_sec:.2f} s", *entry.excerpt.variant])


class GraderKind(StrEnum):
    human = "human"
    model = "model"


@commands.command()
@with_model_options
def grade(
    name: Name,
    grader: Annotated[
        str | None, typer.Option(help="Your name; it names your sheet of grades.")
    ] = None,
    kind: Annotated[
        GraderKind, typer.Option(help="Who grades: a person or a model.")
    ] = GraderKind.human,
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
    to: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a folder to send to the grader.")
    ] = None,
    returned: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Read the file that they return.")
    ] = None,
    *,
    calling: ModelOptions,
) -> None:
    """Grade clips blind in your browser, or have a model label them."""
    from clipset.grading.page import assign, begin_round, create_app
    from clipset.grading.sending import write_folder
    from clipset.grading.session import Grading
    from clipset.pages.server import serve

    if suspects and (model or adjudicate or unlabelled):
        raise SettingsError(
            "--suspects needs --grader, and no --model, --adjudicate or --unlabelled."
        )
    if (to or returned) and (model or adjudicate or (to and returned)):
        raise SettingsError("Give one of --to, --from, --model and --adjudicate.")
    if new_round:
        workspace = workspace_of(name)
        print(
            f"The earlier grades are now in {workspace.project.relative(begin_round(workspace))}."
        )
        if not (grader or model or returned):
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
    if returned:
        _read_back(name, returned, grader, is_model=kind is GraderKind.model)
        return
    if not (grader or adjudicate):
        raise SettingsError("Name the grader with --grader NAME, or use --adjudicate.")
    grading = Grading.open(workspace_of(name))
    assignment = assign(
        grading,
        grader,
        is_model=kind is GraderKind.model,
        adjudicating=_names(graders) if adjudicate else None,
        unlabelled=unlabelled,
        limit=limit,
        suspects=suspects,
    )
    if not assignment.questions:
        print("There are no disagreements." if adjudicate else "There is nothing to grade.")
        return
    project, clips = grading.workspace.project, count(len(assignment.of_clip), "clip")
    if to:
        write_folder(assignment, to)
        print(f"{to} has {clips} to grade. Send it to {grader}, who opens index.html in a browser.")
        print(f"Then: clipset grade {name} --from grades-{assignment.grades.name}.json")
        return
    saved_in = f"Each answer is saved to {project.relative(assignment.grades.path)}. Ctrl-C stops."
    serve(
        create_app(assignment),
        assignment.title,
        port,
        project.private / "ports.json",
        lambda address: print(f"{clips} to grade at {address}", saved_in, sep="\n", flush=True),
    )


def _read_back(name: str, path: Path, grader: str | None, *, is_model: bool) -> None:
    from clipset.grading.sending import read_back
    from clipset.grading.session import Grading

    read = read_back(Grading.open(workspace_of(name)), path, grader, is_model=is_model)
    print(f"{read.grader}: {count(read.new, 'new answer')}, and {read.same:,} as before.")
    if read.not_counted:
        print("Not counted:", *read.not_counted, sep="\n  ")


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
    from clipset.evaluate.setup import Options, Setup
    from clipset.grading.page import label_by_model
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
