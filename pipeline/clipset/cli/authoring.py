"""The commands that make questions and choose clips: write, draft, derive, find and repair."""

import math
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.base import limits, text
from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.cli.common import (
    AsJson,
    Jobs,
    Modality,
    ModelOptions,
    Name,
    Port,
    print_json,
    print_table,
    with_model_options,
    workspace_of,
)
from clipset.errors import ClipsetError, SettingsError

if TYPE_CHECKING:
    from clipset.authoring.derive.command import Derived
    from clipset.checks.repair import Proposal

commands = typer.Typer()
LONGEST_SECONDS = 100_000


@commands.command()
def derive(
    name: Name,
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="first, order, when, count, next or instruction.")
    ],
    events: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rows of filename,start,end,label.")
    ] = None,
    number: Annotated[
        int,
        typer.Option(
            "--count",
            min=1,
            max=limits.PLAN_CLIPS,
            help="How many questions to have, with those that were derived before.",
        ),
    ] = 20,
    columns: Annotated[
        str, typer.Option(help="The file's own headings, such as '{label: behaviour}'.")
    ] = "",
    gripper: Annotated[
        str | None, typer.Option(metavar="TEST", help="LeRobot: true while the gripper is closed.")
    ] = None,
    event: Annotated[
        list[str] | None,
        typer.Option(metavar="'LABEL: TEST'", help="LeRobot: true while this event goes on."),
    ] = None,
    source: Annotated[list[str] | None, typer.Option(help="Use only this source.")] = None,
    wording: Annotated[str | None, typer.Option(help="The question, in your words.")] = None,
    options: Annotated[
        int | None, typer.Option(min=2, help="Options in each question [default: what balances].")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(help="Each clip's length [default: what fits].")
    ] = None,
    gap: Annotated[float, typer.Option(help="Events nearer than these seconds are a tie.")] = 0.5,
    for_video: Annotated[
        bool, typer.Option("--for-video", help="Keep events that the sampled pictures miss.")
    ] = False,
    seed: Annotated[int, typer.Option(help="Another seed picks other questions.")] = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
) -> None:
    """Make questions from labelled spans, or from a robot's columns."""
    from clipset.authoring.derive import Derivation
    from clipset.authoring.derive.command import Known, derive
    from clipset.authoring.derive.recorded import Signals

    request = Derivation(
        kind,
        number,
        seed,
        wording and wording.strip(),
        options,
        length=None if seconds is None else _milliseconds("--seconds", seconds),
        gap=_milliseconds("--gap", gap),
        for_video=for_video,
    )
    known = Known(events, _headings(columns), Signals.parse(gripper, event or ()), source or ())
    workspace = workspace_of(name)
    derived = derive(workspace, workspace.pool(jobs), request, known)
    total, skipped = len(derived.added) + derived.earlier, _skipped(derived)
    if not total:
        raise ClipsetError(
            f"No balanced set of `{kind}` questions can be made, so none was added.\n"
            + (skipped or "There are too few different events or instructions. Add footage.")
        )
    if total < number:
        notice(f"Only {total:,} of the {number:,} asked for are unambiguous and can be balanced.")
    if as_json:
        reasons = {reason.name.lower(): times for reason, times in derived.skipped.items()}
        added = [row.model_dump(exclude_defaults=True) for row in derived.added]
        print_json({"added": added, "earlier": derived.earlier, "skipped": reasons})
        return
    file = workspace.project.relative(workspace.written)
    earlier = f" It had {derived.earlier:,} of them already." if derived.earlier else ""
    print(f"Added {count(len(derived.added), 'question')} to {file}.{earlier}")
    print(*filter(None, [skipped, f"Next: clipset build {name}"]), sep="\n")


def _skipped(derived: "Derived") -> str:
    lines = [f"\n{times:>7,}  {reason}" for reason, times in derived.skipped.most_common()]
    total = count(derived.skipped.total(), "possible question")
    return f"Skipped {total}:{''.join(lines)}" if lines else ""


def _milliseconds(flag: str, seconds: float) -> int:
    if math.isnan(seconds) or not 0.001 <= seconds <= LONGEST_SECONDS:
        raise SettingsError(f"{flag}: give seconds from 0.001 to {LONGEST_SECONDS:,}.")
    return round(1000 * seconds)


def _headings(typed: str) -> dict[str, str]:
    import yaml
    from pydantic import TypeAdapter, ValidationError

    from clipset.records.names import SPAN_COLUMNS

    known: tuple[str, ...]
    known = ("filename", "start", "end", "label", "source", "label_origin", "frame_rate")
    known += SPAN_COLUMNS
    try:
        read = yaml.load(typed or "{}", yaml.BaseLoader)  # Every value stays text.
        headings = TypeAdapter(dict[str, str]).validate_python(read)
    except (yaml.YAMLError, ValidationError):
        raise SettingsError("--columns: write it as '{label: behaviour, start: onset}'.") from None
    for column in headings.keys() - known:
        raise SettingsError(f"--columns: there is no `{column}`. Use {', '.join(known)}.")
    if len({c.partition("_")[2] for c in headings if c.startswith(("start", "end"))}) > 1:
        raise SettingsError("--columns: give the start and the end in the same unit.")
    return headings


@commands.command()
def write(
    name: Name,
    author: Annotated[str, typer.Option(help="Your name, as you grade. It stays private.")],
    port: Port = 0,
    jobs: Jobs = None,
) -> None:
    """Write and review questions in your browser. You can also mark clips there."""
    from clipset.authoring.write.routes import write

    workspace = workspace_of(name)
    saved_in = (
        f"Each change is saved to {workspace.project.relative(workspace.written)}. Ctrl-C stops."
    )
    write(
        workspace,
        workspace.pool(jobs),
        author,
        port,
        lambda address: print(address, saved_in, sep="\n", flush=True),
    )


@commands.command()
@with_model_options
def draft(
    name: Name,
    model: Annotated[str, typer.Option(help="The model's name on the server.")],
    count: Annotated[
        int | None,
        typer.Option(min=1, help="How many drafts this model should have made, in all runs."),
    ] = None,
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Rewrite the questions that `vet` has flagged.")
    ] = False,
    brief: Annotated[
        str | None, typer.Option(help="What to ask about [default: what happens in the clip].")
    ] = None,
    brief_file: Annotated[Path | None, typer.Option(help="A text file with the brief.")] = None,
    modality: Modality = None,
    seed: Annotated[int, typer.Option(help="Chooses the order of clips, and of options.")] = 0,
    temperature: Annotated[
        float, typer.Option(min=0, help="Above 0, a second try gives another reply.")
    ] = 0.7,
    jobs: Jobs = None,
    as_json: AsJson = False,
    *,
    calling: ModelOptions,
) -> None:
    """Have a vision model propose questions, which wait for review. Run it again to resume."""
    from clipset.authoring.draft import brief_from, draft_questions

    workspace = workspace_of(name)
    server = calling.server(model, temperature, seed)
    words = brief_from(brief, brief_file, workspace.dataset.encoding)
    done = draft_questions(workspace, server, count, words, modality, seed, jobs, rewrite)
    path = workspace.project.relative(workspace.written)
    if as_json:
        counts = {"drafted": done.drafted, "earlier": done.earlier, "clips": len(done.clip_ids)}
        print_json(
            counts
            | {
                "unusable": done.unusable,
                "tokens": done.calls.tokens,
                "reasoning_tokens": done.calls.reasoning_tokens,
                "cost": done.calls.cost,
                "file": path,
            }
        )
    elif count and done.earlier >= count:
        print(f"{path} already has {text.count(done.earlier, 'draft')} by {model}.")
        print("For more, raise --count.")
    else:
        earlier = f", after {done.earlier:,} earlier" if done.earlier else ""
        print(
            f"Added {text.count(done.drafted, 'draft')} about "
            f"{text.count(len(done.clip_ids), 'clip')} to {path}{earlier}; "
            f"{done.calls.spending}."
        )
        for fault, times in done.unusable.most_common():
            print(f"  {text.count(times, 'reply', 'replies')} not used: {fault}")
    if done.drafted + done.earlier:
        if workspace.dataset.questions and workspace.dataset.questions.publish_drafts:
            typer.echo("With `publish_drafts`, the next build releases them unreviewed.", err=True)
        typer.echo(f"To review them: clipset write {name} --author YOUR_NAME", err=True)
        if rewrite:
            typer.echo(
                "Then build, and run `clipset vet` again on those that you accepted.", err=True
            )
    if done.stopped_because:
        raise ClipsetError(done.stopped_because)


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
    from clipset.authoring.find import Query, find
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
    from clipset.checks.repair import repair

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
