"""From several graders' answers to one label each, and into the user's sheet."""

from collections import Counter
from collections.abc import Iterable
from itertools import combinations
from pathlib import Path

from clipset.labels.grading.agreement import alike
from clipset.labels.grading.grades import Gradable, Grades, place_of, put_cells
from clipset.labels.questions.answers import AnswerSheet
from clipset.labels.sheets.bindings import mark_replaced
from clipset.labels.sheets.join import is_general, is_outdated, merge, rows_by_clip
from clipset.labels.sheets.sheet import Sheet, SheetRow, sheet_of, table_of
from clipset.labels.sheets.table import Table
from clipset.records import PROVISIONAL_ORIGINS, UNSETTLED, Label, LedgerEntry, Question

HISTORY_JOINER = "; "
Settled = dict[str, dict[str, Label]]
"""By clip, then by task."""


def settle(gradable: Gradable, graders: list[Grades], adjudicator: Grades) -> Settled:
    """A clip that still waits for its second grade is left out."""
    settled: Settled = {}
    for entry in gradable.entries:
        own = gradable.own_questions(entry.clip_id)
        for task in gradable.steps(entry.clip_id):
            if label := _settle(entry.clip_id, task, graders, adjudicator, own.get(task)):
                settled.setdefault(entry.clip_id, {})[task] = label
    return settled


def _settle(
    clip_id: str, task: str, graders: list[Grades], adjudicator: Grades, own: Question | None
) -> Label | None:
    def agree(among: Iterable[Grades]) -> bool:
        answers = [str(grader.answer(clip_id, task)) for grader in among]
        return bool(answers) and all(alike(own, *pair) for pair in combinations(answers, 2))

    voted = [grader for grader in graders if grader.answer(clip_id, task)]
    if ruling := adjudicator.answer(clip_id, task):
        by_model = adjudicator.of_clip[clip_id].by_model
        # A model may break a tie between people, but not overrule those who agree.
        if not by_model or not agree(grader for grader in voted if not grader.is_model):
            return Label(value=ruling, origin="model" if by_model else "human")
    # Where a person has graded, models have no vote.
    by_models = all(grader.is_model for grader in voted)
    votes = [grader for grader in voted if grader.is_model == by_models]
    peers = sum(grader.is_model == by_models for grader in graders)
    if not votes or len(votes) < min(2, peers):
        return None
    value = str(votes[0].answer(clip_id, task)) if agree(votes) else UNSETTLED
    return Label(value=value, origin="model" if by_models else "human")


def behind(gradable: Gradable, settled: Settled) -> list[str]:
    """The clips whose label a merge would change."""

    def differs(clip_id: str, step: str, new: Label) -> bool:
        question, said = gradable.own_questions(clip_id).get(step), gradable.annotations[clip_id]
        old = said.labels.get(step)
        if question and (value := question.answer or said.obstacles.get(step)) != "unlabelled":
            old = Label.model_validate({"value": value, "origin": question.label_origin})
        if old is None or new.withholds or old.withholds:
            return old is None or (_outranks(new, old) and old.value != new.value)
        return _outranks(new, old) and not alike(question, new.value, old.value)

    return [
        clip for clip, own in settled.items() if any(differs(clip, *one) for one in own.items())
    ]


def write_own(path: Path, gradable: Gradable, settled: Settled) -> Counter[str]:
    """Keep the answers to clips' own questions beside their file, which is never changed."""
    sheet, outcomes = AnswerSheet(path), Counter[str]()
    for entry in (entry for entry in gradable.entries if entry.clip_id in settled):
        for name, question in gradable.own_questions(entry.clip_id).items():
            if not (label := settled[entry.clip_id].get(name)):
                continue
            old = Label.model_validate(
                {"value": question.answer or UNSETTLED, "origin": question.label_origin}
            )
            if question.answer and not _outranks(label, old):
                outcomes["kept"] += 1
                continue
            outcomes[label.value if label.withholds else "settled"] += 1
            if question.answer and alike(question, label.value, question.answer):
                label = label.model_copy(update={"value": question.answer})
            before = gradable.annotations[entry.clip_id].file_answers[name]
            sheet.put(place_of(entry), entry.footage, question, label, before)
    if sheet.rows:
        sheet.save()
    return outcomes


def write_into(path: Path, gradable: Gradable, settled: Settled) -> Counter[str]:
    """Merge into the sheet, and count the labels by what became of them.

    No row or column is removed. A label that is overruled moves to the column `TASK_before`.
    """
    dataset, entries = gradable.dataset, gradable.entries
    table = table_of(path, dataset) if path.exists() else Table(path, [["source", "filename"]])
    sheet = sheet_of(table, dataset, gradable.videos) if path.exists() else Sheet()
    mark_replaced(row for row in sheet.rows if row.number in gradable.replaced_rows)
    rows_of = rows_by_clip(sheet, entries, gradable.timeline_of)
    videos = {video.key: video for video in gradable.videos}
    timed = {row.video for row in sheet.rows if row.times}
    outcomes: Counter[str] = Counter()

    for entry in sorted(entries, key=lambda entry: (entry.video_key, entry.span)):
        whole = entry.video_key not in timed and not dataset.sources[entry.source].window
        rows = rows_of[entry.clip_id]
        current = [row for row in rows if not is_outdated(row, entry.footage)]
        said = videos[entry.video_key].labels | merge(sheet, current, []).labels
        changes = {}
        for task, label in settled.get(entry.clip_id, {}).items():
            if task not in dataset.tasks:
                continue
            if task in said and not _outranks(label, said[task]):
                outcomes["kept"] += 1
                continue
            outcomes[label.value if label.withholds else "settled"] += 1
            if label != said.get(task):
                changes[task] = label
                outcomes["overruled"] += _overrules(label, said.get(task))
        if changes:
            own = [row for row in rows if whole or not is_general(row)]
            _write_clip(table, gradable, entry, own, changes, whole)
    sheet.check()
    if table.edits:
        table.save()
    return outcomes


def _outranks(new: Label, old: Label) -> bool:
    if old.origin == "generated":
        return False
    return new.origin == "human" or old.origin in PROVISIONAL_ORIGINS


def _write_clip(
    table: Table,
    gradable: Gradable,
    entry: LedgerEntry,
    rows: list[SheetRow],
    labels: dict[str, Label],
    whole: bool,
) -> None:
    dataset = gradable.dataset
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
            # Dating the row anew must not revive what it says of other tasks.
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
    return old is not None and old.value != new.value and not old.withholds


def _history(row: SheetRow, task: str) -> dict[str, str]:
    """The cell that keeps the row's label, after any that it held before."""
    labels = (row.cells.get(f"{task}_before"), row.labels[task].value)
    return {f"{task}_before": HISTORY_JOINER.join(filter(None, labels))}
