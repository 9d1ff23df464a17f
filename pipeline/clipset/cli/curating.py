"""Finding clips, and repairing shortcuts."""

import math
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.base import limits
from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.cli.common import AsJson, Jobs, Name, print_json, print_table, workspace_of
from clipset.errors import SettingsError

if TYPE_CHECKING:
    from clipset.checks.repair import Proposal

commands = typer.Typer()


@commands.command()
def find(
    name: Name,
    number: Annotated[
        int, typer.Option("--count", min=1, max=limits.PLAN_CLIPS, help="How many spans to add.")
    ] = 20,
    seconds: Annotated[float, typer.Option(min=0.01, max=100_000, help="Each span's length.")] = 4,
    motion: Annotated[bool, typer.Option("--motion", help="Skip idle stretches.")] = False,
    like: Annotated[
        str | None, typer.Option(metavar="CLIP_ID", help="Rank by likeness to this clip.")
    ] = None,
    text: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Rank by likeness to these words.")
    ] = None,
    contrast: Annotated[
        str | None,
        typer.Option(
            metavar="LABEL", help="Rank what differs most from this label's clips, in their scenes."
        ),
    ] = None,
    task: Annotated[
        str | None, typer.Option(help="The task of the --contrast label [default: the first].")
    ] = None,
    source: Annotated[list[str] | None, typer.Option(help="Look only in this source.")] = None,
    model: Annotated[
        str | None, typer.Option(help="For --text: a model on the Hub, or a folder.")
    ] = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Find clips in your footage. Label them with `grade`, or ask about them with `write`."""
    from clipset.authoring.find.find import find
    from clipset.authoring.find.search import Query
    from clipset.project.beginning import ways_to_ask

    if math.isnan(seconds):
        raise SettingsError("--seconds: give a number, such as 4.")
    workspace = workspace_of(name)
    query = Query(
        number, Fraction(str(seconds)), motion, like, text, contrast, task, source or (), model
    )
    clips = find(workspace, workspace.pool(jobs), query)
    if len(clips) < number:
        notice(
            f"The footage has only {count(len(clips), 'such span')}, fewer than the "
            f"{number:,} asked "
            "for. The rest is used, too short, black or frozen. Lower --seconds, or add footage."
        )
    if as_json:
        print_json({"added": [clip.model_dump() for clip in clips]})
    elif clips:
        rows = (
            [clip.clip_id, clip.filename, f"{clip.start_sec:.2f}", f"{clip.end_sec:.2f}"]
            for clip in clips
        )
        print_table(["clip", "video", "start", "end"], rows)
        sheet = workspace.project.relative(workspace.sheet or workspace.default_sheet)
        print(f"\nAdded {count(len(clips), 'row')} to {sheet}.")
        print(
            f"Next: clipset fetch {name} && clipset prepare {name}\n"
            f"Then: clipset grade {name} --grader YOU --unlabelled"
            if workspace.dataset.tasks
            else f"Next, make questions in any of these ways:\n{ways_to_ask(name, with_find=False)}"
        )


@commands.command()
def repair(
    name: Name,
    write: Annotated[bool, typer.Option("--write", help="Record the drops.")] = False,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Propose how to close a shortcut. It may be a crop, or the fewest clips to drop or add."""
    from clipset.checks.commands_repair import repair

    workspace = workspace_of(name)
    proposals = repair(workspace, workspace.pool(jobs), write=write)
    if as_json:
        print_json({"proposals": [proposal.model_dump() for proposal in proposals]})
        return
    for proposal in proposals:
        _print_proposal(proposal)
    if not proposals:
        print(
            "No shortcut is certain, so there is nothing to repair. If the audit calls one "
            "possible, only more recordings can settle it."
        )
    elif any(proposal.drop for proposal in proposals):
        where = workspace.project.relative(workspace.dropped)
        print(
            f"The drops are in {where}; delete a row to undo one. Next: clipset build {name}"
            if write
            else f"To record the drops in {where}: clipset repair {name} --write"
        )


def _print_proposal(proposal: "Proposal") -> None:
    print(f"{proposal.reason[0].upper()}{proposal.reason[1:]}.\n")
    header = ["probe", "before", "constant", "after", "constant", "as many at random"]
    rows = []
    for probe in proposal.probes:
        shares = (probe.before, probe.constant, probe.after, probe.constant_after, probe.at_random)
        rows.append([probe.name, *(None if share is None else f"{share:.0%}" for share in shares)])
    print_table(header, rows)
    if proposal.crop:
        print(f"\n{proposal.crop.advice}")
    if proposal.drop:
        print(
            f"\nDrop {len(proposal.drop):,} of {proposal.size:,}: {some(proposal.drop, 3)}.\n"
            f"Power: the smallest detectable gap between two models grows from "
            f"{100 * proposal.gap_before:.0f} to {100 * proposal.gap_after:.0f} points."
        )
    else:
        print("\nDropping cannot help: too few clips break the pattern, so too few would be left.")
    for addition in proposal.add:
        lead = "Or add" if proposal.drop else "Add"
        print(
            f"{lead} {addition.count} labelled '{addition.label}' from '{addition.source}', "
            f"in scenes like {addition.like}."
        )
        print(f"  {addition.command}" if addition.command else "")
    if proposal.reword:
        print(proposal.reword)
    print()
