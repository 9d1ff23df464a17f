"""The commands as Python functions. Each raises a ClipsetError where the command would fail."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from clipset.base import files
from clipset.building.freshness import failure_expires_reports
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
    """Run the stages that are due, as `clipset build` does.

    Args:
        name: The dataset to build. By default, every dataset in params.yaml.
        project: Any folder inside the project. By default, the working directory.
        jobs: How many clips to cut at once. By default, one for each core.
        scheduler: The address of a Dask scheduler, to cut clips on a cluster.
        report: Called after each stage, with the dataset's workspace, the stage and its result.

    Example:
        >>> (built,) = clipset.build("demo")
        >>> print(built.card.read_text())
    """
    found = Project.find(project)
    with failure_expires_reports(found, name):
        names = run_stages(found, name, jobs=jobs, scheduler=scheduler, report=report)
    built = map(found.workspace, names)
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
    cut_off_wrong: bool = True,
    without: str | Iterable[str] = (),
    model: str | None = None,
) -> "Scores":
    """Score files of replies, as `clipset score` does. The result is by model, then by task.

    A run that lacks replies is scored too, so check each score's `partial`.

    Args:
        release: A dataset's name, a release's folder, or "owner/name@VERSION".
        replies: One file or several: JSON lines, or the log of a harness.
        more: Further files of replies.
        save: Keep the replies in the project, so that the next card shows their results.
        question: What was asked, if the release is a bare manifest.
        by: The tags by which to break each score down.
        all_failures: List every wrong reply, not only the first few.
        coordinates: The convention in which to read points and boxes, if the replies name none.
        cut_off_wrong: Count a reply that was cut off or refused as wrong, not as a failed call.
        model: The name for lines that have no `model`. By default, their file's name.
        without: Leave out the questions that vetting has tagged with these findings.

    Example:
        >>> scores = clipset.score("demo", "replies.jsonl", by="source")
        >>> scores["my-model"]["hands"].accuracy
    """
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
        model=model,
        without=[without] if isinstance(without, str) else list(without),
    )


def verify(release: str | Path, *, sources: bool = False) -> Verified:
    """Check a release, as `clipset verify` does. A fault is a finding, so check the result's `ok`.

    Args:
        release: A dataset's name, a release's folder, or "owner/name@VERSION".
        sources: Also decode each clip's source again, and compare. This needs the project.

    Example:
        >>> assert clipset.verify("me/my-eval@1.0.0").ok
    """
    from clipset.building.releases import release_of
    from clipset.checks.recheck import recheck_sources
    from clipset.release import verification

    opened = release_of(release)
    verified = Verified(verification.verify(opened))
    if sources and verified.ok:
        return Verified(verified.findings + recheck_sources(Project.find(), opened))
    return verified
