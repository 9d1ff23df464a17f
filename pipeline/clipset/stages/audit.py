"""Join the labels, run the checks, and write the findings and the private report."""

from collections import Counter
from collections.abc import Mapping

from clipset.base import files
from clipset.base.decoding import read_text
from clipset.base.text import count
from clipset.base.workers import Pool
from clipset.building import freshness, sharing
from clipset.building.grading import Grading
from clipset.building.labelling import labelled_clips, questions_of
from clipset.building.planning import read_plan, replan
from clipset.building.privacy import private_text
from clipset.building.results import (
    add_difficulty,
    baselines_by_type,
    card_results,
    saved_runs,
    with_difficulty,
)
from clipset.checks import AuditContext, run_checks
from clipset.config import Dataset
from clipset.errors import ClipsetError
from clipset.evaluate.prompts import Benchmark
from clipset.labels.grading.grades import Grades
from clipset.labels.sheets.join import Annotation
from clipset.packing.about import read_about
from clipset.packing.contents import Contents
from clipset.packing.rows import manifest_row, public_rows, question_lines
from clipset.pages.report import write_report
from clipset.probes.inspection import inspect_clips
from clipset.project import Workspace
from clipset.project.releases import pushed_versions
from clipset.records import (
    CLIP_ID,
    Agreement,
    Finding,
    LabelledClip,
    LedgerEntry,
    Question,
    step_of,
)
from clipset.release.info import version_key
from clipset.release.questions import answer_line
from clipset.release.reader import Release


class AuditFailed(ClipsetError):
    def __init__(self, message: str, findings: list[Finding]) -> None:
        super().__init__(message)
        self.findings = findings


def audit(workspace: Workspace, pool: Pool, *, strict: bool = False) -> list[Finding]:
    with workspace.locked():
        sharing.require(workspace, "prepare")
        if not freshness.is_fresh(workspace, "fetch"):
            # Labels that were edited since are about to be used, so they must be bound too.
            replan(workspace, read_plan(workspace)).remember()
        with freshness.stamping(workspace, "audit"):
            findings = _audit(workspace, pool)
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


def _audit(workspace: Workspace, pool: Pool) -> list[Finding]:
    dataset = workspace.dataset
    plan = read_plan(workspace)
    planner = replan(workspace, plan)
    entries = LedgerEntry.read_lines(workspace.ledger)
    items = labelled_clips(workspace, plan, entries, planner.annotations)

    canary = workspace.project.ids.canary(workspace.name)
    left_out = _left_out(dataset, [planner.annotations.get(entry.clip_id) for entry in entries])
    left_out["unreadable"] = len(plan.rejections) + max(0, len(plan.clips) - len(entries))
    left_out["withdrawn"] = _withdrawals(workspace, planner.usage().excluded)
    left_out["excluded"] = len(dataset.exclude) - left_out["withdrawn"]
    grading = Grading(workspace, planner, [e for e in entries if e.clip_id in planner.annotations])
    graders = grading.graders()
    rows = [manifest_row(item, dataset, canary) for item in items]
    questions = questions_of(dataset, items, rows, planner.timeline_of)
    benchmark = Benchmark.of(dataset, questions)
    runs = saved_runs(workspace, rows, benchmark)
    add_difficulty(dataset, rows, runs)
    questions = with_difficulty(questions, runs)
    notes = [*graders, grading.adjudicator()]
    contents = Contents(
        rows=public_rows(rows, dataset),
        questions=question_lines(questions, dataset.withheld, canary),
        withheld=[answer_line(one) for one in questions if one.split in dataset.withheld],
        results=card_results(dataset, rows, runs, benchmark),
        blind=baselines_by_type(questions),
        custom_licenses=_custom_licenses(workspace),
        terms=list(dict.fromkeys(item.terms for item in items)),
        left_out=dict(sorted(left_out.items())),
        agreement=_agreement(grading, graders, questions),
        private=private_text(workspace, plan, planner.sheet, notes, planner.questions.rows),
    )
    subject = AuditContext(
        workspace=workspace,
        planned=plan.clips,
        entries=entries,
        items=items,
        outdated=[clip for clip, said in planner.annotations.items() if said.outdated],
        replaced=sorted({name for _, (_, name) in planner.replaced}),
        rows=rows,
        questions=questions,
        runs=runs,
        contents=contents,
        about=read_about(workspace.about, dataset.encoding),
        inspections=inspect_clips(workspace, entries, pool),
    )
    findings = run_checks(subject)

    contents.model_copy(update={"findings": findings}).save(workspace.audited)
    files.write_json(workspace.audit, audit_json(workspace, findings))
    files.write_json(workspace.metrics, _metrics(items, findings))
    write_report(subject, findings)
    return findings


def _left_out(dataset: Dataset, annotations: list[Annotation | None]) -> Counter[str]:
    reasons: Counter[str] = Counter()
    for said in filter(None, annotations):
        if said.for_tasks and not said.is_released(dataset.tasks):
            reasons[said.obstacle] += 1
        reasons.update(f"{reason} questions" for reason in said.obstacles.values())
    return reasons


def _withdrawals(workspace: Workspace, excluded: Mapping[str, tuple[str, str]]) -> int:
    """How many entries of `exclude` take back what an earlier version published."""
    published: set[object] = set()
    for version in pushed_versions(workspace) if excluded else ():
        if version_key(version) < version_key(workspace.dataset.version):
            folder = workspace.pushed / version
            ids = {row["clip_id"] for row in Release(folder).rows}
            lines = LedgerEntry.read_lines(folder / workspace.ledger.name)
            published |= ids | {line.video_key for line in lines if line.clip_id in ids}
    return sum(
        (entry if CLIP_ID.fullmatch(entry) else video) in published
        for entry, video in excluded.items()
    )


def _custom_licenses(workspace: Workspace) -> dict[str, str]:
    dataset = workspace.dataset
    paths = {name: workspace.project.resolve(one.text) for name, one in dataset.licenses.items()}
    return {
        name: read_text(path, dataset.encoding).content.replace("\r\n", "\n")
        for name, path in paths.items()
        if path.is_file()
    }


def audit_json(workspace: Workspace, findings: list[Finding]) -> dict[str, object]:
    return {
        "dataset": workspace.name,
        "version": workspace.dataset.version,
        "findings": [finding.model_dump() for finding in findings],
    }


def _agreement(
    grading: Grading, graders: list[Grades], questions: list[Question]
) -> dict[str, Agreement]:
    """Between people, for the tasks whose released labels rest on their grades.

    Clips that were left out count too: leaving out the disputes would flatter the figure.
    """
    people = [grader for grader in graders if not grader.is_model]
    return {
        task: measured
        for task, measured in grading.agreement(people).items()
        if measured.n
        and any(
            question.task == task
            and question.label_origin == "human"
            and any(one.answer(question.clip_id, step_of(question)) for one in people)
            for question in questions
        )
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
