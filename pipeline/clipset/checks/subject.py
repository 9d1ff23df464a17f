"""All that a check may look at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from clipset.checks.inspection import Inspection, Looks
from clipset.config import Dataset
from clipset.evaluate.marking import Paper
from clipset.project import Workspace
from clipset.records import Clip, Entry, Finding, Item, Row
from clipset.release.about import About
from clipset.release.contents import Contents


@dataclass(frozen=True)
class Subject:
    workspace: Workspace
    planned: list[Clip]
    entries: list[Entry]
    """Every prepared clip."""
    items: list[Item]
    """Those that go into the release."""
    rows: list[Row]
    """Theirs, with every answer, withheld or not."""
    outdated: list[str]
    """The clips whose label in the sheet was given to other pictures."""
    papers: list[Paper]
    """The saved results of models."""
    contents: Contents
    about: About
    inspections: dict[str, Inspection]
    replaced: list[str] = field(default_factory=list)
    """The videos whose content has changed since the sheet labelled them."""

    @property
    def dataset(self) -> Dataset:
        return self.workspace.dataset

    def seen(self) -> list[tuple[Item, Looks]]:
        """The items whose pictures could be read."""
        pairs = ((item, self.inspections[item.clip_id].looks) for item in self.items)
        return [(item, looks) for item, looks in pairs if looks]


def or_passed(findings: Iterable[Finding], check: str, message: str) -> Iterator[Finding]:
    yield from list(findings) or [Finding(check=check, level="pass", message=message)]


def ids_of(items: Iterable[Item]) -> list[str]:
    return sorted({item.clip_id for item in items})
