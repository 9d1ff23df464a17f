"""Gathering everything that the audit's checks need."""

from collections import Counter
from collections.abc import Mapping

from clipset.base.decoding import read_text
from clipset.base.workers import Pool
from clipset.building.planner import Planner, read_plan, replan
from clipset.building.prepared import PreparedDataset
from clipset.building.rows import split_of
from clipset.checks import AuditContext
from clipset.checks.privacy import private_text
from clipset.checks.probes.inspection import inspect_clips
from clipset.evaluate.judge.verdicts import Verdicts
from clipset.evaluate.prompts import Benchmark
from clipset.grading.grades import Grades
from clipset.grading.review import hold_back_flagged, remarked_items
from clipset.grading.session import Grading
from clipset.grading.settle import behind
from clipset.grading.vetted import flagged_questions
from clipset.project import Workspace
from clipset.project.releases import pushed_versions
from clipset.publish.about import read_about
from clipset.publish.authorship import makings
from clipset.publish.contents import Contents
from clipset.publish.gate import public_drops, publish
from clipset.publish.leaks import LeakFinder
from clipset.questions.annotation import Annotation
from clipset.questions.annotations.sheet import QuestionSheet
from clipset.questions.vetted import read_vetted
from clipset.records import CLIP_ID, Agreement, LedgerEntry, Question
from clipset.records.settings import Dataset
from clipset.release.info import version_key
from clipset.release.reader import Release
from clipset.results.audit_vetting import filter_models, vetting_tags
from clipset.results.failures import quoted_failures
from clipset.results.people import people_votes
from clipset.results.summary import (
    flat_results,
    project_verdicts,
    public_results,
    saved_runs,
    task_results,
    with_difficulty,
)


def gather(workspace: Workspace, pool: Pool, planner: Planner | None = None) -> AuditContext:
    dataset = workspace.dataset
    plan = read_plan(workspace)
    if not (planner and planner.still_holds(plan)):
        planner = replan(workspace, plan)
    grading = Grading(prepared := PreparedDataset(workspace, plan, planner))
    annotations, entries = prepared.annotations, prepared.ledger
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
    left_out["excluded"] = len(dataset.exclude) - left_out["withdrawn"]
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
        results=flat_results(tables),
        tables=tables,
        custom_licenses=_custom_licenses(workspace),
        terms=list(dict.fromkeys(item.terms for item in items)),
        left_out=dict(sorted(left_out.items())),
        dropped=public_drops(
            (why for annotation in annotations.values() for why in annotation.dropped.values()),
            bool(dataset.withheld),
        ),
        trimmed=_public_trims(dataset, planner.questions),
        agreement=agreement,
        private=private,
    )
    if runs and not dataset.hub.gated:  # A gate keeps the answers from crawlers, but not the card.
        leaks = LeakFinder(workspace.name, dataset, contents, workspace.project.ids.key)
        contents = contents.model_copy(update={"failures": quoted_failures(runs, public, leaks)})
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
        inspections=inspect_clips(workspace, entries, pool),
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


def _public_trims(dataset: Dataset, sheet: QuestionSheet) -> int:
    """How many spans were trimmed. Withheld splits do not count, as the span may be the answer."""
    return sum(
        (row.cells["split"] or dataset.sources[row.video[0]].split or dataset.split)
        not in dataset.withheld
        for row in sheet.trimmed.values()
        if row.video
    )


def _withdrawals(workspace: Workspace, excluded: Mapping[str, tuple[str, str]]) -> int:
    """How many entries of `exclude` remove something that an earlier version published."""
    published: set[object] = set()
    for version in pushed_versions(workspace) if excluded else ():
        if version_key(version) < version_key(workspace.dataset.version):
            folder = workspace.pushed / version
            ids = {row.clip_id for row in Release(folder).rows}
            lines = LedgerEntry.read_lines(folder / workspace.ledger.name)
            published |= ids | {line.video_key for line in lines if line.clip_id in ids}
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
        if split_of(dataset, entry.source, annotations[entry.clip_id]) in dataset.withheld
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
