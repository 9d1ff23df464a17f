"""Commands that inspect or export a finished release."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clipset.base.text import count, encodable, slug, some
from clipset.cli.common import (
    AsJson,
    CutOffWrong,
    Jobs,
    ReadIn,
    Reference,
    Scheduler,
    print_findings,
    print_json,
    print_table,
    release_of,
)
from clipset.errors import ClipsetError, SettingsError

if TYPE_CHECKING:
    from clipset.checks.overlap import Overlap
    from clipset.evaluate.statistics import Figure

commands = typer.Typer()


@commands.command()
def export(release: Reference, to: Annotated[Path, typer.Option(help="A new folder.")]) -> None:
    """Write the folder form: manifest.jsonl beside the media files."""
    from clipset.building.releases import release_to_send
    from clipset.publish.export import export

    rows = export(release_to_send(release, may_be_stale=True), to)
    print(f"Exported {count(rows, 'row')} to {to}.")


@commands.command()
def preview(
    release: Reference,
    out: Annotated[Path, typer.Option(metavar="FILE.png", help="Where to draw it.")],
    index: Annotated[int | None, typer.Option(help="One item, counting from 0.")] = None,
    split: Annotated[str | None, typer.Option(help="The split to draw [default: test].")] = None,
) -> None:
    """Draw one item, or a contact sheet, with the answers. It also works before a release."""
    from clipset.base import files
    from clipset.publish.preview import previewed

    if out.suffix.lower() != ".png" or out.is_dir():
        raise SettingsError(f"--out: {out} is not the name of a PNG. Name a file such as look.png.")
    files.write(out, previewed(release).drawn(split, index))
    print(f"Drew {out}.")


@commands.command()
def report(
    release: Reference,
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write it.")],
) -> None:
    """Write a one-page report for a reviewer. It holds nothing that the release does not."""
    from clipset.building.releases import release_to_send
    from clipset.checks.report import write_reviewer_copy

    if out.suffix.lower() != ".html" or out.is_dir():
        raise SettingsError(f"--out: {out} is not the name of a page. Name one such as look.html.")
    write_reviewer_copy(opened := release_to_send(release), out)
    if opened.info.use == "private":
        print(f"Wrote {out}. Do not share it: its footage has `use: private`.")
    else:
        print(f"Wrote {out}. It holds only what the release does, and can be sent on its own.")


@commands.command()
def verify(
    release: Reference,
    sources: Annotated[
        bool,
        typer.Option(
            "--sources", help="In the project: compare with the sources, decoded by ffmpeg."
        ),
    ] = False,
    as_json: AsJson = False,
    replies: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Check these replies before you submit them."),
    ] = None,
    coordinates: ReadIn = None,
    cut_off_wrong: CutOffWrong = True,
) -> None:
    """Check a release, or a submission of replies. It checks files, media, rows and provenance."""
    if replies and sources:
        raise SettingsError("--replies checks a submission, and --sources a release. Give one.")
    if replies:
        _verify_replies(release, replies, coordinates, cut_off_wrong, as_json)
        return
    if coordinates or not cut_off_wrong:
        raise SettingsError("--coordinates and --no-cut-off-wrong need --replies. Add it.")

    from clipset import api

    verified = api.verify(release, sources=sources)
    if as_json:
        print_json({"findings": [finding.model_dump() for finding in verified.findings]})
    else:
        print_findings(verified.findings)
    if verified.faults:
        raise ClipsetError(f"{release} has {count(len(verified.faults), 'fault')}.")


def _verify_replies(
    release: str, paths: list[Path], coordinates: str | None, cut_off_wrong: bool, as_json: bool
) -> None:
    from clipset.results.runs import check_replies

    submission = check_replies(release_of(release), paths, coordinates, cut_off_wrong)
    findings = submission.findings()
    if as_json:
        print_json({"findings": [finding.model_dump() for finding in findings]} | submission.ids())
    else:
        print_findings(findings)
    if any(finding.level == "fail" for finding in findings):
        raise ClipsetError("These replies are not ready to submit. --json lists every id.")


@commands.command()
def provenance(
    release: Reference,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: AsJson = False,
) -> None:
    """Count a release's rows by source, licence and label origin."""
    from clipset.publish.trace import COLUMNS, tabulate
    from clipset.questions.table import csv_text

    rows = tabulate(release_of(release))
    if as_json:
        print_json(rows)
    elif as_csv:
        print(csv_text([*COLUMNS, "rows"], (list(row.values()) for row in rows)), end="")
    else:
        shown = ["source", "source_license", "label_origin", "rows", "attribution"]
        print_table(shown, ([row[column] for column in shown] for row in rows))


@commands.command()
def diff(
    old: Annotated[str, typer.Argument(help="A release.")],
    new: Annotated[str, typer.Argument(help="A later release.")],
    as_json: AsJson = False,
) -> None:
    """Compare two releases. It lists the clips added, removed, relabelled and re-encoded."""
    from clipset.release.diff import diff_of

    changes = diff_of(release_of(old), release_of(new))
    if as_json:
        print_json(changes.model_dump())
        return
    for word, clips in (
        ("added", changes.added),
        ("removed", changes.removed),
        ("re-encoded", changes.reencoded),
        ("reworded", changes.reworded),
        ("moved", changes.moved),
        ("added", changes.questions_added),
        ("removed", changes.questions_removed),
    ):
        print("".join(f"{word:<12}{clip}\n" for clip in clips), end="")
    for change in changes.relabelled:
        asked = change.question_id or change.task
        print(f"relabelled  {change.clip_id}  {asked}: {change.old} -> {change.new}")
    print(f"{changes.summary()}.")


@commands.command()
def trace(
    clip_id: Annotated[str, typer.Argument(metavar="ID", help="A clip's or a question's id.")],
    as_json: AsJson = False,
) -> None:
    """Show where a clip or a question came from. That is its file, frames, revision and labels."""
    from clipset.project import Project
    from clipset.publish.trace import trace

    found = trace(Project.find(), clip_id.strip().lower())
    if as_json:
        print_json(found)
        return
    clips = [found, *found.get("other_clips", ())]
    for number, clip in enumerate(clips, 1):
        print(f"Clip {number}: " if len(clips) > 1 else "", _provenance(clip), sep="")
    for step in found["history"]:
        labels = [
            f"{label.get('question', task)} = {label['label'] or 'withheld'} ({label['origin']})"
            for task, label in step["labels"].items()
        ]
        print(f"  {step['dataset']} {step['version']}: {', '.join(labels) or 'not released'}")
    for reason in found["reasons"]:
        print(f"  {reason['question']}\n    {_explained(reason)}")


def _provenance(clip: dict[str, Any]) -> str:
    return (
        f"{clip['clip_id']}\n"
        f"  Source:    {clip['source']}, revision {clip['source_revision'] or 'none'}\n"
        f"  File:      {clip['filename']} ({clip['source_checksum']})\n"
        f"  Frames:    {clip['start_frame']} up to {clip['end_frame']}"
        f" ({clip['start_sec']:.3f} to {clip['end_sec']:.3f} s)\n"
        f"  Edit:      {clip.get('edit', 'none')}\n"
        f"  Sampled:   {', '.join(map(str, clip['sampled_frames']))}"
    )


def _explained(reason: dict[str, Any]) -> str:
    from clipset.questions.resolve import RULE_WORDS

    if not reason["rule"]:
        return "It has no label."
    place = f" in {reason['file']}, row {reason['row']}" if reason["file"] else ""
    return f"The label is now '{reason['label']}', because {RULE_WORDS[reason['rule']]}{place}."


@commands.command()
def overlap(
    release: Reference,
    folder: Annotated[Path, typer.Argument(help="A training set: videos, or LeRobot datasets.")],
    runs: Annotated[list[Path] | None, typer.Argument(help="Files of replies to score.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="Where the pictures go [default: overlap/NAME].")
    ] = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Find a release's clips inside a training set. With runs, score them without those clips."""
    from clipset.base.workers import Pool
    from clipset.building.releases import owner_of
    from clipset.checks.overlap import find_overlap, scores_without
    from clipset.results.runs import mark_files

    opened = release_of(release)
    # Before the long search, so that a wrong file is named at once.
    marked = mark_files(opened, owner_of(opened), runs, None, None) if runs else None
    out = out or Path("overlap", slug(opened.info.name))
    found = find_overlap(opened, folder, out, Pool(jobs, scheduler))
    scores = (
        list(scores_without(found, marked[0].questions(opened.rows), marked[1])) if marked else []
    )
    if as_json:
        print_json(found.summary() | {"scores": [score.model_dump() for score in scores]})
    else:
        _print_overlap(found, out)
    if scores and not as_json:
        print()
        print_table(
            ["run", "task", "all", "without matches", "without undecided too"],
            (
                [s.run, s.task, *map(_accuracy, (s.all, s.without_matches, s.without_undecided))]
                for s in scores
            ),
        )


def _accuracy(figure: "Figure") -> str:
    if not figure.n:
        return "no question is left"
    return f"{figure.accuracy:.1%} of {figure.n:,}{', partial' if figure.partial else ''}"


def _print_overlap(found: "Overlap", out: Path) -> None:
    if found.matches:
        print_table(
            ["clip", "file", "starts at", "episode"],
            (
                [m.clip_id, encodable(m.track.file), f"{max(0, m.start_sec):.1f} s", m.episode]
                for m in found.matches
            ),
        )
    clips, videos = count(found.clips, "clip"), count(found.videos, "video")
    print(f"Found {len(found.matched):,} of {clips} in {videos}.")
    if found.scenes:
        print(f"Undecided, as they hardly move and their scene is there: {some(found.scenes)}.")
    if found.without_video:
        print(f"Undecided, as the release has no video of them: {some(found.without_video)}.")
    if found.matches or found.scenes:
        print(f"Compare the pictures in {out}. The release's clip is on the left.")
    if found.photos:
        print(f"{count(found.photos, 'photo')} could be compared only with photos and still clips.")
    if found.unreadable:
        causes = (f"{encodable(file)} ({why})" for file, why in sorted(found.unreadable.items()))
        print(f"{count(len(found.unreadable), 'file')} could not be read whole: {some(causes, 3)}.")
    if others := found.other_files:
        kinds = some(encodable(suffix) for suffix, _ in others.most_common())
        print(f"{count(others.total(), 'file')} of other kinds went unread: {kinds}.")
    print("A clip that was not found may still be there, if it was cropped hard or sped up.")
