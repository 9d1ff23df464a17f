"""A one-line summary of what each stage has done."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from clipset.base.text import count, megabytes
from clipset.cli.common import print_findings

if TYPE_CHECKING:
    from clipset.project import Workspace
    from clipset.records import Finding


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
                f"{levels['unknown']} undecided"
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
