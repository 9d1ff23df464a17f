"""Publish a release as one commit and one tag, and keep what is needed to trace it later."""

import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from clipset.base import files
from clipset.base.console import notice
from clipset.base.text import count, some
from clipset.building import sharing
from clipset.errors import ClipsetError, NetworkError
from clipset.project import Workspace
from clipset.project.releases import pushed_versions
from clipset.publish.faces import refuse_faces
from clipset.publish.gate import Contents
from clipset.records import Record
from clipset.release.diff import Diff, diff_of
from clipset.release.info import INFO, MANIFEST, PAGES, QUESTIONS, version_key
from clipset.release.reader import Release

KEPT_OF_A_RELEASE = (INFO, MANIFEST, QUESTIONS)


class Receipt(Record):
    status: Literal["pushed", "unchanged", "dry run"]
    repo: str | None
    tag: str
    commit: str | None = None
    upload: list[str] = []
    delete: list[str] = []
    compared_with: str | None = None
    """The earlier version that `changes` refers to."""
    changes: Diff | None = None
    asked_hub: bool = True
    gate: str | None = None
    """The kind of gate that this push sets, if the repository did not have it yet."""


class _Allowed(NamedTuple):
    """What the user's flags allow."""

    new_key: bool
    take_over: bool
    publish_withheld: bool


def push(
    workspace: Workspace,
    *,
    dry_run: bool = False,
    new_key: bool = False,
    take_over: bool = False,
    auto: bool = False,
    publish_withheld: bool = False,
) -> Receipt:
    """Publish the release. With `auto`, stay offline unless `hub.auto_push` is set."""
    hub = workspace.dataset.hub
    with workspace.locked():
        sharing.require(workspace, "pack")
        release = Release(workspace.release)
        if (auto and not hub.auto_push) or (dry_run and not hub.repo):
            receipt = _rehearse_offline(workspace, release)
        elif not hub.repo:
            raise workspace.wrong_setting(
                ("hub", "repo"), "there is nowhere to push. Add hub: {repo: owner/name}."
            )
        else:
            try:
                allowed = _Allowed(new_key, take_over, publish_withheld)
                receipt = _publish(workspace, release, hub.repo, dry_run, allowed)
            except NetworkError as error:
                if not dry_run:
                    raise
                notice(str(error))
                receipt = _rehearse_offline(workspace, release)
        receipt.save(workspace.receipt)
        sharing.share_history(workspace)
        files.write_json(workspace.history / "versions.json", pushed_versions(workspace))
        return receipt


def _publish(
    workspace: Workspace, release: Release, repo: str, dry_run: bool, allowed: _Allowed
) -> Receipt:
    from clipset.publish.hub import Publication, require_token

    dataset = workspace.dataset
    if dataset.use == "private" and not dataset.hub.private:
        raise ClipsetError(
            f"{workspace.name} has `use: private`, so it cannot be public. Set `hub.private: true`."
        )
    if not dry_run:
        require_token()
    publication = Publication(repo, release)
    if publication.is_public and dataset.hub.private:
        alternative = "" if dataset.use == "private" else ", or set `hub.private: false`"
        raise ClipsetError(
            f"{repo} is public, but {workspace.name} is to be private. "
            f"Make the repository private in its settings{alternative}."
        )
    approval = dataset.hub.gated
    gate = approval if approval != publication.approval else None
    if publication.approval and not approval:
        audited = Contents.cached(workspace.audited)
        if not publication.is_tagged and (not audited or audited.failures):
            raise ClipsetError(
                f"{repo} is gated, but its card would show true answers to everyone. "
                "Set `hub.gated`, and build again."
            )
        notice(
            f"{repo} is gated, though `hub.gated` is not set. clipset never removes a gate: "
            "to do that, use the repository's settings."
        )
    if publication.is_tagged:
        if not dry_run:
            _keep_for_tracing(workspace)
        if gate and not dry_run:
            publication.gate(gate)
        return Receipt(
            status="dry run" if gate and dry_run else "unchanged",
            repo=repo,
            tag=publication.tag,
            commit=publication.tagged_commit,
            gate=gate,
        )

    publication.refuse_to_destroy(take_over=allowed.take_over)
    previous = publication.previous_release()
    previous = previous if previous and previous.info.name == release.info.name else None
    changes = _check_succession(previous, release, allowed.new_key) if previous else None
    refusal = _compare_withheld(publication.earlier_releases(), release)
    if refusal and not allowed.publish_withheld:
        raise ClipsetError(refusal)
    if previous and f"| {previous.info.version} |" not in release.file(PAGES[0]).read_text("utf-8"):
        notice(
            f"The card does not list what changed since {previous.info.version}, which was pushed "
            "from another machine. To list it, run `dvc pull` and build again before you push."
        )
    refuse_faces(workspace, release, is_public=not dataset.hub.private)
    upload, delete = publication.changes()
    if not dry_run:
        if previous and changes:
            notice(f"Since {previous.info.version}: {changes.summary()}.")
        # Do this before the upload, so that a version on the Hub can always be traced.
        _keep_for_tracing(workspace)
    return Receipt(
        status="dry run" if dry_run else "pushed",
        repo=repo,
        tag=publication.tag,
        commit=None
        if dry_run
        else publication.publish(private=dataset.hub.private, approval=approval),
        gate=gate,
        upload=upload,
        delete=delete,
        compared_with=previous.info.version if previous else None,
        changes=changes,
    )


def _check_succession(previous: Release, release: Release, new_key: bool) -> Diff:
    old, new = previous.info, release.info
    if old.key_fingerprint != new.key_fingerprint and not new_key:
        raise ClipsetError(
            f"Version {old.version} was made with another id key, so every clip id would change. "
            "Restore .clipset/id.key or set CLIPSET_ID_KEY, or push with --new-key."
        )
    changes = diff_of(previous, release)
    major, minor, _ = version_key(new.version)
    if version_key(old.version)[:2] == (major, minor) and changes.alters_scores:
        raise ClipsetError(
            f"{new.version} is a patch version of {old.version}, but its content differs "
            f"({changes.summary()}), so scores would not compare. "
            f"Set `version: {major}.{minor + 1}.0`."
        )
    return changes


def _compare_withheld(earlier: Iterable[Release], release: Release) -> str | None:
    """Warn if withheld answers were published before. Return a refusal for the opposite case."""
    withheld_in: dict[str, str] = {}
    published_in: dict[str, str] = {}
    for old in (old for old in earlier if old.info.name == release.info.name):
        for names, is_withheld in _clips(old):
            tags = withheld_in if is_withheld else published_in
            tags.update(dict.fromkeys(names, f"v{old.info.version}"))
    exposed, revealed = [], []
    for names, is_withheld in _clips(release):
        published = next(filter(None, map(published_in.get, names)), None)
        withheld = next(filter(None, map(withheld_in.get, names)), None)
        if is_withheld and published:
            exposed.append(published)
        elif withheld and not (is_withheld or published):
            revealed.append(withheld)
    if exposed:
        notice(
            f"Warning: the answers of {count(len(exposed), 'clip')} are withheld now, but were "
            f"published in {some(sorted(set(exposed)))}. Anyone can still read them there."
        )
    if not revealed:
        return None
    return (
        f"This release publishes the answers of {count(len(revealed), 'clip')} that "
        f"{some(sorted(set(revealed)))} withheld, which cannot be undone. Restore `withhold`, or "
        "push with --publish-withheld."
    )


def _clips(release: Release) -> Iterator[tuple[list[str], bool]]:
    """For each clip: its id and picture checksum, and whether its answers are withheld.

    The checksum identifies a clip whose id has changed.
    """
    withheld = {clip_id for q in release.questions if q.answer is None for clip_id in q.clip_ids}
    for row in release.rows:
        picture = row.get("filmstrip_sha256") or row["image_sha256"]
        yield [row.clip_id, picture], row.clip_id in withheld


def _rehearse_offline(workspace: Workspace, release: Release) -> Receipt:
    """Compare with the last version pushed from this project."""
    versions = pushed_versions(workspace)
    previous = Release(workspace.pushed / versions[-1]) if versions else None
    earlier = (Release(workspace.pushed / version) for version in versions)
    if versions and (refusal := _compare_withheld(earlier, release)):
        notice(refusal)
    there, here = previous.checksums() if previous else {}, release.checksums()
    if previous and previous.info.version == release.info.version and there != here:
        notice(
            f"Version {previous.info.version} was pushed with other content. "
            "Raise `version` in params.yaml before you push again."
        )
    elif previous and version_key(previous.info.version) > version_key(release.info.version):
        notice(f"Version {previous.info.version} was pushed. The next must be above that.")
    return Receipt(
        status="dry run",
        repo=workspace.dataset.hub.repo,
        tag=f"v{release.info.version}",
        upload=sorted(name for name in here if there.get(name) != here[name]),
        delete=sorted(there.keys() - here.keys()),
        compared_with=previous.info.version if previous else None,
        changes=diff_of(previous, release) if previous else None,
        asked_hub=False,
    )


def _keep_for_tracing(workspace: Workspace) -> None:
    kept = workspace.pushed / workspace.dataset.version
    files.remove(workspace.history / kept.name)
    with files.replacing(kept) as folder:
        folder.mkdir()
        public = (workspace.release / name for name in KEPT_OF_A_RELEASE)
        for path in filter(Path.exists, (workspace.ledger, workspace.withheld, *public)):
            shutil.copyfile(path, folder / path.name)
