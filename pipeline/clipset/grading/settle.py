"""From several graders' answers to one label each, and into the user's sheet."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from clipset.building.prepared import PreparedDataset
from clipset.grading.agreement import alike, consensus, is_click, same_label, with_stated_region
from clipset.grading.grades import Grades, place_of
from clipset.grading.sheet import gradable
from clipset.questions.bindings import mark_replaced
from clipset.questions.decisions import AnswerSheet
from clipset.questions.resolve import Asked
from clipset.questions.sheets.header import put_cells
from clipset.questions.sheets.join import is_general, is_outdated, rows_by_clip
from clipset.questions.sheets.sheet import QuestionRow, Sheet, SheetRow, sheet_of, table_of
from clipset.questions.table import Table
from clipset.records import UNSETTLED, Label, LedgerEntry, Question
from clipset.records.settings import Dataset

HISTORY_JOINER = "; "


def _settle(question: Question, graders: list[Grades], rulings: Grades) -> Label | None:
    """What the votes and rulings come to. None while the question waits for a second grade."""
    about = question.question_id

    def agree(among: Iterable[Grades]) -> bool:
        answers = [grader.answers[about] for grader in among]
        return bool(answers) and all(alike(question, *pair) for pair in combinations(answers, 2))

    graders = [grader for grader in graders if not grader.knows_answer(about)]
    voted = [grader for grader in graders if about in grader.answers]
    if ruling := rulings.answers.get(about):
        by_model = about in rulings.by_model
        # A model may break a tie between people, but not overrule those who agree.
        if not by_model or not agree(grader for grader in voted if not grader.is_model):
            value = consensus(question, [ruling]) if is_click(question, ruling) else ruling
            return Label(value=value, origin="model" if by_model else "human")
    # Where a person has graded, models have no vote.
    by_models = all(grader.is_model for grader in voted)
    votes = [grader for grader in voted if grader.is_model == by_models]
    peers = sum(grader.is_model == by_models for grader in graders)
    if not votes or len(votes) < (2 if has_authors_answer(question) else min(2, peers)):
        return None
    answers = [grader.answers[about] for grader in votes]
    value = consensus(question, answers) if agree(votes) else UNSETTLED
    return Label(value=value, origin="model" if by_models else "human")


def has_authors_answer(question: Question) -> bool:
    """Whether a person wrote or accepted its answer. One grader alone cannot replace that."""
    return bool(question.authorship and question.answer) and question.label_origin == "human"


def contested(
    questions: Iterable[Question], graders: Sequence[Grades], adjudicator: Grades
) -> Iterator[Question]:
    """The questions whose only grader disagrees with the author."""
    people = [grader for grader in graders if not grader.is_model]
    for question in filter(has_authors_answer, questions):
        votes = [vote for person in people if (vote := person.vote(question.question_id))]
        is_open = len(votes) == 1 and question.question_id not in adjudicator.answers
        if is_open and not alike(question, votes[0], str(question.answer)):
            yield question


class Change(NamedTuple):
    """What a settled label does to its question."""

    entry: LedgerEntry
    asked: Asked
    label: Label
    outcome: str
    """`settled`, `unclear` or `unsettled` if the label is taken, else `kept` or `corrected`."""

    @property
    def is_taken(self) -> bool:
        return self.outcome not in ("kept", "corrected")

    @property
    def alters_answer(self) -> bool:
        winner = self.asked.winner
        return self.is_taken and not (winner and winner.label.value == self.label.value)


def changes(prepared: PreparedDataset, graders: list[Grades], rulings: Grades) -> list[Change]:
    return [
        _change(entry, asked, label)
        for entry in sorted(prepared.entries, key=lambda entry: (entry.video_key, entry.span))
        for asked in gradable(prepared, entry.clip_id)
        if (label := _settle(with_stated_region(asked), graders, rulings))
    ]


def _change(entry: LedgerEntry, asked: Asked, label: Label) -> Change:
    question, earlier = asked.question, asked.claims.settlement
    if question.answer and same_label(question, label.value, question.answer):
        label = Label(value=question.answer, origin=label.origin)
    elif (
        earlier
        and asked.claims.is_corrected
        and same_label(question, label.value, earlier.claim.label.value)
    ):
        # The owner's correction stands until the votes come to something else.
        return Change(entry, asked, label, "corrected")
    if asked.winner and not label.outranks(asked.winner.label):
        return Change(entry, asked, label, "kept")
    return Change(
        entry, asked, label, "settled" if label.is_answer(question.options) else label.value
    )


def behind(settled: Iterable[Change]) -> list[str]:
    """The clips with a label that `agree --write` would change."""
    return sorted({change.entry.clip_id for change in settled if change.alters_answer})


def write_settlements(
    path: Path, settled: Iterable[Change], voters: Callable[[str], Iterable[str]]
) -> None:
    """Record the labels in answers.csv, after `write_into_sheet` has put the tasks' in the sheet.

    `voters` names the graders whose votes had a part in the label of a question.
    """
    sheet = AnswerSheet(path)
    for entry, asked, label, _ in (change for change in settled if change.is_taken):
        question = asked.question
        stated = asked.claims.stated_answer if question.is_own else label.value
        names = voters(question.question_id)
        sheet.put(place_of(entry), entry.footage, question, label, stated, names)
    if sheet.rows:
        sheet.save()


def write_into_sheet(prepared: PreparedDataset, settled: Iterable[Change]) -> int:
    """Put the settled labels of tasks into the sheet, and count those that overrule another.

    No row or column is removed. A label that is overruled moves to the column `TASK_before`.
    """
    dataset, planner, overruled = prepared.dataset, prepared.planner, 0
    path = prepared.workspace.sheet or prepared.workspace.default_sheet
    due: dict[str, dict[str, Label]] = defaultdict(dict)
    for change in settled:
        question, claims = change.asked.question, change.asked.claims
        stated = claims.stated.label if claims.stated else None
        if change.is_taken and not question.is_own and change.label != stated:
            due[question.clip_id][question.task] = change.label
            overruled += _overrules(change.label, stated or (claims.source and claims.source.label))
    if not due:
        return 0
    table = table_of(path, dataset) if path.exists() else Table(path, [["source", "filename"]])
    sheet = sheet_of(table, dataset, planner.listed) if path.exists() else Sheet()
    sheet.check()
    replaced = {row.number for row, _ in planner.replaced if not isinstance(row, QuestionRow)}
    mark_replaced(row for row in sheet.rows if row.number in replaced)
    rows_of = rows_by_clip(sheet, prepared.entries, planner.timeline_of)
    timed = {row.video for row in sheet.rows if row.times}
    for clip_id, labels in due.items():
        entry = prepared.entry_of[clip_id]
        whole = entry.video_key not in timed and not dataset.sources[entry.source].window
        rows = [row for row in rows_of[clip_id] if whole or not is_general(row)]
        _write_clip(table, dataset, entry, rows, labels, whole)
    table.save()
    return overruled


def _write_clip(
    table: Table,
    dataset: Dataset,
    entry: LedgerEntry,
    rows: list[SheetRow],
    labels: dict[str, Label],
    whole: bool,
) -> None:
    fresh = len(table.grid) + 1
    if not rows:
        place = place_of(entry, table)
        needless = {"start", "end"} if whole else set()
        if len(dataset.sources) == 1 and "source" not in table.columns:
            needless.add("source")
        put_cells(
            table, dataset, fresh, {k: text for k, text in place.items() if k not in needless}
        )
    for row in rows:
        if is_outdated(row, entry.footage):
            # A new `graded_footage` must not make the row's outdated labels count again.
            for task in row.labels.keys() - labels.keys():
                put_cells(table, dataset, row.number, {task: ""} | _history(row, task))
    for task, label in labels.items():
        own_origin = f"{task}_label_origin"
        shared = len(dataset.tasks) == 1 and own_origin not in table.columns
        cells = {
            task: label.value,
            "label_origin" if shared else own_origin: label.origin,
            "graded_footage": entry.footage,
        }
        speaking = [row for row in rows if task in row.labels] or rows[-1:]
        for row in speaking:
            kept = _history(row, task) if _overrules(label, row.labels.get(task)) else {}
            put_cells(table, dataset, row.number, cells | kept)
        if not speaking:
            put_cells(table, dataset, fresh, cells)


def _overrules(new: Label, old: Label | None) -> bool:
    return old is not None and old.value != new.value and not old.is_unresolved


def _history(row: SheetRow, task: str) -> dict[str, str]:
    """The cell that keeps the row's label, after any that it held before."""
    labels = (row.cells.get(f"{task}_before"), row.labels[task].value)
    return {f"{task}_before": HISTORY_JOINER.join(filter(None, labels))}
