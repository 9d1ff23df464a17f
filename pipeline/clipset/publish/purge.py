"""`clipset push --purge`: deleting the Hub's files that hold withdrawn or unblurred footage."""

import hashlib
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime

from huggingface_hub import HfApi, hf_raise_for_status

from clipset.base import hub_api, network
from clipset.base.network import Remote
from clipset.base.text import some
from clipset.building.dvc_cache import free_footage, has_remote
from clipset.building.takedown import Takedown
from clipset.errors import ClipsetError
from clipset.project import Workspace
from clipset.project.history import History
from clipset.records import Record
from clipset.release.reader import Release

GONE = (403, 404, 410)


class Holdings(Record):
    """The files that hold withdrawn footage in one repository."""

    repo: str
    files: dict[str, str] = {}
    """A name of each file, by its SHA-256."""
    tags: list[str] = []
    """The versions that have any of those files."""


class Purge(Record):
    """The receipt of a purge."""

    date: datetime
    deleted: list[Holdings]
    still_served: dict[str, list[str]] = {}
    """The refs that still serve a file, by its SHA-256."""
    for_the_owner: list[str] = []
    """What clipset cannot remove."""
    cached_objects: list[str] = []
    """What was deleted from DVC's cache. A DVC remote has the same names."""


def holdings(workspace: Workspace, takedown: Takedown) -> list[Holdings]:
    """What each repository still holds, as far as the history and its receipts tell."""
    receipts = filter(None, map(Purge.cached, (workspace.pushed / "purges").glob("*.json")))
    purged = {
        (held.repo, sha256)
        for receipt in receipts
        for held in receipt.deleted
        for sha256 in held.files.keys() - receipt.still_served.keys()
    }
    current = set(Release(workspace.release).info.files.values())
    showing = {
        version.release.info.files[name]: name
        for version in takedown.versions
        for name in version.release.files_showing(takedown.clips_in(version))
    }
    found: dict[str, Holdings] = {}
    for version in takedown.versions:
        # An attempt may have uploaded files without a commit, and format 3 noted no repository.
        repos = [upload.repo for upload in version.uploads] or [workspace.dataset.hub.repo or ""]
        for repo in repos:
            sums = (showing.keys() & version.release.info.files.values()) - current
            if repo and (sums := {s for s in sums if (repo, s) not in purged}):
                held = found.setdefault(repo, Holdings(repo=repo))
                held.files.update({sha256: showing[sha256] for sha256 in sorted(sums)})
                held.tags.append(version.tag)
    return list(found.values())


def purge(workspace: Workspace, confirm: Callable[[list[Holdings]], bool]) -> Purge | None:
    """Delete the files, if `confirm` agrees. None if it does not. It can be run again."""
    with workspace.project.lock("dvc.build"), workspace.locked():
        takedown = Takedown(workspace)
        due = holdings(workspace, takedown)
        if due and not confirm(due):
            return None
        served: dict[str, list[str]] = {}
        left = []
        for held in due:
            try:
                _delete(held)
            except hub_api.NotOnHub:
                raise ClipsetError(
                    f"{held.repo} cannot be found, or this token cannot see it. Log in as its "
                    "owner. If you have deleted it, create it again, empty, and purge once more."
                ) from None
            refs, copies = _refs(held.repo)
            served |= _still_served(held, refs)
            left += [
                f"{ref} of {held.repo} may hold its own copy. {advice}" for ref, advice in copies
            ]
        left += _beyond_reach(workspace, takedown, bool(served))
        receipt = Purge(
            date=datetime.now(UTC),
            deleted=due,
            still_served=served,
            for_the_owner=left,
            cached_objects=free_footage(workspace, takedown),
        )
        if due or receipt.cached_objects:
            receipt.save(workspace.pushed / "purges" / f"{receipt.date:%Y-%m-%dT%H%M%S.%f}.json")
            History(workspace).share()
        return receipt


def _delete(held: Holdings) -> None:
    def delete(hub: HfApi) -> None:
        stored = hub.list_lfs_files(held.repo, repo_type="dataset")
        due = [file for file in stored if file.file_oid in held.files]
        # A rewritten history would give every cited commit another id.
        hub.permanently_delete_lfs_files(held.repo, due, rewrite_history=False, repo_type="dataset")

    hub_api.call(held.repo, delete)


def _refs(repo: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Every ref of the repository, and those that may hold copies, each with advice."""
    refs = hub_api.call(
        repo, lambda hub: hub.list_repo_refs(repo, repo_type="dataset", include_pull_requests=True)
    )
    requests = [ref.ref for ref in refs.pull_requests or ()]
    converts = [ref.ref for ref in refs.converts]
    copies = [(ref, "Close the pull request, and delete its ref on its page.") for ref in requests]
    copies += [(ref, "The viewer replaces it soon. Check that it has.") for ref in converts]
    return [*(ref.name for ref in (*refs.branches, *refs.tags)), *requests, *converts], copies


def _still_served(held: Holdings, refs: list[str]) -> dict[str, list[str]]:
    """Ask each ref for the files. One that is not in LFS is known by downloading it."""
    served = defaultdict(list)
    for ref in refs:
        for name, remote in hub_api.list_files(
            held.repo, hub_api.commit_of(held.repo, ref)
        ).items():
            sha256 = str(remote.checksum).removeprefix("sha256:")
            is_small = sha256 == str(remote.checksum) and name in held.files.values()
            if (sha256 in held.files or is_small) and (
                data := _start_of(held.repo, remote, is_small)
            ):
                sha256 = hashlib.sha256(data).hexdigest() if is_small else sha256
                served[sha256].append(ref)
    return {sha256: refs for sha256, refs in served.items() if sha256 in held.files}


def _start_of(repo: str, remote: Remote, whole: bool) -> bytes:
    """A file's first byte, or all of it. Empty if the Hub says that it is gone."""
    headers = hub_api.auth_headers() | ({} if whole else {"Range": "bytes=0-0"})

    def get(_: HfApi) -> bytes:
        reply = network.client().get(hub_api.rebased(remote.url), headers=headers)
        if reply.status_code in GONE:
            return b""
        hf_raise_for_status(reply)
        return reply.content

    return hub_api.call(repo, get)


def _beyond_reach(workspace: Workspace, takedown: Takedown, is_served: bool) -> list[str]:
    name, unknown = workspace.name, [v.tag for v in takedown.versions if not v.entries]
    notes = [
        is_served and "A file that is not in LFS stays in git. Delete its tags, then squash the "
        "history in the repository's settings.",
        unknown and f"Another machine has the ledger of {some(unknown)}, so excluded videos were "
        "not looked for there. Run `dvc pull`, and purge again.",
        has_remote(workspace.project) and "The DVC remote and your colleagues' caches hold earlier "
        "builds. The receipt lists the objects to delete. Colleagues run `clipset space --free`.",
        f"Git's history may hold cards/{name}/preview.jpg. Exported folders, tasks and the copies "
        "that others have downloaded are out of reach.",
    ]  # fmt: skip
    return [note for note in notes if isinstance(note, str)]
