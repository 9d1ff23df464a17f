"""Making a project, and building its datasets."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clipset.base.console import notice
from clipset.base.text import count, megabytes, some
from clipset.cli.common import (
    AsJson,
    Jobs,
    Name,
    Scheduler,
    print_findings,
    print_json,
    print_table,
    workspace_of,
)
from clipset.errors import ClipsetError, SettingsError

if TYPE_CHECKING:
    from clipset.project import Workspace
    from clipset.publish.purge import Holdings, Purge
    from clipset.publish.push import Receipt
    from clipset.records import Finding

commands = typer.Typer()
SMALLEST_SHOWN = 50_000
"""Fewer bytes would be printed as 0.0 MB."""


def summary(workspace: "Workspace", stage: str, done: Any) -> str:
    if done is None:
        return "nothing new to fetch" if stage == "fetch" else "up to date"
    relative = workspace.project.relative
    match stage:
        case "fetch":
            source = workspace.dataset.question_source
            clips = f"{count(done.clips, 'clip')} from {count(done.videos, 'video')}"
            found = count(done.clips, source.noun) if source else clips
            line = f"{found}, {done.labelled:,} labelled"
            if done.questions:
                line += f", with {count(done.questions, 'question')}"
            if done.unreadable:
                line += f". {count(done.unreadable, 'video')} cannot be read"
            return line
        case "prepare":
            left_out = f". {done.rejected:,} left out: see {relative(workspace.rejected)}"
            cut = f"({done.cut:,} cut, {done.clips - done.cut:,} cached)"
            return f"{count(done.clips, 'clip')} {cut}{left_out if done.rejected else ''}"
        case "audit":
            levels = Counter(finding.level for finding in done)
            return (
                f"{levels['pass']} passed, {count(levels['warn'], 'warning')}, "
                f"{levels['unknown']} unknown"
            )
        case "pack":
            return (
                f"{count(done.clips, 'row')}, {megabytes(done.size)}, in "
                f"{relative(workspace.release)}"
            )
    verb = {"pushed": "pushed to", "unchanged": "already on"}.get(done.status)
    return f"{verb} {done.repo} as {done.tag}" if verb else "nothing is uploaded until you ask"


def print_stage(workspace: "Workspace", stage: str, done: object) -> None:
    if stage == "fetch":
        print(workspace.name)
    print(f"  {stage:<9}{summary(workspace, stage, done)}", flush=True)


def print_attention(findings: Iterable["Finding"]) -> None:
    if worrying := [finding for finding in findings if finding.level != "pass"]:
        print("\nNeeds attention:")
        print_findings(worrying)


@commands.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The project's new folder.")],
    videos: Annotated[Path | None, typer.Option(help="A folder of your own footage.")] = None,
    labels: Annotated[Path | None, typer.Option(help="A sheet of filename,answer.")] = None,
    license: Annotated[str | None, typer.Option(help="The footage's SPDX licence id.")] = None,
    credit: Annotated[str | None, typer.Option(help="Who made the footage.")] = None,
    question: Annotated[str | None, typer.Option(help="What models will be asked.")] = None,
    choices: Annotated[str | None, typer.Option(help="As a,b,c [default: the sheet's].")] = None,
    name: Annotated[str | None, typer.Option(help="The dataset's name [default: DIR's].")] = None,
    answer: Annotated[str | None, typer.Option(help="The sheet's column of labels.")] = None,
    encoding: Annotated[
        str | None, typer.Option(help="The sheet's encoding, if not Unicode.")
    ] = None,
    questions: Annotated[
        Path | None,
        typer.Option(help="An annotation file: CSV, xlsx, JSON, JSON Lines or Parquet."),
    ] = None,
) -> None:
    """Make a project: the demo, or one for your own footage."""
    import shlex

    from clipset.cli import init as stage
    from clipset.project.beginning import asks_only_written, ways_to_ask

    footage_options = (
        labels,
        license,
        credit,
        question,
        choices,
        name,
        answer,
        encoding,
        questions,
    )
    if not videos and any(footage_options):
        raise SettingsError("These options describe your own footage. Add --videos FOLDER.")
    project = stage.init(folder, stage.OwnFootage(videos, *footage_options) if videos else None)
    for dataset_name in project.datasets:
        print(f"Made the dataset '{dataset_name}' in {folder}.")
        if videos:
            from clipset.cli.init import print_new_dataset

            print_new_dataset(project.workspace(dataset_name))
    if videos and not license:
        print("  Set the footage's `license` in params.yaml: the audit refuses an unknown one.")
    enter = f"Next: cd {shlex.quote(str(folder))}"
    workspace = project.workspace(next(iter(project.datasets)))
    if asks_only_written(workspace):
        print(f"{enter}, and make questions in any of these ways:\n{ways_to_ask(workspace.name)}")
        print("Then: clipset build")
    else:
        print(f"{enter} && clipset build")


@commands.command()
def build(
    name: Annotated[str | None, typer.Argument(help="One dataset [default: all].")] = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Cut, audit and pack a release. Only the stages that are due run, and DVC records them."""
    from clipset import api
    from clipset.checks.audit import AuditFailed
    from clipset.project import Project

    project = Project.find()
    try:
        results = api.build(name, jobs=jobs, scheduler=scheduler, report=print_stage)
    except AuditFailed as failure:
        print_attention(failure.findings)
        raise
    for built in results:
        hub = project.datasets[built.name].hub
        print(
            f"\n{built.name} {built.version} is built.\n"
            f"  Release:  {project.relative(built.release)}\n"
            f"  Card:     {project.relative(built.card)}"
        )
        print_attention(built.findings)
        print(f"\nNext: look at the clips and findings in {project.relative(built.report)}")
        if not hub.auto_push:
            first = "" if hub.repo else "set hub.repo in params.yaml, build again, then "
            print(f"To publish: {first}clipset push {built.name}")


@commands.command()
def accept(
    name: Name,
    videos: Annotated[
        list[str] | None, typer.Argument(help="The replaced videos [default: all].")
    ] = None,
) -> None:
    """Keep the labels after a question or a video has changed."""
    from clipset.grading.accept import accept, accept_wordings

    workspace = workspace_of(name)
    # One change at a time, so that accepting a wording does not also accept unseen footage.
    if not videos and (tasks := accept_wordings(workspace)):
        print(f"The labels of {', '.join(tasks)} now answer the new question.")
        print(f"Next: clipset build {name}")
        return
    accept(workspace, videos or [])
    print(f"The labels and grades now apply to the current footage. Next: clipset build {name}")


@commands.command()
def locate(
    name: Name,
    source: Annotated[str, typer.Argument(help="One of its sources.")],
    folder: Annotated[Path, typer.Argument(help="Where that footage is.")],
) -> None:
    """Set where a source's footage is on this machine. The path stays out of git."""
    from clipset.building.fetch import locate

    locate(workspace_of(name), source, folder)
    print(f"On this machine, '{source}' is read from {folder.resolve()}.")


@commands.command(hidden=True)
def merge(base: Path, ours: Path, theirs: Path, name: str) -> None:
    """Merge two edits of a sheet. Git calls this."""
    from clipset.questions.merging import merge

    merge(base, ours, theirs, name)


@commands.command()
def key(
    replace: Annotated[
        bool, typer.Option("--replace", help="Go on without the old key. Every clip id changes.")
    ] = False,
) -> None:
    """Check that the id key is this project's. It shows the fingerprint."""
    from clipset.project import Project

    project = Project.find()
    ids = project.replace_key() if replace else project.ids
    print(f"This project's id key has the fingerprint {ids.fingerprint()}.")


@commands.command()
def plan(name: Name, as_json: AsJson = False, jobs: Jobs = None) -> None:
    """Show each source's clips, labels and megabytes. No video is fetched."""
    from clipset.building.fetch import estimate

    workspace = workspace_of(name)
    sources = estimate(workspace, workspace.pool(jobs))
    keys = ("videos", "clips", "labelled", "megabytes")
    total = {key: sum(getattr(planned, key) for planned in sources.values()) for key in keys}
    if as_json:
        print_json(
            {"sources": {source: asdict(planned) for source, planned in sources.items()}, **total}
        )
        return
    rows = [
        [source, planned.videos, planned.clips, planned.labelled, f"{planned.megabytes:,.1f}",
         ", ".join(f"{label} {number}" for label, number in sorted(planned.labels.items()))]
        for source, planned in sources.items()
    ]  # fmt: skip
    *counts, megabytes = total.values()
    rows.append(["total", *counts, f"{megabytes:,.1f}", ""])
    print_table(["source", "videos", "clips", "labelled", "MB to download", "labels"], rows)


@commands.command()
def fetch(
    name: Name,
    update: Annotated[
        bool, typer.Option("--update", help="Move pins to the latest revisions.")
    ] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Pin the sources, list the clips and download what they need."""
    from clipset.building.fetch import fetch
    from clipset.building.freshness import failure_expires_reports
    from clipset.project import Project

    with failure_expires_reports(project := Project.find(), name):
        workspace = project.workspace(name)
        done = fetch(workspace, workspace.pool(jobs, scheduler), update=update)
    print(f"{name}: {summary(workspace, 'fetch', done)}.")


@commands.command()
def prepare(name: Name, jobs: Jobs = None, scheduler: Scheduler = None) -> None:
    """Cut, mute, strip and sample the clips."""
    from clipset.building.prepare import prepare

    workspace = workspace_of(name)
    done = prepare(workspace, workspace.pool(jobs, scheduler))
    print(f"{name}: {summary(workspace, 'prepare', done)}.")


@commands.command()
def audit(
    name: Name,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: AsJson = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Join the labels, and check licences, media and shortcuts."""
    from clipset.checks.audit import AuditFailed, audit, audit_json

    workspace = workspace_of(name)
    findings = []
    try:
        findings = audit(workspace, workspace.pool(jobs, scheduler), strict=strict)
    except AuditFailed as failure:
        findings = failure.findings
        raise
    finally:
        if as_json and findings:
            print_json(audit_json(workspace, findings))
        else:
            print_findings(findings)


@commands.command()
def pack(name: Name) -> None:
    """Write exactly what will be uploaded, and scan it for leaks."""
    from clipset.publish.pack import pack

    workspace = workspace_of(name)
    print(f"{name}: {summary(workspace, 'pack', pack(workspace))}.")


@commands.command()
def push(
    name: Name,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List what would change.")] = False,
    new_key: Annotated[
        bool, typer.Option("--new-key", help="Allow an id key other than the last release's.")
    ] = False,
    take_over: Annotated[
        bool, typer.Option("--take-over", help="Replace files that this dataset did not push.")
    ] = False,
    auto: Annotated[
        bool, typer.Option("--auto", help="An offline dry run, unless hub.auto_push is set.")
    ] = False,
    as_json: AsJson = False,
    publish_withheld: Annotated[
        bool, typer.Option("--publish-withheld", help="Publish answers that a tag has withheld.")
    ] = False,
    withhold_published: Annotated[
        bool,
        typer.Option("--withhold-published", help="Withhold answers that a tag has published."),
    ] = False,
    purge: Annotated[
        bool, typer.Option("--purge", help="Delete the Hub's files that hold withdrawn footage.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Purge without asking.")] = False,
) -> None:
    """Publish the release as one commit and one tag."""
    from clipset.publish.push import Allowed, push

    workspace = workspace_of(name)
    allowed = Allowed(new_key, take_over, publish_withheld, withhold_published)
    receipt = push(workspace, allowed, dry_run=dry_run, auto=auto)
    if receipt.status == "pushed" and not auto and (workspace.project.root / "dvc.lock").exists():
        from clipset.stages import record

        if workspace.fingerprints.exists():
            record(workspace.project, [f"push@{name}"])
    if not as_json:
        _print_receipt(name, receipt, list_files=not auto)
    purged = _purge(workspace, yes) if purge and receipt.status != "dry run" else None
    if purge and not purged:
        _list_holdings(receipt.still_held)
    elif not purged:
        _warn_of_holdings(name, receipt)
    if as_json:
        print_json(
            receipt.model_dump() | ({"purge": purged.model_dump(mode="json")} if purged else {})
        )
    if purged and purged.still_served:
        refs = sorted({ref for refs in purged.still_served.values() for ref in refs})
        raise ClipsetError(
            f"{some(refs)} still serve withdrawn footage. See above, and purge again."
        )


def _warn_of_holdings(name: str, receipt: "Receipt") -> None:
    for held in receipt.still_held:
        notice(
            f"Warning: {held.repo} still holds footage that is now withdrawn or blurred, in "
            f"{', '.join(held.tags)}. To delete it, run `clipset push {name} --purge`."
        )


def _list_holdings(due: "list[Holdings]") -> None:
    for held in due:
        notice(f"A purge deletes these files of {held.repo} for good:")
        for sha256, file in sorted(held.files.items(), key=lambda item: item[1]):
            notice(f"  {file}  {sha256[:12]}")
        notice(f"These versions will then no longer load: {', '.join(held.tags)}.")


def _purge(workspace: "Workspace", yes: bool) -> "Purge":
    from clipset.publish.purge import purge

    def confirm(due: "list[Holdings]") -> bool:
        _list_holdings(due)
        with suppress(typer.Abort):
            return yes or typer.confirm("Delete them?", err=True)
        return False

    if not (receipt := purge(workspace, confirm)):
        raise ClipsetError("Nothing was deleted. To purge without being asked, add --yes.")
    deleted = sum(len(held.files) for held in receipt.deleted) - len(receipt.still_served)
    kept = f" The receipt is in {workspace.pushed / 'purges'}." if receipt.deleted else ""
    notice(f"Purged {count(deleted, 'file')} from the Hub.{kept}")
    notice("\n  ".join(["Only you can remove the rest:", *receipt.for_the_owner]))
    return receipt


def _print_receipt(name: str, receipt: "Receipt", list_files: bool) -> None:
    target = f"{receipt.repo or 'the Hub'} as {receipt.tag}"
    if receipt.gate:
        state = "would be" if receipt.status == "dry run" else "is now"
        print(f"{receipt.repo} {state} gated, with {receipt.gate} approval.")
    if receipt.status == "unchanged":
        print(f"{name} is already on {target}. {'No file' if receipt.gate else 'Nothing'} changed.")
        return
    if list_files:
        for verb, names in (("upload", receipt.upload), ("delete", receipt.delete)):
            print("".join(f"  {verb}  {file}\n" for file in names), end="")
    amount = f"{count(len(receipt.upload), 'file')} up, {len(receipt.delete)} deleted"
    if receipt.status == "pushed":
        print(f"Pushed {name} to {target} ({amount}), and read commit {receipt.commit} back.")
        return
    if receipt.changes:
        print(f"Since {receipt.compared_with}: {receipt.changes.summary()}.")
    unasked = "" if receipt.asked_hub else " The Hub was not asked."
    print(f"Dry run: `clipset push {name}` would go to {target} ({amount}).{unasked}")


@commands.command()
def space(
    free: Annotated[
        bool,
        typer.Option("--free", help="Delete working files, and builds that nothing refers to."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Show what takes disk space, and free some."""
    from clipset.building import dvc_cache
    from clipset.project import Project

    project = Project.find()
    places = dvc_cache.measure(project)
    before = sum(place.bytes for place in places)
    if free:
        dvc_cache.free(project)
        places = dvc_cache.measure(project)
    total = sum(place.bytes for place in places)
    freed = max(0, before - total)
    if as_json:
        print_json({"places": list(map(asdict, places)), "bytes": total, "freed_bytes": freed})
        return
    rows = [(p.path, megabytes(p.bytes), p.holds) for p in places if p.bytes >= SMALLEST_SHOWN]
    print_table(("Path", "Size", "Holds"), [*rows, ("In all", megabytes(total), "")])
    if free:
        print(f"\nFreed {megabytes(freed)}. Committed builds are kept, but for withdrawn footage.")
    else:
        print("\nTo delete what can be made again: clipset space --free")
