"""The review queue: all that waits for the owner's decision, and how a decision is recorded."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from clipset.base import files
from clipset.base.text import fold
from clipset.building.freshness import expire_report
from clipset.building.prepared import PreparedDataset
from clipset.evaluate.run import public_name
from clipset.grading.grades import Grade, Grades, grade_files, place_of
from clipset.grading.session import Grading
from clipset.grading.sheet import DISMISSED, Remark, gradable
from clipset.project import Workspace
from clipset.questions.decisions import (
    MODEL_JOINER,
    REJECTED,
    Vetted,
    clip_key,
    drop_keys,
    read_dropped,
    read_vetted,
    save_dropped,
    save_vetted,
)
from clipset.questions.resolve import DROPPED, FLAGGED, Annotation
from clipset.questions.written import Written, WrittenFile
from clipset.records import LedgerEntry, Question, Video
from clipset.records.finding import FAULT_WORDS, FAULTS, Fault
from clipset.records.names import REVIEWER

SIGNATURE = re.compile(r" ?\(kept by \S+\)$")
Kind = Literal["flag", "note", "vetting", "draft"]


class Flagged(NamedTuple):
    """A question with the findings that still hold for it."""

    entry: LedgerEntry
    question: Question
    rows: list[Vetted]


def vetted_as(prepared: PreparedDataset, question: Question) -> str:
    """A digest of all that a finding depends on. The order of the options is no part of it."""
    asked = prepared.asked[question.question_id].question
    crops = [prepared.dataset.sources[clip.source].crop for clip in prepared.clips_of(asked)]
    return (
        "v"
        + files.digest(
            prepared.key_of(asked),
            [asked.question, asked.rules, asked.answer_type, asked.tolerance_sec],
            [asked.answer, *asked.alternatives],
            [crop and crop.model_dump() for crop in crops],
        )[:15]
    )


def row_for(
    prepared: PreparedDataset,
    question: Question,
    fault: Fault,
    evidence: str,
    models: Iterable[str],
) -> Vetted:
    entry = prepared.entry_of[question.clip_id]
    return Vetted(
        **place_of(entry),
        question=question.question,
        finding=fault,
        evidence=evidence,
        models=MODEL_JOINER.join(map(public_name, models)),
        tagged=False,
        kept=False,
        key=prepared.key_of(question),
        vetted_as=vetted_as(prepared, question),
    )


def flagged_questions(prepared: PreparedDataset, *, kept: bool = False) -> list[Flagged]:
    """The questions with open findings, in the sheet's order. `kept` gives the dismissed ones."""
    rows = [row for row in read_vetted(prepared.workspace.vetted) if row.kept == kept]
    places = defaultdict(list)
    for place, row in enumerate(rows):
        places[row.vetted_as].append(place)
    found = []
    for asked in gradable(prepared) if rows else ():
        if asked.obstacle != DROPPED and (own := places[vetted_as(prepared, asked.question)]):
            entry = prepared.entry_of[asked.question.clip_id]
            found.append((own[0], Flagged(entry, asked.question, [rows[n] for n in own])))
    return [flagged for _, flagged in sorted(found, key=lambda pair: pair[0])]


def record(
    workspace: Workspace, found: Sequence[Vetted], tested: Collection[tuple[str, str]], tag: bool
) -> None:
    """Save findings. They replace the rows with a key and fault in `tested`; other rows stay."""

    def merged(rows: list[Vetted]) -> list[Vetted]:
        earlier = {(row.vetted_as, row.finding): row for row in rows}
        new = {}
        for row in found:
            old = earlier.get(name := (row.vetted_as, row.finding), row)
            new[name] = row._replace(tagged=old.tagged, kept=old.kept)
        rows = [*new.values(), *(row for row in rows if (row.key, row.finding) not in tested)]
        rows.sort(key=lambda row: FAULTS.index(row.finding))
        return [row._replace(tagged=row.tagged or tag) for row in rows]

    _change(workspace, merged)


def set_kept(workspace: Workspace, findings: Iterable[Vetted], kept: bool) -> None:
    names = {(row.vetted_as, row.finding) for row in findings}
    _change(
        workspace,
        lambda rows: [
            row._replace(kept=kept) if (row.vetted_as, row.finding) in names else row
            for row in rows
        ],
    )


def _change(workspace: Workspace, edit: Callable[[list[Vetted]], list[Vetted]]) -> None:
    with workspace.project.lock(f"{workspace.name}.grades", quietly=True):
        rows = read_vetted(workspace.vetted)
        if (edited := edit(rows)) != rows:
            save_vetted(workspace.vetted, edited)
            expire_report(workspace, "The findings of vetting have changed since.")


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
    return flagged_items(workspace, file, videos) + draft_items(workspace, file)


def flagged_items(
    workspace: Workspace, file: WrittenFile, videos: list[Video] | None
) -> list[ReviewItem]:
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
    return items


def draft_items(workspace: Workspace, file: WrittenFile) -> list[ReviewItem]:
    rows = {
        handle: file.row(handle)
        for handle, (_, cells) in file.numbered().items()
        if cells.get("made_how", "").lower() == "drafted"
    }
    if not rows:
        return []
    replacing = {
        finding.key: [f"If you accept it, it replaces: {finding.question}"]
        for finding in read_vetted(workspace.vetted)
        if finding.key
    }
    return [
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
