"""Gathering the text of a project that must never be published."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from clipset.grading.grades import Grades
from clipset.grading.settle import HISTORY_JOINER
from clipset.project import Workspace
from clipset.publish.contents import PrivateText
from clipset.questions.sheets.sheet import QuestionRow, Sheet, SheetRow
from clipset.records import SHEET_COLUMNS, Plan


def private_text(
    workspace: Workspace,
    plan: Plan,
    sheet: Sheet,
    graders: list[Grades],
    questions: Sequence[SheetRow] = (),
) -> PrivateText:
    dataset, project = workspace.dataset, workspace.project
    names = {str(project.root)}
    for video in plan.videos:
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
        note
        for row in sheet.rows
        for column, text in row.cells.items()
        if column not in public
        for note in (text.split(HISTORY_JOINER) if column in histories else [text])
    }
    notes |= {note for grader in graders for note in grader.every_note}
    for row in (row for row in questions if isinstance(row, QuestionRow)):
        notes |= {*row.notes, row.cells["group"], row.asked.pair or ""}
    return PrivateText(names=sorted(names), notes=sorted(notes - {""}))
