"""`clipset repair`: proposing what closes the shortcuts, and recording the drops."""

from collections.abc import Iterator

from clipset.base.workers import Pool
from clipset.building import sharing
from clipset.building.freshness import expire_report
from clipset.checks import AuditContext
from clipset.checks.gathering import gather
from clipset.checks.repair import Proposal, propose
from clipset.grading.grades import place_of
from clipset.project import Workspace
from clipset.questions.decisions import clip_key, drop_keys, read_dropped, save_dropped


def repair(workspace: Workspace, pool: Pool, *, write: bool = False) -> list[Proposal]:
    workspace.require_footage("repair")
    with workspace.locked():
        sharing.require(workspace, "prepare")
        context = gather(workspace, pool)
        proposals = propose(context)
        if write and any(proposal.drop for proposal in proposals):
            rows = read_dropped(workspace.dropped)
            rows |= {row["key"]: row for proposal in proposals for row in _rows(context, proposal)}
            save_dropped(workspace.dropped, rows.values())
            expire_report(workspace, "A repair has dropped clips since.")
    return proposals


def _rows(context: AuditContext, proposal: Proposal) -> Iterator[dict[str, str]]:
    dropped = set(proposal.drop)
    for item in context.items:
        entry = item.entry
        row = place_of(entry) | {"reason": proposal.reason}
        if item.clip_id in dropped:
            yield row | {"key": clip_key(entry.footage, entry)}
        for question in (
            question for question in item.questions if question.question_id in dropped
        ):
            yield row | {
                "question": question.question,
                "key": drop_keys(entry.footage, question)[0],
            }
