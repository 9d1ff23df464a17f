"""Changes that are on disk at once, and that can be taken back."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from clipset.building.freshness import expire_report
from clipset.errors import SheetError
from clipset.project import Workspace
from clipset.questions.written import WrittenFile
from clipset.records import Video


class History:
    def __init__(self, workspace: Workspace, videos: list[Video]) -> None:
        self._workspace, self._videos = workspace, videos
        self._done: list[tuple[str, list[Callable[[], None]]]] = []

    @property
    def latest(self) -> str | None:
        return self._done[-1][0] if self._done else None

    def read(self) -> WrittenFile:
        return WrittenFile(self._workspace.written, self._workspace.dataset.encoding, self._videos)

    @contextmanager
    def changing(self, description: str) -> Iterator[WrittenFile]:
        """Yield written.csv, and save it if the block succeeds.

        Undoing touches only the rows that changed, so the work of others meanwhile is kept.
        """
        with self._locked() as file:
            before = file.numbered()
            yield file
            after = file.numbered()

        def take_back() -> None:
            with self._locked() as file:
                file.table.remove([file.number_of(handle) for handle in after.keys() - before])
                for number, cells in (row for handle, row in before.items() if handle not in after):
                    file.restore(number, cells)

        self.note(description, take_back)

    def note(self, description: str | None, take_back: Callable[[], None]) -> None:
        """Remember how to undo a change. Without a description, it is part of the one before."""
        if description:
            self._done.append((description, []))
        self._done[-1][1].append(take_back)

    def undo(self) -> None:
        if not self._done:
            raise SheetError("There is nothing to undo.")
        for take_back in reversed(self._done.pop()[1]):
            take_back()

    @contextmanager
    def _locked(self) -> Iterator[WrittenFile]:
        with self._workspace.project.lock(f"{self._workspace.name}-written", quietly=True):
            file = self.read()
            yield file
            file.save()
        expire_report(self._workspace, "Questions have been changed since.")
