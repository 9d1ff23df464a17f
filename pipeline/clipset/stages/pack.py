"""Write exactly what will be uploaded, and scan it for leaks."""

from dataclasses import dataclass
from pathlib import Path

from clipset import files
from clipset.errors import ClipsetError, problem_list
from clipset.licenses import Catalogue
from clipset.project import Workspace
from clipset.release import croissant, documents, shards
from clipset.release.about import read_about
from clipset.release.contents import Contents
from clipset.release.info import INFO, MANIFEST, ReleaseInfo
from clipset.release.leaks import LeakScanner
from clipset.release.plot import PLOT, plot
from clipset.release.preview import PREVIEW, card_preview
from clipset.sources.puzzles import generator_of
from clipset.stages import freshness
from clipset.versions import tool_versions


@dataclass(frozen=True)
class Packed:
    clips: int
    size: int


def pack(workspace: Workspace) -> Packed:
    with workspace.locked():
        freshness.require(workspace, "audit")
        with freshness.stamping(workspace, "pack"):
            contents = Contents.cached(workspace.audited)
            if contents is None:
                raise ClipsetError(
                    f"The audit's result is damaged. Run `clipset build {workspace.name}`."
                )
            with files.replacing(workspace.release) as folder:
                _write_release(workspace, contents, folder)
                _refuse_leaks(workspace, contents, folder)
            files.write(workspace.card, (workspace.release / "README.md").read_bytes())
        size = sum(
            (workspace.release / name).stat().st_size for name in files.walk(workspace.release)
        )
        return Packed(len(contents.rows), size)


def _write_release(workspace: Workspace, contents: Contents, folder: Path) -> None:
    dataset, ids = workspace.dataset, workspace.project.ids
    licenses = Catalogue(dataset.licenses).applying(contents.terms)
    info = ReleaseInfo(
        name=workspace.name,
        version=dataset.version,
        title=dataset.title or workspace.name,
        use=dataset.use,
        tasks=dataset.tasks,
        context=dataset.context,
        media=dataset.media,
        license=documents.release_license(licenses).id,
        licenses=[license.id for license in licenses],
        canary=ids.canary(workspace.name),
        key_fingerprint=ids.fingerprint(),
        tools=tool_versions(),
        generator=generator_of(workspace),
    )
    files.write_jsonl(folder / MANIFEST, contents.rows)
    shard_sums = shards.write_shards(workspace, contents.rows, folder)
    files.write(folder / PREVIEW, card_preview(contents.rows, workspace.prepared))
    if any(result.wilson for result in contents.results):
        files.write(folder / PLOT, plot(contents.results))
    about = read_about(workspace.about, dataset.encoding)
    published = str(dataset.published or workspace.project.first_packed(info.name, info.version))
    for name, text in documents.render(workspace, info, contents, about).items():
        files.write(folder / name, text)
    files.write_json(
        folder / "croissant.json",
        croissant.describe(info, dataset, contents, about, shard_sums, published),
    )
    sums = {
        name: shard_sums.get(name) or files.checksum(folder / name) for name in files.walk(folder)
    }
    files.write_json(folder / INFO, info.model_copy(update={"files": sums}).model_dump(mode="json"))


def _refuse_leaks(workspace: Workspace, contents: Contents, folder: Path) -> None:
    scanner = LeakScanner(workspace, contents)
    problems = [
        f"{name} would publish {leak}. Remove it from the text that it comes from."
        for name in files.walk(folder)
        for leak in scanner.in_file(folder / name)
    ]
    if problems:
        raise ClipsetError(problem_list(f"The release of {workspace.name}", problems))
