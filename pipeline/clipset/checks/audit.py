"""The `audit` stage: gather all that the checks need, run them, and write the findings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from clipset.base import files
from clipset.base.console import notice
from clipset.base.files import read_text
from clipset.base.text import count, shows_withheld
from clipset.base.workers import Pool
from clipset.building import freshness, sharing
from clipset.building.planner import Planner, read_plan, replan
from clipset.building.prepared import PreparedDataset
from clipset.checks import AuditContext, run_checks
from clipset.checks.probes.inspection import inspect_clips
from clipset.checks.report import write_report
from clipset.checks.splits import find_copies
from clipset.errors import ClipsetError
from clipset.evaluate.judge import Verdicts
from clipset.evaluate.prompts import Benchmark
from clipset.evaluate.published import published_lines
from clipset.grading.grades import Grades
from clipset.grading.review import flagged_questions, hold_back_flagged, remarked_items
from clipset.grading.session import Grading
from clipset.grading.settle import HISTORY_JOINER, behind
from clipset.project import Workspace
from clipset.project.history import History
from clipset.publish.card import read_about
from clipset.publish.gate import (
    Contents,
    PrivateText,
    findings_for_git,
    makings,
    public_drops,
    publish,
)
from clipset.publish.leaks import LeakFinder
from clipset.questions.decisions import read_vetted
from clipset.questions.resolve import Annotation
from clipset.questions.sheets.sheet import QuestionRow, Sheet, SheetRow
from clipset.records import (
    CLIP_ID,
    SHEET_COLUMNS,
    Agreement,
    Finding,
    LabelledClip,
    LedgerEntry,
    Plan,
    Question,
)
from clipset.records.settings import Dataset
from clipset.release.questions import tested
from clipset.results.summary import (
    filter_models,
    project_verdicts,
    public_results,
    quoted_failures,
    saved_runs,
    task_results,
    vetting_tags,
    with_difficulty,
)
from clipset.results.table import people_votes


def private_text(
    workspace: Workspace,
    plan: Plan,
    sheet: Sheet,
    graders: list[Grades],
    questions: Sequence[SheetRow] = (),
) -> PrivateText:
    dataset, project = workspace.dataset, workspace.project
    names = {str(project.root)}
    for video in (v for v in plan.videos if not dataset.sources[v.source].publish_origin):
        base = PurePosixPath(video.name).name
        # A bare word, such as a camera or a folder called `kitchen`, gives nothing away.
        names.update(name for name in (video.name, base) if "." in name or "/" in name)
    for source in dataset.sources.values():
        if source.folder:
            names.add(str(project.resolve(source.folder).resolve()))
    names = {
        name for name in names if len(PurePosixPath(name).parts) > 2 or not name.startswith("/")
    }

    public = {*SHEET_COLUMNS, *dataset.tasks, *dataset.context} - {"group"}
    public |= {f"{task}_label_origin" for task in dataset.tasks}
    # Joined, a label's history can read like the list of choices, so each label stands alone.
    histories = {f"{task}_before" for task in dataset.tasks}
    notes = {
        note: f"the sheet, row {row.number}"
        for row in sheet.rows
        for column, text in row.cells.items()
        if column not in public
        for note in (text.split(HISTORY_JOINER) if column in histories else [text])
    }
    notes |= {note: f"{grader.name}'s grades" for grader in graders for note in grader.every_note}
    for row in (row for row in questions if isinstance(row, QuestionRow)):
        private = (*row.notes, row.cells["group"], row.asked.pair or "")
        notes |= dict.fromkeys(private, f"the questions, row {row.number}")
    notes.pop("", None)
    return PrivateText(names=sorted(names), notes=sorted(notes), places=dict(sorted(notes.items())))


def gather(workspace: Workspace, pool: Pool, planner: Planner | None = None) -> AuditContext:
    dataset = workspace.dataset
    plan = read_plan(workspace)
    if not (planner and planner.still_holds(plan)):
        planner = replan(workspace, plan)
    grading = Grading(prepared := PreparedDataset(workspace, plan, planner))
    annotations, entries = prepared.annotations, prepared.ledger
    inspections = inspect_clips(workspace, entries, pool)
    copies = find_copies(prepared, inspections)
    sheets, rulings = grading.sheets(), grading.adjudicator()
    hold_back_flagged(annotations, remarked := remarked_items(prepared, sheets, rulings))
    items, rows, questions = prepared.items, prepared.rows, prepared.questions

    canary = workspace.project.ids.canary(workspace.name)
    left_out = _left_out([annotations.get(entry.clip_id) for entry in entries])
    left_out["unreadable"] = len(plan.rejections) + max(0, len(plan.clips) - len(entries))
    left_out["sources that could not be had"] = len(
        dataset.sources.keys() - {video.source for video in plan.videos}
    )
    excluded = planner.usage().excluded if dataset.exclude else {}
    left_out["withdrawn"] = _withdrawals(workspace, excluded)
    left_out["excluded"] = len(excluded) - left_out["withdrawn"]
    left_out |= _questions_not_asked(planner, entries)
    graders = [sheet for sheet in sheets if sheet.is_grader]
    vetted, flagged = read_vetted(workspace.vetted), flagged_questions(prepared)
    filters = filter_models(vetted, prepared, questions)
    benchmark = Benchmark.of(dataset, questions, makings(questions, dataset.model_graders), filters)
    runs = saved_runs(workspace, rows, benchmark)
    questions = with_difficulty(dataset, questions, rows, runs)
    all_grades = [*sheets, rulings]
    private = private_text(
        workspace, plan, planner.sheet, all_grades, [*planner.questions.rows, *planner.written.rows]
    )
    unwritten = behind(grading.changes(graders, rulings))
    agreement = _agreement(grading, graders, questions)
    # People's score on withheld answers would be published, so they are scored on the others.
    public = [question for question in questions if question.split not in dataset.withheld]
    people = people_votes(grading, public).independent if runs and graders else []
    reworded = planner.reworded()
    planner.close()
    verdicts = Verdicts.read([project_verdicts(workspace)])
    results = task_results(benchmark, rows, runs, verdicts, people)
    tables = public_results(results, questions, runs, dataset.withheld)
    contents = Contents(
        **publish(
            dataset, rows, questions, canary, vetting_tags(vetted, flagged, questions)
        )._asdict(),
        filters=filters,
        tables=tables,
        marks=published_lines(runs, {question.question_id for question in public}),
        custom_licenses=_custom_licenses(workspace),
        terms=list(dict.fromkeys(item.terms for item in items)),
        left_out=dict(sorted(left_out.items())),
        dropped=public_drops(
            (why for annotation in annotations.values() for why in annotation.dropped.values()),
            bool(dataset.withheld),
        ),
        trimmed=_public_trims(dataset, planner),
        agreement=agreement,
        private=private,
    )
    if runs and not dataset.hub.gated:  # A gate keeps the answers from crawlers, but not the card.
        leaks = LeakFinder(workspace.name, dataset, contents, workspace.project.ids.key)
        shown = [q for q in tested(questions) if q.split not in dataset.withheld]
        contents = contents.model_copy(update={"failures": quoted_failures(runs, shown, leaks)})
    ungraded = (e for e in prepared.entries if annotations[e.clip_id].is_ungraded())
    return AuditContext(
        waiting=prepared.labelled(ungraded),
        annotations=annotations,
        plan=plan,
        grades=all_grades,
        behind=unwritten,
        remarked=remarked,
        flagged=flagged,
        kept=flagged_questions(prepared, kept=True),
        excluded=excluded,
        reworded=reworded,
        lapsed_drops=planner.lapsed_drops,
        question_sheet=planner.questions,
        pool=pool,
        workspace=workspace,
        planned=plan.clips,
        entries=entries,
        items=items,
        outdated=[clip for clip, annotation in annotations.items() if annotation.outdated],
        replaced=sorted({name for _, (_, name) in planner.replaced}),
        rows=rows,
        questions=questions,
        runs=runs,
        results=results,
        contents=contents,
        about=read_about(workspace.about, dataset.encoding),
        inspections=inspections,
        copies=copies,
    )


def _left_out(annotations: list[Annotation | None]) -> Counter[str]:
    reasons: Counter[str] = Counter()
    for annotation in filter(None, annotations):
        if annotation.for_tasks and not annotation.is_released():
            reasons[annotation.obstacle] += 1
        reasons.update(f"{reason} questions" for reason in annotation.obstacles.values())
    return reasons


def _questions_not_asked(planner: Planner, entries: list[LedgerEntry]) -> Counter[str]:
    """Why the file's other questions are on no prepared clip, so that each of them is counted."""
    reasons = Counter(row.kind for row in planner.questions.left_out.values())
    sound = len(planner.question_rows)
    annotations = filter(None, (planner.annotations.get(entry.clip_id) for entry in entries))
    asked = sum(len(annotation.questions) for annotation in annotations)
    reasons["questions about excluded or unreadable footage"] = sound - asked
    return reasons


def _public_trims(dataset: Dataset, planner: Planner) -> int:
    """How many spans were trimmed. Withheld splits do not count, as the span may be the answer."""
    sheet = planner.questions
    trimmed = (sheet.asked[place].question for place in sheet.trimmed if place in sheet.asked)
    splits = (q.split or planner.annotations[q.clip_id].split for q in trimmed)
    return sum(split not in dataset.withheld for split in splits)


def _withdrawals(workspace: Workspace, excluded: Mapping[str, tuple[str, str]]) -> int:
    """How many entries of `exclude` remove something that an earlier version published."""
    published: set[object] = set()
    for version in History(workspace).earlier() if excluded else ():
        published.update(row.clip_id for row in version.release.rows)
        published.update(entry.video_key for entry in version.entries)
    return sum(
        (entry if CLIP_ID.fullmatch(entry) else video) in published
        for entry, video in excluded.items()
    )


def _custom_licenses(workspace: Workspace) -> dict[str, str]:
    dataset = workspace.dataset
    paths = {
        name: workspace.project.resolve(custom.text) for name, custom in dataset.licenses.items()
    }
    return {
        name: read_text(path, dataset.encoding).content.replace("\r\n", "\n")
        for name, path in paths.items()
        if path.is_file()
    }


def _agreement(
    grading: Grading, graders: list[Grades], questions: list[Question]
) -> dict[str, Agreement]:
    """The agreement between people, for the tasks whose published labels rest on their grades.

    Clips that were left out count too, because omitting disputes would make the figure too high.
    Withheld splits do not count, because the figures would tell how their answers are spread.
    """
    dataset, annotations = grading.workspace.dataset, grading.prepared.annotations
    people = [grader for grader in graders if not grader.is_model]
    if len(people) < 2:
        return {}
    hidden = {
        entry.clip_id
        for entry in grading.prepared.entries
        if annotations[entry.clip_id].split in dataset.withheld
    }
    graded_tasks = {
        question.task
        for question in questions
        if question.label_origin == "human"
        and question.clip_id not in hidden
        and any(person.vote(question.question_id) for person in people)
    }
    public = [q for q in grading.questions if q.clip_id not in hidden and q.task in graded_tasks]
    return {name: found for name, found in grading.agreement(people, public).items() if found.n}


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
