"""Deriving questions from events."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clipset.base import limits
from clipset.base.console import notice
from clipset.base.text import count
from clipset.cli.common import AsJson, Jobs, Name, print_json, workspace_of
from clipset.errors import ClipsetError, SettingsError

if TYPE_CHECKING:
    from clipset.authoring.derive.command import Derived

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
    from clipset.authoring.derive.command import Known, derive
    from clipset.authoring.derive.recorded import Signals
    from clipset.authoring.derive.request import Request

    request = Request(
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

    from clipset.records.columns import SPAN_COLUMNS

    known = ("filename", "start", "end", "label", "source", "label_origin", *SPAN_COLUMNS)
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
