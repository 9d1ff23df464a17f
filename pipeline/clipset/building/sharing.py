"""What DVC carries between machines, and how it is unpacked afterwards.

`dvc pull` brings a new report at once, but its clips are unpacked later. A page on disk can only
test whether a picture loads, so the report shows no file until its own marker does.

The clips travel in a few tar files, as DVC is slow with many small ones.
"""

import math
import os
import tarfile
from collections.abc import Iterable
from pathlib import Path

from clipset.base import files
from clipset.base.console import notice, progress
from clipset.building import freshness
from clipset.building.dvc_cache import has_remote
from clipset.building.freshness import Stage
from clipset.building.planner import read_plan
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.project.history import History
from clipset.records import Clip, LedgerEntry
from clipset.records.clip import FACES_BLURRED
from clipset.release.info import INFO
from clipset.sources.storage.store import Store

CLIPS_A_BUNDLE, BUNDLE_BYTES = 1000, 200_000_000
PLAN_BUNDLE = "plan.tar"


def mark_media(folder: Path, entries: Iterable[LedgerEntry]) -> str:
    """Note that `folder` holds exactly these clips. Returns the marker's file name."""
    contents = [(entry.files, entry.corrections) for entry in entries]
    name = f".holds-{files.digest(contents)[:16]}.svg"
    files.write(folder / name, '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    return name


def bundle(workspace: Workspace, entries: list[LedgerEntry]) -> None:
    """Bundle the clips if there is a DVC remote to carry them to, and note what made them."""
    recipes = _write_bundles(workspace, entries) if has_remote(workspace.project) else {}
    files.keep_only(workspace.bundles, [*recipes, workspace.made_from.name])
    made = {"inputs": freshness.made_from(workspace, "prepare"), "bundles": recipes}
    files.write_json(workspace.made_from, made)


def _write_bundles(workspace: Workspace, entries: list[LedgerEntry]) -> dict[str, list[object]]:
    """Write the bundles whose clips have changed. Each covers a range of ids."""
    root, known = workspace.project.root, files.read_cached_json(workspace.made_from)
    size = sum(
        os.stat(f"{workspace.media}/{e.clip_id}/{name}").st_size
        for e in entries
        for name in e.files
    )
    parts = 2 ** math.ceil(math.log2(max(1, len(entries) / CLIPS_A_BUNDLE, size / BUNDLE_BYTES)))
    indexes = [workspace.indexes / name for name in files.walk(workspace.indexes)]
    small = [workspace.plan, workspace.rejected, *indexes]
    contents = {PLAN_BUNDLE: {str(path): files.checksum(path) for path in small}}
    for entry in entries:
        members = contents.setdefault(
            f"clips-{int(entry.clip_id[1:5], 16) * parts >> 16:04d}.tar", {}
        )
        members |= {
            f"{workspace.media}/{entry.clip_id}/{name}": checksum
            for name, checksum in entry.files.items()
        }
        record = workspace.cuts / f"{entry.clip_id}.json"
        members[str(record)] = files.checksum(record)
    recipes: dict[str, list[object]] = {}
    for name, members in contents.items():
        named = {
            path[len(str(root)) + 1 :].replace(os.sep, "/"): checksum
            for path, checksum in members.items()
        }
        path, recipe = workspace.bundles / name, files.digest(named)
        if known.get("bundles", {}).get(name) != [recipe, _size(path)]:
            _write_tar(path, root, named)
        recipes[name] = [recipe, _size(path)]
    return recipes


def note_packed(workspace: Workspace, inputs: str) -> None:
    release = files.checksum(workspace.release / INFO)
    files.write_json(workspace.packed_from, {"inputs": inputs, "release": release})
    in_dvc = files.checksum(workspace.release / INFO, "md5")
    files.append(workspace.project.packed, f"{in_dvc}\n".encode())


def adopt(workspace: Workspace) -> None:
    """Use what `dvc pull` brought, if it fits today's params and sheets. Call it with the lock."""
    History(workspace).share()
    pulled = freshness.was_pulled(workspace, "prepare") and _is_current(workspace, "prepare")
    if pulled and not freshness.is_bundled(workspace):
        _go_without_clips(workspace)
    elif pulled:
        entries = LedgerEntry.read_lines(workspace.ledger)
        warn_of_unblurred_copies(workspace, entries)
        files.keep_only(workspace.media, (entry.clip_id for entry in entries))
        _unpack(workspace)
        mark_media(workspace.media, entries)
        freshness.forget(workspace, "fetch", "prepare", "audit", "pack")
        if not _same_footage(workspace):
            return
        for stage in ("fetch", "prepare"):
            with freshness.stamping(workspace, stage) as stamp:
                stamp.retry = True
    if freshness.was_pulled(workspace, "pack") and _is_current(workspace, "pack"):
        with freshness.stamping(workspace, "pack") as stamp:
            stamp.retry = True


def require(workspace: Workspace, stage: Stage) -> None:
    adopt(workspace)
    freshness.require(workspace, stage)


def warn_of_unblurred_copies(workspace: Workspace, clips: Iterable[Clip]) -> None:
    """Warn if `clips` are about to replace unblurred clips. Call it before they are written."""
    sources = workspace.dataset.sources
    blurred = (
        clip for clip in clips if clip.source in sources and sources[clip.source].blurs_faces
    )
    cuts = (files.read_cached_json(workspace.cuts / f"{clip.clip_id}.json") for clip in blurred)
    if any(cached and FACES_BLURRED not in cached["cut"]["corrections"] for cached in cuts):
        notice(
            f"The clips of {workspace.name} are now blurred, but earlier builds are not. Once this "
            "build is done, `clipset space --free` deletes them from DVC's cache, and "
            f"`clipset push {workspace.name} --purge` from the Hub. Git's history keeps "
            f"cards/{workspace.name}/preview.jpg."
        )


def stands_in_for_footage(workspace: Workspace) -> bool:
    """Whether a source's folder is absent, but its clips are here and still those asked for."""
    resolve = workspace.project.resolve
    folders = (source.folder for source in workspace.dataset.sources.values())
    absent = any(not resolve(folder).is_dir() for folder in folders if folder)
    return absent and workspace.plan.exists() and _is_current(workspace, "prepare")


def _go_without_clips(workspace: Workspace) -> None:
    """DVC brought a ledger without its clips, so they must be cut here."""
    freshness.forget(workspace, "prepare", "audit")
    if not workspace.plan.exists() and has_remote(workspace.project):
        notice(
            f"This build of {workspace.name} was made before the project had a DVC remote, so its "
            "clips were not shared. If you lack the footage, ask someone who has it to run "
            "`clipset build`, commit, and run `dvc push`."
        )


def _is_current(workspace: Workspace, stage: Stage) -> bool:
    noted = files.read_cached_json(
        workspace.packed_from if stage == "pack" else workspace.made_from
    )
    if stage == "pack":
        info = workspace.release / INFO
        if not info.is_file() or files.checksum(info) != noted.get("release"):
            return False
    return noted.get("inputs") == freshness.made_from(workspace, stage)


def _same_footage(workspace: Workspace) -> bool:
    """Whether the local videos on this machine are the ones that the pulled clips were cut from."""
    held = [
        (video, copy)
        for video, copy in read_plan(workspace).held().values()
        if copy.download == "local"
    ]
    store = Store(workspace, workspace.pool(), [video for video, _ in held], ())
    present = (pair for pair in held if store.fetched.path(pair[0]).exists())
    return all(store.local(video).content == copy.content for video, copy in present)


def _write_tar(path: Path, root: Path, names: Iterable[str]) -> None:
    with (
        files.replacing(path) as temporary,
        tarfile.open(temporary, "w", format=tarfile.GNU_FORMAT) as tar,
    ):
        for name in names:
            # No time or owner, so that the same clips give the same bytes.
            member = tarfile.TarInfo(name)
            with open(f"{root}/{name}", "rb") as file:
                member.size = os.fstat(file.fileno()).st_size
                tar.addfile(member, file)


def _unpack(workspace: Workspace) -> None:
    names = list(files.read_cached_json(workspace.made_from)["bundles"])
    allowed = (workspace.raw, workspace.prepared)
    with progress("Unpacking the pulled clips", len(names)) as advance:
        for name in names:
            try:
                with tarfile.open(files.inside(workspace.bundles, name)) as tar:
                    for member in tar:
                        path = files.inside(workspace.project.root, member.name)
                        if any(map(path.is_relative_to, allowed)) and (
                            content := member.isfile() and tar.extractfile(member)
                        ):
                            files.write(path, content.read())
            except (tarfile.TarError, FileNotFoundError):
                raise ClipsetError(
                    f"{workspace.project.relative(workspace.bundles / name)} is missing or "
                    "damaged. Run `dvc pull --force`, or delete its folder and build again."
                ) from None
            advance(1)


def _size(path: Path) -> int | None:
    return path.stat().st_size if path.is_file() else None
