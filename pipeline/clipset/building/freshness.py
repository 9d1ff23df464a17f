"""Whether a stage's outputs still follow from its inputs.

A stage that succeeds leaves a stamp. `fetch` always runs, and turns the stamps into the small
fingerprint files on which DVC's stages depend.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from clipset.base import files
from clipset.base.console import notice
from clipset.building import digests
from clipset.building.digests import Stage
from clipset.building.remotes import has_remote
from clipset.errors import ClipsetError
from clipset.pages.verdict import mark_stale
from clipset.project import Workspace
from clipset.project.beginning import require_questions


@dataclass
class Stamp:
    retry: bool = False
    """Whether the stage left something out because of a temporary fault, and must run again."""


def is_fresh(workspace: Workspace, stage: Stage) -> bool:
    stamp = _stamp(workspace, stage)
    return (
        not stamp.get("retry")
        and stamp.get("inputs") == digests.of_inputs(workspace, stage)
        and stamp.get("outputs") == digests.of_outputs(workspace, stage)
        and (stage != "prepare" or is_bundled(workspace) == has_remote(workspace.project))
    )


def is_bundled(workspace: Workspace) -> bool:
    return bool(files.read_cached_json(workspace.made_from).get("bundles"))


@contextmanager
def stamping(workspace: Workspace, stage: Stage) -> Iterator[Stamp]:
    """Inputs are noted first, so that an edit made while the stage runs leaves it stale."""
    noted: dict[str, object] = {"inputs": digests.of_inputs(workspace, stage)}
    if stage == "fetch":
        noted["sources"] = digests.of_sources(workspace)
    forget(workspace, stage)
    try:
        yield (stamp := Stamp())
    except BaseException:
        if stage != "audit":
            expire_report(workspace, f"The stage {stage} has failed since.")
        raise
    noted |= {"outputs": digests.of_outputs(workspace, stage), "retry": stamp.retry}
    noted["shared"] = shared_state(workspace, stage)
    if stage == "fetch":
        noted["pins"] = digests.of_pins(workspace)
    files.write_json(workspace.stamps / f"{stage}.json", noted)


def shared_state(workspace: Workspace, stage: Stage) -> str | None:
    """A digest that changes when `dvc pull` brings another build's outputs of this stage."""
    path = {"prepare": workspace.made_from, "pack": workspace.packed_from}.get(stage)
    return digests.of_file(path) if path else None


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
    if fetched.get("sources") != digests.of_sources(workspace):
        stale = "its sources or the id key have changed since `fetch`"
    elif fetched.get("pins") not in (None, digests.of_pins(workspace)):
        stale = "sources.lock has changed since `fetch`"
    elif stage == "fetch" and stamp["outputs"] != digests.of_outputs(workspace, stage):
        stale = f"raw/{name} or sources.lock has changed since `fetch`"
    elif stage != "fetch" and stamp["inputs"] != digests.of_inputs(workspace, stage):
        stale = f"its sheet, params or other inputs have changed since `{stage}`"
    else:
        return
    expire_report(workspace, "The build is stale.")
    raise ClipsetError(f"{name} is stale: {stale}. Run `clipset build {name}`.")


def expire_report(workspace: Workspace, why: str) -> None:
    mark_stale(workspace.report, why)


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
        noted = {"inputs": digests.of_inputs(workspace, stage), "times_due": times_due}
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
