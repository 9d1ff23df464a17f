"""The commands as Python functions. Each raises a ClipsetError where the command would fail."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clipset.base import files
from clipset.project import Project
from clipset.records import Finding
from clipset.stages import Report
from clipset.stages import build as run_stages

if TYPE_CHECKING:
    from clipset.evaluate.figures import Scores


@dataclass(frozen=True)
class Built:
    name: str
    version: str
    release: Path
    card: Path
    report: Path
    findings: list[Finding]


@dataclass(frozen=True)
class Verified:
    findings: list[Finding]

    @property
    def faults(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "fail"]

    @property
    def ok(self) -> bool:
        return not self.faults


def build(
    name: str | None = None,
    *,
    project: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: Report = lambda *_: None,
) -> list[Built]:
    """Run the stages that are due, for one dataset or all. `project` is a folder in the project."""
    found = Project.find(project)
    built = map(
        found.workspace, run_stages(found, name, jobs=jobs, scheduler=scheduler, report=report)
    )
    return [
        Built(
            workspace.name,
            workspace.dataset.version,
            workspace.release,
            workspace.card,
            workspace.report,
            list(
                map(Finding.model_validate, files.read_cached_json(workspace.findings)["findings"])
            ),
        )
        for workspace in built
    ]


def score(
    release: str | Path,
    replies: str | Path | Iterable[str | Path],
    *more: str | Path,
    save: bool = False,
    question: str | None = None,
    by: str | Iterable[str] = (),
    all_failures: bool = False,
    coordinates: str | None = None,
    cut_off_wrong: bool = False,
    without: str | Iterable[str] = (),
) -> "Scores":
    """The scores of the replies in some files, by model and then by task."""
    from clipset.building.releases import release_of
    from clipset.results.runs import score_files

    paths = [replies] if isinstance(replies, str | Path) else list(replies)
    return score_files(
        release_of(release),
        list(map(Path, [*paths, *more])),
        save=save,
        question=question,
        by=[by] if isinstance(by, str) else list(by),
        all_failures=all_failures,
        coordinates=coordinates,
        cut_off_wrong=cut_off_wrong,
        without=[without] if isinstance(without, str) else list(without),
    )


def verify(release: str | Path, *, sources: bool = False) -> Verified:
    """Check a release. A fault is a finding, not an error. `sources` needs its project."""
    from clipset.building.releases import release_of
    from clipset.checks.recheck import recheck_sources
    from clipset.release import verification

    opened = release_of(release)
    verified = Verified(verification.verify(opened))
    if sources and verified.ok:
        return Verified(verified.findings + recheck_sources(Project.find(), opened))
    return verified
