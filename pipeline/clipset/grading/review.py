"""The review queue: all that waits for the owner's decision, and how a decision is stored."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from clipset.base.text import fold
from clipset.building.freshness import expire_report
from clipset.building.prepared import PreparedDataset
from clipset.grading.gradable import DISMISSED, Remark
from clipset.grading.grades import Grade, Grades, grade_files, place_of
from clipset.grading.session import Grading
from clipset.grading.vetted import flagged_questions, set_kept
from clipset.project import Workspace
from clipset.questions.annotation import Annotation
from clipset.questions.decisions import REJECTED, clip_key, drop_keys, read_dropped, save_dropped
from clipset.questions.resolve import DROPPED, FLAGGED
from clipset.questions.vetted import Vetted, read_vetted
from clipset.questions.written import Written, WrittenFile
from clipset.records import LedgerEntry, Question, Video
from clipset.records.columns import REVIEWER
from clipset.records.vetting import FAULT_WORDS

SIGNATURE = re.compile(r" ?\(kept by \S+\)$")
Kind = Literal["flag", "note", "vetting", "draft"]


@dataclass(frozen=True, kw_only=True)
class ReviewItem:
    """One question, or one whole clip, that someone should look at. It is private."""

    key: str
    """The question's id or the clip's id. A draft's key is its handle."""
    kind: Kind
    text: str
    """The question's wording. It is empty if the item is a whole clip."""
    reasons: Sequence[str]
    handle: str | None = None
    """Its row in written.csv, if it has one."""
    entry: LedgerEntry | None = None
    """The prepared clip. A draft has none, as it may not have been cut yet."""
    question: Question | None = None
    remarks: Sequence[Remark] = ()
    findings: Sequence[Vetted] = ()
    """What `clipset vet` has found in the question."""


def review_items(workspace: Workspace, videos: list[Video] | None = None) -> list[ReviewItem]:
    """Flags, notes, what vetting has found, then drafts. The dataset need not be built or fresh.

    `videos` are the sources' videos, if some have been added since the last `fetch`.
    """
    file = WrittenFile(workspace.written, workspace.dataset.encoding)
    rows = file.rows()
    items = []
    has_votes = (
        grade_files(workspace.grades) or workspace.settled.exists() or workspace.vetted.exists()
    )
    if has_votes and workspace.ledger.exists() and workspace.plan.exists():
        grading = Grading(prepared := PreparedDataset.even_if_stale(workspace, videos))
        handles = {number: handle for handle, (number, _) in file.numbered().items()}
        remarked = remarked_items(prepared, grading.sheets(), grading.adjudicator())
        for item in _with_vetting(prepared, remarked):
            asked = prepared.asked.get(item.key)
            stated = asked.claims.stated if asked else None
            number = stated.row if stated and stated.path == workspace.written else None
            items.append(replace(item, handle=handles.get(number or 0)))
    replacing = {
        finding.key: [f"If you accept it, it replaces: {finding.question}"]
        for finding in read_vetted(workspace.vetted)
        if finding.key
    }
    return items + [
        ReviewItem(
            key=handle,
            kind="draft",
            text=row.question,
            reasons=[f"Drafted by {row.made_by or 'a model'}", *replacing.get(row.rewrite_of, ())],
            handle=handle,
        )
        for handle, row in rows.items()
        if _awaits_review(row, workspace.dataset.model_graders)
    ]


def _with_vetting(prepared: PreparedDataset, remarked: list[ReviewItem]) -> list[ReviewItem]:
    """A question that both a grader and vetting have flagged is one item."""
    items = {item.key: item for item in remarked}
    for entry, question, findings in flagged_questions(prepared):
        key = question.question_id
        item = items.get(key) or ReviewItem(
            key=key,
            kind="vetting",
            text=question.question,
            reasons=[],
            entry=entry,
            question=question,
        )
        reasons = [f"{FAULT_WORDS[row.finding].capitalize()}: {row.evidence}" for row in findings]
        items[key] = replace(item, reasons=[*item.reasons, *reasons], findings=findings)
    return list(items.values())


def _awaits_review(row: Written, models: Sequence[str]) -> bool:
    status = fold(row.review_status)
    is_accepted_by_model = status == "accepted" and fold(row.reviewed_by) in map(fold, models)
    return fold(row.made_how) == "drafted" and (not status or is_accepted_by_model)


def remarked_items(
    prepared: PreparedDataset, sheets: Sequence[Grades], rulings: Grades
) -> list[ReviewItem]:
    """What graders have flagged or noted, and nobody has yet dismissed or dropped. Flags first."""
    remarks = defaultdict(list)
    for sheet in (*sheets, rulings):
        for about, remark in sheet.remarks().items():
            remarks[about].append(remark)
    items: dict[tuple[Any, ...], ReviewItem] = {}
    for about, given in remarks.items():
        asked = prepared.asked.get(about)
        entry = prepared.entry_of[asked.question.clip_id if asked else about]
        is_dropped = asked.obstacle == DROPPED if asked else prepared.annotations[about].is_dropped
        if not (is_dropped or rulings.dismisses(about)):
            is_flag = any(remark.flag for remark in given)
            items[not is_flag, entry.video_key, entry.span, len(items)] = ReviewItem(
                key=about,
                kind="flag" if is_flag else "note",
                text=asked.question.question if asked else "",
                reasons=list(map(str, given)),
                entry=entry,
                question=asked.question if asked else None,
                remarks=given,
            )
    return [items[place] for place in sorted(items)]


def hold_back_flagged(annotations: Mapping[str, Annotation], items: Iterable[ReviewItem]) -> None:
    """Keep what a grader has flagged out of the release, until someone has reviewed it."""
    for item in items:
        if item.kind == "flag" and item.entry:
            clip = annotations[item.entry.clip_id]
            every = (
                [clip.asked[item.key]] if item.question else [*clip.asked.values(), *clip.shown_by]
            )
            for asked in every:
                asked.obstacle = asked.obstacle or FLAGGED


def dismiss(grading: Grading, item: ReviewItem, reviewer: str = "") -> None:
    """Keep what was flagged or noted. It is a ruling, which lapses when the remarks change."""
    set_kept(grading.workspace, item.findings, True)
    if item.remarks:
        _rule(grading, item, DISMISSED, reviewer and f"(kept by {reviewer})")


def reopen(grading: Grading, item: ReviewItem) -> None:
    """Take back `dismiss`."""
    set_kept(grading.workspace, item.findings, False)
    if item.remarks:
        _rule(grading, item, "", "")


def _rule(grading: Grading, item: ReviewItem, flag: str, signature: str) -> None:
    rulings = grading.adjudicator()
    note = f"{SIGNATURE.sub('', rulings.notes.get(item.key, ''))} {signature}".strip()
    grading.save(rulings, Grade(flags={item.key: flag}, notes={item.key: note}))


def drop(grading: Grading, item: ReviewItem, reviewer: str = "") -> str:
    """Leave what was flagged or noted out of the release. Return its key in dropped.csv."""
    assert item.entry, "a draft is rejected in written.csv"
    row = drop_row(grading.prepared, item.entry, item.question)
    # The card quotes the reason, so it holds no name and no note.
    add_drops(grading.workspace, [row | {"reason": REJECTED, REVIEWER: reviewer}])
    return row["key"]


def drop_row(
    prepared: PreparedDataset, entry: LedgerEntry, question: Question | None
) -> dict[str, str]:
    """The cells of dropped.csv that name a question, or a whole clip."""
    # A clip's tasks are released together, so without other questions the clip goes.
    if question and prepared.annotations[entry.clip_id].questions:
        named = {"question": question.question, "key": drop_keys(entry.footage, question)[0]}
        return place_of(entry) | named
    return place_of(entry) | {"key": clip_key(entry.footage, entry)}


def add_drops(workspace: Workspace, new: Sequence[dict[str, str]]) -> None:
    with workspace.project.lock(f"{workspace.name}.grades", quietly=True):
        rows = read_dropped(workspace.dropped) | {row["key"]: row for row in new}
        save_dropped(workspace.dropped, rows.values())
    expire_report(workspace, "A review has dropped questions since.")


def undrop(workspace: Workspace, *keys: str) -> None:
    """Take back `drop`."""
    with workspace.project.lock(f"{workspace.name}.grades", quietly=True):
        rows = read_dropped(workspace.dropped)
        save_dropped(workspace.dropped, (rows[key] for key in rows if key not in keys))
