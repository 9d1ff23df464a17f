"""The one list of what each stage reads and writes, as digests that change when those things do."""

from pathlib import Path
from typing import Literal

from clipset.base import files
from clipset.base.versions import media_versions, tool_versions
from clipset.media.footage import ALPHA_SUFFIXES
from clipset.project import Workspace
from clipset.project.pins import Pins
from clipset.project.releases import earlier_versions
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
    earlier = earlier_versions(workspace) if stage == "pack" else []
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
