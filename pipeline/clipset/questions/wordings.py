"""wordings.lock: the question that each task's labels were given to.

Without it, the labels of "Is it open?" would pass in silence to "Is it closed?".
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from clipset.base import files
from clipset.base.text import fold
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.questions.annotation import Annotation
from clipset.questions.sheets.sheet import Sheet
from clipset.records.settings import Task
from clipset.release.info import INFO

FIRST_TASK = "answer"
"""A sheet's column `answer` holds the labels of whichever task comes first."""


class Wordings:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._tasks = workspace, workspace.dataset.tasks
        if workspace.wordings.exists():
            self._noted = _read(workspace.wordings)
        else:  # The last release knows, if the project is older than this file.
            released = files.read_cached_json(workspace.release / INFO).get("tasks", {})
            self._noted = _by_column({name: task["question"] for name, task in released.items()})

    def outdated(self, sheet: Sheet, annotations: Iterable[Annotation]) -> dict[str, str]:
        """The tasks that have labels which answer another question, each with that question."""
        labelled = {
            asked.question.task
            for annotation in annotations
            for asked in annotation.of_tasks
            if asked.winner and asked.winner.rule in ("stated", "source", "assume")
        }
        columns = {task: task for task in labelled}
        first = self._workspace.dataset.first_task
        if first in labelled and any(row.cells.get(FIRST_TASK) for row in sheet.rows):
            columns[FIRST_TASK] = first
        return {
            name: self._noted[column]
            for column, name in sorted(columns.items())
            if column in self._noted and not _asks(self._tasks[name], self._noted[column])
        }

    def save(self, outdated: Mapping[str, str]) -> None:
        """Note today's wordings, except for the `outdated` tasks."""
        sources = self._workspace.dataset.sources.values()
        if self._tasks and not all(source.is_generated for source in sources):
            wordings = {name: outdated.get(name, t.question) for name, t in self._tasks.items()}
            lines = ({"column": c, "question": q} for c, q in _by_column(wordings).items())
            files.write_jsonl(self._workspace.wordings, lines)


def _by_column(wordings: dict[str, str]) -> dict[str, str]:
    return wordings | dict(zip([FIRST_TASK], wordings.values(), strict=False))


def _asks(task: Task, wording: str) -> bool:
    return fold(wording) in (fold(task.question), fold(task.first_asked or ""))


def _read(path: Path) -> dict[str, str]:
    try:
        return {line["column"]: line["question"] for line in files.read_jsonl(path)}
    except (ClipsetError, KeyError):
        raise ClipsetError(
            f"{path} is damaged. Restore it from git, or empty it to accept today's questions."
        ) from None
