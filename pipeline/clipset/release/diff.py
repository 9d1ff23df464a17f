"""What changed between two releases."""

from pydantic import Field

from clipset.base.text import some
from clipset.records import Record, Row
from clipset.release.manifest import media_of
from clipset.release.reader import Release


class Relabelling(Record):
    clip_id: str
    task: str
    old: str | None
    new: str | None


class Diff(Record):
    added: list[str]
    removed: list[str]
    relabelled: list[Relabelling]
    reencoded: list[str]
    reworded: list[str] = Field(default=[], exclude_if=lambda tasks: not tasks)
    """The tasks whose question, choices, rules or context changed."""

    @property
    def alters_scores(self) -> bool:
        return bool(
            self.added or self.removed or self.relabelled or self.reencoded or self.reworded
        )

    def summary(self) -> str:
        relabelled = len({change.clip_id for change in self.relabelled})
        return (
            f"{len(self.added)} added, {len(self.removed)} removed, "
            f"{relabelled} relabelled, {len(self.reencoded)} re-encoded"
            + f", {some(self.reworded)} reworded"
            * bool(self.reworded)
        )


def compare(old: Release, new: Release) -> Diff:
    before, after = ({row["clip_id"]: row for row in release.rows} for release in (old, new))
    shared = sorted(before.keys() & after.keys())
    tasks = list(new.info.tasks | old.info.tasks)
    context = old.info.context != new.info.context or any(
        before[clip][column] != after[clip][column]
        for clip in shared
        for column in new.info.context
    )
    reworded = [t for t in tasks if context or old.info.tasks.get(t) != new.info.tasks.get(t)]
    if next(iter(old.info.tasks)) != next(iter(new.info.tasks)):
        tasks = list(dict.fromkeys([*tasks, "answer"]))
    return Diff(
        reworded=reworded,
        added=sorted(after.keys() - before.keys()),
        removed=sorted(before.keys() - after.keys()),
        relabelled=[
            Relabelling(
                clip_id=clip, task=task, old=before[clip].get(task), new=after[clip].get(task)
            )
            for clip in shared
            for task in tasks
            if before[clip].get(task) != after[clip].get(task)
        ],
        reencoded=[clip for clip in shared if _sums(before[clip]) != _sums(after[clip])],
    )


def _sums(row: Row) -> list[str | None]:
    return [sha256 for _, sha256 in media_of(row)]
