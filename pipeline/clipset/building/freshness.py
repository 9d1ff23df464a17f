"""What each stage reads and writes, and whether its outputs still follow from its inputs.

A stage that succeeds leaves a stamp. `fetch` always runs, and turns the stamps into the small
fingerprint files on which DVC's stages depend.
"""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from clipset.base import files
from clipset.base.console import notice
from clipset.base.libraries import media_versions, tool_versions
from clipset.building.dvc_cache import has_remote
from clipset.errors import ClipsetError
from clipset.media.footage import ALPHA_SUFFIXES
from clipset.pages import mark_stale
from clipset.project import Project, Workspace
from clipset.project.beginning import require_questions
from clipset.project.history import History
from clipset.project.pins import Pins
from clipset.project.weights import weights_checksum

Stage = Literal["fetch", "prepare", "audit", "pack"]


def of_inputs(workspace: Workspace, stage: Stage) -> str:
    """All that a stage reads on this machine, with the versions of the tools."""
    if stage == "fetch":
        return files.digest(
            of_sources(workspace), _of_params_and_sheets(workspace), tool_versions()
        )
    dataset = workspace.dataset
    cutting = files.digest(
        of_file(workspace.plan),
        dataset.media.model_dump(mode="json"),
        {name: source.crop for name, source in dataset.sources.items()},
        dataset.skip_bad,
        [weights_checksum(workspace, source) for source in dataset.sources.values()],
        media_versions(),
        *(["alpha"] if _may_have_alpha(workspace.plan) else []),
        # A question may point at a photo that an older version prepared without its view.
        *(["views"] if dataset.questions else []),
    )
    if stage == "prepare":
        return cutting
    # The card lists what changed since each of these.
    earlier = [v.folder.name for v in History(workspace).earlier()] if stage == "pack" else []
    return files.digest(cutting, *_of_labelling(workspace), tool_versions(), *earlier)


def made_from(workspace: Workspace, stage: Stage) -> str:
    """The part of a stage's inputs that is the same on a colleague's machine."""
    dataset = workspace.dataset
    sources = {
        name: [s.planning_settings(), s.crop and s.crop.model_dump(), s.blurs_faces]
        for name, s in dataset.sources.items()
    }
    media = dataset.media.model_dump(mode="json", exclude_defaults=True)
    key = workspace.project.ids.fingerprint()
    cutting = [sources, dataset.exclude, media, of_pins(workspace), key]
    if stage == "prepare":
        return files.digest(cutting)
    return files.digest(cutting, of_file(workspace.ledger), *_of_labelling(workspace))


def of_outputs(workspace: Workspace, stage: Stage) -> str:
    pins = Pins(workspace).all() if stage == "fetch" else None
    paths = {
        "fetch": [workspace.plan, workspace.downloads, workspace.indexes],
        "prepare": [workspace.ledger, workspace.rejected, workspace.media, workspace.bundles],
        "audit": [
            workspace.audit,
            workspace.findings,
            workspace.metrics,
            workspace.audited,
            workspace.report,
        ],
        "pack": [workspace.card, workspace.release, workspace.withheld, workspace.packed_from],
    }[stage]
    outside_dvc = (workspace.downloads, workspace.indexes, workspace.media)
    return files.digest(
        pins, [files.folder_state(p) if p in outside_dvc else files.output_state(p) for p in paths]
    )


def of_sources(workspace: Workspace) -> str:
    """All that decides which footage there is, and its ids."""
    project = workspace.project
    seen: list[object] = []
    for name, source in workspace.dataset.sources.items():
        seen.append([name, source.planning_settings()])
        if source.stream_rate:
            seen.append([str(source.stream_rate)])
        seen += [(path.name, files.state(path)) for path in source.local_files(project.resolve)]
        if source.folder:
            folder = project.resolve(source.folder)
            watched = source.watched(list(project.user_files(folder)))
            seen.append([(file, files.state(f"{folder}/{file}")) for file in watched])
    return files.digest(seen, workspace.dataset.exclude, project.ids.fingerprint())


def of_pins(workspace: Workspace) -> str:
    return files.digest(Pins(workspace).all())


def of_file(path: Path) -> str | None:
    return files.checksum(path) if path.is_file() else None


def _of_labelling(workspace: Workspace) -> tuple[str, list[tuple[str, str | None]]]:
    """All that `audit` and `pack` read besides the clips."""
    paths = [
        workspace.about,
        workspace.settled,
        workspace.graded_answers,
        workspace.dropped,
        workspace.bindings,
        workspace.wordings,
        *([workspace.vetted] if workspace.vetted.exists() else []),
        *_files_below(workspace.grades),
        *_files_below(workspace.scores),
        *(workspace.project.resolve(custom.text) for custom in workspace.dataset.licenses.values()),
    ]
    return _of_params_and_sheets(workspace), [(path.name, of_file(path)) for path in paths]


def _of_params_and_sheets(workspace: Workspace) -> str:
    how_to_run = {"jobs": True, "scheduler": True, "timeout": True, "hub": {"auto_push", "private"}}
    params = workspace.dataset.model_dump(mode="json", exclude=how_to_run, exclude_defaults=True)  # type: ignore[arg-type]
    written = workspace.written if workspace.written.exists() else None
    sheets = filter(None, (workspace.sheet, workspace.questions, written))
    return files.digest(params, list(map(of_file, sheets)))


def _may_have_alpha(plan: Path) -> bool:
    text = plan.read_bytes().lower() if plan.exists() else b""
    return any(suffix.encode() in text for suffix in ALPHA_SUFFIXES)


def _files_below(folder: Path) -> list[Path]:
    return [folder / name for name in files.walk(folder)]


@dataclass
class Stamp:
    retry: bool = False
    """Whether the stage left something out because of a temporary fault, and must run again."""


def is_fresh(workspace: Workspace, stage: Stage) -> bool:
    stamp = _stamp(workspace, stage)
    return (
        not stamp.get("retry")
        and stamp.get("inputs") == of_inputs(workspace, stage)
        and stamp.get("outputs") == of_outputs(workspace, stage)
        and (stage != "prepare" or is_bundled(workspace) == has_remote(workspace.project))
    )


def is_bundled(workspace: Workspace) -> bool:
    return bool(files.read_cached_json(workspace.made_from).get("bundles"))


@contextmanager
def stamping(workspace: Workspace, stage: Stage) -> Iterator[Stamp]:
    """Inputs are noted first, so that an edit made while the stage runs leaves it stale."""
    noted: dict[str, object] = {"inputs": of_inputs(workspace, stage)}
    if stage == "fetch":
        noted["sources"] = of_sources(workspace)
    forget(workspace, stage)
    try:
        yield (stamp := Stamp())
    except BaseException:
        if stage != "audit":
            expire_report(workspace, f"The stage {stage} has failed since.")
        raise
    noted |= {"outputs": of_outputs(workspace, stage), "retry": stamp.retry}
    noted["shared"] = shared_state(workspace, stage)
    if stage == "fetch":
        noted["pins"] = of_pins(workspace)
    files.write_json(workspace.stamps / f"{stage}.json", noted)


def shared_state(workspace: Workspace, stage: Stage) -> str | None:
    """A digest that changes when `dvc pull` brings another build's outputs of this stage."""
    path = {"prepare": workspace.made_from, "pack": workspace.packed_from}.get(stage)
    return of_file(path) if path else None


def was_pulled(workspace: Workspace, stage: Stage) -> bool:
    return shared_state(workspace, stage) not in (None, _stamp(workspace, stage).get("shared"))


def forget(workspace: Workspace, *stages: Stage) -> None:
    for stage in stages:
        (workspace.stamps / f"{stage}.json").unlink(missing_ok=True)


def require(workspace: Workspace, stage: Stage) -> None:
    """Refuse to go on unless `stage` has succeeded on today's sources, sheet and params."""
    require_questions(workspace)
    name = workspace.name
    fetched, stamp = _stamp(workspace, "fetch"), _stamp(workspace, stage)
    if not fetched or not stamp:
        missing = stage if fetched else "fetch"
        raise ClipsetError(f"`{missing}` has not succeeded for {name}. Run `clipset build {name}`.")
    if fetched.get("sources") != of_sources(workspace):
        stale = "its sources or the id key have changed since `fetch`"
    elif fetched.get("pins") not in (None, of_pins(workspace)):
        stale = "sources.lock has changed since `fetch`"
    elif stage == "fetch" and stamp["outputs"] != of_outputs(workspace, stage):
        stale = f"raw/{name} or sources.lock has changed since `fetch`"
    elif stage != "fetch" and stamp["inputs"] != of_inputs(workspace, stage):
        stale = f"its sheet, params or other inputs have changed since `{stage}`"
    else:
        return
    expire_report(workspace, "The build is stale.")
    raise ClipsetError(f"{name} is stale: {stale}. Run `clipset build {name}`.")


def expire_report(workspace: Workspace, why: str) -> None:
    mark_stale(workspace.report, why)


@contextmanager
def failure_expires_reports(project: Project, name: str | None) -> Iterator[None]:
    """A build can fail before any stage starts, such as on params.yaml. No verdict stays green."""
    reports = list(project.root.glob(f"prepared/{glob.escape(name) if name else '*'}/report.html"))
    before = list(map(files.state, reports))
    try:
        yield
    except ClipsetError:
        for report, state in zip(reports, before, strict=True):
            if files.state(report) == state:
                mark_stale(report, "A build has failed since.")
        raise


def expire_report_if_stale(workspace: Workspace) -> None:
    with suppress(ClipsetError):
        require(workspace, "audit")


def notice_if_stale(workspace: Workspace, stage: Stage) -> None:
    try:
        workspace.project.ids.fingerprint()  # Without the key, building again is no remedy.
        require(workspace, stage)
    except ClipsetError as error:
        notice(f"This is the last release that was built. {error}")


def write_fingerprints(workspace: Workspace) -> None:
    """Change the fingerprint of each stage that must run again, so that DVC runs it."""
    stages: tuple[Stage, ...] = ("prepare", "audit", "pack")
    due, first = False, None
    for stage in stages:
        path = workspace.fingerprints / f"{stage}.json"
        due = due or not is_fresh(workspace, stage)
        times_due = files.read_cached_json(path).get("times_due", 0) + due
        noted = {"inputs": of_inputs(workspace, stage), "times_due": times_due}
        files.write_json(path, noted)
        first = first or (stage if due else None)
    files.write_json(workspace.stamps / "due.json", {"stage": first})
    if first in ("prepare", "audit"):
        expire_report(workspace, "The build is stale.")
    hub = workspace.dataset.hub.model_dump()
    files.write_json(
        workspace.fingerprints / "push.json",
        {"inputs": files.digest(hub, os.environ.get("HF_ENDPOINT"))},
    )


def first_due(workspace: Workspace) -> str | None:
    """The first stage that must run again, as `fetch` last found. Later stages must run too."""
    return files.read_cached_json(workspace.stamps / "due.json").get("stage")


def _stamp(workspace: Workspace, stage: Stage) -> dict[str, str]:
    return files.read_cached_json(workspace.stamps / f"{stage}.json")
