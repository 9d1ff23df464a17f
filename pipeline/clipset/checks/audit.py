"""Join the labels, run the checks, and write the findings and the private report."""

from collections import Counter

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, shows_withheld
from clipset.base.workers import Pool
from clipset.building import freshness, sharing
from clipset.building.planner import Planner, read_plan, replan
from clipset.checks import run_checks
from clipset.checks.gathering import gather
from clipset.checks.report import write_report
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.publish.gate import findings_for_git
from clipset.records import Finding, LabelledClip


class AuditFailed(ClipsetError):
    def __init__(self, message: str, findings: list[Finding]) -> None:
        super().__init__(message)
        self.findings = findings


def audit(
    workspace: Workspace, pool: Pool, *, strict: bool = False, planner: Planner | None = None
) -> list[Finding]:
    with workspace.locked():
        sharing.require(workspace, "prepare")
        if not freshness.is_fresh(workspace, "fetch"):
            # Labels edited since the fetch are about to be used, so bind them to their footage.
            replan(workspace, read_plan(workspace)).remember()
        with freshness.stamping(workspace, "audit"):
            findings = _audit(workspace, pool, strict, planner)
            if workspace.dataset.withheld:
                notice(shows_withheld(workspace.dataset.withheld, "The findings and the report"))
            stopping = ("fail", "warn") if strict else ("fail",)
            if failed := [finding for finding in findings if finding.level in stopping]:
                checks = ", ".join(dict.fromkeys(finding.check for finding in failed))
                raise AuditFailed(
                    f"The audit of {workspace.name} failed on {count(len(failed), 'finding')} "
                    f"({checks}){', counting warnings for --strict' if strict else ''}. "
                    f"See {workspace.project.relative(workspace.report)}.",
                    findings,
                )
            return findings


def _audit(
    workspace: Workspace, pool: Pool, strict: bool, planner: Planner | None
) -> list[Finding]:
    freshness.expire_report(workspace, "A later audit did not finish.")
    context = gather(workspace, pool, planner)
    findings = run_checks(context)

    context.contents.model_copy(update={"findings": findings}).save(workspace.audited)
    files.write_json(workspace.findings, audit_json(workspace, findings))
    shown = findings_for_git(findings, bool(workspace.dataset.withheld))
    files.write_json(workspace.audit, _listed(workspace, shown))
    files.write_json(workspace.metrics, _metrics(context.items, shown))
    write_report(context, findings, strict=strict)
    return findings


def audit_json(workspace: Workspace, findings: list[Finding]) -> dict[str, object]:
    warning = {"private": shows_withheld(workspace.dataset.withheld, "These findings")}
    return (warning if workspace.dataset.withheld else {}) | _listed(workspace, findings)


def _listed(workspace: Workspace, findings: list[Finding]) -> dict[str, object]:
    return {
        "dataset": workspace.name,
        "version": workspace.dataset.version,
        "findings": [finding.model_dump() for finding in findings],
    }


def _metrics(items: list[LabelledClip], findings: list[Finding]) -> dict[str, float]:
    levels: Counter[str] = Counter(finding.level for finding in findings)
    return {
        "clips": len(items),
        "recordings": len({item.group for item in items}),
        "failures": levels["fail"],
        "warnings": levels["warn"],
        **{
            name: round(value, 4) for finding in findings for name, value in finding.figures.items()
        },
    }
