"""Matching the rows of vetted.csv with a dataset's questions as they are now."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from clipset.base import files
from clipset.building.freshness import expire_report
from clipset.building.prepared import PreparedDataset
from clipset.evaluate.predictions import public_name
from clipset.grading.gradable import gradable
from clipset.grading.grades import place_of
from clipset.project import Workspace
from clipset.questions.resolve import DROPPED
from clipset.questions.vetted import MODEL_JOINER, Vetted, read_vetted, save_vetted
from clipset.records import LedgerEntry, Question
from clipset.records.vetting import FAULTS, Fault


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
